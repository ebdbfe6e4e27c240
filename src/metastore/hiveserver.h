/* The metastore behind a HiveServer2, reached by statements. It has only the calls that Hudi's sync makes: it
 * gets and creates databases and tables, alters columns and parameters, and adds partitions. */
#pragma once

#include "metastore/metastore.h"

/* `url` is "jdbc:hive2://HOST[:PORT][,...][/DATABASE][;KEY=VALUE...]". `user` and `password` may be NULL, for
 * Hudi's defaults. It connects on first use. */
TARN_NODISCARD tarn_status tarn_hiveserver_new(const char *url, const char *user, const char *password,
                                               tarn_metastore **out, tarn_error *err);
