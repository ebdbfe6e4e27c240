/* A change to an order as Canal's flat message. */
#include <inttypes.h>

#include "generate/order.h"

static void describe(tarn_buf *out)
{
    static const struct {
        const char *mysql;
        int jdbc;
    } types[] = {
        [TARN_ORDER_BIGINT] = {"bigint", -5},        [TARN_ORDER_INT] = {"int", 4},
        [TARN_ORDER_DECIMAL] = {"decimal(12,2)", 3}, [TARN_ORDER_DOUBLE] = {"double", 8},
        [TARN_ORDER_VARCHAR] = {"varchar(255)", 12}, [TARN_ORDER_TIMESTAMP] = {"timestamp", 93},
    };
    const tarn_order_field *fields = tarn_order_fields;
    tarn_buf_text(out, "\"mysqlType\":");
    for (size_t i = 0; i < TARN_ORDER_COLUMNS; i++)
        tarn_buf_printf(out, "%c\"%s\":\"%s\"", i ? ',' : '{', fields[i].name, types[fields[i].type].mysql);
    tarn_buf_text(out, "},\"pkNames\":[\"id\"],\"sql\":\"\",\"sqlType\":");
    for (size_t i = 0; i < TARN_ORDER_COLUMNS; i++)
        tarn_buf_printf(out, "%c\"%s\":%d", i ? ',' : '{', fields[i].name, types[fields[i].type].jdbc);
    tarn_buf_byte(out, '}');
}

/* Leaves out the cells that `unless`, which may be NULL, has too. */
static void add_rows(const tarn_order *order, const tarn_order *unless, tarn_buf *out)
{
    const char *separator = "";
    tarn_buf_text(out, "[{");
    for (tarn_order_column column = 0; column < TARN_ORDER_COLUMNS; column++) {
        if (unless && unless->cells[column] == order->cells[column])
            continue;
        tarn_buf_printf(out, "%s\"%s\":", separator, tarn_order_fields[column].name);
        separator = ",";
        if (tarn_order_is_null(order, column)) {
            tarn_buf_text(out, "null");
            continue;
        }
        tarn_buf_byte(out, '"');
        tarn_order_text(order, column, out);
        tarn_buf_byte(out, '"');
    }
    tarn_buf_text(out, "}]");
}

static void write_message(const tarn_order_change *change, tarn_bytes description,
                          tarn_gen_feed_message *message)
{
    const tarn_order *row = tarn_order_changed(change);
    bool is_update = change->before && change->after;
    tarn_buf *out = &message->value;

    tarn_buf_text(out, "{\"data\":");
    add_rows(row, NULL, out);
    tarn_buf_printf(out, ",\"database\":\"shop\",\"es\":%" PRId64 ",\"id\":%" PRId64 ",\"isDdl\":false,",
                    change->time_ms, change->number);
    tarn_buf_add(out, description);
    tarn_buf_text(out, ",\"old\":");
    if (is_update)
        add_rows(change->before, change->after, out);
    else
        tarn_buf_text(out, "null");
    tarn_buf_printf(out, ",\"table\":\"orders\",\"ts\":%" PRId64 ",\"type\":\"%s\"}", change->sent_ms,
                    is_update       ? "UPDATE"
                    : change->after ? "INSERT"
                                    : "DELETE");
    /* The key keeps a row's changes in one partition, as Canal's partitionHash does. */
    tarn_buf_printf(&message->key, "{\"id\":%" PRId64 "}", row->cells[TARN_ORDER_ID]);
}

const tarn_order_dialect tarn_canal_orders = {describe, write_message};
