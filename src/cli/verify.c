/* tarn verify: prints each row in which a table differs from its source, and then a line for each table. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/progress.h"
#include "tarn/verify.h"

static bool on_progress(void *context, const tarn_progress *progress)
{
    cli_progress_update(context, progress);
    return true;
}

/* The text may come from a row, and must neither break the line nor steer the terminal. */
static void print_text(const char *before, const char *text)
{
    if (!text)
        return;
    fputs(before, stdout);
    for (; *text; text++)
        putchar((unsigned char)*text < ' ' ? '?' : *text);
}

static void on_finding(void *context, const tarn_finding *finding)
{
    static const char *const kinds[] = {[TARN_ROW_LOST] = "lost",
                                        [TARN_ROW_DOUBLED] = "doubled",
                                        [TARN_ROW_STALE] = "stale",
                                        [TARN_ROW_EXTRA] = "extra",
                                        [TARN_UNCHECKED] = "not checked"};
    cli_progress_clear(context);
    fputs(kinds[finding->kind], stdout);
    print_text(": ", finding->table);
    print_text(" ", finding->key);
    print_text(": ", finding->source);
    if (finding->partition >= 0)
        printf("[%" PRId32 "]", finding->partition);
    if (finding->offset >= 0)
        printf(" offset %" PRId64, finding->offset);
    if (finding->row > 0)
        printf(" row %" PRId32, finding->row);
    print_text(": ", finding->detail);
    putchar('\n');
}

static int64_t faults_in(const tarn_verdict *verdict)
{
    return verdict->lost + verdict->doubled + verdict->stale + verdict->extra;
}

static void on_verdict(void *context, const tarn_verdict *verdict)
{
    const struct {
        int64_t count;
        const char *what;
    } counts[] = {{verdict->lost, "lost"},
                  {verdict->doubled, "doubled"},
                  {verdict->stale, "stale"},
                  {verdict->extra, "extra"},
                  {verdict->unchecked, "not checked"}};
    cli_progress_clear(context);
    printf("%s: %" PRId64 " row%s against %" PRId64 " change%s", verdict->table, verdict->rows,
           verdict->rows == 1 ? "" : "s", verdict->changes, verdict->changes == 1 ? "" : "s");
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        if (counts[i].count > 0)
            printf(", %" PRId64 " %s", counts[i].count, counts[i].what);
    puts(faults_in(verdict) > 0 ? "" : ", no difference");
}

static int run(const tarn_options *options, const char *operand)
{
    cli_progress display;
    const tarn_verify_observer observer = {&display, on_progress, on_finding, on_verdict};
    tarn_verdict total;
    tarn_error err;

    (void)operand;
    cli_progress_init(&display);
    tarn_status rc = tarn_run_verify(options, &observer, &total, &err);
    cli_progress_clear(&display);
    int status = cli_finish_printing();
    if (rc != TARN_OK)
        return cli_report(&err);
    if (faults_in(&total) == 0)
        return status;
    return cli_fail(EXIT_FAILURE, "the tables differ from the source in %" PRId64 " row%s", faults_in(&total),
                    faults_in(&total) == 1 ? "" : "s");
}

static const cli_example examples[] = {
    {"Check the mirror of a database, while its ingest goes on.",
     "tarn verify --from kafka://localhost:9092/shop --decode canal"},
    {"Check a pipeline by its own file.", "tarn verify -c pipeline.yaml"},
    {0},
};

const cli_command cli_verify = {
    .name = "verify",
    .summary = "Compare tables with their sources, and name each row that differs.",
    .description =
        "Reads the sources again, as far as each table has taken them, and names every row that is "
        "lost, doubled, stale or extra. It exits with 1 if there is one. Give it the flags that "
        "ingest had. It writes nothing, and can run beside the ingest.",
    .examples = examples,
    .run = run,
};
