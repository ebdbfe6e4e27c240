/* The names that tools which alter a table online give its copy and its original. */
#include "event/ddl.h"

/* What lies between the two, or nothing if the name lacks either. */
static tarn_bytes between(tarn_bytes name, const char *prefix, const char *suffix)
{
    size_t before = strlen(prefix), after = strlen(suffix);
    bool fits = name.size > before + after && tarn_bytes_starts(name, tarn_bytes_of(prefix)) &&
                tarn_bytes_is(tarn_bytes_after(name, name.size - after), suffix);
    return fits ? tarn_bytes_over(name.data + before, name.size - before - after) : (tarn_bytes){0};
}

tarn_bytes tarn_ddl_original_of(tarn_bytes table)
{
    static const char *const forms[][2] = {
        {"_", "_gho"}, /* gh-ost */
        {"_", "_new"}, /* pt-online-schema-change and Spirit */
        {"lhmn_", ""}, /* Large Hadron Migrator */
        {"", "_new"},  /* By hand. */
    };
    tarn_bytes original = {0};
    for (size_t i = 0; original.size == 0 && i < TARN_COUNT(forms); i++)
        original = between(table, forms[i][0], forms[i][1]);
    return original;
}

bool tarn_ddl_is_discard(tarn_bytes table)
{
    return between(table, "_", "_del").size > 0 || between(table, "_", "_old").size > 0 ||
           between(table, "lhma_", "").size > 0;
}
