/* Taking turns with other writers. */
#pragma once

#include "base/runtime.h"

enum {
    TARN_MOST_COMMIT_TRIES = 100,
    TARN_LONGEST_PAUSE_MS = 1000,
};

/* The pause is random, so that two writers do not stay in step. TARN_CONFLICT once the tries are used up. */
TARN_NODISCARD static inline tarn_status tarn_pause_before_try(int lost_tries, tarn_error *err)
{
    uint16_t chance;
    if (lost_tries >= TARN_MOST_COMMIT_TRIES)
        return tarn_fail(err, TARN_CONFLICT, "other writers came first %d times", lost_tries);
    if (lost_tries > 1) {
        tarn_random(&chance, sizeof chance);
        tarn_sleep_ms(chance % TARN_MIN(lost_tries * 20, TARN_LONGEST_PAUSE_MS));
    }
    return TARN_OK;
}
