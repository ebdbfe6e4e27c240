#include "ingest/dead_letter.h"

#include "base/hash.h"
#include "base/runtime.h"
#include "base/utf8.h"
#include "ingest/shape.h"

/* A column's id is its index plus one. */
enum {
    SOURCE,
    PARTITION,
    OFFSET,
    ROW,
    TARGET,
    REASON,
    KEY,
    HEADERS,
    VALUE,
    REJECTED_AT,
    SOURCE_ID,
    VALUE_HASH,
    COLUMN_COUNT
};

static tarn_field header_fields[] = {
    {COLUMN_COUNT + 2, "name", .type.kind = TARN_STRING},
    {COLUMN_COUNT + 3, "value", .type.kind = TARN_BINARY},
};
static tarn_field header = {COLUMN_COUNT + 1, "element", .type.kind = TARN_STRUCT, .children = header_fields,
                            .child_count = TARN_COUNT(header_fields)};
static tarn_field columns[COLUMN_COUNT] = {
    {SOURCE + 1, "source", .type.kind = TARN_STRING},
    {PARTITION + 1, "partition", .type.kind = TARN_INT},
    {OFFSET + 1, "offset", .type.kind = TARN_LONG},
    {ROW + 1, "row", .type.kind = TARN_INT},
    {TARGET + 1, "target", .type.kind = TARN_STRING},
    {REASON + 1, "reason", .type.kind = TARN_STRING},
    {KEY + 1, "key", .type.kind = TARN_BINARY},
    {HEADERS + 1, "headers", .type.kind = TARN_LIST, .children = &header, .child_count = 1},
    {VALUE + 1, "value", .type.kind = TARN_BINARY},
    {REJECTED_AT + 1, "rejected_at", .type.kind = TARN_TIMESTAMPTZ},
    {SOURCE_ID + 1, "source_id", .type.kind = TARN_STRING},
    {VALUE_HASH + 1, "value_hash", .type.kind = TARN_LONG},
};
const tarn_schema tarn_letter_schema = {
    {.type.kind = TARN_STRUCT, .children = columns, .child_count = COLUMN_COUNT}, COLUMN_COUNT + 3};

uint64_t tarn_letter_stream_hash(tarn_bytes source_id, int32_t partition)
{
    return tarn_hash(source_id) + (uint64_t)partition;
}

static uint64_t hash_rest(uint64_t row, tarn_bytes target, uint64_t value_hash)
{
    const uint64_t parts[] = {row, tarn_hash(target), value_hash};
    return tarn_hash(tarn_bytes_over(parts, sizeof parts));
}

tarn_letter_id tarn_letter_id_of(const tarn_stream *stream, const tarn_reject *reject)
{
    return (tarn_letter_id){
        tarn_letter_stream_hash(tarn_bytes_of(stream->id), stream->partition), reject->message->offset,
        hash_rest(reject->row, tarn_bytes_of(reject->target), tarn_hash(reject->message->value))};
}

tarn_letter_id tarn_letter_id_for(const tarn_letter *letter, size_t row, const char *target)
{
    return (tarn_letter_id){letter->id.stream_hash, letter->id.offset,
                            hash_rest(row, tarn_bytes_of(target), letter->value_hash)};
}

const tarn_letter_entry *tarn_letter_list_find_row(const tarn_letter_list *list, const tarn_stream *stream,
                                                   const tarn_reject *reject)
{
    int64_t offset = reject->message->offset;
    if (list->count == 0 ||
        tarn_letter_list_floor(list, tarn_letter_stream_hash(tarn_bytes_of(stream->id), stream->partition),
                               offset) != offset)
        return NULL;
    return tarn_letter_list_find(list, tarn_letter_id_of(stream, reject));
}

static bool add_bytes_or_null(tarn_column *column, tarn_bytes bytes)
{
    return bytes.data ? tarn_column_add_bytes(column, bytes) : tarn_column_add_nulls(column, 1);
}

static bool add_integer(tarn_column *column, int64_t integer)
{
    tarn_value value = tarn_value_integer(column->type.kind, integer);
    return tarn_column_add_value(column, &value);
}

static tarn_status add_header(void *context, const char *name, tarn_bytes value, tarn_error *err)
{
    tarn_column *headers = context;
    tarn_error printable; /* Kafka's protocol asks for UTF-8, but nothing checks it. */
    if (!tarn_utf8_valid(tarn_bytes_of(name))) {
        tarn_error_set(&printable, TARN_INVALID, "%s", name);
        name = printable.message;
    }
    headers->length++;
    return tarn_allocated(tarn_column_add_bytes(&headers->children[0], tarn_bytes_of(name)) &&
                              add_bytes_or_null(&headers->children[1], value),
                          err);
}

tarn_status tarn_letter_append(tarn_column *batch, const tarn_stream *stream, const tarn_reject *reject,
                               tarn_error *err)
{
    const tarn_message *message = reject->message;
    tarn_column *to = batch->children, *headers = to[HEADERS].children;
    tarn_status rc = tarn_stream_headers(stream, message, add_header, headers, err);
    if (rc != TARN_OK)
        return rc;
    batch->length++;
    return tarn_allocated(
        tarn_column_add_bytes(&to[SOURCE], tarn_bytes_of(stream->name)) &&
            add_integer(&to[PARTITION], stream->partition) && add_integer(&to[OFFSET], message->offset) &&
            add_integer(&to[ROW], (int64_t)reject->row) &&
            add_bytes_or_null(&to[TARGET],
                              reject->target[0] ? tarn_bytes_of(reject->target) : (tarn_bytes){0}) &&
            tarn_column_add_bytes(&to[REASON], tarn_bytes_of(reject->reason)) &&
            add_bytes_or_null(&to[KEY], message->key) && tarn_column_end_row(&to[HEADERS], headers->length) &&
            add_bytes_or_null(&to[VALUE], message->value) &&
            add_integer(&to[REJECTED_AT], tarn_now_ms() * 1000) &&
            tarn_column_add_bytes(&to[SOURCE_ID], tarn_bytes_of(stream->id)) &&
            add_integer(&to[VALUE_HASH], (int64_t)tarn_hash(message->value)),
        err);
}

tarn_status tarn_letters_check(const tarn_table *table, tarn_error *err)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        const tarn_field *stored = tarn_field_find(&table->schema.root, columns[i].id);
        if (!stored || !tarn_field_equal(stored, &columns[i]))
            return tarn_fail(
                err, TARN_INVALID,
                "its column %s is not as tarn made it; rename or drop the table, and tarn makes a "
                "new one",
                columns[i].name);
    }
    return TARN_OK;
}

typedef struct letter_scan {
    tarn_whole_letter_fn visit;
    tarn_letter_fn visit_entry; /* In its place, if that is NULL. */
    void *context;
} letter_scan;

/* A null, as in a row that somebody else added, reads as zero or as empty. */
static tarn_value cell(const tarn_column *batch, int column, size_t row)
{
    const tarn_column *values = tarn_column_child(batch, column + 1);
    tarn_value value = values ? tarn_column_value(values, row) : (tarn_value){.null = true};
    return value.null ? (tarn_value){.bytes = {0}} : value;
}

static tarn_bytes text_cell(const tarn_column *batch, int column, size_t row)
{
    tarn_bytes text = cell(batch, column, row).bytes;
    return text.data ? text : tarn_bytes_of("");
}

static tarn_status visit_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    letter_scan *scan = context;
    const tarn_column *batch = rows.batch;
    tarn_status rc = TARN_OK;
    (void)stop;
    for (size_t i = 0; rc == TARN_OK && i < rows.count; i++) {
        size_t row = tarn_slice_row(&rows, i);
        tarn_letter letter = {.source = text_cell(batch, SOURCE, row),
                              .source_id = text_cell(batch, SOURCE_ID, row),
                              .target = text_cell(batch, TARGET, row),
                              .reason = text_cell(batch, REASON, row),
                              .key = cell(batch, KEY, row).bytes,
                              .value = cell(batch, VALUE, row).bytes,
                              .partition = (int32_t)cell(batch, PARTITION, row).integer,
                              .row = (int32_t)cell(batch, ROW, row).integer,
                              .value_hash = (uint64_t)cell(batch, VALUE_HASH, row).integer,
                              .rejected_ms = cell(batch, REJECTED_AT, row).integer / 1000};
        letter.id = (tarn_letter_id){tarn_letter_stream_hash(letter.source_id, letter.partition),
                                     cell(batch, OFFSET, row).integer,
                                     hash_rest((uint64_t)letter.row, letter.target, letter.value_hash)};
        rc = scan->visit
                 ? scan->visit(scan->context, &letter, locators ? locators[i] : 0, err)
                 : scan->visit_entry(scan->context, &(tarn_letter_entry){letter.id, letter.rejected_ms}, err);
    }
    return rc;
}

static tarn_status scan_letters(tarn_table *table, tarn_scan_view view, bool with_messages, letter_scan scan,
                                tarn_error *err)
{
    enum {
        ID_COLUMNS = 7
    };
    static const int32_t ids[] = {PARTITION + 1, OFFSET + 1,     ROW + 1,         TARGET + 1,
                                  SOURCE_ID + 1, VALUE_HASH + 1, REJECTED_AT + 1, SOURCE + 1,
                                  REASON + 1,    KEY + 1,        VALUE + 1};
    tarn_field wanted = {0};

    tarn_status rc = tarn_allocated(tarn_field_project(&tarn_letter_schema.root, ids,
                                                       with_messages ? TARN_COUNT(ids) : ID_COLUMNS, &wanted),
                                    err);
    if (rc == TARN_OK)
        rc = tarn_table_scan(
            table, &(tarn_scan){.view = view, .columns = &wanted, .visit = visit_rows, .context = &scan},
            err);
    tarn_field_dispose(&wanted);
    return rc;
}

tarn_status tarn_letters_scan(tarn_table *table, tarn_letter_fn visit, void *context, tarn_error *err)
{
    return scan_letters(table, TARN_VIEW_COMMITTED, false, (letter_scan){NULL, visit, context}, err);
}

static tarn_status list_letter(void *context, const tarn_letter_entry *letter, tarn_error *err)
{
    return tarn_allocated(tarn_letter_list_add(context, letter->id, letter->number), err);
}

tarn_status tarn_letters_list(tarn_table *table, tarn_letter_list *out, tarn_error *err)
{
    return tarn_letters_scan(table, list_letter, out, err);
}

tarn_status tarn_letters_read(tarn_table *table, bool with_messages, tarn_whole_letter_fn visit,
                              void *context, tarn_error *err)
{
    return scan_letters(table, with_messages ? TARN_VIEW_COMMITTED : TARN_VIEW_UNCLAIMED, with_messages,
                        (letter_scan){visit, NULL, context}, err);
}

static tarn_status count_targets(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                                 tarn_error *err)
{
    (void)locators;
    *stop = false;
    for (size_t i = 0; i < rows.count; i++) {
        tarn_value target = tarn_column_value(rows.batch->children, tarn_slice_row(&rows, i));
        if (target.null || target.bytes.size == 0)
            continue;
        const char *name = (const char *)target.bytes.data;
        json_int_t count = json_integer_value(json_object_getn(context, name, target.bytes.size));
        if (json_object_setn_new(context, name, target.bytes.size, json_integer(count + 1)) != 0)
            return tarn_nomem(err);
    }
    return TARN_OK;
}

tarn_status tarn_letters_count(tarn_table *table, json_t *counts, tarn_error *err)
{
    /* By name, since a handle that only reads may number the fields in its own way. */
    tarn_field *target = tarn_field_child(&table->schema.root, tarn_bytes_of(columns[TARGET].name));
    const tarn_field wanted = {.type.kind = TARN_STRUCT, .children = target, .child_count = 1};
    const tarn_scan scan = {
        .view = TARN_VIEW_COMMITTED, .columns = &wanted, .visit = count_targets, .context = counts};
    return target && target->type.kind == TARN_STRING
               ? tarn_table_scan(table, &scan, err)
               : tarn_fail(err, TARN_INVALID, "it has no string column target, so tarn did not make it");
}
