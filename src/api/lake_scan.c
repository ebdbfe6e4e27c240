/* A lake's scans and plans: a selection, as an Arrow stream. */
#include "api/lake.h"
#include "api/selection.h"
#include "arrow/outlet.h"

typedef tarn_status (*pour_fn)(tarn_selection *selection, tarn_arrow_outlet *outlet, tarn_error *err);

typedef struct call {
    const tarn_lake *lake;
    const char *table;
    const char *const *settings;
    pour_fn pour;
} call;

// NOLINTNEXTLINE(readability-non-const-parameter): it is a tarn_selected_fn.
static tarn_status put_rows(void *outlet, const tarn_column *const *columns, tarn_slice rows, bool *stop,
                            tarn_error *err)
{
    (void)stop;
    return tarn_arrow_put(outlet, columns, rows, err);
}

static tarn_status pour_rows(tarn_selection *selection, tarn_arrow_outlet *outlet, tarn_error *err)
{
    tarn_field columns = {.type.kind = TARN_STRUCT, .child_count = selection->count};
    if (!(columns.children = tarn_arena_alloc(&selection->request.arena, selection->count, sizeof columns)))
        return tarn_nomem(err);
    for (size_t i = 0; i < selection->count; i++) {
        columns.children[i] = *selection->headings[i].field;
        columns.children[i].name = (char *)selection->headings[i].name;
    }
    tarn_status rc = tarn_arrow_begin(outlet, &columns, err);
    return rc == TARN_OK ? tarn_selection_read(selection, put_rows, outlet, NULL, err) : rc;
}

static bool add_lines(tarn_column *column, tarn_bytes text)
{
    for (const uint8_t *end; text.size > 0 && (end = memchr(text.data, '\n', text.size));) {
        size_t size = (size_t)(end - text.data);
        if (!tarn_column_add_bytes(column, tarn_bytes_over(text.data, size)))
            return false;
        text = tarn_bytes_after(text, size + 1);
    }
    return true;
}

static tarn_status pour_paths(tarn_selection *selection, tarn_arrow_outlet *outlet, tarn_error *err)
{
    tarn_field path = {.name = "path", .type.kind = TARN_STRING};
    tarn_buf files = {0};
    tarn_column paths = {0};
    selection->request.scan.limit = 0;
    tarn_status rc =
        tarn_selection_read(selection, NULL, NULL, &(tarn_scan_report){.kept_files = &files}, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(!files.failed && tarn_column_init(&paths, &path) &&
                                add_lines(&paths, tarn_buf_bytes(&files)),
                            err);
    if (rc == TARN_OK)
        rc = tarn_arrow_begin(
            outlet, &(tarn_field){.type.kind = TARN_STRUCT, .children = &path, .child_count = 1}, err);
    if (rc == TARN_OK)
        rc = tarn_arrow_put(outlet, &(const tarn_column *){&paths}, tarn_slice_all(&paths), err);
    tarn_column_dispose(&paths);
    tarn_buf_dispose(&files);
    return rc;
}

static tarn_status fill(void *context, tarn_arrow_outlet *outlet, tarn_error *err)
{
    static const char *const of_text[] = {"output", "explain", "explain-files", NULL};
    const call *self = context;
    tarn_options *options = NULL;
    tarn_selection selection = {0};
    tarn_status rc = tarn_lake_options(self->lake, "scan", self->settings, &options, err);
    if (rc == TARN_OK)
        rc = tarn_lake_refuse(options, of_text, err);
    if (rc == TARN_OK)
        rc = tarn_selection_open(&selection, options, self->table, err);
    if (rc == TARN_OK)
        rc = self->pour(&selection, outlet, err);
    tarn_selection_dispose(&selection);
    tarn_options_free(options);
    return rc;
}

tarn_status tarn_lake_scan(const tarn_lake *lake, const char *table, const char *const *settings,
                           struct ArrowArrayStream *out, tarn_error *err)
{
    return tarn_arrow_start(fill, &(call){lake, table, settings, pour_rows}, out, err);
}

tarn_status tarn_lake_plan(const tarn_lake *lake, const char *table, const char *const *settings,
                           struct ArrowArrayStream *out, tarn_error *err)
{
    return tarn_arrow_start(fill, &(call){lake, table, settings, pour_paths}, out, err);
}
