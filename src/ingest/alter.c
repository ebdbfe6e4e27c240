/* A renamed column keeps its id. A dropped one stays under its name until the source gives that to another
 * column; then it is set aside as NAME_dropped, so that its values are neither lost nor taken for the new
 * column's. */
#include "ingest/alter.h"

#include "base/runtime.h"
#include "base/utf8.h"
#include "ingest/admit.h"
#include "ingest/retype.h"

static bool same_name(const char *a, const char *b)
{
    return tarn_utf8_same_name(tarn_bytes_of(a), tarn_bytes_of(b));
}

static tarn_field *column_of(const tarn_field *root, const char *name)
{
    return tarn_field_child(root, tarn_bytes_of(name));
}

/* Removes a name from an object of ids, and returns its id or 0. */
static int32_t take_id(json_t *ids, const char *name)
{
    for (void *at = json_object_iter(ids); at; at = json_object_iter_next(ids, at)) {
        if (!same_name(json_object_iter_key(at), name))
            continue;
        int32_t id = (int32_t)json_integer_value(json_object_iter_value(at));
        json_object_del(ids, json_object_iter_key(at));
        return id;
    }
    return 0;
}

static bool put_id(json_t *ids, const char *name, int32_t id)
{
    return json_object_set_new(ids, name, json_integer(id)) == 0;
}

static bool give_name(tarn_field *column, char *name)
{
    if (!name)
        return false;
    tarn_strings_dispose(&column->aliases);
    tarn_free(column->name);
    column->name = name;
    return true;
}

static const tarn_field *find_namesake(const tarn_field *root, const tarn_field *column)
{
    for (size_t i = 0; i < root->child_count; i++)
        if (&root->children[i] != column && same_name(root->children[i].name, column->name))
            return &root->children[i];
    return NULL;
}

/* Other engines refuse an Iceberg table in which a partition field has the name of another column. */
static const tarn_partition_field *partition_named(const tarn_sink *sink, const char *name)
{
    const tarn_partition_spec *spec = &sink->table->spec;
    for (size_t i = 0; tarn_sink_is_iceberg(sink) && i < spec->count; i++)
        if (strcmp(spec->fields[i].name, name) == 0)
            return &spec->fields[i];
    return NULL;
}

/* NAME_SUFFIX, with a number if another column has that. NULL if memory ran out. */
static char *unused_name(const tarn_field *draft, const tarn_field *column, const char *suffix)
{
    char *name = tarn_sprintf("%s_%s", column->name, suffix);
    for (int number = 2; name && column_of(draft, name); number++) {
        tarn_free(name);
        name = tarn_sprintf("%s_%s_%d", column->name, suffix, number);
    }
    return name;
}

bool tarn_sink_avoid_partition_names(const tarn_sink *sink, tarn_field *draft)
{
    for (tarn_field *column = draft->children; column < draft->children + draft->child_count; column++) {
        const tarn_partition_field *field = partition_named(sink, column->name);
        if (!field || field->source_id == column->id)
            continue;
        char *name = unused_name(draft, column, "column");
        if (!name || !give_name(column, name) ||
            !tarn_strings_add(&column->aliases, tarn_bytes_of(field->name)))
            return false;
        tarn_warn(&sink->run->warnings,
                  "%s: the source's column %s is stored as %s, since a partition field has its name",
                  sink->name.text, field->name, column->name);
    }
    return true;
}

static bool set_aside(const tarn_sink *sink, tarn_field *draft, tarn_field *column)
{
    if (partition_named(sink, column->name)) {
        tarn_warn(&sink->run->warnings,
                  "%s: the source has replaced its column %s, which partitions the table, so earlier rows "
                  "keep the old column's values in it",
                  sink->name.text, column->name);
        return true;
    }
    char *name = unused_name(draft, column, "dropped");
    if (name)
        tarn_warn(&sink->run->warnings,
                  "%s: the source has a new column %s; the one that it dropped is now %s", sink->name.text,
                  column->name, name);
    return give_name(column, name);
}

/* The source gives these names to columns, so they no longer stand for the ones that had them. */
static bool release_names(tarn_sink *sink, const tarn_strings *names, tarn_field *draft)
{
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        const char *name = names->items[i];
        tarn_field *column = column_of(draft, name);
        int32_t dropped = take_id(sink->history.dropped, name), former = take_id(sink->history.former, name);
        if (column && !same_name(column->name, name) && (column->id == dropped || column->id == former))
            tarn_strings_dispose(&column->aliases);
        else if (column && column->id == dropped)
            ok = set_aside(sink, draft, column);
    }
    return ok;
}

static bool note_columns(json_t *ids, const tarn_field *root, const tarn_strings *names,
                         const tarn_strings *except)
{
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        const tarn_field *column = column_of(root, names->items[i]);
        ok = !column || tarn_names_include(except, tarn_bytes_of(names->items[i])) ||
             put_id(ids, names->items[i], column->id);
    }
    return ok;
}

/* Renames the columns of `draft`, a copy of `root`. `*clash` is a name that two would then share, or NULL. */
static bool rename_columns(const tarn_field *root, const tarn_ddl_step *step, tarn_field *draft,
                           const char **clash)
{
    for (size_t i = 0; i < step->old_names.count; i++) {
        const tarn_field *column = column_of(root, step->old_names.items[i]);
        if (column &&
            !give_name(&draft->children[column - root->children], tarn_strdup(step->new_names.items[i])))
            return false;
    }
    for (size_t i = 0; i < draft->child_count; i++)
        if (strcmp(draft->children[i].name, root->children[i].name) != 0 &&
            find_namesake(draft, &draft->children[i]))
            *clash = draft->children[i].name;
    return true;
}

/* The source may catch up with a rename that the table has had already. Then only the old name goes. */
static bool loses_alias(const tarn_field *root, const tarn_field *draft)
{
    for (size_t i = 0; i < root->child_count; i++)
        if (root->children[i].aliases.count > draft->children[i].aliases.count)
            return true;
    return false;
}

static bool rename_keys(tarn_sink *sink, const tarn_ddl_step *step)
{
    json_t *renamed = json_object();
    bool ok = renamed != NULL;
    for (void *at = json_object_iter(sink->key_ids); ok && at;
         at = json_object_iter_next(sink->key_ids, at)) {
        const char *old = json_object_iter_key(at), *name = old;
        for (size_t i = 0; i < step->old_names.count; i++)
            name = same_name(old, step->old_names.items[i]) ? step->new_names.items[i] : name;
        ok = json_object_set(renamed, name, json_object_iter_value(at)) == 0;
    }
    if (ok)
        TARN_SWAP(json_t *, sink->key_ids, renamed);
    json_decref(renamed);
    return ok;
}

/* Messages without types tell of a new type only by values that no longer fit. So a column that was text, or
 * has become so, is made a string that takes any value. */
static tarn_status follow_types(tarn_sink *sink, const tarn_ddl_step *step, tarn_error *err)
{
    tarn_shape shape = sink->shape;
    const char *refusal = NULL;
    bool has_any = false;

    shape.schema = TARN_EMPTY_SCHEMA;
    tarn_status rc = tarn_allocated(tarn_schema_copy(&sink->shape.schema, &shape.schema), err);
    for (size_t i = 0; rc == TARN_OK && i < shape.schema.root.child_count; i++) {
        tarn_field *column = &shape.schema.root.children[i];
        const tarn_strings *names = column->type.kind == TARN_STRING ? &step->others : &step->texts;
        if (column->typing == TARN_INFERRED && column->type.kind <= TARN_STRING &&
            tarn_names_include(names, tarn_bytes_of(column->name))) {
            column->type = tarn_type_of(TARN_STRING);
            column->typing = TARN_TYPED;
            has_any = true;
        }
    }
    if (rc == TARN_OK && has_any)
        rc = tarn_vet_types(sink, &shape.schema, tarn_buf_bytes(&sink->key_names), &refusal, err);
    if (rc == TARN_OK && has_any)
        rc = tarn_sink_adopt(sink, &shape, NULL, err);
    tarn_schema_dispose(&shape.schema);
    return rc;
}

static bool draft_names(tarn_sink *sink, const tarn_ddl_step *step, tarn_field *draft, const char **clash)
{
    const tarn_field *root = &sink->shape.schema.root;
    return note_columns(sink->history.dropped, root, &step->dropped, &(tarn_strings){0}) &&
           release_names(sink, &step->new_names, draft) && release_names(sink, &step->added, draft) &&
           rename_columns(root, step, draft, clash);
}

tarn_status tarn_sink_alter(tarn_sink *sink, const tarn_ddl_step *step, tarn_error *err)
{
    const tarn_field *root = &sink->shape.schema.root;
    tarn_shape shape = sink->shape;
    const char *clash = NULL;

    shape.schema = TARN_EMPTY_SCHEMA;
    bool ok = tarn_schema_copy(&sink->shape.schema, &shape.schema) &&
              draft_names(sink, step, &shape.schema.root, &clash);
    bool changes = ok && !clash &&
                   (loses_alias(root, &shape.schema.root) || !tarn_field_equal(root, &shape.schema.root));
    if (clash)
        tarn_warn(&sink->run->warnings,
                  "%s: the source renamed a column to %s, which the table has already, so earlier rows keep "
                  "their values under the old name",
                  sink->name.text, clash);
    if (changes) {
        ok = note_columns(sink->history.former, root, &step->old_names, &step->new_names) &&
             rename_keys(sink, step) && tarn_rules_rename(&sink->rules, &step->old_names, &step->new_names);
        for (size_t i = 0; i < step->added.count; i++)
            take_id(sink->history.former, step->added.items[i]);
        /* The next row binds the key and the declared columns to whichever columns have their names now. */
        sink->is_ready = false;
        tarn_map_dispose(&sink->layouts);
    }
    tarn_status rc = tarn_allocated(ok, err);
    if (rc == TARN_OK && changes)
        rc = tarn_sink_adopt(sink, &shape, NULL, err);
    tarn_schema_dispose(&shape.schema);
    return rc == TARN_OK && step->texts.count + step->others.count > 0 ? follow_types(sink, step, err) : rc;
}

/* One of `names` that a column of the source has now, or NULL. `successors` are theirs after a rename, or
 * NULL. */
static const char *find_reused(const tarn_sink *sink, const tarn_strings *names,
                               const tarn_strings *successors)
{
    for (size_t i = 0; i < names->count; i++) {
        const tarn_field *column = column_of(&sink->shape.schema.root, names->items[i]);
        if (column && same_name(column->name, names->items[i]) &&
            !(successors ? same_name(names->items[i], successors->items[i])
                         : json_object_get(sink->history.dropped, names->items[i]) != NULL))
            return names->items[i];
    }
    return NULL;
}

void tarn_sink_doubt_repeats(const tarn_sink *sink, const tarn_ddl_step *step)
{
    const char *name = find_reused(sink, &step->old_names, &step->new_names);
    if (name || (name = find_reused(sink, &step->dropped, NULL)))
        tarn_warn(&sink->run->warnings,
                  "%s: the producer has repeated messages from before another column took the name %s, so "
                  "their rows may have its values in the wrong column; have the source send those rows again",
                  sink->name.text, name);
}

static bool has_member(const tarn_event_row *row, const char *name)
{
    const char *unchanged = (const char *)row->unchanged.data;
    tarn_json_token value;
    for (size_t at = 0; at < row->unchanged.size; at += strlen(unchanged + at) + 1)
        if (strcmp(unchanged + at, name) == 0)
            return true;
    return tarn_json_find(row->image, name, &value);
}

tarn_status tarn_sink_recall_names(tarn_sink *sink, const tarn_event_row *row, tarn_error *err)
{
    const tarn_field *root = &sink->shape.schema.root;
    json_t *former = sink->history.former;

    for (void *at = json_object_iter(former); at; at = json_object_iter_next(former, at)) {
        const char *name = json_object_iter_key(at);
        tarn_field *column = tarn_field_find(root, (int32_t)json_integer_value(json_object_iter_value(at)));
        if (!column || column == root || column_of(root, name) || !has_member(row, name) ||
            has_member(row, column->name))
            continue;
        sink->generation++;
        if (!tarn_strings_add(&column->aliases, tarn_bytes_of(name)))
            return tarn_nomem(err);
    }
    return TARN_OK;
}
