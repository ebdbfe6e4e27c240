#include "api/job_draft.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/runtime.h"

#define PLAIN_NAME "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

const char *tarn_draft_take(tarn_job_draft *draft, tarn_job_flag flag)
{
    draft->flag = flag;
    return tarn_job_value(draft->job, flag);
}

bool tarn_draft_take_boolean(tarn_job_draft *draft, tarn_job_flag flag)
{
    const char *value = tarn_draft_take(draft, flag);
    if (strcasecmp(value, "true") != 0 && strcasecmp(value, "false") != 0)
        tarn_draft_refuse(draft, "\"%.80s\" is neither true nor false", value);
    return strcasecmp(value, "true") == 0;
}

void tarn_draft_check(tarn_job_draft *draft, tarn_status rc, const tarn_error *why)
{
    if (rc == TARN_OK || draft->failed)
        return;
    draft->failed = true;
    tarn_error_set(draft->err, rc == TARN_NOMEM ? rc : TARN_MISUSE, "%s", why->message);
    tarn_flag_blame(tarn_job_flag_info(draft->flag), draft->err);
}

void tarn_draft_refuse(tarn_job_draft *draft, const char *format, ...)
{
    tarn_error why;
    va_list args;
    va_start(args, format);
    vsnprintf(why.message, sizeof why.message, format, args);
    va_end(args);
    tarn_draft_check(draft, TARN_MISUSE, &why);
}

static bool allocated(tarn_job_draft *draft, bool ok)
{
    tarn_error why;
    tarn_draft_check(draft, tarn_allocated(ok, &why), &why);
    return ok;
}

const char *tarn_draft_text(tarn_job_draft *draft, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = tarn_arena_alloc(&draft->options->arena, size, 1);
    if (!allocated(draft, text != NULL))
        return "";
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

const char *tarn_draft_quote(tarn_job_draft *draft, const char *name)
{
    const char *quote = !name[strspn(name, PLAIN_NAME)] ? "" : strchr(name, '`') ? "\"" : "`";
    if (!name[0] || (quote[0] && strchr(name, quote[0])))
        tarn_draft_refuse(draft, "\"%.80s\" cannot name a column", name);
    return tarn_draft_text(draft, "%s%s%s", quote, name, quote);
}

void tarn_draft_add(tarn_job_draft *draft, const char *option, const char *value)
{
    tarn_setting setting = {
        .value = value, .section = draft->section, .job_flag = tarn_job_flag_info(draft->flag)};
    draft->failed =
        draft->failed ||
        tarn_options_find(draft->options, option, TARN_AS_FLAG, &setting.option, draft->err) != TARN_OK ||
        tarn_options_add(draft->options, setting, draft->err) != TARN_OK;
}

void tarn_draft_set(tarn_job_draft *draft, const char *key, const char *value)
{
    const char *pair = tarn_draft_text(draft, "%s=%s", key, value);
    for (size_t i = 0; !draft->failed && i < draft->options->count; i++) {
        tarn_setting *setting = &draft->options->settings[i];
        if (setting->section == draft->section && setting->option->pairs &&
            strncmp(setting->value, pair, strlen(key) + 1) == 0) {
            setting->value = pair;
            setting->job_flag = tarn_job_flag_info(draft->flag);
            return;
        }
    }
    tarn_draft_add(draft, "set", pair);
}

static void add_literal(tarn_buf *glob, const char *text)
{
    for (; *text; text++) {
        if (strchr("*?[", *text))
            tarn_buf_printf(glob, "[%c]", *text);
        else
            tarn_buf_printf(glob, "%s%c", *text == '\\' ? "\\" : "", *text);
    }
}

static bool has_outer_space(const char *name)
{
    return name[0] == ' ' || name[strlen(name) - 1] == ' ';
}

void tarn_draft_begin_table(tarn_job_draft *draft, const char *database, const char *table)
{
    tarn_strings *globs = &draft->options->globs;
    tarn_table_name name;
    tarn_error why;
    tarn_buf glob = {0};

    tarn_draft_check(draft, tarn_table_name_init(&name, tarn_bytes_of(database), tarn_bytes_of(table), &why),
                     &why);
    if (draft->failed)
        return;
    if (strchr(name.text, ','))
        tarn_draft_refuse(draft, "the name %s has a comma; give each table its own entry", name.text);
    if (has_outer_space(database) || has_outer_space(table))
        tarn_draft_refuse(draft, "\"%s\" would match no table, because of a space around a name", name.text);
    add_literal(&glob, name.text);
    const char *text = tarn_buf_string(&glob);
    for (size_t i = 0; i < globs->count; i++)
        if (strcmp(globs->items[i], text) == 0)
            tarn_draft_refuse(draft, "%s is listed twice", name.text);
    allocated(draft, !glob.failed && tarn_strings_add(globs, tarn_bytes_of(text)));
    draft->section = 0;
    tarn_draft_add(draft, "include", text);
    draft->section = globs->count;
    tarn_buf_dispose(&glob);
}
