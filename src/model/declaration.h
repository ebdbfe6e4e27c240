/* Column declarations as people type them: "price decimal(12,2)", "`a b` array<struct<x: bigint>>".
 * Both Iceberg's and Spark SQL's type names are taken, in any case; "timestamp" is Iceberg's, with no zone.
 */
#pragma once

#include "model/schema.h"

/* Appends the declared column, or several with commas between them, to `parent`, with every id 0.
 * TARN_MISUSE says what is wrong with the text. */
TARN_NODISCARD tarn_status tarn_declaration_parse(const char *text, tarn_field *parent, tarn_error *err);
