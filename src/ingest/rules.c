#include "ingest/rules.h"

#include <fnmatch.h>

#include "base/runtime.h"
#include "base/utf8.h"
#include "ingest/targets.h"

static bool any_matches(const tarn_strings *globs, const char *table)
{
    for (size_t i = 0; i < globs->count; i++)
        if (fnmatch(globs->items[i], table, 0) == 0)
            return true;
    return false;
}

bool tarn_rules_select(const tarn_ingest_settings *settings, const char *table)
{
    return (settings->include.count == 0 || any_matches(&settings->include, table)) &&
           !any_matches(&settings->exclude, table);
}

static bool add_name(tarn_buf *names, const char *name)
{
    return tarn_buf_append(names, name, strlen(name) + 1);
}

static bool add_column(tarn_field *columns, const tarn_field *column)
{
    tarn_bytes name = tarn_bytes_of(column->name);
    tarn_field *place = tarn_field_child(columns, name), copy;
    if ((!place && !(place = tarn_field_add(columns, 0, name, column->type))) ||
        !tarn_field_copy(column, &copy))
        return false;
    tarn_field_dispose(place);
    *place = copy;
    return true;
}

static bool add_all(tarn_strings *list, const tarn_strings *more)
{
    for (size_t i = 0; i < more->count; i++)
        if (!tarn_strings_add(list, tarn_bytes_of(more->items[i])))
            return false;
    return true;
}

static bool add_tailoring(tarn_tailoring *all, const tarn_table_rule *rule)
{
    const tarn_tailoring *more = &rule->tailoring;
    all->metadata |= more->metadata;
    if (more->hash_secret)
        all->hash_secret = more->hash_secret;
    if (rule->has_change_policy)
        all->deletes = more->deletes;
    return add_all(&all->omitted, &more->omitted) && add_all(&all->hashed, &more->hashed);
}

static bool set_partitioning(tarn_rules *rules, const tarn_partition_spec *spec)
{
    bool ok = true;
    tarn_partition_spec_dispose(&rules->partitioning);
    for (size_t i = 0; ok && i < spec->count; i++)
        ok = tarn_partition_spec_add(&rules->partitioning, spec->fields[i],
                                     tarn_bytes_of(spec->fields[i].name));
    return ok;
}

static bool add_rule(tarn_rules *rules, const tarn_table_rule *rule)
{
    bool ok = add_tailoring(&rules->tailoring, rule);
    if (rule->key.count > 0)
        rules->key_names.size = 0;
    for (size_t i = 0; ok && i < rule->key.count; i++)
        ok = add_name(&rules->key_names, rule->key.items[i]);
    for (size_t i = 0; ok && i < rule->columns.child_count; i++)
        ok = add_column(&rules->columns, &rule->columns.children[i]);
    for (size_t i = 0; ok && i < rule->properties.count; i++) {
        const char *pair = rule->properties.items[i], *equals = strchr(pair, '=');
        ok = tarn_strings_add(&rules->property_keys, tarn_bytes_over(pair, (size_t)(equals - pair))) &&
             tarn_strings_add(&rules->property_values, tarn_bytes_of(equals + 1));
    }
    if (ok && rule->order_by) {
        tarn_free(rules->order_by);
        ok = (rules->order_by = tarn_strdup(rule->order_by)) != NULL;
    }
    if (ok && rule->has_partitioning)
        ok = set_partitioning(rules, &rule->partitioning);
    if (rule->sample.size > 0)
        rules->sample = rule->sample;
    if (rule->mode != TARN_MODE_DEFAULT)
        rules->mode = rule->mode;
    if (rule->location)
        rules->location = rule->location;
    if (rule->has_schema_policy)
        rules->schema_policy = rule->schema_policy;
    if (rule->has_change_policy)
        rules->change_policy = rule->change_policy;
    return ok;
}

static bool add_derivations(tarn_rules *rules, const tarn_table_rule *rule)
{
    for (size_t i = 0; i < rule->derivation_count; i++) {
        tarn_bytes name = tarn_bytes_of(rule->derivations[i].name);
        size_t at = 0;
        while (at < rules->derivation_count &&
               !tarn_utf8_same_name(name, tarn_bytes_of(rules->derivations[at]->name)))
            at++;
        if (at == TARN_MAX_DERIVATIONS)
            return false;
        rules->derivations[at] = &rule->derivations[i];
        rules->derivation_count += at == rules->derivation_count;
    }
    return true;
}

static bool declare_derived(tarn_rules *rules)
{
    bool ok = true;
    for (size_t i = 0; ok && i < rules->derivation_count; i++)
        ok = add_column(&rules->columns, &(tarn_field){.name = (char *)rules->derivations[i]->name,
                                                       .type = tarn_type_of(TARN_STRING),
                                                       .typing = TARN_DECLARED});
    return ok;
}

static bool declare_metadata(tarn_rules *rules)
{
    static const unsigned needed[] = {[TARN_DELETES_MARK] = 1U << TARN_METADATA_DELETED,
                                      [TARN_DELETES_APPEND] =
                                          1U << TARN_METADATA_OP | 1U << TARN_METADATA_PARTITION |
                                          1U << TARN_METADATA_OFFSET | 1U << TARN_METADATA_ROW};
    bool ok = true;
    rules->tailoring.metadata |= needed[rules->tailoring.deletes];
    for (size_t i = 0; ok && i < TARN_METADATA_COUNT; i++)
        if (rules->tailoring.metadata >> i & 1)
            ok =
                add_column(&rules->columns, &(tarn_field){.name = (char *)tarn_metadata_columns[i].name,
                                                          .type = tarn_type_of(tarn_metadata_columns[i].kind),
                                                          .typing = TARN_DECLARED});
    return ok;
}

static bool watch_name(tarn_rules *rules, const char *name)
{
    return tarn_strings_add(&rules->given_names, tarn_bytes_of(name)) &&
           tarn_strings_add(&rules->current_names, tarn_bytes_of(name));
}

static bool watch_names(tarn_rules *rules)
{
    const char *keys = (const char *)rules->key_names.data;
    bool ok = !rules->order_by || watch_name(rules, rules->order_by);
    for (size_t at = 0; ok && at < rules->key_names.size; at += strlen(keys + at) + 1)
        ok = watch_name(rules, keys + at);
    for (size_t i = 0; ok && i < rules->columns.child_count; i++)
        ok = watch_name(rules, rules->columns.children[i].name);
    for (size_t i = 0; ok && i < rules->partitioning.count; i++)
        ok = watch_name(rules, rules->partitioning.fields[i].name);
    for (size_t i = 0; ok && i < rules->derivation_count; i++)
        ok = !rules->derivations[i]->source || watch_name(rules, rules->derivations[i]->source);
    return ok;
}

tarn_status tarn_rules_init(tarn_rules *rules, const tarn_ingest_settings *settings, const char *table,
                            tarn_error *err)
{
    *rules = (tarn_rules){.columns = TARN_EMPTY_SCHEMA.root};
    for (size_t i = 0; i < settings->rule_count; i++) {
        if (!tarn_rule_concerns(&settings->rules[i], table))
            continue;
        if (!add_rule(rules, &settings->rules[i]))
            return tarn_nomem(err);
        if (!add_derivations(rules, &settings->rules[i]))
            return tarn_fail(err, TARN_MISUSE, "%s would have more than %d derived columns", table,
                             TARN_MAX_DERIVATIONS);
    }
    return tarn_allocated(declare_derived(rules) && declare_metadata(rules) && watch_names(rules), err);
}

void tarn_rules_dispose(tarn_rules *rules)
{
    tarn_buf_dispose(&rules->key_names);
    tarn_free(rules->order_by);
    tarn_partition_spec_dispose(&rules->partitioning);
    tarn_field_dispose(&rules->columns);
    tarn_strings_dispose(&rules->property_keys);
    tarn_strings_dispose(&rules->property_values);
    tarn_tailoring_dispose(&rules->tailoring);
    tarn_strings_dispose(&rules->given_names);
    tarn_strings_dispose(&rules->current_names);
    *rules = (tarn_rules){0};
}

const char *tarn_rules_property(const tarn_rules *rules, const char *key)
{
    for (size_t i = rules->property_values.count; i-- > 0;)
        if (strcmp(rules->property_keys.items[i], key) == 0)
            return rules->property_values.items[i];
    return NULL;
}

static const char *renamed(const char *name, const tarn_strings *old_names, const tarn_strings *new_names)
{
    for (size_t i = 0; i < old_names->count; i++)
        if (tarn_utf8_same_name(tarn_bytes_of(name), tarn_bytes_of(old_names->items[i])))
            return new_names->items[i];
    return name;
}

const char *tarn_rules_current_name(const tarn_rules *rules, const char *given)
{
    return renamed(given, &rules->given_names, &rules->current_names);
}

static bool follow(char **name, const tarn_strings *old_names, const tarn_strings *new_names)
{
    char *copy = tarn_strdup(renamed(*name, old_names, new_names));
    if (!copy)
        return false;
    tarn_free(*name);
    *name = copy;
    return true;
}

bool tarn_rules_rename(tarn_rules *rules, const tarn_strings *old_names, const tarn_strings *new_names)
{
    tarn_buf before = rules->key_names;
    rules->key_names = (tarn_buf){0};
    for (size_t at = 0; at < before.size; at += strlen((const char *)before.data + at) + 1)
        add_name(&rules->key_names, renamed((const char *)before.data + at, old_names, new_names));
    tarn_buf_dispose(&before);

    bool ok =
        !rules->key_names.failed && (!rules->order_by || follow(&rules->order_by, old_names, new_names));
    for (size_t i = 0; ok && i < rules->columns.child_count; i++)
        ok = follow(&rules->columns.children[i].name, old_names, new_names);
    for (size_t i = 0; ok && i < rules->partitioning.count; i++)
        ok = follow(&rules->partitioning.fields[i].name, old_names, new_names);
    for (size_t i = 0; ok && i < rules->current_names.count; i++)
        ok = follow(&rules->current_names.items[i], old_names, new_names);
    return ok;
}

json_t *tarn_rules_renames(const tarn_rules *rules)
{
    json_t *renames = json_object();
    for (size_t i = 0; renames && i < rules->given_names.count; i++) {
        const char *given = rules->given_names.items[i], *current = rules->current_names.items[i];
        if (strcmp(given, current) != 0 && json_object_set_new(renames, given, json_string(current)) != 0) {
            json_decref(renames);
            return NULL;
        }
    }
    return renames;
}

bool tarn_rules_recall_renames(tarn_rules *rules, json_t *renames)
{
    tarn_strings old_names = {0}, new_names = {0};
    bool ok = true;
    for (void *at = json_object_iter(renames); ok && at; at = json_object_iter_next(renames, at)) {
        const char *given = json_object_iter_key(at),
                   *current = json_string_value(json_object_iter_value(at));
        ok = !current || (watch_name(rules, given) && tarn_strings_add(&old_names, tarn_bytes_of(given)) &&
                          tarn_strings_add(&new_names, tarn_bytes_of(current)));
    }
    ok = ok && tarn_rules_rename(rules, &old_names, &new_names);
    tarn_strings_dispose(&old_names);
    tarn_strings_dispose(&new_names);
    return ok;
}
