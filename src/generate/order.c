#include "generate/order.h"

#include <inttypes.h>

#include "generate/dice.h"
#include "generate/time_text.h"
#include "model/number.h"

enum {
    NOTE_WORDS = 5
};

const tarn_order_field tarn_order_fields[TARN_ORDER_COLUMNS] = {
    [TARN_ORDER_ID] = {"id", TARN_ORDER_BIGINT},
    [TARN_ORDER_REV] = {"rev", TARN_ORDER_BIGINT},
    [TARN_ORDER_USER_ID] = {"user_id", TARN_ORDER_BIGINT},
    [TARN_ORDER_SKU] = {"sku", TARN_ORDER_VARCHAR},
    [TARN_ORDER_QTY] = {"qty", TARN_ORDER_INT},
    [TARN_ORDER_AMOUNT] = {"amount", TARN_ORDER_DECIMAL},
    [TARN_ORDER_WEIGHT] = {"weight", TARN_ORDER_DOUBLE},
    [TARN_ORDER_STATUS] = {"status", TARN_ORDER_VARCHAR},
    [TARN_ORDER_CITY] = {"city", TARN_ORDER_VARCHAR},
    [TARN_ORDER_NOTE] = {"note", TARN_ORDER_VARCHAR},
    [TARN_ORDER_CREATE_TIME] = {"create_time", TARN_ORDER_TIMESTAMP},
    [TARN_ORDER_MODIFY_TIME] = {"modify_time", TARN_ORDER_TIMESTAMP},
};

static const char *const statuses[TARN_ORDER_STATUSES] = {"new", "paid", "packed", "shipped", "returned"};

const tarn_order *tarn_order_changed(const tarn_order_change *change)
{
    return change->after ? change->after : change->before;
}

bool tarn_order_is_null(const tarn_order *order, tarn_order_column column)
{
    return tarn_order_fields[column].type == TARN_ORDER_VARCHAR && order->cells[column] < 0;
}

static void add_varchar(tarn_order_column column, int64_t cell, tarn_buf *out)
{
    static const char *const cities[] = {"Oslo",      "Lima", "Pune",  "苏州",
                                         "São Paulo", "Kyiv", "Accra", "Perth"};
    static const char *const words[] = {"gift",    "wrap",   "leave", "at",   "door", "call",  "first",
                                        "fragile", "second", "floor", "blue", "gate", "after", "six"};
    tarn_dice dice = {(uint64_t)cell};
    if (column == TARN_ORDER_SKU)
        tarn_buf_printf(out, "SKU-%05" PRId64, cell);
    else if (column == TARN_ORDER_STATUS)
        tarn_buf_text(out, statuses[cell]);
    else if (column == TARN_ORDER_CITY)
        tarn_buf_text(out, TARN_DICE_PICK(&dice, cities));
    else
        for (int i = 0; i < NOTE_WORDS; i++)
            tarn_buf_printf(out, "%s%s", i ? " " : "", TARN_DICE_PICK(&dice, words));
}

void tarn_order_text(const tarn_order *order, tarn_order_column column, tarn_buf *out)
{
    int64_t cell = order->cells[column];
    switch (tarn_order_fields[column].type) {
    case TARN_ORDER_BIGINT:
    case TARN_ORDER_INT:
        tarn_buf_printf(out, "%" PRId64, cell);
        break;
    case TARN_ORDER_DECIMAL:
        tarn_decimal_format(cell, 2, out);
        break;
    case TARN_ORDER_DOUBLE:
        tarn_decimal_format(cell, 3, out);
        break;
    case TARN_ORDER_VARCHAR:
        add_varchar(column, cell, out);
        break;
    case TARN_ORDER_TIMESTAMP:
        tarn_time_text_s(cell, ' ', out);
        break;
    }
}
