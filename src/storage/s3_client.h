/* Requests to S3: which endpoint, region and credentials serve a URI. Any number of threads may use a client.
 */
#pragma once

#include <pthread.h>

#include "aws/call.h"
#include "storage/s3.h"
#include "xml/xml.h"

/* What has been learnt about a bucket. It lasts as long as the client. */
typedef struct tarn_s3_bucket {
    struct tarn_s3_bucket *next;
    char *name;
    char region[64]; /* Where a redirect led, or empty. Under the client's lock. */
    atomic_bool has_answered, heeds_conditions;
} tarn_s3_bucket;

typedef struct tarn_s3 {
    tarn_storage base;
    tarn_aws *aws;
    bool has_checksums;
    atomic_size_t held_bytes; /* By open readers and writers. */
    pthread_mutex_t lock;     /* For the rest. */
    tarn_s3_bucket *buckets;
    struct tarn_s3_site *sites;
    size_t flying_bytes; /* In parts that are being sent. */
    pthread_cond_t part_landed;
} tarn_s3;

typedef struct tarn_s3_request {
    const char *method, *uri;
    const char *query;      /* Escaped, or NULL. */
    const char *headers[4]; /* Any may be NULL. */
    tarn_bytes body;
    bool is_for_bucket; /* The URI's key only chooses the credentials. */
    bool may_fail_late;
} tarn_s3_request;

typedef struct tarn_s3_reply {
    tarn_aws_answer answer;
    tarn_buf url;
    tarn_s3_bucket *bucket;
    tarn_arena arena;
    const tarn_xml *xml; /* After tarn_s3_parse. */
} tarn_s3_reply;

const char *tarn_s3_key(const char *uri);
TARN_NODISCARD tarn_status tarn_s3_bucket_of(tarn_s3 *s3, const char *uri, tarn_s3_bucket **out,
                                             tarn_error *err);

/* Every request is repeated until it has a final answer. A refusal is an error, which `reply` details:
 * TARN_NOT_FOUND for a missing key, TARN_EXISTS for a failed condition, and else TARN_IO, or
 * TARN_COMMIT_UNKNOWN if a try may have had its effect. */
TARN_NODISCARD tarn_status tarn_s3_send(tarn_s3 *s3, const tarn_s3_request *request, tarn_s3_reply *reply,
                                        tarn_error *err);
/* Of a body whose root must have that name. */
TARN_NODISCARD tarn_status tarn_s3_parse(tarn_s3_reply *reply, const char *root, tarn_error *err);
void tarn_s3_reply_dispose(tarn_s3_reply *reply);
/* The end of an operation that commits nothing: a failure names the file, and leaves nothing in doubt. */
TARN_NODISCARD tarn_status tarn_s3_conclude(tarn_status rc, const char *verb, const char *uri,
                                            tarn_error *err);

#define TARN_S3_CHECKSUM "x-amz-checksum-crc32"

typedef struct tarn_s3_checksum {
    char value[12], header[40];
} tarn_s3_checksum;

tarn_s3_checksum tarn_s3_checksum_of(tarn_bytes bytes);

/* Takes a part of the memory that open files may hold, if there is so much. Give it back to `held_bytes`. */
bool tarn_s3_hold(tarn_s3 *s3, size_t size);

/* s3_sites.c: what catalogs have granted. */
typedef struct tarn_s3_route {
    tarn_aws *aws;
    struct tarn_s3_site *site; /* That `aws` belongs to, or NULL. */
    tarn_buf endpoint;         /* Empty for AWS's own. */
    char region[64];
    bool uses_path;
} tarn_s3_route;

void tarn_s3_route_find(tarn_s3 *s3, const char *uri, const tarn_s3_bucket *bucket, tarn_s3_route *out);
void tarn_s3_route_dispose(tarn_s3_route *route);
void tarn_s3_sites_dispose(tarn_s3 *s3);

/* The operations that have files of their own. */
tarn_status tarn_s3_open(tarn_storage *storage, const char *uri, tarn_reader **out, tarn_error *err);
tarn_status tarn_s3_begin(tarn_storage *storage, const char *uri, tarn_writer **out, tarn_error *err);
/* One PUT, with up to two more headers. */
TARN_NODISCARD tarn_status tarn_s3_put(tarn_s3 *s3, const char *uri, tarn_bytes data, const char *condition,
                                       const char *label, tarn_s3_reply *reply, tarn_error *err);
