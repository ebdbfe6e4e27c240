"""Spark, PyIceberg and DuckDB read the tables that the Iceberg layer writes, and it continues theirs."""

import json
import re
import shutil
import uuid
from collections import defaultdict
from datetime import date, datetime, time, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.conversions import from_bytes
from pyiceberg.expressions import EqualTo, GreaterThanOrEqual, IsNull, LessThanOrEqual
from pyiceberg.manifest import DataFileContent
from pyiceberg.table import StaticTable
from pyiceberg.transforms import IdentityTransform

from support.engines import (
    duckdb_connection,
    duckdb_rows,
    spark_sql,
    unordered,
)
from support.iceberg import Table, add_equality_deletes, events, rows_of

UTC = timezone.utc
STAMPS = [
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(1970, 1, 1),
    datetime(2024, 2, 29, 7, 8, 9, 10),
]
# Each column's values rise. A fourth row holds nulls.
PRIMITIVES = {
    "flag": (pa.bool_(), [False, True, True]),
    "small": (pa.int32(), [-11, 0, 2**31 - 1]),
    "big": (pa.int64(), [-(2**62), -1, 2**63 - 1]),
    "single": (pa.float32(), [-1.5, 0.25, 1024.0]),
    "real": (pa.float64(), [-1e300, 0.1, 2.5]),
    "price": (pa.decimal128(9, 2), [Decimal("-1.28"), Decimal("1.28"), Decimal("14.20")]),
    "huge": (
        pa.decimal128(30, 4),
        [Decimal("-12345678901234567890.1234"), Decimal("0.0000"), Decimal("7.0001")],
    ),
    "d": (pa.date32(), [date(1969, 12, 31), date(1970, 1, 1), date(2024, 2, 29)]),
    "clock": (pa.time64("us"), [time(0), time(7, 8, 9, 10), time(23, 59, 59, 999999)]),
    "wall": (pa.timestamp("us"), STAMPS),
    "instant": (pa.timestamp("us", "UTC"), [stamp.replace(tzinfo=UTC) for stamp in STAMPS]),
    "text": (pa.string(), ["", "../a b/%20=?#*é", "長" * 300]),
    "uid": (pa.uuid(), [uuid.UUID(int=n) for n in (1, 2**100, 2**128 - 1)]),
    "code": (pa.binary(3), [b"\0\0\1", b"abc", b"\xff\xff\xff"]),
    "blob": (pa.binary(), [b"\0", b"a" * 15 + b"\xff\xff", b"\xff" * 20]),
}
NESTED = {
    "point": (pa.struct({"x": pa.int32(), "tag": pa.string()}), [{"x": n, "tag": None} for n in (1, 2, 3)]),
    "tags": (pa.list_(pa.string()), [[], ["a", None], ["b"]]),
    "scores": (pa.map_(pa.string(), pa.int64()), [{}, {"a": 1, "b": None}, {"c": 3}]),
}
PARTITIONINGS = [
    *(name for name in PRIMITIVES if name != "code"),
    *(f"bucket(7, {name})" for name in PRIMITIVES if name not in ("flag", "single", "real")),
    *(f"truncate(3, {name})" for name in ("small", "big", "price", "huge", "text", "blob")),
    *(f"{unit}({name})" for unit in ("year", "month", "day") for name in ("d", "wall", "instant")),
    "hour(wall)",
    "hour(instant)",
]
# Where a reader's filter misses a row: the partitioning, and the places of the values in PRIMITIVES. In each
# case the other reader finds it, and test_spark_puts_rows_in_the_same_partitions shows that Spark agrees.
PYICEBERG_MISREADS = {
    "real": {0, 1},  # It rounds a manifest's doubles to floats.
    "uid": {0, 1, 2},  # It prunes every file.
}
DUCKDB_MISREADS = {
    "bucket(7, uid)": {0, 1, 2},  # Its buckets of UUIDs are not the specification's.
    "truncate(3, price)": {0},  # A negative decimal ends in an internal error,
    "truncate(3, huge)": {0},  # or, if it is wide, finds nothing.
    # Nor does the last microsecond before 1970.
    **{f"{unit}({name})": {0} for unit in ("month", "day") for name in ("wall", "instant")},
}


def transformed(partition_by):
    """The name of the column in one of PARTITIONINGS."""
    return partition_by.rstrip(")").replace("(", " ").split()[-1]


def typed_rows(columns):
    arrays = {"id": pa.array(range(4))}
    for name, (kind, values) in columns.items():
        arrays[name] = pa.array([v.bytes if isinstance(v, uuid.UUID) else v for v in values] + [None], kind)
    return pa.table(arrays)


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path)


@pytest.fixture(scope="module")
def duck():
    with duckdb_connection() as connection:
        yield connection


def test_every_type_is_read_by_others(table):
    rows = typed_rows(PRIMITIVES | NESTED)
    table.create(rows)
    table.check(rows)


def test_metrics_bound_every_value(table):
    rows = typed_rows(PRIMITIVES).append_column("nan", pa.array([float("nan"), -0.0, 0.0, None]))
    table.create(rows)
    [file], schema = table.files(), table.open().schema()

    def bounds(name):
        field = schema.find_field(name)
        return [
            from_bytes(field.field_type, side[field.field_id]) if field.field_id in side else None
            for side in (file.lower_bounds, file.upper_bounds)
        ]

    assert bounds("big") == [-(2**62), 2**63 - 1]
    assert bounds("price") == [Decimal("-1.28"), Decimal("14.20")]
    assert bounds("wall") == [-1, 1709190489000010]
    assert bounds("text") == ["", "長" * 15 + chr(ord("長") + 1)]
    assert bounds("blob") == [b"\0", None]
    assert str(bounds("nan")) == "[-0.0, 0.0]"
    assert dict(file.nan_value_counts) == {5: 0, 6: 0, 17: 1}
    assert dict(file.null_value_counts) == {1: 0} | dict.fromkeys(range(2, 18), 1)
    assert set(file.value_counts.values()) == {4}


@pytest.mark.parametrize("partition_by", PARTITIONINGS)
def test_others_prune_by_every_transform(table, duck, partition_by):
    name = transformed(partition_by)
    values = PRIMITIVES[name][1]
    rows = typed_rows({name: PRIMITIVES[name]})
    # Without metrics, only the partition values can prune.
    table.create(rows, partition_by, "set", "write.metadata.metrics.default=none")
    table.run(
        "open", "", "write", rows.slice(0, 1), "remove", "id = 0", "write", rows.slice(0, 1), "commit", ""
    )
    opened = table.open()
    assert unordered(table.read()) == unordered(rows_of(rows))
    assert all(
        file.file_path.startswith(f"{table.folder}/data/")
        and file.file_path.count("/") == str(table.folder).count("/") + 3
        for file in table.files()
    )
    data_files = sum(not file.content for file in table.files())
    for place, value in enumerate(values):
        wanted = [n for n, other in enumerate(values) if other == value]
        if place not in PYICEBERG_MISREADS.get(partition_by, ()):
            scan = opened.scan(EqualTo(name, value))
            assert 0 < len(scan.plan_files()) < data_files
            assert sorted(scan.to_arrow()["id"].to_pylist()) == wanted
        if place not in DUCKDB_MISREADS.get(partition_by, ()):
            query = f"select id from iceberg_scan(?) where {name} = ? order by id"
            assert [row[0] for row in duck.execute(query, [str(table.folder), value]).fetchall()] == wanted
    assert [task.file.record_count for task in opened.scan(IsNull(name)).plan_files()] == [1]


@pytest.mark.parametrize(
    ("kind", "partition_by", "cause"),
    [
        pytest.param(pa.binary(3), "x", "by the fixed[3] column x", id="Spark cannot read a fixed"),
        pytest.param(pa.decimal128(2, 0), "truncate(70, x)", "too wide", id="-99 becomes -140, past a byte"),
    ],
)
def test_a_partitioning_that_would_be_misread_is_refused(table, kind, partition_by, cause):
    rows = pa.table({"x": pa.array([None], kind)})
    assert cause in table.run("partition-by", partition_by, "schema", rows, status=1)


def test_metrics_prune_files(table):
    table.create(events(range(10)))
    table.run("open", "", "write", events(range(10, 20)), "commit", "")
    assert len(table.open().scan(GreaterThanOrEqual("amount", 100)).plan_files()) == 1
    assert len(table.open().scan(LessThanOrEqual("amount", 100)).plan_files()) == 2


def test_awkward_partition_names(table):
    rows = pa.table({"1st": [1, 2], "a-b": ["x", "y"], "a_x2Db": ["z", None], "größe/€": [1, 1]})
    table.create(rows, "`1st`, `a-b`, a_x2Db, `größe/€`")
    table.check(rows)


@pytest.mark.parametrize("mode", ["mor", "cow"])
def test_removals_are_read_by_others(table, mode):
    table.create(events(range(30)), "city")
    table.run("open", mode, "write", events(range(30, 60)), "remove", "id < 5 or id > 55", "commit", "",
              "remove", "id = 20 or id = 40", "commit", "")  # fmt: skip
    live = [n for n in range(5, 56) if n not in (20, 40)]
    table.check(events(live))
    assert {file.content for file in table.files()} == ({0, 1} if mode == "mor" else {0})
    table.run("open", "", "remove", "city = 'c0'", "commit", "")
    table.check(events([n for n in live if n % 3]))
    assert all(file.partition[0] != "c0" for file in table.files())
    table.run("open", "", "truncate", "", "write", events([99]), "commit", "")
    table.check(events([99]))
    assert table.operations() == [
        "append",
        "overwrite",
        "delete" if mode == "mor" else "overwrite",
        "delete",
        "overwrite",
    ]


def test_changes_of_schema_are_read_by_others(table):
    table.create(events(range(9), id=pa.int32()), "truncate(4, id)")
    table.run("open", "", "remove", "id = 1", "commit", "")
    changed = events(range(12), amount=pa.string()).rename_columns(["id", "town", "amount"])
    changed = changed.append_column("note", pa.array([None] * 9 + ["new"] * 3))
    table.run("open", "", "schema", changed, "write", changed.slice(9), "commit", "")
    table.check(changed.take([0, *range(2, 12)]))
    assert table.open().scan(EqualTo("amount", "50")).to_arrow()["id"].to_pylist() == [5]
    first = table.open().snapshots()[0].snapshot_id
    assert unordered(rows_of(table.open().scan(snapshot_id=first).to_arrow())) == unordered(
        rows_of(events(range(9)))
    )


def test_properties_are_honoured(table):
    settings = {
        "write.parquet.compression-codec": "snappy",
        "write.parquet.row-group-limit": 4,
        "write.data.path": table.scratch / "elsewhere",
        "write.metadata.metrics.column.city": "counts",
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": 2,
        "commit.manifest.min-count-to-merge": 3,
    }
    table.create(
        events(range(10)),
        "",
        *(word for key, value in settings.items() for word in ("set", f"{key}={value}")),
    )
    table.run("open", "", *(word for n in range(10, 16) for word in ("write", events([n]), "commit", "")))
    table.check(events(range(16)))
    oldest = max(table.files(), key=lambda file: file.record_count)
    footer = pq.read_metadata(oldest.file_path)
    assert oldest.file_path.startswith(f"{table.scratch}/elsewhere/")
    assert (footer.num_row_groups, footer.row_group(0).column(0).compression) == (3, "SNAPPY")
    assert (set(oldest.value_counts), set(oldest.lower_bounds)) == ({1, 2, 3}, {1, 3})
    assert sorted(path.name[:2] for path in table.folder.glob("metadata/*.json")) == ["v5", "v6", "v7"]
    assert len(table.open().current_snapshot().manifests(table.open().io)) <= 3
    assert [row["id"] for row in table.read()] == list(range(16))


def test_metadata_is_gzipped_from_the_version_after_the_setting(table, duck):
    table.create(events([0]), "", "set", "write.metadata.compression-codec=gzip")
    table.run("open", "", "write", events([1]), "commit", "")
    first, second = sorted(table.folder.glob("metadata/v*.json"))
    assert (first.name, second.name) == ("v1.metadata.json", "v2.gz.metadata.json")
    assert table.read() == rows_of(events([0, 1]))
    assert len(StaticTable.from_metadata(str(second)).scan().to_arrow()) == 2
    query = "select id from iceberg_scan(?, metadata_compression_codec = 'gzip') order by id"
    assert duck.execute(query, [str(table.folder)]).fetchall() == [(0,), (1,)]


@pytest.mark.parametrize("mode", ["mor", "cow"])
def test_a_table_of_pyiceberg_is_continued(table, mode):
    theirs = table.in_pyiceberg().create_table("db.t", events([0]).schema, location=str(table.folder))
    theirs.append(events(range(10)))
    with theirs.update_spec() as spec:
        spec.add_field("city", IdentityTransform())
    theirs.append(events(range(10, 20)))
    theirs.delete("id = 3")
    table.take_over(theirs)
    table.run("open", mode, "remove", "id = 4 or id = 14", "write", events([20]), "commit", "ours")
    live = [n for n in range(21) if n not in (3, 4, 14)]
    table.check(events(live))

    theirs = table.in_pyiceberg()
    theirs.append(events([21]))
    table.take_over(theirs)
    assert table.run("open", "", "state", "", "remove", "id = 5", "commit", "") == "ours"
    table.check(events([n for n in [*live, 21] if n != 5]))


def test_the_state_survives_expiry_but_not_a_rollback(table):
    table.create(events([0]))
    table.run("open", "", "write", events([1]), "commit", "second")
    theirs = table.in_pyiceberg()
    first, second = (snapshot.snapshot_id for snapshot in theirs.snapshots())
    theirs.manage_snapshots().rollback_to_snapshot(first).commit()
    table.take_over(theirs)
    assert "is second, but its current snapshot goes with first" in table.run(
        "open", "", "state", "", status=1
    )

    theirs.manage_snapshots().set_current_snapshot(second).commit()
    theirs.append(events([2]))
    theirs.maintenance.expire_snapshots().by_ids([first, second]).commit()
    table.take_over(theirs)
    assert table.run("open", "", "state", "") == "second"


def test_a_copied_table_leaves_its_original_alone(table, tmp_path):
    table.create(events(range(5)))
    before = sorted(table.folder.rglob("*"))
    copy = Table(tmp_path / "copy")
    shutil.copytree(table.warehouse, copy.warehouse)
    copy.run("open", "", "write", events([5]), "remove", "id = 0", "commit", "")
    assert sorted(table.folder.rglob("*")) == before
    copy.check(events(range(1, 6)))
    shutil.rmtree(table.warehouse)
    assert copy.read() == rows_of(events(range(1, 6)))


def test_a_damaged_manifest_is_named(table):
    table.create(events(range(5)))
    [manifest] = table.folder.glob("metadata/*-m0.avro")
    manifest.write_bytes(manifest.read_bytes()[:-20])
    assert manifest.name in table.run("open", "", "remove", "id = 0", status=1)


def test_an_unknown_transform_is_read_but_not_written(table):
    table.create(events(range(5)), "bucket(2, id)")
    path = table.folder / "metadata/v1.metadata.json"
    metadata = json.loads(path.read_text())
    metadata["partition-specs"][0]["fields"][0]["transform"] = "zorder"
    path.write_text(json.dumps(metadata))
    assert len(table.read()) == 5
    assert "transform zorder" in table.run("open", "", "write", events([5]), status=1)


def test_the_name_mapping_follows_the_schema(table):
    def add_file_without_ids(rows):
        path = table.scratch / f"{uuid.uuid4()}.parquet"
        pq.write_table(rows, path)
        theirs = table.in_pyiceberg()
        theirs.add_files([str(path)])
        table.take_over(theirs)

    table.create(events([0]))
    add_file_without_ids(events([1]))
    changed = events(range(3)).rename_columns(["id", "town", "amount"])
    changed = changed.append_column("note", pa.array([None, None, "new"]))
    table.run("open", "", "schema", changed, "commit", "")
    add_file_without_ids(changed.slice(2))
    table.check(changed)


def test_a_partition_value_counts_before_a_column_without_an_id(table):
    table.create(events([0]), "city")
    [file] = table.files()
    pq.write_table(pa.table({"id": [0], "city": ["stale"], "amount": [0]}), file.file_path)
    assert table.read() == rows_of(events([0]))


def create_with_equality_deletes(table):
    """Returns the rows that are left."""
    table.create(events(range(9)), "city")
    add_equality_deletes(table, pa.table({"id": [0, 1, 3]}), "c0")  # 1 is in another partition.
    add_equality_deletes(table, pa.table({"id": [4, 7], "amount": [40, None]}), "c1")
    return events([1, 2, 5, 6, 7, 8])


def change_beside_equality_deletes(table, mode):
    """Writes deleted keys again, and has one of them deleted once more. Returns the rows that are left."""
    table.run("open", mode, "write", events([0, 3]), "remove", "id = 1", "commit", "")
    add_equality_deletes(table, pa.table({"id": [3]}), "c0")
    return events([0, 2, 5, 6, 7, 8])


@pytest.mark.parametrize("mode", ["mor", "cow"])
def test_a_table_with_equality_deletes_is_continued(table, mode):
    """PyIceberg refuses equality deletes, and DuckDB lets them reach into other partitions, losing row 1.

    test_spark_agrees_on_equality_deletes is the judge.
    """
    wanted = unordered(rows_of(create_with_equality_deletes(table)))
    assert unordered(table.read()) == wanted
    wanted = unordered(rows_of(change_beside_equality_deletes(table, mode)))
    assert unordered(table.read()) == wanted
    assert unordered(duckdb_rows(table.warehouse, table.name)) == wanted
    table.run("open", "", "remove", "id = 0 or id = 6 or id = 7", "commit", "")
    table.check(events([2, 5, 8]))
    assert [file.content for file in table.files()] == [DataFileContent.DATA]


def test_an_equality_delete_outlives_its_key_column(table):
    table.create(events(range(6)), "city")
    add_equality_deletes(table, pa.table({"amount": [30]}), "c0")
    theirs = table.in_pyiceberg()
    with theirs.update_schema() as change:
        change.delete_column("amount")
    table.take_over(theirs)
    assert unordered(table.read()) == unordered(rows_of(events([0, 1, 2, 4, 5]).drop_columns("amount")))


@pytest.fixture(scope="module")
def after_spark(tmp_path_factory):
    """Tables that Spark has read and changed in one run, and the rows that it printed, by their `test`."""
    folder = tmp_path_factory.mktemp("spark")
    tables = {name: Table(folder, name) for name in ("types", "transforms", "mor", "cow", "theirs")}
    # Spark has no type for a time of day, and its folders cannot be named after long text.
    columns = PRIMITIVES | {"text": (pa.string(), ["", "../a b/%20=?#*é", "長長長長"])}
    del columns["clock"]
    tables["types"].create(typed_rows(columns | NESTED))
    fields = {f"c{n}": text for n, text in enumerate(PARTITIONINGS) if transformed(text) in columns}
    tables["transforms"].create(
        typed_rows({name: columns[transformed(text)] for name, text in fields.items()}),
        ",".join(re.sub(r"\w+(?=\)?$)", name, text) for name, text in fields.items()),
        "set", "write.distribution-mode=none",
    )  # fmt: skip
    statements = [
        "insert into db.types select * from db.types",
        "insert into db.transforms select * from db.transforms",
        "select 'partitions' test, file_count from db.transforms.partitions",
        "create table db.theirs (id long, city string, amount long) partitioned by (bucket(2, id))"
        " tblproperties ('write.delete.mode' = 'merge-on-read')",
        "insert into db.theirs select id, concat('c', id % 3), id * 10 from range(10)",
        "delete from db.theirs where id = 3",
    ]
    for mode in ("mor", "cow"):
        rows = events(range(9), id=pa.int32(), amount=pa.int32()).rename_columns(["id", "1 town", "amount"])
        tables[mode].create(rows, "`1 town`, truncate(100, id)")
        tables[mode].run("open", mode, "remove", "id = 1", "commit", "",
                         "schema", events([0], amount=pa.string()), "commit", "",
                         "write", events(range(9, 12), amount=pa.string()), "remove", "id = 2 or id = 9",
                         "commit", "ours")  # fmt: skip
        statements += [
            f"select '{mode}' test, * from db.{mode} where amount > '100' and id < 100 and city < 'd'",
            f"select '{mode} entries' test, count(readable_metrics) > 0 readable from db.{mode}.all_entries",
            f"delete from db.{mode} where id = 3",
            f"call system.rewrite_data_files(table => 'db.{mode}', options => map('rewrite-all', 'true'))",
            f"call system.rewrite_manifests('db.{mode}')",
            f"call system.expire_snapshots('db.{mode}', timestamp '2999-01-01 00:00:00')",
        ]
    equal = Table(folder, "equal")
    # PyIceberg writes equality_ids as longs, which Spark refuses. Merging the manifests makes them ints.
    merge = ("open", "", "set", "commit.manifest.min-count-to-merge=1", "commit", "")
    create_with_equality_deletes(equal)
    equal.run(*merge)
    before = equal.open().current_snapshot().snapshot_id
    change_beside_equality_deletes(equal, "mor")
    equal.run(*merge)
    statements += [
        f"select 'equal before' test, * from db.equal version as of {before}",
        "select 'equal after' test, * from db.equal",
    ]
    printed = defaultdict(list)
    for row in spark_sql(tables["types"].warehouse, *statements):
        printed[row.pop("test", None)].append(row)
    return tables, printed


@pytest.mark.spark
def test_spark_copies_every_type(after_spark):
    rows = after_spark[0]["types"].read()
    assert len(rows) == 8
    assert unordered(rows[4:]) == unordered(rows[:4])


@pytest.mark.spark
def test_spark_puts_rows_in_the_same_partitions(after_spark):
    assert after_spark[1]["partitions"] == [{"file_count": 2}] * 4
    rows = after_spark[0]["transforms"].read()
    assert unordered(rows[4:]) == unordered(rows[:4])


@pytest.mark.spark
@pytest.mark.parametrize("mode", ["mor", "cow"])
def test_spark_reads_and_maintains_a_changed_table(after_spark, mode):
    table, printed = after_spark[0][mode], after_spark[1]
    assert unordered(printed[mode]) == unordered(rows_of(events([*range(3, 9), 11], amount=pa.string())))
    assert printed[f"{mode} entries"] == [{"readable": True}]
    assert table.run("open", "", "state", "", "remove", "id = 4", "commit", "") == "ours"
    table.check(events([0, 5, 6, 7, 8, 10, 11], amount=pa.string()))


@pytest.mark.spark
@pytest.mark.parametrize(("when", "live"), [("before", [1, 2, 5, 6, 7, 8]), ("after", [0, 2, 5, 6, 7, 8])])
def test_spark_agrees_on_equality_deletes(after_spark, when, live):
    assert unordered(after_spark[1][f"equal {when}"]) == unordered(rows_of(events(live)))


@pytest.mark.spark
def test_a_table_of_spark_is_continued(after_spark):
    table = after_spark[0]["theirs"]
    table.run("open", "", "remove", "id = 4", "write", events([10]), "commit", "")
    table.check(events([n for n in range(11) if n not in (3, 4)]))
