#include "aws/text.h"

#include <time.h>

#include "http/http.h"

enum {
    SECRET_START = 16 /* So much of a secret is enough to find it in a message. */
};

bool tarn_aws_parse_time(const char *text, int64_t *out_ms)
{
    struct tm time = {0}, zone = {0};
    int64_t fraction_ms = 0;
    const char *rest = text ? strptime(text, "%Y-%m-%d", &time) : NULL;
    if (!rest || (*rest != 'T' && *rest != ' ') || !(rest = strptime(rest + 1, "%H:%M:%S", &time)))
        return false;
    if (*rest == '.')
        for (int64_t unit_ms = 100; *++rest >= '0' && *rest <= '9'; unit_ms /= 10)
            fraction_ms += (*rest - '0') * unit_ms;
    if (*rest && strcmp(rest, "UTC") != 0 && (!(rest = strptime(rest, "%z", &zone)) || *rest))
        return false;
    *out_ms = ((int64_t)timegm(&time) - zone.tm_gmtoff) * 1000 + fraction_ms;
    return true;
}

void tarn_aws_unescape(tarn_buf *out, tarn_bytes text, bool has_plus_for_space)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        int high = byte == '%' && i + 2 < text.size ? tarn_hex_digit(text.data[i + 1]) : -1;
        int low = high >= 0 ? tarn_hex_digit(text.data[i + 2]) : -1;
        if (low >= 0) {
            byte = (uint8_t)(high * 16 + low);
            i += 2;
        } else if (byte == '+' && has_plus_for_space) {
            byte = ' ';
        }
        tarn_buf_byte(out, byte);
    }
}

void tarn_aws_parameter(tarn_buf *query, const char *name, const char *value)
{
    if (!value)
        return;
    bool is_first = query->size == 0 || query->data[query->size - 1] == '?';
    tarn_buf_printf(query, "%s%s=", is_first ? "" : "&", name);
    tarn_http_escape(query, tarn_bytes_of(value), "");
}

void tarn_aws_cut_at(char *message, const char *secret)
{
    char *found =
        secret && secret[0] ? memmem(message, strlen(message), secret, strnlen(secret, SECRET_START)) : NULL;
    if (found)
        *found = '\0';
}
