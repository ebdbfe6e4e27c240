/* tarn generate: makes test messages until they end or a signal asks it to stop. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"

enum {
    READER_PATIENCE_MS = 2000 /* After a signal, for a reader that takes nothing. */
};

typedef struct output {
    bool used;
    int error; /* The errno of a failed write. */
} output;

/* Writes no more than a pipe with room takes at once, so that a stalled reader cannot hold up a stop. */
static bool write_output(void *context, const void *data, size_t size)
{
    output *out = context;
    out->used = true;
    for (size_t done = 0; done < size;) {
        int ready = poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, READER_PATIENCE_MS);
        if (ready == 0 && cli_is_stopping())
            return false;
        if (ready == 0)
            continue;
        size_t piece = size - done < PIPE_BUF ? size - done : PIPE_BUF;
        ssize_t written = ready < 0 ? -1 : write(STDOUT_FILENO, (const char *)data + done, piece);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno != EINTR && errno != EAGAIN) {
            out->error = errno;
            return false;
        }
    }
    return true;
}

static bool on_progress(void *context, const tarn_progress *progress)
{
    (void)context;
    (void)progress;
    return !cli_is_stopping();
}

static void on_warning(void *context, const char *line)
{
    (void)context;
    fprintf(stderr, "tarn: warning: %s\n", line);
}

static int run(const tarn_options *options, const char *simulation)
{
    const tarn_observer observer = {.progress = on_progress, .warn = on_warning};
    output out = {0};
    tarn_progress totals;
    tarn_error err;

    cli_handle_signals();
    if (tarn_run_generate(options, simulation, &observer, write_output, &out, &totals, &err) != TARN_OK)
        return cli_report(&err);
    if (!out.used)
        fprintf(stderr, "generated %" PRId64 " message%s, %.1f MB\n", totals.messages,
                totals.messages == 1 ? "" : "s", (double)totals.bytes / 1e6);
    return cli_output_status(out.error);
}

static const cli_example examples[] = {
    {"Write a file of changes to an orders table, the same each time.",
     "tarn generate --kind canal --count 100000 --seed 1 --to orders.jsonl"},
    {"Feed a topic until Ctrl-C.",
     "tarn generate --kind debezium --rate 500 --to kafka://localhost:9092/shop"},
    {"Run a simulation, with the producers that it names.", "tarn generate conf/simulation.json"},
    {"Look at its first events instead.", "tarn generate conf/simulation.json --to - --count 5"},
    {0},
};

const cli_command cli_generate = {
    .name = "generate",
    .operand = "[SIMULATION]",
    .operand_is_optional = true,
    .summary = "Make test messages for a file, standard output or Kafka.",
    .description =
        "Makes test messages: a built-in stream, or the events of SIMULATION, a simulation file of "
        "json-data-generator's. SIGTERM or Ctrl-C delivers what is buffered and ends the run.",
    .examples = examples,
    .run = run,
};
