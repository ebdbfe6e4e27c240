/* Times as generated messages and simulation files spell them. */
#pragma once

#include "base/buf.h"

/* "2024-05-06", the separator, "07:08:09". */
void tarn_time_text_s(int64_t since_1970_s, char separator, tarn_buf *out);
/* "2024-05-06T07:08:09.123Z" */
void tarn_time_text_ms(int64_t since_1970_ms, tarn_buf *out);
/* The same in the process's zone. The Z stays, as it does in json-data-generator. */
void tarn_time_text_local(int64_t since_1970_ms, tarn_buf *out);

/* An offset such as "-5_d", in y, d, h or m, added to `now_ms`. */
TARN_NODISCARD tarn_status tarn_time_parse_offset(const char *text, int64_t now_ms, int64_t *out_ms,
                                                  tarn_error *err);
/* An offset, "2024/05/06[T07:08:09]" in the process's zone, or what tarn_time_text_local writes. */
TARN_NODISCARD tarn_status tarn_time_parse_bound(const char *text, int64_t now_ms, int64_t *out_ms,
                                                 tarn_error *err);
