#include "model/zone.h"

#include <inttypes.h>
#include <time.h>

#include "model/calendar.h"
#include "support/test.h"

static int64_t wall_of(const char *text)
{
    tarn_moment moment;
    require(tarn_parse_moment(tarn_bytes_of(text), &moment));
    return moment.wall_us;
}

static void finds_the_offset_of_a_wall_time(void **state)
{
    static const struct {
        const char *name, *zone, *wall, *offset;
    } cases[] = {
        {"UTC", "UTC", "2024-07-01", "Z"},
        {"an offset", "-03:30", "2024-07-01", "-03:30"},
        {"winter", "America/New_York", "2024-01-01", "-05"},
        {"before the gap", "America/New_York", "2024-03-10 01:59:59.999999", "-05"},
        {"in the gap", "America/New_York", "2024-03-10 02:59:59.999999", "-05"},
        {"after the gap", "America/New_York", "2024-03-10 03:00", "-04"},
        {"shown twice", "America/New_York", "2024-11-03 01:59:59.999999", "-04"},
        {"after the repeated hour", "America/New_York", "2024-11-03 02:00", "-05"},
        {"half an hour of saving", "Australia/Lord_Howe", "2024-07-01", "+10:30"},
        {"the southern summer", "Australia/Lord_Howe", "2024-01-01", "+11"},
        {"a rule since dropped", "Asia/Shanghai", "1988-07-01", "+09"},
        {"a day that was skipped", "Pacific/Apia", "2011-12-30 12:00", "-10"},
        {"the day after it", "Pacific/Apia", "2011-12-31", "+14"},
        {"before standard time", "America/New_York", "1000-01-01", "-04:56:02"},
        {"a far summer", "America/New_York", "9999-07-01", "-04"},
        {"the last day", "America/New_York", "9999-12-31 23:59:59", "-05"},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_zone zone;
        int64_t wall_us = wall_of(cases[i].wall), want_us;
        require(tarn_parse_offset(tarn_bytes_of(cases[i].offset), &want_us));
        assert_ok(tarn_zone_load(&zone, cases[i].zone, &err));
        int64_t got_us = wall_us - tarn_zone_instant(&zone, wall_us);
        if (got_us != want_us)
            fail_msg("%s: the offset is %" PRId64 " s", cases[i].name, got_us / TARN_SECOND_US);
        tarn_zone_dispose(&zone);
    }
}

static int64_t library_wall_us(int64_t instant_us)
{
    time_t instant = instant_us / TARN_SECOND_US;
    struct tm local;
    require(localtime_r(&instant, &local));
    return instant_us + local.tm_gmtoff * TARN_SECOND_US;
}

/* Where the clocks show a time twice the instants may differ, so it is their wall times that are compared. */
static void agrees_with_the_c_library_for_centuries(void **state)
{
    static const char *const names[] = {"Europe/London", "America/Santiago", "Africa/Casablanca",
                                        "Asia/Gaza"};
    const int64_t step_us = 61 * TARN_HOUR_US, end_us = wall_of("2500-01-01");
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(names); i++) {
        tarn_zone zone;
        assert_ok(tarn_zone_load(&zone, names[i], &err));
        require(setenv("TZ", names[i], 1) == 0);
        tzset();
        for (int64_t at_us = wall_of("1800-01-01"); at_us < end_us; at_us += step_us) {
            int64_t wall_us = library_wall_us(at_us), got_us = tarn_zone_instant(&zone, wall_us);
            if (got_us > at_us || library_wall_us(got_us) != wall_us)
                fail_msg("%s: wrong at %" PRId64 " s", names[i], at_us / TARN_SECOND_US);
        }
        tarn_zone_dispose(&zone);
    }
}

static void refuses_what_is_no_zone(void **state)
{
    static const char *const names[] = {"",         "Asia",   "Asia/Nowhere", "../zoneinfo/UTC",
                                        "zone.tab", "+25:00", "leapseconds"};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(names); i++) {
        tarn_zone zone;
        assert_fails(tarn_zone_load(&zone, names[i], &err), TARN_MISUSE, "there is no time zone");
    }
}

static void leaves_the_environment_as_it_was(void **state)
{
    static const char *const settings[] = {"EST5", NULL};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(settings); i++) {
        tarn_zone zone;
        require((settings[i] ? setenv("TZ", settings[i], 1) : unsetenv("TZ")) == 0);
        assert_ok(tarn_zone_load(&zone, "Asia/Tokyo", &err));
        const char *after = getenv("TZ");
        assert_text("TZ", after ? after : "(unset)", settings[i] ? settings[i] : "(unset)");
        tarn_zone_dispose(&zone);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_offset_of_a_wall_time),
        cmocka_unit_test(agrees_with_the_c_library_for_centuries),
        cmocka_unit_test(refuses_what_is_no_zone),
        cmocka_unit_test(leaves_the_environment_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
