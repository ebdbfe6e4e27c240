/* JSON strings that are more than plain ASCII (RFC 8259, section 7). */
#include "base/utf8.h"
#include "json/reader.h"

static const char cut_short[] = "a string has no closing quote";

/* Reads "\uXXXX". Like the others here, a failure for lack of bytes moves to the end. */
static bool take_unit(tarn_json *in, uint32_t *unit)
{
    *unit = 0;
    for (size_t i = 0; i < 6; i++, in->at++) {
        if (in->at == in->end)
            return tarn_json_fail(in, cut_short);
        if (i < 2 ? *in->at != (uint8_t) "\\u"[i] : tarn_hex_digit(*in->at) < 0)
            return tarn_json_fail(in, i < 2 ? "a string has half of a surrogate pair"
                                            : "a \\u escape needs four hex digits");
        if (i >= 2)
            *unit = *unit << 4 | (uint32_t)tarn_hex_digit(*in->at);
    }
    return true;
}

static bool take_escape(tarn_json *in, uint32_t *code)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (in->end - in->at > 1 && in->at[1] != 'u') {
        const char *letter = memchr(letters, in->at[1], sizeof letters - 1);
        if (!letter)
            return tarn_json_fail(in, "a string has an unknown escape");
        *code = (uint8_t)meanings[letter - letters];
        in->at += 2;
        return true;
    }
    uint32_t low = 0;
    if (!take_unit(in, code))
        return false;
    if (*code < 0xD800 || *code >= 0xE000)
        return true;
    if (*code < 0xDC00 && !take_unit(in, &low))
        return false;
    if (low < 0xDC00 || low >= 0xE000) {
        in->at--;
        return tarn_json_fail(in, "a string has half of a surrogate pair");
    }
    *code = 0x10000 + ((*code - 0xD800) << 10) + (low - 0xDC00);
    return true;
}

static bool take_characters(tarn_json *in)
{
    while (in->at < in->end && *in->at >= 0x80) {
        uint32_t code;
        size_t left = (size_t)(in->end - in->at),
               size = tarn_utf8_decode(tarn_bytes_over(in->at, left), &code);
        if (size == 0 && left < 4 && in->end[-1] >= 0x80) {
            in->at = in->end;
            return tarn_json_fail(in, cut_short);
        }
        if (size == 0)
            return tarn_json_fail(in, "a string is not UTF-8");
        in->at += size;
    }
    return true;
}

bool tarn_json_string_rest(tarn_json *in, const uint8_t *start, tarn_json_token *out)
{
    bool escaped = false;
    for (uint32_t code; in->at < in->end; in->at = tarn_json_skip_plain(in->at, in->end)) {
        if (*in->at == '"') {
            *out = (tarn_json_token){TARN_JSON_STRING, escaped,
                                     tarn_bytes_over(start, (size_t)(in->at++ - start))};
            return true;
        }
        if (*in->at < ' ')
            return tarn_json_fail(in, "a string holds a raw control character");
        escaped |= *in->at == '\\';
        if (!(*in->at == '\\' ? take_escape(in, &code) : take_characters(in)))
            return false;
    }
    return tarn_json_fail(in, cut_short);
}

bool tarn_json_unescape(tarn_bytes text, tarn_buf *out)
{
    if (!tarn_buf_reserve(out, text.size)) /* No escape is shorter than what it means. */
        return false;
    for (tarn_json in = tarn_json_over(text); in.at < in.end;) {
        const uint8_t *escape = memchr(in.at, '\\', (size_t)(in.end - in.at)),
                      *stop = escape ? escape : in.end;
        tarn_buf_append(out, in.at, (size_t)(stop - in.at));
        in.at = stop;
        uint32_t code;
        if (escape) {
            bool checked_before = take_escape(&in, &code);
            TARN_ASSERT(checked_before);
            out->size += tarn_utf8_encode(code, out->data + out->size);
        }
    }
    return true;
}
