#include "api/options.h"

#include "api/config.h"
#include "api/nearest.h"
#include "base/runtime.h"

static const char *command_name(unsigned commands)
{
    return commands == TARN_VERIFY    ? "verify"
           : commands == TARN_REPLAY  ? "replay"
           : commands & TARN_INGEST   ? "ingest"
           : commands & TARN_SCAN     ? "scan"
           : commands & TARN_SQL      ? "sql"
           : commands & TARN_GENERATE ? "generate"
           : commands & TARN_STATUS   ? "status"
                                      : "maintain";
}

static tarn_status find_command(const char *name, tarn_command *out, tarn_error *err)
{
    static const tarn_command commands[] = {TARN_INGEST, TARN_SCAN,     TARN_SQL,    TARN_MAINTAIN,
                                            TARN_STATUS, TARN_GENERATE, TARN_VERIFY, TARN_REPLAY};
    tarn_nearest nearest = {.typed = name};
    for (size_t i = 0; i < TARN_COUNT(commands); i++) {
        *out = commands[i];
        if (strcmp(name, command_name(*out)) == 0)
            return TARN_OK;
        tarn_nearest_consider(&nearest, command_name(*out));
    }
    if (nearest.best)
        return tarn_fail(err, TARN_MISUSE, "unknown command \"%.80s\"; did you mean %s?", name, nearest.best);
    return tarn_fail(err, TARN_MISUSE,
                     "unknown command \"%.80s\"; the commands are ingest, scan, sql, maintain, verify, "
                     "replay, status and generate, and the jobs Log2Hudi, Canal2Hudi and Debezium2Hudi",
                     name);
}

tarn_status tarn_options_new(const char *command, tarn_options **out, tarn_error *err)
{
    tarn_command found;
    *out = NULL;
    tarn_status rc = find_command(command, &found, err);
    if (rc != TARN_OK)
        return rc;
    if (!(*out = tarn_alloc(1, sizeof **out)))
        return tarn_nomem(err);
    (*out)->command = found;
    return TARN_OK;
}

void tarn_options_free(tarn_options *options)
{
    if (!options)
        return;
    tarn_free(options->settings);
    tarn_strings_dispose(&options->globs);
    tarn_arena_dispose(&options->arena);
    tarn_free(options);
}

const tarn_option_info *tarn_options_describe(const tarn_options *options, size_t index)
{
    for (const tarn_option *option = tarn_option_table; option->info.name; option++)
        if (tarn_option_serves(option, options->command) && index-- == 0)
            return &option->info;
    return NULL;
}

static const tarn_option *named(const char *name)
{
    for (const tarn_option *option = tarn_option_table; option->info.name; option++)
        if (strcmp(name, option->info.name) == 0)
            return option;
    return NULL;
}

static bool belongs(const tarn_options *options, const tarn_option *option, tarn_option_place place)
{
    if (!tarn_option_serves(option, options->command))
        return false;
    return place == TARN_AS_TABLE_KEY ? option->info.per_table : place == TARN_AS_FLAG || option->apply;
}

static tarn_status refuse_name(const tarn_options *options, const char *name, tarn_option_place place,
                               tarn_error *err)
{
    const char *kind = place == TARN_AS_FLAG ? "flag --" : "key ",
               *dashes = place == TARN_AS_FLAG ? "--" : "";
    const tarn_option *known = named(name);
    tarn_nearest nearest = {.typed = name};
    for (const tarn_option *option = tarn_option_table; option->info.name; option++)
        if (belongs(options, option, place))
            tarn_nearest_consider(&nearest, option->info.name);
    if (place == TARN_AS_KEY)
        tarn_nearest_consider(&nearest, TARN_TABLES_KEY);

    if (known && belongs(options, known, TARN_AS_KEY))
        return tarn_fail(err, TARN_MISUSE, "%s is for all tables; move it to the top level", name);
    if (nearest.best && (!known || nearest.distance == 1))
        return tarn_fail(err, TARN_MISUSE, "unknown %s%.80s; did you mean %s%s?", kind, name, dashes,
                         nearest.best);
    if (known && !tarn_option_serves(known, options->command))
        return tarn_fail(err, TARN_MISUSE, "%s%s is an option of tarn %s, not of tarn %s", dashes, name,
                         command_name(known->commands), command_name(options->command));
    return tarn_fail(err, TARN_MISUSE, "unknown %s%.80s; see tarn %s --help", kind, name,
                     command_name(options->command));
}

tarn_status tarn_options_find(const tarn_options *options, const char *name, tarn_option_place place,
                              const tarn_option **out, tarn_error *err)
{
    *out = named(name);
    return *out && belongs(options, *out, place) ? TARN_OK : refuse_name(options, name, place, err);
}

void tarn_flag_blame(const tarn_option_info *flag, tarn_error *err)
{
    if (flag->letter)
        tarn_error_prefix(err, "-%c (%s)", flag->letter, flag->name);
    else
        tarn_error_prefix(err, "--%s", flag->name);
}

tarn_status tarn_setting_blame(const tarn_setting *setting, tarn_error *err)
{
    const tarn_option_info *info = &setting->option->info;
    if (setting->job_flag) {
        tarn_flag_blame(setting->job_flag, err);
        return tarn_error_status(err);
    }
    if (setting->file)
        return tarn_wrap(err, "%s line %zu: %s", setting->file, setting->line, info->name);
    return info->letter ? tarn_wrap(err, "-%c", info->letter) : tarn_wrap(err, "--%s", info->name);
}

tarn_status tarn_options_add(tarn_options *options, tarn_setting setting, tarn_error *err)
{
    if (!setting.value || (!*setting.value && !setting.option->may_be_empty)) {
        tarn_error_set(err, TARN_MISUSE, "it needs a value");
        return tarn_setting_blame(&setting, err);
    }
    setting.value = tarn_arena_copy(&options->arena, tarn_bytes_of(setting.value));
    if (!setting.value || !TARN_RESERVE(options->settings, options->capacity, options->count + 1))
        return tarn_nomem(err);
    options->settings[options->count++] = setting;
    return TARN_OK;
}

const tarn_setting *tarn_options_last(const tarn_options *options, const tarn_option *option)
{
    const tarn_setting *last = NULL;
    for (size_t i = 0; i < options->count; i++) {
        const tarn_setting *setting = &options->settings[i];
        if (setting->option == option && setting->section == 0 && (!last || last->file || !setting->file))
            last = setting;
    }
    return last;
}

tarn_status tarn_options_set(tarn_options *options, const char *name, const char *value, tarn_error *err)
{
    size_t count = options->count, glob_count = options->globs.count;
    const tarn_option *option;
    tarn_status rc = tarn_options_find(options, name, TARN_AS_FLAG, &option, err);
    if (rc != TARN_OK)
        return rc;
    if (!option->apply && tarn_options_last(options, option))
        return tarn_fail(err, TARN_MISUSE, "only one configuration file can be given");
    rc = tarn_options_add(options, (tarn_setting){.option = option, .value = value}, err);
    if (rc == TARN_OK && !option->apply)
        rc = tarn_config_load(options, options->settings[count].value, err);
    if (rc != TARN_OK) { /* Half a file must not stay in force. */
        options->count = count;
        while (options->globs.count > glob_count)
            tarn_free(options->globs.items[--options->globs.count]);
    }
    return rc;
}

const char *tarn_options_get(const tarn_options *options, const char *name)
{
    const tarn_option *option = named(name);
    if (!option || !belongs(options, option, TARN_AS_FLAG))
        return NULL;
    const tarn_setting *last = tarn_options_last(options, option);
    return last ? last->value : option->info.default_value;
}
