#include "metastore/hive_call.h"

static bool mentions(tarn_bytes message, const char *words)
{
    return message.size > 0 && memmem(message.data, message.size, words, strlen(words));
}

/* Hive tells these apart only in words. */
static tarn_status refine(tarn_status status, tarn_bytes message)
{
    if (mentions(message, "The table has been modified"))
        return TARN_CONFLICT;
    if (mentions(message, "AccessControlException") || mentions(message, "Permission denied") ||
        mentions(message, "IllegalArgumentException"))
        return TARN_IO;
    return status;
}

static tarn_status exchange(void *context, tarn_connection *connection, tarn_error *err)
{
    const tarn_hive_call *call = context;
    tarn_binary result;
    tarn_status rc = tarn_connection_call(connection, call->method, &call->arguments, &result, err);
    if (rc != TARN_OK)
        return rc;
    for (int i = 0; i < TARN_HIVE_MOST_EXCEPTIONS; i++) {
        tarn_binary exception = tarn_binary_field(result, i + 1);
        if (!exception.type)
            continue;
        tarn_bytes message = tarn_binary_text(tarn_binary_field(exception, 1));
        rc = refine(call->exceptions[i] ? call->exceptions[i] : TARN_COMMIT_UNKNOWN, message);
        return tarn_fail(err, rc, "%s: %.*s", call->method, TARN_SHOW_LINE(message));
    }
    if (!call->take)
        return TARN_OK;
    tarn_binary value = tarn_binary_field(result, 0);
    return value.type ? tarn_allocated(call->take(call->context, value), err)
                      : tarn_fail(err, TARN_COMMIT_UNKNOWN, "%s returned nothing", call->method);
}

tarn_status tarn_hive_send(tarn_metastore *metastore, tarn_hive_call *call, tarn_error *err)
{
    tarn_status rc =
        tarn_servers_run(&((tarn_hive *)metastore)->servers, exchange, call, call->repeatable, err);
    tarn_buf_dispose(&call->arguments);
    return rc;
}
