#include "event/framed.h"

#include <endian.h>
#include <inttypes.h>

#include "event/avro_json.h"

void tarn_unframer_dispose(tarn_unframer *unframer)
{
    tarn_buf_dispose(&unframer->key.json);
    tarn_buf_dispose(&unframer->value.json);
    tarn_layouts_dispose(&unframer->layouts);
}

static tarn_status find_schema(tarn_unframed *part, tarn_registry *registry, tarn_bytes text, tarn_error *err)
{
    uint32_t id;
    memcpy(&id, text.data + 1, sizeof id);
    if (!registry)
        return tarn_fail(err, TARN_INVALID,
                         "the message is not JSON, and starts as Avro does; give --schema-registry");
    if (part->schema && part->id == be32toh(id))
        return TARN_OK;
    part->schema = NULL;
    part->id = be32toh(id);
    return tarn_registry_find(registry, part->id, &part->schema, err);
}

static tarn_status spell_record(tarn_unframed *part, tarn_cursor in, bool with_schema, tarn_error *err)
{
    const tarn_registered *schema = part->schema;
    int64_t index = 0;
    if (schema->is_union && (!tarn_cursor_zigzag(&in, &index) || (uint64_t)index >= schema->count))
        return tarn_fail(err, TARN_INVALID, "it is no branch of the union");
    tarn_buf_clear(&part->json);
    part->connect_schema = schema->records[index].connect_schema;
    if (with_schema) {
        tarn_buf_text(&part->json, "{\"schema\":");
        tarn_buf_add(&part->json, part->connect_schema);
        tarn_buf_text(&part->json, ",\"payload\":");
    }
    tarn_status rc = tarn_connect_value_of(schema->records[index].type, &in, &part->json, err);
    tarn_buf_fill(&part->json, '}', with_schema);
    return rc == TARN_OK ? tarn_buf_status(&part->json, err) : rc;
}

static bool is_debezium(const tarn_unframer *self)
{
    return self->dialect == TARN_DEBEZIUM || self->dialect == TARN_FLAT_DEBEZIUM;
}

static tarn_status unframe(tarn_unframer *self, tarn_unframed *part, tarn_bytes *text, tarn_error *err)
{
    tarn_status rc = find_schema(part, self->registry, *text, err);
    if (rc != TARN_OK)
        return rc;
    tarn_cursor in = tarn_cursor_over(text->data + TARN_FRAME_BYTES, text->size - TARN_FRAME_BYTES);
    if (spell_record(part, in, is_debezium(self), err) != TARN_OK)
        return tarn_wrap(err, "Avro of schema %" PRIu32, part->id);
    *text = tarn_buf_bytes(&part->json);
    return TARN_OK;
}

/* Where the message is itself the row. */
static tarn_status describe_row(tarn_unframer *self, tarn_event *out, tarn_error *err)
{
    if (self->message.value.data[0] != '{')
        return tarn_fail(err, TARN_INVALID, "Avro of schema %" PRIu32 ": it is not a record", self->value.id);
    tarn_json in = tarn_json_over(self->value.connect_schema);
    tarn_layout *layout = tarn_layouts_take(&self->layouts, &in);
    out->layout = layout;
    return layout ? tarn_layouts_read(&self->layouts, layout, tarn_wire_from_connect_row, err)
                  : tarn_nomem(err);
}

tarn_status tarn_decode_framed(tarn_unframer *unframer, tarn_decoder *decoder, const tarn_message *message,
                               tarn_event *out, tarn_error *err)
{
    tarn_message *plain = &unframer->message;
    bool is_avro = tarn_is_framed(message->value);
    *plain = *message;
    *out = (tarn_event){.kind = TARN_EVENT_CONTROL};
    tarn_status rc = is_avro ? unframe(unframer, &unframer->value, &plain->value, err) : TARN_OK;
    if (rc == TARN_OK && is_debezium(unframer) && tarn_is_framed(message->key) &&
        unframe(unframer, &unframer->key, &plain->key, err) != TARN_OK)
        return tarn_wrap(err, "the key");
    if (rc == TARN_OK)
        rc = tarn_decode(decoder, plain, out, err);
    bool is_row = unframer->dialect == TARN_PLAIN_JSON && out->kind == TARN_EVENT_INSERT;
    return rc == TARN_OK && is_avro && is_row ? describe_row(unframer, out, err) : rc;
}
