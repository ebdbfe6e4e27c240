/* tarn_run_replay: hands checked options to the replay. */
#include "audit/replay.h"
#include "api/pipeline_request.h"

tarn_status tarn_run_replay(const tarn_options *options, const tarn_observer *observer,
                            tarn_replay_totals *totals, tarn_error *err)
{
    static const tarn_observer nobody;
    tarn_request request;
    tarn_warehouse warehouse;

    *totals = (tarn_replay_totals){0};
    tarn_status rc = tarn_request_init(&request, options, TARN_REPLAY, err);
    if (rc == TARN_OK)
        rc = tarn_request_warehouse(&request, options, false, &warehouse, err);
    if (rc == TARN_OK)
        rc = tarn_replay(&warehouse, &request.ingest, observer ? observer : &nobody, totals, err);
    tarn_request_dispose(&request);
    return rc;
}
