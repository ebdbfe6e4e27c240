/* Opens tables. */
#include "hudi/hudi.h"

#include "base/runtime.h"
#include "base/utf8.h"
#include "catalog/hadoop_names.h"
#include "hudi/opening.h"

typedef struct hudi_format {
    tarn_format base;
    tarn_storage *storage;
    const char *warehouse;
    bool writes;
} hudi_format;

static tarn_status format_open_path(tarn_format *self, const char *location, tarn_table **out,
                                    tarn_error *err)
{
    tarn_hudi_table *table = NULL;
    tarn_status rc = tarn_hudi_table_open(((hudi_format *)self)->storage, location, &table, err);
    if (rc == TARN_OK)
        *out = &table->base;
    return rc;
}

static tarn_status place(const hudi_format *self, const tarn_table_name *name, char **out, tarn_error *err)
{
    *out = name->location ? tarn_strdup(name->location)
                          : tarn_sprintf("%s/%s/%s", self->warehouse, name->database, name->table);
    if (*out && self->writes && !tarn_utf8_valid(tarn_bytes_of(*out)))
        return tarn_fail(err, TARN_MISUSE, "the path of a Hudi table must be UTF-8, and %s is not", *out);
    return tarn_allocated(*out != NULL, err);
}

static tarn_status format_open(tarn_format *self, const tarn_table_name *name, tarn_write_mode mode,
                               tarn_table **out, tarn_error *err)
{
    const hudi_format *format = (hudi_format *)self;
    char *location = NULL;
    (void)mode; /* A table keeps its type. */
    tarn_status rc = place(format, name, &location, err);
    if (rc == TARN_OK)
        rc = format->writes ? tarn_hudi_writer_open(format->storage, location, out, err)
                            : format_open_path(self, location, out, err);
    tarn_free(location);
    return rc;
}

static tarn_status format_create(tarn_format *self, const tarn_table_name *name,
                                 const tarn_table_definition *definition, tarn_write_mode mode,
                                 tarn_table **out, tarn_error *err)
{
    const hudi_format *format = (hudi_format *)self;
    char *location = NULL;
    tarn_status rc = format->writes ? place(format, name, &location, err) : tarn_refuse_write(err);
    if (rc == TARN_OK)
        rc = tarn_hudi_writer_create(format->storage, location, name, definition, mode == TARN_MERGE_ON_READ,
                                     out, err);
    tarn_free(location);
    return rc;
}

static tarn_status format_check_property(tarn_format *self, const char *key, const char *value,
                                         tarn_error *err)
{
    (void)self;
    return tarn_hudi_check_property(key, value, err);
}

static tarn_status format_list(tarn_format *self, const char *database, tarn_strings *out, tarn_error *err)
{
    const hudi_format *format = (hudi_format *)self;
    tarn_strings names = {0};
    char *uri = tarn_sprintf("%s/%s", format->warehouse, database);
    tarn_status rc = uri ? tarn_hadoop_list_folders(format->storage, uri, &names, err) : tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && i < names.count; i++) {
        tarn_hudi_properties properties = {0};
        char *location = tarn_sprintf("%s/%s", uri, names.items[i]);
        rc = location ? tarn_hudi_properties_load(format->storage, location, &properties, err)
                      : tarn_nomem(err);
        if (rc == TARN_OK || rc == TARN_CORRUPT)
            rc = tarn_allocated(tarn_strings_add(out, tarn_bytes_of(names.items[i])), err);
        rc = rc == TARN_NOT_FOUND ? TARN_OK : rc;
        tarn_hudi_properties_dispose(&properties);
        tarn_free(location);
    }
    tarn_strings_dispose(&names);
    tarn_free(uri);
    return rc;
}

static void format_destroy(tarn_format *self)
{
    tarn_free(self);
}

tarn_status tarn_hudi_new(tarn_storage *storage, const char *warehouse, bool writes, tarn_format **out,
                          tarn_error *err)
{
    static const tarn_format_ops ops = {
        format_open,           format_open_path,          format_create,
        format_check_property, .destroy = format_destroy, .list = format_list};
    tarn_json_use_runtime();
    hudi_format *format = tarn_alloc(1, sizeof *format);
    if (!format)
        return tarn_nomem(err);
    *format = (hudi_format){{&ops, "hudi"}, storage, warehouse, writes};
    *out = &format->base;
    return TARN_OK;
}
