/* Hadoop's settings, from core-site.xml and hdfs-site.xml, and the NameNodes that they describe. The folder
 * is $HADOOP_CONF_DIR, or else $HADOOP_HOME/etc/hadoop or /etc/hadoop/conf, which need not exist. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "base/strings.h"

/* A zeroed one is empty. Threads may read it at once. */
typedef struct tarn_hdfs_site {
    tarn_map numbers; /* From a name to its place in `settings`. */
    struct tarn_hdfs_setting *settings;
    size_t count, capacity;
    tarn_arena arena;
} tarn_hdfs_site;

/* Dispose `site` after a failure too. */
TARN_NODISCARD tarn_status tarn_hdfs_site_load(tarn_hdfs_site *site, tarn_error *err);
void tarn_hdfs_site_dispose(tarn_hdfs_site *site);
/* Trimmed, and with its variables replaced. Empty if it is not set. */
const char *tarn_hdfs_site_get(const tarn_hdfs_site *site, const char *format, ...) TARN_PRINTF(2, 3);

/* Gives an empty authority that of fs.defaultFS. */
TARN_NODISCARD tarn_status tarn_hdfs_site_complete(const tarn_hdfs_site *site, tarn_bytes *authority,
                                                   tarn_error *err);
/* Adds "http://HOST:PORT", or https, for each NameNode. All spellings of one file system give the same. */
TARN_NODISCARD tarn_status tarn_hdfs_site_servers(const tarn_hdfs_site *site, tarn_bytes authority,
                                                  tarn_strings *out, tarn_error *err);
