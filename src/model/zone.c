/* The C library reads the zone's rules. It takes a lock for each lookup, so we copy out its answers once. */
#include "model/zone.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/runtime.h"
#include "model/calendar.h"

#define ZONE_FOLDER "/usr/share/zoneinfo"

enum {
    FIRST_YEAR = 1830, /* Before the first change in the database. */
    LAST_YEAR = 2130,  /* Late enough that each calendar has a year after the last listed change. */
    END_DAY = 58804,   /* The first after LAST_YEAR. */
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
    time_t end = (time_t)END_DAY * DAY_S;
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

/* The C library takes any other file for UTC, without a word. */
static bool is_zone_file(const char *path)
{
    char magic[4];
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    bool is_zone = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "TZif", sizeof magic) == 0;
    fclose(file);
    return is_zone;
}

tarn_status tarn_zone_load(tarn_zone *zone, const char *name, tarn_error *err)
{
    char path[256];

    *zone = (tarn_zone){0};
    if (strcmp(name, "UTC") == 0 || tarn_parse_offset(tarn_bytes_of(name), &zone->first_offset_us))
        return TARN_OK;
    snprintf(path, sizeof path, ZONE_FOLDER "/%s", name);
    if (strchr(name, '.') || !is_zone_file(path))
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

static int64_t first_day(int32_t year, int32_t month)
{
    return tarn_date_to_days((tarn_date){year, month, 1});
}

/* The same wall time in the last known year whose dates fall on the same weekdays, as rules go by those. */
static int64_t in_known_year(int64_t wall_us)
{
    int32_t year = tarn_date_from_days(wall_us / TARN_DAY_US).year, like = LAST_YEAR;
    while ((first_day(year, 1) - first_day(like, 1)) % 7 != 0 ||
           (first_day(year, 3) - first_day(like, 3)) % 7 != 0)
        like--;
    return wall_us - (first_day(year, 1) - first_day(like, 1)) * TARN_DAY_US;
}

int64_t tarn_zone_instant(const tarn_zone *zone, int64_t wall_us)
{
    int64_t known_us = TARN_LIKELY(wall_us < END_DAY * TARN_DAY_US) ? wall_us : in_known_year(wall_us);
    size_t low = 0, high = zone->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (zone->changes[middle].wall_us <= known_us)
            low = middle + 1;
        else
            high = middle;
    }
    return wall_us - (low ? zone->changes[low - 1].offset_us : zone->first_offset_us);
}
