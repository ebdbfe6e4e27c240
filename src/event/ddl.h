/* Reads MySQL statements as people type them, for what they do to the names of tables and columns. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

typedef enum tarn_ddl_kind {
    TARN_DDL_ALTER,
    TARN_DDL_CREATE,
    TARN_DDL_DROP,
    TARN_DDL_RENAME,
    TARN_DDL_TRUNCATE,
} tarn_ddl_kind;

typedef struct tarn_ddl_table {
    char *database; /* NULL if the statement leaves it to the session. */
    char *name;
} tarn_ddl_table;

/* What one statement does to one table. */
typedef struct tarn_ddl_step {
    tarn_ddl_kind kind;
    tarn_ddl_table table, new_table; /* The second is a rename's. */
    /* The rest is an ALTER's. Its clauses take effect at once, so two columns may swap names. */
    tarn_bytes text;                   /* The statement, within what was parsed. */
    tarn_strings old_names, new_names; /* In pairs. */
    tarn_strings dropped, added;
    tarn_strings texts,
        others; /* The columns that it gives a type of text, or another, by their new names. */
    bool changes_partition;
} tarn_ddl_step;

/* A zeroed tarn_ddl says nothing. */
typedef struct tarn_ddl {
    tarn_ddl_step *steps;
    size_t count, capacity;
} tarn_ddl;

/* Text that it does not understand is no error. */
TARN_NODISCARD tarn_status tarn_ddl_parse(tarn_bytes statements, tarn_ddl *out, tarn_error *err);
void tarn_ddl_dispose(tarn_ddl *ddl);

/* Tools that alter a table online alter a copy, fill it, and swap the two. If `table` is named as such a
 * copy, this gives the original's name, which lies within it. Otherwise the result is empty. */
tarn_bytes tarn_ddl_original_of(tarn_bytes table);
/* Whether `table` is named as those tools name an original that they have swapped out. */
bool tarn_ddl_is_discard(tarn_bytes table);
