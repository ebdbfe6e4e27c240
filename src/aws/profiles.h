/* AWS's shared files, ~/.aws/config and ~/.aws/credentials. A zeroed tarn_aws_profiles is empty. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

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
