/* The table shop.orders that the built-in change streams come from, and a change to it. */
#pragma once

#include "generate/feed.h"

typedef enum tarn_order_column {
    TARN_ORDER_ID,
    TARN_ORDER_REV,
    TARN_ORDER_USER_ID,
    TARN_ORDER_SKU,
    TARN_ORDER_QTY,
    TARN_ORDER_AMOUNT,
    TARN_ORDER_WEIGHT,
    TARN_ORDER_STATUS,
    TARN_ORDER_CITY,
    TARN_ORDER_NOTE,
    TARN_ORDER_CREATE_TIME,
    TARN_ORDER_MODIFY_TIME,
    TARN_ORDER_COLUMNS,
} tarn_order_column;

typedef enum tarn_order_type {
    TARN_ORDER_BIGINT,
    TARN_ORDER_INT,
    TARN_ORDER_DECIMAL,   /* The cell counts hundredths. */
    TARN_ORDER_DOUBLE,    /* Thousandths. */
    TARN_ORDER_VARCHAR,   /* A number that stands for the text; below 0 for null. */
    TARN_ORDER_TIMESTAMP, /* Seconds since 1970. */
} tarn_order_type;

enum {
    TARN_ORDER_STATUSES = 5 /* The first is that of a new order. */
};

typedef struct tarn_order_field {
    const char *name;
    tarn_order_type type;
} tarn_order_field;

extern const tarn_order_field tarn_order_fields[TARN_ORDER_COLUMNS];

/* Numbers only, so that many rows can be remembered in little room. */
typedef struct tarn_order {
    int64_t cells[TARN_ORDER_COLUMNS];
} tarn_order;

typedef struct tarn_order_change {
    const tarn_order *before, *after; /* An insert has no `before`, and a delete no `after`. */
    int64_t number;                   /* From 0. */
    int64_t time_ms, sent_ms;
} tarn_order_change;

/* The row as the change leaves it, or as it was before a delete. */
const tarn_order *tarn_order_changed(const tarn_order_change *change);
bool tarn_order_is_null(const tarn_order *order, tarn_order_column column);
/* A cell that is not null, as MySQL prints it. JSON needs no escape for it. */
void tarn_order_text(const tarn_order *order, tarn_order_column column, tarn_buf *out);

/* How changes are spelled. `describe` writes, once, the account of the table that each message repeats. */
typedef struct tarn_order_dialect {
    void (*describe)(tarn_buf *out);
    void (*write)(const tarn_order_change *change, tarn_bytes description, tarn_gen_feed_message *out);
} tarn_order_dialect;

extern const tarn_order_dialect tarn_canal_orders, tarn_debezium_orders;
