/* Partition transforms, with the examples of the Iceberg specification, and `--partition-by`. */
#include "model/partition.h"

#include "unit/model/schemas.h"
#include "unit/model/values.h"

static tarn_transform transform_named(const char *name)
{
    tarn_transform transform;
    require(tarn_transform_parse(name, &transform));
    assert_string_equal(tarn_transform_name(transform).text, name);
    return transform;
}

/* Appendix B, then edge cases whose hashes come from the mmh3 package. */
static void buckets_follow_the_specifications_hashes(void **state)
{
    static const struct {
        const char *type, *text;
        int32_t hash;
    } cases[] = {
        {"int", "34", 2017239379},
        {"long", "34", 2017239379},
        {"decimal(9,2)", "14.20", -500754589},
        {"date", "2017-11-16", -653330422},
        {"time", "22:31:08", -662762989},
        {"timestamp", "2017-11-16T22:31:08", -2047944441},
        {"timestamp", "2017-11-16T22:31:08.000001", -1207196810},
        {"timestamptz", "2017-11-16T14:31:08-08:00", -2047944441},
        {"string", "iceberg", 1210000089},
        {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
        {"fixed[4]", "00010203", -188683207},
        {"binary", "00010203", -188683207},
        {"int", "-1", 1651860712},
        {"decimal(9,0)", "-128", 267099677},
        {"decimal(9,0)", "128", 1544076949},
        {"decimal(9,0)", "0", 1364076727},
        {"string", "é", 269551495},
        {"string", "", 0},
    };
    static const int32_t counts[] = {16, 1000, INT32_MAX};
    tarn_buf scratch = {0};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_value value = value_of(cases[i].type, cases[i].text, &scratch);
        for (size_t n = 0; n < TARN_COUNT(counts); n++) {
            tarn_value got = tarn_transform_apply((tarn_transform){TARN_BUCKET, counts[n]}, &value);
            if (got.type.kind != TARN_INT || got.integer != (cases[i].hash & INT32_MAX) % counts[n])
                fail_msg("%s %s in %d buckets", cases[i].type, cases[i].text, counts[n]);
        }
    }
    tarn_buf_dispose(&scratch);
}

static void the_other_transforms_round_down(void **state)
{
    static const struct {
        const char *transform, *type, *text, *want;
    } cases[] = {
        {"truncate[10]", "int", "1", "0"},
        {"truncate[10]", "int", "-1", "-10"},
        {"truncate[10]", "long", "-10", "-10"},
        {"truncate[10]", "int", "-2147483648", "2147483646"},
        {"truncate[50]", "decimal(9,2)", "10.65", "10.50"},
        {"truncate[50]", "decimal(9,2)", "-0.01", "-0.50"},
        {"truncate[3]", "string", "iceberg", "ice"},
        {"truncate[2]", "string", "😀苏州", "😀苏"},
        {"truncate[3]", "binary", "0102030405", "010203"},
        {"year", "date", "2017-11-16", "47"},
        {"month", "date", "2017-11-16", "574"},
        {"day", "date", "2017-11-16", "2017-11-16"},
        {"hour", "timestamp", "2017-11-16T22:31:08", "419686"},
        {"day", "timestamptz", "2017-11-17T01:00:00+08:00", "2017-11-16"},
        {"year", "timestamp", "1969-12-31T23:59:59.999999", "-1"},
        {"month", "timestamp", "1969-12-31T23:59:59.999999", "-1"},
        {"day", "timestamp", "1969-12-31T23:59:59.999999", "1969-12-31"},
        {"hour", "timestamp", "1969-12-31T23:59:59.999999", "-1"},
        {"month", "date", "1969-01-01", "-12"},
        {"identity", "double", "1.5", "1.5"},
        {"void", "int", "1", "null"},
        {"bucket[4]", "int", "null", "null"},
        {"hour", "date", "2017-11-16", NULL},
        {"day", "long", "1", NULL},
        {"bucket[4]", "double", "1", NULL},
        {"truncate[4]", "date", "2017-11-16", NULL},
    };
    tarn_buf scratch = {0};
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_transform transform = transform_named(cases[i].transform);
        tarn_value value = value_of(cases[i].type, cases[i].text, &scratch);
        bool accepted = tarn_transform_accepts(transform, value.type);
        if (accepted)
            value = tarn_transform_apply(transform, &value);
        assert_value(cases[i].transform, accepted, &value, cases[i].want);
    }
    tarn_buf_dispose(&scratch);
}

static void malformed_transform_names_are_refused(void **state)
{
    static const char *const names[] = {"", "bucket", "bucket[0]", "bucket[4", "day[1]", "zorder"};
    tarn_transform transform;
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(names); i++)
        if (tarn_transform_parse(names[i], &transform))
            fail_msg("%s", names[i]);
}

/* Describes each field as "ID NAME TRANSFORM SOURCE;". */
static tarn_status describe_spec(const char *text, tarn_buf *out, tarn_error *err)
{
    tarn_schema schema =
        schema_of("id long, Ts timestamp, id_bucket int, `a b` string, geo struct<city: string>");
    tarn_partition_spec unbound = {0}, spec = {0};

    tarn_status rc = tarn_partition_spec_parse(text, &unbound, err);
    if (rc == TARN_OK)
        rc = tarn_partition_spec_bind(&unbound, &schema, &spec, err);
    for (size_t i = 0; i < spec.count; i++)
        tarn_buf_printf(out, "%d %s %s %d;", spec.fields[i].id, spec.fields[i].name,
                        tarn_transform_name(spec.fields[i].transform).text, spec.fields[i].source_id);
    tarn_partition_spec_dispose(&spec);
    tarn_partition_spec_dispose(&unbound);
    tarn_schema_dispose(&schema);
    return rc;
}

static void specs_get_ids_and_free_names(void **state)
{
    static const struct {
        const char *text, *want;
    } cases[] = {
        {" ", ""},
        {"ID", "1000 id identity 1;"},
        {"month(ts),bucket(16,id)", "1000 Ts_month month 2;1001 id_bucket_ bucket[16] 1;"},
        {" DAYS ( ts ) , truncate(`a b`, 4)", "1000 Ts_day day 2;1001 a b_trunc truncate[4] 4;"},
        {"geo.city", "1000 geo.city identity 6;"},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_buf got = {0};
        assert_ok(describe_spec(cases[i].text, &got, &err));
        assert_text(cases[i].text, tarn_buf_string(&got), cases[i].want);
        tarn_buf_dispose(&got);
    }
}

static void wrong_specs_say_what_to_write(void **state)
{
    static const struct {
        const char *text, *cause;
    } cases[] = {
        {"week(ts)", "week is not a transform"},
        {"bucket(id)", "write bucket(N, COLUMN)"},
        {"bucket(0, id)", "with N above 0"},
        {"day(ts", "write day(COLUMN)"},
        {"id,", "cannot read"},
        {"id ts", "cannot read"},
        {"nope", "no column nope to partition by (the columns are id, Ts, id_bucket, a b, geo)"},
        {"day(`a b`)", "the column is of type string"},
        {"geo", "the column is of type struct"},
        {"month(ts), day(ts)", "both month and day"},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_buf got = {0};
        assert_fails(describe_spec(cases[i].text, &got, &err), TARN_MISUSE, cases[i].cause);
        tarn_buf_dispose(&got);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_follow_the_specifications_hashes),
        cmocka_unit_test(the_other_transforms_round_down),
        cmocka_unit_test(malformed_transform_names_are_refused),
        cmocka_unit_test(specs_get_ids_and_free_names),
        cmocka_unit_test(wrong_specs_say_what_to_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
