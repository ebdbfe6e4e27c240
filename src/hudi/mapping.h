/* How a table's fields are stored. Avro forbids most names, Hudi lacks some types, and neither has field ids,
 * so a table has two schemas of one shape: tarn's, and the stored one that other engines see. A ledger beside
 * the table leads from the second back to the first. */
#pragma once

#include <jansson.h>

#include "model/schema.h"

/* A name that Avro takes, or NULL if memory ran out. */
char *tarn_hudi_avro_name(const char *name);
/* The same, with a number after it if a child of either struct has it. The second may be NULL. */
char *tarn_hudi_free_name(const char *name, const tarn_field *parent, const tarn_field *others);
/* Appends the names down to the field with that id, with dots between. */
void tarn_hudi_spell_path(const tarn_field *parent, int32_t id, tarn_buf *out);

/* The two schemas before a change. A zeroed one is that of a new table. */
typedef struct tarn_hudi_former {
    const tarn_field *schema, *stored;
    /* Such a column is never stored otherwise. */
    bool (*is_fixed)(const void *context, const char *stored_name);
    const void *context;
    const tarn_field *derived; /* Its children's names are taken. May be NULL. */
} tarn_hudi_former;

/* The stored schema for `next`, in which a field that has not changed stays as it was. TARN_UNSUPPORTED for
 * one that cannot be stored. Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_map_fields(const tarn_field *next, tarn_hudi_former former,
                                                tarn_field *out, tarn_error *err);
/* Whether files of the stored schema `before` must be written again to be read as `next`. */
bool tarn_hudi_needs_rewrite(const tarn_field *before, const tarn_field *next);
/* A copy of `wanted` under the names in `stored`, for reading files. False if memory ran out. */
TARN_NODISCARD bool tarn_hudi_stored_names(const tarn_field *wanted, const tarn_field *stored,
                                           tarn_field *out);

/* Puts the fields in the ledger, an object. */
TARN_NODISCARD bool tarn_hudi_ledger_record(json_t *ledger, const tarn_schema *schema,
                                            const tarn_field *stored);
/* Gives the fields of `stored` their ids, and makes tarn's schema from them. `ledger` may be NULL. */
TARN_NODISCARD bool tarn_hudi_ledger_recall(const json_t *ledger, tarn_field *stored, tarn_schema *out);
