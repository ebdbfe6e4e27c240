#include "monitor/address.h"
#include "support/test.h"

static void addresses_parse_or_are_refused(void **state)
{
    static const struct {
        const char *text, *host; /* NULL if it is refused. */
        int port;
    } cases[] = {
        {"9464", "127.0.0.1", 9464},
        {":1", "127.0.0.1", 1},
        {"0.0.0.0:65535", "0.0.0.0", 65535},
        {"[::]:80", "::", 80},
        {"a.test:80", "a.test", 80},
        {.text = "0"},
        {.text = "65536"},
        {.text = "99999999999999999999"},
        {.text = "localhost"},
        {.text = "localhost:"},
        {.text = "localhost:http"},
        {.text = "localhost:-1"},
        {.text = "::1:80"},
        {.text = "[::1]"},
        {.text = "[::1:80"},
        {.text = "[]:80"},
        {.text = "[::1]80"},
        {.text = "http://localhost:80"},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_address got;
        tarn_error err;
        tarn_status rc = tarn_address_parse(cases[i].text, &got, &err);
        if (cases[i].host ? rc != TARN_OK || strcmp(got.host, cases[i].host) != 0 || got.port != cases[i].port
                          : rc != TARN_MISUSE)
            fail_msg("%s: status %d, host %s, port %d", cases[i].text, rc, got.host, got.port);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(addresses_parse_or_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
