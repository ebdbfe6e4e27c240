/* tarn_run_verify and tarn_run_preview: the commands that take an ingest's options, and only read. */
#include "api/outlet.h"
#include "api/pipeline_request.h"
#include "audit/preview.h"
#include "audit/verify.h"

/* Only a Hudi handle that could write has tarn's own schema. The backend's would also level the mirror. */
static tarn_status open_to_read(tarn_request *request, const tarn_options *options, tarn_warehouse *out,
                                tarn_error *err)
{
    request->backend.catalog->only_reads = true;
    tarn_status rc = tarn_request_warehouse(request, options, false, out, err);
    if (request->backend.mirrored)
        out->format = request->backend.hudi;
    return rc;
}

tarn_status tarn_run_verify(const tarn_options *options, const tarn_verify_observer *observer,
                            tarn_verdict *total, tarn_error *err)
{
    static const tarn_verify_observer nobody;
    tarn_request request;
    tarn_warehouse warehouse;

    *total = (tarn_verdict){0};
    tarn_status rc = tarn_request_init(&request, options, TARN_VERIFY, err);
    if (rc == TARN_OK)
        rc = open_to_read(&request, options, &warehouse, err);
    if (rc == TARN_OK)
        rc = tarn_verify(&warehouse, &request.ingest, observer ? observer : &nobody, total, err);
    tarn_request_dispose(&request);
    return rc;
}

tarn_status tarn_run_preview(const tarn_options *options, const tarn_observer *observer, tarn_output_fn write,
                             void *context, tarn_error *err)
{
    static const tarn_observer nobody;
    tarn_outlet outlet = {.write = write, .context = context, .refused = !write};
    tarn_request request;
    tarn_warehouse warehouse;

    tarn_status rc = tarn_request_init(&request, options, TARN_INGEST, err);
    if (rc == TARN_OK)
        rc = open_to_read(&request, options, &warehouse, err);
    if (rc == TARN_OK)
        rc = tarn_preview(&warehouse, &request.ingest, observer ? observer : &nobody, &outlet.text, err);
    if (rc == TARN_OK)
        rc = tarn_outlet_flush(&outlet, err);
    tarn_buf_dispose(&outlet.text);
    tarn_request_dispose(&request);
    return rc;
}
