/* Where generated messages go. One thread at a time. */
#pragma once

#include "base/error.h"
#include "base/strings.h"
#include "tarn/tarn.h"

typedef struct tarn_gen_sink tarn_gen_sink;
typedef struct tarn_gen_sink_ops {
    /* `key` is empty if there is none. The message may wait in a buffer. */
    tarn_status (*send)(tarn_gen_sink *self, tarn_bytes key, tarn_bytes value, tarn_error *err);
    /* Passes on what is buffered. If `wait`, success means that every message has arrived. May be NULL. */
    tarn_status (*flush)(tarn_gen_sink *self, bool wait, tarn_error *err);
    void (*destroy)(tarn_gen_sink *self);
} tarn_gen_sink_ops;
struct tarn_gen_sink {
    const tarn_gen_sink_ops *ops;
    bool closed; /* Its reader wants no more, which is no error. */
};

/* What the run lends to its sinks. */
typedef struct tarn_gen_sink_context {
    tarn_output_fn write;
    void *write_context;
    const tarn_strings *kafka_settings;
    tarn_warnings warnings;
} tarn_gen_sink_context;

typedef struct tarn_target tarn_target;
/* The sink borrows from both. Destroy one that is not NULL after a failure too. */
typedef tarn_status tarn_gen_sink_open_fn(const tarn_target *target, const tarn_gen_sink_context *context,
                                          tarn_gen_sink **out, tarn_error *err);

/* A sink that is not yet open. */
struct tarn_target {
    tarn_gen_sink_open_fn *open;
    const char *address;            /* A path, or a Kafka URL. */
    const char *prefix, *extension; /* Of the files in a folder. */
    bool flatten;
    bool sync; /* Each message must arrive before the next is made. */
};

typedef struct tarn_targets {
    tarn_target *items;
    size_t count;
} tarn_targets;

/* Lines, to the context's `write`. */
tarn_gen_sink_open_fn tarn_output_sink_open;
/* Lines, to a new file. TARN_EXISTS if the name is taken, unless by a device. */
tarn_gen_sink_open_fn tarn_file_sink_open;
/* A new file for each message. */
tarn_gen_sink_open_fn tarn_folder_sink_open;
/* It has reached the brokers on return. */
tarn_gen_sink_open_fn tarn_kafka_sink_open;
/* TARN_MISUSE unless `url` names brokers and one topic. */
TARN_NODISCARD tarn_status tarn_kafka_sink_check(const char *url, tarn_error *err);
