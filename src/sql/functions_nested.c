/* Making structs, arrays and maps, and taking them apart. */
#include "sql/coercion.h"
#include "sql/function.h"
#include "sql/packing.h"

static tarn_value pack(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    for (size_t i = 0; tarn_term_kind_of(call) == TARN_MAP && i < call->count; i += 2) {
        if (args[i].null)
            return tarn_evaluation_fail(e, "a map's key cannot be null");
        for (size_t earlier = 0; earlier < i; earlier += 2)
            if (tarn_value_compare(&args[earlier], &args[i]) == 0)
                return tarn_evaluation_fail(e, "a map cannot have a key twice");
    }
    return tarn_nested_pack(e, call->type, (tarn_unpacked){(tarn_value *)args, call->count});
}

static tarn_term *resolve_array(tarn_typist *t, tarn_term *call)
{
    const tarn_field *element = tarn_unify(t, call->args, call->count, 1, true);
    call->type = tarn_nested_type(t, TARN_LIST, &element, NULL, 1);
    return call;
}

static tarn_term *resolve_map(tarn_typist *t, tarn_term *call)
{
    if (call->count % 2)
        return tarn_refuse_arguments(t, call);
    const tarn_field *children[] = {&tarn_void_type, &tarn_void_type};
    for (size_t i = 0; i < 2 && call->count > 0; i++)
        children[i] = tarn_unify(t, call->args + i, call->count - i, 2, true);
    call->type = tarn_nested_type(t, TARN_MAP, children, NULL, 2);
    return call;
}

/* The names become the type's, and only the values stay arguments. */
static tarn_term *resolve_struct(tarn_typist *t, tarn_term *call)
{
    size_t count = call->count / 2;
    const tarn_field **children = tarn_parser_alloc(t->p, count, sizeof *children);
    const char **names = tarn_parser_alloc(t->p, count, sizeof *names);
    if (call->count % 2 || !children || !names)
        return tarn_refuse_arguments(t, call);
    for (size_t i = 0; i < count; i++) {
        tarn_value name = tarn_term_value(t, call->args[2 * i], "a field's name");
        if (name.null || name.type.kind != TARN_STRING ||
            !(names[i] = tarn_arena_copy(t->p->arena, name.bytes)))
            return tarn_refuse_arguments(t, call);
        call->args[i] = call->args[2 * i + 1];
        children[i] = call->args[i]->type;
    }
    call->count = count;
    call->type = tarn_nested_type(t, TARN_STRUCT, children, names, count);
    return call;
}

/* The name becomes the field's number. Of an array of structs, the result is an array of that field. */
static tarn_term *resolve_field(tarn_typist *t, tarn_term *call)
{
    const tarn_field *whole = call->args[0]->type;
    const tarn_field *parent = whole->type.kind == TARN_LIST ? whole->children : whole;
    if (whole->type.kind == TARN_MAP)
        return tarn_apply(t, "[]", call->args, 2);
    tarn_value name = tarn_term_value(t, call->args[1], "a field's name");
    const tarn_field *field =
        parent->type.kind == TARN_STRUCT && !name.null ? tarn_field_child(parent, name.bytes) : NULL;
    if (!field) {
        tarn_parser_fail(t->p, t->place, "there is no field %.*s in %s", TARN_SHOW(name.bytes),
                         tarn_type_text_of(t, whole));
        return call;
    }
    call->args[1] = tarn_term_constant(t, NULL, tarn_value_integer(TARN_INT, field - parent->children));
    call->type = parent == whole ? field : tarn_nested_type(t, TARN_LIST, &field, NULL, 1);
    return call;
}

static tarn_value member_at(tarn_unpacked members, int64_t index)
{
    return index >= 0 && (size_t)index < members.count ? members.items[index] : TARN_NULL;
}

static tarn_value field_of(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    const tarn_field *whole = call->args[0]->type;
    tarn_unpacked members = tarn_nested_unpack(e, whole, &args[0]);
    if (whole->type.kind == TARN_STRUCT)
        return member_at(members, args[1].integer);
    for (size_t i = 0; i < members.count; i++)
        if (!members.items[i].null)
            members.items[i] =
                member_at(tarn_nested_unpack(e, whole->children, &members.items[i]), args[1].integer);
    return tarn_nested_pack(e, call->type, members);
}

static tarn_term *resolve_element(tarn_typist *t, tarn_term *call)
{
    const tarn_field *whole = call->args[0]->type;
    if (whole->type.kind == TARN_STRUCT && !call->function->variant)
        return tarn_apply(t, ".", call->args, 2);
    if (whole->type.kind != TARN_LIST && whole->type.kind != TARN_MAP)
        return tarn_refuse_arguments(t, call);
    const tarn_field *key = whole->type.kind == TARN_MAP ? whole->children : tarn_plain_type(TARN_INT);
    const tarn_field *common = tarn_wider_type(t, key, call->args[1]->type, false);
    if (!common || !tarn_same_type(common, key))
        return tarn_refuse_arguments(t, call);
    call->args[1] = tarn_cast(t, call->args[1], key, TARN_IMPLICIT);
    call->type = &whole->children[whole->child_count - 1];
    return call;
}

/* The variant is the number of an array's first element. From 1, negative numbers count from the end. */
static tarn_value element_of(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_unpacked members = tarn_nested_unpack(e, call->args[0]->type, &args[0]);
    int64_t index = args[1].integer;
    if (args[0].type.kind == TARN_MAP) {
        for (size_t i = 0; i < members.count; i += 2)
            if (tarn_sql_compare(&members.items[i], &args[1]) == 0)
                return members.items[i + 1];
        return TARN_NULL;
    }
    if (call->function->variant && index == 0)
        return tarn_evaluation_fail(e, "element_at counts from 1");
    return member_at(members, !call->function->variant ? index
                              : index < 0              ? (int64_t)members.count + index
                                                       : index - 1);
}

static tarn_term *resolve_size(tarn_typist *t, tarn_term *call)
{
    tarn_kind kind = tarn_term_kind_of(call->args[0]);
    return kind == TARN_LIST || kind == TARN_MAP ? call : tarn_refuse_arguments(t, call);
}

static tarn_value size(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    const tarn_field *type = call->args[0]->type;
    return tarn_integer_result(
        args[0].null ? -1 : (int64_t)(tarn_nested_unpack(e, type, &args[0]).count / type->child_count));
}

static tarn_term *resolve_contains(tarn_typist *t, tarn_term *call)
{
    const tarn_field *list = call->args[0]->type;
    const tarn_field *element =
        list->type.kind == TARN_LIST ? tarn_wider_type(t, list->children, call->args[1]->type, false) : NULL;
    if (!element)
        return tarn_refuse_arguments(t, call);
    tarn_check_comparable(t, element);
    call->args[0] =
        tarn_cast(t, call->args[0], tarn_nested_type(t, TARN_LIST, &element, NULL, 1), TARN_EXPLICIT);
    call->args[1] = tarn_cast(t, call->args[1], element, TARN_EXPLICIT);
    return call;
}

static tarn_value contains(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_unpacked members = tarn_nested_unpack(e, call->args[0]->type, &args[0]);
    tarn_value answer = tarn_integer_result(false);
    for (size_t i = 0; i < members.count; i++) {
        if (!members.items[i].null && tarn_sql_compare(&members.items[i], &args[1]) == 0)
            return tarn_integer_result(true);
        answer.null |= members.items[i].null;
    }
    return answer;
}

/* The variant is 0 for the keys, and 1 for the values. */
static tarn_term *resolve_map_side(tarn_typist *t, tarn_term *call)
{
    if (tarn_term_kind_of(call->args[0]) != TARN_MAP)
        return tarn_refuse_arguments(t, call);
    const tarn_field *side = &call->args[0]->type->children[call->function->variant];
    call->type = tarn_nested_type(t, TARN_LIST, &side, NULL, 1);
    return call;
}

static tarn_value map_side(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_unpacked members = tarn_nested_unpack(e, call->args[0]->type, &args[0]);
    members.count /= 2;
    for (size_t i = 0; i < members.count; i++)
        members.items[i] = members.items[2 * i + (size_t)call->function->variant];
    return tarn_nested_pack(e, call->type, members);
}

const tarn_builtin tarn_nested_functions[] = {
    {"array", "|a*", pack, .resolve = resolve_array, .nulls = TARN_TAKES_NULLS},
    {"map", "|a*", pack, .resolve = resolve_map, .nulls = TARN_TAKES_NULLS},
    {"named_struct", "aa*", pack, .resolve = resolve_struct, .nulls = TARN_TAKES_NULLS},
    {".", "as", field_of, .resolve = resolve_field},
    {"[]", "aa", element_of, .resolve = resolve_element, .variant = 0},
    {"element_at", "aa", element_of, .resolve = resolve_element, .variant = 1},
    {"size cardinality", "a", size, TARN_INT, resolve_size, .nulls = TARN_TAKES_NULLS},
    {"array_contains", "aa", contains, TARN_BOOLEAN, .resolve = resolve_contains},
    {"map_keys", "a", map_side, .resolve = resolve_map_side, .variant = 0},
    {"map_values", "a", map_side, .resolve = resolve_map_side, .variant = 1},
    {0},
};
