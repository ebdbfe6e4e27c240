"""Unchanged values that a database leaves out of a change: TOAST, and partial row images."""

import json
import random

import pytest

from support.engines import hudi_rows, pyiceberg_rows, unordered
from support.messages import canal_change, connect, connect_struct, in_base64
from support.program import write_jsonl

SAME = "__debezium_unavailable_value"
DEBEZIUM = ["--decode", "debezium", "--key", "id"]
LAYOUTS = {
    "iceberg mor": [],
    "iceberg cow": ["--mode", "cow"],
    "iceberg 3": ["--set", "format-version=3"],
    "hudi cow": ["--format", "hudi"],
    "hudi mor": ["--format", "hudi", "--mode", "mor"],
}


def postgres(op, row, lsn, fields=None):
    source = {"connector": "postgresql", "db": "x", "schema": "db", "table": "t", "lsn": lsn}
    source |= {"txId": lsn, "ts_ms": 1_700_000_000_000 + lsn // 20, "sequence": f'["{lsn - 1}","{lsn}"]'}
    payload = {"before": row if op == "d" else None, "after": None if op == "d" else row}
    payload |= {"source": source, "op": op}
    if not fields:
        return payload
    return {"schema": connect_struct(after=connect_struct(**fields)), "payload": payload}


def mysql(op, row, position):
    source = {"connector": "mysql", "db": "db", "table": "t", "file": "b.1", "pos": position, "row": 0}
    return {"before" if op == "d" else "after": row, "source": source, "op": op}


def maxwell(kind, row, old=None):
    return {"database": "db", "table": "t", "type": kind, "data": row, "old": old}


def rows_of(tarn, layout=""):
    if layout == "hudi mor":  # hudi-rs reads no Parquet log blocks.
        return tarn.scan("db.t", "--columns", "id,n,a,b")
    return (hudi_rows if layout == "hudi cow" else pyiceberg_rows)(tarn.warehouse, "db.t")


def array_of(item):
    return {**connect("array"), "items": item}


# The column's schema, a value as it is sent, its placeholder, and the value as it is stored.
TYPES = {
    "text": (connect("string"), "x", SAME, "x"),
    "json": (connect("string", "data.Json"), "{}", SAME, "{}"),
    "bytea": (connect("bytes"), "AQ==", in_base64(SAME.encode()), "01"),
    "bytea_as_hex": (connect("string"), "01", SAME.encode().hex(), "01"),
    "texts": (array_of(connect("string")), ["x", None], [SAME], ["x", None]),
    "byteas": (array_of(connect("bytes")), ["AQ=="], [in_base64(SAME.encode())], ["01"]),
    "ints": (array_of(connect("int32")), [1, 2], list(SAME.encode()), [1, 2]),
    "dates": (array_of(connect("int32", "time.Date")), [1], list(SAME.encode()), ["1970-01-02"]),
    "uuids": (
        array_of(connect("string", "data.Uuid")),
        ["00000000-0000-0000-0000-000000000001"],
        ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],
        ["00000000-0000-0000-0000-000000000001"],
    ),
    "hstore": (connect("string", "data.Json"), '{"k":"v"}', f'{{"{SAME}":"{SAME}"}}', '{"k":"v"}'),
    "composite": (connect_struct(k=connect("int32")), {"k": 1}, SAME, {"k": 1}),
    "hstore_as_map": (
        {**connect("map"), "keys": connect("string"), "values": connect("string")},
        {"k": "v"},
        {SAME: SAME},
        {"k": "v"},
    ),
}


@pytest.mark.parametrize("commit", [1, 100])
def test_each_type_keeps_its_value(tarn, commit):
    fields, sent, same, stored = ({name: case[i] for name, case in TYPES.items()} for i in range(4))
    fields |= {"id": connect("int32"), "n": connect("string")}
    changes = [
        postgres("c", {"id": 1, "n": "first", **sent}, 1, fields),
        postgres("u", {"id": 1, "n": "second", **same}, 2, fields),
        postgres("d", {"id": 1}, 3, fields),
        None,
        postgres("c", {"id": 2, "n": SAME + "!", **same}, 3, fields),
    ]
    tarn.ingest(changes, *DEBEZIUM, "--commit-messages", commit)
    assert rows_of(tarn) == [{"id": 2, "n": SAME + "!", **stored}]


def history(dialect, seed, count):
    """Messages whose updates leave out the columns a and b unless they set them, and the final rows."""
    dice, rows, messages = random.Random(seed), {}, []
    for n in range(1, count):
        key, new_key = dice.randrange(12), dice.randrange(12)
        given = {c: dice.choice([f"{c}{n}", f"{c}{n}", None]) for c in "ab" if dice.random() < 0.2}
        if key not in rows:
            kind, row = "insert", {"id": key, "n": n, "a": f"a{n}", "b": f"b{n}"}
            rows[key] = row
        elif dice.random() < 0.15:
            kind, row = "delete", {"id": rows.pop(key)["id"]}
        else:
            kind, row = "update", {"id": key if new_key in rows else new_key, "n": n, **given}
            rows[row["id"]] = {**rows.pop(key), **row}
        old = {"id": key} if row["id"] != key else {}
        if dialect == "canal":
            messages.append(canal_change(kind.upper(), row, old=[old]))
        elif dialect == "maxwell":
            messages.append(maxwell(kind, row, old))
        elif old:
            messages += [postgres("d", old, n), None, postgres("c", {"a": SAME, "b": SAME, **row}, n)]
        else:
            op = {"insert": "c", "update": "u", "delete": "d"}[kind]
            messages.append(postgres(op, row if op == "d" else {"a": SAME, "b": SAME, **row}, n))
    return messages, list(rows.values())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("dialect", "flags"),
    [
        ("debezium", ["--commit-messages", 13]),
        ("canal", ["--commit-messages", 31]),
        pytest.param("debezium", ["--commit-messages", 1], marks=pytest.mark.soak),
        pytest.param("debezium", ["--order-by", "n", "--partition-by", "b"], marks=pytest.mark.soak),
        pytest.param("maxwell", [], marks=pytest.mark.soak),
    ],
)
def test_random_changes_across_commits_and_restarts(tarn, layout, dialect, flags):
    messages, rows = history(dialect, layout, 120)
    within_key_change = [i for i, message in enumerate(messages) if message is None][:1]
    for end in sorted({*within_key_change, 70, len(messages)}):
        tarn.ingest(messages[:end], "--decode", dialect, "--key", "id", *flags, *LAYOUTS[layout])
        if end < len(messages):
            tarn.run("maintain", "db.t")
    assert unordered(rows_of(tarn, layout)) == unordered(rows)
    assert not (tarn.warehouse / "tarn").exists()


@pytest.mark.parametrize("restarts", [False, True])
def test_a_connector_that_repeats_itself_after_a_crash(tarn, restarts):
    """Keys are used again, so a repeated key change would take the values of another row."""
    messages, rows = history("debezium", 5, 200)
    between_halves = messages.index(None, 200)
    sent = []
    for part in (slice(100), slice(40, between_halves), slice(120, None)):
        sent += messages[part]
        if restarts or not part.stop:
            tarn.ingest(sent, *DEBEZIUM, "--on-error", "stop")
    assert unordered(rows_of(tarn)) == unordered(rows)


@pytest.mark.parametrize("restarts", [False, True])
def test_repeats_from_before_a_truncate_are_not_rejected(tarn, restarts):
    update, truncate = postgres("u", {"id": 1, "n": 2, "a": SAME}, 2), postgres("t", None, 3)
    sent = [postgres("c", FIRST, 1), update, truncate]
    if restarts:
        tarn.ingest(sent, *DEBEZIUM)
    last = {"id": 2, "n": 3, "a": "y"}
    tarn.ingest([*sent, update, truncate, postgres("c", last, 4)], *DEBEZIUM, "--on-error", "stop")
    assert rows_of(tarn) == [last]
    tarn.run("verify", "--from", "input.jsonl", *DEBEZIUM)


def test_a_log_that_starts_again_is_no_repeat(tarn):
    restored = postgres("u", {"id": 1, "n": 3, "a": SAME}, 5)
    restored["source"]["ts_ms"] += 99
    first = [postgres("c", {"id": 1, "n": 1, "a": "x"}, 50), postgres("u", {"id": 1, "n": 2, "a": SAME}, 51)]
    tarn.ingest([*first, restored], *DEBEZIUM)
    assert rows_of(tarn) == [{"id": 1, "n": 3, "a": "x"}]


FIRST = {"id": 1, "n": 1, "a": "x"}
DROP = canal_change("ALTER", sql="ALTER TABLE t DROP COLUMN a")
# Flags, messages after one that inserts FIRST, the final values of a by id, and the number of rejects.
CASES = {
    "a placeholder with no row": ("debezium", [postgres("u", {"id": 2, "n": 2, "a": SAME}, 2)], {1: "x"}, 1),
    "a placeholder for a deleted row": (
        "debezium",
        [postgres("d", {"id": 1}, 2), postgres("u", {"id": 1, "n": 2, "a": SAME}, 3)],
        {},
        1,
    ),
    "a placeholder after a truncate": (
        "debezium",
        [postgres("d", {"id": 1}, 2), postgres("t", None, 3), postgres("c", {"id": 2, "a": SAME}, 2)],
        {},
        1,
    ),
    "an insert after another change's delete": (
        "debezium",
        [postgres("d", {"id": 1}, 2), postgres("c", {"id": 2, "n": 2, "a": SAME}, 3)],
        {},
        1,
    ),
    "an older version is dropped, not rejected": (
        "debezium --order-by n",
        [postgres("d", {"id": 1}, 2), postgres("u", {"id": 1, "n": 0, "a": SAME}, 3)],
        {},
        0,
    ),
    "appended rows have none to keep": (
        "debezium --changes append",
        [postgres("u", {"id": 1, "n": 2, "a": SAME}, 2)],
        {1: "x"},
        1,
    ),
    "debezium drops a column": ("debezium", [postgres("u", {"id": 1, "n": 2}, 2)], {1: None}, 0),
    "noblob changes a key": (
        "debezium",
        [mysql("d", {"id": 1, "a": SAME}, 2), mysql("c", {"id": 2, "a": SAME}, 2)],
        {2: "x"},
        0,
    ),
    "noblob changes the key of no row": (
        "debezium",
        [mysql("d", {"id": 5, "a": SAME}, 2), mysql("c", {"id": 2, "a": SAME}, 2)],
        {1: "x"},
        1,
    ),
    "noblob inserts no blob": ("debezium", [mysql("c", {"id": 2, "a": SAME}, 2)], {1: "x", 2: None}, 0),
    "canal updates no row": ("canal", [canal_change("UPDATE", {"id": 2, "n": 2})], {1: "x"}, 1),
    "canal updates with no key": ("canal", [canal_change("UPDATE", {"n": 2}, pkNames=None)], {1: "x"}, 1),
    "canal inserts over a row": ("canal", [canal_change("INSERT", {"id": 1, "n": 2})], {1: None}, 0),
    "canal drops a column": (
        "canal",
        [DROP, canal_change("UPDATE", {"id": 1, "n": 2}, {"id": 2, "n": 2})],
        {1: None, 2: None},
        0,
    ),
    "canal adds it again": (
        "canal",
        [
            DROP,
            canal_change("ALTER", sql="ALTER TABLE t ADD COLUMN a varchar(99)"),
            canal_change("UPDATE", {**FIRST, "a": "y"}),
            canal_change("UPDATE", {"id": 1, "n": 2}),
        ],
        {1: "y"},
        0,
    ),
    "images are said to be full": (
        "canal --set tarn.row-images=full",
        [canal_change("UPDATE", {"id": 1, "n": 2}, {"id": 2, "n": 2})],
        {1: None, 2: None},
        0,
    ),
    "the ordering value is unchanged": (
        "canal --order-by n",
        [canal_change("UPDATE", {"id": 1, "a": "y"}), canal_change("UPDATE", {"id": 1, "n": 0, "a": "z"})],
        {1: "y"},
        0,
    ),
    "maxwell leaves out a new null": ("maxwell", [maxwell("update", {"id": 1}, {"a": "x"})], {1: None}, 0),
    "maxwell updates no row": ("maxwell", [maxwell("update", {"id": 2, "n": 2})], {1: "x", 2: None}, 0),
    "images are said to be partial": (
        "maxwell --set tarn.row-images=partial",
        [maxwell("update", {"id": 2, "n": 2})],
        {1: "x"},
        1,
    ),
}


@pytest.mark.parametrize("restarts", [pytest.param(False, marks=pytest.mark.soak), True])
@pytest.mark.parametrize("name", CASES)
def test_what_is_kept_nulled_or_rejected(tarn, name, restarts):
    flags, messages, values, rejected = CASES[name]
    first = {"debezium": postgres("c", FIRST, 1), "canal": canal_change("INSERT", FIRST)}
    messages = [first.get(flags.split()[0], maxwell("insert", FIRST)), *messages]
    for end in range(1 if restarts else len(messages), len(messages) + 1):
        tarn.ingest(messages[:end], "--key", "id", "--decode", *flags.split())
    assert {row["id"]: row["a"] for row in rows_of(tarn)} == values
    letters = tarn.scan("tarn.rejected") if (tarn.warehouse / "tarn").exists() else []
    assert len(letters) == rejected
    assert all("log whole rows" in row["reason"] or "key column id" in row["reason"] for row in letters)


def test_a_derived_column_is_kept_with_its_source(tarn):
    changes = [canal_change("INSERT", {**FIRST, "at": "2024-05-06 07:08:09"}), canal_change("UPDATE", FIRST)]
    tarn.ingest(changes, "--decode", "canal", "--derive", "month = date_format(at, yyyyMM)")
    assert rows_of(tarn) == [{**FIRST, "at": "2024-05-06 07:08:09", "month": "202405"}]


@pytest.mark.soak
@pytest.mark.parametrize("layout", ["iceberg mor", "hudi mor"])
def test_values_that_outweigh_the_memory(tarn, layout):
    """The second run must fetch 80 MB, and the first also finds rows in files that it has yet to finish."""
    rows = [{"id": i, "n": 0, "a": f"{i:05}" * 4000, "b": "b"} for i in range(4000)]
    flags = [*DEBEZIUM, "--memory", "64M", *LAYOUTS[layout]]
    for n in (1, 2):
        messages = [postgres("c", row, 1) for row in rows if n == 1]
        messages += [postgres("u", {**row, "n": n, "a": SAME}, 2) for row in rows]
        tarn.run("ingest", "--from", write_jsonl(tarn.folder / f"{n}.jsonl", messages), *flags)
    is_right = "n = 2 and length(a) = 20000 and cast(substr(a, 1, 5) as int) = id"
    assert "4000" in tarn.run("sql", f"select count(*) from db.t where {is_right}").stdout


@pytest.mark.parametrize("commit", [pytest.param(1, marks=pytest.mark.soak), 17])
def test_key_changes_between_partitions(tarn, broker, commit):
    """The last partition is sent first, so many an insert is there before its delete."""
    messages, rows = history("debezium", 7, 150)
    topic = f"unchanged-{commit}"
    broker.create_topic(topic, 3)
    for partition in (2, 1, 0):
        share = [m for m in messages if m and (m["after"] or m["before"])["id"] % 3 == partition]
        broker.produce(topic, map(json.dumps, share), partition)
    flags = ["--until-end", "--commit-messages", commit, "--on-error", "stop"]
    tarn.run("ingest", "--from", broker.url(topic), *DEBEZIUM, *flags)
    assert unordered(rows_of(tarn)) == unordered(rows)


def test_a_repeated_placeholder_under_a_former_name(tarn):
    rename = {"source": {"db": "db", "table": "t"}, "ddl": "alter table t rename column a to b"}
    update = mysql("u", {"id": 1, "n": 2, "a": SAME}, 2)
    tarn.ingest([mysql("c", FIRST, 1), update, rename, update], *DEBEZIUM)
    assert rows_of(tarn) == [{"id": 1, "n": 2, "b": "x"}]
