/* tarn sql: runs statements from its argument, a file or a pipe, or starts the prompt. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/prompt.h"

enum {
    MOST_SCRIPT_MIB = 256
};

static int write_error;

/* The next statement may drop what this one was to save. A reader that leaves has what it wants. */
static bool has_lost_output(void)
{
    return write_error != 0 && write_error != EPIPE;
}

static int run_text(tarn_sql *sql, const char *text, size_t size)
{
    tarn_error err;
    if (tarn_sql_run(sql, text, size, &err) == TARN_OK)
        return EXIT_SUCCESS;
    return has_lost_output() ? cli_output_status(write_error) : cli_report(&err);
}

static int run_stream(tarn_sql *sql, FILE *in, const char *name)
{
    /* Pages that are never touched cost nothing. */
    size_t most = (size_t)MOST_SCRIPT_MIB << 20;
    char *text = malloc(most + 1);
    size_t size = text ? fread(text, 1, most + 1, in) : 0;
    int status;
    if (!text || ferror(in))
        status = cli_fail(EXIT_FAILURE, "cannot read %s: %s", name, strerror(errno));
    else if (size > most)
        status = cli_fail(EXIT_FAILURE, "%s is longer than a script may be, %d MiB", name, MOST_SCRIPT_MIB);
    else
        status = run_text(sql, text, size);
    free(text);
    return status;
}

static int run_file(tarn_sql *sql, const char *path)
{
    if (strcmp(path, "-") == 0)
        return run_stream(sql, stdin, "standard input");
    FILE *in = fopen(path, "rb");
    if (!in)
        return cli_fail(EXIT_FAILURE, "cannot open %s: %s", path, strerror(errno));
    int status = run_stream(sql, in, path);
    fclose(in);
    return status;
}

static void print_notice(void *context, const char *line)
{
    (void)context;
    cli_fail(0, "%s", line);
}

static bool goes_on(void *context, const tarn_progress *progress)
{
    (void)context;
    (void)progress;
    return !cli_is_stopping() && !has_lost_output();
}

static int run(const tarn_options *options, const char *statements)
{
    const tarn_observer observer = {.progress = goes_on, .warn = print_notice};
    const char *path = tarn_options_get(options, "file");
    tarn_sql *sql;
    tarn_error err;
    if (path && statements)
        return cli_fail(EXIT_MISUSE, "give either STATEMENTS or --file, not both");
    if (statements && !strchr(statements, ' ') && access(statements, F_OK) == 0)
        return cli_fail(EXIT_MISUSE, "%s is a file, not a statement; to run it, give -f before it",
                        statements);
    if (tarn_sql_new(options, &observer, cli_write_output, &write_error, &sql, &err) != TARN_OK)
        return cli_report(&err);
    int status;
    if (statements)
        status = run_text(sql, statements, strlen(statements));
    else if (path || !isatty(STDIN_FILENO))
        status = run_file(sql, path ? path : "-");
    else
        status = cli_prompt(sql);
    tarn_sql_free(sql);
    return status != EXIT_SUCCESS ? status : cli_output_status(write_error);
}

static const cli_example examples[] = {
    {"Start the prompt.", "tarn sql"},
    {"Make a table and fill it.",
     "tarn sql \"create table t (id int, name string) using iceberg; insert into t values (1, 'a')\""},
    {"Export a query.",
     "tarn sql --output csv 'select status, sum(amount) as total from shop.orders group by status'"},
    {"See a table's history.", "tarn sql 'select * from shop.orders.snapshots'"},
    {"Run a script.", "tarn sql -f migration.sql"},
    {0},
};

const cli_command cli_sql = {
    .name = "sql",
    .operand = "[STATEMENTS]",
    .operand_is_optional = true,
    .summary = "Query, create and change tables with Spark SQL.",
    .description =
        "Runs Spark SQL statements, with semicolons between them, up to the first that fails. They "
        "come from the argument, from --file or from standard input, which on a terminal is a prompt.",
    .examples = examples,
    .run = run,
};
