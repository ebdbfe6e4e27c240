/* A Hive Metastore, from 2.3 to 4, through its Thrift interface. */
#pragma once

#include "metastore/metastore.h"

/* `uris` is "thrift://HOST[:PORT]", or several with commas between them, which are tried in turn. It connects
 * on first use. Changes are made as HADOOP_USER_NAME, or else as the process's user. */
TARN_NODISCARD tarn_status tarn_hive_metastore_new(const char *uris, tarn_metastore **out, tarn_error *err);
/* That user, as the owner of what is created. */
const char *tarn_hive_user(void);
/* Whether an alter failed because the metastore holds the new columns incompatible with the old. */
bool tarn_hive_refuses_columns(const tarn_error *err);
