#include "table/table.h"

tarn_status tarn_refuse_write(tarn_error *err)
{
    return tarn_fail(err, TARN_UNSUPPORTED, "the table is open only for reading");
}

tarn_status tarn_format_open(tarn_format *format, const tarn_table_name *name, tarn_write_mode mode,
                             tarn_table **out, tarn_error *err)
{
    return format->ops->open(format, name, mode, out, err);
}

tarn_status tarn_format_open_path(tarn_format *format, const char *location, tarn_table **out,
                                  tarn_error *err)
{
    return format->ops->open_path(format, location, out, err);
}

tarn_status tarn_format_create(tarn_format *format, const tarn_table_name *name,
                               const tarn_table_definition *definition, tarn_write_mode mode,
                               tarn_table **out, tarn_error *err)
{
    return format->ops->create(format, name, definition, mode, out, err);
}

tarn_status tarn_format_check_property(tarn_format *format, const char *key, const char *value,
                                       tarn_error *err)
{
    return format->ops->check_property(format, key, value, err);
}

tarn_status tarn_format_mirror(tarn_format *format, const tarn_table_name *name, tarn_table *original,
                               tarn_error *err)
{
    return format->ops->mirror(format, name, original, err);
}

static tarn_status refuse_for(const tarn_format *format, const char *what, tarn_error *err)
{
    return tarn_fail(err, TARN_UNSUPPORTED, "%s tables of the format %s is not supported", what,
                     format->name);
}

tarn_status tarn_format_list(tarn_format *format, const char *database, tarn_strings *out, tarn_error *err)
{
    return format->ops->list ? format->ops->list(format, database, out, err)
                             : refuse_for(format, "listing", err);
}

tarn_status tarn_format_drop(tarn_format *format, const tarn_table_name *name, bool purge, tarn_error *err)
{
    return format->ops->drop ? format->ops->drop(format, name, purge, err)
                             : refuse_for(format, "dropping", err);
}

tarn_status tarn_format_rename(tarn_format *format, const tarn_table_name *from, const tarn_table_name *to,
                               tarn_error *err)
{
    return format->ops->rename ? format->ops->rename(format, from, to, err)
                               : refuse_for(format, "renaming", err);
}

void tarn_format_free(tarn_format *format)
{
    if (format)
        format->ops->destroy(format);
}

tarn_status tarn_table_scan(tarn_table *table, const tarn_scan *scan, tarn_error *err)
{
    return table->ops->scan(table, scan, err);
}

tarn_status tarn_table_travel(tarn_table *table, tarn_version version, tarn_error *err)
{
    if (!table->ops->travel)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the table is open for writing; open it by its path to read an earlier version");
    return table->ops->travel(table, version, err);
}

tarn_status tarn_table_narrow(tarn_table *table, tarn_narrowing narrowing, tarn_error *err)
{
    if (!table->ops->narrow)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "this is only for Hudi tables, and the table is not read as one");
    return table->ops->narrow(table, narrowing, err);
}

const char *tarn_table_property(const tarn_table *table, const char *key)
{
    return table->ops->property(table, key);
}

tarn_status tarn_table_set_property(tarn_table *table, const char *key, const char *value, tarn_error *err)
{
    return table->ops->set_property ? table->ops->set_property(table, key, value, err)
                                    : tarn_refuse_write(err);
}

tarn_status tarn_table_identify(tarn_table *table, const tarn_identity *identity, tarn_error *err)
{
    return table->ops->identify ? table->ops->identify(table, identity, err) : TARN_OK;
}

tarn_status tarn_table_alter(tarn_table *table, const tarn_schema *schema, tarn_error *err)
{
    return table->ops->alter ? table->ops->alter(table, schema, err) : tarn_refuse_write(err);
}

tarn_status tarn_table_write(tarn_table *table, const tarn_slice *slices, size_t count,
                             tarn_locator *locators, tarn_error *err)
{
    return table->ops->write ? table->ops->write(table, slices, count, locators, err)
                             : tarn_refuse_write(err);
}

tarn_status tarn_table_stow(tarn_table *table, const tarn_slice *slices, size_t count, tarn_locator *locators,
                            tarn_error *err)
{
    table->is_stowing = true;
    tarn_status rc = tarn_table_write(table, slices, count, locators, err);
    table->is_stowing = false;
    return rc;
}

tarn_status tarn_table_remove(tarn_table *table, tarn_locator row, tarn_error *err)
{
    return table->ops->remove ? table->ops->remove(table, row, err) : tarn_refuse_write(err);
}

void tarn_table_save_claims(const tarn_table *table, tarn_buf *out)
{
    table->ops->save_claims(table, out);
}

tarn_status tarn_table_reclaim(tarn_table *table, tarn_bytes saved, bool *taken, tarn_error *err)
{
    return table->ops->reclaim ? table->ops->reclaim(table, saved, taken, err) : tarn_refuse_write(err);
}

tarn_status tarn_table_truncate(tarn_table *table, tarn_error *err)
{
    return table->ops->truncate ? table->ops->truncate(table, err) : tarn_refuse_write(err);
}

tarn_status tarn_table_commit(tarn_table *table, const char *state, tarn_commit_report *report,
                              tarn_error *err)
{
    return table->ops->commit ? table->ops->commit(table, state, report, err) : tarn_refuse_write(err);
}

tarn_status tarn_table_refresh(tarn_table *table, bool *rows_changed, tarn_error *err)
{
    return table->ops->refresh ? table->ops->refresh(table, rows_changed, err) : tarn_refuse_write(err);
}

tarn_status tarn_table_size(tarn_table *table, int64_t *out, tarn_error *err)
{
    return table->ops->size(table, out, err);
}

tarn_status tarn_table_state(tarn_table *table, const char **out, tarn_error *err)
{
    return table->ops->state ? table->ops->state(table, out, err) : tarn_refuse_write(err);
}

tarn_status tarn_table_list(tarn_table *table, tarn_listing *out, tarn_error *err)
{
    return table->ops->list(table, out, err);
}

tarn_status tarn_table_amend(tarn_table *table, const tarn_amendment *amendment, tarn_error *err)
{
    return table->ops->amend ? table->ops->amend(table, amendment, err) : tarn_refuse_write(err);
}

tarn_status tarn_table_commit_metadata(tarn_table *table, tarn_error *err)
{
    return table->ops->commit_metadata ? table->ops->commit_metadata(table, err) : tarn_refuse_write(err);
}

tarn_status tarn_table_measure(tarn_table *table, tarn_health *out, tarn_error *err)
{
    *out = (tarn_health){0};
    return table->ops->measure ? table->ops->measure(table, out, err)
                               : tarn_fail(err, TARN_UNSUPPORTED, "this kind of table has no status");
}

tarn_status tarn_table_clean(tarn_table *table, const tarn_cleaning *cleaning, tarn_sweep **rest,
                             tarn_error *err)
{
    tarn_sweep *sweep = NULL;
    tarn_status rc =
        table->ops->clean && table->exists ? table->ops->clean(table, cleaning, &sweep, err) : TARN_OK;
    if (rest) {
        *rest = sweep;
        return rc;
    }
    if (rc == TARN_OK)
        rc = tarn_sweep_run(sweep, err);
    tarn_sweep_free(sweep);
    return rc;
}

tarn_status tarn_table_describe(tarn_table *table, tarn_description *out, tarn_error *err)
{
    *out = (tarn_description){.format = "", .location = "", .version = -1};
    return table->ops->describe ? table->ops->describe(table, out, err) : TARN_OK;
}

tarn_status tarn_table_inspect(tarn_table *table, const char *name, tarn_table **out, tarn_error *err)
{
    if (!table->ops->inspect)
        return tarn_fail(err, TARN_NOT_FOUND, "only an Iceberg table has metadata tables such as snapshots");
    return table->ops->inspect(table, name, out, err);
}

tarn_status tarn_table_was_altered(tarn_table *table, bool *out, tarn_error *err)
{
    *out = false;
    return table->ops->was_altered ? table->ops->was_altered(table, out, err) : TARN_OK;
}

tarn_status tarn_table_check_mirror(const tarn_table *table, tarn_error *err)
{
    if (tarn_table_property(table, TARN_MIRROR_PROPERTY))
        return TARN_OK;
    return tarn_fail(
        err, TARN_UNSUPPORTED,
        "it is an Iceberg table with files of its own, which cannot become a Hudi table's mirror; "
        "give --format iceberg, or another warehouse");
}

void tarn_table_free(tarn_table *table)
{
    if (table)
        table->ops->destroy(table);
}

bool tarn_locators_reach(tarn_locators list, tarn_locator first, uint64_t count)
{
    size_t low = 0, high = list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list.items[middle] < first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < list.count && list.items[low] - first < count;
}
