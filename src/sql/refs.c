/* Tags and branches, and the procedures that make another snapshot the current one. */
#include <strings.h>

#include "model/calendar.h"
#include "sql/column_terms.h"
#include "sql/ddl.h"
#include "sql/result.h"

static int64_t parse_duration_ms(tarn_parser *p)
{
    static const struct {
        const char *word;
        int64_t ms;
    } units[] = {{"DAYS", 24 * 3600 * 1000}, {"HOURS", 3600 * 1000}, {"MINUTES", 60 * 1000}};
    int64_t count = tarn_parser_integer(p, 1, INT32_MAX, "a number of days, hours or minutes");
    for (size_t i = 0; i < TARN_COUNT(units); i++)
        if (tarn_parser_take(p, units[i].word))
            return count * units[i].ms;
    tarn_parser_expected(p, "DAYS, HOURS or MINUTES");
    return 0;
}

static void parse_options(tarn_parser *p, tarn_ref_change *change)
{
    if ((change->has_version = tarn_parser_take(p, "AS OF VERSION")))
        change->version = tarn_parser_integer(p, INT64_MIN, INT64_MAX, "a snapshot's id");
    if (tarn_parser_take(p, "RETAIN"))
        change->max_ref_age_ms = parse_duration_ms(p);
    if (!change->is_branch || !tarn_parser_take(p, "WITH SNAPSHOT RETENTION"))
        return;
    tarn_parser ahead = *p;
    tarn_parser_advance(&ahead);
    if (tarn_parser_sees(&ahead, "SNAPSHOTS")) {
        change->min_versions = tarn_parser_integer(p, 1, INT32_MAX, "a number of snapshots");
        tarn_parser_advance(p);
    }
    if (!change->min_versions || !tarn_parser_at_end(p))
        change->max_version_age_ms = parse_duration_ms(p);
}

/* An amendment, and what it did. */
typedef struct move {
    tarn_amendment amendment;
    int64_t before, after;
    bool has_state;
} move;

static tarn_status current_version(tarn_table *table, int64_t *out, tarn_error *err)
{
    tarn_description description;
    tarn_status rc = tarn_table_describe(table, &description, err);
    *out = description.version;
    tarn_description_dispose(&description);
    return rc;
}

static tarn_status stage(void *context, tarn_table *table, bool *has_rows, tarn_error *err)
{
    move *self = context;
    const char *state = NULL;
    (void)has_rows;
    self->has_state = tarn_table_state(table, &state, err) != TARN_OK || state;
    tarn_status rc = current_version(table, &self->before, err);
    if (rc == TARN_OK)
        rc = tarn_table_amend(table, &self->amendment, err);
    return rc == TARN_OK ? current_version(table, &self->after, err) : rc;
}

static tarn_status run(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table, move *self)
{
    tarn_status rc = tarn_sql_change(session, p, table, stage, self);
    if (rc == TARN_OK && self->has_state && self->before != self->after)
        tarn_warn(&session->notices,
                  "%s is fed by tarn ingest, whose positions are now that snapshot's: it takes the later "
                  "messages again, which on Kafka needs a new --group",
                  tarn_sql_dotted(p, table));
    return rc;
}

tarn_status tarn_sql_change_ref(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    tarn_ref_change change = {.creates = tarn_parser_take(p, "CREATE")};
    change.replaces = tarn_parser_take(p, change.creates ? "OR REPLACE" : "REPLACE");
    change.drops = !change.creates && !change.replaces && tarn_parser_take(p, "DROP");
    if (!change.creates && !change.replaces && !change.drops)
        return tarn_parser_expected(
            p,
            "a change, such as ADD COLUMN, RENAME TO, SET TBLPROPERTIES, ADD PARTITION FIELD or CREATE TAG,");
    if (!(change.is_branch = tarn_parser_take(p, "BRANCH")) && !tarn_parser_take(p, "TAG"))
        return tarn_parser_expected(p, change.creates ? "TAG or BRANCH"
                                       : change.drops ? "COLUMN, PARTITION FIELD, TAG or BRANCH"
                                                      : "PARTITION FIELD, TAG or BRANCH");
    change.is_optional =
        !change.replaces && tarn_parser_take(p, change.drops ? "IF EXISTS" : "IF NOT EXISTS");
    const uint8_t *place = tarn_parser_place(p);
    change.name = tarn_parser_identifier(p, "a name");
    if (!change.name[0])
        tarn_parser_fail(p, place, "a tag or a branch needs a name");
    if (!change.drops)
        parse_options(p, &change);
    return run(session, p, table, &(move){.amendment = {TARN_AMEND_REF, .ref = change}});
}

typedef enum parameter {
    TABLE,
    SNAPSHOT_ID,
    TIMESTAMP,
    REF,
    NONE,
} parameter;

static const char *const parameter_names[] = {"table", "snapshot_id", "timestamp", "ref"};

enum {
    MOST_PARAMETERS = 3
};

static const struct procedure {
    const char *name;
    tarn_amendment_kind kind;
    parameter parameters[MOST_PARAMETERS + 1];
} procedures[] = {
    {"rollback_to_snapshot", TARN_AMEND_ROLL_BACK, {TABLE, SNAPSHOT_ID, NONE}},
    {"rollback_to_timestamp", TARN_AMEND_ROLL_BACK, {TABLE, TIMESTAMP, NONE}},
    {"set_current_snapshot", TARN_AMEND_CURRENT, {TABLE, SNAPSHOT_ID, REF, NONE}},
};

static tarn_sql_name parse_table(tarn_parser *p)
{
    const uint8_t *place = tarn_parser_place(p);
    tarn_bytes text = tarn_bytes_of(tarn_parser_text(p, "a table's name in quotes"));
    tarn_parser inner;
    tarn_error why;
    tarn_parser_init(&inner, text, text, p->arena, &why);
    tarn_sql_name name = tarn_parser_name(&inner, "a table's name");
    if (inner.failed || inner.token.kind != TARN_SQL_END)
        tarn_parser_fail(p, place, "\"%.*s\" is not a table's name", TARN_SHOW(text));
    name.place = place;
    return name;
}

static void parse_version(tarn_parser *p, parameter which, tarn_version *out)
{
    const uint8_t *place = tarn_parser_place(p);
    tarn_moment moment = {0};
    if (which == SNAPSHOT_ID) {
        out->id_or_ms = tarn_parser_integer(p, INT64_MIN, INT64_MAX, "a snapshot's id");
    } else if (which == REF) {
        out->ref = tarn_parser_text(p, "a tag's or a branch's name in quotes");
    } else {
        tarn_parser_take(p, "TIMESTAMP");
        if (!tarn_parse_moment(tarn_parser_string(p, "a time"), &moment))
            tarn_parser_fail(p, place, "that is no time such as TIMESTAMP '2024-05-06 07:08:09'");
        *out = (tarn_version){.by_time = true,
                              .id_or_ms = tarn_floor_div(moment.wall_us - moment.offset_us, 1000)};
    }
}

/* The parameter that the next argument is for: by its name, or by `index`. */
static parameter parse_parameter(tarn_parser *p, const struct procedure *procedure, size_t index)
{
    tarn_parser ahead = *p;
    tarn_parser_advance(&ahead);
    if (!tarn_parser_take(&ahead, "=>"))
        return procedure->parameters[TARN_MIN(index, MOST_PARAMETERS)];
    const char *name = tarn_parser_identifier(p, "a parameter's name");
    const parameter *found = procedure->parameters;
    tarn_parser_expect(p, "=>");
    while (*found != NONE && strcasecmp(parameter_names[*found], name) != 0)
        found++;
    return *found;
}

static void parse_arguments(tarn_parser *p, const struct procedure *procedure, tarn_sql_name *table,
                            tarn_version *version)
{
    const uint8_t *start = tarn_parser_place(p);
    size_t index = 0, tables = 0, versions = 0;
    bool is_known = tarn_parser_expect(p, "(");
    do {
        parameter which = parse_parameter(p, procedure, index++);
        if (!(is_known = which != NONE) || tarn_parser_take(p, "NULL"))
            continue;
        tables += which == TABLE;
        versions += which != TABLE;
        if (which == TABLE)
            *table = parse_table(p);
        else
            parse_version(p, which, version);
    } while (is_known && tarn_parser_take(p, ","));
    if (!is_known || (tarn_parser_expect(p, ")") && (tables != 1 || versions != 1)))
        tarn_parser_fail(p, start, "%s takes table and %s%s", procedure->name,
                         procedure->parameters[1] == TIMESTAMP ? "timestamp" : "snapshot_id",
                         procedure->parameters[2] == REF ? " or ref" : "");
}

tarn_status tarn_sql_call(tarn_sql_session *session, tarn_parser *p)
{
    tarn_sql_name name = tarn_parser_name(p, "a procedure's name"), table = {0};
    const struct procedure *found = NULL;
    for (size_t i = 0; (name.count == 2 || name.count == 3) && i < TARN_COUNT(procedures); i++)
        if (strcasecmp(name.parts[name.count - 2], "system") == 0 &&
            strcasecmp(name.parts[name.count - 1], procedures[i].name) == 0)
            found = &procedures[i];
    if (!found)
        return tarn_parser_refuse(p, name.place,
                                  "a procedure other than system.rollback_to_snapshot, "
                                  "system.rollback_to_timestamp and system.set_current_snapshot");
    move self = {.amendment = {found->kind, .version = {0}}};
    parse_arguments(p, found, &table, &self.amendment.version);
    tarn_status rc = run(session, p, table, &self);
    tarn_sql_result result;
    tarn_sql_result_init(&result, "previous_snapshot_id long, current_snapshot_id long");
    tarn_sql_result_add(&result,
                        (tarn_value){tarn_type_of(TARN_LONG), self.before < 0, .integer = self.before});
    tarn_sql_result_add(&result, tarn_value_integer(TARN_LONG, self.after));
    return tarn_sql_result_finish(&result, session, rc, p->err);
}
