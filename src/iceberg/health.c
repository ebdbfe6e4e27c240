#include "iceberg/health.h"

#include "iceberg/commit.h"

/* The snapshot's summary would count deletes that apply to nothing, and equality deletes not at all. */
tarn_status tarn_iceberg_measure(tarn_table *self, tarn_health *out, tarn_error *err)
{
    tarn_iceberg_table *table = (tarn_iceberg_table *)self;
    const tarn_inventory *inventory = &table->inventory;
    tarn_status rc = tarn_iceberg_allow_for_expiry(table, tarn_iceberg_load_files(table, err), err);
    for (size_t i = 0; rc == TARN_OK && i < inventory->count; i++) {
        const tarn_data_file *file = inventory->files[i];
        if (!file)
            continue;
        int64_t deleted = (int64_t)tarn_bitset_count(&file->deleted);
        out->deleted_rows += deleted;
        if (__builtin_add_overflow(out->rows, file->stored.record_count - deleted, &out->rows))
            rc = tarn_fail(err, TARN_CORRUPT, "the table's files have impossible numbers of rows");
        tarn_health_add_file(out, true, file->stored.size_bytes);
    }
    for (size_t i = 0; i < inventory->delete_count; i++)
        tarn_health_add_file(out, false, tarn_content_file_size(&inventory->deletes[i].stored));
    out->versions = (int64_t)json_array_size(tarn_iceberg_member(&table->metadata, "snapshots"));
    out->last_commit_ms =
        tarn_json_integer(table->metadata.snapshot, "timestamp-ms",
                          tarn_json_integer(table->metadata.entry.metadata, "last-updated-ms", 0));
    return rc;
}
