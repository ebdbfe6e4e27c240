/* What --catalog and --catalog-property say, and the catalog that they name. */
#pragma once

#include "base/buf.h"
#include "catalog/settings.h"

typedef enum tarn_catalog_kind {
    TARN_CATALOG_HADOOP = 0,
    TARN_CATALOG_SQL = 1 << 0,
    TARN_CATALOG_REST = 1 << 1,
    TARN_CATALOG_HIVE = 1 << 2,
    TARN_CATALOG_GLUE = 1 << 3,
} tarn_catalog_kind;

/* Owns its members. A zeroed one is the Hadoop catalog. */
typedef struct tarn_catalog_choice {
    tarn_catalog_kind kind;
    char *address;
    json_t *properties;
    char *warehouse; /* The property of that name, resolved; or NULL. */
    char *identity;  /* What tells it from other catalogs. It holds no secret. */
} tarn_catalog_choice;

/* No error repeats a secret. The URI comes first. */
TARN_NODISCARD tarn_status tarn_catalog_choose(tarn_catalog_choice *choice, const char *uri, tarn_error *err);
TARN_NODISCARD tarn_status tarn_catalog_choice_set(tarn_catalog_choice *choice, const char *pair,
                                                   tarn_error *err);
/* Takes the properties that are not set yet from the environment. `choice` must outlive the catalog. */
TARN_NODISCARD tarn_status tarn_catalog_choice_open(tarn_catalog_choice *choice, tarn_storage *storage,
                                                    const char *warehouse, bool is_warehouse_named,
                                                    tarn_catalog **out, tarn_error *err);
void tarn_catalog_choice_dispose(tarn_catalog_choice *choice);

bool tarn_catalog_property_is_secret(tarn_bytes key);
/* Appends the name of the environment variable that stands for it. */
void tarn_catalog_property_variable(tarn_bytes key, tarn_buf *out);
