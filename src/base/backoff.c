#include "base/backoff.h"

enum {
    FIRST_PAUSE_MS = 25,
    MOST_DOUBLINGS = 8
};

bool tarn_backoff_pause(tarn_backoff *backoff, int64_t patience_ms)
{
    if (backoff->slept_ms >= patience_ms)
        return false;
    uint16_t chance;
    tarn_random(&chance, sizeof chance);
    int64_t least_ms = (int64_t)FIRST_PAUSE_MS << TARN_MIN(backoff->pauses, MOST_DOUBLINGS);
    int64_t pause_ms = TARN_MIN(least_ms + chance % least_ms, patience_ms - backoff->slept_ms);
    tarn_sleep_ms(pause_ms);
    backoff->pauses++;
    backoff->slept_ms += pause_ms;
    return true;
}
