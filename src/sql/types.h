/* Types as Spark SQL spells them. Its TIMESTAMP is Iceberg's timestamptz, and TIMESTAMP_NTZ is Iceberg's
 * timestamp. TIME and UUID, which Spark cannot declare, are taken too. */
#pragma once

#include "model/schema.h"
#include "sql/parser.h"

/* Reads a type into `out`'s type and children, with every id 0. The children live in the parser's arena:
 * tarn_field_copy and tarn_schema_graft make fields that own theirs. */
void tarn_sql_parse_type(tarn_parser *p, tarn_field *out);
/* Reads "TYPE [NOT NULL] [COMMENT 'text']" into a field that has its name. */
void tarn_sql_parse_column_type(tarn_parser *p, tarn_field *out);
/* Appends "bigint", "decimal(12,2)", "struct<a:array<string>>". */
void tarn_sql_spell_type(const tarn_field *field, tarn_buf *out);
