#include "ingest/duty.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/runtime.h"

enum {
    CLAIM_MS = 10 * 1000
};

void tarn_duty_claim(tarn_duty *duty, const tarn_warehouse *warehouse, const char *table)
{
    tarn_error ignored;
    if (tarn_monotonic_ms() < duty->next_ms)
        return;
    if (duty->lock && tarn_lock_check(duty->lock, &ignored) == TARN_CONFLICT)
        tarn_duty_release(duty);
    duty->next_ms = tarn_monotonic_ms() + CLAIM_MS;
    if (duty->lock)
        return;
    char *uri = tarn_sprintf("%s/_tarn/upkeep/%s-%016" PRIx64, warehouse->uri, warehouse->format->name,
                             tarn_hash(tarn_bytes_of(table)));
    if (!uri || tarn_storage_lock(warehouse->storage, uri, &duty->lock, &ignored) != TARN_OK)
        duty->lock = NULL;
    tarn_free(uri);
}

void tarn_duty_release(tarn_duty *duty)
{
    tarn_lock_release(duty->lock);
    *duty = (tarn_duty){0};
}
