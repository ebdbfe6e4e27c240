/* The files that a handle knows, and what it has staged for each.
 *
 * A locator is a data file's serial and a row's logical position: its place in the file as the handle first
 * knew it. A rewritten file keeps its serial, and remembers the logical positions that are gone from it, so
 * locators outlive rewrites. Position deletes use physical positions: places in the file as it is now.
 *
 * A file's number is only its index in the inventory, and may change whenever the handle moves to another
 * version. */
#pragma once

#include "base/map.h"
#include "iceberg/manifest.h"
#include "table/bitset.h"
#include "table/numbering.h"

enum {
    TARN_POSITION_BITS = 34,
};

typedef struct tarn_data_file {
    tarn_content_file stored;
    uint32_t number, serial;
    uint64_t position_count;       /* Logical. */
    tarn_bitset gone;              /* Logical: left out by rewrites. */
    tarn_bitset removed;           /* Logical: staged removals. */
    tarn_bitset deleted;           /* Physical: committed deletes of either kind. */
    uint64_t *ranks, ranked_count; /* Running counts of `gone`, from when it had that many. May be NULL. */
    bool has_vector;               /* One was read for it, so position delete files do not count. */
    bool staged;
    bool located; /* The caller has locators of its rows. */
    bool claimed; /* See table.h. */
    bool retyped; /* It is staged, and has since stopped being valid under the schema. */
} tarn_data_file;

typedef struct tarn_delete_file {
    tarn_content_file stored;
    uint32_t *targets; /* The numbers of the live data files that it deletes from. */
    size_t target_count, target_capacity;
    bool has_other_targets;   /* It may also delete from files that a filter has kept out of the inventory. */
    tarn_buf equality_ids;    /* int32_t each. Empty for position deletes. */
    tarn_buf referenced_file; /* The path of a deletion vector's data file, if it was read from a manifest. */
} tarn_delete_file;

/* A zeroed inventory is empty. */
typedef struct tarn_inventory {
    tarn_data_file **files; /* By number. NULL once a file is dropped or forgotten. */
    size_t count, capacity;
    tarn_numbering serials;
    tarn_delete_file *deletes;
    size_t delete_count, delete_capacity;
    bool complete; /* It has every file of the current snapshot, and not only those that the handle wrote. */
} tarn_inventory;

static inline tarn_locator tarn_locator_of(const tarn_data_file *file, uint64_t position)
{
    return (tarn_locator)file->serial << TARN_POSITION_BITS | position;
}

static inline uint64_t tarn_position_of(tarn_locator row)
{
    return row & ((UINT64_C(1) << TARN_POSITION_BITS) - 1);
}

/* NULL if the row's file has gone. */
static inline tarn_data_file *tarn_inventory_find(const tarn_inventory *inventory, tarn_locator row)
{
    return tarn_numbering_find(&inventory->serials, row >> TARN_POSITION_BITS);
}

void tarn_inventory_dispose(tarn_inventory *inventory);
/* Gives a number to a copy of `model`, less its details. A staged file has no path yet. */
TARN_NODISCARD tarn_status tarn_inventory_add(tarn_inventory *inventory, const tarn_content_file *model,
                                              size_t tuple_size, tarn_data_file **out, tarn_error *err);
void tarn_inventory_forget(tarn_inventory *inventory, size_t number);
/* Numbers the files anew, if most numbers are of forgotten ones. */
void tarn_inventory_close_gaps(tarn_inventory *inventory);
/* Keeps only the staged files. */
void tarn_inventory_forget_committed(tarn_inventory *inventory);
TARN_NODISCARD tarn_status tarn_inventory_remove_row(tarn_inventory *inventory, tarn_locator row,
                                                     tarn_error *err);
/* Adds the current snapshot's other files, and reads their vectors and position deletes. */
TARN_NODISCARD tarn_status tarn_inventory_load(tarn_inventory *inventory, tarn_storage *storage,
                                               const tarn_iceberg_metadata *metadata, tarn_error *err);

void tarn_data_file_dispose(tarn_data_file *file);
void tarn_delete_file_dispose(tarn_delete_file *file);
TARN_NODISCARD bool tarn_delete_file_add_target(tarn_delete_file *file, const tarn_data_file *target);

/* Add to `out` the physical positions of the rows that are staged for removal but not yet deleted, and the
 * logical positions that a rewrite would leave out. False if memory ran out. */
TARN_NODISCARD bool tarn_data_file_new_deletes(const tarn_data_file *file, tarn_bitset *out);
TARN_NODISCARD bool tarn_data_file_dead_rows(const tarn_data_file *file, tarn_bitset *out);
