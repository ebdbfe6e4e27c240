#include "cli/progress.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "cli/log.h"

#define REDRAW_S 0.1
#define ERASE_REST "\033[K"

/* Built whole and then written, so that lines of processes that share a log do not mix. */
typedef struct line {
    char text[4096];
} line;

__attribute__((format(printf, 2, 3))) static void add(line *out, const char *format, ...)
{
    size_t used = strlen(out->text);
    va_list args;
    va_start(args, format);
    vsnprintf(out->text + used, sizeof out->text - used, format, args);
    va_end(args);
}

static void add_count(line *out, const char *before, int64_t count, const char *noun)
{
    add(out, "%s%" PRId64 " %s%s", before, count, noun, count == 1 ? "" : "s");
}

static void add_if_any(line *out, int64_t count, const char *what)
{
    if (count > 0)
        add(out, ", %" PRId64 " %s", count, what);
}

static void add_shell_word(line *out, const char *word)
{
    if (!word[strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./:")]) {
        add(out, "%s", word);
        return;
    }
    add(out, "'");
    for (; *word; word++)
        add(out, *word == '\'' ? "'\\'%c" : "%c", (unsigned char)*word < ' ' ? '?' : *word);
    add(out, "'");
}

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int terminal_width(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void cli_progress_init(cli_progress *display)
{
    const char *terminal = getenv("TERM");
    double now = now_s();
    *display = (cli_progress){
        .redraws =
            !cli_log_is_json() && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0),
        .started_s = now,
        .counted_s = now,
    };
}

static void measure_rate(cli_progress *display, int64_t messages, double now)
{
    double elapsed = now - display->counted_s;
    if (elapsed >= 1 || (display->counted_s == display->started_s && elapsed > 0))
        display->rate = (double)(messages - display->counted_messages) / elapsed;
    if (elapsed >= 1) {
        display->counted_s = now;
        display->counted_messages = messages;
    }
}

void cli_progress_update(cli_progress *display, const tarn_progress *progress)
{
    double now = now_s();
    if (!display->redraws || (display->showing && now - display->drawn_s < REDRAW_S))
        return;
    measure_rate(display, progress->messages, now);
    line out = {""};
    add_count(&out, "", progress->messages, "message");
    add(&out, " (%.0f/s), %.1f MB", display->rate, (double)progress->bytes / 1e6);
    add_count(&out, ", ", progress->commits, "commit");
    add_if_any(&out, progress->rejected, "rejected");
    if (progress->lag > 0)
        add(&out, ", lag %" PRId64, progress->lag);
    /* Writing in the last column would wrap the line, which could then not be redrawn. */
    fprintf(stderr, "\r%.*s" ERASE_REST, terminal_width() - 1, out.text);
    display->showing = true;
    display->drawn_s = now;
}

void cli_progress_commit(const cli_progress *display, const tarn_commit_event *commit)
{
    if (display->redraws)
        return;
    line out = {""};
    add(&out, "committed %s", commit->table);
    add_count(&out, ": ", commit->rows_added, "row");
    add(&out, " added, %" PRId64 " removed", commit->rows_removed);
    add_count(&out, ", ", commit->files_added, "file");
    add(&out, ", lag %" PRId64 ", snapshot %" PRId64, commit->lag, commit->snapshot_id);
    /* The snapshot is text, since many readers of JSON would round so large a number. */
    /* clang-format off */
    cli_log_info("commit", out.text, json_pack("{ss so sI sI sI sI sI}",
        "table", commit->table,
        "snapshot", json_sprintf("%" PRId64, commit->snapshot_id),
        "rows_added", (json_int_t)commit->rows_added,
        "rows_removed", (json_int_t)commit->rows_removed,
        "files_added", (json_int_t)commit->files_added,
        "bytes_added", (json_int_t)commit->bytes_added,
        "lag", (json_int_t)commit->lag));
    /* clang-format on */
}

void cli_progress_clear(cli_progress *display)
{
    if (display->showing)
        fputs("\r" ERASE_REST, stderr);
    display->showing = false;
}

void cli_progress_summary(const cli_progress *display, const tarn_progress *totals,
                          const tarn_options *options)
{
    line out = {""};
    add_count(&out, "read ", totals->messages, "message");
    add(&out, " in %.1f s", now_s() - display->started_s);
    add_count(&out, ": ", totals->changes, "change");
    add_count(&out, " in ", totals->commits, "commit");
    add_if_any(&out, totals->repeated, "repeated from an earlier run");
    add_if_any(&out, totals->control, "control");
    add_if_any(&out, totals->excluded, "excluded");
    if (totals->dropped_deletes > 0) {
        add_count(&out, ", ", totals->dropped_deletes, "delete");
        add(&out, " dropped");
    }
    add_if_any(&out, totals->rejected, "rejected; see tarn scan tarn.rejected");
    static const char *const places[][2] = {{"warehouse", "./warehouse"}, {"catalog", "hadoop"}};
    for (size_t i = 0; totals->rejected > 0 && i < sizeof places / sizeof *places; i++) {
        const char *value = tarn_options_get(options, places[i][0]);
        if (strcmp(value, places[i][1]) != 0) {
            add(&out, " --%s ", places[i][0]);
            add_shell_word(&out, value);
        }
    }
    /* clang-format off */
    cli_log_info("summary", out.text, json_pack("{sI sI sI sI sI sI sI sI sI}",
        "messages", (json_int_t)totals->messages,
        "bytes", (json_int_t)totals->bytes,
        "changes", (json_int_t)totals->changes,
        "commits", (json_int_t)totals->commits,
        "rejected", (json_int_t)totals->rejected,
        "repeated", (json_int_t)totals->repeated,
        "control", (json_int_t)totals->control,
        "excluded", (json_int_t)totals->excluded,
        "dropped_deletes", (json_int_t)totals->dropped_deletes));
    /* clang-format on */
}
