/* UTF-8 by code point (RFC 3629), whatever the process's locale. */
#pragma once

#include "base/core.h"

/* The size of the character that `text` starts with, or 0 if it is malformed or `text` is empty. */
size_t tarn_utf8_decode(tarn_bytes text, uint32_t *code);
/* Writes 1 to 4 bytes and returns how many. */
size_t tarn_utf8_encode(uint32_t code, uint8_t out[4]);
bool tarn_utf8_valid(tarn_bytes text);
/* The first `count` characters of valid text, or all of it. */
tarn_bytes tarn_utf8_prefix(tarn_bytes text, size_t count);
/* A letter's simple upper or lower case. Any other character stays as it is. */
uint32_t tarn_unicode_case(uint32_t code, bool to_upper);
/* Whether two names differ at most in case, as Spark and Hive compare them. */
bool tarn_utf8_same_name(tarn_bytes a, tarn_bytes b);
