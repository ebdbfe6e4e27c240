/* Predicted keys must read the same as parsed ones, whatever came before. */
#include "json/keys.h"

#include "base/runtime.h"
#include "support/test.h"

static const struct {
    const char *name, *text, *want;
} messages[] = {
    {"two members", "{\"id\":1,\"name\":\"a\"}", "id=1 name=a "},
    {"the other order", "{\"name\":\"a\",\"id\":1}", "name=a id=1 "},
    {"one fewer", "{\"id\":1}", "id=1 "},
    {"one more", "{\"id\":1,\"name\":\"a\",\"x\":[1]}", "id=1 name=a x=[1] "},
    {"none", "{ }", ""},
    {"a longer name", "{\"ids\":1}", "ids=1 "},
    {"spaces after colons", "{\"id\": 1, \"name\": \"a\"}", "id=1 name=a "},
    {"spaces everywhere", "{\n \"id\" :  1 ,\n \"name\" : \"a\"\n}", "id=1 name=a "},
    {"a name twice", "{\"id\":1,\"id\":2,\"id\":3}", "id=1 id=2 id=3 "},
    {"an escaped name", "{\"\\u0069d\":1,\"\":2}", "id=1 =2 "},
    {"a long name", "{\"a_name_of_more_than_16_bytes\":1}", "a_name_of_more_than_16_bytes=1 "},
    {"one that differs late", "{\"a_name_of_more_than_16_byteS\":1}", "a_name_of_more_than_16_byteS=1 "},
    {"cut in a long name", "{\"a_name_of_more_than", "a string has no closing quote"},
    {"cut after a colon", "{\"id\":1,\"name\":", "id=1 expected a value"},
    {"cut after a value", "{\"id\":1", "id=1 expected ',' or '}'"},
    {"a trailing comma", "{\"id\":1,}", "id=1 expected a name in double quotes"},
    {"no object", "[1]", "expected an object"},
};

static void check_message(tarn_json_keys *keys, size_t index)
{
    size_t size = strlen(messages[index].text);
    uint8_t *copy = malloc(size); /* Exactly, so that a sanitizer sees any overrun. */
    require(copy);
    tarn_json in = tarn_json_over(tarn_bytes_over(memcpy(copy, messages[index].text, size), size));
    tarn_buf got = {0};
    tarn_json_token value;

    for (tarn_json_key *key = NULL;
         (key = tarn_json_next_key(&in, keys, key)) && tarn_json_value(&in, &value);)
        tarn_buf_printf(&got, "%.*s=%.*s ", TARN_SHOW(key->name), TARN_SHOW(value.text));
    tarn_buf_text(&got, in.fault ? in.fault : in.at == in.end ? "" : "unread");
    assert_text(messages[index].name, tarn_buf_string(&got), messages[index].want);
    tarn_buf_dispose(&got);
    free(copy);
}

static void any_message_reads_right_after_any_other(void **state)
{
    (void)state;
    for (size_t first = 0; first < TARN_COUNT(messages); first++) {
        for (size_t second = 0; second < TARN_COUNT(messages); second++) {
            tarn_json_keys keys = {0};
            check_message(&keys, first);
            check_message(&keys, second);
            check_message(&keys, first);
            tarn_json_keys_dispose(&keys);
        }
    }
}

static tarn_json_key *first_key(tarn_json_keys *keys, const char *text)
{
    tarn_json in = tarn_json_over(tarn_bytes_of(text));
    tarn_json_key *key = tarn_json_next_key(&in, keys, NULL);
    require(key);
    return key;
}

static void a_tag_outlasts_a_wrong_guess(void **state)
{
    tarn_json_keys keys = {0};
    (void)state;
    first_key(&keys, "{\"a\":1}")->tag = 5;
    assert_int_equal(first_key(&keys, "{\"b\":1}")->tag, TARN_JSON_UNTAGGED);
    assert_int_equal(first_key(&keys, "{\"a\":2}")->tag, 5);
    tarn_json_keys_dispose(&keys);
}

/* The first key is always guessed right here, as it is where ids serve as the names of later members. */
static void keys_that_never_repeat_do_not_fill_memory(void **state)
{
    tarn_json_keys keys = {0};
    tarn_buf text = {0};
    size_t before = tarn_memory_used();
    (void)state;
    for (int i = 0; i < 40000; i++) {
        tarn_buf_clear(&text);
        tarn_buf_printf(&text, "{\"id\":1,\"%0300d\":2}", i);
        tarn_json in = tarn_json_over(tarn_buf_bytes(&text));
        tarn_json_token value;
        size_t count = 0;
        for (tarn_json_key *key = NULL; (key = tarn_json_next_key(&in, &keys, key));)
            count += tarn_json_value(&in, &value);
        require(count == 2 && tarn_memory_used() - before < 8 << 20);
    }
    tarn_buf_dispose(&text);
    tarn_json_keys_dispose(&keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_message_reads_right_after_any_other),
        cmocka_unit_test(a_tag_outlasts_a_wrong_guess),
        cmocka_unit_test(keys_that_never_repeat_do_not_fill_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
