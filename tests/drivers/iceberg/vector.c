/* Decodes the deletion vector in a file, prints its positions, and writes it again.
 *
 *     vector SOURCE ROW_COUNT TARGET
 */
#include "iceberg/vector.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "storage/local.h"

int main(int argc, char **argv)
{
    tarn_storage *storage = NULL;
    tarn_buf source = {0}, target = {0};
    tarn_bitset positions = {0};
    tarn_error err;
    tarn_status rc = argc == 4 ? tarn_local_storage_new(&storage, &err)
                               : tarn_fail(&err, TARN_MISUSE, "usage: vector SOURCE ROW_COUNT TARGET");
    if (rc == TARN_OK)
        rc = tarn_storage_get(storage, argv[1], &source, &err);
    if (rc == TARN_OK)
        rc = tarn_vector_decode(tarn_buf_bytes(&source), strtoull(argv[2], NULL, 10), &positions,
                                &(int64_t){0}, &err);
    for (uint64_t position = 0; rc == TARN_OK && tarn_bitset_seek(&positions, &position); position++)
        printf("%" PRIu64 "\n", position);
    if (rc == TARN_OK) {
        tarn_vector_encode(&positions, &target);
        rc = target.failed ? tarn_nomem(&err)
                           : tarn_storage_replace(storage, argv[3], tarn_buf_bytes(&target), &err);
    }
    if (rc != TARN_OK)
        fprintf(stderr, "%s\n", err.message);
    tarn_bitset_dispose(&positions);
    tarn_buf_dispose(&source);
    tarn_buf_dispose(&target);
    tarn_storage_free(storage);
    return rc == TARN_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
