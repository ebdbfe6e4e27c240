/* Matches a batch's columns with the file's once, and then fills them a part of a row group at a time. */
#include "parquet/reader.h"

#include "base/runtime.h"
#include "parquet/assemble.h"
#include "parquet/convert.h"
#include "parquet/copy.h"
#include "parquet/selection.h"

enum {
    BATCH_ROWS = 8192,
    BATCH_BYTES = 8 << 20, /* Roughly, since the footer gives only a chunk's total. */
};

/* How one column of the batch is filled. */
typedef struct source {
    const tarn_pq_node *node; /* NULL if the file lacks the column. */
    tarn_pq_decoder *decoder; /* Of the leaf; or of one below, whose levels give the nesting. */
    bool owns_decoder;
    const tarn_field *named; /* The column's field, if children are matched by name. */
    tarn_column *staged; /* If the batch wants another type, the column is first read in the file's own. */
    struct source *children;
    struct source *next_owner; /* All that own a decoder form a list. */
} source;

struct tarn_parquet_reader {
    char *uri;
    tarn_reader *file;
    tarn_pq_footer footer;
    tarn_pq_codec codec;
    tarn_arena arena;
    source root, *owners;
    tarn_column **staged;
    size_t staged_count, staged_capacity;
    tarn_pq_selection selection;
    const tarn_field *tested_shape;
    size_t next_row_group, next_run, batch_rows;
    size_t rows_left; /* In the current run. */
    /* In the file: of the rows before `next_row_group`, and of the last batch. */
    uint64_t group_end, position;
    tarn_status failure; /* After one, the decoders are out of step. */
};

tarn_status tarn_parquet_reader_new(tarn_storage *storage, const char *uri, tarn_parquet_reader **out,
                                    tarn_error *err)
{
    tarn_reader *file = NULL;
    *out = NULL;
    tarn_status rc = tarn_storage_open(storage, uri, &file, err);
    return rc == TARN_OK ? tarn_parquet_reader_over(file, uri, out, err) : rc;
}

tarn_status tarn_parquet_reader_over(tarn_reader *file, const char *name, tarn_parquet_reader **out,
                                     tarn_error *err)
{
    tarn_parquet_reader *reader = tarn_alloc(1, sizeof *reader);
    *out = NULL;
    if (!reader) {
        tarn_reader_close(file);
        return tarn_nomem(err);
    }
    reader->file = file;
    reader->uri = tarn_strdup(name);
    tarn_status rc = tarn_allocated(reader->uri != NULL, err);
    if (rc == TARN_OK && tarn_pq_footer_load(&reader->footer, reader->file, err) != TARN_OK)
        rc = tarn_wrap(err, "read %s", name);
    if (rc == TARN_OK)
        *out = reader;
    else
        tarn_parquet_reader_free(reader);
    return rc;
}

void tarn_parquet_reader_free(tarn_parquet_reader *reader)
{
    if (!reader)
        return;
    for (source *owner = reader->owners; owner; owner = owner->next_owner)
        tarn_pq_decoder_dispose(owner->decoder);
    for (size_t i = 0; i < reader->staged_count; i++)
        tarn_column_dispose(reader->staged[i]);
    tarn_free(reader->staged);
    tarn_pq_selection_dispose(&reader->selection);
    tarn_arena_dispose(&reader->arena);
    tarn_pq_codec_dispose(&reader->codec);
    tarn_pq_footer_dispose(&reader->footer);
    tarn_reader_close(reader->file);
    tarn_free(reader->uri);
    tarn_free(reader);
}

void tarn_parquet_match_names(tarn_parquet_reader *reader, const tarn_field *shape)
{
    reader->root.named = shape;
}

static void spell_nanoseconds(const tarn_pq_node *node, tarn_field *field)
{
    for (size_t i = 0; i < field->child_count; i++)
        spell_nanoseconds(&node->children[i], &field->children[i]);
    if (!tarn_type_is_nested(field->type) && tarn_pq_has_nanoseconds(&node->form))
        field->type = tarn_type_of(TARN_STRING);
}

void tarn_parquet_spell_nanoseconds(tarn_parquet_reader *reader)
{
    spell_nanoseconds(&reader->footer.tree.root, &reader->footer.tree.fields);
}

bool tarn_parquet_prune(tarn_parquet_reader *reader, const tarn_sieve *sieve, const tarn_field *shape,
                        tarn_parquet_tally *tally)
{
    reader->tested_shape = shape;
    return tarn_pq_selection_init(&reader->selection, sieve, tally);
}

uint64_t tarn_parquet_position(const tarn_parquet_reader *reader)
{
    return reader->position;
}

const tarn_field *tarn_parquet_schema(const tarn_parquet_reader *reader)
{
    return &reader->footer.tree.fields;
}

bool tarn_parquet_has_ids(const tarn_parquet_reader *reader)
{
    return reader->footer.tree.has_ids;
}

int64_t tarn_parquet_row_count(const tarn_parquet_reader *reader)
{
    return reader->footer.row_count;
}

size_t tarn_parquet_row_group_count(const tarn_parquet_reader *reader)
{
    return reader->footer.row_group_count;
}

tarn_bytes tarn_parquet_annotation(const tarn_parquet_reader *reader, const char *key)
{
    return tarn_pq_footer_annotation(&reader->footer, key);
}

static bool is_within_row_group(const tarn_parquet_reader *reader)
{
    return reader->rows_left > 0 || reader->next_run < reader->selection.run_count;
}

bool tarn_parquet_next_row_group(const tarn_parquet_reader *reader, tarn_parquet_row_group *out)
{
    if (is_within_row_group(reader) || reader->next_row_group == reader->footer.row_group_count)
        return false;
    const tarn_pq_row_group *group = &reader->footer.row_groups[reader->next_row_group];
    *out = (tarn_parquet_row_group){reader->next_row_group, (size_t)group->row_count, 0};
    for (size_t i = 0; i < group->chunk_count; i++)
        out->size_bytes += group->chunks[i].size;
    return true;
}

void tarn_parquet_skip_row_group(tarn_parquet_reader *reader)
{
    TARN_ASSERT(!is_within_row_group(reader) && reader->next_row_group < reader->footer.row_group_count);
    reader->group_end += (uint64_t)reader->footer.row_groups[reader->next_row_group++].row_count;
}

tarn_pq_original tarn_pq_original_of(const tarn_parquet_reader *reader)
{
    return (tarn_pq_original){reader->file, &reader->footer};
}

/* Gives the source a decoder for its first leaf. */
static bool add_decoder(tarn_parquet_reader *reader, source *from)
{
    const tarn_pq_node *leaf = from->node;
    while (tarn_type_is_nested(leaf->field->type))
        leaf = &leaf->children[0];
    if (!(from->decoder = tarn_arena_alloc(&reader->arena, 1, sizeof *from->decoder)))
        return false;
    from->owns_decoder = true;
    from->next_owner = reader->owners;
    reader->owners = from;
    return tarn_pq_decoder_init(from->decoder, leaf, reader->file, &reader->codec);
}

static bool add_staged(tarn_parquet_reader *reader, source *from)
{
    if (!TARN_RESERVE(reader->staged, reader->staged_capacity, reader->staged_count + 1) ||
        !(from->staged = tarn_arena_alloc(&reader->arena, 1, sizeof *from->staged)))
        return false;
    reader->staged[reader->staged_count++] = from->staged;
    return tarn_column_init(from->staged, from->node->field);
}

/* The child of `parent` for a column at that position. Older layouts give the items of a list no id. */
static const tarn_pq_node *counterpart(const tarn_pq_node *parent, size_t position, int32_t id)
{
    const tarn_field *field = parent->field;
    if (position < field->child_count &&
        (field->children[position].id == id ||
         (field->type.kind != TARN_STRUCT && field->children[position].id < 0)))
        return &parent->children[position];
    for (size_t i = 0; i < field->child_count; i++)
        if (field->children[i].id == id)
            return &parent->children[i];
    return NULL;
}

/* The same by name. The children of a list or a map go by their position. */
static const tarn_pq_node *namesake(const tarn_pq_node *parent, size_t position, const char *name)
{
    if (parent->field->type.kind != TARN_STRUCT)
        return &parent->children[position];
    const tarn_field *found = tarn_field_child(parent->field, tarn_bytes_of(name));
    return found ? &parent->children[found - parent->field->children] : NULL;
}

static bool match(tarn_parquet_reader *reader, source *from, const tarn_column *column);

static bool match_children(tarn_parquet_reader *reader, source *from, const tarn_column *column)
{
    if (!(from->children = tarn_arena_alloc(&reader->arena, column->child_count, sizeof *from->children)))
        return false;
    for (size_t i = 0; i < column->child_count; i++) {
        source *child = &from->children[i];
        child->named = from->named ? &from->named->children[i] : NULL;
        child->node = child->named ? namesake(from->node, i, child->named->name)
                                   : counterpart(from->node, i, column->children[i].id);
        if (child->node && !match(reader, child, &column->children[i]))
            return false;
        if (!from->decoder)
            from->decoder = child->decoder;
    }
    return true;
}

static bool match(tarn_parquet_reader *reader, source *from, const tarn_column *column)
{
    if (!tarn_type_equal(column->type, from->node->field->type)) {
        if (!add_staged(reader, from))
            return false;
        column = from->staged;
        from->named = NULL;
    }
    return match_children(reader, from, column) && (from->decoder || add_decoder(reader, from));
}

/* The leaf that holds a field which is reached through structs, or NULL. */
static const tarn_pq_node *find_leaf(const source *from, const tarn_field *shape, int32_t id)
{
    for (size_t i = 0; i < shape->child_count; i++) {
        const source *child = &from->children[i];
        const tarn_field *field = &shape->children[i];
        const tarn_pq_node *found = NULL;
        if (child->node && field->id == id)
            return tarn_type_is_nested(child->node->field->type) ? NULL : child->node;
        if (child->node && !child->staged && field->type.kind == TARN_STRUCT &&
            (found = find_leaf(child, field, id)))
            return found;
    }
    return NULL;
}

static bool match_batch(tarn_parquet_reader *reader, const tarn_column *batch)
{
    const tarn_sieve *sieve = reader->selection.sieve;
    reader->root.node = &reader->footer.tree.root;
    if (!match_children(reader, &reader->root, batch))
        return false;
    for (size_t i = 0; sieve && i < sieve->field_count; i++)
        reader->selection.tested[i].leaf =
            find_leaf(&reader->root, reader->tested_shape, sieve->fields[i].id);
    return true;
}

static tarn_status in_column(const source *from, tarn_error *err)
{
    return tarn_wrap(err, "column \"%s\"", from->node->field->name);
}

/* About how much memory a row takes in this chunk. */
static size_t row_bytes(const tarn_pq_decoder *decoder, const tarn_pq_extent *chunk, int64_t row_count)
{
    size_t entries = (size_t)TARN_MIN(chunk->entry_count / row_count, BATCH_BYTES);
    size_t entry_bytes = sizeof(uint32_t) + decoder->leaf->form.width + decoder->values.longest_entry;
    return TARN_MAX((size_t)TARN_MIN(chunk->uncompressed_size / row_count, BATCH_BYTES),
                    entries * entry_bytes);
}

static tarn_status fetch_chunks(tarn_parquet_reader *reader, const tarn_pq_row_group *group, tarn_error *err)
{
    tarn_buf ranges = {0};
    for (const source *owner = reader->owners; owner; owner = owner->next_owner) {
        tarn_pq_decoder *decoder = owner->decoder;
        tarn_range range = tarn_pq_pages_start(&decoder->pages, &group->chunks[decoder->leaf->chunk_index]);
        if (range.size > 0)
            tarn_buf_append(&ranges, &range, sizeof range);
        ranges.failed |= range.size > 0 && !range.into;
    }
    tarn_status rc = tarn_allocated(!ranges.failed, err);
    if (rc == TARN_OK && ranges.size > 0)
        rc = tarn_reader_read(reader->file, (const void *)ranges.data, ranges.size / sizeof(tarn_range), err);
    tarn_buf_dispose(&ranges);
    return rc;
}

static tarn_status start_row_group(tarn_parquet_reader *reader, tarn_error *err)
{
    const tarn_pq_row_group *group = &reader->footer.row_groups[reader->next_row_group++];
    size_t bytes = 1;
    reader->group_end += (uint64_t)group->row_count;
    reader->next_run = 0;
    tarn_status rc = tarn_pq_select(&reader->selection, reader->file, &reader->footer, group, err);
    if (rc != TARN_OK || reader->selection.run_count == 0 ||
        (rc = fetch_chunks(reader, group, err)) != TARN_OK)
        return rc;
    for (const source *owner = reader->owners; owner; owner = owner->next_owner) {
        const tarn_pq_extent *chunk = &group->chunks[owner->decoder->leaf->chunk_index];
        if (tarn_pq_decoder_start(owner->decoder, chunk, err) != TARN_OK)
            return in_column(owner, err);
        bytes += row_bytes(owner->decoder, chunk, group->row_count);
    }
    reader->batch_rows = TARN_MIN(BATCH_ROWS, 1 + BATCH_BYTES / bytes);
    return TARN_OK;
}

/* Moves to the next run of chosen rows. At the end of the file, `rows_left` stays 0. */
static tarn_status start_run(tarn_parquet_reader *reader, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && !is_within_row_group(reader) &&
           reader->next_row_group < reader->footer.row_group_count)
        rc = start_row_group(reader, err);
    if (rc != TARN_OK || !is_within_row_group(reader))
        return rc;
    int64_t row_count = reader->footer.row_groups[reader->next_row_group - 1].row_count;
    tarn_pq_run run = reader->selection.runs[reader->next_run++];
    for (const source *owner = reader->owners; run.first > 0 && owner; owner = owner->next_owner)
        if (tarn_pq_decoder_skip_to(owner->decoder, run.first, row_count, reader->batch_rows, err) != TARN_OK)
            return in_column(owner, err);
    reader->rows_left = run.end - run.first;
    return TARN_OK;
}

static tarn_status fill_children(const source *from, size_t row_count, tarn_column *column, tarn_error *err);

/* Reads `row_count` rows of the file into an empty column of the file's type. */
static tarn_status fill_as_stored(const source *from, size_t row_count, tarn_column *column, tarn_error *err)
{
    bool nested = tarn_type_is_nested(column->type);
    tarn_status rc = TARN_OK;
    if (from->owns_decoder &&
        (rc = tarn_pq_decoder_read(from->decoder, row_count, nested ? NULL : column, err)) != TARN_OK)
        return rc;
    return nested ? fill_children(from, row_count, column, err)
                  : tarn_allocated(tarn_pq_assemble_leaf(from->decoder, column), err);
}

static tarn_status fill(const source *from, size_t row_count, tarn_column *column, tarn_error *err)
{
    if (from->staged)
        tarn_column_truncate(from->staged, 0);
    tarn_status rc = fill_as_stored(from, row_count, from->staged ? from->staged : column, err);
    if (rc == TARN_OK && from->staged)
        rc = tarn_column_gather(column, tarn_slice_all(from->staged), err);
    return rc == TARN_OK ? TARN_OK : in_column(from, err);
}

/* The children come first, since the levels that they read give the column its own rows. */
static tarn_status fill_children(const source *from, size_t row_count, tarn_column *column, tarn_error *err)
{
    for (size_t i = 0; i < column->child_count; i++)
        if (from->children[i].node &&
            fill(&from->children[i], row_count, &column->children[i], err) != TARN_OK)
            return tarn_error_status(err);
    if (column->type.kind == TARN_STRUCT && from->node->levels.definition == 0)
        column->length = row_count;
    else if (!tarn_pq_assemble_nested(from->decoder, from->node, column))
        return tarn_nomem(err);

    size_t length =
        column->type.kind == TARN_STRUCT ? column->length : tarn_column_offsets(column)[column->length];
    for (size_t i = 0; i < column->child_count; i++) {
        if (!from->children[i].node && !tarn_column_add_nulls(&column->children[i], length))
            return tarn_nomem(err);
        if (column->children[i].length != length)
            return tarn_fail(err, TARN_CORRUPT, "the levels of its fields disagree");
    }
    return TARN_OK;
}

static tarn_status read_batch(tarn_parquet_reader *reader, tarn_column *batch, tarn_error *err)
{
    if (!reader->root.node && !match_batch(reader, batch))
        return tarn_nomem(err);
    tarn_status rc = reader->rows_left == 0 ? start_run(reader, err) : TARN_OK;
    size_t row_count = TARN_MIN(reader->rows_left, reader->batch_rows);
    reader->position = reader->group_end;
    if (rc != TARN_OK || row_count == 0)
        return rc;
    size_t group_rows = (size_t)reader->footer.row_groups[reader->next_row_group - 1].row_count;
    tarn_pq_run run = reader->selection.runs[reader->next_run - 1];
    reader->position -= group_rows - (run.end - reader->rows_left);
    reader->rows_left -= row_count;
    rc = fill_children(&reader->root, row_count, batch, err);
    bool has_read_all = reader->rows_left == 0 && run.first == 0 && run.end == group_rows;
    for (const source *owner = reader->owners; rc == TARN_OK && has_read_all && owner;
         owner = owner->next_owner)
        if (owner->decoder->left_in_chunk > 0)
            rc = tarn_fail(err, TARN_CORRUPT, "column \"%s\" has more rows than its row group",
                           owner->node->field->name);
    return rc;
}

tarn_status tarn_parquet_read(tarn_parquet_reader *reader, tarn_column *batch, tarn_error *err)
{
    tarn_column_truncate(batch, 0);
    if (reader->failure != TARN_OK)
        return tarn_fail(err, reader->failure, "read %s: an earlier read failed", reader->uri);
    if ((reader->failure = read_batch(reader, batch, err)) == TARN_OK)
        return TARN_OK;
    tarn_column_truncate(batch, 0);
    return tarn_wrap(err, "read %s", reader->uri);
}
