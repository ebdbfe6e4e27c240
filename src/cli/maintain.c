/* tarn maintain: compacts and cleans one table. */
#include "cli/cli.h"

static int run(const tarn_options *options, const char *table)
{
    int write_error = 0;
    tarn_error err;
    return tarn_run_maintain(options, table, cli_write_output, &write_error, &err) == TARN_OK
               ? cli_output_status(write_error)
               : cli_report(&err);
}

static const cli_example examples[] = {
    {"See what would go.", "tarn maintain shop.orders --dry-run"},
    {"Look after a table that another engine writes.", "tarn maintain /data/lake/web/clicks"},
    {"Free space now, when no query is running.", "tarn maintain shop.orders --keep-snapshots 1 --grace 0s"},
    {"Only merge files.", "tarn maintain shop.orders --only compact"},
    {0},
};

const cli_command cli_maintain = {
    .name = "maintain",
    .operand = "TABLE",
    .summary = "Compact a table, expire its snapshots and remove orphans.",
    .description =
        "Merges the small files of TABLE, which is db.table or a table's folder, expires its old snapshots, "
        "and removes the files that nothing names. It may run beside other writers. A running ingest does "
        "all this by itself.",
    .examples = examples,
    .run = run,
};
