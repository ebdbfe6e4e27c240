/* What a check tells its caller. Findings come in no useful order, so they are sorted some thousands at a
 * time. Set `observer` and zero the rest. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "tarn/verify.h"

typedef struct tarn_findings {
    const tarn_verify_observer *observer;
    tarn_finding *items;
    size_t count, capacity;
    tarn_arena texts;
} tarn_findings;

void tarn_findings_dispose(tarn_findings *findings);
/* Copies its texts. */
TARN_NODISCARD tarn_status tarn_findings_add(tarn_findings *findings, tarn_finding finding, tarn_error *err);
void tarn_findings_flush(tarn_findings *findings);
