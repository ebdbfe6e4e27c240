#include "generate/generator.h"

#include "base/runtime.h"
#include "generate/simulation.h"
#include "source/kafka_url.h"

enum {
    NAP_MS = 100 /* The longest that a pause keeps a request to stop, or a failed delivery, unnoticed. */
};

typedef struct generator {
    const tarn_generate_settings *settings;
    const tarn_observer *observer;
    tarn_progress *totals;
    tarn_gen_feed *feed;
    tarn_gen_feed_message message;
    tarn_targets targets;
    tarn_gen_sink **sinks; /* One for each target. */
    int64_t began_ms;
} generator;

static tarn_status read_destination(const char *to, tarn_target *out, tarn_error *err)
{
    *out = (tarn_target){.open = tarn_file_sink_open, .address = to};
    if (!to || strcmp(to, "-") == 0)
        out->open = tarn_output_sink_open;
    else if (tarn_is_kafka_url(to))
        out->open = tarn_kafka_sink_open;
    else if (strstr(to, "://"))
        return tarn_fail(err, TARN_MISUSE,
                         "--to takes a file, - or " TARN_KAFKA_SCHEME "host:port/topic, not %.*s://",
                         (int)(strstr(to, "://") - to), to);
    return TARN_OK;
}

static tarn_status open_feed(generator *self, tarn_error *err)
{
    const tarn_generate_settings *settings = self->settings;
    uint64_t seed = (uint64_t)settings->seed;
    if (!settings->has_seed)
        tarn_random(&seed, sizeof seed);
    if (settings->simulation)
        return tarn_simulation_load(settings->simulation, seed, settings->to ? NULL : &self->targets,
                                    &self->feed, err);
    self->feed = settings->kind == TARN_LOG_STREAM
                     ? tarn_log_feed_new(seed)
                     : tarn_order_feed_new(settings->kind, seed, settings->count);
    return tarn_allocated(self->feed != NULL, err);
}

static tarn_status open_sinks(generator *self, const tarn_gen_sink_context *context, tarn_error *err)
{
    if (!(self->sinks = tarn_alloc(self->targets.count, sizeof *self->sinks)))
        return tarn_nomem(err);
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < self->targets.count; i++) {
        const tarn_target *target = &self->targets.items[i];
        self->message.wants_flat |= target->flatten;
        rc = target->open(target, context, &self->sinks[i], err);
    }
    return rc;
}

static tarn_status flush(tarn_gen_sink *sink, bool wait, tarn_error *err)
{
    return sink->ops->flush ? sink->ops->flush(sink, wait, err) : TARN_OK;
}

/* One sink's failure does not keep the others from what they were sent. */
static tarn_status flush_all(generator *self, bool wait, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; i < self->targets.count; i++) {
        tarn_error later;
        tarn_status flushed = flush(self->sinks[i], wait, rc == TARN_OK ? err : &later);
        rc = rc == TARN_OK ? flushed : rc;
    }
    return rc;
}

static bool is_wanted(const generator *self)
{
    for (size_t i = 0; i < self->targets.count; i++)
        if (self->sinks[i]->closed)
            return false;
    return !self->observer->progress || self->observer->progress(self->observer->context, self->totals);
}

static int64_t elapsed_ms(const generator *self)
{
    return tarn_monotonic_ms() - self->began_ms;
}

/* False if there is no next message. */
static bool schedule(generator *self, int64_t *due_ms)
{
    const tarn_generate_settings *settings = self->settings;
    const tarn_gen_feed_ops *ops = self->feed->ops;
    *due_ms = 0;
    if (self->totals->messages == settings->count ||
        (ops->advance && !ops->advance(self->feed, elapsed_ms(self), due_ms)))
        return false;
    if (settings->rate > 0)
        *due_ms = TARN_MAX(*due_ms, self->totals->messages * 1000 / settings->rate);
    return true;
}

static tarn_status send_next(generator *self, tarn_error *err)
{
    tarn_gen_feed_message *message = &self->message;
    tarn_buf_clear(&message->value);
    tarn_buf_clear(&message->key);
    tarn_buf_clear(&message->flat);
    tarn_status rc = self->feed->ops->write(self->feed, message, err);
    if (rc == TARN_OK && (message->value.failed || message->key.failed || message->flat.failed))
        rc = tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && i < self->targets.count; i++) {
        const tarn_target *target = &self->targets.items[i];
        tarn_gen_sink *sink = self->sinks[i];
        tarn_bytes value = tarn_buf_bytes(target->flatten ? &message->flat : &message->value);
        rc = sink->ops->send(sink, tarn_buf_bytes(&message->key), value, err);
        if (rc == TARN_OK && target->sync)
            rc = flush(sink, true, err);
    }
    if (rc == TARN_OK) {
        self->totals->messages++;
        self->totals->bytes += (int64_t)message->value.size;
    }
    return rc;
}

static tarn_status send_all(generator *self, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    int64_t due_ms;
    self->began_ms = tarn_monotonic_ms();
    for (bool more = schedule(self, &due_ms); rc == TARN_OK && more && is_wanted(self);) {
        int64_t early_ms = due_ms - elapsed_ms(self);
        if (early_ms > 0) {
            rc = flush_all(self, false, err);
            tarn_sleep_ms(TARN_MIN(early_ms, NAP_MS));
        } else {
            rc = send_next(self, err);
            more = schedule(self, &due_ms);
        }
    }
    tarn_error later;
    tarn_status flushed = flush_all(self, true, rc == TARN_OK ? err : &later);
    return rc == TARN_OK ? flushed : rc;
}

tarn_status tarn_generator_run(const tarn_generate_settings *settings, const tarn_observer *observer,
                               tarn_output_fn write, void *context, tarn_progress *totals, tarn_error *err)
{
    tarn_gen_sink_context lent = {
        write, context, settings->kafka_settings, {observer->warn, observer->context}};
    tarn_target only;
    generator self = {.settings = settings, .observer = observer, .totals = totals, .targets = {&only, 1}};

    tarn_status rc = read_destination(settings->to, &only, err);
    if (rc == TARN_OK)
        rc = open_feed(&self, err);
    if (rc == TARN_OK)
        rc = open_sinks(&self, &lent, err);
    if (rc == TARN_OK)
        rc = send_all(&self, err);

    for (size_t i = 0; self.sinks && i < self.targets.count && self.sinks[i]; i++)
        self.sinks[i]->ops->destroy(self.sinks[i]);
    tarn_free(self.sinks);
    if (self.feed)
        self.feed->ops->destroy(self.feed);
    tarn_buf_dispose(&self.message.value);
    tarn_buf_dispose(&self.message.key);
    tarn_buf_dispose(&self.message.flat);
    return rc;
}
