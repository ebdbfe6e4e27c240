#include "ingest/router.h"

#include <strings.h>

#include "base/runtime.h"
#include "ingest/hiding.h"
#include "ingest/rejects.h"
#include "ingest/targets.h"
#include "ingest/truncation.h"

enum {
    TABLE_BYTES = 32 << 10 /* About the least memory that an open table takes. */
};

static void free_route(tarn_route *route)
{
    tarn_sink_free(route->sink);
    tarn_free(route->refusal);
    tarn_free(route);
}

void tarn_router_dispose(tarn_router *router)
{
    for (size_t i = 0; i < router->count; i++)
        free_route(router->routes[i]);
    tarn_free(router->routes);
    tarn_map_dispose(&router->by_key);
    tarn_map_dispose(&router->by_name);
    *router = (tarn_router){0};
}

/* The database's size, the database, the table. */
bool tarn_route_key(const tarn_event *event, tarn_buf *key)
{
    tarn_buf_clear(key);
    return tarn_buf_append(key, &event->database.size, sizeof(size_t)) &&
           tarn_buf_add(key, event->database) && tarn_buf_add(key, event->table);
}

bool tarn_route_key_is(tarn_bytes key, const tarn_event *event)
{
    size_t table_at = sizeof(size_t) + event->database.size;
    return key.size == table_at + event->table.size &&
           memcmp(key.data, &event->database.size, sizeof(size_t)) == 0 &&
           tarn_bytes_starts(tarn_bytes_after(key, sizeof(size_t)), event->database) &&
           tarn_bytes_starts(tarn_bytes_after(key, table_at), event->table);
}

const tarn_route *tarn_router_find(const tarn_router *router, tarn_bytes key)
{
    size_t number;
    return tarn_map_get(&router->by_key, key, &number) ? router->routes[number] : NULL;
}

/* Plain JSON has one route, so this sees only its first message. */
static tarn_status check_plain_json(const tarn_run *run, const tarn_message *message, tarn_error *err)
{
    tarn_dialect guess = tarn_dialect_guess(message->value);
    if (!run->settings->table && guess == TARN_PLAIN_JSON)
        return tarn_fail(err, TARN_MISUSE, "plain JSON names no table; give one with --table db.table");
    if (!run->settings->table)
        return tarn_fail(
            err, TARN_MISUSE,
            "the messages look like --decode %s; to store them as plain JSON, give --table db.table",
            tarn_dialect_name(guess));
    if (guess != TARN_PLAIN_JSON)
        tarn_warn(&run->warnings,
                  "the messages are stored as plain JSON, but look like --decode %s; for that, start again "
                  "with the flag in a new --warehouse, or drop this table and give a new --group",
                  tarn_dialect_name(guess));
    return TARN_OK;
}

static tarn_status name_table(const tarn_run *run, const tarn_event *event, tarn_table_name *name,
                              tarn_error *err)
{
    if (event->table.size > 0)
        return tarn_table_name_init(
            name, event->database.size > 0 ? event->database : tarn_bytes_of("default"), event->table, err);
    if (!run->settings->table)
        return tarn_fail(err, TARN_INVALID, "the message names no table; give one with --table");
    *name = *run->settings->table;
    return TARN_OK;
}

/* Two names for one folder would wait for each other's lock. */
static tarn_status check_location(const tarn_router *router, const tarn_sink *sink, tarn_error *err)
{
    for (size_t i = 0; sink->name.location && i < router->count; i++) {
        const tarn_sink *other = router->routes[i]->sink;
        if (other && other != sink && other->name.location &&
            strcmp(other->name.location, sink->name.location) == 0)
            return tarn_fail(err, TARN_MISUSE,
                             "%s and %s would both be in %s; give --location in each table's own section",
                             other->name.text, sink->name.text, sink->name.location);
    }
    return TARN_OK;
}

/* Two sources must not share a table because the catalog cannot tell their names apart. */
static tarn_status check_spelling(const tarn_router *router, const tarn_sink *sink, tarn_error *err)
{
    const char *name = sink->name.text;
    const char *rival = sink->table && router->run->settings->dialect != TARN_PLAIN_JSON
                            ? tarn_table_property(sink->table, TARN_SPELLING_PROPERTY)
                            : NULL;
    for (size_t i = 0; i < router->count; i++) {
        const tarn_sink *other = router->routes[i]->sink;
        if (other && other != sink && strcasecmp(other->name.text, name) == 0)
            rival = other->name.text;
    }
    if (!rival || strcmp(rival, name) == 0 || strcasecmp(rival, name) != 0)
        return TARN_OK;
    return tarn_fail(err, TARN_INVALID,
                     "%s and %s would be one table, since this catalog folds names to lower case; leave one "
                     "out with --exclude",
                     rival, name);
}

/* A stop, and not a dead letter: which tables come too late depends on where a run starts. */
static tarn_status open_sink(tarn_router *router, const tarn_table_name *name, tarn_route *route,
                             tarn_error *err)
{
    size_t most = tarn_memory_limit() / TABLE_BYTES;
    if (router->by_name.count >= most)
        return tarn_fail(err, TARN_INVALID,
                         "%s is past the limit of %zu tables in a run; give more --memory, or take fewer "
                         "tables with --include, --exclude or --into",
                         name->text, most);
    return tarn_map_put(&router->by_name, tarn_bytes_of(name->text), route->number)
               ? tarn_sink_new(router->run, name, &route->sink, err)
               : tarn_nomem(err);
}

/* Fills the route, or sets `*number` to that of an earlier route to the same table. */
static tarn_status fill_route(tarn_router *router, const tarn_event *event, tarn_route *route, size_t *number,
                              tarn_error *err)
{
    tarn_table_name name;
    tarn_error refusal;
    size_t namesake;
    bool is_shared = false;

    if (name_table(router->run, event, &name, &refusal) == TARN_OK) {
        if (!tarn_rules_select(router->run->settings, name.text)) {
            router->last_excluded = name;
            return TARN_OK;
        }
        const tarn_table_name source = name;
        if (tarn_find_target(router->run->settings, &name, &is_shared, err) != TARN_OK)
            return tarn_error_status(err);
        if ((router->run->warehouse->folds_names ? strcasecmp : strcmp)(name.text, TARN_REJECTS_TABLE) == 0) {
            tarn_error_set(&refusal, TARN_INVALID, TARN_REJECTS_TABLE " holds only dead letters");
        } else if (!tarn_map_get(&router->by_name, tarn_bytes_of(name.text), &namesake)) {
            tarn_status rc = open_sink(router, &name, route, err);
            if (rc != TARN_OK)
                return rc;
            route->sink->is_shared = is_shared;
            return tarn_hiding_open(route->sink, &source, err);
        } else if (strcmp(router->routes[namesake]->sink->name.database, name.database) == 0) {
            router->routes[namesake]->sink->is_shared |= is_shared;
            *number = namesake;
            return TARN_OK;
        } else {
            return tarn_fail(err, TARN_INVALID,
                             "the tables %s of the database %s and %s of %s would both be %s", name.table,
                             name.database, router->routes[namesake]->sink->name.table,
                             router->routes[namesake]->sink->name.database, name.text);
        }
    }
    return tarn_allocated((route->refusal = tarn_strdup(refusal.message)) != NULL, err);
}

tarn_status tarn_router_add(tarn_router *router, const tarn_event *event, const tarn_message *message,
                            tarn_error *err)
{
    tarn_status rc = router->run->settings->dialect == TARN_PLAIN_JSON
                         ? check_plain_json(router->run, message, err)
                         : TARN_OK;
    if (rc != TARN_OK)
        return rc;
    tarn_route *route = NULL;
    if (!TARN_RESERVE(router->routes, router->capacity, router->count + 1) ||
        !(route = tarn_alloc(1, sizeof *route)))
        return tarn_nomem(err);
    size_t number = route->number = router->count;
    router->routes[router->count++] = route;

    tarn_buf key = {0};
    rc = fill_route(router, event, route, &number, err);
    if (rc == TARN_OK && route->sink)
        rc = check_location(router, route->sink, err);
    if (rc == TARN_OK && route->sink)
        tarn_truncation_assume(route->sink);
    if (rc == TARN_OK && route->sink && router->run->warehouse->folds_names)
        rc = check_spelling(router, route->sink, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(
            tarn_route_key(event, &key) && tarn_map_put(&router->by_key, tarn_buf_bytes(&key), number), err);
    tarn_buf_dispose(&key);
    return rc;
}
