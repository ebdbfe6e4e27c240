/* The client of a Confluent-style schema registry. It fetches each schema once. Any threads may share one. */
#pragma once

#include "avro/schema.h"

typedef struct tarn_registry tarn_registry;

/* A record that messages of one schema may hold. */
typedef struct tarn_registered_record {
    const tarn_avro_type *type;
    tarn_bytes connect_schema;
} tarn_registered_record;

typedef struct tarn_registered {
    bool is_union; /* Then a message starts with the index of its record. */
    tarn_registered_record *records;
    size_t count;
} tarn_registered;

/* Borrows `url`. `login` is "USER:PASSWORD", or NULL. It sends no request. TARN_MISUSE says what is wrong
 * with `url`, and does not repeat it. */
TARN_NODISCARD tarn_status tarn_registry_new(const char *url, const char *login, tarn_registry **out,
                                             tarn_error *err);
void tarn_registry_free(tarn_registry *registry);

/* `*out` lasts as long as the registry. TARN_INVALID if there is no such schema, or none that can be read;
 * TARN_IO if the registry will not say. */
TARN_NODISCARD tarn_status tarn_registry_find(tarn_registry *registry, uint32_t id,
                                              const tarn_registered **out, tarn_error *err);
