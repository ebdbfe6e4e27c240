/* tarn status: prints how each table is doing. */
#include "cli/cli.h"

static int run(const tarn_options *options, const char *table)
{
    int write_error = 0;
    tarn_error err;
    return tarn_run_status(options, table, cli_write_output, &write_error, &err) == TARN_OK
               ? cli_output_status(write_error)
               : cli_report(&err);
}

static const cli_example examples[] = {
    {"Look at every table.", "tarn status"},
    {"See how far one is behind its topic.", "tarn status shop.orders --from kafka://localhost:9092/shop"},
    {"Feed a monitor.", "tarn status --json"},
    {0},
};

const cli_command cli_status = {
    .name = "status",
    .operand = "[TABLE]",
    .operand_is_optional = true,
    .summary = "Show tables' rows, files, lag and rejects.",
    .description =
        "Shows, for TABLE or for every table, its rows, files, snapshots, last commit and rejects, and "
        "where it is in its Kafka partitions. With --from it also shows the lag.",
    .examples = examples,
    .run = run,
};
