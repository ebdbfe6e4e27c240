/* AWS's shared files, ~/.aws/config and ~/.aws/credentials. A zeroed tarn_aws_profiles is empty. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

typedef struct tarn_aws_profiles {
    struct tarn_aws_property *newest;
    tarn_arena arena;
} tarn_aws_profiles;

/* A file that is missing is empty. An error names the file and the line, but quotes nothing. */
TARN_NODISCARD tarn_status tarn_aws_profiles_load(tarn_aws_profiles *profiles, tarn_error *err);
void tarn_aws_profiles_dispose(tarn_aws_profiles *profiles);

/* The name of the profile that the environment chooses. */
const char *tarn_aws_profile_name(void);
bool tarn_aws_profile_exists(const tarn_aws_profiles *profiles, const char *name);
/* These give NULL for a value that is missing or empty. A nested key is "s3.addressing_style". */
const char *tarn_aws_profile_get(const tarn_aws_profiles *profiles, const char *name, const char *key);
/* From a section "[services NAME]". */
const char *tarn_aws_services_get(const tarn_aws_profiles *profiles, const char *name, const char *key);
const char *tarn_aws_variable(const char *name);

/* Appends a small local file. TARN_NOT_FOUND if there is none. */
TARN_NODISCARD tarn_status tarn_aws_read_file(const char *path, tarn_buf *out, tarn_error *err);
/* The same for a file that holds a token, less the spaces and line breaks that end it. */
TARN_NODISCARD tarn_status tarn_aws_read_token(const char *path, tarn_buf *out, tarn_error *err);
/* Appends what is left to read. False, with errno set, if that fails or is too much for settings. */
bool tarn_aws_read_all(int fd, tarn_buf *out);
