/* A schema registry without a network: the linker sends every call of tarn_http_send here. */
#pragma once

#include "event/registry.h"

/* Each request gets the next line of `answers`, which is borrowed, and after the last a 404. NULL if there
 * are none. */
tarn_registry *fuzz_registry_new(tarn_bytes answers);
