/* The numbers of fields are those of TCLIService.thrift. */
#include "metastore/hiveserver_session.h"

#include <strings.h>

#include "metastore/hive_records.h"

#define SCHEME "jdbc:hive2://"

enum {
    DEFAULT_PORT = 10000,
    PROTOCOL_V6 = 5, /* The first whose results are columns. */
    STATUS_SUCCESS_WITH_INFO = 1,
    ERROR_NO_TABLE = 10001,
    ERROR_NO_DATABASE = 10072,
    FETCH_NEXT = 0,
    ROWS_IN_A_FETCH = 1000,
};

/* `request` holds the start of the method's one argument, and is emptied. */
static tarn_status call(tarn_connection *connection, const char *method, tarn_buf *request,
                        tarn_binary *response, tarn_error *err)
{
    tarn_binary result;
    tarn_binary_end_struct(request);
    tarn_status rc = tarn_connection_call(connection, method, request, &result, err);
    tarn_buf_dispose(request);
    if (rc != TARN_OK)
        return rc;
    *response = tarn_binary_field(result, 0);
    tarn_binary status = tarn_binary_field(*response, 1);
    if (status.type && tarn_binary_integer(tarn_binary_field(status, 1)) <= STATUS_SUCCESS_WITH_INFO)
        return TARN_OK;
    int64_t code = tarn_binary_integer(tarn_binary_field(status, 4));
    tarn_bytes state = tarn_binary_text(tarn_binary_field(status, 3)),
               message = tarn_binary_text(tarn_binary_field(status, 5));
    bool is_denied =
        message.size > 0 && memmem(message.data, message.size, "AccessControl", strlen("AccessControl"));
    rc = code == ERROR_NO_TABLE || code == ERROR_NO_DATABASE           ? TARN_NOT_FOUND
         : tarn_bytes_starts(state, tarn_bytes_of("42")) && !is_denied ? TARN_INVALID
                                                                       : TARN_IO;
    return tarn_fail(err, rc, "%.*s", TARN_SHOW_LINE(message));
}

static void begin_request(tarn_buf *request, const tarn_buf *handle)
{
    tarn_binary_begin_struct(request, 1);
    tarn_binary_put_value(request, 1, (tarn_binary){TARN_BINARY_STRUCT, tarn_buf_bytes(handle)});
}

static tarn_status keep_handle(tarn_binary handle, tarn_buf *out, tarn_error *err)
{
    tarn_buf_clear(out);
    if (handle.type != TARN_BINARY_STRUCT)
        return tarn_fail(err, TARN_IO, "its answer has no handle");
    return tarn_allocated(tarn_buf_add(out, handle.bytes), err);
}

static tarn_status fetch(tarn_connection *connection, const tarn_buf *operation, tarn_hiveserver_rows *rows,
                         tarn_error *err)
{
    for (size_t before = SIZE_MAX; before != rows->columns[0].count;) {
        tarn_buf request = {0};
        tarn_binary response;
        before = rows->columns[0].count;
        begin_request(&request, operation);
        tarn_binary_put_integer(&request, 2, TARN_BINARY_I32, FETCH_NEXT);
        tarn_binary_put_integer(&request, 3, TARN_BINARY_I64, ROWS_IN_A_FETCH);
        tarn_status rc = call(connection, "FetchResults", &request, &response, err);
        if (rc != TARN_OK)
            return rc;
        tarn_binary_items columns = tarn_binary_enter(tarn_binary_field(tarn_binary_field(response, 3), 3));
        tarn_binary column, cell;
        for (size_t i = 0; i < TARN_HIVESERVER_COLUMNS && tarn_binary_next(&columns, &column); i++) {
            tarn_binary_items cells = tarn_binary_enter(tarn_binary_field(tarn_binary_field(column, 7), 1));
            while (tarn_binary_next(&cells, &cell))
                if (!tarn_strings_add(&rows->columns[i], tarn_binary_text(cell)))
                    return tarn_nomem(err);
        }
    }
    return TARN_OK;
}

typedef struct execution {
    const tarn_hiveserver *server;
    const char *statement;
    const tarn_parameters *settings;
    tarn_hiveserver_rows *rows;
} execution;

static tarn_status execute(void *context, tarn_connection *connection, tarn_error *err)
{
    const execution *self = context;
    tarn_buf request = {0}, operation = {0};
    tarn_binary response;
    begin_request(&request, &self->server->session);
    tarn_binary_put_text(&request, 2, self->statement);
    if (self->settings)
        tarn_hive_put_parameters(&request, 3, self->settings);
    tarn_status rc = call(connection, "ExecuteStatement", &request, &response, err);
    if (rc == TARN_OK)
        rc = keep_handle(tarn_binary_field(response, 2), &operation, err);
    if (rc == TARN_OK && self->rows) {
        tarn_hiveserver_rows_dispose(self->rows);
        rc = fetch(connection, &operation, self->rows, err);
    }
    if (rc == TARN_OK) {
        begin_request(&request, &operation);
        rc = call(connection, "CloseOperation", &request, &response, err);
    }
    tarn_buf_dispose(&operation);
    return rc;
}

/* For the setting, see `greet` in hive.c. */
static tarn_status open_session(void *context, tarn_connection *connection, tarn_error *err)
{
    tarn_hiveserver *self = context;
    tarn_buf request = {0};
    tarn_binary response;
    tarn_binary_begin_struct(&request, 1);
    tarn_binary_put_integer(&request, 1, TARN_BINARY_I32, PROTOCOL_V6);
    tarn_binary_put_text(&request, 2, self->user);
    tarn_status rc = call(connection, "OpenSession", &request, &response, err);
    if (rc == TARN_OK)
        rc = keep_handle(tarn_binary_field(response, 3), &self->session, err);
    if (rc != TARN_OK)
        return rc;
    execution setting = {
        self, .statement = "SET metaconf:hive.metastore.disallow.incompatible.col.type.changes=false"};
    rc = execute(&setting, connection, err);
    return rc == TARN_NOMEM || tarn_connection_is_broken(connection) ? rc : TARN_OK;
}

tarn_status tarn_hiveserver_run(tarn_metastore *metastore, tarn_buf *statement,
                                const tarn_parameters *settings, tarn_hiveserver_rows *rows, tarn_error *err)
{
    tarn_hiveserver *self = (tarn_hiveserver *)metastore;
    execution work = {self, tarn_buf_string(statement), settings, rows};
    tarn_status rc = tarn_buf_status(statement, err);
    if (rc == TARN_OK && strstr(work.statement, "${"))
        rc = tarn_fail(err, TARN_INVALID,
                       "HiveServer2 would take the \"${\" in a name or a value for a variable");
    if (rc == TARN_OK)
        rc = tarn_servers_run(&self->servers, execute, &work, true, err);
    if (rc == TARN_IO) /* The session may have expired. */
        tarn_servers_hang_up(&self->servers);
    tarn_buf_dispose(statement);
    return rc;
}

void tarn_hiveserver_rows_dispose(tarn_hiveserver_rows *rows)
{
    for (size_t i = 0; i < TARN_HIVESERVER_COLUMNS; i++)
        tarn_strings_dispose(&rows->columns[i]);
}

/* Values are not shown, since some are secrets. */
static tarn_status take_setting(tarn_hiveserver *self, char *value, bool *uses_sasl, tarn_error *err)
{
    const char *key = strsep(&value, "=");
    if (!key[0])
        return TARN_OK;
    if (!value)
        return tarn_fail(err, TARN_MISUSE, "a JDBC URL's settings are written as ;key=value");
    if (strcasecmp(key, "user") == 0)
        self->user = value;
    else if (strcasecmp(key, "ssl") == 0)
        self->servers.settings.uses_tls = strcasecmp(value, "true") == 0;
    else if (strcasecmp(key, "auth") == 0 && strcasecmp(value, "noSasl") == 0)
        *uses_sasl = false;
    else if (strcasecmp(key, "password") == 0)
        return tarn_fail(err, TARN_MISUSE, "give the password with --hive-password, not in the URL");
    else if (strcasecmp(key, "principal") == 0)
        return tarn_fail(err, TARN_MISUSE, "tarn cannot sign in to HiveServer2 with Kerberos");
    else if (strcasecmp(key, "transportMode") != 0 || strcasecmp(value, "binary") != 0)
        return tarn_fail(err, TARN_MISUSE,
                         "of a JDBC URL's settings tarn takes user, ssl, auth=noSasl and "
                         "transportMode=binary, but not this %.40s",
                         key);
    return TARN_OK;
}

tarn_status tarn_hiveserver_init(tarn_hiveserver *self, const char *url, const char *user,
                                 const char *password, tarn_error *err)
{
    tarn_connection_settings *settings = &self->servers.settings;
    *settings = (tarn_connection_settings){.kind = "HiveServer2", .is_abandoned = &self->base.is_abandoned};
    self->servers.greet = open_session;
    self->servers.context = self;
    url += tarn_bytes_starts(tarn_bytes_of(url), tarn_bytes_of(SCHEME)) ? strlen(SCHEME) : 0;
    tarn_status rc =
        tarn_servers_init(&self->servers, tarn_bytes_over(url, strcspn(url, "/;")), "", DEFAULT_PORT, err);
    if (rc != TARN_OK)
        return rc;
    if (strpbrk(url, "?#@"))
        return tarn_fail(err, TARN_MISUSE, "tarn takes no ?, # or @ in a JDBC URL");
    char *rest = tarn_arena_copy(&self->arena, tarn_bytes_of(url + strcspn(url, ";")));
    self->user = tarn_arena_copy(&self->arena, tarn_bytes_of(user ? user : "hive"));
    settings->password = tarn_arena_copy(&self->arena, tarn_bytes_of(password ? password : "hive"));
    bool uses_sasl = true;
    rc = tarn_allocated(rest && self->user && settings->password, err);
    while (rc == TARN_OK && rest)
        rc = take_setting(self, strsep(&rest, ";"), &uses_sasl, err);
    settings->user = uses_sasl ? self->user : NULL;
    return rc;
}

/* The server closes a session with its connection. */
void tarn_hiveserver_dispose(tarn_hiveserver *self)
{
    tarn_servers_dispose(&self->servers);
    tarn_buf_dispose(&self->session);
    tarn_arena_dispose(&self->arena);
}
