#include "iceberg/retention.h"

#include "base/runtime.h"
#include "catalog/updates.h"
#include "iceberg/amend.h"
#include "iceberg/snapshot_tree.h"
#include "model/calendar.h"
#include "model/number.h"

enum {
    OWN_KEEP_COUNT = 200,
    USUAL_KEEP_AGE_MS = 5 * TARN_DAY_MS,
    DAILY_TAG_AGE_MS = 7 * TARN_DAY_MS,
    UNSET = -1,
};

typedef enum standing {
    STRAY,    /* No ref leads to it, as after a rollback. */
    ANCESTOR, /* Of a branch. */
    KEPT,
} standing;

typedef struct planner {
    const tarn_iceberg_metadata *metadata;
    tarn_snapshot_tree tree;
    standing *standings;
    int64_t now_ms, keep_count, keep_age_ms, stray_age_ms, ref_age_ms;
    bool is_own;   /* tarn ingests into it. */
    bool is_usual; /* And nothing says how much history it keeps. */
    tarn_retention *out;
} planner;

/* A setting that cannot be read stops expiry, since it may have been meant to keep more. */
static tarn_status read_setting(const planner *self, const char *key, int64_t *value, tarn_error *err)
{
    const char *text = tarn_metadata_property(self->metadata->entry.metadata, key);
    if (*value >= 0 || !text || (tarn_parse_integer(tarn_bytes_of(text), value) && *value >= 0))
        return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "the table's property %s is \"%.80s\", and must be a whole number",
                     key, text);
}

static tarn_status read_settings(planner *self, const tarn_cleaning *cleaning, tarn_error *err)
{
    int64_t count = cleaning->keep_versions, age_ms = cleaning->keep_age_ms, ref_age_ms = UNSET;
    /* To ask for a number of snapshots is to ask for no more. */
    bool counts_only = count >= 0 && age_ms < 0;
    if (read_setting(self, TARN_KEEP_COUNT_PROPERTY, &count, err) != TARN_OK ||
        read_setting(self, TARN_KEEP_AGE_PROPERTY, &age_ms, err) != TARN_OK ||
        read_setting(self, TARN_REF_AGE_PROPERTY, &ref_age_ms, err) != TARN_OK)
        return tarn_error_status(err);
    self->is_usual = self->is_own && count < 0 && age_ms < 0;
    self->keep_count = count >= 0 ? count : self->is_usual ? OWN_KEEP_COUNT : 1;
    self->stray_age_ms = age_ms >= 0 ? age_ms : USUAL_KEEP_AGE_MS;
    self->keep_age_ms = counts_only || (self->is_own && age_ms < 0) ? 0 : self->stray_age_ms;
    self->ref_age_ms = ref_age_ms >= 0 ? ref_age_ms : INT64_MAX;
    return TARN_OK;
}

static int64_t time_of(const planner *self, size_t place)
{
    return tarn_json_integer(json_array_get(self->tree.snapshots, place), "timestamp-ms", INT64_MAX);
}

/* Snapshots that come within a millisecond get times ahead of the clock, so an age of 0 asks no clock. */
static bool is_young(const planner *self, size_t place, int64_t age_ms)
{
    return age_ms > 0 && time_of(self, place) >= self->now_ms - age_ms;
}

static void keep_branch(planner *self, const json_t *ref, size_t head)
{
    int64_t count = tarn_json_integer(ref, "min-snapshots-to-keep", self->keep_count);
    int64_t age_ms = tarn_json_integer(ref, "max-snapshot-age-ms", self->keep_age_ms);
    /* A branch that has only an age is not held to the 200 either. */
    if (self->is_usual && json_object_get(ref, "max-snapshot-age-ms"))
        count = tarn_json_integer(ref, "min-snapshots-to-keep", 1);
    bool keeps = true;
    size_t at = head;
    for (size_t depth = 0; at != TARN_NO_PLACE && depth < self->tree.count; depth++) {
        keeps = keeps && ((int64_t)depth < count || is_young(self, at, age_ms));
        self->standings[at] = TARN_MAX(self->standings[at], keeps ? KEPT : ANCESTOR);
        at = tarn_snapshot_tree_parent(&self->tree, at);
    }
}

static bool assert_ref(planner *self, const char *name, const json_t *ref)
{
    return tarn_json_push(self->out->requirements,
                          json_pack("{ss ss sO?}", "type", "assert-ref-snapshot-id", "ref", name,
                                    "snapshot-id", json_object_get(ref, "snapshot-id")));
}

static bool judge_ref(planner *self, const char *name, const json_t *ref)
{
    size_t head = tarn_snapshot_tree_find(&self->tree, tarn_snapshot_id(ref));
    if (head == TARN_NO_PLACE)
        return true;
    if (strcmp(name, "main") != 0 &&
        !is_young(self, head, tarn_json_integer(ref, "max-ref-age-ms", self->ref_age_ms)))
        return assert_ref(self, name, ref) && tarn_json_push(self->out->refs, json_string(name)) &&
               tarn_json_push(self->out->updates,
                              json_pack("{ss ss}", "action", "remove-snapshot-ref", "ref-name", name));
    self->standings[head] = KEPT;
    if (!tarn_json_member_is(ref, "type", "tag"))
        keep_branch(self, ref, head);
    return true;
}

static bool tag_day(planner *self, size_t place, int64_t day)
{
    tarn_buf text = {0};
    tarn_buf_text(&text, "tarn-daily-");
    tarn_format_date(day, &text);
    const char *name = tarn_buf_string(&text);
    json_int_t id = tarn_snapshot_id(json_array_get(self->tree.snapshots, place));
    json_int_t age_ms = TARN_MIN(self->ref_age_ms, DAILY_TAG_AGE_MS);
    bool ok = !text.failed;
    if (ok && !tarn_iceberg_ref(self->metadata, name) && is_young(self, place, age_ms)) {
        self->standings[place] = KEPT;
        ok = assert_ref(self, name, NULL) &&
             tarn_json_push(self->out->updates,
                            json_pack("{ss ss ss sI sI}", "action", "set-snapshot-ref", "ref-name", name,
                                      "type", "tag", "snapshot-id", id, "max-ref-age-ms", age_ms));
    }
    tarn_buf_dispose(&text);
    return ok;
}

/* A day gets its tag when its first snapshot would expire. Until then the history has that anyway. */
static bool tag_days(planner *self)
{
    size_t at = tarn_snapshot_tree_find(&self->tree, tarn_snapshot_id(self->metadata->snapshot));
    const json_t *branch = tarn_iceberg_ref(self->metadata, "main");
    if (!self->is_usual || json_object_get(branch, "min-snapshots-to-keep") ||
        json_object_get(branch, "max-snapshot-age-ms"))
        return true;
    int64_t tagged_day = INT64_MAX;
    bool ok = true;
    for (size_t left = self->tree.count; ok && at != TARN_NO_PLACE && left > 0; left--) {
        size_t parent = tarn_snapshot_tree_parent(&self->tree, at);
        int64_t day = tarn_floor_div(time_of(self, at), TARN_DAY_MS);
        if (self->standings[at] != KEPT && day < tagged_day &&
            (parent == TARN_NO_PLACE || tarn_floor_div(time_of(self, parent), TARN_DAY_MS) != day))
            ok = tag_day(self, at, tagged_day = day);
        at = parent;
    }
    return ok;
}

static bool expire_rest(planner *self)
{
    tarn_retention *out = self->out;
    json_t *ids = json_array();
    bool ok = ids != NULL;
    for (size_t i = 0; ok && i < self->tree.count; i++) {
        json_t *snapshot = json_array_get(self->tree.snapshots, i);
        if (self->standings[i] == KEPT ||
            tarn_snapshot_id(snapshot) == tarn_snapshot_id(self->metadata->snapshot) ||
            (self->standings[i] == STRAY && is_young(self, i, self->stray_age_ms)))
            continue;
        ok = json_array_append(out->snapshots, snapshot) == 0 &&
             tarn_json_push(ids, json_integer(tarn_snapshot_id(snapshot)));
    }
    if (ok && json_array_size(ids) > 0)
        ok = tarn_json_push(out->updates,
                            json_pack("{ss sO}", "action", "remove-snapshots", "snapshot-ids", ids));
    json_decref(ids);
    return ok;
}

/* Another engine may have made the table. At a stream's pace, its metadata files would pile up. */
static bool limit_versions(planner *self)
{
    return !self->is_own || json_array_size(self->out->snapshots) == 0 ||
           json_object_get(tarn_iceberg_member(self->metadata, "properties"),
                           TARN_DELETE_VERSIONS_PROPERTY) ||
           tarn_iceberg_put_property(self->out->updates, TARN_DELETE_VERSIONS_PROPERTY, "true");
}

tarn_status tarn_retention_plan(const tarn_table_name *table, const tarn_iceberg_metadata *metadata,
                                const tarn_cleaning *cleaning, tarn_retention *out, tarn_error *err)
{
    planner self = {metadata, .now_ms = tarn_now_ms(), .out = out};
    const char *name;
    json_t *ref;

    *out = (tarn_retention){json_array(), json_array(),
                            json_pack("[{ss sO?}]", "type", "assert-table-uuid", "uuid",
                                      tarn_iceberg_member(metadata, "table-uuid")),
                            json_array()};
    /* The dead letters need no state, but come at a stream's pace too. */
    self.is_own = json_object_get(tarn_iceberg_member(metadata, "properties"), TARN_STATE_PROPERTY) ||
                  strcmp(table->text, TARN_REJECTS_TABLE) == 0;
    tarn_status rc = read_settings(&self, cleaning, err);
    if (rc != TARN_OK)
        return rc;
    bool ok = out->snapshots && out->refs && out->requirements && out->updates &&
              tarn_snapshot_tree_init(&self.tree, metadata) &&
              (self.standings = tarn_alloc(self.tree.count, sizeof *self.standings));
    json_object_foreach(tarn_iceberg_member(metadata, "refs"), name, ref)
    {
        ok = ok && judge_ref(&self, name, ref);
    }
    ok = ok && tag_days(&self) && expire_rest(&self) && limit_versions(&self);
    tarn_free(self.standings);
    tarn_snapshot_tree_dispose(&self.tree);
    return tarn_allocated(ok, err);
}

void tarn_retention_dispose(tarn_retention *retention)
{
    json_decref(retention->snapshots);
    json_decref(retention->refs);
    json_decref(retention->requirements);
    json_decref(retention->updates);
    *retention = (tarn_retention){0};
}
