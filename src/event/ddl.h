/* Reads a MySQL statement as people type it, for the columns that it renames or the table that it drops. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

/* A zeroed tarn_ddl says nothing. */
typedef struct tarn_ddl {
    bool drops_table, empties_partition;
    tarn_strings old_names, new_names; /* In pairs. All take effect at once, so two may swap. */
} tarn_ddl;

/* Text that it does not understand is no error. */
TARN_NODISCARD tarn_status tarn_ddl_parse(tarn_bytes statement, tarn_ddl *out, tarn_error *err);
void tarn_ddl_dispose(tarn_ddl *ddl);
