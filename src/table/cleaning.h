/* Cleaning: old versions expire, and files that nothing names are removed. It changes no row and no locator.
 *
 * Each format decides which versions it keeps. All keep to these rules:
 * - A file that any version names stays, and so does one that a live writer may be about to commit.
 * - A data file outlives the last version that names it by the grace period, so that running queries finish.
 * - Any step may fail or be killed. A later cleaning finishes the job. */
#pragma once

#include "base/strings.h"
#include "storage/storage.h"

enum {
    TARN_HOUR_MS = 60 * 60 * 1000,
    TARN_DAY_MS = 24 * TARN_HOUR_MS,
    TARN_GRACE_MS = TARN_HOUR_MS,
    TARN_ORPHAN_AGE_MS = 3 * TARN_DAY_MS,
};

typedef enum tarn_cleaning_pace {
    TARN_CLEAN_ALL, /* On demand: everything, now. */
    /* In an ingest, after each commit and now and then while the table is idle. The format waits until there
     * is enough to do, so most calls do no I/O. */
    TARN_CLEAN_ROUTINE,
    TARN_CLEAN_PARTING, /* At the end of an ingest: what the routine has put off. */
} tarn_cleaning_pace;

typedef enum tarn_litter_kind {
    TARN_LITTER_VERSION, /* A snapshot or an instant. */
    TARN_LITTER_REF,     /* A tag or a branch. */
    TARN_LITTER_DATA,    /* A data or delete file that only expired versions named. */
    TARN_LITTER_METADATA,
    TARN_LITTER_STATE, /* One of tarn's own files. */
    TARN_LITTER_ORPHAN,
    TARN_LITTER_KIND_COUNT,
} tarn_litter_kind;

/* Something that a cleaning removes, or would in a dry run, or spares. Borrowed for the call. */
typedef struct tarn_litter {
    tarn_litter_kind kind;
    const char *name;   /* A file's URI, a version's id, or a ref's name. */
    int64_t size_bytes; /* 0 if it is unknown. */
    const char *spared; /* Why it stays, as a clause: "a writer may be about to commit it". Else NULL. */
} tarn_litter;

typedef struct tarn_cleaning {
    tarn_cleaning_pace pace;
    bool expires;         /* Old versions, and the files that only they named. */
    bool removes_orphans; /* Files that no version names, such as those of a commit that failed. */
    bool is_dry_run;      /* Only tells `note`. Writes and removes nothing. */
    /* A version expires if it is neither among the newest so many nor younger than that. Each is negative to
     * leave it to the table. */
    int64_t keep_versions, keep_age_ms;
    int64_t grace_ms, orphan_age_ms;
    /* May be NULL. Called on the thread that cleans or sweeps, one call at a time. */
    void (*note)(void *context, const tarn_litter *litter);
    void *context;
} tarn_cleaning;

/* Every step, by the table's own settings. */
tarn_cleaning tarn_cleaning_defaults(tarn_cleaning_pace pace);
void tarn_cleaning_note(const tarn_cleaning *cleaning, tarn_litter litter);
/* Removes the file, unless it is a dry run, and notes it. */
TARN_NODISCARD tarn_status tarn_cleaning_remove(const tarn_cleaning *cleaning, tarn_storage *storage,
                                                tarn_litter file, tarn_error *err);

/* The same for many files, of which remote ones go in batches. Members after `storage` start zeroed. */
typedef struct tarn_removals {
    const tarn_cleaning *cleaning;
    tarn_storage *storage;
    tarn_strings uris;
    tarn_litter *files;
    size_t capacity;
} tarn_removals;

TARN_NODISCARD tarn_status tarn_removals_add(tarn_removals *removals, tarn_litter file, tarn_error *err);
/* Always call it, with the status so far. If that is TARN_OK, it removes those that still wait. */
TARN_NODISCARD tarn_status tarn_removals_end(tarn_removals *removals, tarn_status rc, tarn_error *err);

/* The slow part of a cleaning. It owns copies of all that it needs but the format and the cleaning's
 * `context`. So it may run on any thread while the handle goes on committing, or after that is freed, and
 * beside other sweeps. One that is freed without having run leaves its work to a later one. */
typedef struct tarn_sweep {
    tarn_status (*run)(struct tarn_sweep *self, tarn_error *err);
    void (*destroy)(struct tarn_sweep *self);
} tarn_sweep;

TARN_NODISCARD tarn_status tarn_sweep_run(tarn_sweep *sweep, tarn_error *err);
void tarn_sweep_free(tarn_sweep *sweep);
