/* The status page, and the JSON that it draws. */
#pragma once

#include "monitor/board.h"

/* page.html with its style and script. The build makes it. */
extern const unsigned char tarn_page_text[];

void tarn_page_write_json(const tarn_board *board, int64_t now_ms, tarn_buf *out);
/* The page holds the JSON of that moment, so that it is whole even when saved to a file. */
void tarn_page_write(const tarn_board *board, int64_t now_ms, tarn_buf *out);
