/* A simulation's event as one line of JSON. jansson alone would print 45.33 as 45.329999999999998. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

void tarn_event_text(json_t *value, tarn_buf *out);
/* One object, whose keys are the paths of the scalars: "a.b", "c[0].d". */
void tarn_event_flat_text(json_t *event, tarn_buf *out);
