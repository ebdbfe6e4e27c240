/* Any text, which tarn's JSON reader and jansson must judge and read alike. */
#include "fuzz/fuzz.h"
#include "json/reader.h"
#include "json/tree.h"
#include "json/validate.h"

static fuzz_seed_fn give_seed;

static void seed_first_line(tarn_bytes lines)
{
    give_seed(fuzz_cut(&lines, '\n'));
}

static void start(fuzz_seed_fn seed)
{
    give_seed = seed;
    seed(tarn_bytes_of("{\"a\\u00e9\":[-0,1e-2,true,null,\"\\ud83d\\ude00\\u0000\\/\"],\"\":{}} "));
    seed(tarn_bytes_of("[NaN,-Infinity,9223372036854775808]"));
    TARN_ASSERT(fuzz_each_file("tests/cases/*/input.jsonl", seed_first_line) > 0);
}

/* Builds what the pull reader sees in valid text. NULL if that holds what only tarn takes: NaN, an infinity,
 * a number out of range, or a NUL in a key. */
static json_t *build(tarn_json *in)
{
    tarn_buf scratch = {0};
    tarn_json_token token;
    int next = tarn_json_peek(in);
    json_t *tree = next == '{' ? json_object() : next == '[' ? json_array() : NULL;
    bool ok = true;
    if (next == '{') {
        for (size_t count = 0; ok && tarn_json_member(in, &count, &token);) {
            tarn_bytes key = tarn_json_text(&token, &scratch);
            ok = !memchr(key.data, 0, key.size) &&
                 json_object_setn_new(tree, (const char *)key.data, key.size, build(in)) == 0;
        }
    } else if (next == '[') {
        for (size_t count = 0; ok && tarn_json_element(in, &count);)
            ok = json_array_append_new(tree, build(in)) == 0;
    } else {
        TARN_ASSERT(tarn_json_value(in, &token));
        tarn_bytes text = tarn_json_text(&token, &scratch);
        tree = token.kind == TARN_JSON_STRING
                   ? json_stringn((const char *)text.data, text.size)
                   : json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY, NULL);
        TARN_ASSERT(tree || token.kind == TARN_JSON_REAL || token.kind == TARN_JSON_INTEGER);
    }
    TARN_ASSERT(!in->fault);
    tarn_buf_dispose(&scratch);
    if (ok)
        return tree;
    json_decref(tree);
    return NULL;
}

static size_t count_openings(tarn_bytes text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '[' || text.data[i] == '{';
    return count;
}

static bool same(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

static void take(tarn_bytes text)
{
    if (text.size == 0)
        return;
    tarn_json in = tarn_json_over(text), again = in;
    size_t size;
    bool is_valid = tarn_json_value(&in, &(tarn_json_token){0}) && tarn_json_finish(&in);
    tarn_json_extent extent = tarn_json_measure(text, &size);
    TARN_ASSERT(size <= text.size && (!is_valid || extent != TARN_JSON_BROKEN));

    json_t *theirs = json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    json_t *pulled = is_valid ? build(&again) : NULL, *tree = tarn_json_tree(text, JSON_DECODE_ANY, NULL);
    /* jansson nests deeper, and passes over a NUL after a number or a word. */
    bool is_excused =
        !is_valid && (count_openings(text) >= TARN_JSON_MAX_DEPTH || memchr(text.data, 0, text.size));
    TARN_ASSERT(is_excused || same(pulled, theirs));
    TARN_ASSERT(same(tree, theirs));
    json_decref(theirs);
    json_decref(pulled);
    json_decref(tree);
}

const fuzz_target fuzz_json = {"json", start, take, .mutations = 500};
