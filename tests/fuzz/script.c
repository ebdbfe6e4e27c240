#include "fuzz/script.h"

#include "fuzz/rows.h"
#include "fuzz/store.h"
#include "fuzz/warehouse.h"
#include "sql/session.h"

enum {
    MAX_POLLS = 50 /* A short query can be a very long job, which is cancelled. */
};

typedef struct run {
    fuzz_warehouse place;
    int polls;
} run;

static tarn_status begin_result(tarn_sql_sink *self, const tarn_field *columns, tarn_error *err)
{
    (void)self;
    (void)err;
    TARN_ASSERT(columns->type.kind == TARN_STRUCT);
    return TARN_OK;
}

static tarn_status check_rows(tarn_sql_sink *self, const tarn_column *batch, bool *stop, tarn_error *err)
{
    (void)self;
    (void)err;
    *stop = false;
    for (size_t i = 0; i < batch->child_count; i++)
        fuzz_check_column(&batch->children[i]);
    return TARN_OK;
}

static tarn_status end_result(tarn_sql_sink *self, tarn_error *err)
{
    (void)self;
    (void)err;
    return TARN_OK;
}

static tarn_status open_table(void *context, const tarn_table_name *name, const char *path, tarn_table **out,
                              tarn_error *err)
{
    tarn_format *format = ((run *)context)->place.iceberg;
    return name ? tarn_format_open(format, name, TARN_MODE_DEFAULT, out, err)
                : tarn_format_open_path(format, path, out, err);
}

static bool is_cancelled(void *context)
{
    return ++((run *)context)->polls > MAX_POLLS;
}

tarn_status fuzz_run_script(tarn_bytes text, tarn_error *err)
{
    run self = {.place = fuzz_warehouse_open()};
    tarn_sql_sink sink = {begin_result, check_rows, end_result};
    tarn_sql_session session = {
        .iceberg = self.place.iceberg,
        .hudi = self.place.hudi,
        .catalog = self.place.catalog,
        .storage = &fuzz_storage,
        .sink = &sink,
        .context = &self,
        .open = open_table,
        .is_cancelled = is_cancelled,
        .database = "default",
    };
    tarn_status rc = tarn_sql_session_run(&session, text, err);
    fuzz_warehouse_close(&self.place);
    return rc;
}
