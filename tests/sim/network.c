/* Takes the place of libcurl, so the real S3 and REST clients run, with their retries, and no socket opens.
 */
#include "aws/signature.h"
#include "faults.h"
#include "runtime.h"
#include "servers.h"
#include "world.h"
#include "wrap.h"

static bool is_for(const tarn_http_request *request, const char *server)
{
    return tarn_bytes_starts(tarn_bytes_of(request->url), tarn_bytes_of(server));
}

static void clear(tarn_http_response *response)
{
    tarn_buf_clear(&response->headers);
    tarn_buf_clear(&response->body);
    response->status = 0;
    response->may_pass = false;
}

static void serve(const tarn_http_request *request, tarn_http_response *response)
{
    TARN_ASSERT(is_for(request, SIM_BUCKET_SERVER) || is_for(request, SIM_CATALOG_SERVER));
    clear(response);
    sim_spare_allocations(true);
    (is_for(request, SIM_BUCKET_SERVER) ? sim_bucket_serve : sim_catalog_serve)(request, response);
    sim_spare_allocations(false);
}

static void serve_late(void *request)
{
    tarn_http_response unheard = {0};
    sim_sleep(sim_between(0, sim_one_in(2) && !sim.scenario->planted ? 200 * SIM_MS : 10 * SIM_SECOND));
    sim_trace("a late request arrives for", ((tarn_http_request *)request)->url);
    serve(request, &unheard);
    tarn_http_response_dispose(&unheard);
}

static tarn_http_request *copy_request(const tarn_http_request *request)
{
    size_t count = 0;
    while (request->headers && request->headers[count])
        count++;
    const char **headers = sim_alloc((count + 1) * sizeof *headers);
    for (size_t i = 0; i < count; i++)
        headers[i] = sim_copy(tarn_bytes_of(request->headers[i]));
    tarn_http_request *copy = sim_alloc(sizeof *copy);
    *copy = (tarn_http_request){request->method, sim_copy(tarn_bytes_of(request->url)), headers,
                                .body = tarn_bytes_over(sim_copy(request->body), request->body.size)};
    return copy;
}

static tarn_status break_off(tarn_http_response *response, tarn_status status, tarn_error *err)
{
    clear(response);
    response->may_pass = !sim_self()->is_dead;
    return tarn_fail(err, status, "the connection broke");
}

SIM_WRAP(tarn_status, tarn_http_send, tarn_http *http, const tarn_http_request *request,
         tarn_http_response *response, tarn_error *err)
{
    bool reads = strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0;
    sim_fault fault = sim_call(request->method, request->url, !reads);
    (void)http;
    if (fault == SIM_REFUSAL)
        return break_off(response, sim_one_in(2) ? TARN_IO : TARN_COMMIT_UNKNOWN, err);
    if (fault == SIM_FULL) {
        clear(response);
        response->status = 507;
        return TARN_OK;
    }
    if (fault == SIM_LATE)
        sim_spawn(NULL, serve_late, copy_request(request));
    else
        serve(request, response);
    if (fault == SIM_DUPLICATE) {
        sim_sleep(sim_between(0, sim_one_in(2) ? SIM_MS : 2 * SIM_SECOND));
        serve(request, response);
    }
    if (fault == SIM_LATE || fault == SIM_LOST_ANSWER || sim_self()->is_dead)
        return break_off(response, TARN_COMMIT_UNKNOWN, err);
    return TARN_OK;
}

/* The store checks no signature, and making them would take most of a run's time. */
SIM_WRAP(tarn_status, tarn_aws_sign_headers, const tarn_aws_signer *signer, const tarn_http_request *request,
         tarn_strings *out, tarn_error *err)
{
    bool ok = true;
    (void)signer;
    for (size_t i = 0; ok && request->headers && request->headers[i]; i++)
        ok = tarn_strings_add(out, tarn_bytes_of(request->headers[i]));
    return tarn_allocated(ok, err);
}
