/* How AWS spells times, queries and members of JSON objects. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* As "2024-05-01T10:00:00.000Z", or with an offset, or with no zone for UTC. False for NULL too. */
bool tarn_aws_parse_time(const char *text, int64_t *out_ms);
/* Undoes percent-encoding. */
void tarn_aws_unescape(tarn_buf *out, tarn_bytes text, bool has_plus_for_space);
/* Appends "&name=value", escaped, and no "&" at the start or after a "?". Nothing if `value` is NULL. */
void tarn_aws_parameter(tarn_buf *query, const char *name, const char *value);
/* Ends a server's message where it starts to quote the secret, which may be NULL. */
void tarn_aws_cut_at(char *message, const char *secret);

/* NULL unless it is a string. */
static inline const char *tarn_aws_member(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}
