/* What fuzz targets and their two drivers share. Both run in the root of the repository. */
#pragma once

#include "base/buf.h"
#include "base/runtime.h"

/* Takes one seed, which is borrowed. */
typedef void (*fuzz_seed_fn)(tarn_bytes seed);

typedef struct fuzz_target {
    const char *name;
    /* Called once, before any input. It may also prepare what `take` needs. */
    void (*start)(fuzz_seed_fn seed);
    /* Refusing the input is fine. A finding aborts. */
    void (*take)(tarn_bytes input);
    size_t mutations; /* How many the replay tries. */
    /* May be NULL. Appends a mutation that keeps the input's syntax, or gives false. */
    bool (*reshape)(tarn_bytes input, tarn_buf *out);
} fuzz_target;

/* Each is in targets/NAME.c. */
extern const fuzz_target fuzz_avro_file, fuzz_avro_message, fuzz_ddl, fuzz_events, fuzz_hudi_log,
    fuzz_hudi_timeline, fuzz_iceberg_manifest, fuzz_iceberg_metadata, fuzz_json, fuzz_parquet, fuzz_sql,
    fuzz_thrift, fuzz_vector;

/* Installs a runtime with one thread, a made-up clock and fixed randomness, which aborts once too much is
 * allocated. Then starts the target. Exits if none has that name. */
const fuzz_target *fuzz_start(const char *name, fuzz_seed_fn seed);
/* Runs one input, with the clock and the randomness as they were after the start. */
void fuzz_take(const fuzz_target *target, tarn_bytes input);
/* Half of the time, tries the target's `reshape`. False if `input` is left as it was. */
bool fuzz_reshape(const fuzz_target *target, tarn_buf *input);

/* For calls that must work. It names their error `err`. */
#define FUZZ_OK(call)                                                                                        \
    do {                                                                                                     \
        tarn_error err = {0};                                                                                \
        if ((call) != TARN_OK)                                                                               \
            tarn_abort(__FILE__, __LINE__, err.message);                                                     \
    } while (0)

/* A number below `limit`, from a fixed series. */
size_t fuzz_below(size_t limit);
/* Whether a call worked. If not, it must have said why. */
bool fuzz_worked(tarn_status rc, const tarn_error *err);
/* A copy of exactly that size, so that ASan sees any read beyond it. Release it with free. */
uint8_t *fuzz_copy(tarn_bytes bytes);
/* Takes what precedes the first `mark`, or all, and the mark. */
tarn_bytes fuzz_cut(tarn_bytes *rest, char mark);
/* Visits the contents of the files that a pattern matches, and gives their number. */
size_t fuzz_each_file(const char *pattern, fuzz_seed_fn visit);
void fuzz_read_file(const char *path, tarn_buf *out);
