/* The Avro schemas of what tarn puts on a timeline. Java finds records and fields by name, and fills in the
 * rest. */
#pragma once

#define RECORD(name, fields)                                                                                 \
    "{\"type\":\"record\",\"namespace\":\"org.apache.hudi.avro.model\",\"name\":\"" name                     \
    "\",\"fields\":[" fields "]}"
#define LAST(name, type) "{\"name\":\"" name "\",\"type\":" type "}"
#define FIELD(name, type) LAST(name, type) ","
#define MAYBE(type) "[\"null\"," type "]"
#define ARRAY(type) "{\"type\":\"array\",\"items\":" type "}"
#define MAP(type) "{\"type\":\"map\",\"values\":" type "}"
#define STRING "\"string\""
#define LONG "\"long\""
#define INT "\"int\""
#define BOOLEAN "\"boolean\""
#define VERSION "[\"int\",\"null\"]"

// clang-format off
#define COMMIT_FIELDS \
    FIELD("partitionToWriteStats", MAYBE(MAP(ARRAY(RECORD("HoodieWriteStat", \
        FIELD("fileId", MAYBE(STRING)) \
        FIELD("path", MAYBE(STRING)) \
        FIELD("prevCommit", MAYBE(STRING)) \
        FIELD("partitionPath", MAYBE(STRING)) \
        FIELD("numWrites", MAYBE(LONG)) \
        FIELD("numDeletes", MAYBE(LONG)) \
        FIELD("numUpdateWrites", MAYBE(LONG)) \
        FIELD("numInserts", MAYBE(LONG)) \
        FIELD("totalWriteBytes", MAYBE(LONG)) \
        FIELD("totalWriteErrors", MAYBE(LONG)) \
        FIELD("logVersion", MAYBE(INT)) \
        FIELD("logOffset", MAYBE(LONG)) \
        FIELD("baseFile", MAYBE(STRING)) \
        FIELD("logFiles", MAYBE(ARRAY(STRING))) \
        LAST("fileSizeInBytes", MAYBE(LONG))))))) \
    FIELD("compacted", MAYBE(BOOLEAN)) \
    FIELD("extraMetadata", MAYBE(MAP(STRING))) \
    FIELD("version", VERSION) \
    LAST("operationType", MAYBE(STRING))

static const char commit_schema[] = RECORD("HoodieCommitMetadata", COMMIT_FIELDS);

static const char replace_schema[] = RECORD("HoodieReplaceCommitMetadata",
    FIELD("partitionToReplaceFileIds", MAYBE(MAP(ARRAY(STRING))))
    COMMIT_FIELDS);

static const char clean_plan_schema[] = RECORD("HoodieCleanerPlan",
    FIELD("earliestInstantToRetain", MAYBE(RECORD("HoodieActionInstant",
        FIELD("timestamp", STRING)
        FIELD("action", STRING)
        LAST("state", STRING))))
    FIELD("lastCompletedCommitTimestamp", STRING)
    FIELD("policy", STRING)
    FIELD("filesToBeDeletedPerPartition", MAYBE(MAP(ARRAY(STRING))))
    FIELD("version", VERSION)
    FIELD("filePathsToBeDeletedPerPartition", MAYBE(MAP(ARRAY(RECORD("HoodieCleanFileInfo",
        FIELD("filePath", MAYBE(STRING))
        LAST("isBootstrapBaseFile", MAYBE(BOOLEAN)))))))
    LAST("partitionsToBeDeleted", MAYBE(ARRAY(STRING))));

static const char clean_schema[] = RECORD("HoodieCleanMetadata",
    FIELD("startCleanTime", STRING)
    FIELD("timeTakenInMillis", LONG)
    FIELD("totalFilesDeleted", INT)
    FIELD("earliestCommitToRetain", STRING)
    FIELD("lastCompletedCommitTimestamp", STRING)
    FIELD("partitionMetadata", MAP(RECORD("HoodieCleanPartitionMetadata",
        FIELD("partitionPath", STRING)
        FIELD("policy", STRING)
        FIELD("deletePathPatterns", ARRAY(STRING))
        FIELD("successDeleteFiles", ARRAY(STRING))
        FIELD("failedDeleteFiles", ARRAY(STRING))
        LAST("isPartitionDeleted", MAYBE(BOOLEAN)))))
    LAST("version", VERSION));
// clang-format on
