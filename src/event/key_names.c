/* The columns of a row's key, as its message lists them or as its Kafka key has them. */
#include "event/envelope.h"

static void add_key_name(tarn_decoder *decoder, tarn_bytes name)
{
    tarn_buf_add(&decoder->key_names, name);
    tarn_buf_byte(&decoder->key_names, 0);
}

/* The object in a Kafka key that holds the columns: all of it, or its payload beside a schema. */
static tarn_bytes key_columns(tarn_decoder *decoder, tarn_bytes key)
{
    static const char *const names[] = {"payload", "schema", NULL};
    tarn_json in = tarn_json_over(key);
    tarn_json_token payload = {0};
    bool has_schema = false;

    if (tarn_json_peek(&in) != '{')
        return (tarn_bytes){0};
    for (tarn_json_key *at = NULL; (at = tarn_json_next_key(&in, &decoder->key_envelope, at));) {
        int32_t tag = tarn_member_tag(at, names);
        if (tag == 1 && tarn_json_peek(&in) == '{')
            has_schema = tarn_layouts_take(&decoder->other_blocks, &in) != NULL;
        else
            tarn_take_member(&in, tag == 0 ? 0 : TARN_OTHER_MEMBER, &payload);
        if (in.fault)
            break;
    }
    decoder->key_names.failed |= in.fault == tarn_json_no_memory;
    return in.fault ? (tarn_bytes){0} : has_schema ? payload.text : key;
}

/* Maxwell's key names the table as well, and puts "pk." before each column. */
static void list_kafka_key(tarn_decoder *decoder, tarn_bytes key)
{
    tarn_bytes prefix = tarn_bytes_of(decoder->dialect == TARN_MAXWELL ? "pk." : "");
    tarn_json in = tarn_json_over(key_columns(decoder, key));
    tarn_json_token name, value;

    for (size_t count = 0; tarn_json_member(&in, &count, &name) && tarn_json_value(&in, &value);) {
        tarn_bytes text = tarn_json_text(&name, &decoder->scratch);
        if (tarn_bytes_starts(text, prefix) && !tarn_bytes_is(text, "__dbz__physicalTableIdentifier"))
            add_key_name(decoder, tarn_bytes_after(text, prefix.size));
    }
}

tarn_status tarn_decode_key_names(tarn_decoder *decoder, const tarn_message *message, tarn_bytes *out,
                                  tarn_error *err)
{
    tarn_json in = tarn_json_over(decoder->listed_key.text);
    tarn_json_token name;

    *out = tarn_buf_bytes(&decoder->key_names);
    if (decoder->key_list.size > 0 && decoder->listed_key.kind == TARN_JSON_ARRAY &&
        tarn_bytes_equal(decoder->listed_key.text, tarn_buf_bytes(&decoder->key_list)) &&
        !decoder->key_names.failed)
        return TARN_OK;
    tarn_buf_clear(&decoder->key_names);
    tarn_buf_clear(&decoder->key_list);
    if (decoder->listed_key.kind == TARN_JSON_ARRAY) {
        tarn_buf_add(&decoder->key_list, decoder->listed_key.text);
        for (size_t count = 0; tarn_json_element(&in, &count) && tarn_json_value(&in, &name);)
            add_key_name(decoder, tarn_json_text(&name, &decoder->scratch));
    } else if (message->key.data && decoder->dialect != TARN_PLAIN_JSON) {
        list_kafka_key(decoder, message->key);
    }
    *out = tarn_buf_bytes(&decoder->key_names);
    decoder->key_names.failed |= decoder->scratch.failed;
    return tarn_allocated(!decoder->key_names.failed && !decoder->key_list.failed, err);
}
