/* Reads the JSON files of a simulation, and the settings in their objects. Mistakes are TARN_MISUSE. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* One key of an object. Exactly one of the pointers is set, and keeps its value if the key is absent or null.
 */
typedef struct tarn_gen_member {
    const char *name;
    bool required;
    const char **text;
    bool *flag;
    int64_t *number;
    json_t **list; /* A required one must not be empty. */
    json_t **any;
    int64_t least, most; /* Of a number. */
} tarn_gen_member;

/* The error does not name the file. */
TARN_NODISCARD tarn_status tarn_members_load(const char *path, json_t **out, tarn_error *err);
/* `members` ends with one that has no name, and any other key is a mistake. Results borrow from `object`. */
TARN_NODISCARD tarn_status tarn_members_read(json_t *object, const tarn_gen_member *members, tarn_error *err);
