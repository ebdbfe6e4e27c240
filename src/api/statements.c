#include "api/statements.h"

static tarn_status open_table(void *context, const tarn_table_name *name, const char *path, tarn_table **out,
                              tarn_error *err)
{
    tarn_request *request = &((tarn_statements *)context)->request;
    return name ? tarn_backend_open_named(&request->backend, name, request->format, out, err)
                : tarn_backend_open_path(&request->backend, path, request->format, out, err);
}

static bool never(void *context)
{
    (void)context;
    return false;
}

tarn_status tarn_statements_init(tarn_statements *statements, const tarn_options *options, tarn_sql_sink sink,
                                 tarn_error *err)
{
    const tarn_backend *backend = &statements->request.backend;
    tarn_status rc = tarn_request_init(&statements->request, options, TARN_SQL, err);
    statements->sink = sink;
    statements->session = (tarn_sql_session){
        .iceberg = backend->iceberg,
        .hudi = backend->hudi,
        .catalog = backend->catalog,
        .storage = backend->storage,
        .sink = &statements->sink,
        .reads_all = statements->request.scan.reads_all,
        .context = statements,
        .open = open_table,
        .is_cancelled = never,
        .database = "default",
    };
    return rc;
}

void tarn_statements_dispose(tarn_statements *statements)
{
    tarn_request_dispose(&statements->request);
}
