/* A time zone, as a list of the changes of its offset. A zeroed tarn_zone is UTC. */
#pragma once

#include "base/error.h"

typedef struct tarn_zone {
    int64_t first_offset_us;
    struct tarn_zone_change *changes;
    size_t count, capacity;
} tarn_zone;

/* `name` is one of the system's zones ("Asia/Shanghai"), "UTC", or an offset ("+08:00"); TARN_MISUSE if not.
 * It sets the variable TZ for a moment, so no other thread may use local time or the environment meanwhile.
 */
TARN_NODISCARD tarn_status tarn_zone_load(tarn_zone *zone, const char *name, tarn_error *err);
void tarn_zone_dispose(tarn_zone *zone);

/* The instant at which the zone's clocks show `wall_us`. A time that they show twice, or skip, takes the
 * offset from before the change, as Java does. */
int64_t tarn_zone_instant(const tarn_zone *zone, int64_t wall_us);
