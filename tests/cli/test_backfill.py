"""Parquet files as sources, and loading a table's rows before its stream starts."""

import hashlib
import json
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from readers import read_columns, table_folder
from support.engines import pyiceberg_rows, pyiceberg_table
from support.program import write_jsonl

TYPES = {"id": "int(11)", "price": "decimal(8,2)", "placed": "datetime", "paid": "timestamp", "photo": "blob"}
BACKFILL = ["--table", "shop.orders", "--key", "id", "--backfill-for", "canal", "--sample", "message.json"]


def canal(kind, number, price):
    row = dict.fromkeys(TYPES) | {"id": str(number), "price": price}
    return {
        "database": "shop",
        "table": "orders",
        "type": kind,
        "pkNames": ["id"],
        "mysqlType": TYPES,
        "data": [row],
        "isDdl": False,
    }


def export_json(path):
    rest = {"price": 1.5, "placed": "2024-05-06 07:08:09", "paid": "2024-05-06 08:00:00", "photo": "AP8="}
    write_jsonl(
        path, [{"id": 1, **rest}, {"id": "2", **rest}, {"id": 3}, {"id": 4, "placed": "0000-00-00 00:00:00"}]
    )


def export_parquet(path):
    """With the wider types that exporters choose."""
    rest = {
        "price": Decimal("1.5000"),
        "placed": datetime(2024, 5, 6, 7, 8, 9),
        "paid": datetime(2024, 5, 6, 8),
        "photo": b"\0\xff",
    }
    pq.write_table(pa.Table.from_pylist([{"id": 1, **rest}, {"id": 2, **rest}, {"id": 3}, {"id": 4}]), path)


@pytest.mark.parametrize("table_format", ["iceberg", "hudi"])
@pytest.mark.parametrize("export", [export_json, export_parquet])
def test_a_backfill_and_then_the_stream(tarn, export, table_format):
    flags = ["--format", table_format, "--source-timezone", "Asia/Shanghai"]
    (tarn.folder / "message.json").write_text(json.dumps(canal("INSERT", 9, "0.00")))
    export(tarn.folder / "export")
    assert "warning" not in tarn.run("ingest", "--from", "export", *BACKFILL, *flags).stderr
    tarn.ingest(
        [canal("UPDATE", 2, "2.25"), canal("DELETE", 3, None), canal("INSERT", 5, "5")],
        "--decode",
        "canal",
        *flags,
    )
    tarn.run("ingest", "--from", "export", *BACKFILL, *flags)

    table = read_columns(table_folder(tarn.warehouse, "shop.orders"), tuple(TYPES)).sort_by("id")
    assert table.schema.types[:2] == [pa.int32(), pa.decimal128(8, 2)]
    assert table["id"].to_pylist() == [1, 2, 4, 5]
    assert table["price"].to_pylist() == [Decimal("1.5"), Decimal("2.25"), None, 5]
    first = table.to_pylist()[0]
    assert first["placed"].replace(tzinfo=None) == datetime(2024, 5, 6, 7, 8, 9)
    assert (first["paid"], first["photo"]) == (datetime(2024, 5, 6, tzinfo=UTC), b"\0\xff")
    assert not (tarn.warehouse / "tarn").exists()


def test_a_value_that_the_stream_could_not_bring_is_a_dead_letter(tarn):
    (tarn.folder / "message.json").write_text(json.dumps(canal("INSERT", 9, "0.00")))
    pq.write_table(
        pa.table({"id": [1, 2], "price": [Decimal("1.000"), Decimal("1.001")], "more": ["a", "b"]}),
        tarn.folder / "in",
    )
    assert "in row 2" in tarn.run("ingest", "--from", "in", *BACKFILL).stderr
    assert [(row["id"], row["more"]) for row in pyiceberg_rows(tarn.warehouse, "shop.orders")] == [(1, "a")]
    assert [row["offset"] for row in pyiceberg_rows(tarn.warehouse, "tarn.rejected")] == [1]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        pytest.param(BACKFILL[:2] + BACKFILL[4:], "needs --key and --sample", id="no key"),
        pytest.param(BACKFILL[:6], "needs --key and --sample", id="no sample"),
        pytest.param([*BACKFILL, "--decode", "canal"], "leave out --decode", id="a dialect too"),
        pytest.param([*BACKFILL[:5], "debezium", *BACKFILL[6:]], "--sample", id="another dialect's sample"),
        pytest.param(["--decode", "canal"], "is Parquet", id="Parquet as changes"),
    ],
)
def test_mistakes(tarn, flags, cause):
    (tarn.folder / "message.json").write_text(json.dumps(canal("INSERT", 9, "0.00")))
    export_parquet(tarn.folder / "export")
    assert cause in tarn.fails("ingest", "--from", "export", *flags, status=2)


def test_parquet_keeps_its_types(tarn):
    columns = {
        "small": pa.array([-1], pa.int32()),
        "single": pa.array([0.1], pa.float32()),
        "double": [float("inf")],
        "flag": [True],
        "text": ['"\n汉'],
        "raw": [b"\xfe\0"],
        "price": [Decimal("-0.10")],
        "day": [date(1, 1, 1)],
        "clock": [time(1, 2, 3, 4)],
        "wall": [datetime(1969, 1, 1, 0, 0, 0, 1)],
        "instant": [datetime(2024, 1, 1, tzinfo=UTC)],
        "id": pa.array([uuid.UUID(int=5).bytes], pa.uuid()),
        "nested": [{"list": [b"\1", None], "no": 1}],
        "labels": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int64())),
        "absent": pa.array([None], pa.int64()),
    }
    pq.write_table(pa.table(columns), tarn.folder / "in")
    tarn.run("ingest", "--from", "in", "--table", "db.t")
    stored = pyiceberg_table(tarn.warehouse, "db.t").scan().to_arrow()
    assert stored.to_pylist() == pa.table(columns).to_pylist()
    assert [stored[name].type for name in ("small", "single", "absent")] == [
        pa.int32(),
        pa.float32(),
        pa.int64(),
    ]


@pytest.mark.parametrize("int96", [False, True])
def test_leftover_nanoseconds_are_rejected_until_their_column_is_text(tarn, int96):
    columns = {
        "wall": pa.array([1000, -1, None, None], pa.timestamp("ns")),
        "instants": pa.array([[None, 2000], None, [2001], None], pa.list_(pa.timestamp("ns", "UTC"))),
        "clock": pa.array([3000, None, None, 3010], pa.time64("ns")),
    }
    pq.write_table(pa.table(columns), tarn.folder / "in", use_deprecated_int96_timestamps=int96)
    flags = ["--from", "in", "--table", "db.t"]
    tarn.run("ingest", *flags)
    [row] = pyiceberg_table(tarn.warehouse, "db.t").scan().to_arrow().to_pylist()
    assert (row["wall"].microsecond, row["instants"][1].microsecond, row["clock"]) == (1, 2, time(0, 0, 0, 3))
    letters = sorted(pyiceberg_rows(tarn.warehouse, "tarn.rejected"), key=lambda letter: letter["offset"])
    for name, letter in zip(columns, letters, strict=True):
        assert letter["reason"].startswith(f"column {name}") and "does not fit time" in letter["reason"]

    tarn.run("replay", *flags, "--column", "wall string", "--column", "clock string")
    rows = pyiceberg_rows(tarn.warehouse, "db.t")
    assert "1969-12-31T23:59:59.999999999" + ("+00:00" if int96 else "") in [row["wall"] for row in rows]
    assert "00:00:00.000003010" in [row["clock"] for row in rows]


def test_a_decimal_of_over_38_digits_is_its_text(tarn):
    texts = ["-" + "9" * 45 + ".12345", "0.00100", None]
    wide = pa.array([text and Decimal(text) for text in texts], pa.decimal256(50, 5))
    pq.write_table(
        pa.table({"wide": wide, "at": pa.StructArray.from_arrays([wide], ["wide"])}), tarn.folder / "in"
    )
    tarn.run("ingest", "--from", "in", "--table", "db.t")
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"wide": text, "at": {"wide": text}} for text in texts]


def test_a_folder_of_parquet_files_goes_on_after_a_stop(tarn):
    (tarn.folder / "in").mkdir()
    parts = {"a": list(range(20_000)), "b": [], "copy": list(range(20_000)), "d": [20_000, 2**40]}
    for name, numbers in parts.items():
        pq.write_table(
            pa.table({"n": pa.array(numbers, pa.int64())}), tarn.folder / "in" / name, row_group_size=9000
        )
    command = ["ingest", "--from", "in", "--table", "db.t", "--commit-messages", "7000"]
    assert "in/d row 2" in tarn.run(*command, "--column", "n int", "--on-error", "stop", status=1).stderr
    tarn.run(*command, "--column", "n long")
    assert sorted(row["n"] for row in pyiceberg_rows(tarn.warehouse, "db.t")) == [*range(20_001), 2**40]


@pytest.mark.parametrize("key", [[], ["--key", "id"]], ids=["appended", "keyed"])
def test_a_dry_run_replay_and_verify_of_parquet(tarn, key):
    day = date(2024, 5, 6)
    pq.write_table(
        pa.table({"id": [1, 2], "n": ["1", "x"], "raw": [b"a"] * 2, "day": [day] * 2}), tarn.folder / "in"
    )
    flags = ["--table", "db.t", "--hash-column", "raw", *key]
    assert "date" in tarn.run("ingest", "--from", "in", *flags, "--dry-run").stdout
    tarn.run("ingest", "--from", "in", *flags, "--column", "n int")
    flags += ["--column", "n string"]
    (tarn.folder / "in").rename(tarn.folder / "away")
    assert tarn.run("replay", *flags).stdout.endswith(" 1 left\n")
    (tarn.folder / "away").rename(tarn.folder / "in")
    tarn.run("replay", *flags)
    stored = sorted((row["n"], row["raw"], row["day"]) for row in pyiceberg_rows(tarn.warehouse, "db.t"))
    assert stored == [(n, hashlib.sha256(b"a").hexdigest(), str(day)) for n in "1x"]
    assert "2 changes, no difference" in tarn.run("verify", "--from", "in", *flags).stdout


def test_a_partitioned_export_gets_a_warning(tarn):
    pq.write_to_dataset(
        pa.table({"id": [1, 2], "day": ["a", "b"]}), tarn.folder / "in", partition_cols=["day"]
    )
    assert tarn.run("ingest", "--from", "in", "--table", "db.t").stderr.count("partition columns") == 1
