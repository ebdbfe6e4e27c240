/* The dead-letter table. Its rows are told apart by what they are, never by a watermark, because it commits
 * before the tables do: after a crash it may hold rejects that no stored position has passed.
 *
 * Decoding threads ask it while nothing changes it. All else happens on one thread. */
#pragma once

#include "ingest/run.h"

typedef struct tarn_rejects tarn_rejects;

typedef struct tarn_reject {
    const tarn_message *message; /* Of the last delivery. */
    size_t row;                  /* 0 if the whole message is at fault. */
    const char *target;          /* The table's name, or "" if it is not known. */
    const char *reason;
} tarn_reject;

TARN_NODISCARD tarn_status tarn_rejects_open(const tarn_run *run, tarn_rejects **out, tarn_error *err);
/* What is not committed is dropped. */
void tarn_rejects_free(tarn_rejects *rejects);

/* Call before each delivery is decoded, so that new streams are known. */
TARN_NODISCARD tarn_status tarn_rejects_meet_streams(tarn_rejects *rejects, const tarn_delivery *delivery,
                                                     tarn_error *err);
/* Whether any row of the message may be recorded. It is cheap where none is. */
bool tarn_rejects_may_hold(const tarn_rejects *rejects, const tarn_message *message);
/* Whether it is recorded, with any reason, at `since_ms` or later. */
bool tarn_rejects_hold(const tarn_rejects *rejects, const tarn_reject *reject, int64_t since_ms);

TARN_NODISCARD tarn_status tarn_rejects_add(tarn_rejects *rejects, const tarn_reject *reject,
                                            tarn_error *err);
bool tarn_rejects_pending(const tarn_rejects *rejects);
/* The memory that a commit would free. */
size_t tarn_rejects_pending_bytes(const tarn_rejects *rejects);
/* Commits the pending rejects, less those that another writer has recorded meanwhile. */
TARN_NODISCARD tarn_status tarn_rejects_commit(tarn_rejects *rejects, tarn_commit_report *report,
                                               tarn_error *err);

/* Sums up the rejects that this run has added, as warnings. Call it last. */
void tarn_rejects_sum_up(tarn_rejects *rejects);

/* For upkeep. NULL until there is a table, or a row for one. */
tarn_table *tarn_rejects_table(const tarn_rejects *rejects);
/* Moves onto another writer's version. */
TARN_NODISCARD tarn_status tarn_rejects_catch_up(tarn_rejects *rejects, tarn_error *err);
