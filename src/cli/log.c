#include "cli/log.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    MESSAGE_BYTES = 4096,
    LINE_BYTES = 8 * MESSAGE_BYTES, /* An escape takes six bytes. */
};

static bool is_json;

void cli_log_choose(const tarn_options *options)
{
    const char *format = tarn_options_get(options, "log-format");
    is_json = format && strcmp(format, "json") == 0;
}

bool cli_log_is_json(void)
{
    return is_json;
}

static json_t *timestamp(void)
{
    struct timespec now;
    struct tm parts;
    char text[sizeof "2000-01-01T00:00:00"] = "";
    if (clock_gettime(CLOCK_REALTIME, &now) != 0 || !gmtime_r(&now.tv_sec, &parts))
        return json_null();
    strftime(text, sizeof text, "%FT%T", &parts);
    return json_sprintf("%s.%03ldZ", text, now.tv_nsec / 1000000);
}

/* A message may quote an argument that is not UTF-8. Then it keeps only its ASCII. */
static json_t *string_of(const char *message)
{
    char plain[MESSAGE_BYTES];
    json_t *string = json_string(message);
    if (string)
        return string;
    snprintf(plain, sizeof plain, "%s", message);
    for (char *at = plain; *at; at++)
        if ((unsigned char)*at >= 0x80)
            *at = '?';
    return json_string(plain);
}

/* One write for each line, so that those of processes that share a log do not mix. */
static bool print_json(const char *level, const char *event, const char *message, json_t *details)
{
    char line[LINE_BYTES];
    json_t *entry = json_pack("{so ss ss so}", "time", timestamp(), "level", level, "event", event, "message",
                              string_of(message));
    bool is_whole = entry && (!details || json_object_update(entry, details) == 0);
    size_t size = is_whole ? json_dumpb(entry, line, sizeof line, JSON_COMPACT) : 0;
    json_decref(entry);
    if (size == 0 || size >= sizeof line)
        return false;
    line[size] = '\n';
    fwrite(line, 1, size + 1, stderr);
    return true;
}

/* Without the memory for JSON, text is better than silence. */
static void print(const char *level, const char *event, const char *prefix, const char *message,
                  json_t *details)
{
    if (!is_json || !print_json(level, event, message, details))
        fprintf(stderr, "%s%s\n", prefix, message);
    json_decref(details);
}

void cli_log_info(const char *event, const char *message, json_t *details)
{
    print("info", event, "", message, details);
}

void cli_log_warning(const char *message)
{
    print("warning", "warning", "tarn: warning: ", message, NULL);
}

void cli_log_error(const char *message)
{
    print("error", "error", "tarn: ", message, NULL);
}
