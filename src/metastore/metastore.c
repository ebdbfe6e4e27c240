#include "metastore/metastore.h"

static struct tarn_parameter *find(const tarn_parameters *parameters, const char *key)
{
    for (size_t i = 0; i < parameters->count; i++)
        if (strcmp(parameters->items[i].key, key) == 0)
            return &parameters->items[i];
    return NULL;
}

const char *tarn_parameters_get(const tarn_parameters *parameters, const char *key)
{
    const struct tarn_parameter *found = find(parameters, key);
    return found ? found->value : NULL;
}

static bool make_room(tarn_parameters *parameters, tarn_arena *arena)
{
    if (parameters->count < parameters->capacity)
        return true;
    size_t capacity = 2 * parameters->count + 8;
    struct tarn_parameter *items = tarn_arena_alloc(arena, capacity, sizeof *items);
    if (!items)
        return false;
    if (parameters->count)
        memcpy(items, parameters->items, parameters->count * sizeof *items);
    parameters->items = items;
    parameters->capacity = capacity;
    return true;
}

bool tarn_parameters_set(tarn_parameters *parameters, tarn_arena *arena, const char *key, const char *value)
{
    struct tarn_parameter *found = find(parameters, key);
    if (!value) {
        if (found)
            *found = parameters->items[--parameters->count];
        return true;
    }
    struct tarn_parameter copy = {tarn_arena_copy(arena, tarn_bytes_of(key)),
                                  tarn_arena_copy(arena, tarn_bytes_of(value))};
    if (!copy.key || !copy.value || (!found && !make_room(parameters, arena)))
        return false;
    *(found ? found : &parameters->items[parameters->count++]) = copy;
    return true;
}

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
