#include "hudi/mapping.h"

#include <strings.h>

#include "base/runtime.h"
#include "base/utf8.h"
#include "catalog/json.h"

static tarn_type stored_type(tarn_type type)
{
    switch (type.kind) {
    case TARN_TIME:
    case TARN_UUID:
        return tarn_type_of(TARN_STRING);
    case TARN_TIMESTAMP:
        return tarn_type_of(TARN_TIMESTAMPTZ);
    case TARN_FIXED:
        return tarn_type_of(TARN_BINARY);
    default:
        return type;
    }
}

/* Hudi's own columns all start so, and are kept apart by escaping the first character. */
char *tarn_hudi_avro_name(const char *name)
{
    tarn_buf out = {0};
    bool is_reserved = strncasecmp(name, "_hoodie_", strlen("_hoodie_")) == 0;
    for (tarn_bytes rest = tarn_bytes_of(name); rest.size > 0;) {
        uint32_t code = rest.data[0];
        size_t size = TARN_MAX(tarn_utf8_decode(rest, &code), 1);
        bool is_digit = code >= '0' && code <= '9', is_letter = (code | 0x20) >= 'a' && (code | 0x20) <= 'z';
        if (is_digit && out.size == 0)
            tarn_buf_printf(&out, "_%c", (char)code);
        else if (is_digit || is_letter || (code == '_' && !(is_reserved && out.size == 0)))
            tarn_buf_byte(&out, (uint8_t)code);
        else
            tarn_buf_printf(&out, "_x%X", code);
        rest = tarn_bytes_after(rest, size);
    }
    if (out.size == 0)
        tarn_buf_text(&out, "_x");
    char *text = out.failed ? NULL : tarn_copy_text(tarn_buf_bytes(&out));
    tarn_buf_dispose(&out);
    return text;
}

static const tarn_field *child_by_id(const tarn_field *parent, int32_t id, size_t usual)
{
    if (parent && usual < parent->child_count && parent->children[usual].id == id)
        return &parent->children[usual];
    for (size_t i = 0; parent && i < parent->child_count; i++)
        if (parent->children[i].id == id)
            return &parent->children[i];
    return NULL;
}

/* Takes over `name`, which is NULL if memory ran out. */
static bool rename_field(tarn_field *field, char *name)
{
    if (!name)
        return false;
    tarn_free(field->name);
    field->name = name;
    return true;
}

static bool is_taken(const tarn_field *parent, const char *name)
{
    for (size_t i = 0; parent && i < parent->child_count; i++)
        if (parent->children[i].name && strcasecmp(parent->children[i].name, name) == 0)
            return true;
    return false;
}

char *tarn_hudi_free_name(const char *name, const tarn_field *parent, const tarn_field *others)
{
    char *base = tarn_hudi_avro_name(name), *own = base ? tarn_strdup(base) : NULL;
    for (size_t number = 2; own && (is_taken(parent, own) || is_taken(others, own)); number++) {
        tarn_free(own);
        own = tarn_sprintf("%s_%zu", base, number);
    }
    tarn_free(base);
    return own;
}

void tarn_hudi_spell_path(const tarn_field *parent, int32_t id, tarn_buf *out)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const tarn_field *child = &parent->children[i];
        if (child->id == id)
            tarn_buf_text(out, child->name);
        else if (tarn_field_find(child, id) && tarn_buf_printf(out, "%s.", child->name))
            tarn_hudi_spell_path(child, id, out);
    }
}

/* `parent` starts as a copy of `next`. Fields that keep their stored names get them first. */
static bool name_children(tarn_field *parent, const tarn_field *next, tarn_hudi_former former)
{
    bool ok = true;
    for (size_t i = 0; i < parent->child_count; i++) {
        tarn_field *field = &parent->children[i];
        const tarn_field *old = child_by_id(former.schema, field->id, i),
                         *stored = child_by_id(former.stored, field->id, i);
        bool stays = old && stored &&
                     (strcmp(old->name, field->name) == 0 ||
                      (former.is_fixed && former.is_fixed(former.context, stored->name)));
        tarn_free(field->name);
        field->name = stays ? tarn_strdup(stored->name) : NULL;
        ok = ok && (field->name || !stays);
    }
    for (size_t i = 0; ok && i < parent->child_count; i++)
        if (!parent->children[i].name)
            ok = (parent->children[i].name =
                      tarn_hudi_free_name(next->children[i].name, parent, former.derived)) != NULL;
    return ok;
}

static tarn_status map_children(tarn_field *parent, const tarn_field *next, tarn_hudi_former former,
                                tarn_error *err)
{
    if (parent->type.kind == TARN_MAP && parent->children[0].type.kind != TARN_STRING)
        return tarn_fail(err, TARN_UNSUPPORTED, "the keys of the map %s must be strings for Hudi",
                         next->name);
    tarn_status rc = tarn_allocated(name_children(parent, next, former), err);
    for (size_t i = 0; rc == TARN_OK && i < parent->child_count; i++) {
        tarn_field *field = &parent->children[i];
        tarn_hudi_former own = {child_by_id(former.schema, field->id, i),
                                child_by_id(former.stored, field->id, i), .is_fixed = NULL};
        field->type = own.schema && own.stored && tarn_type_equal(own.schema->type, field->type)
                          ? own.stored->type
                          : stored_type(field->type);
        rc = map_children(field, &next->children[i], own, err);
    }
    return rc;
}

tarn_status tarn_hudi_map_fields(const tarn_field *next, tarn_hudi_former former, tarn_field *out,
                                 tarn_error *err)
{
    return tarn_field_copy(next, out) ? map_children(out, next, former, err) : tarn_nomem(err);
}

bool tarn_hudi_needs_rewrite(const tarn_field *before, const tarn_field *next)
{
    for (size_t i = 0; i < before->child_count; i++) {
        const tarn_field *old = &before->children[i], *field = child_by_id(next, old->id, i);
        if (!field || strcmp(old->name, field->name) != 0 || tarn_hudi_needs_rewrite(old, field))
            return true;
        if (!tarn_type_equal(old->type, field->type) &&
            !(old->type.kind == TARN_INT && field->type.kind == TARN_LONG && before->id == 0))
            return true;
    }
    return false;
}

static bool take_names(tarn_field *parent, const tarn_field *stored)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        tarn_field *field = &parent->children[i];
        const tarn_field *model = child_by_id(stored, field->id, i);
        if (model && !(rename_field(field, tarn_strdup(model->name)) && take_names(field, model)))
            return false;
    }
    return true;
}

bool tarn_hudi_stored_names(const tarn_field *wanted, const tarn_field *stored, tarn_field *out)
{
    if (tarn_field_copy(wanted, out) && take_names(out, stored))
        return true;
    tarn_field_dispose(out);
    return false;
}

/* An entry's "fields" has an entry for each child, under its stored name. */
static bool record_children(json_t *entry, const tarn_field *parent, const tarn_field *stored)
{
    json_t *fields = NULL;
    if (parent->child_count > 0 && json_object_set_new(entry, "fields", fields = json_object()) != 0)
        return false;
    for (size_t i = 0; i < parent->child_count; i++) {
        const tarn_field *field = &parent->children[i];
        json_t *child = json_pack("{si ss ss}", "id", field->id, "name", field->name, "type",
                                  tarn_type_name(field->type).text);
        if (json_object_set_new(fields, stored->children[i].name, child) != 0 ||
            !record_children(child, field, &stored->children[i]))
            return false;
    }
    return true;
}

bool tarn_hudi_ledger_record(json_t *ledger, const tarn_schema *schema, const tarn_field *stored)
{
    return tarn_json_set_integer(ledger, "last-id", schema->last_id) &&
           record_children(ledger, &schema->root, stored);
}

/* `parent` starts as a copy of `stored`. Another engine may have added fields, or changed their types. */
static bool recall_children(const json_t *entry, tarn_field *stored, tarn_field *parent, tarn_schema *schema)
{
    for (size_t i = 0; i < stored->child_count; i++) {
        tarn_field *field = &parent->children[i];
        const json_t *child = json_object_get(json_object_get(entry, "fields"), stored->children[i].name);
        const char *name = tarn_json_member_text(child, "name"), *text = tarn_json_member_text(child, "type");
        int64_t id = tarn_json_integer(child, "id", 0);
        tarn_type type;
        bool is_known = name && id > 0 && id <= schema->last_id;
        field->id = stored->children[i].id = is_known ? (int32_t)id : ++schema->last_id;
        if (text && tarn_type_parse(text, &type) && tarn_type_equal(stored_type(type), field->type))
            field->type = type;
        if ((is_known && !rename_field(field, tarn_strdup(name))) ||
            !recall_children(is_known ? child : NULL, &stored->children[i], field, schema))
            return false;
    }
    return true;
}

bool tarn_hudi_ledger_recall(const json_t *ledger, tarn_field *stored, tarn_schema *out)
{
    int64_t last_id = tarn_json_integer(ledger, "last-id", 0);
    out->last_id = last_id > 0 && last_id < INT32_MAX / 2 ? (int32_t)last_id : 0;
    return tarn_field_copy(stored, &out->root) && recall_children(ledger, stored, &out->root, out);
}
