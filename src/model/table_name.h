/* A table's name. Each part becomes one folder of the warehouse, so each is checked before it is used. */
#pragma once

#include "base/error.h"

enum {
    TARN_MAX_NAME_BYTES = 255
};

typedef struct tarn_table_name {
    char database[TARN_MAX_NAME_BYTES + 1];
    char table[TARN_MAX_NAME_BYTES + 1];
    char text[2 * TARN_MAX_NAME_BYTES + 2]; /* "database.table" */
    const char *location; /* The table's folder, borrowed; or NULL for its place in the warehouse. */
} tarn_table_name;

/* As Hive and Glue fold names. */
static inline char tarn_fold_letter(char character)
{
    return (char)(character >= 'A' && character <= 'Z' ? character | 0x20 : character);
}

/* TARN_INVALID if a part is empty, too long or reserved, as ".." is, or holds a slash or a control character.
 */
TARN_NODISCARD tarn_status tarn_table_name_init(tarn_table_name *name, tarn_bytes database, tarn_bytes table,
                                                tarn_error *err);
/* Reads "db.table", split at the first dot. A name with no dot is in the database "default". */
TARN_NODISCARD tarn_status tarn_table_name_parse(const char *text, tarn_table_name *out, tarn_error *err);
