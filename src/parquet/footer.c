#include "parquet/footer.h"

#include "thrift/reader.h"

enum {
    TRAILER_SIZE = sizeof(uint32_t) + TARN_PQ_MAGIC_SIZE,
    USUAL_FOOTER_SIZE = 32 * 1024, /* Fetched with the trailer, which then mostly saves a second request. */
};

typedef struct parser {
    tarn_thrift_reader in;
    tarn_pq_footer *footer;
    int64_t file_size;
    tarn_pq_element *elements;
    size_t element_count;
    bool out_of_memory;
} parser;

/* Enters a list, and returns room for its items. Running out of memory ends the reading. */
static void *enter_list(parser *state, tarn_thrift_list *list, size_t item_size)
{
    *list = tarn_thrift_enter_list(&state->in);
    void *items = tarn_arena_alloc(&state->footer->arena, list->left, item_size);
    if (!items)
        state->in.failed = state->out_of_memory = true;
    return items;
}

/* The member that a union of empty structs holds. */
static int32_t read_choice(tarn_thrift_reader *in)
{
    int32_t choice = 0;
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(in, &field);)
        choice = field.id;
    return choice;
}

static void read_parameter(tarn_thrift_reader *in, int32_t id, tarn_pq_annotation *out)
{
    bool is_time = out->logical == TARN_PQ_TIME || out->logical == TARN_PQ_TIMESTAMP;
    if (out->logical == TARN_PQ_DECIMAL && id == 1)
        out->scale = tarn_thrift_i32(in);
    else if ((out->logical == TARN_PQ_DECIMAL && id == 2) || (out->logical == TARN_PQ_INTEGER && id == 1))
        out->precision = tarn_thrift_i32(in);
    else if (out->logical == TARN_PQ_INTEGER && id == 2)
        out->is_unsigned = !tarn_thrift_bool(in);
    else if (is_time && id == 1)
        out->utc = tarn_thrift_bool(in);
    else if (is_time && id == 2)
        out->unit = read_choice(in);
}

static tarn_pq_annotation read_logical_type(tarn_thrift_reader *in)
{
    tarn_pq_annotation annotation = {0};
    for (tarn_thrift_field member = {0}; tarn_thrift_next_field(in, &member);) {
        annotation.logical = member.id;
        for (tarn_thrift_field field = {0}; tarn_thrift_next_field(in, &field);)
            read_parameter(in, field.id, &annotation);
    }
    return annotation;
}

static tarn_pq_element read_element(tarn_thrift_reader *in)
{
    tarn_pq_element element = {.physical = TARN_PQ_GROUP};
    int32_t converted = -1, scale = 0, precision = 0;
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(in, &field);) {
        int32_t *const numbers[] = {
            [1] = &element.physical,    [2] = &element.type_length, [3] = &element.repetition,
            [5] = &element.child_count, [6] = &converted,           [7] = &scale,
            [8] = &precision,           [9] = &element.id,
        };
        element.has_id |= field.id == 9;
        if (field.id == 4)
            element.name = tarn_thrift_bytes(in);
        else if (field.id == 10)
            element.annotation = read_logical_type(in);
        else if (field.id >= 1 && field.id <= 9)
            *numbers[field.id] = tarn_thrift_i32(in);
    }
    if (element.annotation.logical == TARN_PQ_UNANNOTATED || element.annotation.logical > TARN_PQ_VARIANT)
        element.annotation = tarn_pq_from_converted(converted);
    if (element.annotation.logical == TARN_PQ_DECIMAL && element.annotation.precision == 0) {
        element.annotation.precision = precision;
        element.annotation.scale = scale;
    }
    return element;
}

static tarn_bytes read_since(const tarn_thrift_reader *in, tarn_cursor start)
{
    return tarn_bytes_over(start.at, start.left - in->in.left);
}

static tarn_pq_extent read_column_metadata(tarn_thrift_reader *in)
{
    tarn_cursor start = in->in;
    tarn_pq_extent chunk = {0};
    int64_t dictionary_offset = 0;
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(in, &field);) {
        if (field.id == 4)
            chunk.compression = tarn_thrift_i32(in);
        else if (field.id == 5)
            chunk.entry_count = tarn_thrift_i64(in);
        else if (field.id == 6)
            chunk.uncompressed_size = tarn_thrift_i64(in);
        else if (field.id == 7)
            chunk.size = tarn_thrift_i64(in);
        else if (field.id == 9)
            chunk.offset = tarn_thrift_i64(in);
        else if (field.id == 11)
            dictionary_offset = tarn_thrift_i64(in);
    }
    if (dictionary_offset > 0 && dictionary_offset < chunk.offset) /* Some writers put 0 for none. */
        chunk.offset = dictionary_offset;
    chunk.description = read_since(in, start);
    return chunk;
}

static tarn_pq_span if_within(tarn_pq_span span, int64_t file_size)
{
    return span.offset > 0 && span.size > 0 && span.size <= file_size - span.offset ? span
                                                                                    : (tarn_pq_span){0};
}

static tarn_pq_extent read_chunk(parser *state)
{
    tarn_pq_extent chunk = {0};
    tarn_pq_span offsets = {0}, bounds = {0};
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(&state->in, &field);) {
        int64_t *const numbers[] = {&offsets.offset, &offsets.size, &bounds.offset, &bounds.size};
        if (field.id == 3)
            chunk = read_column_metadata(&state->in);
        else if (field.id >= 4 && field.id <= 7)
            *numbers[field.id - 4] = tarn_thrift_i64(&state->in);
    }
    chunk.offset_index = if_within(offsets, state->file_size);
    chunk.column_index = if_within(bounds, state->file_size);
    return chunk;
}

static void read_chunks(parser *state, tarn_pq_row_group *group)
{
    tarn_thrift_list list;
    group->chunks = enter_list(state, &list, sizeof *group->chunks);
    for (group->chunk_count = 0; group->chunks && tarn_thrift_next_item(&state->in, &list);
         group->chunk_count++)
        group->chunks[group->chunk_count] = read_chunk(state);
}

static void read_row_groups(parser *state)
{
    tarn_pq_footer *footer = state->footer;
    tarn_thrift_list list;
    footer->row_groups = enter_list(state, &list, sizeof *footer->row_groups);
    for (footer->row_group_count = 0; footer->row_groups && tarn_thrift_next_item(&state->in, &list);) {
        tarn_pq_row_group group = {.row_count = -1};
        for (tarn_thrift_field field = {0}; tarn_thrift_next_field(&state->in, &field);) {
            if (field.id == 1)
                read_chunks(state, &group);
            else if (field.id == 3)
                group.row_count = tarn_thrift_i64(&state->in);
        }
        if (group.row_count != 0)
            footer->row_groups[footer->row_group_count++] = group;
    }
}

static void read_schema(parser *state)
{
    tarn_cursor start = state->in.in;
    tarn_thrift_list list;
    state->elements = enter_list(state, &list, sizeof *state->elements);
    for (state->element_count = 0; state->elements && tarn_thrift_next_item(&state->in, &list);)
        state->elements[state->element_count++] = read_element(&state->in);
    state->footer->schema = read_since(&state->in, start);
}

static tarn_status check_row_group(const tarn_pq_row_group *group, size_t leaf_count, int64_t file_size,
                                   tarn_error *err)
{
    if (group->chunk_count != leaf_count || leaf_count == 0)
        return tarn_fail(err, TARN_CORRUPT, "a row group has %zu columns, and the schema %zu",
                         group->chunk_count, leaf_count);
    for (size_t i = 0; i < leaf_count; i++) {
        const tarn_pq_extent *chunk = &group->chunks[i];
        if (chunk->offset < TARN_PQ_MAGIC_SIZE || chunk->size <= 0 || chunk->size > file_size - chunk->offset)
            return tarn_fail(err, TARN_CORRUPT, "a column chunk lies outside the file");
        if (chunk->entry_count < group->row_count || chunk->uncompressed_size < 0)
            return tarn_fail(err, TARN_CORRUPT, "a column chunk is too small for its row group");
    }
    return TARN_OK;
}

static tarn_status parse(tarn_pq_footer *footer, tarn_bytes bytes, int64_t file_size, tarn_error *err)
{
    parser state = {.in = tarn_thrift_reader_over(bytes), .footer = footer, .file_size = file_size};
    int64_t stated_rows = 0;
    for (tarn_thrift_field field = {0}; tarn_thrift_next_field(&state.in, &field);) {
        if (field.id == 2)
            read_schema(&state);
        else if (field.id == 3)
            stated_rows = tarn_thrift_i64(&state.in);
        else if (field.id == 4)
            read_row_groups(&state);
        else if (field.id == 5 && state.in.type == TARN_THRIFT_LIST)
            footer->annotations = tarn_bytes_over(state.in.in.at, state.in.in.left);
        else if (field.id == 6 && state.in.type == TARN_THRIFT_BINARY)
            footer->creator = tarn_thrift_bytes(&state.in);
        else if (field.id == 8)
            return tarn_fail(err, TARN_UNSUPPORTED, "encrypted Parquet columns are not supported");
    }
    if (state.out_of_memory)
        return tarn_nomem(err);
    if (state.in.failed || !footer->row_groups)
        return tarn_fail(err, TARN_CORRUPT, "the Parquet footer is damaged");

    tarn_status rc = tarn_pq_tree_build(&footer->tree, state.elements, state.element_count, err);
    for (size_t i = 0; rc == TARN_OK && i < footer->row_group_count; i++) {
        const tarn_pq_row_group *group = &footer->row_groups[i];
        if (group->row_count < 0 ||
            __builtin_add_overflow(footer->row_count, group->row_count, &footer->row_count))
            return tarn_fail(err, TARN_CORRUPT, "a row group has an impossible number of rows");
        rc = check_row_group(group, footer->tree.leaf_count, file_size, err);
    }
    if (rc == TARN_OK && stated_rows != 0 && stated_rows != footer->row_count) /* Early writers left it 0. */
        return tarn_fail(err, TARN_CORRUPT, "the footer and its row groups disagree on the number of rows");
    return rc;
}

/* Makes `tail` the last `size` bytes of the file, which must be that long. */
static tarn_status read_tail(tarn_reader *file, size_t size, tarn_buf *tail, tarn_error *err)
{
    tarn_buf_clear(tail);
    tarn_range range = {file->size - size, size, tarn_buf_extend(tail, size)};
    return range.into ? tarn_reader_read(file, &range, 1, err) : tarn_nomem(err);
}

static tarn_status find_footer(tarn_reader *file, tarn_buf *tail, tarn_bytes *out, tarn_error *err)
{
    if (file->size < TARN_PQ_MAGIC_SIZE + TRAILER_SIZE)
        return tarn_fail(err, TARN_CORRUPT, "not a Parquet file: it has only %zu bytes", (size_t)file->size);
    tarn_status rc = read_tail(file, TARN_MIN(file->size, USUAL_FOOTER_SIZE), tail, err);
    if (rc != TARN_OK)
        return rc;
    tarn_bytes magic = tarn_bytes_after(tarn_buf_bytes(tail), tail->size - TARN_PQ_MAGIC_SIZE);
    size_t size = tarn_pq_load32(tail->data + tail->size - TRAILER_SIZE);
    if (tarn_bytes_is(magic, "PARE"))
        return tarn_fail(err, TARN_UNSUPPORTED, "encrypted Parquet files are not supported");
    if (!tarn_bytes_is(magic, TARN_PQ_MAGIC))
        return tarn_fail(err, TARN_CORRUPT, "not a Parquet file, or one that was cut short");
    if (size > file->size - TARN_PQ_MAGIC_SIZE - TRAILER_SIZE)
        return tarn_fail(err, TARN_CORRUPT, "the footer claims %zu bytes, more than the file has", size);
    if (size + TRAILER_SIZE > tail->size && (rc = read_tail(file, size + TRAILER_SIZE, tail, err)) != TARN_OK)
        return rc;
    *out = tarn_bytes_over(tail->data + tail->size - TRAILER_SIZE - size, size);
    return TARN_OK;
}

tarn_status tarn_pq_footer_load(tarn_pq_footer *footer, tarn_reader *file, tarn_error *err)
{
    tarn_bytes bytes = {0};
    tarn_status rc = find_footer(file, &footer->tail, &bytes, err);
    return rc == TARN_OK ? parse(footer, bytes, (int64_t)file->size, err) : rc;
}

tarn_bytes tarn_pq_footer_annotation(const tarn_pq_footer *footer, const char *key)
{
    tarn_thrift_reader in = tarn_thrift_reader_over(footer->annotations);
    in.type = TARN_THRIFT_LIST;
    for (tarn_thrift_list list = tarn_thrift_enter_list(&in); tarn_thrift_next_item(&in, &list);) {
        tarn_bytes pair[2] = {{0}};
        for (tarn_thrift_field field = {0}; tarn_thrift_next_field(&in, &field);)
            if (field.id == 1 || field.id == 2)
                pair[field.id - 1] = tarn_thrift_bytes(&in);
        if (tarn_bytes_is(pair[0], key))
            return pair[1];
    }
    return (tarn_bytes){0};
}

void tarn_pq_footer_dispose(tarn_pq_footer *footer)
{
    tarn_pq_tree_dispose(&footer->tree);
    tarn_buf_dispose(&footer->tail);
    tarn_arena_dispose(&footer->arena);
}
