#include "base/runtime.h"
#include "event/envelope.h"
#include "event/placeholder.h"
#include "event/row_reader.h"

tarn_decoder *tarn_decoder_new(tarn_dialect dialect, bool names_by_database)
{
    tarn_decoder *decoder = tarn_alloc(1, sizeof *decoder);
    if (decoder)
        *decoder = (tarn_decoder){.dialect = dialect, .names_by_database = names_by_database};
    return decoder;
}

void tarn_decoder_free(tarn_decoder *decoder)
{
    if (!decoder)
        return;
    tarn_json_keys_dispose(&decoder->envelope);
    tarn_json_keys_dispose(&decoder->payload);
    tarn_json_keys_dispose(&decoder->source);
    tarn_json_keys_dispose(&decoder->image);
    tarn_json_keys_dispose(&decoder->key_envelope);
    tarn_layouts_dispose(&decoder->layouts);
    tarn_layouts_dispose(&decoder->other_blocks);
    tarn_buf_dispose(&decoder->images);
    tarn_buf_dispose(&decoder->olds);
    tarn_buf_dispose(&decoder->database);
    tarn_buf_dispose(&decoder->table);
    tarn_buf_dispose(&decoder->origin);
    tarn_buf_dispose(&decoder->statement);
    tarn_buf_dispose(&decoder->key_names);
    tarn_buf_dispose(&decoder->key_list);
    tarn_buf_dispose(&decoder->scratch);
    tarn_buf_dispose(&decoder->trimmed);
    tarn_buf_dispose(&decoder->unchanged);
    tarn_strings_dispose(&decoder->kept);
    tarn_free(decoder->rows);
    tarn_free(decoder);
}

bool tarn_decoder_keep(tarn_decoder *decoder, const char *name)
{
    return name[0] != '_' || tarn_strings_add(&decoder->kept, tarn_bytes_of(name));
}

int32_t tarn_find_member(tarn_bytes name, const char *const *names)
{
    for (int32_t i = 0; names[i]; i++)
        if (tarn_bytes_is(name, names[i]))
            return i;
    return TARN_OTHER_MEMBER;
}

bool tarn_take_members(tarn_json *in, tarn_json_keys *keys, const char *const *names, tarn_json_token *tokens)
{
    for (tarn_json_key *key = NULL; (key = tarn_json_next_key(in, keys, key));)
        if (!tarn_take_member(in, tarn_member_tag(key, names), tokens))
            return false;
    return !in->fault;
}

TARN_INLINE bool take_image(tarn_decoder *decoder, tarn_json *in, tarn_json_token *out, bool *has_placeholder)
{
    tarn_json_token value;
    if (tarn_json_peek(in) != '{')
        return tarn_json_value(in, out);
    const uint8_t *start = in->at;
    for (tarn_json_key *key = NULL; (key = tarn_json_next_key(in, &decoder->image, key));) {
        if (!tarn_take_member(in, 0, &value))
            return false;
        if (has_placeholder && tarn_is_placeholder(&value))
            *has_placeholder = true;
    }
    *out = (tarn_json_token){TARN_JSON_OBJECT, false, tarn_bytes_over(start, (size_t)(in->at - start))};
    return !in->fault;
}

bool tarn_take_image(tarn_decoder *decoder, tarn_json *in, tarn_json_token *out)
{
    return take_image(decoder, in, out, NULL);
}

bool tarn_take_debezium_image(tarn_decoder *decoder, tarn_json *in, tarn_json_token *out,
                              bool *has_placeholder)
{
    return take_image(decoder, in, out, has_placeholder);
}

tarn_status tarn_trim_image(tarn_decoder *decoder, bool is_flat, tarn_error *err)
{
    tarn_event_row *row = &decoder->rows[0];
    tarn_buf *trimmed = &decoder->trimmed;
    tarn_json in = tarn_json_over(row->image);
    tarn_json_token name, value;

    tarn_buf_clear(trimmed);
    tarn_buf_clear(&decoder->unchanged);
    tarn_buf_byte(trimmed, '{');
    for (size_t count = 0; tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &value);) {
        if (is_flat && tarn_is_flat_metadata(decoder, name.text))
            continue;
        if (tarn_is_placeholder(&value)) {
            tarn_buf_add(&decoder->unchanged, tarn_json_text(&name, &decoder->scratch));
            tarn_buf_byte(&decoder->unchanged, 0);
            continue;
        }
        if (trimmed->size > 1)
            tarn_buf_byte(trimmed, ',');
        const uint8_t *start = tarn_json_source(&name).data;
        tarn_buf_append(trimmed, start, (size_t)(in.at - start));
    }
    tarn_buf_byte(trimmed, '}');
    row->image = tarn_buf_bytes(trimmed);
    row->unchanged = tarn_buf_bytes(&decoder->unchanged);
    return tarn_allocated(!trimmed->failed && !decoder->unchanged.failed, err);
}

tarn_status tarn_event_add_row(tarn_decoder *decoder, tarn_event *event, const tarn_json_token *image,
                               const tarn_json_token *old, tarn_error *err)
{
    if (event->row_count == decoder->row_capacity &&
        !TARN_RESERVE(decoder->rows, decoder->row_capacity, event->row_count + 1))
        return tarn_nomem(err);
    bool has_old = event->kind == TARN_EVENT_UPDATE && old && old->kind == TARN_JSON_OBJECT;
    decoder->rows[event->row_count++] =
        (tarn_event_row){.image = tarn_json_source(image), .old = has_old ? old->text : (tarn_bytes){0}};
    event->rows = decoder->rows;
    return TARN_OK;
}

static bool is_tombstone(tarn_json in)
{
    tarn_json_token token;
    int first = tarn_json_peek(&in);
    return first < 0 || (first == 'n' && tarn_json_value(&in, &token) && tarn_json_finish(&in));
}

static tarn_status open_envelope(tarn_decoder *decoder, tarn_json *in, tarn_event *out, tarn_error *err)
{
    tarn_json_token token;
    decoder->listed_key = (tarn_json_token){0};
    if (tarn_json_peek(in) != '{')
        return tarn_json_value(in, &token) ? tarn_fail(err, TARN_INVALID, "the message is not a JSON object")
                                           : TARN_INVALID;
    switch (decoder->dialect) {
    case TARN_CANAL:
        return tarn_decode_canal(decoder, in, out, err);
    case TARN_DEBEZIUM:
    case TARN_FLAT_DEBEZIUM:
        return tarn_decode_debezium(decoder, in, out, err);
    default:
        return tarn_decode_maxwell(decoder, in, out, err);
    }
}

TARN_COLD static tarn_status hint_at_dialect(const tarn_decoder *decoder, tarn_bytes message, tarn_error *err)
{
    tarn_dialect guess = tarn_dialect_guess(message);
    if (guess == TARN_PLAIN_JSON || guess == decoder->dialect)
        return TARN_INVALID;
    return tarn_fail(err, TARN_INVALID, "%s; it looks like --decode %s", err->message,
                     tarn_dialect_name(guess));
}

tarn_status tarn_decode(tarn_decoder *decoder, const tarn_message *message, tarn_event *out, tarn_error *err)
{
    tarn_json in = tarn_json_over(message->value);

    *out = (tarn_event){.kind = TARN_EVENT_CONTROL, .message = message};
    decoder->source_text = (tarn_bytes){0};
    if (is_tombstone(in))
        return decoder->dialect == TARN_FLAT_DEBEZIUM ? tarn_decode_flat_tombstone(decoder, out, err)
                                                      : TARN_OK;
    if (decoder->dialect == TARN_PLAIN_JSON) {
        out->kind = TARN_EVENT_INSERT;
        return tarn_event_add_row(decoder, out, &(tarn_json_token){TARN_JSON_OBJECT, false, message->value},
                                  NULL, err);
    }
    tarn_status rc = open_envelope(decoder, &in, out, err);
    if (TARN_UNLIKELY(in.fault || !tarn_json_finish(&in)))
        return tarn_json_failure(&in, message->value, err);
    if (decoder->database.failed || decoder->table.failed || decoder->origin.failed ||
        decoder->statement.failed || decoder->scratch.failed)
        return tarn_nomem(err);
    return rc == TARN_INVALID ? hint_at_dialect(decoder, message->value, err) : rc;
}
