/* tarn ingest: runs the pipeline until its sources end or a signal asks it to stop. */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/log.h"
#include "cli/progress.h"

static bool on_progress(void *context, const tarn_progress *progress)
{
    cli_progress_update(context, progress);
    return !cli_is_stopping();
}

static void on_commit(void *context, const tarn_commit_event *commit)
{
    cli_progress_commit(context, commit);
}

static void on_warning(void *context, const char *line)
{
    cli_progress_clear(context);
    cli_log_warning(line);
}

static bool write_preview(void *context, const void *data, size_t size)
{
    cli_progress_clear(context);
    return fwrite(data, 1, size, stdout) == size;
}

static int preview(const tarn_options *options, const tarn_observer *observer)
{
    tarn_error err;
    tarn_status rc = tarn_run_preview(options, observer, write_preview, observer->context, &err);
    cli_progress_clear(observer->context);
    return rc == TARN_OK ? cli_finish_printing() : cli_report(&err);
}

static int run(const tarn_options *options, const char *operand)
{
    cli_progress display;
    tarn_observer observer = {&display, on_progress, on_commit, on_warning};
    tarn_progress totals;
    tarn_error err;

    (void)operand;
    cli_handle_signals();
    cli_progress_init(&display);
    const char *is_dry_run = tarn_options_get(options, "dry-run");
    if (is_dry_run && strcmp(is_dry_run, "true") == 0)
        return preview(options, &observer);
    tarn_status rc = tarn_run_ingest(options, &observer, &totals, &err);
    cli_progress_clear(&display);
    if (rc != TARN_OK)
        return cli_report(&err);
    cli_progress_summary(&display, &totals, options);
    return EXIT_SUCCESS;
}

static const cli_example examples[] = {
    {"Mirror a database from Canal's changes, one table for each of its tables.",
     "tarn ingest --from kafka://localhost:9092/shop --decode canal"},
    {"Append a file of JSON events, partitioned by day.",
     "tarn ingest --from events.jsonl --table logs.events --partition-by 'day(ts)'"},
    {"Keep the newest version of each row from a pipe.",
     "cat users.jsonl | tarn ingest --from - --table app.users --key id --order-by updated_at"},
    {"See which tables, types and keys a topic would give, and write nothing.",
     "tarn ingest --from kafka://localhost:9092/shop --decode canal --dry-run"},
    {"Serve metrics and a status page on port 9464 of loopback, and log JSON.",
     "tarn ingest -c pipeline.yaml --listen 9464 --log-format json"},
    {"Take the settings from a file, catch up, and stop.", "tarn ingest -c pipeline.yaml --until-end"},
    {0},
};

const cli_command cli_ingest = {
    .name = "ingest",
    .summary = "Stream files, standard input or Kafka topics into tables.",
    .description =
        "Streams files, standard input or Kafka topics into tables. Run again, it goes on where it "
        "left off. SIGTERM or Ctrl-C commits what is buffered and ends the run.",
    .examples = examples,
    .run = run,
};
