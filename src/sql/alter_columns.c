/* Schema evolution. Each statement edits a copy of the schema, in which fields keep their ids. */
#include "base/runtime.h"
#include "sql/column_terms.h"
#include "sql/ddl.h"
#include "sql/types.h"

/* What is to become of one column. All of it is in the parser's arena. */
typedef struct edit {
    tarn_sql_name path;
    tarn_field model; /* Its name and doc are NULL where they stay. */
    bool has_type, may_lack, drops_not_null, sets_not_null, goes_first;
    const char *after;
} edit;

typedef struct evolution evolution;
struct evolution {
    tarn_status (*apply)(evolution *self, const edit *change, tarn_error *err);
    edit *edits;
    size_t count;
    tarn_schema draft;
    int32_t retyped_id; /* Of a field whose files must be rewritten, or 0. */
};

static tarn_status stage(void *context, tarn_table *table, bool *has_rows, tarn_error *err)
{
    evolution *self = context;
    self->retyped_id = 0;
    tarn_status rc = tarn_allocated(tarn_schema_copy(&table->schema, &self->draft), err);
    for (size_t i = 0; rc == TARN_OK && i < self->count; i++)
        rc = self->apply(self, &self->edits[i], err);
    *has_rows = self->retyped_id != 0;
    if (rc == TARN_OK)
        rc = *has_rows
                 ? tarn_sql_retype(table, &self->draft, tarn_field_find(&self->draft.root, self->retyped_id),
                                   err)
                 : tarn_table_amend(table, &(tarn_amendment){TARN_AMEND_SCHEMA, .schema = &self->draft}, err);
    tarn_schema_dispose(&self->draft);
    return rc;
}

static void parse_position(tarn_parser *p, edit *change)
{
    if (!(change->goes_first = tarn_parser_take(p, "FIRST")) && tarn_parser_take(p, "AFTER"))
        change->after = tarn_parser_identifier(p, "a column's name");
}

static tarn_status place(tarn_field *parent, tarn_field *field, const edit *change, tarn_error *err)
{
    tarn_field *target = parent->children;
    if (!change->goes_first && !change->after)
        return TARN_OK;
    if (parent->type.kind != TARN_STRUCT)
        return tarn_fail(err, TARN_MISUSE, "only a column or a struct's field can be moved");
    if (change->after && tarn_sql_find_field(parent, (tarn_sql_name){.parts = (const char **)&change->after},
                                             1, NULL, &target, err) != TARN_OK)
        return tarn_error_status(err);
    if (change->after && target == field)
        return tarn_fail(err, TARN_MISUSE, "%s cannot go after itself", field->name);
    target += change->after && target < field;
    for (ptrdiff_t step = target < field ? -1 : 1; field != target; field += step)
        TARN_SWAP(tarn_field, field[0], field[step]);
    return TARN_OK;
}

static bool is_in_map_key(const tarn_field *parent, const tarn_field *field)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const tarn_field *child = &parent->children[i];
        if (child == field || tarn_field_find(child, field->id))
            return (parent->type.kind == TARN_MAP && i == 0) || is_in_map_key(child, field);
    }
    return false;
}

/* Finds the field that the first `count` parts name. */
static tarn_status find(evolution *self, const edit *change, size_t count, tarn_field **parent,
                        tarn_field **out, tarn_error *err)
{
    *parent = &self->draft.root;
    tarn_status rc = tarn_sql_find_field(&self->draft.root, change->path, count, parent, out, err);
    if (rc == TARN_OK && is_in_map_key(&self->draft.root, *out))
        return tarn_fail(err, TARN_UNSUPPORTED, "a map's key cannot be changed");
    return rc;
}

/* `field` may have the name itself, and is NULL if it is new. */
static tarn_status check_name(const tarn_field *parent, const tarn_field *field, const char *name,
                              tarn_error *err)
{
    const tarn_field *namesake = tarn_field_child(parent, tarn_bytes_of(name));
    if (parent->type.kind != TARN_STRUCT)
        return tarn_fail(err, TARN_MISUSE, "%s is not a struct, so it has no fields to name", parent->name);
    if (namesake && namesake != field)
        return tarn_fail(err, TARN_EXISTS, "there is a %s %s already", parent->name ? "field" : "column",
                         namesake->name);
    return name[0] ? TARN_OK : tarn_fail(err, TARN_MISUSE, "a column needs a name");
}

static int depth_of(const tarn_field *field)
{
    int deepest = 0;
    for (size_t i = 0; i < field->child_count; i++) {
        int depth = 1 + depth_of(&field->children[i]);
        deepest = TARN_MAX(deepest, depth);
    }
    return deepest;
}

static tarn_status add_column(evolution *self, const edit *change, tarn_error *err)
{
    tarn_field *above, *parent, *added;
    tarn_status rc = find(self, change, change->path.count - 1, &above, &parent, err);
    while (rc == TARN_OK && parent->type.kind > TARN_STRUCT &&
           tarn_type_is_nested(parent->children[parent->child_count - 1].type))
        parent = &parent->children[parent->child_count - 1];
    if (rc == TARN_OK)
        rc = check_name(parent, NULL, change->model.name, err);
    if (rc != TARN_OK)
        return rc;
    if (change->model.required)
        return tarn_fail(err, TARN_MISUSE,
                         "the new column %s cannot be NOT NULL, since earlier rows have no value for it",
                         change->model.name);
    if (!(added = tarn_schema_graft(&self->draft, parent, &change->model)))
        return tarn_nomem(err);
    if (depth_of(&self->draft.root) > TARN_MAX_DEPTH)
        return tarn_fail(err, TARN_MISUSE, "the schema would be nested more than %d deep", TARN_MAX_DEPTH);
    return place(parent, added, change, err);
}

/* Appends an edit of the column whose name comes next. NULL if the parser has failed. */
static edit *parse_edit(tarn_parser *p, evolution *self)
{
    edit *change = TARN_PARSER_PUSH(p, self->edits, self->count);
    if (change)
        change->path = tarn_parser_name(p, "a column's name");
    return p->failed ? NULL : change;
}

tarn_status tarn_sql_add_columns(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    evolution self = {.apply = add_column};
    bool has_brackets = tarn_parser_take(p, "(");
    for (edit *change; (self.count == 0 || tarn_parser_take(p, ",")) && (change = parse_edit(p, &self));) {
        change->model.name = (char *)change->path.parts[change->path.count - 1];
        tarn_sql_parse_column_type(p, &change->model);
        if (tarn_parser_sees(p, "DEFAULT"))
            tarn_parser_refuse(p, tarn_parser_place(p), "declaring a column's default");
        parse_position(p, change);
    }
    if (has_brackets)
        tarn_parser_expect(p, ")");
    return tarn_sql_change(session, p, table, stage, &self);
}

static tarn_status drop_column(evolution *self, const edit *change, tarn_error *err)
{
    tarn_field *parent, *field;
    tarn_status rc = find(self, change, change->path.count, &parent, &field, err);
    if (rc != TARN_OK)
        return rc == TARN_MISUSE && change->may_lack ? TARN_OK : rc;
    if (parent->type.kind != TARN_STRUCT || parent->child_count == 1)
        return tarn_fail(err, TARN_MISUSE, "%s cannot be dropped, since %s would hold nothing", field->name,
                         parent->name ? parent->name : "the table");
    tarn_field_dispose(field);
    parent->child_count--;
    memmove(field, field + 1, (parent->child_count - (size_t)(field - parent->children)) * sizeof *field);
    return TARN_OK;
}

tarn_status tarn_sql_drop_columns(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    evolution self = {.apply = drop_column};
    bool may_lack = tarn_parser_take(p, "IF EXISTS"), has_brackets = tarn_parser_take(p, "(");
    for (edit *change; (self.count == 0 || tarn_parser_take(p, ",")) && (change = parse_edit(p, &self));)
        change->may_lack = may_lack;
    if (has_brackets)
        tarn_parser_expect(p, ")");
    return tarn_sql_change(session, p, table, stage, &self);
}

/* Empty text leaves none. */
static bool replace_text(char **text, const char *with)
{
    if (!with)
        return true;
    tarn_free(*text);
    *text = with[0] ? tarn_strdup(with) : NULL;
    return *text || !with[0];
}

static tarn_status convert_defaults(tarn_field *field, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < TARN_DEFAULT_KIND_COUNT; i++) {
        tarn_column converted;
        if (!field->defaults[i])
            continue;
        rc = tarn_column_init(&converted, field)
                 ? tarn_column_gather(&converted, tarn_slice_all(field->defaults[i]), err)
                 : tarn_nomem(err);
        if (rc == TARN_OK)
            TARN_SWAP(tarn_column, converted, *field->defaults[i]);
        tarn_column_dispose(&converted);
    }
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "the default of %s", field->name);
}

static tarn_status change_type(evolution *self, tarn_field *field, tarn_type type, tarn_error *err)
{
    if (tarn_type_is_nested(field->type) || tarn_type_is_nested(type))
        return tarn_fail(
            err, TARN_UNSUPPORTED,
            "a struct, an array or a map cannot be given a type as a whole, nor can a column become one; "
            "alter what is within it, as in %s.%s",
            field->name, field->child_count ? field->children[field->child_count - 1].name : "x");
    if (!tarn_type_promotes(field->type, type))
        self->retyped_id = field->id;
    field->type = type;
    return convert_defaults(field, err);
}

static tarn_status alter_column(evolution *self, const edit *change, tarn_error *err)
{
    tarn_field *parent, *field;
    tarn_status rc = find(self, change, change->path.count, &parent, &field, err);
    if (rc == TARN_OK && change->model.name)
        rc = check_name(parent, field, change->model.name, err);
    if (rc == TARN_OK && change->has_type)
        rc = change_type(self, field, change->model.type, err);
    if (rc != TARN_OK)
        return rc;
    if (change->sets_not_null && !field->required)
        return tarn_fail(err, TARN_MISUSE, "%s cannot become NOT NULL, since its files may hold nulls",
                         field->name);
    field->required &= !change->drops_not_null;
    if (!replace_text(&field->name, change->model.name) || !replace_text(&field->doc, change->model.doc))
        return tarn_nomem(err);
    return place(parent, field, change, err);
}

tarn_status tarn_sql_rename_column(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    edit change = {.path = tarn_parser_name(p, "a column's name")};
    tarn_parser_expect(p, "TO");
    change.model.name = (char *)tarn_parser_identifier(p, "the column's new name");
    return tarn_sql_change(session, p, table, stage, &(evolution){alter_column, &change, .count = 1});
}

static bool parse_alteration(tarn_parser *p, edit *change)
{
    if (tarn_parser_take(p, "TYPE")) {
        change->has_type = true;
        tarn_sql_parse_type(p, &change->model);
    } else if (tarn_parser_take(p, "COMMENT")) {
        change->model.doc = (char *)tarn_parser_text(p, "a comment");
    } else if (tarn_parser_take(p, "DROP NOT NULL")) {
        change->drops_not_null = true;
    } else if (tarn_parser_take(p, "SET NOT NULL")) {
        change->sets_not_null = true;
    } else if (tarn_parser_sees(p, "SET DEFAULT") || tarn_parser_sees(p, "DROP DEFAULT")) {
        tarn_parser_refuse(p, tarn_parser_place(p), "changing a column's default");
    } else if (tarn_parser_sees(p, "FIRST") || tarn_parser_sees(p, "AFTER")) {
        parse_position(p, change);
    } else {
        return false;
    }
    return true;
}

/* Hive's form: the name, perhaps a new one, and the whole declaration. */
static void parse_declaration(tarn_parser *p, edit *change)
{
    change->model.name = (char *)tarn_parser_identifier(p, "TYPE, COMMENT, FIRST, AFTER or DROP NOT NULL");
    change->has_type = true;
    tarn_sql_parse_column_type(p, &change->model);
    change->sets_not_null = change->model.required;
}

tarn_status tarn_sql_alter_column(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    tarn_parser_take(p, "COLUMN");
    edit change = {.path = tarn_parser_name(p, "a column's name")};
    evolution self = {alter_column, &change, .count = 1};
    if (!parse_alteration(p, &change))
        parse_declaration(p, &change);
    while (parse_alteration(p, &change))
        continue;
    tarn_status rc = tarn_sql_change(session, p, table, stage, &self);
    if (rc == TARN_OK && self.retyped_id) {
        tarn_buf type = {0};
        tarn_sql_spell_type(&change.model, &type);
        tarn_warn(&session->notices, "rewrote %s, since Iceberg cannot promote the column %s to %s",
                  tarn_sql_dotted(p, table), tarn_sql_dotted(p, change.path), tarn_buf_string(&type));
        tarn_buf_dispose(&type);
    }
    return rc;
}

tarn_status tarn_sql_comment_on_column(tarn_sql_session *session, tarn_parser *p, tarn_sql_name name)
{
    if (name.count < 2)
        return tarn_parser_fail(p, name.place, "name the column as table.column or database.table.column");
    edit change = {.path = {name.parts + --name.count, 1, name.place}};
    tarn_parser_expect(p, "IS");
    change.model.doc = (char *)(tarn_parser_take(p, "NULL") ? "" : tarn_parser_text(p, "a comment"));
    return tarn_sql_change(session, p, name, stage, &(evolution){alter_column, &change, .count = 1});
}
