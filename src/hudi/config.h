/* What a table's properties mean to a reader. */
#pragma once

#include "hudi/properties.h"

enum {
    /* From here instants have completion times, and logs are named by commit. */
    TARN_HUDI_COMPLETION_VERSION = 8
};

/* Its strings are borrowed from the properties. */
typedef struct tarn_hudi_config {
    int version;
    bool merge_on_read;
    bool utc;                                     /* Otherwise instants are in their writer's zone. */
    bool has_meta_fields;                         /* Otherwise the _hoodie_ columns are null. */
    const char *timeline_folder, *history_folder; /* From version 8: within .hoodie, and within that. */
    /* The fields whose greater value wins, with commas between; NULL if the later write does. */
    const char *ordering;
    const char *unmergeable; /* The key of a property because of which tarn cannot apply logs, or NULL. */
} tarn_hudi_config;

/* TARN_UNSUPPORTED names a feature that keeps tarn from reading the table at all. */
TARN_NODISCARD tarn_status tarn_hudi_config_init(tarn_hudi_config *out,
                                                 const tarn_hudi_properties *properties, tarn_error *err);
