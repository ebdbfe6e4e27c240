/* The built-in change streams: 70% inserts, and 25% updates and 5% deletes of rows that are live.
 *
 * Only so many live rows are remembered. A new one then takes the place of another, which stays in the
 * table and changes no more. */
#include "base/runtime.h"
#include "generate/dice.h"
#include "generate/order.h"

enum {
    REMEMBERED_ROWS = 1 << 16,
    INSERT_PERCENT = 70,
    UPDATE_PERCENT = 25,
    NOTE_PERCENT = 60,
    YEAR_S = 366 * 86400,
    CAPTURE_DELAY_MS = 140,
};

typedef struct order_feed {
    tarn_gen_feed base;
    const tarn_order_dialect *dialect;
    tarn_buf description;
    tarn_dice dice;
    int64_t number, changes_per_year;
    size_t live_count;
    tarn_order live[REMEMBERED_ROWS];
} order_feed;

static void revise(order_feed *self, tarn_order *order, int64_t now_s)
{
    order->cells[TARN_ORDER_REV] = self->number + 1;
    order->cells[TARN_ORDER_QTY] = tarn_dice_between(&self->dice, 1, 20);
    order->cells[TARN_ORDER_MODIFY_TIME] = now_s;
}

static const tarn_order *insert(order_feed *self, int64_t now_s)
{
    tarn_dice *dice = &self->dice;
    bool full = self->live_count == REMEMBERED_ROWS;
    tarn_order *order = &self->live[full ? tarn_dice_below(dice, REMEMBERED_ROWS) : self->live_count++];
    int64_t *cells = order->cells;
    cells[TARN_ORDER_ID] = self->number + 1;
    cells[TARN_ORDER_USER_ID] = tarn_dice_between(dice, 0, 999999);
    cells[TARN_ORDER_SKU] = tarn_dice_between(dice, 0, 49999);
    cells[TARN_ORDER_AMOUNT] = tarn_dice_between(dice, -5000, 900000);
    cells[TARN_ORDER_WEIGHT] = tarn_dice_between(dice, 1, 40000);
    cells[TARN_ORDER_STATUS] = 0;
    cells[TARN_ORDER_CITY] = tarn_dice_between(dice, 0, INT64_MAX);
    cells[TARN_ORDER_NOTE] =
        tarn_dice_below(dice, 100) < NOTE_PERCENT ? tarn_dice_between(dice, 0, INT64_MAX) : -1;
    cells[TARN_ORDER_CREATE_TIME] = now_s;
    revise(self, order, now_s);
    return order;
}

static tarn_status write_change(tarn_gen_feed *feed, tarn_gen_feed_message *out, tarn_error *err)
{
    order_feed *self = (order_feed *)feed;
    int64_t now_s =
        TARN_FEED_EPOCH_S + (int64_t)((tarn_int128)self->number * YEAR_S / self->changes_per_year);
    tarn_order_change change = {
        .number = self->number, .time_ms = now_s * 1000, .sent_ms = now_s * 1000 + CAPTURE_DELAY_MS};
    tarn_order before;

    size_t draw = tarn_dice_below(&self->dice, 100);
    if (draw < INSERT_PERCENT || self->live_count == 0) {
        change.after = insert(self, now_s);
    } else {
        tarn_order *order = &self->live[tarn_dice_below(&self->dice, self->live_count)];
        before = *order;
        change.before = &before;
        if (draw < INSERT_PERCENT + UPDATE_PERCENT) {
            revise(self, order, now_s);
            order->cells[TARN_ORDER_STATUS] = tarn_dice_between(&self->dice, 0, TARN_ORDER_STATUSES - 1);
            change.after = order;
        } else {
            *order = self->live[--self->live_count];
        }
    }
    self->dialect->write(&change, tarn_buf_bytes(&self->description), out);
    self->number++;
    return tarn_buf_status(&self->description, err);
}

static void destroy(tarn_gen_feed *feed)
{
    tarn_buf_dispose(&((order_feed *)feed)->description);
    tarn_free(feed);
}

tarn_gen_feed *tarn_order_feed_new(tarn_generated_kind kind, uint64_t seed, int64_t count)
{
    static const tarn_gen_feed_ops ops = {.write = write_change, .destroy = destroy};
    order_feed *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->base.ops = &ops;
    self->dialect = kind == TARN_CANAL_STREAM ? &tarn_canal_orders : &tarn_debezium_orders;
    self->dialect->describe(&self->description);
    self->dice.state = seed;
    self->changes_per_year = count > 0 ? count : YEAR_S;
    return &self->base;
}
