#include "api/option_value.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "api/nearest.h"
#include "model/message.h"
#include "model/number.h"

/* Leaves room to add an amount to a clock reading, or to another amount. */
#define MAX_AMOUNT (INT64_MAX / 4)

typedef struct unit {
    const char *name;
    int64_t factor;
} unit;

tarn_status tarn_option_choice(const char *text, const char *const *choices, int *out, tarn_error *err)
{
    tarn_nearest nearest = {.typed = text};
    for (int i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0) {
            *out = i;
            return TARN_OK;
        }
        tarn_nearest_consider(&nearest, choices[i]);
    }
    tarn_buf hint = {0};
    for (int i = 0; choices[i]; i++)
        tarn_buf_printf(&hint, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    if (nearest.best)
        tarn_buf_printf(&hint, "; did you mean %s?", nearest.best);
    tarn_error_set(err, TARN_MISUSE, "\"%.80s\" is not %s", text, tarn_buf_string(&hint));
    tarn_buf_dispose(&hint);
    return TARN_MISUSE;
}

tarn_status tarn_option_count(const char *text, int64_t least, int64_t most, int64_t *out, tarn_error *err)
{
    if (tarn_parse_integer(tarn_bytes_of(text), out) && *out >= least && *out <= most)
        return TARN_OK;
    return tarn_fail(err, TARN_MISUSE, "\"%.80s\" is not a whole number from %" PRId64 " to %" PRId64, text,
                     least, most);
}

static tarn_status read_amount(const char *text, const unit *units, const char *wanted, int64_t *out,
                               tarn_error *err)
{
    size_t digits = strspn(text, "0123456789");
    const char *suffix = text + digits + strspn(text + digits, " ");
    while (units->name && strcasecmp(suffix, units->name) != 0)
        units++;
    if (digits == 0 || !units->name)
        return tarn_fail(err, TARN_MISUSE, "\"%.80s\" is not %s", text, wanted);
    int64_t count;
    if (!tarn_parse_integer(tarn_bytes_over(text, digits), &count) || count > MAX_AMOUNT / units->factor)
        return tarn_fail(err, TARN_MISUSE, "\"%.80s\" is too large", text);
    if (count == 0)
        return tarn_fail(err, TARN_MISUSE, "it must be above zero");
    *out = count * units->factor;
    return TARN_OK;
}

tarn_status tarn_option_duration(const char *text, int64_t *out_ms, tarn_error *err)
{
    static const unit units[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}, {"d", 86400000}, {0}};
    return read_amount(text, units, "a duration such as 500ms, 60s, 5m or 1h", out_ms, err);
}

tarn_status tarn_option_age(const char *text, int64_t *out_ms, tarn_error *err)
{
    static const char *const zeros[] = {"0", "0ms", "0s", "0m", "0h", "0d", NULL};
    *out_ms = 0;
    return tarn_option_choice(text, zeros, &(int){0}, err) == TARN_OK
               ? TARN_OK
               : tarn_option_duration(text, out_ms, err);
}

tarn_status tarn_option_size(const char *text, int64_t *out_bytes, tarn_error *err)
{
    static const unit units[] = {
        {"", 1},         {"B", 1},         {"K", 1 << 10}, {"KB", 1 << 10}, {"KiB", 1 << 10}, {"M", 1 << 20},
        {"MB", 1 << 20}, {"MiB", 1 << 20}, {"G", 1 << 30}, {"GB", 1 << 30}, {"GiB", 1 << 30}, {0},
    };
    return read_amount(text, units, "a size such as 512M or 2G", out_bytes, err);
}

tarn_status tarn_option_list(const char *text, tarn_strings *list, tarn_error *err)
{
    for (const char *at = text;; at++) {
        at += strspn(at, " \t");
        tarn_bytes item = tarn_bytes_over(at, strcspn(at, ","));
        at += item.size;
        while (item.size > 0 && strchr(" \t", item.data[item.size - 1]))
            item.size--;
        if (item.size == 0)
            return tarn_fail(err, TARN_MISUSE, "\"%.80s\" has an empty item", text);
        if (!tarn_strings_add(list, item))
            return tarn_nomem(err);
        if (*at == '\0')
            return TARN_OK;
    }
}

static tarn_status read_to_end(FILE *file, tarn_buf *out, tarn_error *err)
{
    uint8_t piece[4096];
    for (size_t size = sizeof piece; size == sizeof piece;) {
        size = fread(piece, 1, sizeof piece, file);
        if (ferror(file))
            return tarn_fail(err, TARN_IO, "%s", strerror(errno));
        if (out->size + size > TARN_MAX_MESSAGE_BYTES)
            return tarn_fail(err, TARN_MISUSE, "it is larger than %d MiB", TARN_MAX_MESSAGE_BYTES >> 20);
        if (!tarn_buf_append(out, piece, size))
            return tarn_nomem(err);
    }
    return TARN_OK;
}

tarn_status tarn_option_file(const char *path, tarn_buf *out, tarn_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return tarn_fail(err, TARN_MISUSE, "cannot read %s: %s", path, strerror(errno));
    tarn_status rc = read_to_end(file, out, err);
    fclose(file);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "cannot read %s", path);
}
