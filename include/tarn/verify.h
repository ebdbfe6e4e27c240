/* Checks tables against the sources that they were ingested from. Members are only ever added at the end of
 * tarn_finding, tarn_verdict and the kinds. */
#ifndef TARN_VERIFY_H
#define TARN_VERIFY_H

#include "tarn/tarn.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tarn_finding_kind {
    TARN_ROW_LOST,    /* The source has it, and neither the table nor the dead letters do. */
    TARN_ROW_DOUBLED, /* The table has it more often than the source. */
    TARN_ROW_STALE,   /* The table has other values, or a row that the source has removed. */
    TARN_ROW_EXTRA,   /* No message gives it. */
    TARN_UNCHECKED,   /* No fault: something that could not be checked. */
} tarn_finding_kind;

/* Its texts are valid during the call. */
typedef struct tarn_finding {
    tarn_finding_kind kind;
    const char *table;  /* NULL if it concerns none. */
    const char *key;    /* "id=7"; of an extra row without a key, its first values; or NULL. */
    const char *source; /* The topic or the file of the message that decides the row, or NULL. */
    int32_t partition;  /* -1 outside Kafka. */
    int64_t offset;     /* Kafka's, or the byte at which the message starts; -1 with no message. */
    int32_t row;        /* Of the message, from 0. */
    const char *detail;
} tarn_finding;

/* All but `changes` count rows. */
typedef struct tarn_verdict {
    const char *table; /* NULL in the sum of all. */
    int64_t rows;      /* In the version that was checked. */
    int64_t changes;   /* That the source has for that version. */
    int64_t lost, doubled, stale, extra, unchecked;
} tarn_verdict;

/* Called on the caller's thread. Any callback may be NULL. */
typedef struct tarn_verify_observer {
    void *context;
    /* Called after every read. False ends the run, which then fails. */
    bool (*progress)(void *context, const tarn_progress *progress);
    void (*found)(void *context, const tarn_finding *finding);
    /* Once for each table, after all findings. */
    void (*judged)(void *context, const tarn_verdict *verdict);
} tarn_verify_observer;

/* Takes options made for "verify". It writes nothing to the warehouse or to Kafka. Faults in the tables are
 * no failure: they are counted in `total`. `observer` may be NULL. The "threads", "memory" and "cache-dir"
 * options are set for the whole process. */
TARN_API TARN_NODISCARD tarn_status tarn_run_verify(const tarn_options *options,
                                                    const tarn_verify_observer *observer, tarn_verdict *total,
                                                    tarn_error *err);

#ifdef __cplusplus
}
#endif

#endif
