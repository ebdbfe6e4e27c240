#include "maintain/compact.h"

#include "table/retry.h"

/* What is due in the version that a handle is on. A zeroed one may be disposed. */
typedef struct agenda {
    tarn_survey survey;
    tarn_choice choice;
} agenda;

static tarn_status agenda_init(agenda *self, tarn_table *table, tarn_zeal zeal, tarn_error *err)
{
    tarn_status rc = tarn_table_survey(table, &self->survey, err);
    if (self->survey.only_on_demand && zeal != TARN_ZEAL_FULL)
        return rc;
    return rc == TARN_OK ? tarn_allocated(tarn_choose_groups(&self->survey, zeal, &self->choice), err) : rc;
}

static void agenda_dispose(agenda *self)
{
    tarn_choice_dispose(&self->choice);
    tarn_survey_dispose(&self->survey);
}

static void count_files(const tarn_survey *survey, tarn_health *seen)
{
    for (size_t i = 0; i < survey->count; i++) {
        const tarn_file_facts *file = &survey->files[i];
        tarn_health_add_file(seen, file->kind == TARN_FILE_OF_ROWS, file->size_bytes);
        if (file->log_files > 0) {
            tarn_health_add_file(seen, false, file->log_bytes);
            seen->change_files += file->log_files - 1;
        }
    }
}

tarn_status tarn_compact_plan(tarn_table *table, tarn_zeal zeal, tarn_health *seen, tarn_compaction **out,
                              tarn_error *err)
{
    agenda due = {0};
    *out = NULL;
    tarn_status rc = agenda_init(&due, table, zeal, err);
    count_files(&due.survey, seen);
    if (rc == TARN_OK && due.choice.count > 0)
        rc = tarn_table_plan_compaction(table, due.choice.groups, tarn_choice_first_job(&due.choice), out,
                                        err);
    agenda_dispose(&due);
    return rc;
}

static void announce(const tarn_compact_request *request, const tarn_file_group *group,
                     tarn_compaction_report *report)
{
    for (const tarn_file_facts *file = group->files; file < group->files + group->count; file++) {
        if (request->chosen)
            request->chosen(request->context, file);
        report->data_files_removed += file->kind == TARN_FILE_OF_ROWS;
        report->change_files_removed += file->kind == TARN_FILE_OF_ROWS ? file->log_files : 1;
        report->bytes_removed = (int64_t)((uint64_t)report->bytes_removed + (uint64_t)file->size_bytes +
                                          (uint64_t)file->log_bytes);
    }
    report->groups++;
}

static tarn_status land(tarn_table *table, tarn_compaction *job, tarn_compaction_report *report,
                        tarn_error *err)
{
    bool rows_changed;
    for (int tries = 1;; tries++) {
        tarn_status rc = tarn_table_land(table, job, report, err);
        if (rc != TARN_CONFLICT || (rc = tarn_pause_before_try(tries, err)) != TARN_OK ||
            (rc = tarn_table_refresh(table, &rows_changed, err)) != TARN_OK)
            return rc;
    }
}

static void add_report(tarn_compaction_report *sum, const tarn_compaction_report *one)
{
    sum->version = one->groups > 0 ? one->version : sum->version;
    sum->groups += one->groups;
    sum->discarded_groups += one->discarded_groups;
    sum->data_files_removed += one->data_files_removed;
    sum->data_files_added += one->data_files_added;
    sum->change_files_removed += one->change_files_removed;
    sum->change_files_added += one->change_files_added;
    sum->bytes_removed += one->bytes_removed;
    sum->bytes_added += one->bytes_added;
}

/* `*is_last` tells that the job took all that was due. */
static tarn_status compact_once(tarn_table *table, const tarn_compact_request *request,
                                tarn_compaction_report *report, bool *is_last, tarn_error *err)
{
    static const atomic_bool never;
    agenda due = {0};
    tarn_compaction *job = NULL;
    tarn_compaction_report chosen = {0};

    tarn_status rc = agenda_init(&due, table, TARN_ZEAL_FULL, err);
    size_t count = rc != TARN_OK      ? 0
                   : request->dry_run ? due.choice.count
                                      : tarn_choice_first_job(&due.choice);
    *is_last = count == due.choice.count;
    for (size_t i = 0; i < count; i++)
        announce(request, &due.choice.groups[i], request->dry_run ? report : &chosen);
    if (count > 0 && !request->dry_run)
        rc = tarn_table_plan_compaction(table, due.choice.groups, count, &job, err);
    agenda_dispose(&due);
    if (job && (rc = tarn_compaction_run(job, &never, err)) == TARN_OK)
        rc = land(table, job, report, err);
    tarn_compaction_free(job);
    return rc;
}

tarn_status tarn_compact_table(tarn_table *table, const tarn_compact_request *request,
                               tarn_compaction_report *report, tarn_error *err)
{
    enum {
        MOST_SETBACKS = 3 /* Jobs that another writer overtook. */
    };
    tarn_status rc = TARN_OK;
    *report = (tarn_compaction_report){0};
    for (int setbacks = 0; rc == TARN_OK && setbacks < MOST_SETBACKS;) {
        tarn_compaction_report one = {0};
        bool is_last = false;
        rc = compact_once(table, request, &one, &is_last, err);
        if (rc == TARN_OK)
            add_report(report, &one);
        if (is_last && one.discarded_groups == 0)
            break;
        setbacks += is_last || one.groups == 0;
    }
    return rc;
}
