/* What an ingest shows on standard error: on a terminal one line that is redrawn, otherwise a line for each
 * commit; and a summary at the end. */
#pragma once

#include "tarn/tarn.h"

typedef struct cli_progress {
    bool redraws;
    bool showing; /* The cursor is at the end of a progress line. */
    double started_s, drawn_s;
    /* The rate is taken over the last whole second, or until then since the start. */
    double counted_s, rate;
    int64_t counted_messages;
} cli_progress;

void cli_progress_init(cli_progress *display);
void cli_progress_update(cli_progress *display, const tarn_progress *progress);
void cli_progress_commit(const cli_progress *display, const tarn_commit_event *commit);
/* Makes way for another line. */
void cli_progress_clear(cli_progress *display);
void cli_progress_summary(const cli_progress *display, const tarn_progress *totals,
                          const tarn_options *options);
