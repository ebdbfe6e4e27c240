/* What a catalog of pointers is opened with. Opening one asks no server, and creates nothing. */
#pragma once

#include "catalog/catalog.h"
#include "storage/storage.h"

/* All is borrowed for as long as the catalog lives. */
typedef struct tarn_catalog_settings {
    tarn_storage *storage;
    const char *address;      /* A file's path, or a server's URI. It holds no secret. */
    const char *warehouse;    /* For the tables of a database that has no place of its own; or NULL. */
    const json_t *properties; /* An object of strings, under Iceberg's names. */
} tarn_catalog_settings;
