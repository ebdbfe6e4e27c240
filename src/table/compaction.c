#include "table/compaction.h"

#include "base/runtime.h"

tarn_file_facts *tarn_survey_add(tarn_survey *survey)
{
    return TARN_RESERVE(survey->files, survey->capacity, survey->count + 1) ? &survey->files[survey->count++]
                                                                            : NULL;
}

void tarn_survey_dispose(tarn_survey *survey)
{
    tarn_free(survey->files);
    *survey = (tarn_survey){0};
}

tarn_status tarn_table_survey(tarn_table *table, tarn_survey *out, tarn_error *err)
{
    if (!table->ops->survey || !table->exists || tarn_table_property(table, TARN_MIRROR_PROPERTY))
        return TARN_OK;
    return table->ops->survey(table, out, err);
}

tarn_status tarn_table_plan_compaction(tarn_table *table, const tarn_file_group *groups, size_t count,
                                       tarn_compaction **out, tarn_error *err)
{
    return table->ops->plan_compaction(table, groups, count, out, err);
}

tarn_status tarn_table_land(tarn_table *table, tarn_compaction *job, tarn_compaction_report *report,
                            tarn_error *err)
{
    *report = (tarn_compaction_report){0};
    return table->ops->land(table, job, report, err);
}

tarn_status tarn_compaction_run(tarn_compaction *job, const atomic_bool *cancelled, tarn_error *err)
{
    return job->ops->run(job, cancelled, err);
}

void tarn_compaction_free(tarn_compaction *job)
{
    if (job)
        job->ops->destroy(job);
}
