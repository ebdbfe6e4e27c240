/* Calls of the WebHDFS REST API, repeated until an active NameNode answers. Any thread may make them. */
#pragma once

#include <jansson.h>

#include "base/backoff.h"
#include "http/http.h"

typedef struct tarn_hdfs_client tarn_hdfs_client;

typedef struct tarn_hdfs_call {
    const char *verb; /* For errors: "cannot VERB URI". */
    const char *method, *uri;
    const char *query; /* The operation's name, and its other parameters. */
    bool moves_data;   /* The NameNode redirects it to a DataNode. */
    bool is_sent_once; /* It ends with TARN_COMMIT_UNKNOWN after a try that may have taken effect. */
    tarn_bytes body;

    /* These start zeroed. */
    tarn_http_response response;
    tarn_backoff backoff;
    bool is_in_doubt; /* A try that failed may have taken effect. */
} tarn_hdfs_call;

/* Reads Hadoop's settings, and asks no server. */
TARN_NODISCARD tarn_status tarn_hdfs_client_new(tarn_hdfs_client **out, tarn_error *err);
void tarn_hdfs_client_free(tarn_hdfs_client *client);
bool tarn_hdfs_is_same_cluster(tarn_hdfs_client *client, const char *uri, const char *other);

/* Java's exceptions become TARN_NOT_FOUND, TARN_EXISTS, TARN_UNSUPPORTED for an unknown operation, or
 * TARN_IO. The caller disposes the response. */
TARN_NODISCARD tarn_status tarn_hdfs_send(tarn_hdfs_client *client, tarn_hdfs_call *call, tarn_error *err);
/* For a call that is safe to repeat. `answer` may be NULL; else the caller releases what it is set to. */
TARN_NODISCARD tarn_status tarn_hdfs_ask(tarn_hdfs_client *client, tarn_hdfs_call call, json_t **answer,
                                         tarn_error *err);
/* Of a file; a folder is an error. */
TARN_NODISCARD tarn_status tarn_hdfs_size(tarn_hdfs_client *client, const char *uri, uint64_t *out,
                                          tarn_error *err);
TARN_NODISCARD tarn_status tarn_hdfs_remove(tarn_hdfs_client *client, const char *uri, tarn_error *err);
/* After a failure, which may be that no server answers: so it tries each just once, and reports nothing. */
void tarn_hdfs_discard(tarn_hdfs_client *client, const char *uri);
