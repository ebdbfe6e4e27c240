#include "model/table_name.h"

#include "base/utf8.h"

static const char *fault(tarn_bytes part)
{
    if (part.size == 0)
        return "it is empty";
    if (part.size > TARN_MAX_NAME_BYTES)
        return "it is longer than 255 bytes";
    if (tarn_bytes_is(part, ".") || tarn_bytes_is(part, "..") || tarn_bytes_is(part, "_tarn") ||
        tarn_bytes_is(part, ".hoodie"))
        return "it is reserved";
    for (size_t i = 0; i < part.size; i++)
        if (part.data[i] == '/' || part.data[i] < ' ' || part.data[i] == 0x7F)
            return "it holds a slash or a control character";
    return tarn_utf8_valid(part) ? NULL : "it is not UTF-8";
}

static tarn_status copy_part(const char *role, tarn_bytes part, char *out, tarn_error *err)
{
    const char *why = fault(part);
    if (why)
        return tarn_fail(err, TARN_INVALID, "\"%.*s\" cannot name a %s: %s", TARN_SHOW(part), role, why);
    memcpy(out, part.data, part.size);
    out[part.size] = '\0';
    return TARN_OK;
}

tarn_status tarn_table_name_init(tarn_table_name *name, tarn_bytes database, tarn_bytes table,
                                 tarn_error *err)
{
    name->location = NULL;
    tarn_status rc = copy_part("database", database, name->database, err);
    if (rc == TARN_OK)
        rc = copy_part("table", table, name->table, err);
    if (rc == TARN_OK) {
        memcpy(name->text, database.data, database.size);
        name->text[database.size] = '.';
        memcpy(name->text + database.size + 1, name->table, table.size + 1);
    }
    return rc;
}

tarn_status tarn_table_name_parse(const char *text, tarn_table_name *out, tarn_error *err)
{
    const char *dot = strchr(text, '.');
    tarn_bytes database = dot ? tarn_bytes_over(text, (size_t)(dot - text)) : tarn_bytes_of("default");
    return tarn_table_name_init(out, database, tarn_bytes_of(dot ? dot + 1 : text), err);
}
