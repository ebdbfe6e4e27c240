/* tarn_run_generate: hands checked options to the generator. */
#include "api/request.h"
#include "generate/generator.h"

static tarn_status check_choice(const tarn_generate_settings *settings, tarn_error *err)
{
    if (settings->simulation && settings->kind != TARN_NO_STREAM)
        return tarn_fail(err, TARN_MISUSE, "give a simulation file or --kind, not both");
    if (!settings->simulation && settings->kind == TARN_NO_STREAM)
        return tarn_fail(err, TARN_MISUSE,
                         "generate needs a simulation file, or --kind log, canal or debezium");
    return TARN_OK;
}

tarn_status tarn_run_generate(const tarn_options *options, const char *simulation,
                              const tarn_observer *observer, tarn_output_fn write, void *context,
                              tarn_progress *totals, tarn_error *err)
{
    static const tarn_observer nobody;
    tarn_request request;
    tarn_progress counts = {0};

    tarn_status rc = tarn_request_init(&request, options, TARN_GENERATE, err);
    request.generate.simulation = simulation;
    request.generate.kafka_settings = &request.ingest.kafka_settings;
    if (rc == TARN_OK)
        rc = check_choice(&request.generate, err);
    if (rc == TARN_OK)
        rc = tarn_generator_run(&request.generate, observer ? observer : &nobody, write, context, &counts,
                                err);
    if (totals)
        *totals = counts;
    tarn_request_dispose(&request);
    return rc;
}
