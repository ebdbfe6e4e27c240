/* Where the messages of each source table go. Set `run` and zero the rest.
 *
 * Decoding threads look routes up while nothing adds one. */
#pragma once

#include "ingest/sink.h"

/* With neither a sink nor a refusal, the table is not selected. */
typedef struct tarn_route {
    size_t number;
    tarn_sink *sink;
    char *refusal; /* Why its rows cannot be stored. */
} tarn_route;

typedef struct tarn_router {
    const tarn_run *run;
    tarn_route **routes;
    size_t count, capacity;
    tarn_map by_key, by_name;
    tarn_table_name last_excluded; /* Zeroed if every table was selected. */
} tarn_router;

void tarn_router_dispose(tarn_router *router);

/* Makes `key` what the event's route goes by. */
TARN_NODISCARD bool tarn_route_key(const tarn_event *event, tarn_buf *key);
bool tarn_route_key_is(tarn_bytes key, const tarn_event *event);
/* NULL if it has not been added. */
const tarn_route *tarn_router_find(const tarn_router *router, tarn_bytes key);
/* Adds the route of the event, which `message` holds, and opens its table. */
TARN_NODISCARD tarn_status tarn_router_add(tarn_router *router, const tarn_event *event,
                                           const tarn_message *message, tarn_error *err);
