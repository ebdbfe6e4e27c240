/* The C library reads the zone's rules. It takes a lock for each lookup, so we copy out its answers once. */
#include "model/zone.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "base/runtime.h"
#include "model/calendar.h"

#define ZONE_FOLDER "/usr/share/zoneinfo"

enum {
    FIRST_YEAR = 1900,
    LAST_YEAR = 2100,
    DAY_S = 86400,
    STEP_S = 3 * DAY_S, /* No offset in the database lasts a shorter time. */
};

struct tarn_zone_change {
    int64_t wall_us; /* The first wall time that takes the new offset. */
    int64_t offset_us;
};

static int64_t offset_at(time_t instant)
{
    struct tm local = {0};
    localtime_r(&instant, &local);
    return local.tm_gmtoff;
}

static bool copy_changes(tarn_zone *zone)
{
    time_t at = tarn_date_to_days((tarn_date){FIRST_YEAR, 1, 1}) * DAY_S;
    time_t end = tarn_date_to_days((tarn_date){LAST_YEAR + 1, 1, 1}) * DAY_S;
    int64_t offset = offset_at(at);

    zone->first_offset_us = offset * TARN_SECOND_US;
    while (at < end) {
        time_t before = at;
        at += STEP_S;
        if (offset_at(at) == offset)
            continue;
        while (at - before > 1) {
            time_t middle = before + (at - before) / 2;
            *(offset_at(middle) == offset ? &before : &at) = middle;
        }
        int64_t next = offset_at(at);
        if (!TARN_RESERVE(zone->changes, zone->capacity, zone->count + 1))
            return false;
        zone->changes[zone->count++] =
            (struct tarn_zone_change){(at + TARN_MAX(offset, next)) * TARN_SECOND_US, next * TARN_SECOND_US};
        offset = next;
    }
    return true;
}

static bool load_file(tarn_zone *zone, const char *path)
{
    const char *current = getenv("TZ");
    char *saved = current ? tarn_strdup(current) : NULL;
    if ((current && !saved) || setenv("TZ", path, 1) != 0) {
        tarn_free(saved);
        return false;
    }
    tzset();
    bool ok = copy_changes(zone);
    ok = (saved ? setenv("TZ", saved, 1) : unsetenv("TZ")) == 0 && ok;
    tzset();
    tarn_free(saved);
    return ok;
}

tarn_status tarn_zone_load(tarn_zone *zone, const char *name, tarn_error *err)
{
    char path[256];
    struct stat about;

    *zone = (tarn_zone){0};
    if (strcmp(name, "UTC") == 0 || tarn_parse_offset(tarn_bytes_of(name), &zone->first_offset_us))
        return TARN_OK;
    snprintf(path, sizeof path, ZONE_FOLDER "/%s", name);
    if (strchr(name, '.') || stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return tarn_fail(err, TARN_MISUSE,
                         "there is no time zone \"%.80s\" in " ZONE_FOLDER
                         "; give a name such as Asia/Shanghai, or an offset such as +08:00",
                         name);
    return tarn_allocated(load_file(zone, path), err);
}

void tarn_zone_dispose(tarn_zone *zone)
{
    tarn_free(zone->changes);
    *zone = (tarn_zone){0};
}

int64_t tarn_zone_instant(const tarn_zone *zone, int64_t wall_us)
{
    size_t low = 0, high = zone->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (zone->changes[middle].wall_us <= wall_us)
            low = middle + 1;
        else
            high = middle;
    }
    return wall_us - (low ? zone->changes[low - 1].offset_us : zone->first_offset_us);
}
