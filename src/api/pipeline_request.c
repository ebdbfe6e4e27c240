#include "api/pipeline_request.h"

#include "api/group.h"
#include "api/home.h"
#include "base/hash.h"
#include "base/runtime.h"

static tarn_format *other_format(const tarn_backend *backend)
{
    if (tarn_catalog_keeps_pointers(backend->catalog) || strcmp(backend->format->name, "both") == 0)
        return NULL;
    return backend->format == backend->iceberg ? backend->hudi : backend->iceberg;
}

tarn_status tarn_request_warehouse(tarn_request *request, const tarn_options *options, bool creates,
                                   tarn_warehouse *out, tarn_error *err)
{
    tarn_backend *backend = &request->backend;
    char *home = NULL;
    if (request->ingest.from.count == 0 && request->command == TARN_VERIFY)
        return tarn_fail(err, TARN_MISUSE, "verify needs --from: the files or the topics that ingest read");
    if (request->ingest.from.count == 0 && !request->ingest.rows && request->command == TARN_INGEST)
        return tarn_fail(err, TARN_MISUSE,
                         "ingest needs --from: a file, - for standard input, or kafka://host:port/topic");
    const char *derived = tarn_default_group(request, tarn_options_get(options, "decode"));
    if (!derived)
        return tarn_nomem(err);
    request->ingest.identity = tarn_hash(tarn_bytes_of(derived));
    request->ingest.group = request->ingest.group ? request->ingest.group : derived;
    if (tarn_home_find(backend, creates, &home, err) != TARN_OK)
        return tarn_error_status(err);
    *out = (tarn_warehouse){tarn_arena_copy(&request->arena, tarn_bytes_of(home)),
                            backend->storage,
                            backend->format,
                            backend->choice.identity,
                            backend->catalog->folds_names && strcmp(backend->format->name, "hudi") != 0,
                            other_format(backend)};
    tarn_free(home);
    tarn_backend_shed_history(backend);
    return out->uri ? tarn_request_limit_process(request, err) : tarn_nomem(err);
}
