/* Java's properties files, as .hoodie/hoodie.properties is one. A zeroed tarn_hudi_properties is empty. */
#pragma once

#include "base/strings.h"
#include "storage/storage.h"

/* UTF-8 keys and their values, in the file's order. */
typedef struct tarn_hudi_properties {
    tarn_strings keys, values;
} tarn_hudi_properties;

/* Adds the file's entries. Dispose `properties` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_properties_parse(tarn_hudi_properties *properties, tarn_bytes file,
                                                      tarn_error *err);
/* Loads those of the table at `location`, or their backup if Java was interrupted while it rewrote them.
 * TARN_NOT_FOUND if there is neither. Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_properties_load(tarn_storage *storage, const char *location,
                                                     tarn_hudi_properties *out, tarn_error *err);
/* NULL if unset. */
const char *tarn_hudi_properties_get(const tarn_hudi_properties *properties, const char *key);
/* "" if unset. */
const char *tarn_hudi_properties_text(const tarn_hudi_properties *properties, const char *key);
/* Whether it is "true", in any case. */
bool tarn_hudi_properties_flag(const tarn_hudi_properties *properties, const char *key);
/* Replaces a value in its place, or appends the entry. False, with nothing changed, if memory ran out. */
TARN_NODISCARD bool tarn_hudi_properties_set(tarn_hudi_properties *properties, const char *key,
                                             const char *value);
/* What hoodie.table.checksum must be, given the names of the database and the table. */
uint32_t tarn_hudi_properties_checksum(const tarn_hudi_properties *properties);
void tarn_hudi_properties_dispose(tarn_hudi_properties *properties);
