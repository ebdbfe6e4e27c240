#include "hudi/scan.h"

#include <stdlib.h>

#include "base/runtime.h"
#include "hudi/slice.h"

static int oldest_first(const void *left, const void *right)
{
    const tarn_hudi_group *a = *(const tarn_hudi_group *const *)left,
                          *b = *(const tarn_hudi_group *const *)right;
    int order = tarn_hudi_time_compare(&a->current.time, &b->current.time);
    return order ? order : (a > b) - (a < b);
}

static tarn_status scan_groups(const tarn_hudi_table *table, const tarn_hudi_group **groups, size_t count,
                               const tarn_scan *scan, tarn_error *err)
{
    const char *unmergeable = table->config.unmergeable;
    tarn_hudi_reading reading = {table->location, &table->config, &table->timeline, &table->base.schema.root,
                                 scan->columns,   table->as_of,   table->since,     .with_logs = false};
    for (size_t i = 0; i < count && !table->read_optimized; i++)
        reading.with_logs |= groups[i]->current.log_count > 0;
    if (reading.with_logs && unmergeable)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "merging logs is not supported with %s=%.200s; compact the table, or read it with "
                         "--read-optimized",
                         unmergeable, tarn_hudi_properties_get(&table->properties, unmergeable));
    bool stop = false;
    tarn_status rc = tarn_hudi_reading_prepare(&reading, err);
    for (size_t i = 0; rc == TARN_OK && !stop && i < count; i++) {
        tarn_locator first = (tarn_locator)(groups[i] - table->view.groups) << TARN_HUDI_ROW_BITS;
        rc = tarn_hudi_slice_scan(&reading, &groups[i]->current, first, scan->visit, scan->context, &stop,
                                  err);
    }
    tarn_hudi_reading_dispose(&reading);
    return rc;
}

tarn_status tarn_hudi_scan(tarn_hudi_table *table, const tarn_scan *scan, tarn_error *err)
{
    const tarn_hudi_view *view = &table->view;
    tarn_status rc = tarn_hudi_load_view(table, err);
    if (rc != TARN_OK)
        return rc;
    const tarn_hudi_group **groups = tarn_alloc(view->group_count, sizeof *groups);
    size_t count = 0;
    if (!groups)
        return tarn_nomem(err);
    for (size_t i = 0; i < view->group_count; i++)
        if (!view->groups[i].replaced.text[0])
            groups[count++] = &view->groups[i];
    qsort(groups, count, sizeof *groups, oldest_first);
    rc = scan_groups(table, groups, count, scan, err);
    tarn_free(groups);
    /* A file that was listed is gone, so a cleaner has passed this version. */
    return rc == TARN_NOT_FOUND ? (err->status = TARN_CONFLICT) : rc;
}
