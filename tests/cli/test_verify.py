"""tarn verify passes what ingest wrote, and names what another engine has changed since."""

import json
import re
import shutil

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from support.engines import pyiceberg_table
from support.messages import canal_change, debezium_change
from support.paths import ROOT
from support.program import write_jsonl

CASES = ROOT / "tests" / "cases"
INPUT = ("--from", "input.jsonl")
CANAL = ("--decode", "canal")
CATALOG = ("--catalog", "sqlite:catalog.db")
LAYOUTS = {"iceberg": (), "hudi-mor": ("--format", "hudi", "--mode", "mor"), "both": ("--format", "both")}


def verify(tarn, *flags, status=0):
    return tarn.run("verify", *INPUT, *flags, status=status).stdout.splitlines()


def offsets(tarn):
    """Where each line of the input starts."""
    return [found.start() for found in re.finditer(rb"(?m)^.", (tarn.folder / "input.jsonl").read_bytes())]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def pyiceberg(tarn, name="db.t"):
    uri = f"sqlite:///{tarn.folder}/catalog.db"
    return SqlCatalog("default", uri=uri, warehouse=str(tarn.warehouse)).load_table(name)


def append(table, *rows):
    table.append(pa.Table.from_pylist(list(rows), schema=table.schema().as_arrow()))


def ddl(statement, kind="ALTER"):
    return canal_change(kind, sql=statement)


def each_case():
    """All in a soak, and otherwise those that real servers wrote, for Iceberg."""
    for name in sorted(path.name for path in CASES.iterdir() if path.is_dir()):
        yield pytest.param(name, "iceberg", marks=() if name.startswith("real-") else pytest.mark.soak)
        yield pytest.param(name, "hudi-mor", marks=pytest.mark.soak)


@pytest.mark.parametrize(("name", "layout"), list(each_case()))
def test_every_case_passes(tarn, name, layout):
    case = json.loads((CASES / name / "case.json").read_text(encoding="utf-8"))
    flags = [
        "--from",
        CASES / name / "input.jsonl",
        "--decode",
        case["decode"],
        *case["args"],
        *LAYOUTS[layout],
    ]
    tarn.run("ingest", *flags)
    lines = tarn.run("verify", *flags).stdout.splitlines()
    # A value that came along from another key is not compared.
    assert "toast" in name or not [line for line in lines if "not checked" in line]
    for table, expected in case["tables"].items():
        assert any(line.startswith(f"{table}: {len(expected['rows'])} row") for line in lines), lines


def test_a_keyed_table_that_pyiceberg_has_changed(tarn):
    messages = [canal_change("INSERT", {"id": i, "v": "a", "w": "x"}) for i in range(1, 6)]
    messages += [canal_change("UPDATE", {"id": 3, "v": "b", "w": "x"}), canal_change("DELETE", {"id": 4})]
    flags = (*CANAL, *CATALOG)
    tarn.ingest(messages, *flags, "--commit-messages", 3)
    assert verify(tarn, *flags) == ["db.t: 4 rows against 7 changes, no difference"]

    table = pyiceberg(tarn)
    table.delete("id in (1, 3)")
    append(table, *({"id": i, "v": "a", "w": "x"} for i in (2, 3, 4, 9)))
    at = offsets(tarn)
    assert verify(tarn, *flags, status=1) == [
        f"lost: db.t id=1: input.jsonl offset {at[0]}: the table lacks this row",
        f"doubled: db.t id=2: input.jsonl offset {at[1]}: the table has this key 2 times",
        f"stale: db.t id=3: input.jsonl offset {at[5]}: the table has another value in v",
        f"stale: db.t id=4: input.jsonl offset {at[6]}: this message deleted it",
        "extra: db.t id=9: no message gives this row",
        "db.t: 6 rows against 7 changes, 1 lost, 1 doubled, 2 stale, 1 extra",
    ]


def test_an_append_table_that_pyiceberg_has_changed(tarn):
    rows = [{"n": n, "at": {"tags": ["a", "b"]}} for n in (1, 2, 3, 4, 4)]
    flags = ("--table", "db.t", *CATALOG)
    tarn.ingest(rows, *flags)
    assert verify(tarn, *flags) == ["db.t: 5 rows against 5 changes, no difference"]

    table = pyiceberg(tarn)
    table.delete("n in (1, 3, 4)")
    append(table, rows[1], {"n": 3, "at": {"tags": ["b", "a"]}}, rows[3])
    at = offsets(tarn)
    assert verify(tarn, *flags, status=1) == [
        f"lost: db.t: input.jsonl offset {at[0]}: the table lacks this row",
        f"doubled: db.t: input.jsonl offset {at[1]}: the table has 2 of this row, and the source 1",
        f"lost: db.t: input.jsonl offset {at[2]}: the table lacks this row",
        f"lost: db.t: input.jsonl offset {at[4]}: the table has 1 of this row, and the source 2",
        "extra: db.t n=3: no message gives this row",
        "db.t: 4 rows against 5 changes, 3 lost, 1 doubled, 1 extra",
    ]


STREAMS = {
    "names swap": [
        canal_change("INSERT", {"id": 1, "a": "x", "b": "y"}),
        ddl("ALTER TABLE t RENAME COLUMN a TO b, RENAME COLUMN b TO a"),
        canal_change("INSERT", {"id": 2, "b": "p", "a": "q"}),
    ],
    "a name comes again": [
        canal_change("INSERT", {"id": 1, "a": "x"}),
        ddl("ALTER TABLE t RENAME COLUMN a TO b"),
        canal_change("INSERT", {"id": 2, "b": "p", "a": 5}),
    ],
    "the key becomes text": [
        canal_change("INSERT", {"id": 1, "a": 1}, {"id": 2, "a": 2}, {"id": -300, "a": 3}),
        canal_change("DELETE", {"id": 2, "a": 2}),
        canal_change("INSERT", {"id": "x", "a": "y"}),
    ],
    "a truncate": [
        canal_change("INSERT", {"id": 7, "a": 1}, {"id": 8, "a": 1}),
        ddl("TRUNCATE t", "TRUNCATE"),
        canal_change("INSERT", {"id": 1, "a": 2}, {"id": 8, "a": 2}),
    ],
}


@pytest.mark.parametrize("stream", STREAMS)
def test_statements_and_retypes_are_followed(tarn, stream):
    tarn.ingest(STREAMS[stream], *CANAL, "--commit-messages", 1)
    assert [line.split(", ")[1:] for line in verify(tarn, *CANAL)] == [["no difference"]]
    kind = pyiceberg_table(tarn.warehouse, "db.t").schema().find_type("a")
    tarn.run("sql", f"UPDATE db.t SET a = CAST(9 AS {kind}) WHERE id = '1'")
    assert re.fullmatch(r"stale: db.t id=1: .*another value in a", verify(tarn, *CANAL, status=1)[0])


def test_rows_are_checked_from_the_last_change_of_the_key(tarn):
    later = canal_change("INSERT", {"id": 1, "a": 2, "v": "y"}, pkNames=["id", "a"])
    tarn.ingest([canal_change("INSERT", {"id": 1, "a": 1, "v": "x"}), later], *CANAL)
    tarn.run("sql", "UPDATE db.t SET v = 'z'")
    assert verify(tarn, *CANAL, status=1) == [
        f"stale: db.t id=1, a=2: input.jsonl offset {offsets(tarn)[1]}: the table has another value in v",
        "not checked: db.t: the rows from before the source changed its key",
        "db.t: 2 rows against 2 changes, 1 stale, 1 not checked",
    ]


def test_a_row_that_outlived_a_truncate(tarn):
    tarn.ingest(STREAMS["a truncate"], *CANAL, "--on-truncate", "skip")
    assert verify(tarn, *CANAL, status=1)[0] == (
        f"stale: db.t id=7: input.jsonl offset {offsets(tarn)[1]}: the truncate should have removed it"
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_greater_version_counts_and_nothing_is_written(tarn, layout):
    rows = [{"id": 1, "at": 5, "v": "new"}, {"id": 1, "at": 4, "v": "old"}]
    flags = ("--table", "db.t", "--key", "id", *LAYOUTS[layout])
    tarn.ingest(rows, *flags, "--order-by", "at")
    before = contents(tarn.folder)
    assert verify(tarn, *flags, "--order-by", "at") == ["db.t: 1 row against 2 changes, no difference"]
    assert verify(tarn, *flags, status=1)[0].endswith("the table has another value in at, v")
    assert contents(tarn.folder) == before


def test_a_value_that_a_change_left_out(tarn):
    rows = [{"id": 1, "big": "kept", "n": 1}, {"id": 1, "big": "__debezium_unavailable_value", "n": 2}]
    messages = [debezium_change(op, None, row) for op, row in zip("cu", rows, strict=True)]
    flags = ("--decode", "debezium", "--key", "id")
    tarn.ingest(messages, *flags)
    assert verify(tarn, *flags) == ["db.t: 1 row against 2 changes, no difference"]
    tarn.run("sql", "UPDATE db.t SET big = NULL")
    assert verify(tarn, *flags, status=1)[0].endswith("the table has another value in big")


def test_a_type_that_the_user_gave(tarn):
    early, late = (canal_change("INSERT", {"id": i, "t": t}) for i, t in [(1, "10:00:00"), (2, "30:00:00")])
    early["mysqlType"]["t"] = late["mysqlType"]["t"] = "time"
    tarn.ingest([early], *CANAL)
    tarn.run("sql", "ALTER TABLE db.t ALTER COLUMN t TYPE string")
    tarn.ingest([early, late], *CANAL)
    assert verify(tarn, *CANAL) == ["db.t: 2 rows against 2 changes, no difference"]


def test_dead_letters_are_no_loss_until_they_are_gone(tarn):
    tarn.ingest([{"n": 1}, {"n": "two"}, "{broken", {"n": 4}], "--table", "db.t")
    assert verify(tarn, "--table", "db.t") == ["db.t: 2 rows against 2 changes, no difference"]
    tarn.run("sql", "DELETE FROM tarn.rejected WHERE reason LIKE 'column%'")
    lost, _ = verify(tarn, "--table", "db.t", status=1)
    assert lost.startswith(f"lost: db.t: input.jsonl offset {offsets(tarn)[1]}: it is not in tarn.rejected")


def test_only_what_the_table_has_taken_is_compared(tarn):
    flags = ("--table", "db.t")
    tarn.run("ingest", "--from", write_jsonl(tarn.folder / "other.jsonl", [{"n": 0}]), *flags)
    tarn.ingest([{"n": 1}], *flags)
    write_jsonl(tarn.folder / "input.jsonl", [{"n": 1}, {"n": 2, "more": True}])
    assert verify(tarn, *flags) == [
        "not checked: db.t: it also has messages from a file, which is not among --from or has changed since",
        "db.t: 2 rows against 1 change, 1 not checked, no difference",
    ]
    shutil.copy(tarn.folder / "input.jsonl", tarn.folder / "copy.jsonl")
    assert verify(tarn, *flags, "--from", "other.jsonl", "--from", "copy.jsonl") == [
        "db.t: 2 rows against 2 changes, no difference"
    ]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ((*INPUT, "--table", "db.other"), 1, "nothing could be checked"),
        (("--from", "-", "--table", "db.t"), 2, "a pipe has no position"),
        (("--table", "db.t"), 2, "verify needs --from"),
        ((*INPUT, "--dry-run"), 2, "--dry-run is an option of tarn ingest, not of tarn verify"),
    ],
)
def test_a_check_of_nothing_does_not_pass(tarn, flags, status, message):
    tarn.ingest([{"n": 1}], "--table", "db.t")
    assert message in tarn.fails("verify", *flags, status=status)


def test_files_count_in_the_order_in_which_the_table_took_them(tarn):
    (tarn.folder / "in").mkdir()
    flags, files = ("--from", "in", "--table", "db.t", "--key", "id"), {"a": [], "b": []}
    for name, keys, value in [("b", [1, 2, 3], "first"), ("a", [1, 2], "second"), ("b", [1], "third")]:
        files[name] += [{"id": key, "v": value} for key in keys]
        write_jsonl(tarn.folder / "in" / name, files[name])
        tarn.run("ingest", *flags)
    assert tarn.run("verify", *flags).stdout == "db.t: 3 rows against 6 changes, no difference\n"
    tarn.run("sql", "UPDATE db.t SET v = 'first'")
    assert tarn.run("verify", *flags, status=1).stdout.endswith(", 2 stale\n")


def test_a_table_that_is_gone_does_not_pass(tarn):
    tarn.ingest([canal_change("INSERT", {"id": 1}, table=name) for name in "tu"], *CANAL)
    shutil.rmtree(tarn.warehouse / "db" / "u")
    assert "db.u was ingested, but" in tarn.run("verify", *INPUT, *CANAL, status=1).stderr
    verify(tarn, *CANAL, "--exclude", "db.u")


def test_only_numbers_and_times_may_lose_their_last_zeros(tarn):
    texts = ["10.0.0.10", "1.5e+10", "1. floor, room 10", "1.50"]
    flags = ("--table", "db.t", "--key", "id", "--column", "v string")
    tarn.ingest([{"id": i, "v": text} for i, text in enumerate(texts)], *flags)
    tarn.run("sql", "UPDATE db.t SET v = substr(v, 1, length(v) - 1)")
    assert verify(tarn, *flags, status=1)[-1] == "db.t: 4 rows against 4 changes, 3 stale"
