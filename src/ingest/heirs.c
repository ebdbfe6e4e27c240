/* Applying the changes that have links: each is applied alone, after a look at the row that it replaces. */
#include "ingest/sink_keys.h"

void tarn_heirs_clear(tarn_heirs *heirs)
{
    tarn_buf_dispose(&heirs->list);
    tarn_buf_dispose(&heirs->ids);
    tarn_buf_dispose(&heirs->departures);
    tarn_column_dispose(&heirs->spare);
    tarn_repeats_forget(&heirs->repeats);
    heirs->is_loaded = true;
}

void tarn_heirs_dispose(tarn_heirs *heirs)
{
    tarn_heirs_clear(heirs);
    json_decref(heirs->feeding);
    *heirs = (tarn_heirs){0};
}

static bool note_column(tarn_heirs *heirs, int32_t id, bool is_fed)
{
    return (heirs->feeding || (heirs->feeding = json_object())) &&
           json_object_set_new(heirs->feeding, tarn_id_text_of(id).text, json_boolean(is_fed)) == 0;
}

bool tarn_heirs_note_columns(tarn_sink *sink, const tarn_strings *names, bool is_fed)
{
    for (size_t i = 0; i < names->count; i++) {
        const tarn_field *column = tarn_field_child(&sink->shape.schema.root, tarn_bytes_of(names->items[i]));
        if (column && !note_column(&sink->heirs, column->id, is_fed))
            return false;
    }
    return true;
}

bool tarn_heirs_note_layout(tarn_sink *sink, const tarn_wire *row)
{
    for (size_t i = 0; i < row->child_count; i++) {
        const tarn_field *column = tarn_field_child(&sink->shape.schema.root, row->children[i].name);
        if (column && !json_object_get(sink->heirs.feeding, tarn_id_text_of(column->id).text) &&
            !note_column(&sink->heirs, column->id, true))
            return false;
    }
    return true;
}

void tarn_heirs_explain(const tarn_sink *sink, const tarn_link *link, tarn_error *out)
{
    const tarn_field *column = tarn_field_find(&sink->shape.schema.root, link->lacking_id);
    tarn_error_set(
        out, TARN_INVALID,
        "column %s: the source left out a value that did not change, and no row is stored to take it "
        "from; load the row first, or have the source log whole rows %s",
        column ? column->name : "?",
        sink->run->settings->dialect == TARN_CANAL || sink->run->settings->dialect == TARN_MAXWELL
            ? "(binlog_row_image=FULL); if it does, give --set " TARN_ROW_IMAGES_PROPERTY "=full"
            : "(REPLICA IDENTITY FULL, or binlog_row_image=FULL)");
}

bool tarn_heirs_keep(const tarn_heirs *heirs, const tarn_gap *gap)
{
    return gap->kind == TARN_GAP_TOLD ||
           (heirs->images != TARN_IMAGES_FULL &&
            !json_is_false(json_object_get(heirs->feeding, tarn_id_text_of(gap->id).text)));
}

/* Appends the ids of the link's gaps, less those that are nulls after all. Returns one that must not become a
 * null for want of a stored value, or 0. */
static int32_t list_gaps(tarn_heirs *heirs, const tarn_gap *gaps, size_t count)
{
    int32_t needed = 0;
    for (const tarn_gap *gap = gaps; gap < gaps + count; gap++) {
        bool is_told = gap->kind == TARN_GAP_TOLD;
        const json_t *is_fed =
            is_told ? NULL : json_object_get(heirs->feeding, tarn_id_text_of(gap->id).text);
        if (!tarn_heirs_keep(heirs, gap))
            continue;
        tarn_buf_append(&heirs->ids, &gap->id, sizeof gap->id);
        if (!needed && (is_told || heirs->images == TARN_IMAGES_PARTIAL ||
                        (gap->kind == TARN_GAP_OR_DROPPED && json_is_true(is_fed))))
            needed = gap->id;
    }
    return needed;
}

/* A new key that has a row already shows that the source is repeating itself, and what its old key holds by
 * now may be another row. Returns whether the change follows a delete. */
static bool find_departed(tarn_sink *sink, const tarn_link *link, int64_t step, tarn_whereabouts *donor)
{
    bool is_spread = sink->run->streams.items[link->message->stream]->partition_count > 1;
    tarn_whereabouts departed;
    sink->heirs.is_spread |=
        is_spread && (link->message->time_ms == 0 || link->message->time_ms == TARN_NO_TIME || step == 0);
    if (link->kind == TARN_LINK_UPDATE || (link->kind == TARN_LINK_ARRIVAL && !link->mark && is_spread) ||
        !tarn_departures_take(&sink->heirs, link->mark, &departed))
        return false;
    if (donor->kind == TARN_NO_ROW)
        *donor = departed;
    return true;
}

/* Comes before the change itself. */
static tarn_status follow_link(tarn_sink *sink, tarn_link *link, const tarn_changes *change,
                               const tarn_gap *gaps, int64_t step, tarn_error *err)
{
    tarn_heirs *heirs = &sink->heirs;
    tarn_heir heir = {sink->upserts.buffered_count, .first_id = heirs->ids.size / sizeof(int32_t)};
    int32_t needed = list_gaps(heirs, gaps, link->gap_count);
    bool loses = false;

    heir.id_count = heirs->ids.size / sizeof(int32_t) - heir.first_id;
    if (heir.id_count == 0 && link->kind != TARN_LINK_DEPARTURE)
        return tarn_buf_status(&heirs->ids, err);
    tarn_status rc = tarn_sink_find_row(sink, change, &heir.donor, &loses, err);
    if (rc != TARN_OK)
        return rc;
    if ((link->kind == TARN_LINK_DEPARTURE || (link->departs && !loses && heir.donor.kind != TARN_NO_ROW)) &&
        !tarn_departures_add(
            heirs,
            (tarn_departure){link->mark, ((const tarn_key_change *)(const void *)change->list.data)->hash,
                             step, heirs->change_count + 1, heir.donor}))
        return tarn_nomem(err);
    if (link->kind == TARN_LINK_DEPARTURE)
        return TARN_OK;
    bool has_moved = find_departed(sink, link, step, &heir.donor);
    if (!loses && heir.donor.kind != TARN_NO_ROW)
        return tarn_allocated(tarn_buf_append(&heirs->list, &heir, sizeof heir) && !heirs->ids.failed, err);
    heirs->ids.size = heir.first_id * sizeof(int32_t);
    link->lacking_id = loses || (link->omits_nulls && !has_moved) ? 0 : needed;
    return TARN_OK;
}

/* The first `count` changes of `rest`, which loses them. Both only borrow. */
static tarn_changes split_off(tarn_changes *rest, size_t count)
{
    const tarn_key_change *list = (const void *)rest->list.data;
    tarn_changes first = {.list = {.data = rest->list.data, .size = count * sizeof *list},
                          .keys.data = rest->keys.data};
    for (size_t i = 0; i < count; i++)
        rest->keys.data += (size_t)list[i].key_size + list[i].order_size;
    rest->list.data += first.list.size;
    rest->list.size -= first.list.size;
    return first;
}

tarn_status tarn_heirs_apply(tarn_sink *sink, tarn_changes *changes, tarn_error *err)
{
    const tarn_key_change *list = (const void *)changes->list.data;
    const tarn_stream_place *places = (const void *)changes->places.data;
    const tarn_gap *gaps = (const void *)changes->gaps.data;
    tarn_link *links = (void *)changes->links.data;
    tarn_changes rest = {.list = changes->list, .keys = changes->keys};
    size_t done = 0, next_link = 0;

    tarn_status rc = tarn_departures_load(sink, err);
    for (size_t i = 0; rc == TARN_OK && i < changes->list.size / sizeof *list; i++) {
        bool has_link = next_link < changes->links.size / sizeof *links && links[next_link].change == i;
        tarn_link *link = has_link ? &links[next_link++] : NULL;
        bool is_repeat = false;
        if (places && !tarn_repeats_check(&sink->heirs.repeats, &sink->run->streams, &places[i], &is_repeat))
            return tarn_nomem(err);
        if (!link && !is_repeat)
            continue;
        tarn_changes before = split_off(&rest, i - done);
        done = i;
        /* Even if there are none, since it opens the index. */
        if ((rc = tarn_sink_apply_keys(sink, &before, err)) == TARN_OK && !is_repeat)
            rc = follow_link(sink, link, &rest, link->gap_count ? &gaps[link->first_gap] : NULL,
                             places ? places[i].place.step : 0, err);
        if (rc != TARN_OK || (!is_repeat && !link->lacking_id))
            continue;
        split_off(&rest, 1);
        done++;
        rc = tarn_allocated(list[i].is_delete || tarn_upserts_pass_row(&sink->upserts), err);
    }
    return rc == TARN_OK ? tarn_sink_apply_keys(sink, &rest, err) : rc;
}
