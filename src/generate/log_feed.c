/* The built-in log: flat advertising events, a few milliseconds apart. */
#include <inttypes.h>

#include "base/runtime.h"
#include "generate/dice.h"
#include "generate/feed.h"
#include "generate/time_text.h"

enum {
    GAP_MS = 3
};

typedef struct log_feed {
    tarn_gen_feed base;
    tarn_dice dice;
    int64_t time_ms;
} log_feed;

static void add_letters(log_feed *self, const char *name, size_t size, tarn_buf *out)
{
    tarn_buf_printf(out, ",\"%s\":\"", name);
    tarn_dice_text(&self->dice, TARN_LETTERS, size, out);
    tarn_buf_byte(out, '"');
}

static tarn_status write_event(tarn_gen_feed *feed, tarn_gen_feed_message *message, tarn_error *err)
{
    log_feed *self = (log_feed *)feed;
    tarn_buf *out = &message->value;
    (void)err;
    tarn_buf_text(out, "{\"mmid\":\"");
    tarn_dice_uuid(&self->dice, out);
    tarn_buf_text(out, "\",\"date\":\"");
    tarn_time_text_ms(self->time_ms, out);
    tarn_buf_printf(out, "\",\"timestamp\":%" PRId64, self->time_ms);
    add_letters(self, "country_code", 5, out);
    tarn_buf_printf(out, ",\"traffic_source\":%" PRId64, tarn_dice_between(&self->dice, 1, 100));
    add_letters(self, "unit_id", 10, out);
    tarn_buf_printf(out, ",\"app_id\":\"app-%" PRId64 "\"", tarn_dice_between(&self->dice, 1001, 1004));
    add_letters(self, "publisher_id", 5, out);
    tarn_buf_printf(out, ",\"ad_type\":%" PRId64, tarn_dice_between(&self->dice, 1000, 5000));
    add_letters(self, "ad_type_name", 4, out);
    tarn_buf_byte(out, '}');
    self->time_ms += GAP_MS;
    return TARN_OK;
}

static void destroy(tarn_gen_feed *feed)
{
    tarn_free(feed);
}

tarn_gen_feed *tarn_log_feed_new(uint64_t seed)
{
    static const tarn_gen_feed_ops ops = {.write = write_event, .destroy = destroy};
    log_feed *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (log_feed){{&ops}, {seed}, TARN_FEED_EPOCH_S * 1000};
    return &self->base;
}
