/* Reads a change message's time and transaction without decoding it. */
#pragma once

#include "event/dialect.h"
#include "model/stamp.h"

/* NULL for plain JSON and for flattened records. */
const tarn_stamper *tarn_stamper_for(tarn_dialect dialect);
/* Where the change is in the database's log, as a number that rises; 0 if the message does not say. */
uint64_t tarn_log_position_of(tarn_dialect dialect, tarn_bytes message);

static inline tarn_stamp tarn_stamp_of(tarn_dialect dialect, tarn_bytes message)
{
    const tarn_stamper *stamper = tarn_stamper_for(dialect);
    return stamper ? stamper->stamp(message) : (tarn_stamp){0};
}
