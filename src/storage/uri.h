/* The names of files, as Hadoop spells them: a path, or SCHEME://AUTHORITY/PATH with nothing percent-encoded.
 */
#pragma once

#include "base/error.h"

typedef enum tarn_uri_kind {
    TARN_URI_LOCAL,
    TARN_URI_S3, /* s3, s3a and s3n. */
    TARN_URI_HDFS,
    TARN_URI_OTHER,
} tarn_uri_kind;

/* Views of the text that was split. */
typedef struct tarn_uri {
    tarn_uri_kind kind;
    tarn_bytes scheme, authority; /* Either may be empty. */
    const char *path;             /* After a scheme it is empty, or starts with a slash. */
} tarn_uri;

tarn_uri tarn_uri_split(const char *uri);

static inline bool tarn_uri_is_remote(const char *uri)
{
    return tarn_uri_split(uri).kind != TARN_URI_LOCAL;
}

/* TARN_MISUSE unless a user may give it as a location. The error repeats no password or query. */
TARN_NODISCARD tarn_status tarn_uri_check(const char *uri, tarn_error *err);
/* How metadata should spell a location that a user gave, which need not exist: absolute, with its authority,
 * and with no ".", ".." or needless slash. It asks no server. The caller frees it. */
TARN_NODISCARD tarn_status tarn_uri_resolve(const char *uri, char **out, tarn_error *err);
