#include "table/cleaning.h"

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

tarn_status tarn_sweep_run(tarn_sweep *sweep, tarn_error *err)
{
    return sweep ? sweep->run(sweep, err) : TARN_OK;
}

void tarn_sweep_free(tarn_sweep *sweep)
{
    if (sweep)
        sweep->destroy(sweep);
}
