/* Takes whole and damaged messages the way that ingestion does: envelope, key, schema, rows. */
#include "event/decoder.h"

#include "base/runtime.h"
#include "event/ddl.h"
#include "event/evolve.h"
#include "event/row_reader.h"
#include "support/test.h"
#include "unit/event/samples.h"

enum {
    MUTATIONS = 20000
};

/* One decoder and one schema, which remember earlier messages. */
typedef struct stream {
    tarn_decoder *decoder;
    tarn_schema schema;
    tarn_event event;
    tarn_bytes key_names;
    tarn_error err;
} stream;

static tarn_buf text_of(const char *quoted)
{
    tarn_buf text = {0};
    for (; quoted && *quoted; quoted++)
        require(tarn_buf_byte(&text, *quoted == '\'' ? '"' : *quoted == '^' ? '\'' : (uint8_t)*quoted));
    return text;
}

/* Of exactly that size, so that a sanitizer sees any read beyond it. */
static uint8_t *tight_copy(tarn_bytes bytes)
{
    if (bytes.size == 0)
        return NULL;
    uint8_t *copy = malloc(bytes.size);
    require(copy && bytes.data);
    return memcpy(copy, bytes.data, bytes.size);
}

static tarn_status read_row(stream *self, const tarn_field *root, const tarn_wire *wire, tarn_bytes image)
{
    static const tarn_zone utc;
    tarn_converter converter = {.zone = &utc, .from_database = true};
    tarn_row_reader reader;
    tarn_column batch;

    require(tarn_column_init(&batch, root) &&
            tarn_row_reader_init(&reader, root, wire, &converter, TARN_UNKNOWN_VALUE_FAILS));
    tarn_status rc = tarn_row_read(&reader, image, &batch, &self->err);
    assert_int_equal(batch.length, rc == TARN_OK);
    for (size_t i = 0; i < batch.child_count; i++)
        assert_int_equal(batch.children[i].length, batch.length);
    tarn_row_reader_dispose(&reader);
    tarn_column_dispose(&batch);
    tarn_converter_dispose(&converter);
    return rc;
}

/* The first row to be taken sets the schema from which all later ones start. */
static tarn_status take_row(stream *self, tarn_bytes image)
{
    const tarn_wire *wire = self->event.layout ? &self->event.layout->row : NULL;
    tarn_draft draft = {.declared = &TARN_EMPTY_SCHEMA.root};

    require(tarn_schema_copy(&self->schema, &draft.schema));
    tarn_status rc = wire ? tarn_follow_wire(&draft, wire, &self->err) : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_infer_fields(&draft, image, &self->err);
    if (rc == TARN_OK)
        rc = read_row(self, &draft.schema.root, wire, image);
    if (rc == TARN_OK && self->schema.root.child_count == 0)
        self->schema = draft.schema;
    else
        tarn_schema_dispose(&draft.schema);
    return rc;
}

/* Whether the message is taken whole. If not, there must be a reason. */
static bool take(stream *self, tarn_bytes value, tarn_bytes key)
{
    uint8_t *value_copy = tight_copy(value), *key_copy = tight_copy(key);
    tarn_message message = {.value = {value_copy, value.size}, .key = {key_copy, key.size}};
    tarn_ddl ddl = {0};

    self->err = (tarn_error){0};
    tarn_status rc = tarn_decode(self->decoder, &message, &self->event, &self->err);
    if (rc == TARN_OK)
        rc = tarn_decode_key_names(self->decoder, &message, &self->key_names, &self->err);
    if (rc == TARN_OK && self->event.kind == TARN_EVENT_DDL)
        rc = tarn_ddl_parse(self->event.statement, &ddl, &self->err);
    for (size_t i = 0; rc == TARN_OK && i < self->event.row_count; i++)
        rc = take_row(self, self->event.rows[i].image);
    if (rc != TARN_OK && (rc != TARN_INVALID || !self->err.message[0]))
        fail_msg("status %d, \"%s\", for %.*s", rc, self->err.message, (int)value.size, value.data);
    tarn_ddl_dispose(&ddl);
    free(value_copy);
    free(key_copy);
    return rc == TARN_OK;
}

static void assert_taken(stream *self, const sample *from, const tarn_buf *value, const tarn_buf *key)
{
    tarn_buf names = {0};
    if (!take(self, tarn_buf_bytes(value), tarn_buf_bytes(key)))
        fail_msg("%s: %s", from->name, self->err.message);
    assert_int_equal(self->event.kind, from->kind);
    assert_int_equal(self->event.row_count, from->row_count);
    for (size_t i = 0; i < self->key_names.size; i++)
        tarn_buf_byte(&names, self->key_names.data[i] ? self->key_names.data[i] : ',');
    assert_text(from->name, tarn_buf_string(&names), from->key_names);
    tarn_buf_dispose(&names);
}

/* Each sample is taken before and after the damage, which so may leave no trace in the decoder. */
static void with_each_sample(void (*damage)(stream *self, tarn_bytes value, tarn_bytes key))
{
    for (size_t i = 0; i < TARN_COUNT(samples); i++) {
        stream self = {.decoder = tarn_decoder_new(samples[i].dialect, false), .schema = TARN_EMPTY_SCHEMA};
        tarn_buf value = text_of(samples[i].value), key = text_of(samples[i].key);
        require(self.decoder);
        assert_taken(&self, &samples[i], &value, &key);
        damage(&self, tarn_buf_bytes(&value), tarn_buf_bytes(&key));
        assert_taken(&self, &samples[i], &value, &key);
        tarn_buf_dispose(&value);
        tarn_buf_dispose(&key);
        tarn_schema_dispose(&self.schema);
        tarn_decoder_free(self.decoder);
    }
}

static void truncate_everywhere(stream *self, tarn_bytes value, tarn_bytes key)
{
    for (size_t size = 1; size < value.size; size++)
        if (take(self, tarn_bytes_over(value.data, size), key) ||
            !strstr(self->err.message, "not valid JSON"))
            fail_msg("\"%s\" for %.*s", self->err.message, (int)size, value.data);
    for (size_t size = 0; size < key.size; size++) {
        assert_true(take(self, value, tarn_bytes_over(key.data, size)));
        assert_int_equal(self->key_names.size, 0);
    }
}

static size_t random_below(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % limit;
}

/* Most damage to JSON breaks it and so gets no further. Replacing a whole string or number reaches deeper. */
static void mutate(tarn_buf *text, uint64_t *seed)
{
    static const char *const values[] = {
        "null",
        "true",
        "{}",
        "[]",
        "[[null]]",
        "{\"a\":1}",
        "\"\"",
        "\"\\u0000\"",
        "\"====\"",
        "\"AA==\"",
        "0",
        "-1",
        "1e999",
        "NaN",
        "\"-99\"",
        "\"2147483647\"",
        "-9223372036854775808",
        "18446744073709551616",
        "\"double\"",
        "\"int64\"",
        "\"string\"",
        "\"struct\"",
        "\"array\"",
        "\"map\"",
        "\"date\"",
        "\"decimal(0,99)\"",
        "\"enum('\\\\\"",
        "\"io.debezium.time.MicroTimestamp\"",
    };
    tarn_buf changed = {0};
    size_t at = random_below(seed, text->size), way = random_below(seed, 8);
    const uint8_t *start = text->data + at, *colon = memchr(start, ':', text->size - at);
    tarn_json in = {colon ? colon + 1 : start, text->data + text->size, NULL};
    tarn_json_token token;

    if (way < 2) {
        text->data[at] = way ? (uint8_t)random_below(seed, 256) : text->data[random_below(seed, text->size)];
        return;
    }
    if (way > 3 && colon && tarn_json_value(&in, &token)) {
        tarn_buf_append(&changed, text->data, (size_t)(colon + 1 - text->data));
        tarn_buf_text(&changed, values[random_below(seed, TARN_COUNT(values))]);
        tarn_buf_append(&changed, in.at, (size_t)(in.end - in.at));
    } else { /* Doubles a byte, or drops the next one. */
        tarn_buf_append(&changed, text->data, at + 1);
        tarn_buf_add(&changed,
                     tarn_bytes_after(tarn_buf_bytes(text), way % 2 ? at : TARN_MIN(at + 2, text->size)));
    }
    require(!changed.failed);
    tarn_buf_dispose(text);
    *text = changed;
}

static void mutate_often(stream *self, tarn_bytes value, tarn_bytes key)
{
    uint64_t seed = value.size;
    size_t taken = 0;
    for (size_t i = 0; i < MUTATIONS; i++) {
        tarn_buf new_value = {0}, new_key = {0};
        require(tarn_buf_add(&new_value, value) && (key.size == 0 || tarn_buf_add(&new_key, key)));
        for (size_t left = 1 + random_below(&seed, 3); left > 0; left--)
            mutate(key.size > 0 && random_below(&seed, 8) == 0 ? &new_key : &new_value, &seed);
        taken += take(self, tarn_buf_bytes(&new_value), tarn_buf_bytes(&new_key));
        tarn_buf_dispose(&new_value);
        tarn_buf_dispose(&new_key);
    }
    assert_in_range(taken, MUTATIONS / 50, MUTATIONS - MUTATIONS / 50);
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    with_each_sample(truncate_everywhere);
}

static void every_mutation_is_taken_or_refused_with_a_reason(void **state)
{
    (void)state;
    with_each_sample(mutate_often);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(every_mutation_is_taken_or_refused_with_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
