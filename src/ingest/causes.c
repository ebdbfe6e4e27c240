/* A dead letter keeps only the text of its reason, so that is what tells its kind. */
#include "ingest/causes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/runtime.h"

#define THEN_REPLAY ", and run tarn replay"
#define EDIT_VALUE "correct the letter's value in tarn.rejected" THEN_REPLAY

enum {
    MOST_CAUSES = 100
};

typedef struct kind {
    const char *mark, *step;
    bool is_of_message;
} kind;

/* The first whose mark is in the reason counts. */
static const kind kinds[] = {
    {TARN_CANNOT_TELL,
     "run tarn replay with every source of the table in --from; if the messages are gone, "
     "compare the row yourself and delete the letter",
     false},
    {TARN_NOT_DUE, "let ingest catch up" THEN_REPLAY, false},
    {TARN_LATE_STATEMENT, "make its change with tarn sql, and delete the letter", false},
    {TARN_GIVES_NO_ROW, "run tarn replay with the flags of its pipeline, or delete the letter", false},
    {TARN_NAME_TAKEN, "give the letter's value in tarn.rejected the new names" THEN_REPLAY, false},
    {"run tarn sql", "run the statement that the reason names, and then tarn replay", false},
    {" does not fit ",
     "give the column a type that holds the value, with --column or ALTER COLUMN" THEN_REPLAY, false},
    {"looks like --decode", "run tarn replay with that --decode", true},
    {"not valid JSON", EDIT_VALUE, true},
    {"not a Canal message", "run tarn replay with the right --decode, or delete the letter", true},
    {"not a Debezium message", "run tarn replay with the right --decode, or delete the letter", true},
    {"not a Maxwell message", "run tarn replay with the right --decode, or delete the letter", true},
    {"names no table", "run tarn replay with --table", true},
    {"the table has no key", "run tarn replay, and every later ingest, with --key", false},
    {"the key column", "run tarn replay with the right --key, or " EDIT_VALUE, false},
    {"the --order-by column", "run tarn replay with the right --order-by, or " EDIT_VALUE, false},
    {"the source left out a value", "load the row, or replay the letter that has it" THEN_REPLAY, false},
    {TARN_OVERLAID, "give the row the letter's values that it lacks with tarn sql, and delete the letter",
     false},
    {"binlog_format", "set binlog_format=ROW at the source, and load the table afresh", true},
    {"have the source log whole rows", "have the source log whole rows, and delete this row with tarn sql",
     false},
    {"fields; declare", "declare the object a map with --column" THEN_REPLAY, false},
    {"", EDIT_VALUE, false},
};

typedef struct tarn_cause {
    const char *target, *example;
    const kind *kind;
    int64_t rows;
    size_t number;
} tarn_cause;

static const kind *kind_of(const char *reason)
{
    const kind *found = kinds;
    while (!strstr(reason, found->mark))
        found++;
    return found;
}

bool tarn_reason_is_of_message(const char *reason)
{
    return kind_of(reason)->is_of_message;
}

void tarn_causes_dispose(tarn_causes *causes)
{
    tarn_free(causes->items);
    tarn_map_dispose(&causes->places);
    tarn_arena_dispose(&causes->texts);
    tarn_buf_dispose(&causes->name);
    *causes = (tarn_causes){0};
}

/* What a reason has in common with those of its cause: the column that it blames, or else its first words. */
static size_t common_size(const char *reason, const kind *of)
{
    if (strncmp(reason, "column ", strlen("column ")) == 0)
        return strcspn(reason, ":");
    return of->is_of_message ? 0 : strcspn(reason, "\"(,:;0123456789");
}

bool tarn_causes_add(tarn_causes *causes, const char *target, const char *reason)
{
    const kind *of = kind_of(reason);
    size_t at = causes->count;
    causes->name.size = 0;
    if (!tarn_buf_printf(&causes->name, "%s\n%s\n%.*s", target, of->mark, (int)common_size(reason, of),
                         reason))
        return false;
    if (tarn_map_get(&causes->places, tarn_buf_bytes(&causes->name), &at) || at == MOST_CAUSES) {
        ++*(at < MOST_CAUSES ? &causes->items[at].rows : &causes->others);
        return true;
    }
    const tarn_cause cause = {tarn_arena_copy(&causes->texts, tarn_bytes_of(target)),
                              tarn_arena_copy(&causes->texts, tarn_bytes_of(reason)), of, 1, at};
    if (!cause.target || !cause.example || !TARN_RESERVE(causes->items, causes->capacity, at + 1) ||
        !tarn_map_put(&causes->places, tarn_buf_bytes(&causes->name), at))
        return false;
    causes->items[causes->count++] = cause;
    return true;
}

static int by_rows(const void *left, const void *right)
{
    const tarn_cause *a = left, *b = right;
    return a->rows != b->rows ? (a->rows < b->rows) - (a->rows > b->rows)
                              : (a->number > b->number) - (a->number < b->number);
}

void tarn_causes_tell(tarn_causes *causes, const char *fate, const tarn_warnings *to)
{
    if (causes->count > 0)
        qsort(causes->items, causes->count, sizeof *causes->items, by_rows);
    for (size_t i = 0; i < causes->count; i++) {
        const tarn_cause *cause = &causes->items[i];
        tarn_warn(to, "%" PRId64 " row%s%s%s %s%s: %.600s. To mend: %s", cause->rows,
                  cause->rows == 1 ? "" : "s", cause->target[0] ? " of " : "", cause->target, fate,
                  cause->rows == 1 ? "" : ", the first", cause->example, cause->kind->step);
    }
    if (causes->others > 0)
        tarn_warn(to, "%" PRId64 " more %s for other causes", causes->others, fate);
}
