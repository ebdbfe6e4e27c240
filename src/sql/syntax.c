#include "sql/syntax.h"

#include <strings.h>

tarn_node *tarn_node_new(tarn_parser *p, tarn_node_kind kind, const uint8_t *start)
{
    tarn_node *node = p->failed ? NULL : tarn_parser_alloc(p, 1, sizeof *node);
    if (node) {
        node->kind = kind;
        node->source = tarn_bytes_over(start, (size_t)(p->taken - start));
    }
    return node;
}

tarn_node *tarn_node_literal(tarn_parser *p, const uint8_t *start, tarn_value value)
{
    tarn_node *node = tarn_node_new(p, TARN_NODE_LITERAL, start);
    if (node)
        node->value = value;
    return node;
}

void tarn_nodes_add(tarn_parser *p, tarn_nodes *nodes, tarn_node *node)
{
    tarn_node **slot = TARN_PARSER_PUSH(p, nodes->items, nodes->count);
    if (slot)
        *slot = node;
}

static void list_arguments(const tarn_node *call, const char *separator, tarn_buf *out)
{
    tarn_buf_text(out, call->distinct ? "(DISTINCT " : "(");
    for (size_t i = 0; i < call->args.count; i++) {
        tarn_buf_text(out, i > 0 ? separator : "");
        tarn_node_heading(call->args.items[i], out);
    }
    tarn_buf_byte(out, ')');
}

static bool head_call(const tarn_node *call, tarn_buf *out)
{
    static const char *const infixes[] = {" + ", " - ", " * ", " / ",  " % ",
                                          " = ", " < ", " > ", " <= ", " >= "};
    size_t size = strlen(call->function);
    for (size_t i = 0; i < TARN_COUNT(infixes); i++)
        if (strlen(infixes[i]) == size + 2 && strncmp(infixes[i] + 1, call->function, size) == 0) {
            list_arguments(call, infixes[i], out);
            return true;
        }
    if (call->type && call->args.items[0]->kind == TARN_NODE_NAME) {
        tarn_node_heading(call->args.items[0], out);
        return true;
    }
    bool is_typed_so = call->source.size > size && call->source.data[size] == '(' &&
                       strncasecmp((const char *)call->source.data, call->function, size) == 0;
    if ((!is_typed_so && strcmp(call->function, "concat") != 0) || call->window || call->filter)
        return false;
    tarn_buf_text(out, call->function);
    list_arguments(call, ", ", out);
    return true;
}

void tarn_node_heading(const tarn_node *node, tarn_buf *out)
{
    if (node->kind == TARN_NODE_NAME)
        tarn_buf_text(out, node->name.parts[node->name.count - 1]);
    else if (node->kind == TARN_NODE_STAR)
        tarn_buf_byte(out, '1');
    else if (node->kind == TARN_NODE_LITERAL && node->value.null)
        tarn_buf_text(out, "NULL");
    else if (node->kind == TARN_NODE_LITERAL &&
             (node->value.type.kind <= TARN_DECIMAL || node->value.type.kind == TARN_STRING))
        tarn_value_format(&node->value, out);
    else if (node->kind != TARN_NODE_CALL || !head_call(node, out))
        tarn_buf_add(out, node->source);
}
