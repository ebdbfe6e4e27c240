/* One of the copies of a pipeline that share the work: it follows its share as the group changes.
 *
 * Sources add every partition as an idle stream, and this wakes those that are the copy's. It cannot put one
 * back to sleep: to lose a partition the pipeline starts again, as after the fence. */
#pragma once

#include "ingest/mark.h"
#include "ingest/router.h"
#include "source/member.h"

typedef enum tarn_copy_step {
    TARN_GO_ON,
    TARN_COMMIT_AND_GO_ON,
    TARN_COMMIT_AND_REOPEN,
    TARN_REOPEN, /* Another copy is already reading the same messages, and a commit would stop it. */
} tarn_copy_step;

/* It outlives the pipeline's restarts. A zeroed one has no members, and its streams are never idle. */
typedef struct tarn_copy {
    tarn_run *run;
    size_t member_count; /* Of the run's members, which it opens and owns. */
    bool takes_all;      /* It has tired of waiting for the others. */
    bool has_had_others; /* It has taken a share while among them. */
    uint64_t told_share_hash;
    /* The group's offsets may be behind in its share, with no message to come: another copy may have died
     * before it sent them, or have sent old ones. The pipeline clears this. */
    bool owes_offsets;

    /* Of the last review. */
    uint64_t version;
    size_t stream_count, route_count;
    bool was_tied;
    int64_t look_ms;             /* When to read the mark again. */
    int64_t remaining, moved_ms; /* What the others have still to commit, and since when. */
} tarn_copy;

/* Joins the group if all sources are Kafka's. Dispose of it after a failure too. */
TARN_NODISCARD tarn_status tarn_copy_init(tarn_copy *copy, tarn_run *run, tarn_error *err);
void tarn_copy_dispose(tarn_copy *copy);
/* Call it when the sources have been opened anew. */
void tarn_copy_restart(tarn_copy *copy);

typedef struct tarn_review {
    tarn_mark *mark;
    const tarn_router *router;
    bool is_committed; /* All that was read. */
    bool can_wake;     /* The sources would still read a stream that wakes. */
} tarn_review;

/* Call it between deliveries. After any step but the first, call tarn_copy_let_go. */
TARN_NODISCARD tarn_status tarn_copy_review(tarn_copy *copy, const tarn_review *review, tarn_copy_step *out,
                                            tarn_error *err);
/* Only keeps in touch with the group, while the sources cannot be opened. */
TARN_NODISCARD tarn_status tarn_copy_poll(tarn_copy *copy, tarn_error *err);
void tarn_copy_let_go(tarn_copy *copy);
bool tarn_copy_is_joining(const tarn_copy *copy);
/* For a run with an end that has nothing more to read: whether the others have stored the rest. If they take
 * too long, the next review gives it all partitions. */
bool tarn_copy_await_others(tarn_copy *copy, const tarn_mark *mark);
