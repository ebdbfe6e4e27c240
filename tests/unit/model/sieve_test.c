/* A sieve never drops a match, through any transform, and does drop what plainly cannot match. */
#include "model/sieve.h"

#include <math.h>

#include "unit/model/schemas.h"
#include "unit/model/values.h"

enum {
    MOST_VALUES = 12
};

/* Where a test of `x` is judged: by the summary of its values under a transform. */
typedef struct trial {
    tarn_schema schema;
    tarn_partition_field field;
    tarn_arena arena;
} trial;

static trial trial_of(const char *type, const char *transform)
{
    trial made = {schema_of("x int"), .field = {.source_id = 1, .id = 1000}};
    require(made.schema.root.children);
    made.schema.root.children[0].type = type_named(type);
    require(tarn_transform_parse(transform, &made.field.transform));
    return made;
}

static void trial_dispose(trial *self)
{
    tarn_schema_dispose(&self->schema);
    tarn_arena_dispose(&self->arena);
}

static tarn_sieve sieve_of(trial *self, const tarn_predicate *predicate)
{
    tarn_sieve source, projected;
    require(tarn_sieve_init(&source, predicate, &self->schema.root, &self->arena));
    require(tarn_sieve_project(&source, &(tarn_partition_spec){&self->field, 1}, &self->arena, &projected));
    return projected;
}

static tarn_value_summary summarize(const trial *self, const tarn_value *first, const tarn_value *second)
{
    tarn_value values[] = {tarn_transform_apply(self->field.transform, first),
                           tarn_transform_apply(self->field.transform, second)};
    tarn_value_summary a = tarn_value_summary_of(&values[0]), b = tarn_value_summary_of(&values[1]);
    tarn_value_summary both = a.no_values ? b : a;
    both.no_nulls = a.no_nulls && b.no_nulls;
    both.no_nans = a.no_nans && b.no_nans;
    if (!a.no_values && !b.no_values)
        *(tarn_value_compare(&b.lower, &a.lower) < 0 ? &both.lower : &both.upper) = b.lower;
    return both;
}

static bool matches(const trial *self, const tarn_predicate *predicate, tarn_value value)
{
    tarn_column batch;
    require(tarn_column_init(&batch, &self->schema.root));
    require(tarn_value_cast(&value, batch.children[0].type, &(tarn_buf){0}));
    require(tarn_column_add_value(&batch.children[0], &value));
    batch.length++;
    bool found = tarn_predicate_filter(predicate, tarn_slice_all(&batch), &(uint32_t){0}) > 0;
    tarn_column_dispose(&batch);
    return found;
}

/* Each value that matches must pass, beside each other value. */
static void check_test(trial *self, const tarn_predicate *test, const tarn_value *values, size_t count)
{
    const tarn_predicate both[] = {*test, {TARN_NOT, .operands = test, .count = 1}};
    for (size_t negated = 0; negated < 2; negated++) {
        tarn_sieve sieve = sieve_of(self, &both[negated]);
        for (size_t a = 0; a < count; a++) {
            for (size_t b = matches(self, &both[negated], values[a]) ? 0 : count; b < count; b++) {
                tarn_value_summary summary = summarize(self, &values[a], &values[b]);
                tarn_value_summary_cast(&summary, tarn_transform_result(self->field.transform,
                                                                        self->schema.root.children[0].type));
                if (!tarn_sieve_passes(&sieve, &summary))
                    fail_msg("%s of %s: op %d, negated %zu, drops value %zu beside %zu",
                             tarn_transform_name(self->field.transform).text,
                             tarn_type_name(values->type).text, test->op, negated, a, b);
            }
        }
    }
}

static void check_tests(trial *self, const tarn_value *values, size_t count)
{
    tarn_type type = self->schema.root.children[0].type;
    check_test(self, &(tarn_predicate){TARN_IS_NULL, 1, .count = 0}, values, count);
    for (size_t i = 0; i < count; i++) {
        tarn_value literals[] = {values[i], values[(i + 3) % count]};
        for (size_t l = 0; l < TARN_COUNT(literals); l++)
            require(tarn_value_cast(&literals[l], type, &(tarn_buf){0}));
        check_test(self, &(tarn_predicate){TARN_IN, 1, .literals = literals, .count = 2}, values, count);
        for (tarn_predicate_op op = TARN_IN;
             op <= (type.kind >= TARN_STRING ? TARN_STARTS_WITH : TARN_AT_LEAST); op++)
            check_test(self, &(tarn_predicate){op, 1, .literals = literals, .count = 1}, values, count);
    }
}

static void no_match_is_dropped(void **state)
{
    static const char *const transforms[] = {"identity", "bucket[3]", "truncate[2]", "truncate[10]", "year",
                                             "month",    "day",       "hour",        "void"};
    static const struct {
        const char *stored, *read_as, *values[MOST_VALUES];
    } cases[] = {
        {"boolean", "boolean", {"null", "false", "true"}},
        {"int",
         "int",
         {"null", "-2147483648", "-2147483641", "-2147483640", "-11", "-10", "-1", "0", "9", "10",
          "2147483647"}},
        {"int", "long", {"null", "-2147483648", "-2147483641", "-2147483640", "-1", "0", "10", "2147483647"}},
        {"long",
         "long",
         {"null", "-9223372036854775808", "-2147483649", "-2147483648", "-1", "0", "9", "10",
          "9223372036854775807"}},
        {"float", "double", {"null", "NaN", "-Infinity", "-1.5", "-0.0", "0.0", "0.1", "Infinity"}},
        {"double", "double", {"null", "NaN", "-Infinity", "-0.0", "0.0", "5e-324", "Infinity"}},
        {"decimal(4,2)",
         "decimal(20,2)",
         {"null", "-99.99", "-0.11", "-0.10", "-0.01", "0", "0.09", "0.10", "99.99"}},
        {"date",
         "date",
         {"null", "0001-01-01", "1968-12-31", "1969-01-01", "1969-12-31", "1970-01-01", "1970-01-31",
          "1970-02-01"}},
        {"timestamp",
         "timestamp",
         {"null", "1969-11-30 23:59:59.999999", "1969-12-31 23:00:00", "1969-12-31 23:59:59.999999",
          "1970-01-01 00:00:00", "1970-01-01 00:00:00.000001", "1970-01-01 01:00:00", "1971-01-01 00:00:00"}},
        {"string",
         "string",
         {"null", "", "a", "ab", "abc", "abd", "ac", "é", "éé", "ééé", "\xef\xbf\xbd", "😀"}},
        {"binary", "binary", {"null", "", "00", "0000", "000000", "7f", "ff", "ffff", "ffff00"}},
    };
    (void)state;
    for (size_t c = 0; c < TARN_COUNT(cases); c++) {
        tarn_buf scratch[MOST_VALUES] = {{0}};
        tarn_value values[MOST_VALUES];
        size_t count = 0;
        for (; count < MOST_VALUES && cases[c].values[count]; count++)
            values[count] = value_of(cases[c].stored, cases[c].values[count], &scratch[count]);
        for (size_t t = 0; t < TARN_COUNT(transforms); t++) {
            trial self = trial_of(cases[c].read_as, transforms[t]);
            if (tarn_transform_accepts(self.field.transform, type_named(cases[c].stored)))
                check_tests(&self, values, count);
            trial_dispose(&self);
        }
        for (size_t i = 0; i < count; i++)
            tarn_buf_dispose(&scratch[i]);
    }
}

static void what_cannot_match_is_dropped(void **state)
{
    static const struct {
        const char *type, *transform, *first, *second, *condition;
        bool passes;
    } cases[] = {
        {"int", "identity", "1", "5", "x = 6 OR x < 1 OR x > 5", false},
        {"int", "identity", "1", "5", "NOT (x >= 1 AND x <= 5)", false},
        {"int", "identity", "5", "null", "x != 5", false},
        {"int", "identity", "1", "5", "x NOT IN (7, NULL)", false},
        {"int", "identity", "1", "5", "x IS NULL", false},
        {"int", "identity", "null", "null", "x IS NOT NULL OR x != 1", false},
        {"double", "identity", "1", "2", "x > 2 OR x = 'NaN'", false},
        {"double", "identity", "NaN", "null", "x < 2", false},
        {"double", "identity", "-0.0", "0.0", "x != 0 OR x < 0", false},
        {"string", "identity", "abc", "abd", "x LIKE 'ac%' OR x LIKE 'aa%' OR x NOT LIKE 'ab%'", false},
        {"string", "truncate[2]", "abc", "abd", "x LIKE 'acx%' OR x NOT LIKE 'a%' OR x >= 'ac'", false},
        {"long", "truncate[10]", "10", "19", "x < 10 OR x > 19", false},
        {"decimal(4,2)", "truncate[10]", "0.10", "0.19", "x < 0.10 OR x > 0.19", false},
        {"long", "bucket[16]", "34", "34", "x IN (35, 36)", false},
        {"long", "bucket[16]", "null", "null", "x > 3", false},
        {"date", "month", "2009-01-01", "2009-01-31", "x < '2009-01-01' OR x > '2009-01-31'", false},
        {"timestamp", "day", "2009-01-01 10:00:00", "null", "x < '2009-01-01' OR x >= '2009-01-02'", false},
        {"date", "year", "1960-01-01", "1960-01-01", "x < '1959-01-01' OR x > '1960-12-31'", false},
        /* Java once put the days of 1959 into the partition of 1960. */
        {"date", "year", "1960-01-01", "1960-01-01", "x = '1959-06-01' AND x < '1959-07-01'", true},
        {"long", "void", "1", "1", "x = 2 AND x IS NOT NULL", true},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        trial self = trial_of(cases[i].type, cases[i].transform);
        tarn_predicate predicate;
        tarn_value first = value_of(cases[i].type, cases[i].first, &(tarn_buf){0}),
                   second = value_of(cases[i].type, cases[i].second, &(tarn_buf){0});
        assert_ok(tarn_predicate_parse(cases[i].condition, &self.schema.root, &self.arena, &predicate, &err));
        tarn_sieve sieve = sieve_of(&self, &predicate);
        tarn_value_summary summary = summarize(&self, &first, &second);
        if (tarn_sieve_passes(&sieve, &summary) != cases[i].passes)
            fail_msg("%s: %s", cases[i].transform, cases[i].condition);
        trial_dispose(&self);
    }
}

static void bounds_that_cannot_be_trusted_drop_nothing(void **state)
{
    trial self = trial_of("double", "identity");
    tarn_predicate predicate;
    (void)state;
    assert_ok(tarn_predicate_parse("x = 10", &self.schema.root, &self.arena, &predicate, &err));
    tarn_sieve sieve = sieve_of(&self, &predicate);
    tarn_value_summary spoilt = tarn_value_summary_of(&(tarn_value){type_named("double"), .real = 1});
    assert_false(tarn_sieve_passes(&sieve, &spoilt));
    spoilt.lower.real = NAN;
    assert_true(tarn_sieve_passes(&sieve, &spoilt));

    tarn_value_summary retyped =
        tarn_value_summary_of(&(tarn_value){type_named("string"), .bytes = LITERAL("9")});
    tarn_value_summary_cast(&retyped, type_named("double"));
    assert_true(tarn_sieve_passes(&sieve, &retyped));
    trial_dispose(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_match_is_dropped),
        cmocka_unit_test(what_cannot_match_is_dropped),
        cmocka_unit_test(bounds_that_cannot_be_trusted_drop_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
