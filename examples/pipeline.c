/* Runs a pipeline within a program, and hears of each commit.
 *
 *     cc pipeline.c $(pkg-config --cflags --libs tarn) -o pipeline && ./pipeline orders.canal.jsonl */
#include <inttypes.h>
#include <stdio.h>
#include <tarn/lake.h>

static void print_commit(void *context, const tarn_commit_event *commit)
{
    (void)context;
    printf("%s: %" PRId64 " rows added\n", commit->table, commit->rows_added);
}

int main(int argc, char **argv)
{
    const char *const settings[] = {"from", argc > 1 ? argv[1] : "-", "decode", "canal", NULL};
    const tarn_observer observer = {.committed = print_commit};
    tarn_lake *lake;
    tarn_error err;

    tarn_status rc = tarn_lake_open((const char *[]){"warehouse", "warehouse", NULL}, &lake, &err);
    if (rc == TARN_OK)
        rc = tarn_lake_ingest(lake, settings, &observer, NULL, &err);
    if (rc != TARN_OK)
        fprintf(stderr, "%s\n", err.message);
    tarn_lake_free(lake);
    return rc != TARN_OK;
}
