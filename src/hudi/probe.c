/* Holds the keying against what the table stores. */
#include <inttypes.h>

#include "base/map.h"
#include "base/runtime.h"
#include "hudi/description.h"
#include "hudi/groups.h"
#include "hudi/layout.h"
#include "hudi/route.h"
#include "hudi/schema.h"

enum {
    MOST_PROBED_GROUPS = 16,
    MOST_PROBED_ROWS = 1024, /* Of one group. */
};

tarn_status tarn_hudi_check_buckets(const tarn_hudi_writer *writer, tarn_error *err)
{
    int64_t count = writer->keying.bucket_count;
    tarn_map seen = {0};
    tarn_buf place = {0};
    tarn_status rc = TARN_OK;
    for (size_t i = 0, other; rc == TARN_OK && i < writer->group_count; i++) {
        const tarn_hudi_live_group *group = writer->groups[i];
        if (tarn_hudi_group_is_new(group) || (count == 0 && group->bucket == TARN_HUDI_NO_BUCKET))
            continue;
        place.size = 0;
        tarn_buf_printf(&place, "%d/%s", group->bucket, group->partition);
        if (count == 0)
            rc = tarn_fail(err, TARN_MISUSE,
                           "the table has the bucket index; give --set " TARN_INDEX_PROPERTY
                           "=BUCKET, and what its "
                           "writer had for " TARN_HUDI_BUCKETS " and " TARN_HUDI_HASH_FIELDS);
        else if (group->bucket == TARN_HUDI_NO_BUCKET)
            rc = tarn_fail(err, TARN_MISUSE,
                           "the table was written without the bucket index, and that cannot change");
        else if (group->bucket >= count)
            rc = tarn_fail(err, TARN_MISUSE,
                           "the table has a bucket %d, so " TARN_HUDI_BUCKETS " cannot be %" PRId64,
                           group->bucket, count);
        else if (tarn_map_get(&seen, tarn_buf_bytes(&place), &other))
            rc = tarn_fail(err, TARN_CORRUPT, "the file groups %s and %s are of one bucket", group->file_id,
                           writer->groups[other]->file_id);
        else
            rc = tarn_allocated(!place.failed && tarn_map_put(&seen, tarn_buf_bytes(&place), i), err);
    }
    tarn_map_dispose(&seen);
    tarn_buf_dispose(&place);
    return rc;
}

typedef struct probe {
    tarn_hudi_writer *writer;
    const tarn_hudi_live_group *group;
    size_t groups_seen;
    bool fits_buckets[2]; /* By `hashes_name`. */
} probe;

static tarn_bytes stored_key(tarn_slice rows)
{
    return tarn_column_value(&rows.batch->children[TARN_HUDI_RECORD_KEY], tarn_slice_row(&rows, 0)).bytes;
}

/* Some releases of the complex generator spell a key of one column without its name, and no property says so.
 */
static void follow_key(tarn_hudi_keying *keying, tarn_bytes key)
{
    if (!keying->names_parts || keying->key.names.count != 1)
        return;
    tarn_bytes name = tarn_bytes_of(keying->key.names.items[0]);
    keying->names_parts = key.size > name.size && tarn_bytes_starts(key, name) && key.data[name.size] == ':';
}

static bool try_buckets(probe *self, tarn_slice rows)
{
    tarn_hudi_keying keying = self->writer->keying;
    uint32_t buckets[MOST_PROBED_ROWS];
    rows.count = TARN_MIN(rows.count, MOST_PROBED_ROWS);
    for (int way = 0; way < 2; way++) {
        keying.hashes_name = way;
        if (!tarn_hudi_find_buckets(&keying, rows, buckets))
            return false;
        for (size_t i = 0; i < rows.count; i++)
            self->fits_buckets[way] &= buckets[i] == (uint32_t)self->group->bucket;
    }
    return true;
}

static tarn_status compare(const char *what, tarn_bytes ours, tarn_bytes stored, tarn_error *err)
{
    if (tarn_bytes_equal(ours, stored))
        return TARN_OK;
    return tarn_fail(err, TARN_MISUSE,
                     "the settings give a stored row the %s \"%.*s\", and it has \"%.*s\"; give --set the "
                     "hoodie.datasource.write options that Spark had",
                     what, TARN_SHOW(ours), TARN_SHOW(stored));
}

static tarn_status check_first_row(const probe *self, tarn_slice rows, tarn_error *err)
{
    const tarn_hudi_writer *writer = self->writer;
    tarn_split split = {0};
    tarn_strings derived = {0};
    tarn_buf path = {0};
    tarn_column keys = {0};
    rows.count = 1;
    tarn_status rc = tarn_split_rows(&writer->base.schema, &writer->base.spec, &rows, 1, &split, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(
            tarn_hudi_place_tuple(writer, split.parts->tuple, &derived, &path) &&
                tarn_column_init(&keys, &tarn_hudi_meta_fields.children[TARN_HUDI_RECORD_KEY]) &&
                tarn_hudi_add_keys(&writer->keying, rows, &keys),
            err);
    if (rc == TARN_OK)
        rc = compare("key", tarn_column_value(&keys, 0).bytes, stored_key(rows), err);
    if (rc == TARN_OK)
        rc = compare("partition", tarn_buf_bytes(&path), tarn_bytes_of(self->group->partition), err);
    tarn_column_dispose(&keys);
    tarn_buf_dispose(&path);
    tarn_strings_dispose(&derived);
    tarn_split_dispose(&split);
    return rc;
}

static tarn_status probe_batch(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                               tarn_error *err)
{
    probe *self = context;
    (void)locators;
    *stop = true;
    if (self->groups_seen++ == 0)
        follow_key(&self->writer->keying, stored_key(rows));
    if (self->writer->keying.bucket_count > 0 && !try_buckets(self, rows))
        return tarn_nomem(err);
    return self->writer->version < TARN_HUDI_DESCRIBED_VERSION ? check_first_row(self, rows, err) : TARN_OK;
}

tarn_status tarn_hudi_probe_rows(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_hudi_keying *keying = &writer->keying;
    size_t wanted = keying->bucket_count > 0 || writer->version < TARN_HUDI_DESCRIBED_VERSION
                        ? MOST_PROBED_GROUPS
                        : keying->names_parts && keying->key.names.count == 1;
    probe self = {writer, .fits_buckets = {true, true}};
    tarn_field columns = tarn_hudi_carried_columns(&writer->stored, &writer->derived);
    const tarn_hudi_group_scan scan = {&columns, probe_batch, &self, .copy = NULL};

    tarn_status rc = tarn_allocated(columns.children != NULL, err);
    for (size_t i = 0; rc == TARN_OK && self.groups_seen < wanted && i < writer->group_count; i++)
        rc = tarn_hudi_scan_group(writer, self.group = writer->groups[i], &scan, &(bool){false}, err);
    tarn_free(columns.children);
    keying->hashes_name ^= !self.fits_buckets[keying->hashes_name];
    if (rc == TARN_OK && !self.fits_buckets[keying->hashes_name])
        return tarn_fail(err, TARN_MISUSE,
                         "the table's rows are not where %" PRIu32
                         " buckets would put them; give --set what its "
                         "writer had for " TARN_HUDI_BUCKETS " and " TARN_HUDI_HASH_FIELDS,
                         keying->bucket_count);
    return rc;
}
