#include "hudi/file_name.h"

#include "model/number.h"

static tarn_bytes between(const char *start, const char *end)
{
    return tarn_bytes_over(start, (size_t)(end - start));
}

static bool parse_log(const char *name, tarn_hudi_file_name *out)
{
    const char *log = strstr(name, ".log."), *time = log ? memrchr(name, '_', (size_t)(log - name)) : NULL;
    if (!time)
        return false;
    const char *version = log + strlen(".log."), *token = version + strspn(version, "0123456789");
    out->file_id = between(name, time);
    return tarn_hudi_time_parse(between(time + 1, log), &out->time) &&
           tarn_parse_integer(between(version, token), &out->log_version) &&
           token[strspn(token, "0123456789_-")] == '\0';
}

static bool parse_base(const char *name, tarn_hudi_file_name *out)
{
    const char *token = strchr(name, '_'), *time = strrchr(name, '_'), *dot = time ? strchr(time, '.') : NULL;
    if (!dot || token == time)
        return false;
    out->file_id = between(name, token);
    out->extension = tarn_bytes_of(dot + 1);
    return !strchr(dot + 1, '.') && tarn_hudi_time_parse(between(time + 1, dot), &out->time);
}

bool tarn_hudi_file_name_parse(const char *name, tarn_hudi_file_name *out)
{
    *out = (tarn_hudi_file_name){.is_log = name[0] == '.'};
    return (out->is_log ? parse_log(name + 1, out) : parse_base(name, out)) && out->file_id.size > 0;
}
