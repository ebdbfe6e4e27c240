/* A Hudi table that is open for reading. */
#pragma once

#include "hudi/view.h"
#include "table/table.h"

typedef struct tarn_hudi_table {
    tarn_table base;
    char *location; /* With no slash at its end. */
    tarn_hudi_properties properties;
    tarn_hudi_config config;
    tarn_hudi_timeline timeline;
    char *avro_schema; /* The text that `base.schema` came from, or NULL. */
    json_t *ledger;    /* NULL until its state is asked for. */
    tarn_hudi_view view;
    bool has_view;
    tarn_hudi_time as_of, since; /* Empty for no limit. */
    bool read_optimized;
    _Atomic size_t sharers; /* So many others free it too. Only the last one destroys it. */
} tarn_hudi_table;

/* Reads the properties, the timeline and the schema. TARN_NOT_FOUND if `location` holds no Hudi table. */
TARN_NODISCARD tarn_status tarn_hudi_table_open(tarn_storage *storage, const char *location,
                                                tarn_hudi_table **out, tarn_error *err);
/* Loads and audits the view, unless the handle has it. */
TARN_NODISCARD tarn_status tarn_hudi_load_view(tarn_hudi_table *table, tarn_error *err);
