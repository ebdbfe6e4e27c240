/* One call of the service ThriftHiveMetastore, for the files that implement metastore/hive.h. */
#pragma once

#include "metastore/metastore.h"
#include "metastore/servers.h"

typedef struct tarn_hive {
    tarn_metastore base;
    tarn_servers servers;
} tarn_hive;

enum {
    TARN_HIVE_MOST_EXCEPTIONS = 4
};

typedef struct tarn_hive_call {
    const char *method;
    bool repeatable;
    /* The status for each exception that the method declares, in order. Hive's MetaException, which can mean
     * anything, is TARN_COMMIT_UNKNOWN. */
    tarn_status exceptions[TARN_HIVE_MOST_EXCEPTIONS];
    tarn_buf arguments;
    /* Takes what the method returns, which is valid only meanwhile. False if memory ran out. May be NULL. */
    bool (*take)(void *context, tarn_binary value);
    void *context;
} tarn_hive_call;

/* Disposes the arguments. */
TARN_NODISCARD tarn_status tarn_hive_send(tarn_metastore *metastore, tarn_hive_call *call, tarn_error *err);

tarn_status tarn_hive_lock(tarn_metastore *self, const char *database, const char *name, int64_t patience_ms,
                           int64_t *out, tarn_error *err);
tarn_status tarn_hive_heartbeat(tarn_metastore *self, int64_t lock, tarn_error *err);
tarn_status tarn_hive_unlock(tarn_metastore *self, int64_t lock, tarn_error *err);
