/* Finds out what came after each dead letter. A table keeps no offsets with its rows, and no trace of a
 * deleted one, so only the source can tell: it is read on from the letters, for later changes to their keys.
 */
#pragma once

#include "audit/rehearsal.h"
#include "audit/sack.h"
#include "event/ddl.h"

/* One change of a letter. An update that changes a key makes two: a delete, and then the new row. */
typedef struct tarn_claim {
    tarn_sacked *letter;
    const tarn_twin *twin;
    uint32_t row;
    tarn_bytes order;
    size_t earlier; /* One more than the index of the claim before it on the same key, or 0. */
    bool is_beaten;
    uint32_t beaten_stream; /* Where the first change is that takes its place. */
    int64_t beaten_offset;  /* -1 if the table is known to have that one. */
} tarn_claim;

/* It may not move. */
typedef struct tarn_scout {
    tarn_rehearsal base;
    tarn_sack *sack;
    bool is_outdated; /* A table has taken a file since, so that it must start again. */
    tarn_positions start, marks;
    tarn_claim *claims;
    size_t claim_count, claim_capacity;
    tarn_map by_key; /* To one more than the index of the key's last claim. */
    tarn_message *messages;
    size_t message_capacity;
    tarn_ddl ddl; /* That is being lifted. */
    tarn_buf key;
    tarn_arena arena;
} tarn_scout;

/* Reads the sources to their ends, and leaves the letters that cannot be replayed. `self` is zeroed, and all
 * else is borrowed. Dispose of it after a failure too. */
TARN_NODISCARD tarn_status tarn_scout_run(tarn_scout *self, const tarn_warehouse *warehouse,
                                          const tarn_ingest_settings *settings, tarn_sack *sack,
                                          tarn_error *err);
void tarn_scout_dispose(tarn_scout *self);

/* Reads on to where a table is now. TARN_CONFLICT if the scout is outdated. */
TARN_NODISCARD tarn_status tarn_scout_catch_up(tarn_scout *self, const char *table, const tarn_positions *now,
                                               tarn_error *err);
/* Whether a table at those positions has a change that takes the claim's place. */
bool tarn_scout_is_beaten(const tarn_scout *self, const tarn_claim *claim, const tarn_positions *now);
/* Whether such a table has all that came before a letter that was met. Letters commit first, so it may not.
 */
bool tarn_scout_is_due(const tarn_scout *self, const tarn_sacked *letter, const tarn_positions *now);
