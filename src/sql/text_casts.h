/* Values to and from text as Spark's CAST has them, which is more lenient than tarn_value_parse. Times are in
 * UTC. */
#pragma once

#include "model/value.h"

typedef enum tarn_reading {
    TARN_READ,
    TARN_UNREADABLE, /* Spark gives NULL. */
    TARN_TOO_LARGE,
    TARN_IN_DOUBT, /* Spark may read it in a way that tarn lacks, such as a zone's name. */
} tarn_reading;

/* Reads a boolean, a number, a date or a timestamp of the type that `out` has. */
tarn_reading tarn_read_text(tarn_bytes text, tarn_value *out);
tarn_reading tarn_read_moment(tarn_bytes text, tarn_kind kind, int64_t *out);
/* Appends a primitive value that is not null. */
void tarn_write_text(const tarn_value *value, tarn_buf *out);
