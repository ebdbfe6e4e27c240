"""tarn replay stores each mended dead letter once, and never over what came after it."""

import os
import shutil

import pytest

from support.engines import hudi_rows, pyiceberg_rows, unordered
from support.messages import canal_change, debezium_change
from support.program import write_jsonl

INPUT = ("--from", "input.jsonl")
CANAL = ("--decode", "canal")
JSON = ("--table", "db.t")
MEND = ("--column", "v string")
HUDI = ("--format", "hudi")
LAYOUTS = {"iceberg": (), "hudi": HUDI, "hudi-mor": (*HUDI, "--mode", "mor"), "both": ("--format", "both")}


def change(kind, *rows, **more):
    """The column v is a bigint, so a row with a word in it is rejected."""
    message = canal_change(kind, *rows, **more)
    message["mysqlType"]["v"] = "bigint"
    return message


def put(key, value, **more):
    return change("INSERT", {"id": key, "v": value, **more})


def move(old, new, value):
    return change("UPDATE", {"id": new, "v": value}, old=[{"id": old}])


def replay(tarn, *flags):
    """How many letters were stored, superseded and left, and the warnings."""
    done = tarn.run("replay", *flags)
    return [int(word) for word in done.stdout.split() if word.isdigit()], done.stderr


def values(tarn, read=pyiceberg_rows):
    return sorted((row["id"], row["v"]) for row in read(tarn.warehouse, "db.t"))


# The messages, more flags, the counts, and the rows in the end.
STREAMS = {
    "nothing follows": ([put(1, 1), put(1, "bad"), put(2, "bad")], (), [2, 0, 0], {1: "bad", 2: "bad"}),
    "an update follows": ([put(1, 1), put(1, "bad"), put(1, 3)], (), [0, 1, 0], {1: 3}),
    "a delete follows": ([put(1, 1), put(2, "bad"), change("DELETE", {"id": 2})], (), [0, 1, 0], {1: 1}),
    "a truncate follows": (
        [put(1, 1), put(2, "bad"), canal_change("TRUNCATE", sql="TRUNCATE t"), put(3, "bad")],
        (),
        [1, 1, 0],
        {3: "bad"},
    ),
    "a letter follows": ([put(1, 1), put(1, "bad"), put(1, "worse")], (), [2, 0, 0], {1: "worse"}),
    "one row of several": (
        [change("INSERT", {"id": 1, "v": 1}, {"id": 2, "v": "bad"}), put(1, 5)],
        (),
        [1, 0, 0],
        {1: "5", 2: "bad"},
    ),
    "the new key is taken": ([put(1, 1), move(1, 2, "bad"), put(2, 3)], (), [1, 0, 0], {2: "3"}),
    "the old key is taken": ([put(1, 1), move(1, 2, "bad"), put(1, 3)], (), [1, 0, 0], {1: "3", 2: "bad"}),
    "versions": (
        [
            *(put(key, "bad", at=5) for key in (1, 2, 3, 4)),
            *(put(key, key, at=key + 3) for key in (1, 2, 3)),
            change("DELETE", {"id": 4, "at": 6}),
            put(5, 5, at=9),
            put(5, "bad", at=5),
        ],
        ("--order-by", "at"),
        [2, 3, 0],
        {1: "bad", 2: "2", 3: "3", 5: "5"},
    ),
}


@pytest.mark.parametrize("stream", STREAMS)
def test_the_result_is_that_of_a_stream_without_rejects(tarn, stream):
    messages, flags, counts, rows = STREAMS[stream]
    tarn.ingest(messages, *CANAL, *flags)
    mended = (*INPUT, *CANAL, *flags, *MEND)
    assert replay(tarn, *mended)[0] == counts
    assert pyiceberg_rows(tarn.warehouse, "tarn.rejected") == []
    assert values(tarn) == sorted(rows.items())
    tarn.run("verify", *mended)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_letter_is_taken_once_wherever_a_run_stops(tarn, layout):
    flags = (*JSON, *LAYOUTS[layout])
    read = hudi_rows if "hudi" in layout else pyiceberg_rows
    tarn.ingest([{"id": 1, "v": 1}, {"id": 2, "v": "a"}], *flags, "--commit-messages", 1)
    letters, saved = tarn.warehouse / "tarn", tarn.folder / "saved"
    shutil.copytree(letters, saved)
    assert replay(tarn, *flags, *MEND)[0] == [1, 0, 0]

    # As if it was killed between the table's commit and the removal.
    shutil.rmtree(letters)
    shutil.copytree(saved, letters)
    tarn.run("verify", *INPUT, *flags, *MEND)
    assert replay(tarn, *flags, *MEND)[0] == [1, 0, 0]
    assert replay(tarn, *flags, *MEND)[0] == [0, 0, 0]
    # The table's position is still before the letter's line.
    tarn.run("ingest", *INPUT, *flags, *MEND)
    assert values(tarn, read) == [(1, "1"), (2, "a")]
    assert tarn.scan("tarn.rejected") == []
    tarn.run("verify", *INPUT, *flags, *MEND)


def test_rejects_are_summed_up_with_their_steps(tarn):
    rows = [{"id": 1, "v": 1}, "{broken", {"id": 2, "v": "a"}, {"id": 3, "v": "b"}, {"v": 4}]
    flags = (*JSON, "--key", "id")
    for fate, warnings in [
        ("rejected", tarn.ingest(rows, *flags).stderr),
        ("still rejected", replay(tarn, *flags)[1]),
    ]:
        misfit, broken, keyless = (line for line in warnings.splitlines() if "To mend" in line)
        assert f'2 rows of db.t {fate}, the first: column v: "a" does not fit long' in misfit
        assert "To mend: give the column a type that holds the value" in misfit
        assert "not valid JSON" in broken and "To mend: correct the letter's value" in broken
        assert "the key column id is null" in keyless and "the right --key" in keyless
    assert replay(tarn, *flags, *MEND)[0] == [2, 0, 2]


def test_a_mended_value(tarn):
    tarn.ingest([{"id": 1, "v": 1}, '{"id": 2, "v": 2'], *JSON, "--key", "id")
    tarn.run("sql", """UPDATE tarn.rejected SET value = CAST('{"id": 2, "v": 2}' AS binary)""")
    assert replay(tarn, *JSON, "--key", "id")[0] == [1, 0, 0]
    assert values(tarn) == [(1, 1), (2, 2)]


@pytest.mark.parametrize(("clauses", "counts"), [("", [1, 0, 0]), (", ADD COLUMN a text", [0, 0, 1])])
def test_a_letter_follows_a_rename_unless_its_name_is_taken(tarn, clauses, counts):
    rename = canal_change("ALTER", sql=f"ALTER TABLE t RENAME COLUMN a TO b{clauses}")
    last = put(3, 3, b="z", **({"a": "new"} if clauses else {}))
    tarn.ingest([put(1, 1, a="x"), put(2, "bad", a="y"), rename, last], *CANAL)
    assert replay(tarn, *CANAL, *MEND)[0] == counts
    rows = pyiceberg_rows(tarn.warehouse, "db.t")
    assert sorted(row["b"] for row in rows) == (["x", "z"] if clauses else ["x", "y", "z"])
    assert ("a" in rows[0]) == bool(clauses)


def test_letters_among_changes_that_leave_values_out(tarn):
    kept = "__debezium_unavailable_value"
    changes = [
        ("c", 1, 1, "old"),
        ("u", 1, "bad", "new"),
        ("u", 1, 3, kept),
        ("c", 2, "bad", "own"),
        ("u", 2, 5, kept),
    ]
    flags = ("--decode", "debezium", "--key", "id")
    tarn.ingest(
        [debezium_change(op, None, {"id": i, "v": v, "big": big}) for op, i, v, big in changes], *flags
    )
    counts, warnings = replay(tarn, *flags, *MEND)
    assert counts == [2, 0, 1] and "a later change has replaced only some of its values" in warnings
    assert {"id": 2, "v": "5", "big": "own"} in pyiceberg_rows(tarn.warehouse, "db.t")


SHAPES = {
    "renamed": ("--include", "db.*", "--into", "lake.*", "--metadata", "table,offset"),
    "hidden": ("--hash-column", "id", "--omit-column", "w"),
    "soft deletes": ("--changes", "soft-delete"),
    "history": ("--changes", "history"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shaped_table_ends_as_if_nothing_was_rejected(tarn, shape):
    messages = [put(1, 1, w=1), put(2, "bad", w=2), put(3, "bad", w=3), change("DELETE", {"id": 3, "v": 3})]
    flags, table = (*INPUT, *CANAL, *SHAPES[shape]), "lake.t" if shape == "renamed" else "db.t"
    write_jsonl(tarn.folder / "input.jsonl", messages)
    tarn.run("ingest", *flags)
    tarn.run("verify", *flags)
    assert replay(tarn, *flags, *MEND)[0][2] == 0
    tarn.run("verify", *flags, *MEND)
    tarn.run("ingest", *flags, *MEND, "--warehouse", "unbroken")
    wanted = pyiceberg_rows(tarn.folder / "unbroken", table)
    assert unordered(pyiceberg_rows(tarn.warehouse, table)) == unordered(wanted)


def test_a_letter_stays_while_a_later_source_is_unread(tarn):
    tarn.ingest([put(1, 1), put(1, "bad"), put(2, "bad")], *CANAL)
    tarn.run("ingest", "--from", write_jsonl(tarn.folder / "later.jsonl", [put(1, 3)]), *CANAL)
    for sources in [INPUT, ("--from", "later.jsonl"), ("--from", "later.jsonl", *INPUT)]:
        counts, warnings = replay(tarn, *sources, *CANAL, *MEND)
        assert counts == [0, 0, 2] and "nothing tells whether its row has changed later" in warnings
    assert replay(tarn, *INPUT, "--from", "later.jsonl", *CANAL, *MEND)[0] == [1, 1, 0]
    assert values(tarn) == [(1, "3"), (2, "bad")]


def test_a_letter_waits_for_the_messages_before_it(tarn):
    """Letters commit first, so a killed ingest can leave one that is ahead of its table."""
    table, saved = tarn.warehouse / "db", tarn.folder / "saved"
    tarn.ingest([put(1, 1)], *CANAL)
    shutil.copytree(table, saved)
    tarn.ingest([put(1, 1), put(1, 2), put(1, "bad")], *CANAL)
    shutil.rmtree(table)
    shutil.copytree(saved, table)
    counts, warnings = replay(tarn, *CANAL, *MEND)
    assert counts == [0, 0, 1] and "let ingest catch up" in warnings
    tarn.run("ingest", *INPUT, *CANAL)
    assert replay(tarn, *CANAL, *MEND)[0] == [1, 0, 0]
    assert values(tarn) == [(1, "bad")]


def test_letters_from_a_pipe_need_an_ordering_column(tarn):
    lines = '{"id":1,"at":1,"v":1}\n{"id":1,"at":2,"v":"a"}\n{"id":2,"at":2,"v":"b"}\n{"id":1,"at":3,"v":3}\n'
    flags = (*JSON, "--key", "id", "--order-by", "at")
    tarn.run("ingest", "--from", "-", *flags, stdin=lines)
    assert "give replay the same --key" in tarn.fails("replay", *JSON, *MEND, status=2)
    assert "written with --order-by" in tarn.fails("replay", *flags[:4], *MEND, status=2)
    assert replay(tarn, *flags, *MEND)[0] == [2, 0, 0]
    assert values(tarn) == [(1, "3"), (2, "b")]


KEYED = (*JSON, "--key", "id")


def write_files(tarn, **files):
    """Each row is an id and a value. Returns the flags that read the files in this order."""
    for name, rows in files.items():
        write_jsonl(tarn.folder / name, [{"id": key, "v": value} for key, value in rows])
    return [flag for name in files for flag in ("--from", name)]


@pytest.mark.parametrize("layout", ["iceberg", "hudi"])
def test_ingest_does_not_take_a_superseded_letter_from_its_file(tarn, layout):
    flags = (*write_files(tarn, a=[(1, 1), (1, "old")], b=[(1, 3)]), *KEYED, *LAYOUTS[layout])
    tarn.run("ingest", *flags, "--commit-messages", 1)
    assert replay(tarn, *flags, *MEND)[0] == [0, 1, 0]
    tarn.run("ingest", *flags, *MEND)
    assert [int(row["v"]) for row in tarn.scan("db.t")] == [3]
    assert (
        "written with a key" in tarn.run("ingest", "--from", "-", *JSON, *LAYOUTS[layout], stdin="{}").stderr
    )


def test_an_earlier_file_supersedes_nothing(tarn):
    tarn.run("ingest", *write_files(tarn, a=[(1, 1)], b=[(2, 2), (1, "new")]), *KEYED)
    assert replay(tarn, "--from", "b", "--from", "a", *KEYED, *MEND)[0] == [1, 0, 0]
    assert values(tarn) == [(1, "new"), (2, "2")]


@pytest.mark.parametrize("names_sources", [True, False])
def test_letters_of_one_commit_keep_the_order_of_their_files(tarn, names_sources):
    rejected = {name: [(key, name) for key in range(i, 6)] for i, name in enumerate("abcdef")}
    sources = write_files(tarn, **rejected)
    tarn.run("ingest", *sources, "--from", "-", *KEYED, "--column", "v long", stdin='{"id": 0}')
    if names_sources:  # Not even their times tell the order.
        tarn.run(
            "sql", "UPDATE tarn.rejected SET rejected_at = TIMESTAMP '2099-01-01' WHERE source LIKE '%a'"
        )
    assert replay(tarn, *(sources if names_sources else ()), *KEYED, *MEND)[0] == [21, 0, 0]
    assert values(tarn) == list(enumerate("abcdef"))


@pytest.mark.parametrize("order", [(), ("--order-by", "id")], ids=["by offset", "a tie"])
def test_a_letter_that_was_edited_supersedes_earlier_ones(tarn, order):
    rows = [{"id": 1, "v": 1}, {"id": 1, "v": "old"}, {"id": 2, "v": "own"}, '{"id": 1, "v": 3']
    tarn.ingest(rows, *KEYED, *order)
    edit = (
        """UPDATE tarn.rejected SET value = CAST('{"id": 1, "v": 3}' AS binary) WHERE reason LIKE '%JSON%'"""
    )
    tarn.run("sql", edit)
    assert replay(tarn, *KEYED, *order)[0] == [1, 0, 2]
    assert replay(tarn, *KEYED, *order, *MEND)[0] == [1, 1, 0]
    assert values(tarn) == [(1, "3"), (2, "own")]


@pytest.mark.parametrize("layout", ["iceberg", "hudi"])
def test_receipts_go_with_the_last_state_that_names_them(tarn, layout):
    flags, rows = (*JSON, *LAYOUTS[layout]), [{"v": 1, "w": 1}, {"v": "a"}, {"w": "b"}]
    tarn.ingest(rows, *flags, "--commit-messages", 1)
    assert replay(tarn, *flags, *MEND)[0] == [1, 0, 1]
    assert replay(tarn, *flags, "--column", "w string")[0] == [1, 0, 0]
    receipts = sorted(tarn.warehouse.rglob("replayed-*"), key=lambda path: path.stat().st_mtime_ns)
    in_flight = shutil.copy(receipts[0], receipts[0].with_name(f"replayed-{'f' * 16}.json"))
    orphan = shutil.copy(receipts[0], receipts[0].with_name(f"replayed-{'e' * 16}.json"))
    for path in (*receipts, orphan):
        os.utime(path, (1e9, 1e9))
    tarn.run("maintain", "db.t", "--only", "expire,orphans")
    assert set(tarn.warehouse.rglob("replayed-*")) == {*receipts, in_flight}
    if layout == "iceberg":
        tarn.run("maintain", "db.t", "--only", "expire,orphans", "--keep-snapshots", 1, "--keep-age", "0s")
        assert set(tarn.warehouse.rglob("replayed-*")) == {receipts[1], in_flight}
    tarn.run("ingest", *INPUT, *flags)
    assert len(tarn.scan("db.t")) == 3
