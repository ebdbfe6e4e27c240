/* The files of a writer that only appends, before its commit.
 *
 * They are written without the lock and with nothing on the timeline, in a folder that no reader looks into.
 * So any number of writers encode at once, and the timeline still has one write of tarn's at a time: none is
 * pending behind a later commit, and the commit with the latest time is the one that completed last.
 *
 * A draft's rows bear the time at which the writer began. If nothing on the timeline is as late when its turn
 * comes, the write takes that time and each draft only gets its name. Otherwise the drafts' row groups are
 * copied to new files, undecoded but for the columns that hold the time and the file's name.
 *
 * A writer has drafts only while it does not hold the lock. */
#pragma once

#include "hudi/writer.h"

#define TARN_HUDI_DRAFTS ".hoodie/tarn/drafts"

/* Whether where its new rows go is the same whatever other writers commit meanwhile. */
bool tarn_hudi_only_appends(const tarn_hudi_writer *writer);
/* Chooses the drafts' time, unless it has. */
TARN_NODISCARD tarn_status tarn_hudi_drafts_begin(tarn_hudi_writer *writer, tarn_error *err);
/* Where the file that is to have `path` waits, within the table. NULL if memory ran out. */
char *tarn_hudi_draft_path(const char *path);
/* Makes the drafts, which are finished, files of the write that has just begun. */
TARN_NODISCARD tarn_status tarn_hudi_drafts_adopt(tarn_hudi_writer *writer, tarn_error *err);
/* Removes those that are left. */
void tarn_hudi_drafts_discard(const tarn_hudi_writer *writer);
