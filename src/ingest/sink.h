/* One table of a run: what it holds, what waits for it, and its commits.
 *
 * While decoding threads read a sink, only tarn_sink_apply may change it, and only if it knows its keys or
 * has none. All else happens on one thread at a time. */
#pragma once

#include "base/map.h"
#include "event/decoder.h"
#include "ingest/batches.h"
#include "ingest/cursors.h"
#include "ingest/heirs.h"
#include "ingest/history.h"
#include "ingest/letter_list.h"
#include "ingest/rules.h"
#include "ingest/run.h"
#include "ingest/state.h"
#include "ingest/stub.h"

/* The name of the source table as it spells it, in a catalog that folds names. */
#define TARN_SPELLING_PROPERTY "tarn.source-table"

typedef struct tarn_sink {
    const tarn_run *run;
    tarn_table_name name;
    tarn_rules rules;
    tarn_table *table; /* NULL until there is a table, or a row for a new one. */
    tarn_state state;  /* Of the last commit that this run has seen. */
    tarn_stub stub;
    tarn_cursors cursors;
    tarn_history history; /* As in the state, but up to date. */
    int64_t remember_ms;
    bool is_shared; /* --into may lead several source tables here. */
    bool has_keys_per_partition, hashes_keys, later_commit_wins;

    /* A row may be decoded only if the sink is ready, and has admitted its origin, key and layout. */
    bool is_ready;
    tarn_shape shape;
    size_t null_row_bytes; /* What a row of the shape takes in a batch, however short its message. */
    uint64_t generation;   /* Rises when rows that were decoded earlier would now be decoded otherwise. */
    char *origin;          /* NULL until one is known. */
    tarn_buf key_names;
    json_t *key_ids;   /* As in the state, but up to date. */
    tarn_map layouts;  /* By the hashes of their texts. */
    tarn_map refusals; /* From a field and a type that it cannot be given, to an index in `reasons`. */
    tarn_strings reasons;

    tarn_letter_list replayed; /* See receipt.h. */
    void *tap_data;

    tarn_batches buffered;
    tarn_upserts upserts;
    tarn_heirs heirs;
    bool knows_keys, has_no_cache;
    int64_t cache_due_ms;
    char *cache_trouble; /* A warning that waits for a thread that may give it, or NULL. */
    /* Since the last commit. */
    bool has_changes, was_truncated, lost_keys;
    bool commits_first; /* It has copied another table, which must not get ahead of it. */
} tarn_sink;

/* The value of the property tarn.origin that lets several sources share a table. */
#define TARN_ANY_ORIGIN "any"

TARN_NODISCARD tarn_status tarn_sink_new(const tarn_run *run, const tarn_table_name *name, tarn_sink **out,
                                         tarn_error *err);
/* What is not committed is dropped. */
void tarn_sink_free(tarn_sink *sink);

/* Takes over the rows of `changes`, and marks the links of those that it rejects. */
TARN_NODISCARD tarn_status tarn_sink_apply(tarn_sink *sink, tarn_changes *changes, tarn_error *err);
/* Makes the next commit record that the table has passed the stream's messages so far. */
void tarn_sink_advance(tarn_sink *sink, uint32_t stream);
TARN_NODISCARD tarn_status tarn_sink_truncate(tarn_sink *sink, tarn_error *err);
/* Writes the buffered rows to files. */
TARN_NODISCARD tarn_status tarn_sink_flush(tarn_sink *sink, tarn_error *err);
/* The same only to free their memory: see tarn_table_stow. */
TARN_NODISCARD tarn_status tarn_sink_stow(tarn_sink *sink, tarn_error *err);
/* Commits the changes with the positions `now`, which has one for each stream. It gives no warning, so it may
 * run on any thread. TARN_CONFLICT means that the fence has stopped it: read the messages again. */
TARN_NODISCARD tarn_status tarn_sink_commit(tarn_sink *sink, const tarn_position *now,
                                            tarn_commit_report *report, tarn_error *err);

/* The rest is for the sink's own files. */

static inline bool tarn_sink_is_iceberg(const tarn_sink *sink)
{
    return strcmp(sink->run->warehouse->format->name, "iceberg") == 0;
}

tarn_upsert_clock tarn_sink_clock(const tarn_sink *sink);
/* Makes the shape's schema the table's, with the typings and the names in `state`. */
TARN_NODISCARD tarn_status tarn_sink_copy_schema(tarn_sink *sink, const tarn_state *state, tarn_error *err);
/* Moves onto another writer's version. `ours` tells of the fields as they are staged. No row may be buffered.
 */
TARN_NODISCARD tarn_status tarn_sink_catch_up(tarn_sink *sink, const tarn_state *ours, tarn_error *err);
/* After rows have moved to files that the index has no locators for, as a compaction's: reads their keys, and
 * removes again the rows that uncommitted changes have replaced. tarn_sink_catch_up does this itself. */
TARN_NODISCARD tarn_status tarn_sink_follow_rows(tarn_sink *sink, tarn_error *err);
void tarn_sink_warn_of_lost_graves(const tarn_sink *sink);
