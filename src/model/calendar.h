/* Dates and times in the proleptic Gregorian calendar, and their ISO 8601 text. */
#pragma once

#include "base/buf.h"

#define TARN_SECOND_US INT64_C(1000000)
#define TARN_HOUR_US (3600 * TARN_SECOND_US)
#define TARN_DAY_US (24 * TARN_HOUR_US)

typedef struct tarn_date {
    int32_t year, month, day;
} tarn_date;

/* A date with an optional time and UTC offset, as it was written. */
typedef struct tarn_moment {
    int64_t wall_us; /* Since 1970 on the writer's clock. */
    int64_t offset_us;
    bool has_offset;
} tarn_moment;

int64_t tarn_date_to_days(tarn_date date);
tarn_date tarn_date_from_days(int64_t days);

/* "2024-05-06", then optionally " 07:08[:09[.123]]" or the same after a T, then optionally "Z", " UTC" or an
 * offset. False for a day that does not exist, or a fraction finer than a microsecond. */
bool tarn_parse_moment(tarn_bytes text, tarn_moment *out);
/* "07:08[:09[.123]]", optionally with a "Z", below 24 hours. */
bool tarn_parse_time(tarn_bytes text, int64_t *out_us);
/* "Z", "+08", "+0800", "+08:00" or "+08:00:00". */
bool tarn_parse_offset(tarn_bytes text, int64_t *out_us);

void tarn_format_date(int64_t days, tarn_buf *out);
/* Both with six digits after the point. */
void tarn_format_time(int64_t time_us, tarn_buf *out);
void tarn_format_timestamp(int64_t since_1970_us, tarn_buf *out);
