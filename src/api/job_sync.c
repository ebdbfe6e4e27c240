#include "api/job_sync.h"

#include <strings.h>

#define HIVE_SYNC "hoodie.datasource.hive_sync."

static bool is_true(const char *value)
{
    return strcasecmp(value, "true") == 0;
}

bool tarn_job_sync_take(tarn_job_sync *sync, const char *key, const char *value)
{
    const struct {
        const char *key, **place;
    } known[] = {
        {HIVE_SYNC "enable", &sync->enable},     {HIVE_SYNC "mode", &sync->mode},
        {HIVE_SYNC "jdbcurl", &sync->url},       {HIVE_SYNC "username", &sync->user},
        {HIVE_SYNC "password", &sync->password}, {HIVE_SYNC "metastore.uris", &sync->metastore},
        {HIVE_SYNC "database", &sync->database}, {HIVE_SYNC "support_timestamp", &sync->timestamps},
    };
    for (size_t i = 0; i < TARN_COUNT(known); i++)
        if (strcmp(key, known[i].key) == 0)
            *known[i].place = value;
    if (strcmp(key, HIVE_SYNC "table") == 0 ||
        (strcmp(key, HIVE_SYNC "skip_ro_suffix") == 0 && is_true(value)))
        sync->renaming = key;
    if (strcmp(key, "hoodie.datasource.meta.sync.enable") != 0)
        return strncmp(key, HIVE_SYNC, strlen(HIVE_SYNC)) == 0;
    if (is_true(value))
        sync->enable = value;
    return true;
}

static const char *choose(tarn_job_draft *draft, const char *given, tarn_job_flag flag)
{
    draft->flag = TARN_JOB_HUDI_CONF;
    return given ? given : tarn_draft_take(draft, flag);
}

/* A password leaves the URL, which may be printed. */
static void translate_jdbc(tarn_job_draft *draft, const tarn_job_sync *given)
{
    const char *password = given->password, *url = choose(draft, given->url, TARN_JOB_JDBC_URL);
    const char *setting = strcasestr(url, ";password=");
    if (!url[0])
        tarn_draft_refuse(draft, "the sync mode jdbc needs a URL such as jdbc:hive2://host:10000");
    if (setting) {
        const char *value = strchr(setting, '=') + 1;
        size_t size = strcspn(value, ";");
        password = tarn_draft_text(draft, "%.*s", (int)size, value);
        url = tarn_draft_text(draft, "%.*s%s", (int)(setting - url), url, value + size);
    }
    tarn_draft_add(draft, "hive-sync", url);
    if (password && password[0])
        tarn_draft_add(draft, "hive-password", password);
    const char *user = choose(draft, given->user, TARN_JOB_JDBC_USER);
    if (user[0])
        tarn_draft_add(draft, "hive-user", user);
}

void tarn_job_sync_translate(tarn_job_draft *draft, const tarn_job_sync *given)
{
    if (!is_true(choose(draft, given->enable, TARN_JOB_SYNC_HIVE)))
        return;
    /* Spark's Log2Hudi ignored the mode. */
    bool is_bound_to_jdbc =
        draft->job->kind == TARN_LOG_JOB && tarn_job_value(draft->job, TARN_JOB_JDBC_URL)[0];
    const char *mode = choose(draft, given->mode, TARN_JOB_SYNC_MODE);
    if (is_bound_to_jdbc || strcasecmp(mode, "jdbc") == 0)
        translate_jdbc(draft, given);
    else if (strcasecmp(mode, "hms") == 0 || strcasecmp(mode, "hiveql") == 0)
        tarn_draft_add(draft, "hive-sync", choose(draft, given->metastore, TARN_JOB_METASTORE));
    else if (strcasecmp(mode, "glue") == 0)
        tarn_draft_add(draft, "hive-sync", "glue:");
    else
        tarn_draft_refuse(draft, "the sync mode \"%.80s\" is not hms, jdbc or glue", mode);

    draft->flag = TARN_JOB_HUDI_CONF;
    if (given->database)
        tarn_draft_add(draft, "hive-database", given->database);
    if (given->timestamps && is_true(given->timestamps))
        tarn_draft_add(draft, "hive-timestamps", "true");
    if (given->renaming)
        tarn_draft_refuse(draft, "%s is not supported: a table has its own name in Hive", given->renaming);
}
