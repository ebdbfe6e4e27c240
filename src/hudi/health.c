#include "hudi/health.h"

#include <time.h>

#include "hudi/handle.h"
#include "hudi/instants.h"
#include "model/number.h"

static tarn_status count_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    (void)locators;
    (void)err;
    *(int64_t *)context += (int64_t)rows.count;
    *stop = false;
    return TARN_OK;
}

/* The reverse of tarn_hudi_time_at. */
static int64_t time_ms(const tarn_hudi_time *time, bool utc)
{
    struct tm parts = {.tm_isdst = -1};
    int64_t ms = 0;
    const char *rest = strptime(time->text, "%4Y%m%d%H%M%S", &parts);
    if (!rest || (*rest && !tarn_parse_integer(tarn_bytes_of(rest), &ms)))
        return 0;
    return (int64_t)(utc ? timegm(&parts) : mktime(&parts)) * 1000 + ms;
}

tarn_status tarn_hudi_measure(tarn_table *self, tarn_health *out, tarn_error *err)
{
    tarn_hudi_table *table = (tarn_hudi_table *)self;
    const tarn_scan scan = {.view = TARN_VIEW_COMMITTED,
                            .columns = &TARN_EMPTY_SCHEMA.root,
                            .visit = count_rows,
                            .context = &out->rows};
    tarn_status rc = tarn_hudi_load_view(table, err);
    for (size_t g = 0; rc == TARN_OK && g < table->view.group_count; g++) {
        const tarn_hudi_slice *slice = &table->view.groups[g].current;
        if (table->view.groups[g].replaced.text[0])
            continue;
        if (slice->base)
            tarn_health_add_file(out, true, (int64_t)slice->base->size);
        for (size_t i = 0; i < slice->log_count; i++)
            tarn_health_add_file(out, false, (int64_t)slice->logs[i].size);
    }
    for (size_t i = 0; i < table->timeline.count; i++)
        out->versions += tarn_hudi_is_commit(&table->timeline.instants[i]);
    tarn_hudi_time newest = tarn_hudi_newest_commit(&table->timeline);
    out->last_commit_ms = time_ms(&newest, table->config.utc);
    out->deleted_rows = out->change_files > 0 ? TARN_UNKNOWN : 0;
    return rc == TARN_OK ? tarn_table_scan(self, &scan, err) : rc;
}
