#include "catalog/json.h"

#include <pthread.h>

#include "base/runtime.h"
#include "json/simd.h"
#include "json/tree.h"

/* jansson's parser reports most failed allocations as errors of syntax. */
static _Thread_local bool ran_out;
/* Its lexer drops a byte that it has no room for, and then reads past the string's end. So one failure lasts
 * until jansson has noticed, and frees something. */
static _Thread_local bool is_refusing;

static void *allocate(size_t size)
{
    void *block = is_refusing ? NULL : tarn_realloc(NULL, size);
    is_refusing = !block;
    ran_out |= !block;
    return block;
}

static void release(void *block)
{
    is_refusing = false;
    tarn_free(block);
}

static void set_allocator(void)
{
    json_set_alloc_funcs(allocate, release);
}

void tarn_json_use_runtime(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_allocator);
    ran_out = is_refusing = false;
}

tarn_status tarn_json_load(tarn_bytes text, json_t **out, tarn_error *err)
{
    json_error_t why;
    tarn_json_use_runtime();
    json_t *json = tarn_json_tree(text, 0, &why);
    if (json_is_object(json) && !ran_out) {
        *out = json;
        return TARN_OK;
    }
    const char *cause = json ? "it is an array" : why.text;
    json_decref(json);
    return ran_out ? tarn_nomem(err) : tarn_fail(err, TARN_CORRUPT, "not a JSON object: %s", cause);
}

static int append(const char *text, size_t size, void *out)
{
    return tarn_buf_append(out, text, size) ? 0 : -1;
}

static void dump_slowly(const json_t *json, tarn_buf *out)
{
    if (!json || json_dump_callback(json, append, out, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
        out->failed = true;
}

static void dump_text(const char *text, size_t size, tarn_buf *out)
{
    const uint8_t *start = (const uint8_t *)text;
    if (tarn_json_skip_plain(start, start + size) == start + size) {
        tarn_buf_byte(out, '"');
        tarn_buf_append(out, text, size);
        tarn_buf_byte(out, '"');
        return;
    }
    json_t *string = json_stringn_nocheck(text, size);
    dump_slowly(string, out);
    json_decref(string);
}

/* Every commit writes all of a table's snapshots, and jansson takes ten times as long over them. Whatever
 * needs care is still left to it. */
void tarn_json_dump(const json_t *json, tarn_buf *out)
{
    const char *key;
    size_t key_size, count = 0;
    json_t *value;
    if (json_is_string(json)) {
        dump_text(json_string_value(json), json_string_length(json), out);
    } else if (json_is_integer(json)) {
        tarn_buf_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(json));
    } else if (json_is_array(json)) {
        tarn_buf_byte(out, '[');
        json_array_foreach(json, count, value)
        {
            tarn_buf_append(out, ",", count > 0);
            tarn_json_dump(value, out);
        }
        tarn_buf_byte(out, ']');
    } else if (json_is_object(json)) {
        tarn_buf_byte(out, '{');
        json_object_keylen_foreach((json_t *)json, key, key_size, value)
        {
            tarn_buf_append(out, ",", count++ > 0);
            dump_text(key, key_size, out);
            tarn_buf_byte(out, ':');
            tarn_json_dump(value, out);
        }
        tarn_buf_byte(out, '}');
    } else {
        dump_slowly(json, out);
    }
}

json_t *tarn_json_item(const json_t *array, const char *key, int64_t id)
{
    for (size_t i = json_array_size(array); i-- > 0;) {
        const json_t *value = json_object_get(json_array_get(array, i), key);
        if (json_is_integer(value) && json_integer_value(value) == id)
            return json_array_get(array, i);
    }
    return NULL;
}

int64_t tarn_json_greatest(const json_t *array, const char *key, int64_t floor)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        int64_t value = tarn_json_integer(json_array_get(array, i), key, floor);
        floor = TARN_MAX(floor, value);
    }
    return floor;
}
