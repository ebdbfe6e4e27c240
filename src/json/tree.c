/* All that is unusual is left to jansson, so that the two agree on what is JSON and on how to say why not. */
#include "json/tree.h"

#include "json/reader.h"

static json_t *load(tarn_bytes text, size_t flags, json_error_t *why)
{
    return json_loadb(text.size ? (const char *)text.data : "", text.size, flags | JSON_ALLOW_NUL, why);
}

static json_t *build(tarn_json *in, int depth);

static json_t *build_container(tarn_json *in, bool is_object, int depth)
{
    json_t *container = is_object ? json_object() : json_array();
    tarn_json_token name = {0};
    bool ok = container && depth < TARN_JSON_MAX_DEPTH;
    for (size_t count = 0;
         ok && (is_object ? tarn_json_member(in, &count, &name) : tarn_json_element(in, &count));)
        ok = !name.escaped &&
             (is_object ? json_object_setn_new_nocheck(container, (const char *)name.text.data,
                                                       name.text.size, build(in, depth + 1))
                        : json_array_append_new(container, build(in, depth + 1))) == 0;
    if (ok && !in->fault)
        return container;
    json_decref(container);
    return NULL;
}

static json_t *build(tarn_json *in, int depth)
{
    int next = tarn_json_peek(in);
    tarn_json_token token;
    int64_t integer;
    if (next == '{' || next == '[')
        return build_container(in, next == '{', depth);
    if (tarn_json_small_integer(in, &integer))
        return json_integer(integer);
    if (!tarn_json_value(in, &token))
        return NULL;
    return token.kind == TARN_JSON_STRING && !token.escaped
               ? json_stringn_nocheck((const char *)token.text.data, token.text.size)
               : load(tarn_json_source(&token), JSON_DECODE_ANY, NULL);
}

json_t *tarn_json_tree(tarn_bytes text, size_t flags, json_error_t *why)
{
    tarn_json in = tarn_json_over(text);
    json_t *tree = tarn_json_peek(&in) == '{' ? build(&in, 0) : NULL;
    if (tree && tarn_json_finish(&in))
        return tree;
    json_decref(tree);
    return load(text, flags, why);
}
