#include "hudi/derived.h"

#include "base/runtime.h"
#include "catalog/json.h"
#include "hudi/mapping.h"
#include "model/calendar.h"

enum {
    FIRST_DERIVED_ID = 2147483101 /* After the meta columns', and before those that Iceberg reserves. */
};

static bool add_column(tarn_field *derived, const char *name)
{
    return tarn_field_add(derived, FIRST_DERIVED_ID + (int32_t)derived->child_count, tarn_bytes_of(name),
                          tarn_type_of(TARN_STRING)) != NULL;
}

static bool derive_column(const tarn_partition_field *field, const tarn_field *stored, json_t *ledger,
                          tarn_field *derived)
{
    char *name = tarn_hudi_free_name(field->name, stored, derived);
    json_t *entries = json_object_get(ledger, "derived");
    bool ok = name && (entries || json_object_set_new(ledger, "derived", entries = json_object()) == 0) &&
              json_object_set_new(entries, name,
                                  json_pack("{ss si ss}", "name", field->name, "source-id", field->source_id,
                                            "transform", tarn_transform_name(field->transform).text)) == 0 &&
              add_column(derived, name);
    tarn_free(name);
    return ok;
}

bool tarn_hudi_derive_columns(const tarn_partition_spec *spec, const tarn_field *stored, json_t *ledger,
                              tarn_field *derived, tarn_buf *names)
{
    for (const tarn_partition_field *field = spec->fields; field && field < spec->fields + spec->count;
         field++) {
        tarn_buf_text(names, names->size > 0 ? "," : "");
        if (field->transform.kind == TARN_IDENTITY)
            tarn_hudi_spell_path(stored, field->source_id, names);
        else if (derive_column(field, stored, ledger, derived))
            tarn_buf_text(names, derived->children[derived->child_count - 1].name);
        else
            return false;
    }
    return !names->failed;
}

bool tarn_hudi_recall_derived(const json_t *ledger, tarn_field *stored, tarn_field *derived)
{
    json_t *entries = json_object_get(ledger, "derived");
    for (void *at = json_object_iter(entries); at; at = json_object_iter_next(entries, at)) {
        const char *name = json_object_iter_key(at);
        tarn_field *column = tarn_field_child(stored, tarn_bytes_of(name));
        if (!add_column(derived, name))
            return false;
        if (!column)
            continue;
        tarn_field_dispose(column);
        memmove(column, column + 1,
                (size_t)(stored->children + --stored->child_count - column) * sizeof *column);
    }
    return true;
}

bool tarn_hudi_derived_field(const json_t *ledger, const char *column, tarn_partition_field *out)
{
    const json_t *entry = json_object_get(json_object_get(ledger, "derived"), column);
    const char *transform = tarn_json_member_text(entry, "transform");
    out->name = (char *)tarn_json_member_text(entry, "name");
    out->source_id = (int32_t)tarn_json_integer(entry, "source-id", 0);
    return out->name && transform && tarn_transform_parse(transform, &out->transform);
}

/* As Iceberg spells them in paths. */
static void spell(tarn_transform_kind kind, const tarn_value *value, tarn_buf *out)
{
    int64_t unit = kind == TARN_MONTH ? 12 : 24;
    if (kind == TARN_YEAR) {
        tarn_buf_printf(out, "%04d", (int)(1970 + value->integer));
    } else if (kind == TARN_MONTH) {
        int64_t years = tarn_floor_div(value->integer, unit);
        tarn_buf_printf(out, "%04d-%02d", (int)(1970 + years), (int)(value->integer - years * unit + 1));
    } else if (kind == TARN_HOUR) {
        int64_t days = tarn_floor_div(value->integer, unit);
        tarn_format_date(days, out);
        tarn_buf_printf(out, "-%02d", (int)(value->integer - days * unit));
    } else {
        tarn_value_format(value, out);
    }
}

bool tarn_hudi_derive_values(const tarn_partition_spec *spec, const tarn_value *tuple, tarn_strings *out)
{
    tarn_buf text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < spec->count; i++) {
        if (spec->fields[i].transform.kind == TARN_IDENTITY)
            continue;
        text.size = 0;
        if (!tuple[i].null)
            spell(spec->fields[i].transform.kind, &tuple[i], &text);
        ok = !text.failed && tarn_strings_add(out, tarn_buf_bytes(&text));
    }
    tarn_buf_dispose(&text);
    return ok;
}
