/* The table is opened afresh, since a writer knows neither other writers' commits nor earlier slices. */
#include "hudi/export.h"

#include "base/runtime.h"
#include "hudi/audit.h"
#include "hudi/instants.h"
#include "hudi/opening.h"
#include "hudi/schema.h"

enum {
    FIRST_PARTITION_ID = 1000
};

/* A wall clock is stored as if in UTC, which leaves its value as it is. */
static void take_stored_types(tarn_field *parent, const tarn_field *stored)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        tarn_field *field = &parent->children[i];
        const tarn_field *model = tarn_field_find(stored, field->id);
        TARN_ASSERT(model);
        if (field->type.kind != TARN_TIMESTAMP)
            field->type = model->type;
        take_stored_types(field, model);
    }
}

static bool add_columns(tarn_field *root, const tarn_field *from)
{
    bool ok = true;
    for (size_t i = 0; ok && i < from->child_count; i++) {
        const tarn_field *column = &from->children[i];
        ok = tarn_field_add(root, column->id, tarn_bytes_of(column->name), column->type) != NULL;
    }
    return ok;
}

static bool describe(const tarn_hudi_writer *writer, tarn_listing *out)
{
    const tarn_partition_spec *spec = &writer->base.spec;
    bool ok = tarn_schema_copy(&writer->base.schema, &out->schema) &&
              tarn_field_copy(&writer->stored, &out->stored);
    if (ok)
        take_stored_types(&out->schema.root, &out->stored);
    ok = ok && add_columns(&out->stored, &tarn_hudi_meta_fields) &&
         add_columns(&out->stored, &writer->derived);
    for (size_t i = 0; ok && i < spec->count; i++) {
        tarn_partition_field field = spec->fields[i];
        field.id = FIRST_PARTITION_ID + (int32_t)i;
        ok = tarn_partition_spec_add(&out->spec, field, tarn_bytes_of(field.name));
    }
    memcpy(out->version, writer->newest.text, sizeof out->version);
    out->version_count = (size_t)tarn_hudi_writer_settings(writer).retained_commits;
    return ok;
}

/* The oldest of the newest `count` commits. Cleaning spares the version before those that it retains, so this
 * one outlasts the next commit. */
static tarn_hudi_time oldest_retained(const tarn_hudi_timeline *timeline, size_t count)
{
    tarn_hudi_time oldest = {0};
    for (size_t i = timeline->count; count > 0 && i-- > 0;) {
        if (tarn_hudi_is_commit(&timeline->instants[i])) {
            oldest = timeline->instants[i].time;
            count--;
        }
    }
    return oldest;
}

static bool add_file(tarn_strings *list, const char *location, const tarn_hudi_file *file)
{
    char *uri = tarn_sprintf("%s/%s", location, file->path);
    bool ok = uri && tarn_strings_add(list, tarn_bytes_of(uri));
    tarn_free(uri);
    return ok;
}

static bool list_group(const tarn_hudi_group *group, const char *location, const tarn_hudi_time *oldest,
                       tarn_listing *out)
{
    bool ok = true;
    for (size_t i = 0; ok && i < group->slice_count; i++) {
        const tarn_hudi_time *end =
            i + 1 < group->slice_count ? &group->slices[i + 1].time : &group->replaced;
        if (group->slices[i].base && (!end->text[0] || tarn_hudi_time_compare(end, oldest) > 0))
            ok = add_file(end->text[0] ? &out->retained : &out->live, location, group->slices[i].base);
    }
    return ok;
}

/* To audit the whole timeline after each commit would cost more than the commit. Only where a retried task
 * has left two files of one time can an older commit change which files count. */
static tarn_status load_view(tarn_hudi_table *table, const tarn_hudi_time *oldest, tarn_error *err)
{
    tarn_hudi_view *view = &table->view;
    tarn_hudi_timeline audited = table->timeline;
    bool has_twins = false;
    tarn_status rc =
        tarn_hudi_view_load(table->location, &table->config, &table->timeline, table->as_of, view, err);
    for (size_t i = 0; i < view->group_count; i++)
        has_twins |= view->groups[i].file_count > view->groups[i].slice_count;
    for (; !has_twins && audited.count > 0 && tarn_hudi_time_compare(&audited.instants->time, oldest) < 0;
         audited.count--)
        audited.instants++;
    return rc == TARN_OK ? tarn_hudi_view_audit(view, &audited, err) : rc;
}

static tarn_status list_files(const tarn_hudi_writer *writer, tarn_hudi_table *table, tarn_listing *out,
                              tarn_error *err)
{
    tarn_hudi_time newest = tarn_hudi_newest_commit(&table->timeline);
    tarn_hudi_time oldest = oldest_retained(&table->timeline, out->version_count);
    if (table->config.merge_on_read)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the Hudi table is merge-on-read, and Iceberg's readers would miss what is in its "
                         "logs; give --format hudi");
    if (tarn_hudi_time_compare(&newest, &writer->newest) != 0)
        return tarn_fail(err, TARN_CONFLICT, "another writer committed while the table was being listed");
    tarn_status rc = load_view(table, &oldest, err);
    for (size_t i = 0; rc == TARN_OK && i < table->view.group_count; i++)
        rc = tarn_allocated(list_group(&table->view.groups[i], table->location, &oldest, out), err);
    return rc;
}

tarn_status tarn_hudi_export(tarn_table *table, tarn_listing *out, tarn_error *err)
{
    const char *location = ((tarn_hudi_writer *)table)->location;
    tarn_table *writer = NULL;
    tarn_hudi_table *reader = NULL;
    tarn_status rc = tarn_hudi_writer_open(table->storage, location, &writer, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(describe((tarn_hudi_writer *)writer, out), err);
    if (rc == TARN_OK)
        rc = tarn_hudi_table_open(table->storage, location, &reader, err);
    if (rc == TARN_OK)
        rc = list_files((tarn_hudi_writer *)writer, reader, out, err);
    tarn_table_free(reader ? &reader->base : NULL);
    tarn_table_free(writer);
    return rc;
}
