/* Sorts new rows by the file that they go to: by partition, by bucket, and by the group that holds their key.
 */
#pragma once

#include "hudi/writer.h"
#include "table/split.h"

typedef struct tarn_hudi_route {
    const char *partition;
    const tarn_strings *derived; /* The values of the derived columns. */
    int32_t bucket;
    tarn_hudi_live_group *home; /* The group whose log they are meant for, or NULL. */
    tarn_split_part rows;
} tarn_hudi_route;

/* The routes of one partition value. Two values may share a path, as null and "" do. */
typedef struct tarn_hudi_fork {
    tarn_hudi_route *routes;
    size_t count;
    tarn_strings derived;
    tarn_arena arena;
} tarn_hudi_fork;

typedef struct tarn_hudi_routing {
    tarn_split split;
    tarn_hudi_fork *forks; /* One for each of the split's parts. */
} tarn_hudi_routing;

/* Works in parallel. Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_route_rows(tarn_hudi_writer *writer, const tarn_slice *slices,
                                                size_t count, tarn_hudi_routing *out, tarn_error *err);
void tarn_hudi_routing_dispose(tarn_hudi_routing *routing);
/* Appends the path of the partition with these values, and adds those of the derived columns. */
TARN_NODISCARD bool tarn_hudi_place_tuple(const tarn_hudi_writer *writer, const tarn_value *tuple,
                                          tarn_strings *derived, tarn_buf *path);
