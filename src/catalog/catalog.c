#include "catalog/catalog.h"

#include "base/runtime.h"

tarn_status tarn_catalog_load(tarn_catalog *catalog, const tarn_table_name *name, tarn_catalog_entry *out,
                              tarn_error *err)
{
    return catalog->ops->load(catalog, name, out, err);
}

tarn_status tarn_catalog_place(tarn_catalog *catalog, const tarn_table_name *name, char **out,
                               tarn_error *err)
{
    return catalog->ops->place(catalog, name, out, err);
}

tarn_status tarn_catalog_commit(tarn_catalog *catalog, const tarn_change *change, tarn_catalog_entry *out,
                                tarn_error *err)
{
    return catalog->ops->commit(catalog, change, out, err);
}

tarn_status tarn_catalog_register(tarn_catalog *catalog, const tarn_table_name *name, json_t *metadata,
                                  tarn_error *err)
{
    return catalog->ops->register_table(catalog, name, metadata, err);
}

tarn_status tarn_catalog_drop(tarn_catalog *catalog, const tarn_table_name *name, bool with_data,
                              tarn_error *err)
{
    return catalog->ops->drop(catalog, name, with_data, err);
}

tarn_status tarn_catalog_list(tarn_catalog *catalog, const char *database, tarn_strings *out, tarn_error *err)
{
    return catalog->ops->list(catalog, database, out, err);
}

tarn_status tarn_catalog_create_database(tarn_catalog *catalog, const char *database, tarn_error *err)
{
    return catalog->ops->create_database(catalog, database, err);
}

tarn_status tarn_catalog_drop_database(tarn_catalog *catalog, const char *database, tarn_error *err)
{
    return catalog->ops->drop_database(catalog, database, err);
}

tarn_status tarn_catalog_rename(tarn_catalog *catalog, const tarn_table_name *from, const tarn_table_name *to,
                                tarn_error *err)
{
    return catalog->ops->rename(catalog, from, to, err);
}

tarn_status tarn_catalog_adopt(tarn_catalog *catalog, const tarn_table_name *name,
                               const tarn_catalog_entry *entry, tarn_error *err)
{
    return catalog->ops->adopt(catalog, name, entry, err);
}

void tarn_catalog_free(tarn_catalog *catalog)
{
    if (catalog)
        catalog->ops->destroy(catalog);
}

bool tarn_catalog_entry_copy(const tarn_catalog_entry *entry, tarn_catalog_entry *out)
{
    *out = (tarn_catalog_entry){tarn_strdup(entry->metadata_location), json_incref(entry->metadata)};
    return out->metadata_location != NULL;
}

void tarn_catalog_entry_dispose(tarn_catalog_entry *entry)
{
    tarn_free(entry->metadata_location);
    json_decref(entry->metadata);
    *entry = (tarn_catalog_entry){0};
}

tarn_bytes tarn_location_trim(const char *uri)
{
    size_t size = strlen(uri);
    while (size > 0 && uri[size - 1] == '/')
        size--;
    return tarn_bytes_over(uri, size);
}
