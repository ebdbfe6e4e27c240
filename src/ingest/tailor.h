/* Rewrites one table's events as its tarn_tailoring says. One thread at a time. */
#pragma once

#include "event/convert.h"
#include "event/decoder.h"
#include "ingest/settings.h"
#include "source/source.h"

typedef struct tarn_tailor tarn_tailor;

typedef struct tarn_tailor_job {
    const tarn_tailoring *settings;
    const tarn_field *root;
    tarn_bytes key_names;
    const tarn_stream *stream;
    const tarn_message *message;
    tarn_converter *converter;
    const tarn_table_name *given_table; /* For an event that names none. */
} tarn_tailor_job;

TARN_NODISCARD tarn_tailor *tarn_tailor_new(void);
void tarn_tailor_free(tarn_tailor *tailor);
/* Of an insert, an update or a delete. `event` then borrows from the tailor too, until the next call. */
TARN_NODISCARD tarn_status tarn_tailor_event(tarn_tailor *tailor, const tarn_tailor_job *job,
                                             tarn_event *event, tarn_error *err);
/* The first name to hide that the event, as it came, has no column for; or NULL. */
const char *tarn_tailor_find_unmet(const tarn_tailoring *settings, const tarn_event *event);
