/* Columns and transforms of them, as DDL names them: "s.city", "bucket(16, id)". */
#pragma once

#include "model/partition.h"
#include "sql/parser.h"

typedef struct tarn_sql_term {
    tarn_transform transform;
    tarn_sql_name column;
} tarn_sql_term;

tarn_sql_term tarn_sql_parse_term(tarn_parser *p);
/* The name's parts with dots between them, in the parser's arena. */
const char *tarn_sql_dotted(tarn_parser *p, tarn_sql_name name);

/* Follows the first `count` parts of a name from `root`. The parts of a list or a map are element, key and
 * value. TARN_MISUSE if there is no such field. `parent` may be NULL. */
TARN_NODISCARD tarn_status tarn_sql_find_field(const tarn_field *root, tarn_sql_name name, size_t count,
                                               tarn_field **parent, tarn_field **out, tarn_error *err);
/* The id of the term's column. TARN_MISUSE unless it has one value a row, of a type that the transform takes.
 */
TARN_NODISCARD tarn_status tarn_sql_bind_term(const tarn_field *root, tarn_sql_term term, int32_t *out,
                                              tarn_error *err);

/* Append a name, in backticks if it needs them; text in quotes; and a term as Spark prints it. */
void tarn_sql_spell_name(const char *name, tarn_buf *out);
void tarn_sql_spell_text(const char *text, tarn_buf *out);
void tarn_sql_spell_term(const tarn_field *root, const tarn_partition_field *field, tarn_buf *out);
