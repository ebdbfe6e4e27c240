/* What a metastore is told of a table whose partitions are folders: its newest version, as other engines see
 * it. */
#pragma once

#include "table/table.h"

/* Valid as long as its `table` is. */
typedef struct tarn_outline {
    tarn_table *table;           /* Only reads. Its hidden columns are stored before the others. */
    char version[24];            /* Empty if nothing is committed. */
    char completion[24];         /* When that version was completed, if the table records it. */
    const char *partition_names; /* With commas between them. */
    bool has_logs;               /* Merge-on-read. */
    bool escapes_values;         /* Folder names are percent-encoded. */
    /* Appends the paths of the partitions written after the version `since`, or of all if that is NULL or
     * unknown. It may give more, and give one twice. */
    tarn_status (*list_partitions)(const struct tarn_outline *self, const char *since, tarn_strings *out,
                                   tarn_error *err);
} tarn_outline;

/* TARN_NOT_FOUND if there is no table. The caller frees `out->table`. */
typedef tarn_status (*tarn_outline_fn)(tarn_storage *storage, const char *location, tarn_outline *out,
                                       tarn_error *err);
