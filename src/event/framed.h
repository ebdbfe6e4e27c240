/* Decodes messages that may be Avro in Confluent's frame: a zero byte, the schema's id in four, and a value.
 */
#pragma once

#include "base/buf.h"
#include "event/decoder.h"
#include "event/registry.h"

enum {
    TARN_FRAME_BYTES = 5
};

/* The last key, or the last value. */
typedef struct tarn_unframed {
    uint32_t id;
    const tarn_registered *schema; /* That of `id`, or NULL. */
    tarn_bytes connect_schema;
    tarn_buf json;
} tarn_unframed;

/* Set the first two members, and zero the rest. One thread at a time. */
typedef struct tarn_unframer {
    tarn_registry *registry; /* May be NULL. */
    tarn_dialect dialect;
    tarn_unframed key, value;
    tarn_message message; /* The last one, as JSON. */
    tarn_layouts layouts;
} tarn_unframer;

static inline bool tarn_is_framed(tarn_bytes text)
{
    return text.size >= TARN_FRAME_BYTES && text.data[0] == 0;
}

void tarn_unframer_dispose(tarn_unframer *unframer);
/* As tarn_decode. What that decodes is `unframer->message`. */
TARN_NODISCARD tarn_status tarn_decode_framed(tarn_unframer *unframer, tarn_decoder *decoder,
                                              const tarn_message *message, tarn_event *out, tarn_error *err);
