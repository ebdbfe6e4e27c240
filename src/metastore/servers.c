#include "metastore/servers.h"

#include <ctype.h>

#include "base/backoff.h"

/* The address is not shown, since what is wrong with it may be that it holds a password. */
static tarn_status add_address(tarn_servers *servers, tarn_bytes address, int default_port, tarn_error *err)
{
    while (address.size > 0 && address.data[address.size - 1] == '/')
        address.size--;
    bool has_port = false, ok = address.size > 0 && address.data[0] != ':';
    for (size_t i = 0; ok && i < address.size; i++) {
        uint8_t character = address.data[i];
        ok = isalnum(character) || (character && strchr(".-_:[]", character));
        has_port = character == ':' || (has_port && character != ']');
    }
    if (!ok)
        return tarn_fail(err, TARN_MISUSE, "the address of a %s must be HOST or HOST:PORT",
                         servers->settings.kind);
    tarn_buf text = {0};
    tarn_buf_add(&text, address);
    if (!has_port)
        tarn_buf_printf(&text, ":%d", default_port);
    ok = !text.failed && tarn_strings_add(&servers->addresses, tarn_buf_bytes(&text));
    tarn_buf_dispose(&text);
    return tarn_allocated(ok, err);
}

tarn_status tarn_servers_init(tarn_servers *servers, tarn_bytes list, const char *scheme, int default_port,
                              tarn_error *err)
{
    pthread_mutex_init(&servers->turn, NULL);
    for (;;) {
        while (list.size > 0 && list.data[0] == ' ')
            list = tarn_bytes_after(list, 1);
        if (tarn_bytes_starts(list, tarn_bytes_of(scheme)))
            list = tarn_bytes_after(list, strlen(scheme));
        const uint8_t *comma = list.size ? memchr(list.data, ',', list.size) : NULL;
        size_t size = comma ? (size_t)(comma - list.data) : list.size;
        tarn_status rc = add_address(servers, tarn_bytes_over(list.data, size), default_port, err);
        if (rc != TARN_OK || !comma)
            return rc;
        list = tarn_bytes_after(list, size + 1);
    }
}

void tarn_servers_dispose(tarn_servers *servers)
{
    tarn_connection_free(servers->connection);
    tarn_strings_dispose(&servers->addresses);
    pthread_mutex_destroy(&servers->turn);
}

static void hang_up(tarn_servers *servers)
{
    tarn_connection_free(servers->connection);
    servers->connection = NULL;
}

static void move_on(tarn_servers *servers)
{
    hang_up(servers);
    servers->current = (servers->current + 1) % servers->addresses.count;
}

static tarn_status name_server(const tarn_servers *servers, tarn_error *err)
{
    return tarn_wrap(err, "%s %s", servers->settings.kind, servers->addresses.items[servers->current]);
}

/* Tries each once. */
static tarn_status connect_any(tarn_servers *servers, bool *may_pass, tarn_error *err)
{
    if (servers->connection && tarn_connection_is_usable(servers->connection))
        return TARN_OK;
    hang_up(servers);
    for (size_t tried = 1;; tried++) {
        tarn_status rc = tarn_connection_open(&servers->settings, servers->addresses.items[servers->current],
                                              &servers->connection, err);
        if (rc == TARN_OK)
            rc = servers->greet(servers->context, servers->connection, err);
        if (rc == TARN_OK) {
            servers->has_answered = true;
            return TARN_OK;
        }
        *may_pass |= rc == TARN_IO || rc == TARN_COMMIT_UNKNOWN;
        err->status = rc == TARN_NOMEM ? rc : TARN_IO;
        rc = name_server(servers, err);
        move_on(servers);
        if (tried == servers->addresses.count || *servers->settings.is_abandoned)
            return rc;
    }
}

static tarn_status try_once(tarn_servers *servers, tarn_exchange_fn exchange, void *context, bool repeatable,
                            bool *may_pass, tarn_error *err)
{
    tarn_status rc = connect_any(servers, may_pass, err);
    if (rc != TARN_OK)
        return rc;
    *may_pass = false;
    if ((rc = exchange(context, servers->connection, err)) == TARN_OK)
        return TARN_OK;
    bool is_lost = rc == TARN_IO || rc == TARN_COMMIT_UNKNOWN;
    if (rc == TARN_MISUSE || (rc == TARN_COMMIT_UNKNOWN && repeatable))
        err->status = TARN_IO;
    rc = name_server(servers, err);
    if (is_lost && tarn_connection_is_broken(servers->connection)) {
        *may_pass = rc == TARN_IO;
        move_on(servers);
    }
    return rc;
}

tarn_status tarn_servers_run(tarn_servers *servers, tarn_exchange_fn exchange, void *context, bool repeatable,
                             tarn_error *err)
{
    int64_t start_ms = tarn_monotonic_ms();
    for (tarn_backoff backoff = {0};;) {
        bool may_pass = false;
        pthread_mutex_lock(&servers->turn);
        tarn_status rc = try_once(servers, exchange, context, repeatable, &may_pass, err);
        int64_t patience_ms = servers->has_answered ? TARN_PATIENCE_MS : TARN_PATIENCE_AT_FIRST_MS;
        pthread_mutex_unlock(&servers->turn);
        /* The time spent waiting for answers counts too. */
        if (rc == TARN_OK || !may_pass || *servers->settings.is_abandoned ||
            tarn_monotonic_ms() - start_ms > patience_ms || !tarn_backoff_pause(&backoff, patience_ms))
            return rc;
    }
}

void tarn_servers_hang_up(tarn_servers *servers)
{
    pthread_mutex_lock(&servers->turn);
    hang_up(servers);
    pthread_mutex_unlock(&servers->turn);
}
