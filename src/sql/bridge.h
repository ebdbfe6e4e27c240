/* What the parts of a run share with SQLite: values, functions and virtual tables. */
#pragma once

#include <sqlite3.h>

#include "sql/query.h"

typedef struct tarn_bridge {
    tarn_query *query;
    sqlite3 *db;
    tarn_arena scratch; /* Emptied after each call. */
    tarn_evaluation e;  /* Its failure is the run's. */
} tarn_bridge;

/* The bytes are borrowed from SQLite. */
tarn_value tarn_bridge_import(sqlite3_value *value, const tarn_field *type);
/* Ends a call from SQLite with the value, or with the evaluation's failure. */
void tarn_bridge_return(tarn_bridge *bridge, sqlite3_context *call, const tarn_field *type,
                        const tarn_value *value);

/* These return SQLite's status. */
int tarn_bridge_add_functions(tarn_bridge *bridge);
int tarn_bridge_add_tables(tarn_bridge *bridge);
