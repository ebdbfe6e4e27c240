/* Schemas in Iceberg's JSON (spec, Appendix C), and what a change of schema means for stored files. */
#pragma once

#include "catalog/json.h"
#include "model/schema.h"

/* Reads a struct's fields into `out`, which the caller disposes even after a failure. */
TARN_NODISCARD tarn_status tarn_iceberg_schema_parse(const json_t *json, tarn_schema *out, tarn_error *err);
/* TARN_UNSUPPORTED if a field that is new in `to` has one of the ids that the specification reserves. */
TARN_NODISCARD tarn_status tarn_iceberg_schema_check_ids(const tarn_schema *from, const tarn_schema *to,
                                                         tarn_error *err);
/* NULL if memory ran out. */
json_t *tarn_iceberg_schema_json(const tarn_field *root, int64_t schema_id);
/* Whether ids, names, types, nullability, docs and defaults all agree. */
bool tarn_iceberg_schema_same(const tarn_field *a, const tarn_field *b);
/* Whether a field that both have changes its type in a way that stored files do not follow. */
bool tarn_iceberg_schema_retypes(const tarn_field *from, const tarn_field *to);
/* Whether files written as `from` are valid as `to`: nothing is retyped, and nothing newly required. */
bool tarn_iceberg_schema_reads(const tarn_field *from, const tarn_field *to);
/* Whether `whole` has every field of `part`, under the same id and name. */
bool tarn_iceberg_schema_includes(const tarn_field *whole, const tarn_field *part);
/* Gives `to` the typing of each field of `from` that still has its id and type. */
void tarn_iceberg_schema_keep_typing(const tarn_field *from, tarn_field *to);
