/* A list of points in streams, as state files and marks store it. A zeroed list is empty. */
#pragma once

#include <jansson.h>

#include "source/source.h"

typedef struct tarn_positions {
    tarn_position *items; /* They own their `source_id`. */
    size_t count, capacity;
} tarn_positions;

/* NULL unless the position is in Kafka. */
const char *tarn_topic_of(const tarn_position *position);

void tarn_positions_dispose(tarn_positions *list);
TARN_NODISCARD bool tarn_positions_add(tarn_positions *list, const tarn_position *position);
TARN_NODISCARD bool tarn_positions_add_all(tarn_positions *list, const tarn_positions *more);
/* Removes the position that equals this one, if there is one. The others keep their order. */
void tarn_positions_remove(tarn_positions *list, const tarn_position *position);
/* The first position with that source and partition, or NULL. */
tarn_position *tarn_positions_find(const tarn_positions *list, const char *source_id, int32_t partition);
/* Whether both have the same positions in the stream, or with NULL in all streams. */
bool tarn_positions_agree(const tarn_positions *a, const tarn_positions *b, const tarn_stream *stream);

/* NULL if memory ran out. */
json_t *tarn_positions_to_json(const tarn_positions *list);
TARN_NODISCARD tarn_status tarn_positions_from_json(const json_t *array, tarn_positions *out,
                                                    tarn_error *err);
