/* tarn scan: prints a table on standard output. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "cli/cli.h"

/* `context` is where the errno of a failed write goes. */
static bool write_output(void *context, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(STDOUT_FILENO, (const char *)data + done, size - done);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno == EAGAIN) { /* Whoever shares the pipe has made it non-blocking. */
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            *(int *)context = errno;
            return false;
        }
    }
    return true;
}

static int run(const tarn_options *options, const char *table)
{
    int write_error = 0;
    tarn_error err;
    if (tarn_run_scan(options, table, write_output, &write_error, &err) != TARN_OK)
        return cli_report(&err);
    return cli_output_status(write_error);
}

static const cli_example examples[] = {
    {"Look at a table.", "tarn scan shop.orders --limit 20"},
    {"Export some rows and columns.",
     "tarn scan shop.orders --where \"status = 'paid' AND amount > 10\" --columns id,amount --output csv"},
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
