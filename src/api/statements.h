/* An SQL session on the warehouse of some options. Whoever takes its results embeds this first, and so is
 * both the sink and the context of `is_cancelled`. */
#pragma once

#include "api/request.h"
#include "sql/session.h"

typedef struct tarn_statements {
    tarn_sql_sink sink;
    tarn_request request;
    tarn_sql_session session; /* At first it drops notices, and is never cancelled. */
} tarn_statements;

/* `options` are those of "sql", and must outlive `statements`; dispose of that after a failure too. */
TARN_NODISCARD tarn_status tarn_statements_init(tarn_statements *statements, const tarn_options *options,
                                                tarn_sql_sink sink, tarn_error *err);
void tarn_statements_dispose(tarn_statements *statements);
