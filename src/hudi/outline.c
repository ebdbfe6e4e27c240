#include "hudi/outline.h"

#include "hudi/handle.h"
#include "hudi/keys.h"
#include "hudi/listing.h"

static tarn_status list_all(const tarn_hudi_table *table, tarn_strings *out, tarn_error *err)
{
    tarn_hudi_view view = {0};
    tarn_status rc = tarn_hudi_list_files(table->base.storage, table->location, &view, err);
    for (size_t i = 0; rc == TARN_OK && i < view.partitions.count; i++)
        rc = tarn_allocated(tarn_strings_add(out, tarn_bytes_of(view.partitions.items[i])), err);
    tarn_hudi_view_dispose(&view);
    return rc;
}

static tarn_status list_written(const tarn_hudi_timeline *timeline, const tarn_hudi_instant *commit,
                                tarn_strings *out, tarn_error *err)
{
    json_t *metadata = NULL, *stats;
    const char *path;
    tarn_status rc = tarn_hudi_timeline_read(timeline, commit, TARN_HUDI_COMPLETED, &metadata, err);
    json_object_foreach(json_object_get(metadata, "partitionToWriteStats"), path, stats)
    {
        if (rc == TARN_OK)
            rc = tarn_allocated(tarn_strings_add(out, tarn_bytes_of(path)), err);
    }
    json_decref(metadata);
    return rc;
}

static tarn_status list_partitions(const tarn_outline *self, const char *since, tarn_strings *out,
                                   tarn_error *err)
{
    const tarn_hudi_table *table = (const tarn_hudi_table *)self->table;
    const tarn_hudi_timeline *timeline = &table->timeline;
    tarn_hudi_time time;
    const tarn_hudi_instant *known = since && tarn_hudi_time_parse(tarn_bytes_of(since), &time)
                                         ? tarn_hudi_timeline_find(timeline, &time)
                                         : NULL;
    if (!known || !tarn_hudi_is_commit(known))
        return list_all(table, out, err);
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < timeline->count; i++) {
        const tarn_hudi_instant *other = &timeline->instants[i];
        /* Another writer's commit may have begun earlier, and ended later. */
        bool is_later = other > known || (other < known && other->modified_ms >= known->modified_ms);
        if (is_later && tarn_hudi_is_commit(other))
            rc = list_written(timeline, other, out, err);
    }
    return rc == TARN_CONFLICT ? list_all(table, out, err) : rc; /* It was archived meanwhile. */
}

tarn_status tarn_hudi_outline(tarn_storage *storage, const char *location, tarn_outline *out, tarn_error *err)
{
    tarn_hudi_table *table = NULL;
    tarn_status rc = tarn_hudi_table_open(storage, location, &table, err);
    if (rc != TARN_OK)
        return rc;
    *out = (tarn_outline){
        .table = &table->base,
        .partition_names = tarn_hudi_properties_text(&table->properties, TARN_HUDI_PARTITION_FIELDS),
        .has_logs = table->config.merge_on_read,
        .escapes_values = tarn_hudi_properties_flag(&table->properties, TARN_HUDI_URL_ENCODE),
        .list_partitions = list_partitions,
    };
    for (size_t i = 0; i < table->timeline.count; i++) {
        const tarn_hudi_instant *instant = &table->timeline.instants[i];
        if (tarn_hudi_is_commit(instant)) {
            memcpy(out->version, instant->time.text, sizeof out->version);
            memcpy(out->completion, instant->completion.text, sizeof out->completion);
        }
    }
    return TARN_OK;
}
