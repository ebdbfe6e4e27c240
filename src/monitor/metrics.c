#include "monitor/metrics.h"

#include <inttypes.h>

#include "base/runtime.h"

typedef struct family {
    const char *name; /* Without "tarn_". Its ending tells a counter, and a value that is kept in ms. */
    const char *help;
} family;

static bool ends_with(const char *text, const char *ending)
{
    size_t size = strlen(text), ending_size = strlen(ending);
    return size >= ending_size && strcmp(text + size - ending_size, ending) == 0;
}

static void add_heading(tarn_buf *out, family of, const char *type)
{
    type = type ? type : ends_with(of.name, "_total") ? "counter" : "gauge";
    tarn_buf_printf(out, "# HELP tarn_%s %s\n# TYPE tarn_%s %s\n", of.name, of.help, of.name, type);
}

static void add_label(tarn_buf *out, const char *before, const char *name, const char *value)
{
    tarn_buf_printf(out, "%s%s=\"", before, name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            tarn_buf_byte(out, '\\');
        tarn_buf_byte(out, *value == '\n' ? 'n' : (uint8_t)*value);
    }
    tarn_buf_byte(out, '"');
}

/* Not by %f, which would follow the caller's locale. */
static void add_seconds(tarn_buf *out, int64_t ms)
{
    tarn_buf_printf(out, "%" PRId64 ".%03" PRId64, ms / 1000, ms % 1000);
}

static void add_sample(tarn_buf *out, const char *name, const char *table, int64_t value)
{
    tarn_buf_printf(out, "tarn_%s", name);
    if (table)
        add_label(out, "{", "table", table);
    tarn_buf_text(out, table ? "} " : " ");
    if (strstr(name, "_seconds"))
        add_seconds(out, value);
    else
        tarn_buf_printf(out, "%" PRId64, value);
    tarn_buf_byte(out, '\n');
}

static void add_pipeline(const tarn_board *board, int64_t now_ms, tarn_buf *out)
{
    const tarn_progress *totals = &board->totals;
    const struct {
        family of;
        int64_t value;
    } rows[] = {
        {{"ready", "1 if /readyz answers 200."}, tarn_board_is_ready(board, now_ms)},
        {{"disconnected", "1 while Kafka, or a partition's leader, does not answer."},
         board->stage == TARN_STAGE_CUT_OFF},
        {{"start_time_seconds", "When the run began, since 1970."}, board->started_wall_ms},
        {{"messages_total", "Messages read."}, totals->messages},
        {{"read_bytes_total", "The size of their values."}, totals->bytes},
        {{"changes_total", "Rows, deletes and truncates taken."}, totals->changes},
        {{"rejected_total", "Rows sent to the dead-letter table."}, totals->rejected},
        {{"repeated_total", "Messages and rows that were stored or rejected before."}, totals->repeated},
        {{"control_messages_total", "Tombstones, heartbeats and markers skipped."}, totals->control},
        {{"excluded_messages_total", "Messages of tables that are not selected."}, totals->excluded},
        {{"dropped_deletes_total", "Deletes that --changes left out."}, totals->dropped_deletes},
        {{"commits_total", "Commits of rows, to all tables."}, totals->commits},
        {{"fenced_total", "Times that another writer made the run go back."}, board->restarts},
        {{"warnings_total", "Warnings logged."}, board->warnings},
        {{"partitions", "Partitions that this copy reads."}, board->partitions},
        {{"lag_messages", "Messages waiting in Kafka."}, totals->lag},
        {{"uncommitted_messages", "Messages read and not yet committed."}, board->waiting_messages},
        {{"commit_overdue_seconds", "How late their commit is; 0 while idle."},
         tarn_board_overdue_ms(board, now_ms)},
        {{"silence_seconds", "Since the pipeline last polled or committed."}, now_ms - board->heard_ms},
        {{"memory_used_bytes", "What tarn has allocated, without librdkafka."}, (int64_t)tarn_memory_used()},
    };
    for (size_t i = 0; i < TARN_COUNT(rows); i++) {
        add_heading(out, rows[i].of, NULL);
        add_sample(out, rows[i].of.name, NULL, rows[i].value);
    }
}

static void add_commit_times(const tarn_board *board, tarn_buf *out)
{
    add_heading(out, (family){"commit_duration_seconds", "The time to commit all tables that have changes."},
                "histogram");
    for (size_t i = 0; i < TARN_COMMIT_BUCKETS; i++) {
        tarn_buf_text(out, "tarn_commit_duration_seconds_bucket{le=\"");
        add_seconds(out, tarn_commit_bucket_ms[i]);
        tarn_buf_printf(out, "\"} %" PRId64 "\n", board->rounds_within[i]);
    }
    tarn_buf_printf(out, "tarn_commit_duration_seconds_bucket{le=\"+Inf\"} %" PRId64 "\n", board->rounds);
    add_sample(out, "commit_duration_seconds_sum", NULL, board->rounds_ms);
    tarn_buf_printf(out, "tarn_commit_duration_seconds_count %" PRId64 "\n", board->rounds);
}

static void add_tables(const tarn_board *board, tarn_buf *out)
{
#define AT(member) offsetof(tarn_table_tally, member)
    static const struct {
        family of;
        size_t offset;
        bool needs_commit, needs_survey;
    } rows[] = {
        {{"table_commits_total", "Commits of rows."}, .offset = AT(commits)},
        {{"table_rows_added_total", "Rows that they added."}, .offset = AT(rows_added)},
        {{"table_rows_removed_total", "Rows that they removed."}, .offset = AT(rows_removed)},
        {{"table_files_added_total", "Files that they added."}, .offset = AT(files_added)},
        {{"table_written_bytes_total", "The size of those files."}, .offset = AT(bytes_added)},
        {{"table_rejected_total", "Rejected rows that were meant for the table."}, .offset = AT(rejected)},
        {{"table_upkeep_failures_total", "Failed compactions and cleanings."}, .offset = AT(upkeep_failures)},
        {{"table_last_commit_time_seconds", "Since 1970."}, AT(last_commit_ms), .needs_commit = true},
        {{"table_data_files", "As upkeep last listed them."}, AT(files.data_files), .needs_survey = true},
        {{"table_small_files", "Those under 32 MiB."}, AT(files.small_files), .needs_survey = true},
        {{"table_change_files", "Delete files and logs."}, AT(files.change_files), .needs_survey = true},
        {{"table_size_bytes", "Of data and change files."}, AT(files.size_bytes), .needs_survey = true},
    };
#undef AT
    for (size_t i = 0; i < TARN_COUNT(rows); i++) {
        add_heading(out, rows[i].of, NULL);
        for (size_t place = 0; place < board->table_count; place++) {
            const tarn_table_tally *table = &board->tables[place];
            int64_t value;
            memcpy(&value, (const char *)table + rows[i].offset, sizeof value);
            if ((table->commits > 0 || !rows[i].needs_commit) &&
                (table->was_surveyed || !rows[i].needs_survey))
                add_sample(out, rows[i].of.name, table->name, value);
        }
    }
}

void tarn_metrics_write(const tarn_board *board, int64_t now_ms, tarn_buf *out)
{
    add_heading(out, (family){"info", "The version, and the name of the pipeline."}, NULL);
    add_label(out, "tarn_info{", "version", TARN_VERSION);
    add_label(out, ",", "group", board->group ? board->group : "");
    tarn_buf_text(out, "} 1\n");
    add_pipeline(board, now_ms, out);
    add_commit_times(board, out);
    add_tables(board, out);
}
