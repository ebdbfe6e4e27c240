/* jansson, as table metadata uses it. Its getters take NULL, so a path of them needs one check at the end. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* Makes jansson, in the whole process, allocate through the runtime. Call it before making any value. */
void tarn_json_use_runtime(void);

/* TARN_CORRUPT unless `text` is one object. */
TARN_NODISCARD tarn_status tarn_json_load(tarn_bytes text, json_t **out, tarn_error *err);
/* Appends compact text. A NULL `json`, as a failed allocation leaves, sets `out->failed`. */
void tarn_json_dump(const json_t *json, tarn_buf *out);

/* NULL unless the member is a string. */
static inline const char *tarn_json_member_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline bool tarn_json_member_is(const json_t *object, const char *key, const char *expected)
{
    const char *text = tarn_json_member_text(object, key);
    return text && expected && strcmp(text, expected) == 0;
}

/* A table property, or NULL. */
static inline const char *tarn_metadata_property(const json_t *metadata, const char *key)
{
    return tarn_json_member_text(json_object_get(metadata, "properties"), key);
}

static inline int64_t tarn_json_integer(const json_t *object, const char *key, int64_t otherwise)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : otherwise;
}

static inline bool tarn_json_set_integer(json_t *object, const char *key, int64_t value)
{
    return json_object_set_new(object, key, json_integer(value)) == 0;
}

/* Takes over `item`, which may be NULL after a failed allocation. */
static inline bool tarn_json_push(json_t *array, json_t *item)
{
    return json_array_append_new(array, item) == 0;
}

/* The last object in `array` whose integer `key` is `id`, or NULL. */
json_t *tarn_json_item(const json_t *array, const char *key, int64_t id);
/* The greatest integer `key` among the objects in `array`, and at least `floor`. */
int64_t tarn_json_greatest(const json_t *array, const char *key, int64_t floor);
