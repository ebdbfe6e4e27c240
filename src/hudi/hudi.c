/* Opens tables. */
#include "hudi/hudi.h"

#include "base/runtime.h"
#include "hudi/handle.h"

typedef struct hudi_format {
    tarn_format base;
    tarn_storage *storage;
    const char *warehouse;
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

static tarn_status format_open(tarn_format *self, const tarn_table_name *name, tarn_write_mode mode,
                               tarn_table **out, tarn_error *err)
{
    if (mode != TARN_MODE_DEFAULT)
        return tarn_hudi_refuse_write(err);
    char *location = tarn_sprintf("%s/%s/%s", ((hudi_format *)self)->warehouse, name->database, name->table);
    tarn_status rc = location ? format_open_path(self, location, out, err) : tarn_nomem(err);
    tarn_free(location);
    return rc;
}

static tarn_status format_create(tarn_format *self, const tarn_table_name *name,
                                 const tarn_table_definition *definition, tarn_write_mode mode,
                                 tarn_table **out, tarn_error *err)
{
    (void)self, (void)name, (void)definition, (void)mode, (void)out;
    return tarn_hudi_refuse_write(err);
}

static tarn_status format_check_property(tarn_format *self, const char *key, const char *value,
                                         tarn_error *err)
{
    (void)self, (void)key, (void)value;
    return tarn_hudi_refuse_write(err);
}

static void format_destroy(tarn_format *self)
{
    tarn_free(self);
}

tarn_status tarn_hudi_new(tarn_storage *storage, const char *warehouse, tarn_format **out, tarn_error *err)
{
    static const tarn_format_ops ops = {format_open, format_open_path, format_create, format_check_property,
                                        format_destroy};
    tarn_json_use_runtime();
    hudi_format *format = tarn_alloc(1, sizeof *format);
    if (!format)
        return tarn_nomem(err);
    *format = (hudi_format){{&ops, "hudi"}, storage, warehouse};
    *out = &format->base;
    return TARN_OK;
}
