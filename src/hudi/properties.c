/* The syntax is that of java.util.Properties.load: ISO 8859-1, with backslash escapes. */
#include "hudi/properties.h"

#include <strings.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/runtime.h"
#include "base/utf8.h"
#include "model/number.h"

static bool is_at(const tarn_cursor *in, const char *characters)
{
    return in->left > 0 && *in->at && strchr(characters, *in->at);
}

static void skip_any(tarn_cursor *in, const char *characters)
{
    while (is_at(in, characters))
        tarn_cursor_skip(in, 1);
}

static bool read_unit(tarn_cursor *in, uint32_t *out)
{
    tarn_bytes digits;
    if (!tarn_cursor_bytes(in, 4, &digits))
        return false;
    *out = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = tarn_hex_digit(digits.data[i]);
        if (digit < 0)
            return false;
        *out = *out << 4 | (uint32_t)digit;
    }
    return true;
}

/* What follows a backslash. Characters beyond 16 bits are two escapes. */
static bool read_escape(tarn_cursor *in, uint32_t *out)
{
    uint8_t letter;
    uint32_t low;
    if (!tarn_cursor_read(in, &letter, 1))
        return false;
    *out = letter == 't' ? '\t' : letter == 'n' ? '\n' : letter == 'r' ? '\r' : letter == 'f' ? '\f' : letter;
    if (letter == 'u' && !read_unit(in, out))
        return false;
    if (*out >> 10 != 0xD800 >> 10)
        return *out >> 10 != 0xDC00 >> 10;
    if (!tarn_cursor_match(in, "\\u", 2) || !read_unit(in, &low) || low >> 10 != 0xDC00 >> 10)
        return false;
    *out = 0x10000 + ((*out & 0x3FF) << 10 | (low & 0x3FF));
    return true;
}

static bool read_text(tarn_cursor *in, const char *ends, tarn_buf *out)
{
    out->size = 0;
    for (uint8_t byte, encoded[4]; !is_at(in, ends) && tarn_cursor_read(in, &byte, 1);) {
        uint32_t code = byte;
        if (byte == '\\' && is_at(in, "\r\n")) { /* The line goes on. */
            tarn_cursor_match(in, "\r", 1);
            tarn_cursor_match(in, "\n", 1);
            skip_any(in, " \t\f");
            continue;
        }
        if ((byte == '\\' && !read_escape(in, &code)) || code == 0)
            return false;
        tarn_buf_append(out, encoded, tarn_utf8_encode(code, encoded));
    }
    return true;
}

/* Java would take a last key that stands alone, but never writes one: the file was cut there. */
static bool read_entry(tarn_cursor *in, tarn_buf *key, tarn_buf *value)
{
    if (!read_text(in, "=: \t\f\r\n", key) || in->left == 0)
        return false;
    skip_any(in, " \t\f");
    if (is_at(in, "=:"))
        tarn_cursor_skip(in, 1);
    skip_any(in, " \t\f");
    return read_text(in, "\r\n", value);
}

tarn_status tarn_hudi_properties_parse(tarn_hudi_properties *properties, tarn_bytes file, tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(file.data, file.size);
    tarn_buf key = {0}, value = {0};
    tarn_status rc = TARN_OK;
    for (skip_any(&in, " \t\f\r\n"); rc == TARN_OK && in.left > 0; skip_any(&in, " \t\f\r\n")) {
        if (is_at(&in, "#!")) {
            while (in.left > 0 && !is_at(&in, "\r\n"))
                tarn_cursor_skip(&in, 1);
        } else if (!read_entry(&in, &key, &value)) {
            rc = tarn_fail(err, TARN_CORRUPT, "it is damaged at byte %zu", file.size - in.left);
        } else {
            bool ok = tarn_hudi_properties_set(properties, tarn_buf_string(&key), tarn_buf_string(&value));
            rc = tarn_allocated(ok && !key.failed && !value.failed, err);
        }
    }
    tarn_buf_dispose(&key);
    tarn_buf_dispose(&value);
    return rc;
}

uint32_t tarn_hudi_properties_checksum(const tarn_hudi_properties *properties)
{
    const char *parts[] = {tarn_hudi_properties_get(properties, "hoodie.database.name"), ".",
                           tarn_hudi_properties_get(properties, "hoodie.table.name")};
    uLong sum = 0;
    for (size_t i = 0; i < TARN_COUNT(parts); i++)
        if (parts[i])
            sum = crc32_z(sum, (const Bytef *)parts[i], strlen(parts[i]));
    return (uint32_t)sum;
}

static tarn_status check_whole(const tarn_hudi_properties *properties, tarn_error *err)
{
    static const char *const required[] = {"hoodie.table.name", "hoodie.table.type", "hoodie.table.version"};
    const char *checksum = tarn_hudi_properties_get(properties, "hoodie.table.checksum");
    int64_t stated;
    for (size_t i = 0; i < TARN_COUNT(required); i++)
        if (!tarn_hudi_properties_get(properties, required[i]))
            return tarn_fail(err, TARN_CORRUPT, "it lacks %s", required[i]);
    if (checksum && (!tarn_parse_integer(tarn_bytes_of(checksum), &stated) ||
                     stated != tarn_hudi_properties_checksum(properties)))
        return tarn_fail(err, TARN_CORRUPT, "hoodie.table.checksum does not match the table's name");
    return TARN_OK;
}

static tarn_status load_file(tarn_storage *storage, const char *location, const char *suffix,
                             tarn_hudi_properties *out, tarn_error *err)
{
    tarn_buf file = {0};
    char *uri = tarn_sprintf("%s/.hoodie/hoodie.properties%s", location, suffix);
    tarn_status rc = uri ? tarn_storage_get(storage, uri, &file, err) : tarn_nomem(err);
    if (rc == TARN_OK && (tarn_hudi_properties_parse(out, tarn_buf_bytes(&file), err) != TARN_OK ||
                          check_whole(out, err) != TARN_OK))
        rc = tarn_wrap(err, "read %s", uri);
    tarn_buf_dispose(&file);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_hudi_properties_load(tarn_storage *storage, const char *location, tarn_hudi_properties *out,
                                      tarn_error *err)
{
    tarn_error second;
    *out = (tarn_hudi_properties){0};
    tarn_status rc = load_file(storage, location, "", out, err);
    if (rc != TARN_NOT_FOUND && rc != TARN_CORRUPT)
        return rc;
    tarn_hudi_properties_dispose(out);
    tarn_status backup = load_file(storage, location, ".backup", out, &second);
    if (backup == TARN_NOT_FOUND)
        return rc;
    if (backup != TARN_OK)
        *err = second;
    return backup;
}

static size_t index_of(const tarn_hudi_properties *properties, const char *key)
{
    size_t i = 0;
    while (i < properties->keys.count && strcmp(properties->keys.items[i], key) != 0)
        i++;
    return i;
}

const char *tarn_hudi_properties_get(const tarn_hudi_properties *properties, const char *key)
{
    size_t i = index_of(properties, key);
    return i < properties->keys.count ? properties->values.items[i] : NULL;
}

const char *tarn_hudi_properties_text(const tarn_hudi_properties *properties, const char *key)
{
    const char *value = tarn_hudi_properties_get(properties, key);
    return value ? value : "";
}

bool tarn_hudi_properties_flag(const tarn_hudi_properties *properties, const char *key)
{
    return strcasecmp(tarn_hudi_properties_text(properties, key), "true") == 0;
}

bool tarn_hudi_properties_set(tarn_hudi_properties *properties, const char *key, const char *value)
{
    tarn_strings *values = &properties->values;
    size_t i = index_of(properties, key);
    bool is_new = i == properties->keys.count;
    if (!tarn_strings_add(values, tarn_bytes_of(value)))
        return false;
    if (is_new && tarn_strings_add(&properties->keys, tarn_bytes_of(key)))
        return true;
    tarn_free(values->items[i]);
    values->items[i] = values->items[--values->count];
    return !is_new;
}

void tarn_hudi_properties_dispose(tarn_hudi_properties *properties)
{
    tarn_strings_dispose(&properties->keys);
    tarn_strings_dispose(&properties->values);
}
