/* Spells a stored schema in Avro's JSON, with nested types named as Spark names them. */
#pragma once

#include "model/schema.h"

/* Appends the schema of the record `name` in the namespace `space`. A failed allocation shows in `out`. */
void tarn_hudi_spell_avro(const tarn_field *root, const char *space, const char *name, tarn_buf *out);
