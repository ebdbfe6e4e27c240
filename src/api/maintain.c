/* tarn_run_maintain: compacts one table, cleans it, and gathers what was done as JSON. */
#include "api/maintain_text.h"
#include "api/outlet.h"
#include "api/request.h"
#include "base/runtime.h"
#include "base/utf8.h"
#include "catalog/json.h"
#include "maintain/compact.h"

typedef struct visit {
    tarn_request request;
    tarn_table_name name;
    tarn_table *table;
    const char *format;
    json_t *report;
    bool ran_out; /* The report lacks something. */
} visit;

/* A dry run leaves even a mirror that is behind as it is. */
static tarn_status open_named(visit *self, tarn_error *err)
{
    tarn_backend *backend = &self->request.backend;
    bool is_dry_run = self->request.cleaning.is_dry_run;
    backend->catalog->only_reads = is_dry_run;
    return tarn_backend_open_owner(backend, &self->name, is_dry_run ? backend->hudi : backend->mirrored,
                                   &self->table, &self->format, err);
}

static tarn_status open_path(visit *self, const char *path, tarn_error *err)
{
    tarn_table *readable = NULL;
    if (tarn_catalog_keeps_pointers(self->request.backend.catalog))
        return tarn_fail(err, TARN_MISUSE, "with this --catalog, give the table's name in place of a path");
    tarn_status rc = tarn_backend_open_path(&self->request.backend, path, NULL, &readable, err);
    tarn_table_free(readable);
    if (rc != TARN_OK && rc != TARN_NOT_FOUND)
        return rc;
    if (rc == TARN_NOT_FOUND)
        return tarn_fail(
            err, TARN_NOT_FOUND,
            "%s holds neither metadata/vN.metadata.json nor .hoodie; a table of another catalog can "
            "only be changed through that: give --catalog and its name",
            path);
    if ((rc = tarn_backend_enter_path(&self->request.backend, path, "hudi", &self->name, err)) == TARN_OK &&
        (rc = open_named(self, err)) != TARN_OK && (rc == TARN_NOT_FOUND || strstr(path, ".metadata.json")))
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "%s can be read, but to change a table tarn needs its folder, with "
                         "metadata/vN.metadata.json in it",
                         path);
    return rc;
}

static tarn_status open_table(visit *self, const char *table, tarn_error *err)
{
    tarn_error why;
    if (tarn_backend_is_path(table))
        return open_path(self, table, err);
    if (tarn_table_name_parse(table, &self->name, err) != TARN_OK)
        return err->status = TARN_MISUSE;
    tarn_status rc = open_named(self, err);
    /* A path needs no slash. If it is no path either, the name's failure is the one to report. */
    return rc == TARN_NOT_FOUND && open_path(self, table, &why) == TARN_OK ? TARN_OK : rc;
}

/* A file's name may be any bytes, and JSON's text may not. */
static json_t *path_json(const char *path)
{
    tarn_buf text = {0};
    bool is_text = tarn_utf8_valid(tarn_bytes_of(path));
    for (const char *at = path; *at; at++)
        tarn_buf_byte(&text, is_text || (uint8_t)*at < 0x80 ? (uint8_t)*at : '?');
    const char *string = tarn_buf_string(&text);
    json_t *json = text.failed ? NULL : json_string(string);
    tarn_buf_dispose(&text);
    return json;
}

static void add(visit *self, const char *list, json_t *item)
{
    self->ran_out |= !tarn_json_push(json_object_get(self->report, list), item);
}

static void note_chosen(void *context, const tarn_file_facts *file)
{
    add(context, "rewritten",
        json_pack("{so sI}", "path", path_json(file->path), "bytes", (json_int_t)file->size_bytes));
}

static void note_litter(void *context, const tarn_litter *litter)
{
    static const char *const kinds[TARN_LITTER_KIND_COUNT] = {[TARN_LITTER_DATA] = "data",
                                                              [TARN_LITTER_METADATA] = "metadata",
                                                              [TARN_LITTER_STATE] = "state",
                                                              [TARN_LITTER_ORPHAN] = "orphan"};
    json_t *name = path_json(litter->name);
    json_int_t size_bytes = litter->size_bytes;
    if (litter->spared)
        add(context, "kept",
            json_pack("{so sI so}", "path", name, "bytes", size_bytes, "reason", path_json(litter->spared)));
    else if (kinds[litter->kind])
        add(context, "removed",
            json_pack("{so sI ss}", "path", name, "bytes", size_bytes, "kind", kinds[litter->kind]));
    else
        add(context, litter->kind == TARN_LITTER_REF ? "expired_refs" : "expired_snapshots", name);
}

static tarn_status compact(visit *self, tarn_error *err)
{
    const tarn_compact_request request = {self->request.cleaning.is_dry_run, note_chosen, .context = self};
    tarn_compaction_report done;
    tarn_status rc = tarn_compact_table(self->table, &request, &done, err);
    // clang-format off
    self->ran_out |= json_object_set_new(self->report, "compaction", json_pack("{sI sI sI sI sI sI}",
        "data_files_removed", (json_int_t)done.data_files_removed,
        "data_files_added", (json_int_t)done.data_files_added,
        "change_files_removed", (json_int_t)done.change_files_removed,
        "change_files_added", (json_int_t)done.change_files_added,
        "bytes_removed", (json_int_t)done.bytes_removed, "bytes_added", (json_int_t)done.bytes_added)) != 0;
    // clang-format on
    return rc == TARN_OK ? rc : tarn_wrap(err, "compact %s", self->name.text);
}

static tarn_status clean(visit *self, tarn_error *err)
{
    tarn_cleaning *cleaning = &self->request.cleaning;
    cleaning->note = note_litter;
    cleaning->context = self;
    if (!cleaning->expires && !cleaning->removes_orphans)
        return TARN_OK;
    return tarn_table_clean(self->table, cleaning, NULL, err) == TARN_OK
               ? TARN_OK
               : tarn_wrap(err, "clean %s", self->name.text);
}

/* A table that cannot be compacted is still cleaned, and what was done is told whatever failed. */
static tarn_status work(visit *self, tarn_outlet *outlet, tarn_error *err)
{
    tarn_error later;
    // clang-format off
    self->report = json_pack("{ss ss sb sn s[] s[] s[] s[] s[]}",
        "table", self->name.text, "format", self->format, "dry_run", self->request.cleaning.is_dry_run,
        "compaction", "rewritten", "expired_refs", "expired_snapshots", "removed", "kept");
    // clang-format on
    tarn_status rc = !self->report ? tarn_nomem(err) : self->request.compacts ? compact(self, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = clean(self, err);
    else if (rc != TARN_NOMEM && clean(self, &later) == TARN_NOMEM)
        self->ran_out = true;
    if (rc == TARN_NOMEM || self->ran_out)
        return tarn_nomem(err);
    if (self->request.as_json)
        tarn_outlet_json(outlet, self->report);
    else
        tarn_maintain_text(self->report, rc == TARN_OK, &outlet->text);
    return tarn_outlet_flush(outlet, err) == TARN_OK ? rc : TARN_NOMEM;
}

tarn_status tarn_run_maintain(const tarn_options *options, const char *table, tarn_output_fn write,
                              void *context, tarn_error *err)
{
    visit self = {0};
    tarn_outlet outlet = {.write = write, .context = context};
    tarn_status rc = tarn_request_init(&self.request, options, TARN_MAINTAIN, err);
    if (rc == TARN_OK)
        rc = tarn_request_limit_process(&self.request, err);
    if (rc == TARN_OK)
        rc = open_table(&self, table, err);
    if (rc == TARN_OK)
        rc = work(&self, &outlet, err);
    tarn_buf_dispose(&outlet.text);
    json_decref(self.report);
    tarn_table_free(self.table);
    tarn_request_dispose(&self.request);
    return rc;
}
