/* tarn scan: prints a table on standard output. */
#include "cli/cli.h"

static int run(const tarn_options *options, const char *table)
{
    int write_error = 0;
    tarn_error err;
    if (tarn_run_scan(options, table, cli_write_output, &write_error, &err) != TARN_OK)
        return cli_report(&err);
    return cli_output_status(write_error);
}

static const cli_example examples[] = {
    {"Look at a table.", "tarn scan shop.orders --limit 20"},
    {"Export some rows and columns.",
     "tarn scan shop.orders --where \"status = 'paid' AND amount > 10\" --columns id,amount --output csv"},
    {"See how much of the table a query would read.",
     "tarn scan shop.orders --where 'id = 7' --explain --limit 0"},
    {"See the table as it was.", "tarn scan shop.orders --as-of '2024-05-06 07:00:00+02:00'"},
    {"Fetch what has changed in a Hudi table.", "tarn scan shop.orders --since 20240506070809000"},
    {"Find out why rows were rejected.", "tarn scan tarn.rejected --output jsonl"},
    {0},
};

const cli_command cli_scan = {
    .name = "scan",
    .operand = "TABLE",
    .summary = "Print a table's rows.",
    .description =
        "Prints a table's rows, with its deletes applied. TABLE is db.table, or the path of a table.",
    .examples = examples,
    .run = run,
};
