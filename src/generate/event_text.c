#include "generate/event_text.h"

#include "model/number.h"

static int append(const char *data, size_t size, void *out)
{
    return tarn_buf_append(out, data, size) ? 0 : -1;
}

static void add_by_jansson(const json_t *value, tarn_buf *out)
{
    if (json_dump_callback(value, append, out, JSON_ENCODE_ANY) != 0)
        out->failed = true;
}

/* A whole one keeps its point, or a reader would take the column for integers. */
static void add_real(double value, tarn_buf *out)
{
    size_t start = out->size;
    tarn_format_real(value, false, out);
    const char *text = tarn_buf_string(out);
    if (!out->failed && !strpbrk(text + start, ".eE"))
        tarn_buf_text(out, ".0");
}

static void add_object(json_t *object, tarn_buf *out)
{
    const char *separator = "";
    tarn_buf_byte(out, '{');
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        json_t *key = json_string_nocheck(json_object_iter_key(at));
        tarn_buf_text(out, separator);
        add_by_jansson(key, out);
        json_decref(key);
        tarn_buf_byte(out, ':');
        tarn_event_text(json_object_iter_value(at), out);
        separator = ",";
    }
    tarn_buf_byte(out, '}');
}

void tarn_event_text(json_t *value, tarn_buf *out)
{
    if (json_is_object(value)) {
        add_object(value, out);
    } else if (json_is_array(value)) {
        tarn_buf_byte(out, '[');
        for (size_t i = 0; i < json_array_size(value); i++) {
            tarn_buf_text(out, i ? "," : "");
            tarn_event_text(json_array_get(value, i), out);
        }
        tarn_buf_byte(out, ']');
    } else if (json_is_real(value)) {
        add_real(json_real_value(value), out);
    } else {
        add_by_jansson(value, out);
    }
}

/* False if memory ran out. */
static bool flatten(json_t *value, tarn_buf *path, json_t *flat)
{
    size_t size = path->size;
    bool ok = true;
    if (!json_is_object(value) && !json_is_array(value))
        return json_object_set(flat, tarn_buf_string(path), value) == 0 && !path->failed;
    for (void *at = json_object_iter(value); ok && at; at = json_object_iter_next(value, at)) {
        tarn_buf_printf(path, "%s%s", size ? "." : "", json_object_iter_key(at));
        ok = flatten(json_object_iter_value(at), path, flat);
        path->size = size;
    }
    for (size_t i = 0; ok && i < json_array_size(value); i++) {
        tarn_buf_printf(path, "[%zu]", i);
        ok = flatten(json_array_get(value, i), path, flat);
        path->size = size;
    }
    return ok;
}

void tarn_event_flat_text(json_t *event, tarn_buf *out)
{
    tarn_buf path = {0};
    json_t *flat = json_object();
    if (flat && flatten(event, &path, flat))
        tarn_event_text(flat, out);
    else
        out->failed = true;
    json_decref(flat);
    tarn_buf_dispose(&path);
}
