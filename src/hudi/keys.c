#include "hudi/keys.h"

#include <strings.h>

#include "base/runtime.h"

enum {
    HIVE_NULL_VERSION = 5
};

static tarn_status find_columns(const tarn_hudi_properties *properties, const char *key,
                                const tarn_field *stored, tarn_hudi_columns *out, tarn_error *err)
{
    const char *list = tarn_hudi_properties_get(properties, key);
    for (const char *at = list ? list : ""; *(at += strspn(at, ", "));) {
        size_t size = strcspn(at, ", ");
        if (!tarn_strings_add(&out->names, tarn_bytes_over(at, size)))
            return tarn_nomem(err);
        at += size;
    }
    if (!(out->ids = tarn_alloc(out->names.count, sizeof *out->ids)))
        return tarn_nomem(err);
    for (size_t i = 0; i < out->names.count; i++) {
        const tarn_field *field = tarn_field_resolve(stored, tarn_bytes_of(out->names.items[i]));
        if (!field || tarn_type_is_nested(field->type))
            return tarn_fail(err, TARN_UNSUPPORTED, "%s names %.80s, which is no column of single values",
                             key, out->names.items[i]);
        out->ids[i] = field->id;
    }
    return TARN_OK;
}

static bool is_true(const tarn_hudi_properties *properties, const char *key)
{
    const char *value = tarn_hudi_properties_get(properties, key);
    return value && strcasecmp(value, "true") == 0;
}

static tarn_status check_generator(const tarn_hudi_properties *properties, bool *is_complex, tarn_error *err)
{
    static const char *const known[][2] = {
        {"org.apache.hudi.keygen.ComplexKeyGenerator", "COMPLEX"},
        {"org.apache.hudi.keygen.SimpleKeyGenerator", "SIMPLE"},
        {"org.apache.hudi.keygen.NonpartitionedKeyGenerator", "NON_PARTITION"}};
    const char *name = tarn_hudi_properties_get(properties, "hoodie.table.keygenerator.type");
    if (!name)
        name = tarn_hudi_properties_get(properties, "hoodie.table.keygenerator.class");
    for (size_t i = 0; name && i < TARN_COUNT(known); i++) {
        *is_complex = i == 0;
        if (strcmp(name, known[i][0]) == 0 || strcmp(name, known[i][1]) == 0)
            return TARN_OK;
    }
    return tarn_fail(err, TARN_UNSUPPORTED, "writing with the key generator %.200s is not supported",
                     name ? name : "that the table does not name");
}

tarn_status tarn_hudi_keying_init(tarn_hudi_keying *out, const tarn_hudi_properties *properties, int version,
                                  const tarn_field *stored, tarn_error *err)
{
    *out = (tarn_hudi_keying){.hive_style = is_true(properties, TARN_HUDI_HIVE_STYLE),
                              .url_encode = is_true(properties, TARN_HUDI_URL_ENCODE),
                              .null_partition =
                                  version < HIVE_NULL_VERSION ? "default" : "__HIVE_DEFAULT_PARTITION__"};
    tarn_status rc = check_generator(properties, &out->names_parts, err);
    if (rc == TARN_OK)
        rc = find_columns(properties, TARN_HUDI_KEY_FIELDS, stored, &out->key, err);
    out->names_parts |= out->key.names.count > 1;
    return rc == TARN_OK ? find_columns(properties, TARN_HUDI_PARTITION_FIELDS, stored, &out->partition, err)
                         : rc;
}

void tarn_hudi_keying_dispose(tarn_hudi_keying *keying)
{
    tarn_strings_dispose(&keying->key.names);
    tarn_strings_dispose(&keying->partition.names);
    tarn_free(keying->key.ids);
    tarn_free(keying->partition.ids);
    *keying = (tarn_hudi_keying){0};
}

static void spell_value(tarn_value value, tarn_buf *out)
{
    if (value.type.kind == TARN_TIMESTAMP || value.type.kind == TARN_TIMESTAMPTZ)
        value.type = tarn_type_of(TARN_LONG);
    tarn_value_format(&value, out);
}

static void spell_key_part(const tarn_column *column, size_t row, tarn_buf *out)
{
    tarn_value value = tarn_column_value(column, row);
    size_t start = out->size;
    if (!value.null)
        spell_value(value, out);
    if (out->size == start)
        tarn_buf_text(out, value.null ? "__null__" : "__empty__");
}

bool tarn_hudi_add_keys(const tarn_hudi_keying *keying, const tarn_column *batch, size_t first,
                        tarn_column *keys)
{
    const tarn_strings *names = &keying->key.names;
    const tarn_column **columns = tarn_alloc(names->count, sizeof(tarn_column *));
    bool ok = columns;
    for (size_t i = 0; ok && i < names->count; i++)
        columns[i] = tarn_column_find(batch, keying->key.ids[i]);
    for (size_t row = first; ok && row < batch->length; row++) {
        for (size_t i = 0; i < names->count; i++) {
            if (i > 0)
                tarn_buf_byte(&keys->values, ',');
            if (keying->names_parts && tarn_buf_text(&keys->values, names->items[i]))
                tarn_buf_byte(&keys->values, ':');
            spell_key_part(columns[i], row, &keys->values);
        }
        ok = !keys->values.failed && tarn_column_end_row(keys, keys->values.size);
    }
    tarn_free(columns);
    return ok;
}

/* Without URL encoding a slash makes a folder, as in Java. What would be unsafe there is escaped all the
 * same. */
static bool needs_escape(const tarn_hudi_keying *keying, tarn_bytes text, size_t at)
{
    uint8_t byte = text.data[at];
    bool starts_folder = at == 0 ? !keying->hive_style : !keying->url_encode && text.data[at - 1] == '/';
    if (byte < ' ' || byte == 0x7F || (starts_folder && (byte == '.' || byte == '/')))
        return true;
    return keying->url_encode ? strchr("\"#%'*/:=?\\{[]^", byte) != NULL : byte == '/' && at + 1 == text.size;
}

void tarn_hudi_partition_path(const tarn_hudi_keying *keying, const tarn_value *tuple, tarn_buf *out)
{
    tarn_buf text = {0};
    for (size_t i = 0; i < keying->partition.names.count; i++) {
        text.size = 0;
        if (!tuple[i].null)
            spell_value(tuple[i], &text);
        if (i > 0)
            tarn_buf_byte(out, '/');
        if (keying->hive_style)
            tarn_buf_printf(out, "%s=", keying->partition.names.items[i]);
        if (text.size == 0)
            tarn_buf_text(out, keying->null_partition);
        for (size_t at = 0; at < text.size; at++)
            if (needs_escape(keying, tarn_buf_bytes(&text), at))
                tarn_buf_printf(out, "%%%02X", text.data[at]);
            else
                tarn_buf_byte(out, text.data[at]);
    }
    out->failed |= text.failed;
    tarn_buf_dispose(&text);
}
