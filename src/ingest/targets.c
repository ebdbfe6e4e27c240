#include "ingest/targets.h"

#include <fnmatch.h>

/* A `*` in `into` stands for the source's own database or table. */
static bool keeps(const char *part)
{
    return strcmp(part, "*") == 0;
}

/* Reads a glob as one of databases and one of tables. */
static bool split_glob(const char *glob, tarn_table_name *out)
{
    tarn_error ignored;
    return (strchr(glob, '.')
                ? tarn_table_name_parse(glob, out, &ignored)
                : tarn_table_name_init(out, tarn_bytes_of(glob), tarn_bytes_of("*"), &ignored)) == TARN_OK;
}

static bool leads_to(const tarn_table_rule *rule, const char *table)
{
    const tarn_table_name *into = &rule->into;
    tarn_table_name glob, name;
    if (!into->text[0] || !split_glob(rule->glob, &glob) || !split_glob(table, &name))
        return false;
    return (keeps(into->database) ? fnmatch(glob.database, name.database, 0)
                                  : strcmp(into->database, name.database)) == 0 &&
           (keeps(into->table) ? fnmatch(glob.table, name.table, 0) : strcmp(into->table, name.table)) == 0;
}

bool tarn_rule_concerns(const tarn_table_rule *rule, const char *table)
{
    return fnmatch(rule->glob, table, 0) == 0 || leads_to(rule, table);
}

static bool merges(const tarn_table_rule *rule)
{
    tarn_table_name glob;
    return !split_glob(rule->glob, &glob) || (!keeps(rule->into.database) && strpbrk(glob.database, "*?[")) ||
           (!keeps(rule->into.table) && strpbrk(glob.table, "*?["));
}

tarn_status tarn_find_target(const tarn_ingest_settings *settings, tarn_table_name *name, bool *is_shared,
                             tarn_error *err)
{
    const tarn_table_name source = *name;
    const tarn_table_rule *rules = settings->rules, *end = rules + settings->rule_count, *chosen = end;

    for (const tarn_table_rule *rule = rules; rule < end; rule++)
        if (rule->into.text[0] && fnmatch(rule->glob, source.text, 0) == 0)
            chosen = rule;
    tarn_status rc =
        chosen == end
            ? TARN_OK
            : tarn_table_name_init(
                  name, tarn_bytes_of(keeps(chosen->into.database) ? source.database : chosen->into.database),
                  tarn_bytes_of(keeps(chosen->into.table) ? source.table : chosen->into.table), err);
    *is_shared = chosen != end && merges(chosen);
    for (const tarn_table_rule *rule = rules; rc == TARN_OK && rule < end; rule++) {
        *is_shared |= rule != chosen && leads_to(rule, name->text);
        /* To pass over such a section could store a column that it leaves out. */
        bool is_outranked =
            rule != chosen && rule->into.text[0] && !tarn_tailoring_is_needed(&rule->tailoring);
        if (fnmatch(rule->glob, source.text, 0) == 0 && !tarn_rule_concerns(rule, name->text) &&
            !is_outranked)
            rc = tarn_fail(err, TARN_MISUSE,
                           "the section %s matches %s, which goes into %s; give its settings in a section of "
                           "that name, or beside \"into\"",
                           rule->glob, source.text, name->text);
    }
    return rc;
}
