/* The board in Prometheus's text format, version 0.0.4. */
#pragma once

#include "monitor/board.h"

void tarn_metrics_write(const tarn_board *board, int64_t now_ms, tarn_buf *out);
