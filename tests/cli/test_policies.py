"""--schema, --derive, --changes, --name-by and --location."""

import pytest

from support.engines import hudi_rows, pyiceberg_rows, unordered
from support.messages import Raw, canal_change, connect, connect_struct, debezium, debezium_change
from support.program import write_jsonl

TABLE = ("--table", "db.t")
MONTH = ("--derive", "month = date_format(at, yyyyMM)")


def reasons(tarn):
    return [row["reason"] for row in tarn.scan("tarn.rejected")]


def test_text_columns_hold_what_the_message_spells(tarn):
    first = {"n": Raw("1.50"), "b": True, "Z": None, "o": {"a": [1]}, "k": 7}
    messages = [debezium(first), debezium({"y": None, "a": None, "k": 8})]
    tarn.ingest(messages, "--decode", "debezium", "--schema", "text", "--column", "k int")
    rows = pyiceberg_rows(tarn.warehouse, "shop.things")
    assert list(rows[0]) == ["Z", "b", "k", "n", "o", "a", "y"]
    nulls = dict.fromkeys(rows[0])
    assert unordered(rows) == unordered(
        [nulls | {"n": "1.50", "b": "true", "o": '{"a":[1]}', "k": 7}, nulls | {"k": 8}]
    )


def test_text_columns_follow_neither_types_nor_renames(tarn):
    rename = canal_change("ALTER", sql="alter table t rename column a to b")
    messages = [canal_change("INSERT", {"id": 1, "a": 1}), rename, canal_change("INSERT", {"id": 2, "b": 2})]
    tarn.ingest(messages, "--decode", "canal", "--schema", "text")
    assert tarn.scan("db.t") == [{"a": "1", "id": "1", "b": None}, {"a": None, "id": "2", "b": "2"}]


def postgres_change(op, image, fields=None):
    message = debezium_change(op, *((image, None) if op == "d" else (None, image)))
    message["source"]["connector"] = "postgresql"
    if not fields:
        return message
    parts = [{**connect_struct(**fields), "field": side} for side in ("before", "after")]
    return {"schema": {"type": "struct", "fields": parts}, "payload": message}


@pytest.mark.parametrize(
    ("stored", "in_delete", "fields", "stays"),
    [
        pytest.param(5, 0, None, False, id="integer"),
        pytest.param(0.5, 0.0, None, False, id="double"),
        pytest.param(True, False, None, False, id="boolean"),
        pytest.param("BQ==", "AA==", None, False, id="decimal"),
        pytest.param("2024-05-06T07:08:09Z", "1970-01-01T00:00:00.000000Z", None, False, id="timestamptz"),
        pytest.param(
            5, 1, {"id": connect("int32"), "v": connect("int32") | {"default": 1}}, False, id="default"
        ),
        pytest.param(5, 1, None, True, id="an older version"),
    ],
)
def test_a_postgres_filler_is_known_as_text_too(tarn, stored, in_delete, fields, stays):
    changes = [("c", {"id": 1, "v": stored}), ("d", {"id": 1, "v": in_delete})]
    messages = [postgres_change(op, image, fields) for op, image in changes]
    tarn.ingest(messages, "--decode", "debezium", "--schema", "text", "--key", "id", "--order-by", "v")
    assert len(tarn.scan("db.t")) == stays


def test_a_filler_as_text_names_no_partition(tarn):
    messages = [postgres_change("c", {"id": 1, "p": 5}), postgres_change("d", {"id": 1, "p": 0})]
    flags = ["--schema", "text", "--key", "id", "--partition-by", "p", "--set", "hoodie.index.type=SIMPLE"]
    tarn.ingest(messages, "--decode", "debezium", "--format", "hudi", *flags)
    assert ["does not tell its row's p" in reason for reason in reasons(tarn)] == [True]


def test_text_columns_hold_the_spelling_whatever_the_wire_type(tarn):
    fields = {"d": connect("int32", "time.Date"), "k": connect("int32")}
    flags = ["--decode", "debezium", "--schema", "text"]
    tarn.ingest([debezium({"k": 1, "d": 19000}, fields)], *flags)
    assert tarn.scan("shop.things") == [{"d": "19000", "k": "1"}]


def test_a_fixed_schema_drops_other_fields_at_any_depth(tarn):
    messages = [{"x": 1, "s": {"y": 1, "a": 2}, "id": 1}, {"id": "one"}, {"id": 3, "z": [1]}]
    tarn.ingest(messages, *TABLE, "--schema", "fixed", "--column", "id long, s struct<a: int>")
    assert [list(row.items()) for row in tarn.scan("db.t")] == [
        [("id", 1), ("s", {"a": 2})],
        [("id", 3), ("s", None)],
    ]
    assert reasons(tarn) == ['column id: "one" does not fit long']


@pytest.mark.parametrize(
    ("declared", "value", "call", "wanted"),
    [
        ("string", "2021-06-30 23:59:58", "yyyyMM", "202106"),
        ("string", "2021-06-30T23:59:58.5-08:00", '"yyyy-MM-dd HH:mm:ss"', "2021-06-30 23:59:58"),
        ("string", "0001-02-03", "dd/MM/yyyy", "03/02/0001"),
        ("string", "1969-12-31 01:59:58", "HHmm, 10m", "0150"),
        ("timestamptz", "2021-06-30T23:59:58-08:00", "yyyyMMddHH", "2021070107"),
        ("date", "2024-02-29", "MMdd", "0229"),
    ],
)
def test_a_derived_column_takes_the_place_of_the_messages(tarn, declared, value, call, wanted):
    flags = ["--column", f"at {declared}", "--derive", f"d = date_format(at, {call})"]
    tarn.ingest([{"d": 5, "at": value}, {"at": value}], *TABLE, *flags)
    assert tarn.scan("db.t", "--columns", "d") == [{"d": wanted}] * 2


@pytest.mark.parametrize("value", [None, "", "1624803625000", "0000-00-00 00:00:00", "2021-02-30 00:00:00"])
def test_a_row_without_a_time_is_rejected(tarn, value):
    good = {"at": "2021-06-30"}
    tarn.ingest([good, {"at": value}, good], *TABLE, *MONTH)
    assert tarn.scan("db.t") == [good | {"month": "202106"}] * 2
    [reason] = reasons(tarn)
    assert "is no time such as" in reason


def test_a_derivation_follows_its_renamed_source(tarn):
    rename = canal_change("ALTER", sql="alter table t rename column at to made")
    flags = ["--decode", "canal", *MONTH]
    tarn.ingest([canal_change("INSERT", {"id": 1, "at": "2021-06-30"}), rename], *flags)
    tarn.ingest([canal_change("INSERT", {"id": 2, "made": "2021-07-30"})], *flags)
    assert tarn.scan("db.t", "--columns", "month") == [{"month": "202106"}, {"month": "202107"}]


@pytest.mark.parametrize(
    ("policy", "wanted"),
    [
        ("mirror", [(3, 2)]),
        ("upsert", [(1, 1), (2, 0), (3, 2)]),
        ("append", [(1, 0), (1, 1), (2, 0), (3, 2)]),
    ],
)
def test_what_changes_do(tarn, policy, wanted):
    messages = [
        canal_change("INSERT", {"id": 1, "v": 0}, {"id": 2, "v": 0}, {"id": None, "v": 0}),
        canal_change("UPDATE", {"id": 1, "v": 1}),
        canal_change("UPDATE", {"id": 3, "v": 2}, old=[{"id": 1}]),
        canal_change("DELETE", {"id": 2, "v": 0}, {"id": 9, "v": 0}),
    ]
    done = tarn.ingest(messages, "--decode", "canal", "--changes", policy)
    assert sorted((row["id"], row["v"]) for row in tarn.scan("db.t")) == wanted
    assert reasons(tarn) == ["the key column id is null or missing"]
    assert ("2 deletes dropped" in done.stderr) == (policy != "mirror")


@pytest.mark.parametrize(("part", "table"), [("schema", "public.t"), ("database", "shop.t")])
def test_what_names_a_postgres_table(tarn, part, table):
    message = debezium_change("c", None, {"id": 1}) | {
        "source": {"db": "shop", "schema": "public", "table": "t"}
    }
    tarn.ingest([message], "--decode", "debezium", "--name-by", part)
    assert tarn.scan(table) == [{"id": 1}]


def test_a_location_holds_one_table(tarn):
    flags = ["--decode", "canal", "--format", "hudi", "--location", "own/place"]
    tarn.ingest([canal_change("INSERT", {"id": 1})], *flags)
    assert hudi_rows(tarn.folder, "own.place") == [{"id": 1}] and not (tarn.warehouse / "db").exists()
    source = write_jsonl(tarn.folder / "in", [canal_change("INSERT", {"id": 2}, table=name) for name in "tu"])
    assert "db.t and db.u would both be in" in tarn.fails("ingest", "--from", source, *flags, status=2)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--location", "x"], "only a table of --format hudi"),
        (["--schema", "fixed"], "needs the new table's columns"),
        (["--derive", "m = month(at)"], "write it as in"),
        (["--derive", "m = date_format(at, yyyyMM) x"], "write it as in"),
        (["--derive", "m = date_format(at, yyMM)"], "yyMM is no pattern"),
        (["--derive", "m = date_format(at, 'yyyy')"], "only double quotes"),
        (["--derive", "m = date_format(at, HH, 7h)"], "must divide a day"),
        (["--derive", "m = date_format(at, HH, 999999999h)"], "must divide a day"),
        ([f"--derive=m{n} = date_format(now(), HH)" for n in range(9)], "at most 8"),
    ],
)
def test_misuse(tarn, flags, cause):
    assert cause in tarn.fails("ingest", "--from", "-", *TABLE, *flags, stdin='{"id":1}\n', status=2)
