/* What a handle's own commits do to its data files while a compaction runs. With it the job can tell a file
 * that was emptied, or written again with fewer rows, from one whose rows another writer has moved.
 *
 * The handle and its jobs share it, on the handle's thread. */
#pragma once

#include "iceberg/inventory.h"

typedef struct tarn_trail tarn_trail;

/* Another share of `*trail`, which it starts if that is NULL. NULL if memory ran out. */
tarn_trail *tarn_trail_share(tarn_trail **trail);
void tarn_trail_release(tarn_trail *trail);

/* Notes that a commit replaces the file, less its deleted and removed rows, by `successor` or by nothing. It
 * ends a trail that no job shares. If memory runs out the note is lost, which only costs the job. */
void tarn_trail_note(tarn_trail **trail, const tarn_data_file *file, const char *successor);

/* Finds what has become of a file in an inventory, whose numbers `numbers` has by path. `*heir` is the file
 * that now holds its rows, or NULL if none is left. `dead`, which starts empty, gets the positions in
 * `file` of the rows that are no longer in the table.
 *
 * TARN_NOT_FOUND  Someone else has replaced it. */
TARN_NODISCARD tarn_status tarn_trail_follow(const tarn_trail *trail, const tarn_content_file *file,
                                             const tarn_inventory *inventory, const tarn_map *numbers,
                                             const tarn_data_file **heir, tarn_bitset *dead, tarn_error *err);
