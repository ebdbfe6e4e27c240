#include "hudi/partition_filter.h"

#include "base/runtime.h"
#include "hudi/keys.h"
#include "table/key_rules.h"

/* Other generators put into a path what they compute from a value. */
static bool spells_values(const char *generator)
{
    return strcmp(generator, TARN_HUDI_SIMPLE_GENERATOR) == 0 ||
           strcmp(generator, TARN_HUDI_COMPLEX_GENERATOR) == 0;
}

bool tarn_hudi_partition_filter_init(tarn_hudi_partition_filter *out, const tarn_sieve *sieve,
                                     const tarn_hudi_properties *properties, const tarn_field *root)
{
    const char *class_name = tarn_hudi_properties_text(properties, TARN_HUDI_GENERATOR);
    *out = (tarn_hudi_partition_filter){sieve, .root = root};
    out->hive_style = tarn_hudi_properties_flag(properties, TARN_HUDI_HIVE_STYLE);
    if (!sieve->root || !spells_values(tarn_hudi_generator(properties)) ||
        (class_name[0] && !spells_values(class_name)))
        return true;
    return (out->summaries = tarn_alloc(sieve->field_count, sizeof *out->summaries)) &&
           tarn_hudi_split_names(tarn_hudi_properties_text(properties, TARN_HUDI_PARTITION_FIELDS),
                                 &out->names);
}

void tarn_hudi_partition_filter_dispose(tarn_hudi_partition_filter *filter)
{
    tarn_strings_dispose(&filter->names);
    tarn_free(filter->summaries);
    *filter = (tarn_hudi_partition_filter){0};
}

/* Knows nothing where the text could stand for several values: it may be escaped, or be the name for both
 * null and the empty string, or of a type that writers spell in different ways. */
static tarn_value_summary summarize(tarn_bytes text, const char *name, tarn_type type, bool hive_style)
{
    size_t name_size = strlen(name);
    bool is_plain =
        type.kind == TARN_INT || type.kind == TARN_LONG || type.kind == TARN_DATE || type.kind == TARN_STRING;
    tarn_value value;
    if (!is_plain || memchr(text.data, '%', text.size))
        return (tarn_value_summary){0};
    bool is_named =
        text.size > name_size && text.data[name_size] == '=' && tarn_bytes_starts(text, tarn_bytes_of(name));
    text = tarn_bytes_after(text, is_named ? name_size + 1 : 0);
    bool is_known = is_named == hive_style && !tarn_bytes_is(text, TARN_NULL_PARTITION) &&
                    !tarn_bytes_is(text, "default") && tarn_value_parse(text, type, &(tarn_buf){0}, &value);
    return is_known ? tarn_value_summary_of(&value) : (tarn_value_summary){0};
}

bool tarn_hudi_partition_passes(const tarn_hudi_partition_filter *filter, const char *path)
{
    const tarn_sieve *sieve = filter->sieve;
    for (size_t i = 0; i < filter->names.count; i++) {
        const char *name = filter->names.items[i];
        const tarn_field *field = tarn_field_resolve(filter->root, tarn_bytes_of(name));
        tarn_bytes text = tarn_bytes_over(path, strcspn(path, "/"));
        /* A value with a slash in it makes more folders than there are columns. */
        if (text.size == 0 || (path[text.size] == '/') != (i + 1 < filter->names.count))
            return true;
        for (size_t f = 0; field && f < sieve->field_count; f++)
            if (sieve->fields[f].id == field->id && tarn_type_equal(sieve->fields[f].type, field->type))
                filter->summaries[f] = summarize(text, name, field->type, filter->hive_style);
        path += text.size + 1;
    }
    return filter->names.count == 0 || tarn_sieve_passes(sieve, filter->summaries);
}
