#include "api/lake.h"

#include "base/runtime.h"

struct tarn_lake {
    tarn_options *options; /* Of "ingest", which takes them all. */
};

static const char *const lake_names[] = {"warehouse", "catalog", "catalog-property", "format",
                                         "threads",   "memory",  "cache-dir",        NULL};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

static tarn_status set_all(tarn_options *options, const char *const *settings, tarn_error *err)
{
    for (; settings && settings[0]; settings += 2)
        if (tarn_options_set(options, settings[0], settings[1], err) != TARN_OK)
            return tarn_error_status(err);
    return TARN_OK;
}

static tarn_status check_settings(const tarn_options *options, tarn_error *err)
{
    tarn_request request;
    for (size_t i = 0; i < options->count; i++)
        if (!is_among(options->settings[i].option->info.name, lake_names))
            return tarn_fail(err, TARN_MISUSE,
                             "%s is no setting of a lake; give it to the call that needs it",
                             options->settings[i].option->info.name);
    tarn_status rc = tarn_request_init(&request, options, TARN_INGEST, err);
    tarn_request_dispose(&request);
    return rc;
}

tarn_status tarn_lake_open(const char *const *settings, tarn_lake **out, tarn_error *err)
{
    tarn_lake *lake = tarn_alloc(1, sizeof *lake);
    tarn_status rc = lake ? tarn_options_new("ingest", &lake->options, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = set_all(lake->options, settings, err);
    if (rc == TARN_OK)
        rc = check_settings(lake->options, err);
    if (rc != TARN_OK)
        tarn_lake_free(lake);
    *out = rc == TARN_OK ? lake : NULL;
    return rc;
}

void tarn_lake_free(tarn_lake *lake)
{
    if (lake)
        tarn_options_free(lake->options);
    tarn_free(lake);
}

/* Only an ingest knows the format "both". Readers find such a table without being told. */
static bool takes(const tarn_options *options, const tarn_setting *setting)
{
    return tarn_option_serves(setting->option, options->command) &&
           (options->command == TARN_INGEST || strcmp(setting->option->info.name, "format") != 0 ||
            strcmp(setting->value, "both") != 0);
}

tarn_status tarn_lake_options(const tarn_lake *lake, const char *command, const char *const *settings,
                              tarn_options **out, tarn_error *err)
{
    tarn_status rc = tarn_options_new(command, out, err);
    for (size_t i = 0; rc == TARN_OK && i < lake->options->count; i++)
        if (takes(*out, &lake->options->settings[i]))
            rc = tarn_options_add(*out, lake->options->settings[i], err);
    return rc == TARN_OK ? set_all(*out, settings, err) : rc;
}

tarn_status tarn_lake_refuse(const tarn_options *options, const char *const *names, tarn_error *err)
{
    for (size_t i = 0; i < options->count; i++)
        if (is_among(options->settings[i].option->info.name, names))
            return tarn_fail(err, TARN_MISUSE, "%s does not apply to an Arrow stream",
                             options->settings[i].option->info.name);
    return TARN_OK;
}
