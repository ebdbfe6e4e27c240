#include "api/request.h"

#include "api/options.h"
#include "base/runtime.h"
#include "storage/scratch.h"

static tarn_status apply(tarn_request *request, const tarn_setting *setting, tarn_error *err)
{
    request->rule = &request->rules[setting->section];
    tarn_status rc = setting->option->apply(request, setting->value, err);
    if (rc == TARN_OK)
        return TARN_OK;
    if (rc == TARN_INVALID || rc == TARN_UNSUPPORTED) /* Here the input is an option. */
        err->status = TARN_MISUSE;
    return tarn_setting_blame(setting, err);
}

static tarn_status apply_option(tarn_request *request, const tarn_options *options, const tarn_option *option,
                                tarn_error *err)
{
    const tarn_setting *last = tarn_options_last(options, option);
    bool replaces_file = last && !last->file && !option->merges;
    tarn_status rc = TARN_OK;
    if (!last && option->info.default_value)
        rc = apply(request, &(tarn_setting){.option = option, .value = option->info.default_value}, err);
    for (size_t i = 0; rc == TARN_OK && i < options->count; i++) {
        const tarn_setting *setting = &options->settings[i];
        if (setting->option == option && setting->file && (setting->section > 0 || !replaces_file))
            rc = apply(request, setting, err);
    }
    for (size_t i = 0; rc == TARN_OK && i < options->count; i++)
        if (options->settings[i].option == option && !options->settings[i].file)
            rc = apply(request, &options->settings[i], err);
    return rc;
}

static tarn_status apply_options(tarn_request *request, const tarn_options *options, bool early,
                                 tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (const tarn_option *option = tarn_option_table; rc == TARN_OK && option->info.name; option++)
        if (tarn_option_serves(option, options->command) && option->apply && option->early == early)
            rc = apply_option(request, options, option, err);
    return rc;
}

tarn_status tarn_request_init(tarn_request *request, const tarn_options *options, tarn_command command,
                              tarn_error *err)
{
    *request = (tarn_request){.command = command,
                              .scan.limit = INT64_MAX,
                              .generate.count = TARN_ENDLESS,
                              .cleaning = tarn_cleaning_defaults(TARN_CLEAN_ALL),
                              .compacts = true};
    if (options->command != command)
        return tarn_fail(err, TARN_MISUSE, "these options were made for another command");
    size_t rule_count = options->globs.count + 1;
    if (!(request->rules = tarn_arena_alloc(&request->arena, rule_count, sizeof *request->rules)))
        return tarn_nomem(err);
    for (size_t i = 0; i < rule_count; i++) {
        request->rules[i].glob = i == 0 ? "*" : options->globs.items[i - 1];
        request->rules[i].columns = TARN_EMPTY_SCHEMA.root;
    }
    request->ingest.rules = request->rules;
    request->ingest.rule_count = rule_count;

    for (size_t i = 0; i < options->count; i++)
        request->backend.is_warehouse_named |=
            strcmp(options->settings[i].option->info.name, "warehouse") == 0;
    tarn_status rc = apply_options(request, options, true, err);
    const char *writes = command & TARN_INGEST ? request->format : command == TARN_MAINTAIN ? "hudi" : NULL;
    if (rc == TARN_OK && command != TARN_GENERATE)
        rc = tarn_backend_open(&request->backend, request->location, writes, err);
    return rc == TARN_OK ? apply_options(request, options, false, err) : rc;
}

tarn_status tarn_request_limit_process(const tarn_request *request, tarn_error *err)
{
    tarn_runtime_limit((size_t)request->threads, (size_t)request->memory_bytes);
    tarn_system_fit_allocator(tarn_memory_limit());
    return tarn_scratch_choose(request->cache_folder, err);
}

void tarn_request_dispose(tarn_request *request)
{
    for (size_t i = 0; i < request->ingest.rule_count; i++) {
        tarn_table_rule *rule = &request->rules[i];
        tarn_tailoring_dispose(&rule->tailoring);
        tarn_strings_dispose(&rule->key);
        tarn_partition_spec_dispose(&rule->partitioning);
        tarn_field_dispose(&rule->columns);
        tarn_strings_dispose(&rule->properties);
    }
    tarn_registry_free(request->ingest.registry);
    tarn_strings_dispose(&request->ingest.from);
    tarn_strings_dispose(&request->ingest.include);
    tarn_strings_dispose(&request->ingest.exclude);
    tarn_strings_dispose(&request->ingest.kafka_settings);
    tarn_positions_dispose(&request->ingest.start_offsets);
    tarn_strings_dispose(&request->scan.columns);
    tarn_strings_dispose(&request->scan.conditions);
    tarn_backend_dispose(&request->backend);
    tarn_arena_dispose(&request->arena);
    *request = (tarn_request){0};
}
