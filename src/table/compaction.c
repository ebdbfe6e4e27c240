#include "table/compaction.h"

#include "base/runtime.h"

tarn_file_facts *tarn_layout_add(tarn_layout *layout)
{
    return TARN_RESERVE(layout->files, layout->capacity, layout->count + 1) ? &layout->files[layout->count++]
                                                                            : NULL;
}

void tarn_layout_dispose(tarn_layout *layout)
{
    tarn_free(layout->files);
    tarn_arena_dispose(&layout->arena);
    *layout = (tarn_layout){0};
}

tarn_status tarn_table_survey(tarn_table *table, tarn_layout *out, tarn_error *err)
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
