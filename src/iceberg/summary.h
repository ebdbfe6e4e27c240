/* A snapshot's summary (spec, Appendix F, "Optional Snapshot Summary Fields"). */
#pragma once

#include "iceberg/manifest.h"

/* Files that a snapshot adds, or that it removes. A zeroed tally is empty. */
typedef struct tarn_file_tally {
    int64_t files[TARN_CONTENT_COUNT], rows[TARN_CONTENT_COUNT];
    int64_t vectors; /* These count among the files of position deletes too. */
    int64_t size_bytes;
} tarn_file_tally;

void tarn_file_tally_add(tarn_file_tally *tally, const tarn_content_file *file);
/* The delete files of all kinds. */
int64_t tarn_file_tally_deletes(const tarn_file_tally *tally);
/* `parent` is the previous snapshot, or NULL if none of its files is kept. `state` may be NULL. Returns NULL
 * if memory ran out. */
json_t *tarn_snapshot_summary(const tarn_file_tally *added, const tarn_file_tally *removed, bool is_replace,
                              const json_t *parent, const char *state);
