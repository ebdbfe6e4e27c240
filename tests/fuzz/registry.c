#include "fuzz/registry.h"

#include "fuzz/fuzz.h"
#include "http/http.h"

tarn_status fuzz_answer(tarn_http *http, const tarn_http_request *request, tarn_http_response *response,
                        tarn_error *err) __asm__("__wrap_tarn_http_send");

static tarn_bytes unsent;

tarn_status fuzz_answer(tarn_http *http, const tarn_http_request *request, tarn_http_response *response,
                        tarn_error *err)
{
    (void)http;
    (void)request;
    response->status = unsent.size > 0 ? 200 : 404;
    tarn_buf_clear(&response->body);
    tarn_buf_add(&response->body,
                 unsent.size > 0 ? fuzz_cut(&unsent, '\n') : tarn_bytes_of("{\"error_code\":40403}"));
    return tarn_buf_status(&response->body, err);
}

tarn_registry *fuzz_registry_new(tarn_bytes answers)
{
    tarn_registry *registry = NULL;
    unsent = answers;
    if (answers.size > 0)
        FUZZ_OK(tarn_registry_new("http://127.0.0.1", NULL, &registry, &err));
    return registry;
}
