/* How tarn's functions fail: they return a status, and describe the cause in the caller's tarn_error. */
#ifndef TARN_ERROR_H
#define TARN_ERROR_H

#define TARN_API __attribute__((visibility("default")))
#define TARN_NODISCARD __attribute__((warn_unused_result))

typedef enum tarn_status {
    TARN_OK = 0,
    TARN_NOMEM,
    TARN_IO,             /* Storage or the network failed. */
    TARN_NOT_FOUND,      /* No such file, table or topic. */
    TARN_EXISTS,         /* The name is taken. */
    TARN_CORRUPT,        /* Stored bytes break their format. */
    TARN_INVALID,        /* The input cannot be taken as it is. */
    TARN_MISUSE,         /* A setting or an argument is wrong. */
    TARN_UNSUPPORTED,    /* Valid, but it needs a feature that tarn lacks. */
    TARN_CONFLICT,       /* Another writer won, and nothing changed. */
    TARN_COMMIT_UNKNOWN, /* The commit may have landed, or may yet. */
} tarn_status;

typedef struct tarn_error {
    tarn_status status;
    char message[1024]; /* One line: "context: cause; hint". */
} tarn_error;

#endif
