/* A byte that picks the decoder, and then messages, one to a line. A tab ends a value, and a key follows.
 * Either may be Avro in Confluent's frame. Lines after a line of "--" are the schema registry's answers. */
#include <stdlib.h>

#include "event/framed.h"
#include "event/stamp.h"
#include "fuzz/registry.h"
#include "fuzz/reshape.h"
#include "fuzz/rows.h"
#include "unit/event/samples.h"

static fuzz_seed_fn give_seed;

static void add_sample_text(tarn_buf *out, const char *text)
{
    for (; *text; text++)
        tarn_buf_byte(out, *text == '\'' ? '"' : *text == '^' ? '\'' : (uint8_t)*text);
}

/* Two lines from the start, and two from the middle. */
static void seed_case(tarn_bytes lines)
{
    tarn_buf input = {0};
    for (size_t half = 0; half < 2; half++) {
        tarn_bytes rest = tarn_bytes_after(lines, half * lines.size / 2);
        if (half)
            fuzz_cut(&rest, '\n');
        tarn_bytes first = fuzz_cut(&rest, '\n');
        tarn_buf_clear(&input);
        tarn_buf_byte(&input, (uint8_t)tarn_dialect_guess(first));
        tarn_buf_add(&input, first);
        tarn_buf_byte(&input, '\n');
        tarn_buf_add(&input, fuzz_cut(&rest, '\n'));
        give_seed(tarn_buf_bytes(&input));
    }
    tarn_buf_dispose(&input);
}

static void start(fuzz_seed_fn seed)
{
    tarn_buf input = {0};
    give_seed = seed;
    TARN_ASSERT(fuzz_each_file("tests/cases/*/input.jsonl", seed_case) > 0);
    TARN_ASSERT(fuzz_each_file("tests/fuzz/seeds/*.framed", seed) > 0);
    for (size_t i = 0; i < TARN_COUNT(samples); i++) {
        tarn_buf_clear(&input);
        tarn_buf_byte(&input, (uint8_t)samples[i].dialect);
        add_sample_text(&input, samples[i].value);
        if (samples[i].key) {
            tarn_buf_byte(&input, '\t');
            add_sample_text(&input, samples[i].key);
        }
        seed(tarn_buf_bytes(&input));
    }
    seed(tarn_bytes_of("\4{\"id\":1,\"__op\":\"d\",\"__deleted\":\"true\",\"__table\":\"t\"}\t{\"id\":1}"));
    tarn_buf_dispose(&input);
}

static void decode(tarn_unframer *unframer, tarn_decoder *decoder, const tarn_message *message,
                   tarn_schema *schema)
{
    tarn_event event;
    tarn_bytes names;
    tarn_error err = {0};
    if (!fuzz_worked(tarn_decode_framed(unframer, decoder, message, &event, &err), &err) ||
        event.kind == TARN_EVENT_CONTROL)
        return;
    tarn_decode_log_place(decoder, &event);
    const tarn_wire *wire = event.layout ? &event.layout->row : NULL;
    for (size_t i = 0; i < event.row_count; i++) {
        fuzz_ingest_row(schema, wire, event.rows[i].image);
        if (event.rows[i].old.size > 0)
            fuzz_ingest_row(schema, wire, event.rows[i].old);
    }
    if (fuzz_worked(tarn_decode_key_names(decoder, &unframer->message, &names, &err), &err))
        TARN_ASSERT(names.size == 0 || names.data[names.size - 1] == '\0');
}

static tarn_bytes cut_answers(tarn_bytes *input)
{
    static const char mark[] = "\n--\n";
    const uint8_t *found = memmem(input->data, input->size, mark, strlen(mark));
    if (!found)
        return (tarn_bytes){0};
    size_t size = (size_t)(found - input->data);
    tarn_bytes answers = tarn_bytes_after(*input, size + strlen(mark));
    input->size = size;
    return answers;
}

static void take(tarn_bytes input)
{
    if (input.size == 0)
        return;
    tarn_dialect dialect = input.data[0] % (TARN_FLAT_DEBEZIUM + 1);
    tarn_decoder *decoder = tarn_decoder_new(dialect, input.data[0] >= 128);
    const tarn_stamper *stamper = tarn_stamper_for(dialect);
    tarn_schema schema = TARN_EMPTY_SCHEMA;
    TARN_ASSERT(decoder);
    input = tarn_bytes_after(input, 1);
    tarn_unframer unframer = {fuzz_registry_new(cut_answers(&input)), .dialect = dialect};
    while (input.size > 0) {
        tarn_bytes key = fuzz_cut(&input, '\n'), value = fuzz_cut(&key, '\t');
        uint8_t *value_copy = fuzz_copy(value), *key_copy = fuzz_copy(key);
        const tarn_message message = {.value = {value_copy, value.size}, .key = {key_copy, key.size}};
        tarn_dialect_guess(message.value);
        if (stamper) {
            stamper->stamp(message.value);
            stamper->rank(message.value);
            tarn_log_position_of(dialect, message.value);
        }
        decode(&unframer, decoder, &message, &schema);
        free(value_copy);
        free(key_copy);
    }
    tarn_schema_dispose(&schema);
    tarn_unframer_dispose(&unframer);
    tarn_registry_free(unframer.registry);
    tarn_decoder_free(decoder);
}

/* Of the value or the answer around some byte. */
static bool reshape(tarn_bytes input, tarn_buf *out)
{
    if (input.size < 2)
        return false;
    size_t start = 1 + fuzz_below(input.size - 1);
    while (start > 1 && input.data[start - 1] != '\n')
        start--;
    tarn_bytes rest = tarn_bytes_after(input, start), line = fuzz_cut(&rest, '\n'),
               value = fuzz_cut(&line, '\t');
    return tarn_buf_append(out, input.data, start) && fuzz_reshape_json(value, out) &&
           tarn_buf_add(out, tarn_bytes_after(input, start + value.size));
}

const fuzz_target fuzz_events = {"events", start, take, .mutations = 400, reshape};
