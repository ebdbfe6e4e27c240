#include "api/home.h"

#include "base/runtime.h"
#include "model/declaration.h"

static tarn_status create(tarn_format *format, const tarn_table_name *name, tarn_error *err)
{
    tarn_schema schema = TARN_EMPTY_SCHEMA;
    tarn_table *table = NULL;
    tarn_status rc = tarn_declaration_parse("unused string", &schema.root, err);
    if (rc == TARN_OK) {
        schema.last_id = schema.root.children[0].id = 1;
        rc = tarn_format_create(format, name, &(tarn_table_definition){&schema, NULL}, TARN_MODE_DEFAULT,
                                &table, err);
    }
    if (rc == TARN_OK)
        rc = tarn_table_set_property(table, "comment", "Its folder holds where tarn's pipelines restart.",
                                     err);
    if (rc == TARN_OK)
        rc = tarn_table_commit_metadata(table, err);
    tarn_table_free(table);
    tarn_schema_dispose(&schema);
    if (rc == TARN_OK || rc == TARN_CONFLICT)
        return TARN_OK;
    return tarn_wrap(err, "create " TARN_HOME_TABLE ", which holds the marks unless there is a --warehouse");
}

tarn_status tarn_home_find(const tarn_backend *backend, bool creates, char **out, tarn_error *err)
{
    tarn_table_name name;
    tarn_table *table = NULL;
    tarn_status rc = tarn_table_name_parse(TARN_HOME_TABLE, &name, err);
    if (rc == TARN_OK && tarn_home_is_in_catalog(backend))
        rc = tarn_format_open(backend->iceberg, &name, TARN_MODE_DEFAULT, &table, err);
    if (rc == TARN_NOT_FOUND && creates && (rc = create(backend->iceberg, &name, err)) == TARN_OK)
        rc = tarn_format_open(backend->iceberg, &name, TARN_MODE_DEFAULT, &table, err);
    if (rc == TARN_OK || (rc == TARN_NOT_FOUND && !creates)) {
        const char *state = table ? table->state_folder : NULL;
        *out = state ? tarn_copy_text(tarn_bytes_over(state, (size_t)(strrchr(state, '/') - state)))
                     : tarn_strdup(backend->uri);
        rc = tarn_allocated(*out, err);
    }
    tarn_table_free(table);
    return rc;
}
