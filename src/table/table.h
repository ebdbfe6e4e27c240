/* A table of any format. Each format embeds tarn_table first; callers use the wrappers. One thread at a time.
 *
 * Changes are staged, and then published together by one commit. Staged changes are visible to this handle's
 * scans and to nobody else. After any failure but a commit's TARN_CONFLICT, the handle can only be freed.
 * A scan fails with TARN_CONFLICT if another writer has expired its version: open the table again. */
#pragma once

#include "model/column.h"
#include "model/partition.h"
#include "model/predicate.h"
#include "model/table_name.h"
#include "storage/storage.h"
#include "table/amendment.h"
#include "table/cleaning.h"
#include "table/health.h"
#include "table/listing.h"
#include "table/scan_report.h"

#define TARN_REJECTS_TABLE "tarn.rejected"
/* Set in a table that only describes the files of another. */
#define TARN_MIRROR_PROPERTY "tarn.mirror"
/* "false" keeps an ingest from compacting and cleaning the table. */
#define TARN_UPKEEP_PROPERTY "tarn.upkeep"
/* Of Parquet files: "plain", as when it is absent, or "delta". */
#define TARN_ENCODINGS_PROPERTY "tarn.encodings"
/* The name of the state file that a rollback went back to. */
#define TARN_ROLLBACK_PROPERTY "tarn.rolled-back"

typedef struct tarn_table tarn_table;
typedef struct tarn_format tarn_format;
typedef struct tarn_compaction tarn_compaction;
struct tarn_survey;
struct tarn_file_group;
struct tarn_compaction_report;

/* Names one stored row. Its meaning belongs to the format, which leaves the top TARN_LOCATOR_SPARE_BITS
 * clear. It stays valid through this handle's commits, even those that move the row to another file,
 * but for compaction and a commit that reports `rows_moved`. It never comes to name another row.
 *
 * A file is *claimed* once the caller has been given the locators of all its rows: by `write`, or by a scan
 * of TARN_VIEW_UNCLAIMED. So whoever adds or moves rows, a caller follows them by scanning that view. */
typedef uint64_t tarn_locator;
enum {
    TARN_LOCATOR_SPARE_BITS = 2
};

enum {
    TARN_MAX_KEY_COLUMNS = 32 /* As in Postgres. */
};

typedef struct tarn_identity {
    int32_t key_ids[TARN_MAX_KEY_COLUMNS];
    size_t key_count; /* 0 if rows are only appended. */
    int32_t order_id; /* 0 if the later version wins. */
} tarn_identity;

typedef enum tarn_write_mode {
    TARN_MODE_DEFAULT,  /* The table's own. For a new table, the format's. */
    TARN_MERGE_ON_READ, /* Removed rows are listed beside their files. */
    TARN_COPY_ON_WRITE, /* Files are written again without them. */
} tarn_write_mode;

typedef enum tarn_scan_view {
    TARN_VIEW_STAGED,    /* The current version with this handle's staged changes. */
    TARN_VIEW_COMMITTED, /* The current version, less what this handle has removed, without what it wrote. */
    TARN_VIEW_UNCLAIMED, /* Those of TARN_VIEW_STAGED in files that are not claimed, which it claims. */
    TARN_VIEW_PAST,      /* The version that tarn_table_travel chose. */
    /* The scan's `located` rows, though their removal may be staged. Only for a handle that can write. */
    TARN_VIEW_LOCATED,
} tarn_scan_view;

/* In rising order. */
typedef struct tarn_locators {
    const tarn_locator *items;
    size_t count;
} tarn_locators;

/* Whether one lies from `first` up to, but not including, `first + count`. */
bool tarn_locators_reach(tarn_locators list, tarn_locator first, uint64_t count);

/* The live rows of one batch. `locators[i]` belongs to the slice's row i. All is borrowed for the call.
 * Setting `*stop` ends the scan with TARN_OK. */
typedef tarn_status (*tarn_rows_fn)(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                                    tarn_error *err);

typedef struct tarn_scan {
    tarn_scan_view view;
    const tarn_field *columns; /* A struct of the wanted fields. Values are converted to its types. */
    tarn_rows_fn visit;        /* Called on the caller's thread, oldest file first. */
    void *context;
    /* May be NULL. The scan may leave out rows for which it is not true; the caller still filters. The fields
     * that it tests are among `columns`. */
    const tarn_predicate *filter;
    bool plan_only;           /* Chooses the files, and reads no rows. */
    tarn_scan_report *report; /* May be NULL. The scan adds to its counts. */
    tarn_locators located;
} tarn_scan;

/* Less than a whole version. A zeroed one leaves nothing out. */
typedef struct tarn_narrowing {
    bool read_optimized; /* Only what is in base files, without the changes that wait in logs. */
    const char *since;   /* Only rows last changed after this version, as the format spells it; or NULL. */
} tarn_narrowing;

typedef struct tarn_commit_report {
    int64_t version; /* The snapshot's id. */
    int64_t rows_added, rows_removed, files_added, bytes_added;
    bool rows_moved; /* Some files are no longer claimed, and their locators are dead. */
} tarn_commit_report;

/* A handle that only reads may leave out `state` and the operations that change the table. */
typedef struct tarn_table_ops {
    tarn_status (*scan)(tarn_table *self, const tarn_scan *scan, tarn_error *err);
    /* Makes the handle read-only, with that version's schema, but for a branch with the table's.
     * TARN_NOT_FOUND says which versions exist. */
    tarn_status (*travel)(tarn_table *self, tarn_version version, tarn_error *err);
    /* Makes the handle read-only, and its scans see less. NULL in a format that cannot. */
    tarn_status (*narrow)(tarn_table *self, tarn_narrowing narrowing, tarn_error *err);
    /* NULL if unset. Staged values count. Valid until the next change to the handle. */
    const char *(*property)(const tarn_table *self, const char *key);
    /* Stages a property, unless it has that value. TARN_MISUSE or TARN_UNSUPPORTED for one it cannot honour.
     */
    tarn_status (*set_property)(tarn_table *self, const char *key, const char *value, tarn_error *err);
    /* Says which columns tell the rows apart. TARN_MISUSE if the table has another key. NULL in a format that
     * stores none. */
    tarn_status (*identify)(tarn_table *self, const tarn_identity *identity, tarn_error *err);
    /* Stages a copy of `schema`, in which fields keep their ids. A change of type that tarn_type_promotes
     * does not allow makes the commit rewrite the files; the caller has checked that each value converts, and
     * that the field is not a partition source. */
    tarn_status (*alter)(tarn_table *self, const tarn_schema *schema, tarn_error *err);
    /* Writes rows, of this or earlier schemas, to files that the commit will add. If `locators` is not NULL
     * it gets one for each row, in the order given. Where the table has the hidden column `_row_id`, a batch
     * may have it too: its rows then keep those ids, as updated rows should, and a null gets a new one. */
    tarn_status (*write)(tarn_table *self, const tarn_slice *slices, size_t count, tarn_locator *locators,
                         tarn_error *err);
    /* Stages the removal of a live row, committed or staged. It does no I/O. */
    tarn_status (*remove)(tarn_table *self, tarn_locator row, tarn_error *err);
    /* Whether the row is still in the table, and not staged for removal. It does no I/O. */
    bool (*is_live)(tarn_table *self, tarn_locator row);
    /* Appends what `reclaim` needs to know of the claimed files. Nothing may be staged. */
    void (*save_claims)(const tarn_table *self, tarn_buf *out);
    /* Gives up every claim. `saved` is empty, or exactly what `save_claims` once gave for any table. If it is
     * not empty, the locators that this handle has given are void. Those of its files that are in the table
     * are claimed, with the locators that they had then, and `*taken` says whether there are any. */
    tarn_status (*reclaim)(tarn_table *self, tarn_bytes saved, bool *taken, tarn_error *err);
    /* Stages the removal of every row, committed or staged. */
    tarn_status (*truncate)(tarn_table *self, tarn_error *err);
    /* Publishes what is staged, even if that is nothing, with `state` as the name of the table's state file;
     * NULL keeps the name it has. Every file is durable first.
     *
     * TARN_CONFLICT        Another writer came first. All is still staged: refresh, then commit again.
     * TARN_COMMIT_UNKNOWN  It may have landed, and reloading did not tell. Its files are kept. */
    tarn_status (*commit)(tarn_table *self, const char *state, tarn_commit_report *report, tarn_error *err);
    /* Moves onto the newest version, keeping staged rows, their locators, their removals and a staged
     * truncate. If `*rows_changed`, it also keeps those of the claimed files that remain. Other locators
     * are dead, and their staged removals are dropped: scan TARN_VIEW_UNCLAIMED and remove those rows again.
     *
     * TARN_CONFLICT  What is staged cannot be carried over, as when both writers changed the schema. */
    tarn_status (*refresh)(tarn_table *self, bool *rows_changed, tarn_error *err);
    /* The bytes in data files, committed and staged. */
    tarn_status (*size)(tarn_table *self, int64_t *out, tarn_error *err);
    /* The name of the state file that the current version goes with, or NULL; borrowed as a property is.
     * TARN_INVALID if the table's records of it disagree, as after a rollback. */
    tarn_status (*state)(tarn_table *self, const char **out, tarn_error *err);
    /* Lists the newest version, whichever the handle is on. `out` starts zeroed, and is disposed even after a
     * failure. NULL in a format that cannot be mirrored. */
    tarn_status (*list)(tarn_table *self, tarn_listing *out, tarn_error *err);
    /* Frees the handle, and removes the files of changes that surely did not land. */
    void (*destroy)(tarn_table *self);

    /* A format may leave out any of the rest. */

    /* Stages a change to a table that exists, before any rows or schema. Refreshing cannot carry it over. */
    tarn_status (*amend)(tarn_table *self, const tarn_amendment *amendment, tarn_error *err);
    /* As `commit`, but adds no version, and leaves rows staged. TARN_UNSUPPORTED, with the handle as it was,
     * if a truncate or a rewrite is staged. */
    tarn_status (*commit_metadata)(tarn_table *self, tarn_error *err);
    /* `out` starts zeroed, and is disposed even after a failure. */
    tarn_status (*describe)(tarn_table *self, tarn_description *out, tarn_error *err);
    /* Opens the metadata table of that name, such as "snapshots", which outlives the handle. TARN_NOT_FOUND
     * if there is no such kind. */
    tarn_status (*inspect)(tarn_table *self, const char *name, tarn_table **out, tarn_error *err);
    /* Whether another writer has since changed the schema or the partitioning. */
    tarn_status (*was_altered)(tarn_table *self, bool *out, tarn_error *err);
    /* Of a handle with nothing staged. `out` starts zeroed. */
    tarn_status (*measure)(tarn_table *self, tarn_health *out, tarn_error *err);
    /* Between two commits; what is staged stays so. It may set `*rest`, which starts as NULL, to a sweep that
     * does the slow part. After a failure the handle is as usable as before. */
    tarn_status (*clean)(tarn_table *self, const tarn_cleaning *cleaning, tarn_sweep **rest, tarn_error *err);
    /* All three or none: see table/compaction.h. */
    tarn_status (*survey)(tarn_table *self, struct tarn_survey *out, tarn_error *err);
    tarn_status (*plan_compaction)(tarn_table *self, const struct tarn_file_group *groups, size_t count,
                                   tarn_compaction **out, tarn_error *err);
    tarn_status (*land)(tarn_table *self, tarn_compaction *job, struct tarn_compaction_report *report,
                        tarn_error *err);
} tarn_table_ops;

/* The format keeps these members current; callers only read them. */
struct tarn_table {
    const tarn_table_ops *ops;
    tarn_storage *storage;
    char *state_folder;       /* Where tarn's own files for this table go: a URI with no slash at its end. */
    tarn_schema schema;       /* Staged changes included. */
    tarn_partition_spec spec; /* Of new files. */
    bool exists;              /* False until a new table's first commit. */
    const tarn_field *hidden; /* A struct of the format's own columns, which a scan may also want; or NULL. */
    tarn_sort_order order;    /* That the table asks of new files. `write` leaves sorting to its caller. */
    bool is_stowing;          /* Within tarn_table_stow. */
};

/* Opens the tables of one format in one warehouse. Threads may use it at once for different tables. */
typedef struct tarn_format_ops {
    /* TARN_NOT_FOUND if there is none. Opening reads only the table's metadata. */
    tarn_status (*open)(tarn_format *self, const tarn_table_name *name, tarn_write_mode mode,
                        tarn_table **out, tarn_error *err);
    /* Read-only, by the table's folder. */
    tarn_status (*open_path)(tarn_format *self, const char *location, tarn_table **out, tarn_error *err);
    /* Stages a new table, which its first commit creates. */
    tarn_status (*create)(tarn_format *self, const tarn_table_name *name,
                          const tarn_table_definition *definition, tarn_write_mode mode, tarn_table **out,
                          tarn_error *err);
    /* Whether set_property would take it, so that a wrong setting is refused before any work. */
    tarn_status (*check_property)(tarn_format *self, const char *key, const char *value, tarn_error *err);
    void (*destroy)(tarn_format *self);
    /* Makes the table of that name, which it creates if need be, a mirror of what `original` lists. After
     * TARN_CONFLICT, call it again. NULL in a format that cannot. */
    tarn_status (*mirror)(tarn_format *self, const tarn_table_name *name, tarn_table *original,
                          tarn_error *err);
    /* Appends the names of a database's tables, in any order. */
    tarn_status (*list)(tarn_format *self, const char *database, tarn_strings *out, tarn_error *err);
    /* These two are NULL in a format that cannot. `purge` insists that the data files go too. */
    tarn_status (*drop)(tarn_format *self, const tarn_table_name *name, bool purge, tarn_error *err);
    /* TARN_EXISTS if `to` is taken. After a crash the table is whole under one name or both. */
    tarn_status (*rename)(tarn_format *self, const tarn_table_name *from, const tarn_table_name *to,
                          tarn_error *err);
} tarn_format_ops;

struct tarn_format {
    const tarn_format_ops *ops;
    const char *name; /* "iceberg", "hudi" or "both" */
};

/* TARN_UNSUPPORTED. */
tarn_status tarn_refuse_write(tarn_error *err);

TARN_NODISCARD tarn_status tarn_format_open(tarn_format *format, const tarn_table_name *name,
                                            tarn_write_mode mode, tarn_table **out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_format_open_path(tarn_format *format, const char *location, tarn_table **out,
                                                 tarn_error *err);
TARN_NODISCARD tarn_status tarn_format_create(tarn_format *format, const tarn_table_name *name,
                                              const tarn_table_definition *definition, tarn_write_mode mode,
                                              tarn_table **out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_format_check_property(tarn_format *format, const char *key, const char *value,
                                                      tarn_error *err);
TARN_NODISCARD tarn_status tarn_format_mirror(tarn_format *format, const tarn_table_name *name,
                                              tarn_table *original, tarn_error *err);
TARN_NODISCARD tarn_status tarn_format_list(tarn_format *format, const char *database, tarn_strings *out,
                                            tarn_error *err);
TARN_NODISCARD tarn_status tarn_format_drop(tarn_format *format, const tarn_table_name *name, bool purge,
                                            tarn_error *err);
TARN_NODISCARD tarn_status tarn_format_rename(tarn_format *format, const tarn_table_name *from,
                                              const tarn_table_name *to, tarn_error *err);
void tarn_format_free(tarn_format *format);

TARN_NODISCARD tarn_status tarn_table_scan(tarn_table *table, const tarn_scan *scan, tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_travel(tarn_table *table, tarn_version version, tarn_error *err);
/* TARN_UNSUPPORTED if the format has no such views. */
TARN_NODISCARD tarn_status tarn_table_narrow(tarn_table *table, tarn_narrowing narrowing, tarn_error *err);
const char *tarn_table_property(const tarn_table *table, const char *key);
TARN_NODISCARD tarn_status tarn_table_set_property(tarn_table *table, const char *key, const char *value,
                                                   tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_identify(tarn_table *table, const tarn_identity *identity,
                                               tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_alter(tarn_table *table, const tarn_schema *schema, tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_write(tarn_table *table, const tarn_slice *slices, size_t count,
                                            tarn_locator *locators, tarn_error *err);
/* As tarn_table_write, for a caller that is short of memory and has more rows to come. Rows that would make
 * a small row group or file may wait in a pile (table/pile.h). */
TARN_NODISCARD tarn_status tarn_table_stow(tarn_table *table, const tarn_slice *slices, size_t count,
                                           tarn_locator *locators, tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_remove(tarn_table *table, tarn_locator row, tarn_error *err);
/* These three are only for a handle that can write. */
static inline bool tarn_table_is_live(tarn_table *table, tarn_locator row)
{
    return table->ops->is_live(table, row);
}
void tarn_table_save_claims(const tarn_table *table, tarn_buf *out);
TARN_NODISCARD tarn_status tarn_table_reclaim(tarn_table *table, tarn_bytes saved, bool *taken,
                                              tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_truncate(tarn_table *table, tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_commit(tarn_table *table, const char *state, tarn_commit_report *report,
                                             tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_refresh(tarn_table *table, bool *rows_changed, tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_size(tarn_table *table, int64_t *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_state(tarn_table *table, const char **out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_list(tarn_table *table, tarn_listing *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_amend(tarn_table *table, const tarn_amendment *amendment,
                                            tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_commit_metadata(tarn_table *table, tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_measure(tarn_table *table, tarn_health *out, tarn_error *err);
/* The caller runs and frees `*rest`, which may be NULL. If `rest` itself is NULL, all is done at once. */
TARN_NODISCARD tarn_status tarn_table_clean(tarn_table *table, const tarn_cleaning *cleaning,
                                            tarn_sweep **rest, tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_describe(tarn_table *table, tarn_description *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_inspect(tarn_table *table, const char *name, tarn_table **out,
                                              tarn_error *err);
TARN_NODISCARD tarn_status tarn_table_was_altered(tarn_table *table, bool *out, tarn_error *err);
/* TARN_UNSUPPORTED unless the table is a mirror. */
TARN_NODISCARD tarn_status tarn_table_check_mirror(const tarn_table *table, tarn_error *err);
void tarn_table_free(tarn_table *table);
