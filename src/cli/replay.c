/* tarn replay: ingests dead letters again, and says what became of them. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/log.h"
#include "cli/progress.h"
#include "tarn/replay.h"

static void on_commit(void *context, const tarn_commit_event *commit)
{
    cli_progress_commit(context, commit);
}

static void on_warning(void *context, const char *line)
{
    (void)context;
    cli_log_warning(line);
}

static int run(const tarn_options *options, const char *operand)
{
    cli_progress display;
    const tarn_observer observer = {&display, NULL, on_commit, on_warning};
    tarn_replay_totals totals;
    tarn_error err;

    (void)operand;
    cli_progress_init(&display);
    if (tarn_run_replay(options, &observer, &totals, &err) != TARN_OK)
        return cli_report(&err);
    printf("dead letters: %" PRId64 " stored, %" PRId64 " superseded by later changes, %" PRId64 " left\n",
           totals.stored, totals.superseded, totals.left);
    return cli_finish_printing();
}

static const cli_example examples[] = {
    {"Widen a column, and store the rows that did not fit it.",
     "tarn replay --from kafka://localhost:9092/shop --decode canal --column 'waited string'"},
    {"Try the dead letters of a pipeline again, after a change to its file.", "tarn replay -c pipeline.yaml"},
    {0},
};

const cli_command cli_replay = {
    .name = "replay",
    .summary = "Ingest dead letters again, once their cause is mended.",
    .description =
        "Ingests the rows of tarn.rejected again, each once, and removes those that are stored or that a "
        "later change has superseded. It sums up the rest by cause. Give it the flags that ingest had, "
        "and those that mend the cause. It can run beside the ingest.",
    .examples = examples,
    .run = run,
};
