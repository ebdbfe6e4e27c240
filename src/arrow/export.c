#include "arrow/export.h"

#include "base/runtime.h"

typedef struct held_schema {
    tarn_buf format, name, metadata;
    struct ArrowSchema *children;
    struct ArrowSchema *pointers[];
} held_schema;

typedef struct held_array {
    tarn_buf buffers[3];
    const void *addresses[3];
    size_t lent_bytes;
    struct ArrowArray *children;
    struct ArrowArray *pointers[];
} held_array;

static void release_schema(struct ArrowSchema *schema)
{
    held_schema *held = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++)
        if (held->children[i].release)
            held->children[i].release(&held->children[i]);
    tarn_buf_dispose(&held->format);
    tarn_buf_dispose(&held->name);
    tarn_buf_dispose(&held->metadata);
    tarn_free(held->children);
    tarn_free(held);
    schema->release = NULL;
}

static void spell_format(tarn_type type, tarn_buf *out)
{
    static const char *const formats[] = {
        [TARN_BOOLEAN] = "b", [TARN_INT] = "i",          [TARN_LONG] = "l",
        [TARN_FLOAT] = "f",   [TARN_DOUBLE] = "g",       [TARN_DATE] = "tdD",
        [TARN_TIME] = "ttu",  [TARN_TIMESTAMP] = "tsu:", [TARN_TIMESTAMPTZ] = "tsu:UTC",
        [TARN_STRING] = "u",  [TARN_UUID] = "w:16",      [TARN_BINARY] = "z",
        [TARN_STRUCT] = "+s", [TARN_LIST] = "+l",        [TARN_MAP] = "+m"};
    if (type.kind == TARN_DECIMAL)
        tarn_buf_printf(out, "d:%d,%d", type.precision, type.scale);
    else if (type.kind == TARN_FIXED)
        tarn_buf_printf(out, "w:%d", type.precision);
    else
        tarn_buf_text(out, formats[type.kind]);
}

static void add_sized(tarn_buf *out, const char *text)
{
    tarn_buf_append(out, &(int32_t){(int32_t)strlen(text)}, sizeof(int32_t));
    tarn_buf_text(out, text);
}

static void mark_as_uuid(tarn_buf *metadata)
{
    tarn_buf_append(metadata, &(int32_t){1}, sizeof(int32_t));
    add_sized(metadata, TARN_ARROW_EXTENSION_KEY);
    add_sized(metadata, TARN_ARROW_UUID);
}

static bool export_entries(const tarn_field *map, struct ArrowSchema *out)
{
    const tarn_field entries = {
        .name = "entries", .type.kind = TARN_STRUCT, .children = map->children, .child_count = 2};
    if (!tarn_arrow_export_field(&entries, out))
        return false;
    out->flags = out->children[0]->flags = 0;
    return true;
}

/* A required field is nullable too, since it is null wherever a struct above it is. */
bool tarn_arrow_export_field(const tarn_field *field, struct ArrowSchema *out)
{
    bool is_map = field->type.kind == TARN_MAP;
    size_t count = is_map ? 1 : field->child_count;
    held_schema *held = tarn_alloc(1, sizeof *held + count * sizeof(struct ArrowSchema *));
    *out = (struct ArrowSchema){0};
    if (!held)
        return false;
    spell_format(field->type, &held->format);
    tarn_buf_text(&held->name, field->name ? field->name : "");
    if (field->type.kind == TARN_UUID)
        mark_as_uuid(&held->metadata);
    *out = (struct ArrowSchema){tarn_buf_string(&held->format),
                                tarn_buf_string(&held->name),
                                (const char *)held->metadata.data,
                                ARROW_FLAG_NULLABLE,
                                .children = held->pointers,
                                .release = release_schema,
                                .private_data = held};

    bool ok = !held->format.failed && !held->name.failed && !held->metadata.failed &&
              (held->children = tarn_alloc(count, sizeof *held->children));
    for (size_t i = 0; ok && i < count; i++, out->n_children++) {
        held->pointers[i] = &held->children[i];
        ok = is_map ? export_entries(field, held->pointers[i])
                    : tarn_arrow_export_field(&field->children[i], held->pointers[i]);
    }
    if (!ok)
        release_schema(out);
    return ok;
}

static void release_array(struct ArrowArray *array)
{
    held_array *held = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (held->children[i].release)
            held->children[i].release(&held->children[i]);
    tarn_memory_take_back(held->lent_bytes);
    for (size_t i = 0; i < TARN_COUNT(held->buffers); i++)
        tarn_buf_dispose(&held->buffers[i]);
    tarn_free(held->children);
    tarn_free(held);
    array->release = NULL;
}

/* Arrow's bitmap covers every row. */
static bool complete_validity(tarn_column *column, int64_t *null_count)
{
    tarn_buf *bits = &column->validity;
    for (size_t i = 0; i < bits->size; i++)
        *null_count += 8 - __builtin_popcount(bits->data[i]);
    return bits->size == 0 || tarn_buf_fill(bits, 0xFF, (column->length + 7) / 8 - bits->size);
}

static void pack_booleans(tarn_buf *values)
{
    for (size_t row = 0; row < values->size; row++) {
        uint8_t bit = (uint8_t)(values->data[row] << row % 8);
        values->data[row / 8] = row % 8 ? values->data[row / 8] | bit : bit;
    }
}

static void take_buffer(tarn_buf *buffer, struct ArrowArray *out)
{
    held_array *held = out->private_data;
    held->addresses[out->n_buffers] = buffer->data;
    held->lent_bytes += buffer->capacity;
    tarn_memory_lend(buffer->capacity);
    TARN_SWAP(tarn_buf, held->buffers[out->n_buffers], *buffer);
    out->n_buffers++;
}

static bool take_buffers(tarn_column *column, struct ArrowArray *out)
{
    bool has_values = !tarn_type_is_nested(column->type);
    /* Not every consumer takes NULL for a buffer of no bytes. */
    if (!complete_validity(column, &out->null_count) ||
        (has_values && !column->values.data && !tarn_buf_reserve(&column->values, 0)))
        return false;
    if (column->type.kind == TARN_BOOLEAN)
        pack_booleans(&column->values);
    take_buffer(out->null_count > 0 ? &column->validity : &(tarn_buf){0}, out);
    if (column->offsets.size > 0)
        take_buffer(&column->offsets, out);
    if (has_values)
        take_buffer(&column->values, out);
    return true;
}

static tarn_column entries_of(const tarn_column *map)
{
    return (tarn_column){.type.kind = TARN_STRUCT,
                         .length = map->children[0].length,
                         .children = map->children,
                         .child_count = 2};
}

bool tarn_arrow_export_column(tarn_column *column, struct ArrowArray *out)
{
    bool is_map = column->type.kind == TARN_MAP;
    tarn_column entries = is_map ? entries_of(column) : (tarn_column){0};
    size_t count = is_map ? 1 : column->child_count;
    held_array *held = tarn_alloc(1, sizeof *held + count * sizeof(struct ArrowArray *));
    *out = (struct ArrowArray){0};
    if (!held)
        return false;
    *out = (struct ArrowArray){(int64_t)column->length, .buffers = held->addresses,
                               .children = held->pointers, .release = release_array, .private_data = held};

    bool ok = take_buffers(column, out) && (held->children = tarn_alloc(count, sizeof *held->children));
    for (size_t i = 0; ok && i < count; i++, out->n_children++) {
        held->pointers[i] = &held->children[i];
        ok = tarn_arrow_export_column(is_map ? &entries : &column->children[i], held->pointers[i]);
    }
    if (!ok)
        release_array(out);
    return ok;
}
