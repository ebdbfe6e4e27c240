/* A change to an order as Debezium's MySQL connector sends it through Kafka Connect's JSON converter. */
#include <inttypes.h>

#include "base/base64.h"
#include "generate/order.h"
#include "generate/time_text.h"
#include "model/number.h"

#define TOPIC "db1.shop.orders"
#define FIELD(type, optional, name)                                                                          \
    "{\"type\":\"" type "\",\"optional\":" #optional ",\"field\":\"" name "\"}"

enum {
    BINLOG_START = 4,
    BINLOG_EVENT_BYTES = 400,
};

static void describe_row(const char *name, tarn_buf *out)
{
    static const char *const types[] = {
        [TARN_ORDER_BIGINT] = "\"int64\"",
        [TARN_ORDER_INT] = "\"int32\"",
        [TARN_ORDER_DECIMAL] = ("\"bytes\",\"name\":\"org.apache.kafka.connect.data.Decimal\",\"version\":1,"
                                "\"parameters\":{\"scale\":\"2\",\"connect.decimal.precision\":\"12\"}"),
        [TARN_ORDER_DOUBLE] = "\"double\"",
        [TARN_ORDER_VARCHAR] = "\"string\"",
        [TARN_ORDER_TIMESTAMP] = "\"string\",\"name\":\"io.debezium.time.ZonedTimestamp\",\"version\":1",
    };
    tarn_buf_text(out, "{\"type\":\"struct\",\"fields\":");
    for (size_t i = 0; i < TARN_ORDER_COLUMNS; i++)
        tarn_buf_printf(out, "%c{\"type\":%s,\"optional\":%s,\"field\":\"%s\"}", i ? ',' : '[',
                        types[tarn_order_fields[i].type], i == TARN_ORDER_ID ? "false" : "true",
                        tarn_order_fields[i].name);
    tarn_buf_printf(out, "],\"optional\":true,\"name\":\"" TOPIC ".Value\",\"field\":\"%s\"},", name);
}

static void describe(tarn_buf *out)
{
    static const char *const source[] = {
        FIELD("string", false, "version"), FIELD("string", false, "connector"),
        FIELD("string", false, "name"),    FIELD("int64", false, "ts_ms"),
        FIELD("string", true, "snapshot"), FIELD("string", false, "db"),
        FIELD("string", true, "table"),    FIELD("int64", false, "server_id"),
        FIELD("string", true, "gtid"),     FIELD("string", false, "file"),
        FIELD("int64", false, "pos"),      FIELD("int32", false, "row"),
    };
    tarn_buf_text(out, "{\"type\":\"struct\",\"fields\":[");
    describe_row("before", out);
    describe_row("after", out);
    tarn_buf_text(out, "{\"type\":\"struct\",\"fields\":");
    for (size_t i = 0; i < TARN_COUNT(source); i++)
        tarn_buf_printf(out, "%c%s", i ? ',' : '[', source[i]);
    tarn_buf_text(
        out, "],\"optional\":false,\"name\":\"io.debezium.connector.mysql.Source\",\"field\":\"source\"}");
    tarn_buf_printf(out, ",%s,%s],\"optional\":false,\"name\":\"" TOPIC ".Envelope\"}",
                    FIELD("string", false, "op"), FIELD("int64", true, "ts_ms"));
}

static void add_decimal(int64_t unscaled, tarn_buf *out)
{
    uint8_t room[16];
    tarn_buf_base64(out, tarn_decimal_to_bytes(unscaled, room));
}

static void add_cell(const tarn_order *order, tarn_order_column column, tarn_buf *out)
{
    tarn_order_type type = tarn_order_fields[column].type;
    bool is_string = type == TARN_ORDER_DECIMAL || type == TARN_ORDER_VARCHAR || type == TARN_ORDER_TIMESTAMP;
    if (tarn_order_is_null(order, column)) {
        tarn_buf_text(out, "null");
        return;
    }
    tarn_buf_fill(out, '"', is_string);
    if (type == TARN_ORDER_DECIMAL) {
        add_decimal(order->cells[column], out);
    } else if (type == TARN_ORDER_TIMESTAMP) {
        tarn_time_text_s(order->cells[column], 'T', out);
        tarn_buf_byte(out, 'Z');
    } else {
        tarn_order_text(order, column, out);
    }
    tarn_buf_fill(out, '"', is_string);
}

static void add_row(const tarn_order *order, tarn_buf *out)
{
    if (!order) {
        tarn_buf_text(out, "null");
        return;
    }
    for (tarn_order_column column = 0; column < TARN_ORDER_COLUMNS; column++) {
        tarn_buf_printf(out, "%c\"%s\":", column ? ',' : '{', tarn_order_fields[column].name);
        add_cell(order, column, out);
    }
    tarn_buf_byte(out, '}');
}

static void write_message(const tarn_order_change *change, tarn_bytes description,
                          tarn_gen_feed_message *message)
{
    const tarn_order *row = tarn_order_changed(change);
    const char *op = !change->before ? "c" : change->after ? "u" : "d";
    tarn_buf *out = &message->value;

    tarn_buf_printf(&message->key,
                    "{\"schema\":{\"type\":\"struct\",\"fields\":[%s],\"optional\":false,\"name\":\"" TOPIC
                    ".Key\"},\"payload\":{\"id\":%" PRId64 "}}",
                    FIELD("int64", false, "id"), row->cells[TARN_ORDER_ID]);
    tarn_buf_text(out, "{\"schema\":");
    tarn_buf_add(out, description);
    tarn_buf_text(out, ",\"payload\":{\"before\":");
    add_row(change->before, out);
    tarn_buf_text(out, ",\"after\":");
    add_row(change->after, out);
    tarn_buf_printf(out,
                    ",\"source\":{\"version\":\"3.2.0.Final\",\"connector\":\"mysql\",\"name\":\"db1\","
                    "\"ts_ms\":%" PRId64 ",\"snapshot\":\"false\",\"db\":\"shop\",\"table\":\"orders\","
                    "\"server_id\":1,\"gtid\":null,\"file\":\"binlog.000001\",\"pos\":%" PRId64 ",\"row\":0},"
                    "\"op\":\"%s\",\"ts_ms\":%" PRId64 "}}",
                    change->time_ms, BINLOG_START + change->number * BINLOG_EVENT_BYTES, op, change->sent_ms);
}

const tarn_order_dialect tarn_debezium_orders = {describe, write_message};
