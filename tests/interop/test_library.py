"""libtarn through examples/lake.py, with pyarrow, Polars and DuckDB at the other end of its streams."""

import datetime as dt
import importlib.util
import subprocess
import sys
import uuid
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.engines import hudi_rows, pyiceberg_rows, pyiceberg_table, unordered
from support.paths import BUILD, ROOT

pytestmark = pytest.mark.optimized  # Python cannot load a library that is built with the sanitizers.

MOMENT = dt.datetime(2024, 5, 6, 7, 8, 9, 123456)
WHOLE_SECOND = MOMENT.replace(microsecond=0)
LONG_TEXT = 'more than twelve bytes, with "quotes", \\ and 汉字\n'
KEPT = {
    "boolean": (pa.bool_(), [True, False, True]),
    "int": (pa.int32(), [-(2**31), 2**31 - 1]),
    "long": (pa.int64(), [-(2**63), 2**63 - 1]),
    "float": (pa.float32(), [0.1, -3.4e38, float("inf")]),
    "double": (pa.float64(), [0.1, 5e-324, 2.0**63, float("-inf")]),
    "decimal": (pa.decimal128(38, 3), [Decimal("-" + "9" * 35 + ".999"), Decimal("0.001")]),
    "date": (pa.date32(), [dt.date(1, 1, 1), dt.date(9999, 12, 31)]),
    "time": (pa.time64("us"), [MOMENT.time()]),
    "timestamp": (pa.timestamp("us"), [MOMENT, dt.datetime(1969, 12, 31, 23, 59, 59, 1)]),
    "timestamptz": (pa.timestamp("us", "UTC"), [MOMENT]),
    "string": (pa.string(), ["", "\0", LONG_TEXT]),
    "uuid": (pa.uuid(), [uuid.UUID(int=2**127 + 5).bytes]),
    "binary": (pa.binary(), [b"", b"\xff\x00"]),
    "struct": (
        pa.struct({"x": pa.int32(), "in": pa.struct({"s": pa.string()})}),
        [{"x": 1, "in": {"s": "a"}}, {}],
    ),
    "list": (pa.list_(pa.field("element", pa.float64())), [[], [1.5, None]]),
    "map": (pa.map_(pa.string(), pa.bool_()), [[], [("a", True), ("b", None)]]),
    "int_map": (pa.map_(pa.int32(), pa.date32()), [[(7, MOMENT.date())]]),
}
CONVERTED = [
    (pa.int8(), pa.int32(), [-128, 127]),
    (pa.uint8(), pa.int32(), [255]),
    (pa.int16(), pa.int32(), [-(2**15)]),
    (pa.uint16(), pa.int32(), [2**16 - 1]),
    (pa.uint32(), pa.int64(), [2**32 - 1]),
    (pa.uint64(), pa.decimal128(20, 0), [2**64 - 1]),
    (pa.decimal32(5, 2), pa.decimal128(5, 2), [Decimal("-1.25")]),
    (pa.decimal64(12, 2), pa.decimal128(12, 2), [Decimal("-1234567890.25")]),
    (pa.date64(), pa.date32(), [dt.date(1960, 2, 29)]),
    (pa.time32("s"), pa.time64("us"), [WHOLE_SECOND.time()]),
    (pa.time32("ms"), pa.time64("us"), [WHOLE_SECOND.time()]),
    (pa.time64("ns"), pa.time64("us"), [MOMENT.time()]),
    (pa.timestamp("s"), pa.timestamp("us"), [WHOLE_SECOND]),
    (pa.timestamp("ms", "Asia/Shanghai"), pa.timestamp("us", "UTC"), [WHOLE_SECOND]),
    (pa.timestamp("ns"), pa.timestamp("us"), [MOMENT]),
    (pa.large_string(), pa.string(), [LONG_TEXT]),
    (pa.string_view(), pa.string(), ["twelve bytes", LONG_TEXT]),
    (pa.large_binary(), pa.binary(), [b"\xff"]),
    (pa.binary_view(), pa.binary(), [b"\xff" * 13]),
    (pa.binary(3), pa.binary(), [b"abc"]),
    (pa.dictionary(pa.int8(), pa.string()), pa.string(), ["north", "south"]),
    (pa.large_list(pa.int64()), pa.list_(pa.int64()), [[1], [2, 3]]),
    (pa.list_(pa.int64(), 2), pa.list_(pa.int64()), [[1, 2], [3, None]]),
]


@pytest.fixture(scope="session")
def binding():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TARN_LIBRARY", str(BUILD / "libtarn.so"))
        spec = importlib.util.spec_from_file_location("lake", ROOT / "examples" / "lake.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.fixture
def lake(binding, tarn):
    return binding.Lake(warehouse=tarn.warehouse)


def column(kind, values):
    """With nulls, and with an offset in its buffers."""
    return pa.array(([*values, None] * 40)[:43], kind)[3:]


def read(rows):
    table = pa.table(rows)
    table.validate(full=True)
    return table


def numbers(first, end, **others):
    return pa.table(
        {"id": range(first, end), **{name: [each] * (end - first) for name, each in others.items()}}
    )


def test_every_type_comes_back_as_it_went_in(lake, tarn):
    table = pa.table({name: column(*case) for name, case in KEPT.items()})
    lake.append("db.t", table)
    assert read(lake.scan("db.t")).equals(table)
    assert read(lake.query("SELECT * FROM db.t")).drop(["time", "uuid"]).equals(table.drop(["time", "uuid"]))
    assert pyiceberg_table(tarn.warehouse, "db.t").scan().to_arrow().to_pylist() == table.to_pylist()


def test_other_arrow_types_become_the_nearest_that_loses_nothing(lake):
    table = pa.table({str(kind): column(kind, values) for kind, _, values in CONVERTED})
    lake.append("db.t", table)
    stored = read(lake.scan("db.t"))
    assert stored.schema.types == [kind for _, kind, _ in CONVERTED]
    assert stored.to_pylist() == table.to_pylist()


def test_polars_and_duckdb_give_and_take_rows(lake):
    frame = pl.DataFrame({"id": [1, 2], "tags": [["a"], None], "name": [LONG_TEXT, None]})
    lake.append("db.t", frame.with_columns(pl.col("name").cast(pl.Categorical)))
    lake.upsert("db.t", "id", duckdb.sql("SELECT 2::BIGINT AS id, ['b', 'c'] AS tags, 'two' AS name"))
    rows = lake.scan("db.t")
    expected = [(1, ["a"], LONG_TEXT), (2, ["b", "c"], "two")]
    assert pl.DataFrame(rows).sort("id").rows() == expected
    assert duckdb.sql("SELECT * FROM rows ORDER BY id").fetchall() == expected


@pytest.mark.parametrize(
    ("settings", "reader"),
    [({}, pyiceberg_rows), ({"format": "hudi"}, hudi_rows), ({"format": "both"}, pyiceberg_rows)],
)
def test_upserts_replace_rows_and_add_columns(binding, tarn, settings, reader):
    lake = binding.Lake(warehouse=tarn.warehouse, **settings)
    lake.upsert("db.t", "id", numbers(0, 30_000, v=1))
    lake.upsert("db.t", "id", numbers(20_000, 40_000, v=2, note="new", unknown=None))
    lake.maintain("db.t")
    expected = [
        *numbers(0, 20_000, v=1, note=None).to_pylist(),
        *numbers(20_000, 40_000, v=2, note="new").to_pylist(),
    ]
    assert unordered(reader(tarn.warehouse, "db.t")) == unordered(expected)
    assert read(lake.scan("db.t")).sort_by("id").to_pylist() == expected


def test_a_scan_takes_the_flags_of_the_command_and_a_plan_names_its_files(lake, tarn):
    lake.execute("CREATE TABLE db.t (id bigint, at struct<x: int>) PARTITIONED BY (truncate(100, id))")
    lake.append("db.t", numbers(0, 300, at={"x": 5}), schema="fixed")
    first = pyiceberg_table(tarn.warehouse, "db.t").current_snapshot().snapshot_id
    lake.execute("DELETE FROM db.t WHERE id = 150; ALTER TABLE db.t ADD COLUMN note string")
    chosen = read(lake.scan("db.t", columns="at.x,id", where="id BETWEEN 149 AND 160", limit=2))
    assert chosen.to_pylist() == [{"at.x": 5, "id": 149}, {"at.x": 5, "id": 151}]
    assert read(lake.scan("db.t", as_of=first)).shape == (300, 2)
    assert read(lake.scan("db.t", where="id < 0")).shape == (0, 3)
    [path] = read(lake.plan("db.t", where="id = 170"))["path"].to_pylist()
    assert pq.read_table(path)["id"].to_pylist() == list(range(100, 200))


def test_a_stream_outlives_its_lake_and_a_batch_its_stream(binding, tarn):
    binding.Lake(warehouse=tarn.warehouse).append("db.t", numbers(0, 100_000))
    for start in (lambda lake: lake.scan("db.t"), lambda lake: lake.query("SELECT * FROM db.t")):
        reader = pa.RecordBatchReader.from_stream(start(binding.Lake(warehouse=tarn.warehouse)))
        batch = reader.read_next_batch()
        reader.close()
        assert 0 < len(batch) < 100_000 and batch["id"].to_pylist() == list(range(len(batch)))


def test_a_scan_feeds_an_append(lake, tarn):
    lake.ingest(str(ROOT / "examples" / "orders.canal.jsonl"), decode="canal")
    lake.append("shop.paid", lake.scan("shop.orders", where="status = 'paid'"))
    assert sorted(row["id"] for row in pyiceberg_rows(tarn.warehouse, "shop.paid")) == [1, 4]


def failing_stream():
    def batches():
        yield from numbers(10, 50_000).to_batches()
        raise OSError("the disk fell off")

    return pa.RecordBatchReader.from_batches(numbers(0, 1).schema, batches())


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (failing_stream, "row 49991: the Arrow stream failed: .*the disk fell off"),
        (lambda: pa.table({"id": [*range(10, 50_000), None]}), "row 49991: db.t: the key column id is null"),
        (
            lambda: numbers(5, 6, at=pa.scalar(1, pa.timestamp("ns"))),
            "row 1: field at: a time has nanoseconds",
        ),
        (lambda: numbers(5, 6, took=dt.timedelta(1)), 'column took: no column type holds .* format "tDu"'),
        (lambda: numbers(5, 6, ID=1), "ID is given twice"),
        (
            lambda: pa.table({"id": [5], "s": pa.array([b"\xff"]).view(pa.string())}),
            "field s: a string is not UTF-8",
        ),
        (lambda: numbers(5, 6, items=[]), "column items: its items are of the type null"),
        (lambda: numbers(5, 6, at={"x": None}), "column at: there is no field of another type than null"),
        (lambda: numbers(5, 6, m=pa.scalar([], pa.map_(pa.binary(), pa.int8()))), "keys of the type binary"),
        (lambda: pa.chunked_array([[{"id": 5}, None]]), "row 2: it is null as a whole"),
        (lambda: pa.chunked_array([[1]]), "the stream must have record batches"),
    ],
)
def test_a_write_that_fails_stores_nothing(binding, lake, tarn, rows, cause):
    lake.upsert("db.t", "id", numbers(0, 1))
    with pytest.raises(binding.TarnError, match=cause):
        lake.upsert("db.t", "id", rows())
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"id": 0}]


def test_bad_rows_become_dead_letters_on_request(lake, tarn):
    lake.upsert("db.t", "id", pa.table({"id": [1, None]}), on_error="dead-letter")
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"id": 1}]
    assert read(lake.scan("tarn.rejected", columns="offset")).to_pylist() == [{"offset": 1}]


def test_mistakes_are_named(binding, lake):
    lake.append("db.t", numbers(0, 3))
    for attempt, cause in [
        (lambda: binding.Lake(key="id"), "key is no setting of a lake"),
        (lambda: binding.Lake(memory="1K"), "--memory"),
        (lambda: read(lake.scan("db.nothing")), "db.nothing"),
        (lambda: read(lake.scan("db.t", were="id = 1")), "did you mean --where"),
        (lambda: read(lake.scan("db.t", output="csv")), "output does not apply to an Arrow stream"),
        (lambda: lake.append("db.t", numbers(0, 1), decode="canal"), "decode does not apply"),
        (lambda: lake.append("db.t", numbers(0, 1), format="hudi"), "exists in the format iceberg, not hudi"),
        (lambda: lake.execute("SELEKT 1"), "SELEKT"),
        (lambda: read(lake.query("DELETE FROM db.t; SELECT 1")), "a query is one statement"),
    ]:
        with pytest.raises(binding.TarnError, match=cause):
            attempt()
    assert len(read(lake.query("SELECT * FROM db.t WHERE ';' = ';';"))) == 3


def test_a_table_keeps_its_format(lake, tarn):
    lake.append("db.t", numbers(0, 2), format="hudi")
    lake.append("db.t", numbers(2, 3))
    assert unordered(hudi_rows(tarn.warehouse, "db.t")) == unordered(numbers(0, 3).to_pylist())


def test_a_failure_on_the_way_reaches_the_reader(lake, tarn):
    lake.append("db.t", numbers(0, 3))
    reader = pa.RecordBatchReader.from_stream(lake.scan("db.t"))
    next(tarn.warehouse.rglob("*.parquet")).write_bytes(b"damaged")
    with pytest.raises(OSError, match=r"\.parquet"):
        reader.read_all()


def test_the_example_runs(tmp_path):
    command = [sys.executable, ROOT / "examples" / "lake.py"]
    printed = subprocess.check_output(
        command, cwd=tmp_path, env={"TARN_LIBRARY": BUILD / "libtarn.so"}, text=True
    )
    assert printed == "[{'sku': 'nut', 'units': 25}]\n"
