#include "audit/replay.h"

#include <sys/stat.h>

#include "audit/redelivery.h"
#include "base/budget.h"
#include "ingest/causes.h"
#include "ingest/targets.h"
#include "table/retry.h"

typedef struct replay {
    const tarn_warehouse *warehouse;
    const tarn_ingest_settings *settings;
    const tarn_observer *observer;
    tarn_lock *lock;
    tarn_sack sack;
    tarn_causes causes;
    int64_t foreign;
} replay;

static bool is_selected(const tarn_ingest_settings *settings, const tarn_letter *letter)
{
    const char *target = (const char *)letter->target.data;
    /* Only the message tells which source a table got it from. */
    for (size_t i = 0; target[0] && i < settings->rule_count; i++)
        if (settings->rules[i].into.text[0] && tarn_rule_concerns(&settings->rules[i], target))
            return true;
    if (settings->dialect == TARN_PLAIN_JSON)
        return strcmp(target, settings->table->text) == 0;
    return !target[0] || tarn_rules_select(settings, target);
}

/* Whether a later message can replace or remove a row, or a row wants the time that its letter lacks. */
static bool needs_sources(const tarn_ingest_settings *settings)
{
    bool needs = settings->dialect != TARN_PLAIN_JSON;
    for (size_t i = 0; i < settings->rule_count; i++)
        needs |= settings->rules[i].key.count > 0 ||
                 settings->rules[i].tailoring.metadata & 1U << TARN_METADATA_TIMESTAMP;
    return needs;
}

/* Such a letter lacks its file's types. */
static bool has_parquet(const tarn_sack *sack)
{
    bool has = false;
    for (const tarn_sacked *at = sack->items; at < sack->items + sack->count; at++)
        has |= at->fate == TARN_LETTER_OPEN && tarn_sacked_is_parquet(at);
    return has;
}

/* The files that the letters came from, where they still are. */
static bool list_files(const tarn_sack *sack, tarn_strings *out)
{
    tarn_map seen = {0};
    bool ok = true;
    for (const tarn_sacked *at = sack->items; ok && at < sack->items + sack->count; at++) {
        tarn_bytes path = at->letter.source;
        struct stat about;
        size_t unused;
        if (at->fate != TARN_LETTER_OPEN ||
            !(tarn_bytes_starts(at->letter.source_id, tarn_bytes_of("file:")) ||
              tarn_sacked_is_parquet(at)) ||
            tarn_map_get(&seen, path, &unused))
            continue;
        ok = tarn_map_put(&seen, path, 0) && (stat((const char *)path.data, &about) != 0 ||
                                              !S_ISREG(about.st_mode) || tarn_strings_add(out, path));
    }
    tarn_map_dispose(&seen);
    return ok;
}

static tarn_status scout_and_deliver(replay *self, const tarn_ingest_settings *settings, tarn_error *err)
{
    bool scouts = settings->from.count > 0 && (needs_sources(settings) || has_parquet(&self->sack));
    tarn_scout scout = {0};
    tarn_status rc = TARN_CONFLICT;

    for (int tries = 0; rc == TARN_CONFLICT && (rc = tarn_pause_before_try(tries, err)) == TARN_OK; tries++) {
        if (scouts && (tries == 0 || scout.is_outdated)) {
            tarn_scout_dispose(&scout);
            rc = tarn_scout_run(&scout, self->warehouse, settings, &self->sack, err);
            scout.is_outdated = rc != TARN_OK;
        }
        if (rc == TARN_OK)
            rc = tarn_redeliver(self->warehouse, settings, self->observer, &self->sack,
                                scouts ? &scout : NULL, self->lock, err);
    }
    tarn_scout_dispose(&scout);
    return rc;
}

static tarn_status replay_sack(replay *self, tarn_replay_totals *totals, tarn_error *err)
{
    tarn_sack *sack = &self->sack;
    tarn_ingest_settings settings = *self->settings;
    tarn_strings files = {0};
    size_t open = 0;

    for (tarn_sacked *at = sack->items; at < sack->items + sack->count; at++) {
        at->fate = at->letter.value.data && is_selected(&settings, &at->letter) ? TARN_LETTER_OPEN
                                                                                : TARN_LETTER_FOREIGN;
        open += at->fate == TARN_LETTER_OPEN;
    }
    tarn_status rc = tarn_allocated(settings.from.count > 0 || list_files(sack, &files), err);
    settings.from = settings.from.count > 0 ? settings.from : files;
    if (rc == TARN_OK && open > 0)
        rc = scout_and_deliver(self, &settings, err);
    if (rc == TARN_OK)
        rc = tarn_sack_remove_settled(sack, self->warehouse->format, err);
    for (const tarn_sacked *at = sack->items; at < sack->items + sack->count; at++) {
        totals->stored += at->fate == TARN_LETTER_STORED;
        totals->superseded += at->fate == TARN_LETTER_SUPERSEDED;
        totals->left += at->fate == TARN_LETTER_LEFT;
        self->foreign += at->fate == TARN_LETTER_FOREIGN;
        if (rc == TARN_OK && at->fate == TARN_LETTER_LEFT)
            rc = tarn_allocated(tarn_causes_add(&self->causes, (const char *)at->letter.target.data, at->why),
                                err);
    }
    tarn_strings_dispose(&files);
    return rc;
}

/* Letters that were read before another replay removed them would look as if they had never been taken. */
static tarn_status open_letters(replay *self, tarn_error *err)
{
    const tarn_warehouse *warehouse = self->warehouse;
    tarn_table_name name;
    char *uri = tarn_sprintf("%s/_tarn/replay.lock", warehouse->uri);
    tarn_status rc = uri ? tarn_table_name_parse(TARN_REJECTS_TABLE, &name, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_format_open(warehouse->format, &name, TARN_MODE_DEFAULT, &self->sack.table, err);
    if (rc == TARN_OK) {
        tarn_table_free(self->sack.table);
        if ((rc = tarn_storage_lock(warehouse->storage, uri, &self->lock, err)) == TARN_EXISTS)
            rc = tarn_fail(err, TARN_CONFLICT, "another tarn replay is at work in %s", warehouse->uri);
    }
    self->sack.table = NULL;
    if (rc == TARN_OK)
        rc = tarn_format_open(warehouse->format, &name, TARN_MODE_DEFAULT, &self->sack.table, err);
    tarn_free(uri);
    if (rc == TARN_OK && tarn_letters_check(self->sack.table, err) != TARN_OK)
        return tarn_wrap(err, TARN_REJECTS_TABLE);
    return rc;
}

tarn_status tarn_replay(const tarn_warehouse *warehouse, const tarn_ingest_settings *settings,
                        const tarn_observer *observer, tarn_replay_totals *totals, tarn_error *err)
{
    const tarn_warnings warnings = {observer->warn, observer->context};
    replay self = {warehouse, settings, .observer = observer};

    if (settings->dialect == TARN_PLAIN_JSON && !settings->table)
        return tarn_fail(err, TARN_MISUSE,
                         "replay needs the flags that ingest had: --decode, or for plain JSON --table");
    tarn_status rc = open_letters(&self, err);
    if (rc == TARN_NOT_FOUND) {
        tarn_warn(&warnings, "%s has no dead letters in the format %s", warehouse->uri,
                  warehouse->format->name);
        rc = TARN_OK;
    }
    for (bool has_more = self.sack.table; rc == TARN_OK && has_more;
         has_more = self.sack.next_rank < self.sack.queue.count)
        if ((rc = tarn_sack_fill(&self.sack, tarn_share_bytes(TARN_SHARE_UPKEEP), err)) == TARN_OK &&
            self.sack.count > 0)
            rc = replay_sack(&self, totals, err);
    tarn_causes_tell(&self.causes, "still rejected", &warnings);
    if (self.foreign > 0)
        tarn_warn(&warnings, "dead letters of other tables, or of dropped ones, were not tried: %lld",
                  (long long)self.foreign);
    tarn_causes_dispose(&self.causes);
    tarn_table_free(self.sack.table);
    tarn_sack_dispose(&self.sack);
    tarn_lock_release(self.lock);
    return rc;
}
