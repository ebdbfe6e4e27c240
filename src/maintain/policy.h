/* Which files are worth rewriting. */
#pragma once

#include "base/arena.h"
#include "table/compaction.h"

typedef enum tarn_zeal {
    TARN_ZEAL_BACKLOG, /* Only what cannot wait for the end of a backlog, which may change the rows again. */
    TARN_ZEAL_BUSY,    /* Only what pays while commits keep coming. */
    TARN_ZEAL_IDLE,    /* Also files that further updates would have emptied. */
    TARN_ZEAL_TIDY,    /* As FULL if that takes only seconds, and else as IDLE. It keeps old deletes. */
    TARN_ZEAL_FULL,    /* All that leaves fewer files or fewer deleted rows. */
} tarn_zeal;

/* A zeroed one is empty. It is valid as long as its survey. */
typedef struct tarn_choice {
    tarn_file_group *groups;
    size_t count, capacity;
    tarn_arena arena;
} tarn_choice;

/* The groups that gain most for their bytes come first. Dispose `out` even after a failure, which is that
 * memory ran out. */
TARN_NODISCARD bool tarn_choose_groups(const tarn_survey *survey, tarn_zeal zeal, tarn_choice *out);
/* How many of the first groups make a job that ends soon enough. At least one, if there is one. */
size_t tarn_choice_first_job(const tarn_choice *choice);
void tarn_choice_dispose(tarn_choice *choice);
