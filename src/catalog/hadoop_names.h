/* The folders of a warehouse in the Hadoop layout: a database is one, and a table is one within that. */
#pragma once

#include "base/strings.h"
#include "storage/storage.h"

/* Appends the names of the folders in `uri` that could name a database or a table. */
TARN_NODISCARD tarn_status tarn_hadoop_list_folders(tarn_storage *storage, const char *uri, tarn_strings *out,
                                                    tarn_error *err);
/* Appends the URIs of what is in the table's metadata/, _tarn/ and, if `with_data`, data/; each folder after
 * its contents, and the table's own last. It follows no link, and leaves out a table within the table. */
TARN_NODISCARD tarn_status tarn_hadoop_list_own(tarn_storage *storage, const char *table, bool with_data,
                                                tarn_strings *out, tarn_error *err);
