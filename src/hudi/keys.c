#include "hudi/keys.h"

#include "base/runtime.h"
#include "base/utf8.h"
#include "table/folder_rules.h"
#include "table/key_rules.h"

#define NULL_PART "__null__"
#define EMPTY_PART "__empty__"

enum {
    HIVE_NULL_VERSION = 5
};

bool tarn_hudi_split_names(const char *list, tarn_strings *out)
{
    for (size_t size; *(list += strspn(list, ", ")); list += size)
        if (!tarn_strings_add(out, tarn_bytes_over(list, size = strcspn(list, ", "))))
            return false;
    return true;
}

tarn_status tarn_hudi_columns_init(tarn_hudi_columns *out, const char *key, const char *list,
                                   const tarn_field *root, tarn_error *err)
{
    *out = (tarn_hudi_columns){0};
    if (!tarn_hudi_split_names(list, &out->names) ||
        !(out->ids = tarn_alloc(out->names.count, sizeof *out->ids)))
        return tarn_nomem(err);
    for (size_t i = 0; i < out->names.count; i++) {
        const tarn_field *field = tarn_field_resolve(root, tarn_bytes_of(out->names.items[i]));
        if (!field || tarn_type_is_nested(field->type))
            return tarn_fail(err, TARN_UNSUPPORTED, "%s names %.80s, which is no column of single values",
                             key, out->names.items[i]);
        out->ids[i] = field->id;
    }
    return TARN_OK;
}

bool tarn_hudi_columns_have(const tarn_hudi_columns *columns, int32_t id)
{
    for (size_t i = 0; i < columns->names.count; i++)
        if (columns->ids[i] == id)
            return true;
    return false;
}

void tarn_hudi_columns_dispose(tarn_hudi_columns *columns)
{
    tarn_strings_dispose(&columns->names);
    tarn_free(columns->ids);
    *columns = (tarn_hudi_columns){0};
}

static const char *const generators[][2] = {{TARN_HUDI_COMPLEX_GENERATOR, "COMPLEX"},
                                            {TARN_HUDI_SIMPLE_GENERATOR, "SIMPLE"},
                                            {TARN_HUDI_FLAT_GENERATOR, "NON_PARTITION"}};

const char *tarn_hudi_generator(const tarn_hudi_properties *properties)
{
    const char *type = tarn_hudi_properties_text(properties, "hoodie.table.keygenerator.type");
    for (size_t i = 0; i < TARN_COUNT(generators); i++)
        if (strcmp(type, generators[i][1]) == 0)
            return generators[i][0];
    return type[0] ? type : tarn_hudi_properties_text(properties, TARN_HUDI_GENERATOR);
}

tarn_status tarn_hudi_keying_init(tarn_hudi_keying *out, const tarn_hudi_properties *properties, int version,
                                  const tarn_field *stored, tarn_error *err)
{
    const char *generator = tarn_hudi_generator(properties);
    bool is_known = !generator[0];
    *out =
        (tarn_hudi_keying){.hive_style = tarn_hudi_properties_flag(properties, TARN_HUDI_HIVE_STYLE),
                           .url_encode = tarn_hudi_properties_flag(properties, TARN_HUDI_URL_ENCODE),
                           .null_partition = version < HIVE_NULL_VERSION ? "default" : TARN_NULL_PARTITION};
    for (size_t i = 0; i < TARN_COUNT(generators); i++)
        is_known |= strcmp(generator, generators[i][0]) == 0;
    if (!is_known)
        return tarn_fail(err, TARN_UNSUPPORTED, "writing with the key generator %.200s is not supported",
                         generator);
    if (!tarn_hudi_split_names(tarn_hudi_properties_text(properties, TARN_HUDI_PARTITION_FIELDS),
                               &out->partition_names))
        return tarn_nomem(err);
    tarn_status rc =
        tarn_hudi_columns_init(&out->key, TARN_HUDI_KEY_FIELDS,
                               tarn_hudi_properties_text(properties, TARN_HUDI_KEY_FIELDS), stored, err);
    out->names_parts = out->key.names.count > 1 || strcmp(generator, TARN_HUDI_COMPLEX_GENERATOR) == 0;
    return rc;
}

void tarn_hudi_keying_dispose(tarn_hudi_keying *keying)
{
    tarn_hudi_columns_dispose(&keying->key);
    tarn_hudi_columns_dispose(&keying->hashed);
    tarn_strings_dispose(&keying->partition_names);
    *keying = (tarn_hudi_keying){0};
}

static void spell_value(tarn_value value, tarn_buf *out)
{
    if (value.type.kind == TARN_TIMESTAMP || value.type.kind == TARN_TIMESTAMPTZ)
        value.type = tarn_type_of(TARN_LONG);
    if (!value.null)
        tarn_value_format(&value, out);
}

/* `column` is NULL in a batch that is older than it. */
static tarn_value value_at(const tarn_column *column, size_t row)
{
    return column ? tarn_column_value(column, row) : (tarn_value){.null = true};
}

static void spell_key_part(tarn_value value, tarn_buf *out)
{
    size_t start = out->size;
    spell_value(value, out);
    if (out->size == start)
        tarn_buf_text(out, value.null ? NULL_PART : EMPTY_PART);
}

bool tarn_hudi_add_keys(const tarn_hudi_keying *keying, tarn_slice rows, tarn_column *keys)
{
    const tarn_strings *names = &keying->key.names;
    const tarn_column **columns = tarn_alloc(names->count, sizeof(tarn_column *));
    bool ok = columns;
    for (size_t i = 0; ok && i < names->count; i++)
        columns[i] = tarn_column_find(rows.batch, keying->key.ids[i]);
    for (size_t row = 0; ok && row < rows.count; row++) {
        for (size_t i = 0; i < names->count; i++) {
            if (i > 0)
                tarn_buf_byte(&keys->values, ',');
            if (keying->names_parts && tarn_buf_text(&keys->values, names->items[i]))
                tarn_buf_byte(&keys->values, ':');
            spell_key_part(value_at(columns[i], tarn_slice_row(&rows, row)), &keys->values);
        }
        ok = !keys->values.failed && tarn_column_end_row(keys, keys->values.size);
    }
    tarn_free(columns);
    return ok;
}

static size_t count_text(tarn_bytes key, const char *text)
{
    size_t count = 0;
    for (const uint8_t *at; key.size > 0 && (at = memmem(key.data, key.size, text, strlen(text))); count++)
        key = tarn_bytes_after(key, (size_t)(at - key.data) + 1);
    return count;
}

bool tarn_hudi_key_is_ambiguous(const tarn_hudi_keying *keying, tarn_bytes key)
{
    size_t parts = keying->key.names.count;
    return (parts > 1 && count_text(key, ",") >= parts && count_text(key, ":") > parts) ||
           (count_text(key, "_") > 0 && count_text(key, NULL_PART) + count_text(key, EMPTY_PART) > 0);
}

bool tarn_hudi_path_is_ambiguous(const tarn_hudi_keying *keying, const char *partition)
{
    size_t parts = keying->partition_names.count;
    return !keying->url_encode &&
           (strchr(partition, '%') || (parts > 1 && count_text(tarn_bytes_of(partition), "/") >= parts));
}

/* Java's String.hashCode, which goes by UTF-16 units, from `hash` on. */
static uint32_t hash_text(uint32_t hash, tarn_bytes text)
{
    while (text.size > 0) {
        uint32_t code = text.data[0];
        text = tarn_bytes_after(text, code < 0x80 ? 1 : TARN_MAX(tarn_utf8_decode(text, &code), 1));
        hash = code > 0xFFFF ? (hash * 31 + 0xD7C0 + (code >> 10)) * 31 + 0xDC00 + (code & 0x3FF)
                             : hash * 31 + code;
    }
    return hash;
}

/* Java hashes what it parses back out of the key. */
static uint32_t hash_part(const tarn_hudi_keying *keying, tarn_value value, tarn_buf *text)
{
    text->size = 0;
    spell_key_part(value, text);
    if (!text->data)
        return 0;
    tarn_bytes part = tarn_buf_bytes(text);
    if (!keying->names_parts)
        return hash_text(0, part);
    if (keying->hashes_name && keying->key.names.count == 1 && count_text(part, ",") == 0)
        return hash_text(hash_text(0, tarn_bytes_of(keying->key.names.items[0])) * 31 + ':', part);
    return tarn_bytes_is(part, NULL_PART) || tarn_bytes_is(part, EMPTY_PART) ? 0 : hash_text(0, part);
}

bool tarn_hudi_find_buckets(const tarn_hudi_keying *keying, tarn_slice rows, uint32_t *out)
{
    tarn_buf text = {0};
    for (size_t row = 0; row < rows.count; row++)
        out[row] = 1;
    for (size_t i = 0; i < keying->key.names.count; i++) {
        const tarn_column *column = tarn_column_find(rows.batch, keying->key.ids[i]);
        if (keying->hashed.names.count > 0 && !tarn_hudi_columns_have(&keying->hashed, keying->key.ids[i]))
            continue;
        for (size_t row = 0; row < rows.count; row++)
            out[row] = out[row] * 31 + hash_part(keying, value_at(column, tarn_slice_row(&rows, row)), &text);
    }
    for (size_t row = 0; row < rows.count; row++)
        out[row] = (out[row] & INT32_MAX) % keying->bucket_count;
    bool ok = !text.failed;
    tarn_buf_dispose(&text);
    return ok;
}

/* Without URL encoding a slash makes a folder, as in Java. What would be unsafe there is escaped all the
 * same. `depth` counts the folders that the path is known to have. */
static bool needs_escape(const tarn_hudi_keying *keying, tarn_bytes text, size_t at, size_t depth)
{
    uint8_t byte = text.data[at];
    bool starts_folder = at == 0 ? !keying->hive_style : !keying->url_encode && text.data[at - 1] == '/';
    if (byte < ' ' || byte == 0x7F || (starts_folder && (byte == '.' || byte == '/')))
        return true;
    return keying->url_encode ? tarn_folder_escapes(byte)
                              : byte == '/' && (at + 1 == text.size || depth >= TARN_MAX_FOLDER_DEPTH);
}

void tarn_hudi_partition_path(const tarn_hudi_keying *keying, const tarn_value *tuple, tarn_buf *out)
{
    tarn_buf text = {0};
    size_t depth = keying->partition_names.count;
    for (size_t i = 0; i < keying->partition_names.count; i++) {
        text.size = 0;
        spell_value(tuple[i], &text);
        if (i > 0)
            tarn_buf_byte(out, '/');
        if (keying->hive_style)
            tarn_buf_printf(out, "%s=", keying->partition_names.items[i]);
        if (text.size == 0)
            tarn_buf_text(out, keying->null_partition);
        for (size_t at = 0; at < text.size; at++) {
            if (needs_escape(keying, tarn_buf_bytes(&text), at, depth)) {
                tarn_buf_printf(out, "%%%02X", text.data[at]);
            } else {
                tarn_buf_byte(out, text.data[at]);
                depth += text.data[at] == '/';
            }
        }
    }
    out->failed |= text.failed;
    tarn_buf_dispose(&text);
}
