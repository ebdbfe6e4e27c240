/* Making a writer for a table that is there or is to be, and moving it onto other writers' commits. */
#pragma once

#include "hudi/writer.h"

/* TARN_NOT_FOUND if there is no table. */
TARN_NODISCARD tarn_status tarn_hudi_writer_open(tarn_storage *storage, const char *location,
                                                 tarn_table **out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_writer_create(tarn_storage *storage, const char *location,
                                                   const tarn_table_name *name,
                                                   const tarn_table_definition *definition,
                                                   bool merges_on_read, tarn_table **out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_refresh(tarn_hudi_writer *writer, bool *rows_changed, tarn_error *err);
