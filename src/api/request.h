/* A command's options, checked and turned into what the layers below take. */
#pragma once

#include "api/backend.h"
#include "api/printer.h"
#include "base/arena.h"
#include "generate/settings.h"
#include "ingest/settings.h"
#include "monitor/address.h"
#include "tarn/tarn.h"

typedef enum tarn_command {
    TARN_INGEST = 1 << 0,
    TARN_SCAN = 1 << 1,
    TARN_GENERATE = 1 << 2,
    TARN_SQL = 1 << 3,
    TARN_STATUS = 1 << 4,
    TARN_MAINTAIN = 1 << 5,
    /* These take the options of an ingest. */
    TARN_VERIFY = 1 << 6 | TARN_INGEST,
    TARN_REPLAY = 1 << 7 | TARN_INGEST,
} tarn_command;

typedef struct tarn_scan_settings {
    tarn_strings columns;    /* None means all. */
    tarn_strings conditions; /* A row must meet each. */
    bool travels;
    tarn_version version;
    tarn_narrowing narrowing;
    int64_t limit;
    bool explains, lists_files, reads_all;
    tarn_printer_new_fn new_printer;
} tarn_scan_settings;

typedef struct tarn_hive_sync_options {
    const char *uri; /* NULL for no sync. */
    const char *user, *password, *database;
    bool has_timestamps;
} tarn_hive_sync_options;

/* It points into itself and into the options, so it must neither move nor outlive them. */
typedef struct tarn_request {
    tarn_command command;
    const char *location; /* Of the warehouse, as it was typed. */
    const char *format;   /* NULL unless one was named. */
    tarn_backend backend;
    int64_t threads, memory_bytes;
    const char *cache_folder; /* NULL unless one was named. */
    const char *registry_login;
    tarn_ingest_settings ingest;
    tarn_table_name table;
    tarn_table_rule *rules; /* First the one for "*", then one for each section of the file. */
    tarn_table_rule *rule;  /* The one that the option being applied belongs to. */
    tarn_hive_sync_options hive_sync;
    tarn_address listen;
    tarn_scan_settings scan;
    tarn_generate_settings generate;
    tarn_cleaning cleaning;
    bool compacts, as_json;
    tarn_arena arena;
} tarn_request;

/* Changes nothing in the warehouse. Dispose `request` after a failure too. */
TARN_NODISCARD tarn_status tarn_request_init(tarn_request *request, const tarn_options *options,
                                             tarn_command command, tarn_error *err);
/* Gives the process the request's threads, memory and cache folder. */
TARN_NODISCARD tarn_status tarn_request_limit_process(const tarn_request *request, tarn_error *err);
void tarn_request_dispose(tarn_request *request);
