#include "iceberg/name_mapping.h"

static bool is_taken(const json_t *mapping, const char *name)
{
    for (size_t i = 0; i < json_array_size(mapping); i++) {
        const json_t *names = json_object_get(json_array_get(mapping, i), "names");
        for (size_t n = 0; n < json_array_size(names); n++) {
            const char *known = json_string_value(json_array_get(names, n));
            if (known && strcmp(known, name) == 0)
                return true;
        }
    }
    return false;
}

/* The array `key` of `entry`, which is added if need be. NULL if memory ran out. */
static json_t *array_in(json_t *entry, const char *key)
{
    if (!json_is_array(json_object_get(entry, key)) && json_object_set_new(entry, key, json_array()) != 0)
        return NULL;
    return json_object_get(entry, key);
}

static bool follow(json_t *mapping, const tarn_field *parent)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const tarn_field *field = &parent->children[i];
        json_t *entry = tarn_json_item(mapping, "field-id", field->id);
        if (!entry && !tarn_json_push(mapping, entry = json_pack("{si s[]}", "field-id", field->id, "names")))
            return false;
        if (!is_taken(mapping, field->name) &&
            !tarn_json_push(array_in(entry, "names"), json_string(field->name)))
            return false;
        if (field->child_count > 0 && !follow(array_in(entry, "fields"), field))
            return false;
    }
    return true;
}

static bool set_mapping(json_t *updates, const json_t *mapping)
{
    tarn_buf text = {0};
    tarn_json_dump(mapping, &text);
    json_t *value = json_string(tarn_buf_string(&text));
    bool ok = json_object_set_new(updates, TARN_NAME_MAPPING_PROPERTY, value) == 0 && !text.failed;
    tarn_buf_dispose(&text);
    return ok;
}

bool tarn_name_mapping_follow(const json_t *properties, const tarn_field *root, json_t *updates)
{
    const char *old = tarn_json_member_text(properties, TARN_NAME_MAPPING_PROPERTY);
    json_t *mapping = old ? json_loads(old, 0, NULL) : NULL;
    /* A damaged mapping is reported when a file needs it. */
    bool ok = !json_is_array(mapping) || (follow(mapping, root) && set_mapping(updates, mapping));
    json_decref(mapping);
    return ok;
}

/* In a list of two levels, as Avro's writer makes them, DuckDB knows the element only as "array". */
static bool name_old_elements(json_t *mapping, const tarn_field *parent)
{
    bool ok = true;
    for (size_t i = 0; ok && i < parent->child_count; i++) {
        json_t *entry = json_array_get(mapping, i);
        ok = (parent->type.kind != TARN_LIST ||
              tarn_json_push(array_in(entry, "names"), json_string("array"))) &&
             name_old_elements(json_object_get(entry, "fields"), &parent->children[i]);
    }
    return ok;
}

static bool includes(const json_t *whole, const json_t *part)
{
    for (size_t i = 0; i < json_array_size(part); i++) {
        const json_t *old = json_array_get(part, i);
        const json_t *entry = tarn_json_item(whole, "field-id", tarn_json_integer(old, "field-id", -1));
        if (!json_equal(json_object_get(old, "names"), json_object_get(entry, "names")) ||
            !includes(json_object_get(entry, "fields"), json_object_get(old, "fields")))
            return false;
    }
    return true;
}

bool tarn_name_mapping_replace(const json_t *properties, const tarn_field *root, json_t *updates,
                               bool *extends)
{
    const char *text = tarn_json_member_text(properties, TARN_NAME_MAPPING_PROPERTY);
    json_t *old = text ? json_loads(text, 0, NULL) : NULL, *mapping = json_array();
    bool ok = mapping && follow(mapping, root) && name_old_elements(mapping, root) &&
              (json_equal(old, mapping) || set_mapping(updates, mapping));
    *extends = json_is_array(old) && includes(mapping, old);
    json_decref(old);
    json_decref(mapping);
    return ok;
}
