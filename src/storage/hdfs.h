/* Storage in HDFS, through WebHDFS. Hadoop's own settings say where the NameNodes are (hdfs_site.h). */
#pragma once

#include "storage/storage.h"

/* Asks no server. */
TARN_NODISCARD tarn_status tarn_hdfs_storage_new(tarn_storage **out, tarn_error *err);
