/* Rows are decoded into buffers that stay in the cache, and copied out at their final size. Of a deleted or
 * earlier row only the key and the ordering value are decoded, so its other values cannot get in the way. */
#include "ingest/lane.h"

#include "base/runtime.h"
#include "ingest/gaps.h"
#include "ingest/image.h"
#include "ingest/index.h"
#include "ingest/repeats.h"

typedef struct derived_slot {
    const tarn_derived_column *bound;
    tarn_column *column;
    const tarn_column *source; /* NULL for the clock. */
} derived_slot;

/* Some of the table's columns, and where they are decoded to. */
typedef struct projection {
    const tarn_field *root;
    tarn_row_reader reader;
    tarn_column batch;
    const tarn_column *key[TARN_MAX_KEY_COLUMNS], *scope[TARN_MAX_KEY_COLUMNS], *order;
    derived_slot derived[TARN_MAX_DERIVATIONS];
    size_t derived_count;
} projection;

struct tarn_lane {
    const tarn_shape *shape;
    tarn_converter *converter;
    const int64_t *wall_us;
    const tarn_layout *layout;
    uint64_t layout_serial;
    tarn_field key_fields, order_fields;
    projection whole, key, order;
    const tarn_column *folders[TARN_MAX_FOLDER_DEPTH]; /* In `whole`, for each of the shape's. */
    tarn_buf list, keys, streams, text;
    uint32_t last_stream;
    bool may_have_gaps;
    tarn_buf absent, links, gaps, places;
    size_t gaps_start; /* Those of the row at hand. */
};

static bool init_projection(projection *self, const tarn_field *root, const tarn_shape *shape)
{
    const tarn_identity *identity = shape->label.key_count > 0 ? &shape->label : &shape->identity;
    self->root = root;
    if (!tarn_column_init(&self->batch, root))
        return false;
    for (size_t i = 0; i < identity->key_count; i++)
        self->key[i] = tarn_column_find(&self->batch, identity->key_ids[i]);
    for (size_t i = 0; i < shape->scope.count; i++)
        self->scope[i] = tarn_column_find(&self->batch, shape->scope.source_ids[i]);
    self->order = identity->order_id ? tarn_column_find(&self->batch, identity->order_id) : NULL;
    for (const tarn_derived_column *bound = shape->derived; bound < shape->derived + shape->derived_count;
         bound++) {
        derived_slot slot = {bound, (tarn_column *)tarn_column_find(&self->batch, bound->id),
                             bound->source_id ? tarn_column_find(&self->batch, bound->source_id) : NULL};
        if (slot.column)
            self->derived[self->derived_count++] = slot;
    }
    return true;
}

/* The columns with those ids, and the ones that they are derived from. */
static bool project(const tarn_shape *shape, const int32_t *wanted, size_t count, tarn_field *out)
{
    int32_t ids[TARN_MAX_INDEXED_COLUMNS + TARN_MAX_DERIVATIONS];
    memcpy(ids, wanted, count * sizeof *ids);
    for (size_t d = shape->derived_count; d-- > 0;) {
        size_t i = 0;
        while (i < count && ids[i] != shape->derived[d].id)
            i++;
        if (i < count)
            ids[count++] = shape->derived[d].source_id;
    }
    return tarn_field_project(&shape->schema.root, ids, count, out);
}

static void dispose_projection(projection *self)
{
    tarn_row_reader_dispose(&self->reader);
    tarn_column_dispose(&self->batch);
}

tarn_lane *tarn_lane_new(const tarn_shape *shape, tarn_converter *converter, const int64_t *wall_us)
{
    const tarn_identity *identity = &shape->identity;
    const tarn_field *root = &shape->schema.root;
    int32_t ids[TARN_MAX_INDEXED_COLUMNS];
    tarn_lane *lane = tarn_alloc(1, sizeof *lane);
    if (!lane)
        return NULL;
    lane->shape = shape;
    lane->converter = converter;
    lane->wall_us = wall_us;
    lane->may_have_gaps = tarn_gaps_are_possible(shape);
    if (project(shape, ids, tarn_shape_indexed_ids(shape, ids), &lane->key_fields) &&
        project(shape, &identity->order_id, identity->order_id != 0, &lane->order_fields) &&
        init_projection(&lane->whole, root, shape) && init_projection(&lane->key, &lane->key_fields, shape) &&
        init_projection(&lane->order, &lane->order_fields, shape)) {
        for (size_t i = 0; i < shape->folder_count; i++)
            lane->folders[i] = tarn_column_find(&lane->whole.batch, shape->folders[i].source_id);
        return lane;
    }
    tarn_lane_free(lane);
    return NULL;
}

void tarn_lane_free(tarn_lane *lane)
{
    if (!lane)
        return;
    dispose_projection(&lane->whole);
    dispose_projection(&lane->key);
    dispose_projection(&lane->order);
    tarn_field_dispose(&lane->key_fields);
    tarn_field_dispose(&lane->order_fields);
    tarn_buf_dispose(&lane->list);
    tarn_buf_dispose(&lane->keys);
    tarn_buf_dispose(&lane->streams);
    tarn_buf_dispose(&lane->text);
    tarn_buf_dispose(&lane->absent);
    tarn_buf_dispose(&lane->links);
    tarn_buf_dispose(&lane->gaps);
    tarn_buf_dispose(&lane->places);
    tarn_free(lane);
}

uint64_t tarn_lane_layout(const tarn_lane *lane)
{
    return lane->layout_serial;
}

size_t tarn_lane_change_count(const tarn_lane *lane)
{
    return lane->list.size / sizeof(tarn_key_change);
}

static void use_layout(tarn_lane *lane, const tarn_layout *layout)
{
    uint64_t serial = layout ? layout->serial : 0;
    lane->layout = layout;
    if (TARN_LIKELY(serial == lane->layout_serial))
        return;
    lane->layout_serial = serial;
    tarn_row_reader_dispose(&lane->whole.reader);
    tarn_row_reader_dispose(&lane->key.reader);
    tarn_row_reader_dispose(&lane->order.reader);
}

static tarn_value last_value(const tarn_column *column)
{
    return tarn_column_value(column, column->length - 1);
}

static const char *name_of(const tarn_lane *lane, int32_t id)
{
    return tarn_field_find(&lane->shape->schema.root, id)->name;
}

TARN_COLD static tarn_status refuse_time(tarn_lane *lane, const tarn_derived_column *bound,
                                         const tarn_value *value, tarn_error *err)
{
    tarn_buf_clear(&lane->text);
    if (value->null)
        tarn_buf_text(&lane->text, "null");
    else
        tarn_value_format(value, &lane->text);
    return tarn_fail(
        err, TARN_INVALID, "column %s: %.*s is no time such as 2024-05-06 07:08:09, so %s cannot be derived",
        name_of(lane, bound->source_id), TARN_SHOW(tarn_buf_bytes(&lane->text)), name_of(lane, bound->id));
}

static const tarn_gap *gap_in(const tarn_lane *lane, int32_t id)
{
    return lane->gaps.size > lane->gaps_start
               ? tarn_gaps_get(tarn_bytes_after(tarn_buf_bytes(&lane->gaps), lane->gaps_start), id)
               : NULL;
}

/* Fills the derived columns of the row just read. In an earlier row, one is null if its time is not told:
 * the clock's never is, and the start of 1970 may be a filler. */
static tarn_status derive(tarn_lane *lane, projection *into, const tarn_event *event, tarn_error *err)
{
    bool is_earlier = into != &lane->whole;
    for (const derived_slot *slot = into->derived; slot < into->derived + into->derived_count; slot++) {
        tarn_value time = slot->source ? last_value(slot->source) : (tarn_value){.null = true};
        int64_t wall_us = *lane->wall_us;
        bool is_told = slot->source ? tarn_wall_clock_of(&time, &wall_us) : !is_earlier;
        if (!is_told && !is_earlier && !gap_in(lane, slot->bound->id)) {
            tarn_status rc = refuse_time(lane, slot->bound, &time, err);
            tarn_column_truncate(&into->batch, into->batch.length - 1);
            return rc;
        }
        is_told = is_told && !(is_earlier && event->has_filler && wall_us == 0);
        tarn_column *column = slot->column;
        tarn_column_truncate(column, column->length - 1);
        if (is_told)
            tarn_derivation_format(slot->bound->derivation, wall_us, &column->values);
        if (column->values.failed ||
            !(is_told ? tarn_column_end_row(column, column->values.size) : tarn_column_add_nulls(column, 1)))
            return tarn_nomem(err);
    }
    return TARN_OK;
}

/* Drops the row just read if no folder can be named after it, since it would fail every commit. */
static tarn_status check_folders(tarn_lane *lane, tarn_error *err)
{
    for (size_t i = 0; i < lane->shape->folder_count && lane->folders[i]; i++) {
        const tarn_folder_field *folder = &lane->shape->folders[i];
        tarn_value value = last_value(lane->folders[i]);
        if (value.null || folder->label_bytes + 3 * value.bytes.size <= TARN_MAX_FOLDER_BYTES)
            continue;
        value = tarn_transform_apply(folder->transform, &value);
        if (folder->label_bytes + tarn_folder_value_size(value.bytes) <= TARN_MAX_FOLDER_BYTES)
            continue;
        tarn_column_truncate(&lane->whole.batch, lane->whole.batch.length - 1);
        return tarn_fail(err, TARN_INVALID,
                         "column %s: the name of the partition's folder would be longer than %d bytes",
                         name_of(lane, folder->source_id), TARN_MAX_FOLDER_BYTES);
    }
    return TARN_OK;
}

TARN_COLD static bool start_reader(tarn_lane *lane, projection *into)
{
    static const tarn_unknown_policy policies[] = {[TARN_SCHEMA_FOLLOWS] = TARN_UNKNOWN_VALUE_FAILS,
                                                   [TARN_SCHEMA_TEXT] = TARN_UNKNOWN_NAME_FAILS,
                                                   [TARN_SCHEMA_FIXED] = TARN_UNKNOWN_IS_SKIPPED};
    bool is_typed = lane->layout && lane->shape->schema_policy != TARN_SCHEMA_TEXT;
    bool ok = tarn_row_reader_init(
        &into->reader, into->root, is_typed ? &lane->layout->row : NULL, lane->converter,
        into == &lane->whole ? policies[lane->shape->schema_policy] : TARN_UNKNOWN_IS_SKIPPED);
    if (into == &lane->whole && lane->shape->identity.key_count > 0 && lane->converter->from_database)
        into->reader.absent = &lane->absent;
    return ok;
}

TARN_INLINE tarn_status read_image(tarn_lane *lane, projection *into, tarn_bytes json, tarn_error *err)
{
    if (TARN_UNLIKELY(!into->reader.root) && !start_reader(lane, into))
        return tarn_nomem(err);
    if (into != &lane->whole)
        tarn_column_truncate(&into->batch, 0);
    return tarn_row_read(&into->reader, json, &into->batch, err);
}

TARN_INLINE tarn_status read_row(tarn_lane *lane, projection *into, const tarn_event *event, tarn_bytes json,
                                 tarn_error *err)
{
    tarn_status rc = read_image(lane, into, json, err);
    return TARN_UNLIKELY(into->derived_count > 0) && rc == TARN_OK ? derive(lane, into, event, err) : rc;
}

/* Whether an earlier row's `image` tells the value of the scope's column `index`, which was just read. */
static bool tells_scope(const tarn_lane *lane, const tarn_event *event, tarn_bytes image, size_t index)
{
    int32_t id = lane->shape->scope.source_ids[index];
    tarn_value value = last_value(lane->key.scope[index]);
    if (event->has_filler)
        return !value.null && !tarn_image_may_be_unlogged(lane->shape, lane->layout, image, id, &value);
    return !value.null || tarn_image_has(lane->shape, image, id);
}

static void encode_scope(tarn_lane *lane, const projection *from, size_t index)
{
    tarn_value value = last_value(from->scope[index]);
    tarn_key_scope_encode(&lane->shape->scope, index, &value, &lane->keys);
}

static tarn_status refuse_null_key(const tarn_lane *lane, int32_t id, tarn_error *err)
{
    return tarn_fail(err, TARN_INVALID, "the key column %s is null or missing", name_of(lane, id));
}

/* Appends the key of the last row of `from`. */
static tarn_status encode_key(tarn_lane *lane, const projection *from, tarn_error *err)
{
    const tarn_identity *identity = &lane->shape->identity;
    for (size_t i = 0; i < identity->key_count; i++) {
        tarn_value value = last_value(from->key[i]);
        if (TARN_UNLIKELY(value.null))
            return refuse_null_key(lane, identity->key_ids[i], err);
        tarn_value_encode(&value, &lane->keys);
    }
    for (size_t i = 0; i < lane->shape->scope.count; i++)
        encode_scope(lane, from, i);
    return tarn_buf_status(&lane->keys, err);
}

/* Ends the change whose key starts at `start` in the keys. `order` may be NULL. */
static tarn_status add_change(tarn_lane *lane, size_t start, const tarn_column *order, bool is_delete,
                              tarn_error *err)
{
    tarn_bytes key = tarn_bytes_after(tarn_buf_bytes(&lane->keys), start);
    tarn_key_change change = {tarn_index_hash(key), (uint32_t)key.size, 0, is_delete};
    if (order) {
        tarn_value value = last_value(order);
        tarn_value_encode(&value, &lane->keys);
        change.order_size = (uint32_t)(lane->keys.size - start - key.size);
    }
    return tarn_allocated(tarn_buf_append(&lane->list, &change, sizeof change) && !lane->keys.failed, err);
}

static tarn_status add_link(tarn_lane *lane, const tarn_event *event, tarn_link link, tarn_error *err)
{
    link.message = event->message;
    return tarn_allocated(tarn_buf_append(&lane->links, &link, sizeof link), err);
}

/* Links the row at hand, whose change comes next. It has moved if it has made a change after `first`. */
static tarn_status link_gaps(tarn_lane *lane, const tarn_event *event, const tarn_event_row *row,
                             size_t first, tarn_error *err)
{
    bool departs = event->may_move && event->kind == TARN_EVENT_UPDATE;
    tarn_link link = {event->may_move && !departs ? TARN_LINK_ARRIVAL : TARN_LINK_UPDATE,
                      (uint32_t)tarn_lane_change_count(lane),
                      (uint32_t)(lane->gaps_start / sizeof(tarn_gap)),
                      (uint32_t)((lane->gaps.size - lane->gaps_start) / sizeof(tarn_gap)),
                      event->move_mark,
                      .row = (uint32_t)(row - event->rows),
                      .omits_nulls = event->omits_nulls,
                      .departs = departs && lane->may_have_gaps};
    if (link.change == first)
        return add_link(lane, event, link, err);
    link.kind = TARN_LINK_MOVE;
    link.mark = 0;
    tarn_status rc = add_link(lane, event, (tarn_link){TARN_LINK_DEPARTURE, .change = (uint32_t)first}, err);
    return rc == TARN_OK ? add_link(lane, event, link, err) : rc;
}

/* The ordering value of the row at hand. One that did not change cannot lose. */
static const tarn_column *new_order(const tarn_lane *lane)
{
    return lane->whole.order && !gap_in(lane, lane->shape->identity.order_id) ? lane->whole.order : NULL;
}

static tarn_status add_delete(tarn_lane *lane, const tarn_event *event, tarn_bytes image, tarn_error *err)
{
    const tarn_column *order = lane->order.order;
    size_t start = lane->keys.size;
    tarn_status rc = read_row(lane, &lane->key, event, image, err);
    if (rc == TARN_OK && order)
        rc = read_row(lane, &lane->order, event, image, err);
    if (rc == TARN_OK)
        rc = encode_key(lane, &lane->key, err);
    if (rc != TARN_OK)
        return rc;
    for (size_t i = 0; i < lane->shape->scope.count; i++)
        if (!tells_scope(lane, event, image, i))
            return tarn_fail(err, TARN_INVALID,
                             "the delete does not tell its row's %s, and keys are unique only within a "
                             "partition; have the source log whole rows",
                             name_of(lane, lane->shape->scope.source_ids[i]));
    tarn_value value = order ? last_value(order) : (tarn_value){.null = true};
    if (value.null ||
        (event->has_filler && tarn_image_may_be_unlogged(lane->shape, lane->layout, image,
                                                         lane->shape->identity.order_id, &value)))
        order = NULL;
    if (event->may_move && lane->may_have_gaps)
        rc = add_link(lane, event,
                      (tarn_link){TARN_LINK_DEPARTURE, (uint32_t)tarn_lane_change_count(lane),
                                  .mark = event->move_mark},
                      err);
    return rc == TARN_OK ? add_change(lane, start, order, true, err) : rc;
}

/* Whether the key just read from `old` names another stored row than the new row's key does. */
static bool key_has_changed(const tarn_lane *lane, const tarn_event *event, tarn_bytes old)
{
    const tarn_identity *identity = &lane->shape->identity;
    bool changed = false;

    for (size_t i = 0; i < identity->key_count; i++) {
        tarn_value before = last_value(lane->key.key[i]), now = last_value(lane->whole.key[i]);
        changed |=
            !before.null && !now.null && tarn_value_compare(&before, &now) != 0 &&
            !(event->has_filler && tarn_image_has_filler(lane->shape, old, identity->key_ids[i], &before));
    }
    /* A column that `old` leaves out is unchanged. One that was null means that no row had that key. */
    for (size_t i = 0; changed && i < identity->key_count; i++)
        if (last_value(lane->key.key[i]).null && tarn_image_has(lane->shape, old, identity->key_ids[i]))
            return false;
    return changed;
}

/* The same for the partition that a key is unique within. */
static bool scope_has_changed(tarn_lane *lane, const tarn_event *event, tarn_bytes old)
{
    size_t start = lane->keys.size;
    bool changed = false;
    for (size_t i = 0; !changed && i < lane->shape->scope.count; i++) {
        if (!tells_scope(lane, event, old, i))
            continue;
        encode_scope(lane, &lane->key, i);
        size_t size = lane->keys.size - start;
        encode_scope(lane, &lane->whole, i);
        tarn_bytes both = tarn_bytes_after(tarn_buf_bytes(&lane->keys), start);
        changed = !tarn_bytes_equal(tarn_bytes_over(both.data, size), tarn_bytes_after(both, size));
        lane->keys.size = start;
    }
    return changed;
}

/* Deletes the row that an update has moved away from, if it has. */
static tarn_status delete_old_row(tarn_lane *lane, const tarn_event *event, tarn_bytes old, tarn_error *err)
{
    size_t start = lane->keys.size;
    tarn_status rc = read_row(lane, &lane->key, event, old, err);
    if (rc != TARN_OK)
        return rc;
    bool has_new_key = key_has_changed(lane, event, old);
    if (!has_new_key && !scope_has_changed(lane, event, old))
        return TARN_OK;
    for (size_t i = 0; i < lane->shape->identity.key_count; i++) {
        tarn_value value = last_value(lane->key.key[i]);
        if (value.null || !has_new_key)
            value = last_value(lane->whole.key[i]);
        tarn_value_encode(&value, &lane->keys);
    }
    for (size_t i = 0; i < lane->shape->scope.count; i++)
        encode_scope(lane, tells_scope(lane, event, old, i) ? &lane->key : &lane->whole, i);
    return add_change(lane, start, new_order(lane), true, err);
}

static tarn_status add_upsert(tarn_lane *lane, const tarn_event *event, const tarn_event_row *row,
                              tarn_error *err)
{
    size_t first = tarn_lane_change_count(lane);
    lane->absent.size = 0;
    tarn_status rc = read_image(lane, &lane->whole, row->image, err);
    if (TARN_UNLIKELY(lane->absent.size > 0) && rc == TARN_OK)
        rc = tarn_gaps_find(lane->shape, event, row, tarn_buf_bytes(&lane->absent), &lane->gaps, err);
    if (TARN_UNLIKELY(lane->whole.derived_count > 0) && rc == TARN_OK)
        rc = derive(lane, &lane->whole, event, err);
    if (TARN_UNLIKELY(lane->shape->folder_count > 0) && rc == TARN_OK)
        rc = check_folders(lane, err);
    if (rc == TARN_OK && row->old.size > 0 && lane->shape->change_policy == TARN_CHANGES_MIRROR)
        rc = delete_old_row(lane, event, row->old, err);
    size_t start = lane->keys.size;
    if (rc == TARN_OK)
        rc = encode_key(lane, &lane->whole, err);
    if (TARN_UNLIKELY(lane->gaps.size > lane->gaps_start) && rc == TARN_OK)
        rc = link_gaps(lane, event, row, first, err);
    return rc == TARN_OK ? add_change(lane, start, new_order(lane), false, err) : rc;
}

static tarn_status add_keyed(tarn_lane *lane, const tarn_event *event, const tarn_event_row *row,
                             tarn_error *err)
{
    size_t length = lane->whole.batch.length, list_size = lane->list.size, keys_size = lane->keys.size;
    lane->gaps_start = lane->gaps.size;
    tarn_status rc = event->kind == TARN_EVENT_DELETE ? add_delete(lane, event, row->image, err)
                                                      : add_upsert(lane, event, row, err);
    if (rc != TARN_OK) {
        tarn_column_truncate(&lane->whole.batch, length);
        lane->list.size = list_size;
        lane->keys.size = keys_size;
        lane->gaps.size = lane->gaps_start;
    }
    return rc;
}

TARN_INLINE tarn_status add_appended(tarn_lane *lane, const tarn_event *event, tarn_bytes image,
                                     tarn_error *err)
{
    const tarn_identity *label = &lane->shape->label;
    size_t length = lane->whole.batch.length;
    tarn_status rc = read_row(lane, &lane->whole, event, image, err);
    if (TARN_UNLIKELY(lane->shape->folder_count > 0) && rc == TARN_OK)
        rc = check_folders(lane, err);
    for (size_t i = 0; i < label->key_count && rc == TARN_OK; i++) {
        if (!tarn_column_is_null(lane->whole.key[i], length))
            continue;
        tarn_column_truncate(&lane->whole.batch, length);
        rc = refuse_null_key(lane, label->key_ids[i], err);
    }
    return rc;
}

tarn_status tarn_lane_add(tarn_lane *lane, const tarn_event *event, size_t row, uint32_t stream,
                          bool *outgrown, tarn_error *err)
{
    const tarn_event_row *source = &event->rows[row];
    tarn_status rc;

    use_layout(lane, event->layout);
    if (TARN_UNLIKELY(source->defect))
        rc = tarn_fail(err, TARN_INVALID, "%s", source->defect);
    else if (lane->shape->identity.key_count > 0)
        rc = add_keyed(lane, event, source, err);
    else if (TARN_UNLIKELY(source->unchanged.size > 0) && !event->omits_nulls)
        rc = tarn_fail(err, TARN_INVALID,
                       "column %s: the source left out a value that did not change, and appended rows have "
                       "no key to find it by; "
                       "have the source log whole rows (REPLICA IDENTITY FULL, or binlog_row_image=FULL)",
                       (const char *)source->unchanged.data);
    else if (TARN_LIKELY(event->kind == TARN_EVENT_INSERT) ||
             lane->shape->change_policy == TARN_CHANGES_APPEND)
        rc = add_appended(lane, event, source->image, err);
    else
        rc = tarn_fail(err, TARN_INVALID,
                       "the table has no key, so %s cannot find its row; name one with --key",
                       event->kind == TARN_EVENT_DELETE ? "a delete" : "an update");

    if (TARN_UNLIKELY(rc != TARN_OK)) {
        *outgrown = lane->whole.reader.outgrown || lane->key.reader.outgrown || lane->order.reader.outgrown;
        lane->whole.reader.outgrown = lane->key.reader.outgrown = lane->order.reader.outgrown = false;
        return rc;
    }
    if (TARN_LIKELY(lane->streams.size > 0 && stream == lane->last_stream))
        return TARN_OK;
    lane->last_stream = stream;
    return tarn_allocated(tarn_buf_append(&lane->streams, &stream, sizeof stream), err);
}

bool tarn_lane_place(tarn_lane *lane, tarn_log_place place)
{
    const tarn_stream_place both = {lane->last_stream, place};
    bool ok = true;
    while (ok && lane->places.size / sizeof both < tarn_lane_change_count(lane))
        ok = tarn_buf_append(&lane->places, &both, sizeof both);
    return ok;
}

static bool move_bytes(tarn_buf *from, tarn_buf *to)
{
    bool ok = from->size == 0 || tarn_buf_add(to, tarn_buf_bytes(from));
    from->size = 0;
    return ok;
}

tarn_status tarn_lane_take(tarn_lane *lane, tarn_changes *out, tarn_error *err)
{
    *out = (tarn_changes){0};
    if (!move_bytes(&lane->list, &out->list) || !move_bytes(&lane->keys, &out->keys) ||
        !move_bytes(&lane->places, &out->places) || !move_bytes(&lane->links, &out->links) ||
        !move_bytes(&lane->gaps, &out->gaps) || !move_bytes(&lane->streams, &out->streams) ||
        !tarn_column_init(&out->rows, lane->whole.root))
        return tarn_nomem(err);
    tarn_status rc = tarn_column_gather(&out->rows, tarn_slice_all(&lane->whole.batch), err);
    tarn_column_truncate(&lane->whole.batch, 0);
    return rc;
}
