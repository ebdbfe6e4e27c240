#include "monitor/page.h"

#include <jansson.h>

#include "base/runtime.h"
#include "catalog/json.h"

enum {
    MOST_POINTS = 240,
};

/* Takes over both. NULL, for want of memory, is passed on. */
static json_t *append(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *number_if(bool is_known, int64_t value)
{
    return is_known ? json_integer(value) : json_null();
}

static json_t *point_of(tarn_sample sample, int64_t now_ms)
{
    return json_pack("[III]", (json_int_t)(now_ms - sample.at_ms), (json_int_t)sample.messages,
                     (json_int_t)sample.peak_lag);
}

/* Each point is its age in ms, the messages read until then, and the greatest lag since the point before. The
 * last is of this moment. */
static json_t *history_of(const tarn_board *board, int64_t now_ms)
{
    size_t kept = TARN_MIN(board->sample_count, TARN_BOARD_SAMPLES), step = (kept - 1) / MOST_POINTS + 1;
    json_t *list = json_array();
    int64_t peak_lag = 0;
    for (size_t i = board->sample_count - kept; i < board->sample_count; i++) {
        tarn_sample sample = board->samples[i % TARN_BOARD_SAMPLES];
        sample.peak_lag = peak_lag = TARN_MAX(peak_lag, sample.peak_lag);
        if (i % step == 0) {
            list = append(list, point_of(sample, now_ms));
            peak_lag = 0;
        }
    }
    peak_lag = TARN_MAX(TARN_MAX(peak_lag, board->peak_lag), board->totals.lag);
    return append(list, point_of((tarn_sample){now_ms, board->totals.messages, peak_lag}, now_ms));
}

static json_t *tables_of(const tarn_board *board, int64_t now_ms)
{
    json_t *list = json_array();
    for (size_t i = 0; i < board->table_count; i++) {
        const tarn_table_tally *table = &board->tables[i];
        /* clang-format off */
        list = append(list, json_pack("{ss ss sI sI sI so so so so}",
            "table", table->name,
            "health", tarn_board_table_health(board, table, now_ms),
            "rows_added", (json_int_t)table->rows_added,
            "rows_removed", (json_int_t)table->rows_removed,
            "rejected", (json_int_t)table->rejected,
            "last_commit_ms", number_if(table->commits > 0, table->last_commit_ms),
            "files", number_if(table->was_surveyed, table->files.data_files),
            "change_files", number_if(table->was_surveyed, table->files.change_files),
            "bytes", number_if(table->was_surveyed, table->files.size_bytes)));
        /* clang-format on */
    }
    return list;
}

/* The newest first. */
static json_t *rejects_of(const tarn_board *board)
{
    json_t *list = json_array();
    for (size_t back = 1; back <= TARN_MIN(board->reject_count, TARN_BOARD_REJECTS); back++) {
        const tarn_shown_reject *reject = &board->rejects[(board->reject_count - back) % TARN_BOARD_REJECTS];
        list = append(list, json_pack("{sI ss ss ss}", "time_ms", (json_int_t)reject->time_ms, "place",
                                      reject->place, "table", reject->target, "reason", reject->reason));
    }
    return list;
}

/* With every < escaped, no text of the user's can end the element that holds the JSON. */
static int collect(const char *text, size_t size, void *context)
{
    tarn_buf *out = context;
    for (const char *end = text + size; text < end; text++)
        if (*text == '<')
            tarn_buf_text(out, "\\u003c");
        else
            tarn_buf_byte(out, (uint8_t)*text);
    return out->failed ? -1 : 0;
}

void tarn_page_write_json(const tarn_board *board, int64_t now_ms, tarn_buf *out)
{
    tarn_json_use_runtime();
    /* clang-format off */
    json_t *status = json_pack("{ss ss? ss? ss sI sI sI sI sI sI sI sI so so so}",
        "version", TARN_VERSION,
        "group", board->group,
        "warehouse", board->warehouse,
        "state", tarn_board_state(board, now_ms),
        "time_ms", (json_int_t)tarn_now_ms(),
        "uptime_ms", (json_int_t)(now_ms - board->started_ms),
        "messages", (json_int_t)board->totals.messages,
        "rejected", (json_int_t)board->totals.rejected,
        "commits", (json_int_t)board->totals.commits,
        "lag", (json_int_t)board->totals.lag,
        "uncommitted", (json_int_t)board->waiting_messages,
        "overdue_ms", (json_int_t)tarn_board_overdue_ms(board, now_ms),
        "history", history_of(board, now_ms),
        "tables", tables_of(board, now_ms),
        "rejects", rejects_of(board));
    /* clang-format on */
    out->failed |= !status || json_dump_callback(status, collect, out, JSON_COMPACT) != 0;
    json_decref(status);
}

void tarn_page_write(const tarn_board *board, int64_t now_ms, tarn_buf *out)
{
    tarn_buf_text(out, (const char *)tarn_page_text);
    tarn_buf_text(out, "<script type=\"application/json\" id=\"status\">");
    tarn_page_write_json(board, now_ms, out);
    tarn_buf_text(out, "</script>\n");
}
