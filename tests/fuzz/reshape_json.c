#include "catalog/json.h"
#include "fuzz/reshape.h"

/* Where a value is: under `key`, or if that is NULL at `index`. */
typedef struct place {
    json_t *parent, *value;
    const char *key;
    size_t index;
} place;

int64_t fuzz_edge_integer(void)
{
    static const int64_t edges[] = {0, 1, 2, 3, 4, 38, 1000, INT32_MAX, 1LL << 31, 1LL << 40, INT64_MAX};
    int64_t edge = edges[fuzz_below(TARN_COUNT(edges))];
    return fuzz_below(4) ? edge : -edge - 1;
}

/* Each value within `parent` is as likely as any other. */
static void pick(json_t *parent, size_t *seen, place *out)
{
    const char *key;
    size_t index;
    json_t *value;
    json_object_foreach(parent, key, value)
    {
        if (fuzz_below(++*seen) == 0)
            *out = (place){parent, value, .key = key};
        pick(value, seen, out);
    }
    json_array_foreach(parent, index, value)
    {
        if (fuzz_below(++*seen) == 0)
            *out = (place){parent, value, .index = index};
        pick(value, seen, out);
    }
}

static place any_place(json_t *root)
{
    place found = {0};
    pick(root, &(size_t){0}, &found);
    return found;
}

static json_t *new_text(const json_t *old)
{
    static const char *const words[] = {
        "",
        "..",
        "boolean",
        "int",
        "long",
        "float",
        "double",
        "date",
        "time",
        "timestamp",
        "timestamp_ns",
        "string",
        "uuid",
        "binary",
        "bytes",
        "fixed[3]",
        "unknown",
        "variant",
        "decimal(1,0)",
        "decimal(38,38)",
        "identity",
        "void",
        "hour",
        "year",
        "bucket[1]",
        "truncate[2147483647]",
        "true",
        "replace",
    };
    tarn_buf text = {0};
    tarn_bytes inner = tarn_bytes_over(json_string_value(old), json_string_length(old));
    if (fuzz_below(8) == 0 || !fuzz_reshape_json(inner, &text)) {
        if (inner.size > 0 && inner.data[0] >= '0' && inner.data[0] <= '9' && fuzz_below(4))
            tarn_buf_printf(&text, "%lld", (long long)fuzz_edge_integer());
        else
            tarn_buf_text(&text, words[fuzz_below(TARN_COUNT(words))]);
    }
    json_t *made = json_string(tarn_buf_string(&text));
    tarn_buf_dispose(&text);
    return made;
}

/* Often one of the same type from elsewhere, which makes ids and names clash, or refer to the wrong thing. */
static json_t *new_value(json_t *root, const json_t *old)
{
    enum {
        TRIES = 8
    };
    static const char *const others[] = {"null", "true", "false", "-1", "1e300", "\"x\"", "[]", "{}", "[[]]"};
    if (fuzz_below(5) == 0)
        return json_loads(others[fuzz_below(TARN_COUNT(others))], JSON_DECODE_ANY, NULL);
    if (json_is_integer(old) && fuzz_below(2))
        return json_integer(fuzz_edge_integer());
    if (json_is_string(old) && fuzz_below(3))
        return new_text(old);
    const json_t *other = any_place(root).value;
    for (int i = 0; i < TRIES && json_typeof(other) != json_typeof(old); i++)
        other = any_place(root).value;
    return json_deep_copy(other);
}

static void change(json_t *root, place at)
{
    size_t choice = fuzz_below(8);
    if (choice == 0 && at.key)
        json_object_del(at.parent, at.key);
    else if (choice == 1 && at.key) {
        place other = any_place(root);
        json_object_set_new(at.parent, other.key ? other.key : "", json_deep_copy(other.value));
    } else if (at.key)
        json_object_set_new(at.parent, at.key, new_value(root, at.value));
    else if (choice < 2)
        json_array_remove(at.parent, at.index);
    else if (choice < 5)
        json_array_append_new(at.parent, json_deep_copy(at.value));
    else
        json_array_set_new(at.parent, at.index, new_value(root, at.value));
}

bool fuzz_reshape_json(tarn_bytes text, tarn_buf *out)
{
    json_t *root = text.size > 0 ? json_loadb((const char *)text.data, text.size, 0, NULL) : NULL;
    place at = any_place(root);
    if (at.parent) {
        change(root, at);
        tarn_json_dump(root, out);
    }
    json_decref(root);
    return at.parent != NULL;
}
