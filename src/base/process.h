/* Names this process so that another on the same machine can see when it has ended. */
#pragma once

#include "base/core.h"

enum {
    TARN_PLACE_BYTES = 80
};

/* Processes with one place can see each other's ids. False where that cannot be told. */
bool tarn_process_place(char out[TARN_PLACE_BYTES]);
/* Of a process in this one's place. */
bool tarn_process_has_ended(int64_t pid);
