#include "ingest/sample.h"

#include "event/decoder.h"
#include "event/row_reader.h"
#include "ingest/tailor.h"
#include "ingest/targets.h"

static tarn_status first_message(tarn_bytes file, tarn_bytes *out, tarn_error *err)
{
    tarn_bytes order_mark = tarn_bytes_of("\xEF\xBB\xBF");
    tarn_json in =
        tarn_json_over(tarn_bytes_after(file, tarn_bytes_starts(file, order_mark) ? order_mark.size : 0));
    tarn_json_token token;

    if (memchr(file.data, 0, file.size))
        return tarn_fail(err, TARN_INVALID, "it is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    tarn_json_take(&in, '[');
    if (!tarn_json_value(&in, &token))
        return tarn_json_failure(&in, file, err);
    *out = token.text;
    return token.kind == TARN_JSON_OBJECT
               ? TARN_OK
               : tarn_fail(err, TARN_INVALID, "its first message is not a JSON object");
}

static bool is_for(const tarn_sink *sink, const tarn_event *event)
{
    tarn_table_name name;
    tarn_error ignored;
    tarn_bytes database = event->database.size > 0 ? event->database : tarn_bytes_of(sink->name.database);
    return event->table.size == 0 ||
           (tarn_table_name_init(&name, database, event->table, &ignored) == TARN_OK &&
            tarn_find_target(sink->run->settings, &name, &(bool){false}, &ignored) == TARN_OK &&
            strcmp(name.text, sink->name.text) == 0);
}

static tarn_status follow_event(tarn_draft *draft, const tarn_event *event, tarn_error *err)
{
    tarn_status rc =
        event->layout && !draft->as_text ? tarn_follow_wire(draft, &event->layout->row, err) : TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < event->row_count; i++)
        rc = tarn_infer_fields(draft, event->rows[i].image, err);
    return rc;
}

static tarn_status follow_tailored(tarn_draft *draft, tarn_event event, const tarn_sink *sink,
                                   tarn_error *err)
{
    const tarn_tailoring hiding = {.omitted = sink->rules.tailoring.omitted,
                                   .hashed = sink->rules.tailoring.hashed};
    if (!tarn_tailoring_is_needed(&hiding))
        return follow_event(draft, &event, err);
    tarn_converter converter = {.zone = &sink->run->zone};
    const tarn_tailor_job job = {.settings = &hiding, .converter = &converter};
    tarn_tailor *tailor = tarn_tailor_new();
    tarn_status rc = tailor ? tarn_tailor_event(tailor, &job, &event, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = follow_event(draft, &event, err);
    tarn_tailor_free(tailor);
    tarn_converter_dispose(&converter);
    return rc;
}

tarn_status tarn_follow_sample(tarn_draft *draft, tarn_bytes file, const tarn_ingest_settings *settings,
                               const tarn_sink *sink, tarn_error *err)
{
    bool backfills = settings->backfill_dialect != TARN_PLAIN_JSON;
    tarn_decoder *decoder = tarn_decoder_new(backfills ? settings->backfill_dialect : settings->dialect,
                                             settings->names_by_database);
    tarn_message message = {0};
    tarn_event event;

    tarn_status rc = decoder ? first_message(file, &message.value, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_decode(decoder, &message, &event, err);
    if (rc == TARN_OK && event.row_count == 0)
        rc = tarn_fail(err, TARN_INVALID, "its first message holds no row");
    if (rc == TARN_OK && !sink)
        rc = follow_event(draft, &event, err);
    else if (rc == TARN_OK && (backfills || is_for(sink, &event)))
        rc = follow_tailored(draft, event, sink, err);
    tarn_decoder_free(decoder);
    return rc == TARN_INVALID ? tarn_fail(err, TARN_MISUSE, "--sample: %s", err->message) : rc;
}

tarn_status tarn_check_backfill(const tarn_ingest_settings *settings, tarn_error *err)
{
    bool has_key = false, has_sample = false;
    if (settings->backfill_dialect == TARN_PLAIN_JSON)
        return TARN_OK;
    if (settings->dialect != TARN_PLAIN_JSON)
        return tarn_fail(err, TARN_MISUSE, "--backfill-for reads plain rows; leave out --decode");
    for (size_t i = 0; i < settings->rule_count; i++) {
        has_key |= settings->rules[i].key.count > 0;
        has_sample |= settings->rules[i].sample.size > 0;
    }
    return has_key && has_sample
               ? TARN_OK
               : tarn_fail(
                     err, TARN_MISUSE,
                     "--backfill-for needs --key and --sample, a file with one of the stream's messages");
}
