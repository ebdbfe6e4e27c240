/* The keys of a merge-on-read group's removed rows. A log names rows by key, and callers by locator. */
#pragma once

#include "hudi/groups.h"

/* Reads rows' keys and ordering values. */
typedef struct tarn_hudi_key_reader {
    tarn_field columns; /* Borrows from the writer's stored schema. */
    tarn_hudi_columns ordering;
} tarn_hudi_key_reader;

/* `rank` is as a vacancy's. */
typedef tarn_status (*tarn_hudi_key_fn)(void *context, tarn_bytes key, tarn_bytes rank, tarn_error *err);

/* Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_key_reader_init(tarn_hudi_key_reader *out,
                                                     const tarn_hudi_writer *writer, tarn_error *err);
void tarn_hudi_key_reader_dispose(tarn_hudi_key_reader *reader);
/* Visits the group's live rows. Threads may share the reader. */
TARN_NODISCARD tarn_status tarn_hudi_read_keys(const tarn_hudi_key_reader *reader,
                                               const tarn_hudi_writer *writer,
                                               const tarn_hudi_live_group *group, tarn_hudi_key_fn visit,
                                               void *context, tarn_error *err);

/* Brings every group's vacancies up to date, in parallel. If they would take too much memory, it forgets them
 * instead, and sets `must_rewrite`. */
TARN_NODISCARD tarn_status tarn_hudi_note_vacancies(tarn_hudi_writer *writer, tarn_error *err);
/* After a log is written: forgets those that it has filled. */
TARN_NODISCARD bool tarn_hudi_vacancies_logged(tarn_hudi_vacancies *vacancies);
void tarn_hudi_vacancies_dispose(tarn_hudi_vacancies *vacancies);
