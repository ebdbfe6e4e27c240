#include "metastore/metastore.h"

void tarn_metastore_free(tarn_metastore *metastore)
{
    if (metastore)
        metastore->ops->destroy(metastore);
}

bool tarn_metastore_has_locks(const tarn_metastore *metastore)
{
    return metastore->ops->lock != NULL;
}

/* Calls the operation of that name, whose last argument is `err`, if there is one. */
#define CALL(operation, ...)                                                                                 \
    (metastore->ops->operation                                                                               \
         ? metastore->ops->operation(metastore, __VA_ARGS__)                                                 \
         : tarn_fail(err, TARN_UNSUPPORTED, "this kind of metastore has no " #operation))

tarn_status tarn_metastore_list_databases(tarn_metastore *metastore, tarn_strings *out, tarn_error *err)
{
    return CALL(list_databases, out, err);
}

tarn_status tarn_metastore_get_database(tarn_metastore *metastore, const char *name, tarn_arena *arena,
                                        tarn_metastore_database *out, tarn_error *err)
{
    return CALL(get_database, name, arena, out, err);
}

tarn_status tarn_metastore_create_database(tarn_metastore *metastore, const tarn_metastore_database *database,
                                           tarn_error *err)
{
    return CALL(create_database, database, err);
}

tarn_status tarn_metastore_alter_database(tarn_metastore *metastore, const tarn_metastore_database *database,
                                          tarn_error *err)
{
    return CALL(alter_database, database, err);
}

tarn_status tarn_metastore_drop_database(tarn_metastore *metastore, const char *name, tarn_error *err)
{
    return CALL(drop_database, name, err);
}

tarn_status tarn_metastore_list_tables(tarn_metastore *metastore, const char *database, const char *key,
                                       const char *value, tarn_strings *out, tarn_error *err)
{
    return CALL(list_tables, database, key, value, out, err);
}

tarn_status tarn_metastore_get_table(tarn_metastore *metastore, const char *database, const char *name,
                                     tarn_arena *arena, tarn_metastore_table *out, tarn_error *err)
{
    return CALL(get_table, database, name, arena, out, err);
}

tarn_status tarn_metastore_create_table(tarn_metastore *metastore, const tarn_metastore_table *table,
                                        tarn_error *err)
{
    return CALL(create_table, table, err);
}

tarn_status tarn_metastore_alter_table(tarn_metastore *metastore, const tarn_metastore_table *table,
                                       const tarn_metastore_alteration *how, tarn_error *err)
{
    return CALL(alter_table, table, how, err);
}

tarn_status tarn_metastore_rename_table(tarn_metastore *metastore, const tarn_metastore_table *table,
                                        const char *database, const char *name, tarn_error *err)
{
    return CALL(rename_table, table, database, name, err);
}

tarn_status tarn_metastore_drop_table(tarn_metastore *metastore, const char *database, const char *name,
                                      tarn_error *err)
{
    return CALL(drop_table, database, name, err);
}

tarn_status tarn_metastore_add_partitions(tarn_metastore *metastore, const tarn_metastore_table *table,
                                          const tarn_metastore_partition *partitions, size_t count,
                                          tarn_error *err)
{
    return CALL(add_partitions, table, partitions, count, err);
}

tarn_status tarn_metastore_lock(tarn_metastore *metastore, const char *database, const char *name,
                                int64_t patience_ms, int64_t *out, tarn_error *err)
{
    return CALL(lock, database, name, patience_ms, out, err);
}

tarn_status tarn_metastore_heartbeat(tarn_metastore *metastore, int64_t lock, tarn_error *err)
{
    return CALL(heartbeat, lock, err);
}

tarn_status tarn_metastore_unlock(tarn_metastore *metastore, int64_t lock, tarn_error *err)
{
    return CALL(unlock, lock, err);
}
