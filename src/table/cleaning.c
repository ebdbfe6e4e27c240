#include "table/cleaning.h"

#include "storage/uri.h"

tarn_cleaning tarn_cleaning_defaults(tarn_cleaning_pace pace)
{
    return (tarn_cleaning){.pace = pace,
                           .expires = true,
                           .removes_orphans = true,
                           .keep_versions = -1,
                           .keep_age_ms = -1,
                           .grace_ms = TARN_GRACE_MS,
                           .orphan_age_ms = TARN_ORPHAN_AGE_MS};
}

void tarn_cleaning_note(const tarn_cleaning *cleaning, tarn_litter litter)
{
    if (cleaning->note)
        cleaning->note(cleaning->context, &litter);
}

tarn_status tarn_cleaning_remove(const tarn_cleaning *cleaning, tarn_storage *storage, tarn_litter file,
                                 tarn_error *err)
{
    tarn_status rc = cleaning->is_dry_run ? TARN_OK : tarn_storage_remove(storage, file.name, err);
    if (rc == TARN_OK)
        tarn_cleaning_note(cleaning, file);
    return rc;
}

static tarn_status remove_waiting(tarn_removals *self, tarn_error *err)
{
    tarn_status rc =
        tarn_storage_remove_all(self->storage, (const char *const *)self->uris.items, self->uris.count, err);
    for (size_t i = 0; rc == TARN_OK && i < self->uris.count; i++)
        tarn_cleaning_note(self->cleaning, self->files[i]);
    tarn_strings_dispose(&self->uris);
    return rc;
}

tarn_status tarn_removals_add(tarn_removals *removals, tarn_litter file, tarn_error *err)
{
    enum {
        MOST_WAITING = 1000
    };
    size_t count = removals->uris.count;
    if (removals->cleaning->is_dry_run || !tarn_uri_is_remote(file.name))
        return tarn_cleaning_remove(removals->cleaning, removals->storage, file, err);
    if (!TARN_RESERVE(removals->files, removals->capacity, count + 1) ||
        !tarn_strings_add(&removals->uris, tarn_bytes_of(file.name)))
        return tarn_nomem(err);
    file.name = removals->uris.items[count];
    removals->files[count] = file;
    return count + 1 < MOST_WAITING ? TARN_OK : remove_waiting(removals, err);
}

tarn_status tarn_removals_end(tarn_removals *removals, tarn_status rc, tarn_error *err)
{
    if (rc == TARN_OK)
        rc = remove_waiting(removals, err);
    tarn_strings_dispose(&removals->uris);
    tarn_free(removals->files);
    return rc;
}

tarn_status tarn_sweep_run(tarn_sweep *sweep, tarn_error *err)
{
    return sweep ? sweep->run(sweep, err) : TARN_OK;
}

void tarn_sweep_free(tarn_sweep *sweep)
{
    if (sweep)
        sweep->destroy(sweep);
}
