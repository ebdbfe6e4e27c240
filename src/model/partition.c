/* Partition specs: reading `--partition-by`, and binding it to a schema. */
#include "model/partition.h"

#include "base/runtime.h"
#include "base/utf8.h"
#include "model/words.h"

#define STOPS "(),"

enum {
    FIRST_PARTITION_ID = 1000
};

/* Spark's spellings, and the ending that Iceberg gives a field's name. */
static const struct {
    const char *singular, *plural, *suffix;
} spellings[] = {
    [TARN_IDENTITY] = {"identity", "identity", ""},
    [TARN_BUCKET] = {"bucket", "bucket", "_bucket"},
    [TARN_TRUNCATE] = {"truncate", "truncate", "_trunc"},
    [TARN_YEAR] = {"year", "years", "_year"},
    [TARN_MONTH] = {"month", "months", "_month"},
    [TARN_DAY] = {"day", "days", "_day"},
    [TARN_HOUR] = {"hour", "hours", "_hour"},
    [TARN_VOID] = {"void", "void", "_null"},
};

void tarn_partition_spec_dispose(tarn_partition_spec *spec)
{
    for (size_t i = 0; i < spec->count; i++)
        tarn_free(spec->fields[i].name);
    tarn_free(spec->fields);
    *spec = (tarn_partition_spec){0};
}

bool tarn_partition_spec_is_void(const tarn_partition_spec *spec)
{
    for (size_t i = 0; i < spec->count; i++)
        if (spec->fields[i].transform.kind != TARN_VOID)
            return false;
    return true;
}

bool tarn_partition_spec_add(tarn_partition_spec *spec, tarn_partition_field field, tarn_bytes name)
{
    tarn_partition_field *fields = tarn_realloc(spec->fields, (spec->count + 1) * sizeof *fields);
    if (!fields)
        return false;
    spec->fields = fields;
    if (!(field.name = tarn_copy_text(name)))
        return false;
    fields[spec->count++] = field;
    return true;
}

/* Reads "16, id" or, as Spark also takes it, "id, 16". */
static bool take_width_and_name(const char **at, int32_t *width, tarn_bytes *name)
{
    const char *rest = *at;
    if (tarn_take_number(&rest, width) && tarn_take_mark(&rest, ',') && tarn_take_name(&rest, STOPS, name)) {
        *at = rest;
        return true;
    }
    return tarn_take_name(at, STOPS, name) && tarn_take_mark(at, ',') && tarn_take_number(at, width);
}

static tarn_status parse_call(const char **at, tarn_bytes *name, tarn_transform *out, tarn_error *err)
{
    size_t kind = 0;
    while (kind < TARN_COUNT(spellings) &&
           !tarn_utf8_same_name(*name, tarn_bytes_of(spellings[kind].singular)) &&
           !tarn_utf8_same_name(*name, tarn_bytes_of(spellings[kind].plural)))
        kind++;
    if (kind == TARN_COUNT(spellings))
        return tarn_fail(err, TARN_MISUSE,
                         "%.*s is not a transform; use year, month, day, hour, bucket or truncate",
                         TARN_SHOW(*name));
    out->kind = (tarn_transform_kind)kind;
    bool sized = kind == TARN_BUCKET || kind == TARN_TRUNCATE;
    if ((sized ? take_width_and_name(at, &out->argument, name) && out->argument > 0
               : tarn_take_name(at, STOPS, name)) &&
        tarn_take_mark(at, ')'))
        return TARN_OK;
    return tarn_fail(err, TARN_MISUSE, "write %s(%sCOLUMN)%s", spellings[kind].singular, sized ? "N, " : "",
                     sized ? " with N above 0" : "");
}

tarn_status tarn_partition_spec_parse(const char *text, tarn_partition_spec *out, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    *out = (tarn_partition_spec){0};
    while (rc == TARN_OK && !tarn_at_end(text)) {
        tarn_partition_field field = {0};
        tarn_bytes name = {0};
        if ((out->count > 0 && !tarn_take_mark(&text, ',')) || !tarn_take_name(&text, STOPS, &name))
            rc = tarn_fail(err, TARN_MISUSE, "cannot read \"%s\"; write it as in 'month(ts), bucket(16, id)'",
                           text);
        else if (tarn_take_mark(&text, '('))
            rc = parse_call(&text, &name, &field.transform, err);
        if (rc == TARN_OK)
            rc = tarn_allocated(tarn_partition_spec_add(out, field, name), err);
    }
    if (rc != TARN_OK)
        tarn_partition_spec_dispose(out);
    return rc;
}

static tarn_status missing_source(const char *name, const tarn_schema *schema, tarn_error *err)
{
    tarn_buf names = {0};
    tarn_field_list_names(&schema->root, &names);
    tarn_error_set(err, TARN_MISUSE,
                   "there is no column %s to partition by (the columns are %s); if it is only null so far, "
                   "declare it with --column",
                   name, tarn_buf_string(&names));
    tarn_buf_dispose(&names);
    return TARN_MISUSE;
}

static bool is_taken(const char *name, const tarn_schema *schema, const tarn_partition_spec *spec)
{
    for (size_t i = 0; i < spec->count; i++)
        if (strcmp(spec->fields[i].name, name) == 0)
            return true;
    return tarn_field_child(&schema->root, tarn_bytes_of(name)) != NULL;
}

static tarn_status bind_field(const tarn_partition_field *unbound, const tarn_schema *schema,
                              tarn_partition_spec *spec, tarn_error *err)
{
    tarn_transform transform = unbound->transform;
    const tarn_field *source = tarn_field_resolve(&schema->root, tarn_bytes_of(unbound->name));
    if (!source)
        return missing_source(unbound->name, schema, err);
    if (!tarn_transform_accepts(transform, source->type))
        return tarn_fail(err, TARN_MISUSE,
                         "cannot partition by %s(%s): the column is of type %s; --column declares another",
                         spellings[transform.kind].singular, unbound->name,
                         tarn_type_name(source->type).text);
    for (size_t i = 0; i < spec->count; i++) {
        tarn_transform earlier = spec->fields[i].transform;
        if (spec->fields[i].source_id == source->id &&
            (earlier.kind == transform.kind ||
             (tarn_transform_is_temporal(earlier) && tarn_transform_is_temporal(transform))))
            return tarn_fail(err, TARN_MISUSE, "cannot partition by both %s and %s of %s; keep the finer one",
                             tarn_transform_name(earlier).text, tarn_transform_name(transform).text,
                             unbound->name);
    }
    /* Only an identity field may share a name with a column, and then only with its source. */
    bool top_level = source == tarn_field_child(&schema->root, tarn_bytes_of(unbound->name));
    tarn_buf name = {0};
    tarn_buf_printf(&name, "%s%s", top_level ? source->name : unbound->name,
                    spellings[transform.kind].suffix);
    while (transform.kind != TARN_IDENTITY && !name.failed && is_taken(tarn_buf_string(&name), schema, spec))
        tarn_buf_byte(&name, '_');
    tarn_partition_field field = {transform, source->id, FIRST_PARTITION_ID + (int32_t)spec->count, NULL};
    bool ok = !name.failed && tarn_partition_spec_add(spec, field, tarn_buf_bytes(&name));
    tarn_buf_dispose(&name);
    return tarn_allocated(ok, err);
}

tarn_status tarn_partition_spec_bind(const tarn_partition_spec *unbound, const tarn_schema *schema,
                                     tarn_partition_spec *out, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    *out = (tarn_partition_spec){0};
    for (size_t i = 0; rc == TARN_OK && i < unbound->count; i++)
        rc = bind_field(&unbound->fields[i], schema, out, err);
    if (rc != TARN_OK)
        tarn_partition_spec_dispose(out);
    return rc;
}
