/* One copy's place in its pipeline's consumer group. Each kind embeds tarn_member first.
 *
 * A member only says who should read what. Nothing rests on its being right: the fence stops a copy that
 * reads what another has stored. */
#pragma once

#include "base/strings.h"
#include "source/source.h"

typedef enum tarn_standing {
    TARN_JOINING, /* It does not know yet. It never comes back to this. */
    TARN_ALONE,   /* No other copy lives, or the group cannot be used. */
    TARN_AMONG_OTHERS,
} tarn_standing;

typedef struct tarn_member_ops {
    /* Takes the group's news, without waiting for any. It asks for a part of its source's `streams`. */
    tarn_status (*poll)(tarn_member *self, const tarn_streams *streams, tarn_error *err);
    /* Whether the group has given it that partition. */
    bool (*holds)(const tarn_member *self, const tarn_stream *stream);
    /* Lets the group go on: see `is_handing_over`. */
    void (*let_go)(tarn_member *self);
    /* Leaves the group. */
    void (*destroy)(tarn_member *self);
} tarn_member_ops;

struct tarn_member {
    const tarn_member_ops *ops;
    tarn_standing standing;
    uint64_t version; /* Rises with each change to the rest, or to what it holds. */
    /* The group has taken partitions away, and gives them to another only after `let_go`. */
    bool is_handing_over;
    /* Among others: the numbers of the copies that hold a partition, the oldest first, and which of them this
     * one is; `copy_count` if none. */
    const uint64_t *copies;
    size_t copy_count, rank;
};

/* All is borrowed, and must outlive the member. */
typedef struct tarn_member_options {
    const char *group;
    const tarn_strings *kafka_settings;
    uint64_t pipeline; /* The same in all copies that take the same topics to the same tables. */
    uint64_t copy;     /* This one's number, which is greater than an older one's. */
    tarn_warnings warnings;
} tarn_member_options;

/* Covers the topics of `from`, a Kafka URL. It does not wait for a connection. */
TARN_NODISCARD tarn_status tarn_member_open(const char *from, const tarn_member_options *options,
                                            tarn_member **out, tarn_error *err);
