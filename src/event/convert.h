/* Turns one JSON value into a value of a column's type, exactly or not at all. */
#pragma once

#include "event/wire.h"
#include "model/value.h"
#include "model/zone.h"
#include "json/reader.h"

/* One thread at a time. Set the first two members and zero the rest. */
typedef struct tarn_converter {
    const tarn_zone *zone; /* Of timestamptz text with no offset. */
    bool from_database;    /* MySQL's zero dates are null. */
    tarn_buf text, bytes, digits, spelt, cast;
} tarn_converter;

void tarn_converter_dispose(tarn_converter *converter);
/* Whether the last conversion failed for want of memory. */
bool tarn_converter_starved(const tarn_converter *converter);

/* `token` is not null, and `type` is primitive. `wire` is NULL for a value that came with no type: then
 * binary is base64, an integer is a date in days or a timestamp in milliseconds, and a string column takes
 * any JSON. `out` borrows from the token or the converter. */
bool tarn_convert(tarn_converter *converter, const tarn_json_token *token, const tarn_wire *wire,
                  tarn_type type, tarn_value *out);

/* tarn_convert trusts that `type` was chosen for these values: it rounds a decimal into a float, reads "007"
 * as 7, and takes a number for a time. Where the source's type has merely drifted from the column's, the
 * first function says whether that can happen, and the second checks a converted value. */
bool tarn_convert_may_alter(const tarn_wire *wire, tarn_type type);
bool tarn_convert_is_faithful(tarn_converter *converter, const tarn_json_token *token, const tarn_wire *wire,
                              const tarn_value *value);

/* What to add to "does not fit TYPE", or "". `wire` may be NULL. */
const char *tarn_convert_hint(const tarn_json_token *token, const tarn_wire *wire, tarn_type type);
