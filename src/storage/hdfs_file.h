/* Reading HDFS's files by range, and writing them in parts. The client outlives its readers and writers. */
#pragma once

#include "storage/hdfs_client.h"
#include "storage/storage.h"

TARN_NODISCARD tarn_status tarn_hdfs_reader_new(tarn_hdfs_client *client, const char *uri, tarn_reader **out,
                                                tarn_error *err);
TARN_NODISCARD tarn_status tarn_hdfs_writer_new(tarn_hdfs_client *client, const char *uri, tarn_writer **out,
                                                tarn_error *err);
/* Writes a file under a name that nobody else uses. A failure may leave a part of it. */
TARN_NODISCARD tarn_status tarn_hdfs_put(tarn_hdfs_client *client, const char *uri, tarn_bytes data,
                                         tarn_error *err);
