"""Format versions 1 and 3, and upgrades: deletion vectors, row lineage and default values."""

import json
from collections import defaultdict
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.engines import duckdb_connection, duckdb_rows, pyiceberg_rows, spark_sql, unordered
from support.iceberg import Table, events, puffin_blobs, rows_of
from support.program import Tarn

V1, V3 = ("set", "format-version=1"), ("set", "format-version=3")
LINEAGE = "id,_row_id,_last_updated_sequence_number"


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path)


def scan(table, *flags):
    return Tarn(table.scratch).scan(table.folder, *flags)


def by_id(rows):
    return {row["id"]: (row["_row_id"], row["_last_updated_sequence_number"]) for row in rows}


def lineage(table):
    """Each id's row id and last sequence number, on which tarn and DuckDB agree."""
    ours = by_id(scan(table, "--columns", LINEAGE))
    with duckdb_connection() as duck:
        duck.execute(f"select {LINEAGE} from iceberg_scan(?)", [str(table.folder)])
        assert by_id(duck.to_arrow_table().to_pylist()) == ours
    return ours


def delete_formats(table):
    return sorted(file.file_format.name for file in table.files() if file.content)


def test_a_data_file_has_one_vector_and_it_goes_with_the_file(table):
    table.run(
        "partition-by",
        "city",
        "schema",
        events([0]),
        *V3,
        "write",
        events([*range(31), 33]),
        "remove",
        "id = 30",
        "commit",
        "",
    )
    table.run("open", "", "remove", "id < 2", "commit", "", "remove", "id = 4", "commit", "")
    table.check(events([n for n in range(34) if n not in (0, 1, 4, 30, 31, 32)]))
    vectors = {file.partition[0]: file for file in table.files() if file.content}
    assert {city: file.record_count for city, file in vectors.items()} == {"c0": 2, "c1": 2}
    assert delete_formats(table) == ["PUFFIN"] * 2
    assert len(puffin_blobs(vectors["c0"].file_path)) == 2  # One of the two has since been replaced.
    assert (table.snapshot().summary["added-dvs"], table.snapshot().summary["removed-dvs"]) == ("1", "1")
    table.run("open", "cow", "remove", "city = 'c0' or id = 7", "commit", "")
    table.check(events([n for n in range(30) if n % 3 and n not in (1, 4, 7)]))
    assert delete_formats(table) == []


def test_a_vector_has_every_kind_of_container(table):
    rows = pa.table({"id": range(200_000), "odd": [n % 2 for n in range(200_000)]})
    table.create(rows, "", *V3)
    gone = "id = 5 or (id >= 70000 and id < 130000) or (id > 140000 and odd = 1)"
    table.run("open", "", "remove", gone, "commit", "")
    live = [n for n in range(200_000) if n != 5 and not 70_000 <= n < 130_000 and not (n > 140_000 and n % 2)]
    assert table.open().scan().to_arrow()["id"].to_pylist() == live
    assert lineage(table) == {n: (n, 1) for n in live}
    after_skipped_pages = scan(table, "--columns", LINEAGE, "--where", "id >= 199996 or id = 135000")
    assert by_id(after_skipped_pages) == {n: (n, 1) for n in (135_000, 199_996, 199_998)}


@pytest.mark.parametrize("mode", ["mor", "cow"])
def test_rows_keep_their_lineage(table, mode):
    table.create(events(range(6)), "", *V3)
    table.run(
        "open", mode, "write", events(range(6, 9)), "commit", "", "remove", "id = 1 or id = 6", "commit", ""
    )
    wanted = {n: (n, 1 if n < 6 else 2) for n in (0, 2, 3, 4, 5, 7, 8)}
    assert lineage(table) == wanted
    table.run("open", "", "schema", events([0], amount=pa.string()), "commit", "")
    table.check(events(wanted, amount=pa.string()))
    assert lineage(table) == wanted
    assert by_id(scan(table, "--columns", LINEAGE, "--where", "_row_id = 7")) == {7: (7, 2)}


def update(table, old_id, new_id):
    """Writes a new row, then the changed one with its row id, and with that one another new row."""
    row_ids = pa.array([by_id(scan(table, "--columns", LINEAGE))[old_id][0], None], pa.int64())
    changed = events([new_id, new_id + 1]).append_column("_row_id", row_ids)
    table.run(
        "open", "", "write", events([new_id + 2]), "remove", f"id = {old_id}", "write", changed, "commit", ""
    )


def test_an_updated_row_keeps_its_id(table):
    table.create(events(range(3)), "", *V3)
    update(table, 1, 10)
    table.check(events([0, 2, 10, 11, 12]))
    found = lineage(table)
    assert found == {0: (0, 1), 2: (2, 1), 10: (1, 2), 12: (3, 2), 11: (5, 2)}
    assert by_id(scan(table, "--columns", LINEAGE, "--where", "_row_id = 5")) == {11: (5, 2)}
    assert scan(table, "--where", "_row_id is null") == []


def test_a_column_may_be_named_as_a_hidden_one(tarn):
    flags = "--table", "db.t", "--key", "id", "--mode", "cow", "--set", "format-version=3"
    tarn.ingest([{"id": 1, "_row_id": "a"}, {"id": 2, "_row_id": "b"}], *flags)
    tarn.ingest([{"id": 2, "_row_id": "c"}], *flags)
    wanted = unordered([{"id": 1, "_row_id": "a"}, {"id": 2, "_row_id": "c"}])
    assert unordered(tarn.scan("db.t")) == unordered(pyiceberg_rows(tarn.warehouse, "db.t")) == wanted


def create_and_upgrade(table):
    """One position delete file for two data files, of which the first then gets a vector."""
    table.create(events(range(5)))
    table.run(
        "open", "", "write", events(range(5, 10)), "commit", "", "remove", "id = 0 or id = 5", "commit", ""
    )
    table.run("open", "", *V3, "remove", "id = 1", "commit", "")


def test_vectors_take_over_from_position_deletes(table):
    create_and_upgrade(table)
    table.check(events([2, 3, 4, 6, 7, 8, 9]))
    assert delete_formats(table) == ["PARQUET", "PUFFIN"]
    before = lineage(table)
    assert len({row_id for row_id, _ in before.values()}) == 7
    table.run("open", "", "remove", "id = 6", "commit", "")
    table.check(events([2, 3, 4, 7, 8, 9]))
    assert delete_formats(table) == ["PUFFIN"] * 2
    assert lineage(table) == {n: pair for n, pair in before.items() if n != 6}
    assert "has format-version 3, and cannot go back to 2" in table.run(
        "open", "", "set", "format-version=2", status=1
    )


@pytest.mark.parametrize("version", [1, 2])
def test_an_upgrade_gives_ids_to_the_rows_of_copied_manifests(table, version):
    table.create(events(range(9)), "city", "set", f"format-version={version}")
    table.run("open", "cow", *V3, "remove", "id = 1", "commit", "")
    before = lineage(table)
    assert len({row_id for row_id, _ in before.values()} - {None}) == 8
    table.run("open", "", "remove", "id = 0", "commit", "")
    table.check(events(range(2, 9)))
    assert lineage(table) == {n: before[n] for n in range(2, 9)}


def test_version_1_is_written_by_copying_and_can_be_upgraded(table):
    theirs = table.in_pyiceberg().create_table(
        "db.t", events([0]).schema, str(table.folder), properties={"format-version": "1"}
    )
    theirs.append(events(range(5)))
    table.take_over(theirs)
    wider = events(range(7)).append_column("note", pa.array([None] * 5 + ["new"] * 2))
    table.run("open", "", "schema", wider, "write", wider.slice(5), "remove", "id = 0", "commit", "")
    table.check(wider.slice(1))
    metadata = table.metadata()
    assert (metadata["format-version"], metadata["schema"]) == (1, metadata["schemas"][-1])
    assert delete_formats(table) == []
    assert "SET TBLPROPERTIES ('format-version' = '2')" in table.run("open", "mor", "commit", "", status=1)
    table.run("open", "mor", "set", "format-version=2", "remove", "id = 1", "commit", "")
    table.check(wider.slice(2))
    assert delete_formats(table) == ["PARQUET"]


# A type, its default in a schema's JSON, and that value as tarn scan prints it.
DEFAULTS = {
    "flag": ("boolean", True, True),
    "small": ("int", -7, -7),
    "big": ("long", 2**62 + 1, 2**62 + 1),
    "single": ("float", 0.5, 0.5),
    "real": ("double", 0.1, 0.1),
    "price": ("decimal(9, 2)", "14.20", "14.20"),
    "d": ("date", "1969-12-31", "1969-12-31"),
    "wall": ("timestamp", "2017-11-16T22:31:08.123456", "2017-11-16T22:31:08.123456"),
    "instant": ("timestamptz", "2017-11-16T22:31:08.123456+00:00", "2017-11-16T22:31:08.123456+00:00"),
    "text": ("string", '特"離', '特"離'),
    "blob": ("binary", "00ff", "00ff"),
}
INNER = {"id": 901, "name": "x", "type": "int", "required": False, "initial-default": 3}
NESTED_DEFAULTS = {
    "empty": ({"type": "struct", "fields": [INNER]}, {}, {"x": 3}),
    "items": (
        {"type": "list", "element-id": 902, "element": "int", "element-required": False},
        [1, None],
        [1, None],
    ),
    "pairs": (
        {
            "type": "map",
            "key-id": 903,
            "key": "string",
            "value-id": 904,
            "value": "long",
            "value-required": False,
        },
        {"keys": ["a"], "values": [5]},
        {"a": 5},
    ),
}


def add_defaults(table, defaults):
    """As the Java library would, since Spark 3.5 has no statement for it."""
    metadata = table.metadata()
    fields = metadata["schemas"][-1]["fields"]
    for number, (name, (kind, value, _)) in enumerate(defaults.items(), 800):
        fields.append(
            {
                "id": number,
                "name": name,
                "type": kind,
                "required": False,
                "initial-default": value,
                "write-default": value,
            }
        )
    table.rewrite_metadata(metadata | {"last-column-id": 999})
    return {name: printed for name, (_, _, printed) in defaults.items()}


def test_old_rows_have_the_initial_defaults(table):
    table.create(events([0, 1]), "", *V3)
    wanted = [row | add for add in [add_defaults(table, DEFAULTS)] for row in rows_of(events([0, 1]))]
    assert scan(table) == duckdb_rows(table.warehouse, table.name) == wanted
    assert scan(table, "--where", "small = -7 and text is not null") == wanted
    assert scan(table, "--where", "small is null") == []
    table.run("open", "cow", "remove", "id = 0", "commit", "")
    assert pq.read_table(table.files()[0].file_path)["small"].to_pylist() == [-7]
    assert scan(table) == pyiceberg_rows(table.warehouse, table.name) == wanted[1:]


def test_defaults_reach_into_structs_and_outlive_a_change_of_schema(table, tarn):
    point = pa.struct({"x": pa.int32()})
    rows = {
        "id": [0, 1],
        "point": pa.array([{"x": 1}, None], point),
        "path": pa.array([[{"x": 2}, None], None], pa.list_(point)),
    }
    table.run("schema", pa.table(rows), *V3, "write", pa.table(rows), "commit", "")
    metadata = table.metadata()
    _, in_struct, in_list = (field["type"] for field in metadata["schemas"][0]["fields"])
    in_struct["fields"].append(INNER | {"id": 700, "name": "y", "required": True})
    in_list["element"]["fields"].append(INNER | {"id": 701, "name": "y", "write-default": 4})
    table.rewrite_metadata(metadata)
    added = add_defaults(table, DEFAULTS | NESTED_DEFAULTS)
    wanted = [
        {"id": 0, "point": {"x": 1, "y": 3}, "path": [{"x": 2, "y": 3}, None]} | added,
        {"id": 1, "point": None, "path": None} | added,
    ]
    assert scan(table) == wanted
    message = {"id": 2, "later": 1, "path": [{"x": 5}], "small": None}
    tarn.ingest([message], "--warehouse", table.warehouse, "--table", table.name)
    assert scan(table)[-1] == added | message | {
        "point": None,
        "path": [{"x": 5, "y": 4}],
        "empty": {"x": None},
    }
    before, after = (schema["fields"] for schema in table.metadata()["schemas"])
    assert after[:-1] == before


def test_a_date_that_was_promoted_reads_as_a_timestamp(table):
    table.create(pa.table({"d": [date(1969, 12, 31), date(2024, 2, 29)]}), "day(d)", *V3)
    metadata = table.metadata()
    metadata["schemas"][0]["fields"][0]["type"] = "timestamp"
    table.rewrite_metadata(metadata)
    for day in ("1969-12-31", "2024-02-29"):
        assert scan(table, "--where", f"d = '{day} 00:00:00'") == [{"d": f"{day}T00:00:00.000000"}]


def sql(table, *statements):
    Tarn(table.scratch).run("sql", "--warehouse", table.warehouse, ";".join(statements))


@pytest.mark.parametrize("mode", ["merge-on-read", "copy-on-write"])
def test_sql_keeps_row_ids_through_an_upgrade_an_update_and_a_rename(table, mode):
    sql(
        table,
        "create database db",
        "create table db.old (id long, city string, amount long) tblproperties ('format-version' = '1')",
        "insert into db.old values (0, 'c0', 0), (1, 'c1', 10), (2, 'c2', 20), (3, 'c0', 30), (4, 'c1', 0)",
        "delete from db.old where id = 0",
        f"alter table db.old set tblproperties ('format-version' = '3', 'write.update.mode' = '{mode}')",
        "delete from db.old where id = 1",
    )
    before = lineage(Table(table.scratch, "old"))
    sql(table, "update db.old set amount = 40 where id = 4", "alter table db.old rename to db.t")
    table.check(events([2, 3, 4]))
    assert lineage(table) == before | {4: (before[4][0], 2)}
    assert delete_formats(table) == (["PUFFIN"] if mode == "merge-on-read" else [])


def test_sql_fills_in_write_defaults_and_does_not_copy_them(table):
    table.create(events([0]), "", *V3)
    added = add_defaults(table, DEFAULTS | NESTED_DEFAULTS)
    sql(
        table,
        "alter table db.t alter column small type bigint",
        "insert into db.t (id, city, amount) values (1, 'c1', 10)",
        "create table db.copy as select * from db.t",
    )
    copy = Table(table.scratch, "copy")
    old, new = (row | added for row in rows_of(events([0, 1])))
    assert scan(table) == scan(copy) == [old, new | {"empty": {"x": None}}]
    assert "-default" not in json.dumps(copy.metadata()["schemas"])


def with_column(kind, **members):
    field = {"id": 9, "name": "x", "type": kind, "required": False} | members
    return lambda metadata: metadata["schemas"][0]["fields"].append(field)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        *(
            pytest.param(with_column(kind), f"the type {kind} of the column x is not supported", id=kind)
            for kind in (
                "variant",
                "geometry(srid:4326)",
                "geography",
                "timestamp_ns",
                "timestamptz_ns",
                "unknown",
            )
        ),
        pytest.param(
            with_column("int", **{"write-default": "a"}),
            "the write-default of the column x is no int",
            id="bad default",
        ),
        pytest.param(
            lambda m: m.update({"format-version": 4}), "format-version 4 is not supported", id="version 4"
        ),
    ],
)
def test_what_tarn_lacks_is_refused_by_name(table, tarn, change, cause):
    table.create(events([0]), "", *V3)
    metadata = table.metadata()
    change(metadata)
    table.rewrite_metadata(metadata)
    assert cause in tarn.fails("scan", table.folder)


@pytest.mark.parametrize(
    ("pattern", "contents"),
    [
        pytest.param("metadata/snap-*", b"AGS1" + bytes(40), id="manifest list"),
        pytest.param("metadata/*-m0.avro", b"AGS1" + bytes(40), id="manifest"),
        pytest.param("data/*", b"PARE" + bytes(40) + b"PARE", id="data file"),
    ],
)
def test_encryption_is_refused_by_name(table, tarn, pattern, contents):
    table.create(events([0]), "", *V3)
    next(table.folder.glob(pattern)).write_bytes(contents)
    assert "encrypt" in tarn.fails("scan", table.folder).replace(str(table.folder), "")


def test_a_transform_of_several_columns_is_read_but_not_written(table):
    table.create(events(range(5)), "bucket(2, id)", *V3)
    metadata = table.metadata()
    [field] = metadata["partition-specs"][0]["fields"]
    field["source-ids"] = [field.pop("source-id"), 2]
    table.rewrite_metadata(metadata)
    assert [row["id"] for n in range(5) for row in scan(table, "--where", f"id = {n}")] == list(range(5))
    assert "transform that takes several columns" in table.run("open", "", "write", events([5]), status=1)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        pytest.param(lambda data: data[:30] + b"\xff" + data[31:], "its checksum is wrong", id="changed"),
        pytest.param(lambda data: data[:20], "it lies past the end of the file", id="cut short"),
    ],
)
def test_a_damaged_vector_is_named(table, tarn, damage, cause):
    table.create(events(range(5)), "", *V3)
    table.run("open", "", "remove", "id = 1", "commit", "")
    [path] = table.folder.glob("data/*.puffin")
    path.write_bytes(damage(path.read_bytes()))
    assert f"{path}: {cause}" in tarn.fails("scan", table.folder)


# Spark writes db.written with each of these properties in turn.
SPARK_SETTINGS = [
    {"write.parquet.compression-codec": codec, "write.parquet.page-version": pages}
    for codec, pages in [("snappy", "v1"), ("gzip", "v2"), ("zstd", "v2"), ("lz4", "v1"), ("lz4_raw", "v2")]
]
SPARK_VALUES = (
    "id, id % 2 = 0 flag, cast(id as int) small, id / 7 real, cast(id / 8 as decimal(30, 3)) huge,"
    " if(id % 5 = 0, null, concat('t', id)) text, array(id, null) items,"
    " timestamp_micros(id * 1001 - 5000) instant"
)


def prepare_for_spark(folder):
    tables = {name: Table(folder, name) for name in ("mor", "cow", "upgraded", "first", "defaults", "lz4")}
    for mode in ("mor", "cow"):
        tables[mode].create(events(range(9)), "city", *V3)
        tables[mode].run(
            "open", mode, "remove", "id = 0 or id = 1", "commit", "", "remove", "id = 3", "commit", ""
        )
        update(tables[mode], 2, 10)
    create_and_upgrade(tables["upgraded"])
    tables["lz4"].create(events(range(500)), "", "set", "write.parquet.compression-codec=lz4")
    tables["first"].create(events(range(9)), "city", *V1)
    tables["first"].run("open", "", "remove", "id = 1", "commit", "")
    tables["defaults"].run("schema", events([0]), *V3, "write", events([0]), "commit", "")
    add_defaults(tables["defaults"], DEFAULTS)
    Tarn(folder).ingest(
        [{"id": 1, "later": 1}], "--warehouse", tables["defaults"].warehouse, "--table", "db.defaults"
    )
    return tables


@pytest.fixture(scope="module")
def turns(tmp_path_factory):
    """Spark, then tarn, then Spark again. Gives the tables, and what each printed under a label."""
    folder = tmp_path_factory.mktemp("spark")
    tables, ours, sparks = prepare_for_spark(folder), {}, defaultdict(list)
    changed = ("mor", "cow", "upgraded")

    def run_spark(turn, names, *statements):
        for name in names:
            ours[f"{name} {turn}"] = scan(tables[name], "--columns", LINEAGE)
        reads = [f"select '{name} {turn}' label, {LINEAGE} from db.{name}" for name in names]
        for row in spark_sql(tables["mor"].warehouse, *reads, *statements):
            sparks[row.pop("label", None)].append(row)

    tables |= {name: Table(folder, name) for name in ("theirs", "written")}
    run_spark(
        "before",
        changed,
        *(f"delete from db.{name} where id = 6" for name in (*changed, "first")),
        *(f"update db.{name} set id = 20, amount = 200, city = 'c2' where id = 7" for name in changed),
        "select 'lz4' label, * from db.lz4",
        "insert into db.first values (9, 'c0', 90)",
        "select 'defaults' label, id, small, text, price from db.defaults",
        "create table db.theirs (id long, city string, amount long) partitioned by (city) tblproperties"
        " ('format-version' = '3', 'write.delete.mode' = 'merge-on-read',"
        " 'write.update.mode' = 'merge-on-read')",
        "insert into db.theirs select id, concat('c', id % 3), id * 10 from range(9)",
        "delete from db.theirs where id = 6",
        "update db.theirs set id = 20, amount = 200, city = 'c2' where id = 7",
        f"create table db.written as select {SPARK_VALUES} from range(0)",
        *(
            statement
            for settings in SPARK_SETTINGS
            for statement in (
                f"alter table db.written set tblproperties ({json.dumps(settings)[1:-1].replace(':', '=')})",
                f"insert into db.written select {SPARK_VALUES} from range(3000)",
            )
        ),
        "create table db.avro tblproperties ('write.format.default' = 'avro') as select 1 id",
        "create table db.orc tblproperties ('write.format.default' = 'orc') as select 1 id",
        f"insert overwrite directory '{folder}/int96' using parquet select {SPARK_VALUES} from range(3000)",
    )
    for name in (*changed, "theirs"):
        tables[name].run("open", "", "remove", "id = 4", "write", events([30]), "commit", "")
    run_spark(
        "after",
        (*changed, "theirs"),
        "call system.rewrite_data_files(table => 'db.mor', options => map('rewrite-all', 'true'))",
        "call system.rewrite_manifests('db.theirs')",
        "call system.expire_snapshots('db.theirs', timestamp '2999-01-01 00:00:00')",
    )
    return tables, ours, sparks


@pytest.mark.spark
@pytest.mark.parametrize(
    ("name", "live"),
    [
        ("mor", [5, 8, 10, 11, 12, 20, 30]),
        ("cow", [5, 8, 10, 11, 12, 20, 30]),
        ("upgraded", [2, 3, 8, 9, 20, 30]),
        ("theirs", [0, 1, 2, 3, 5, 8, 20, 30]),
    ],
)
def test_spark_and_tarn_take_turns(turns, name, live):
    tables, ours, sparks = turns
    before, after = by_id(sparks[f"{name} before"]), by_id(sparks[f"{name} after"])
    assert before == by_id(ours.get(f"{name} before", []))
    assert after == by_id(ours[f"{name} after"]) == by_id(scan(tables[name], "--columns", LINEAGE))
    assert len({row_id for row_id, _ in after.values()}) == len(live)
    if before:
        assert (after[8], after[20][0]) == (before[8], before[7][0])
    tables[name].run("open", "", "remove", "id = 8", "commit", "")
    tables[name].check(events([n for n in live if n != 8]))


@pytest.mark.spark
def test_spark_continues_version_1(turns):
    table = turns[0]["first"]
    table.run("open", "", "remove", "id = 0", "commit", "")
    table.check(events([2, 3, 4, 5, 7, 8, 9]))
    assert table.metadata()["format-version"] == 1


@pytest.mark.spark
def test_spark_finds_the_defaults_in_a_schema_that_tarn_wrote(turns):
    assert {"id": 0, "small": -7, "text": '特"離', "price": 14.2} in turns[2]["defaults"]


@pytest.mark.spark
def test_all_read_tarns_lz4(turns):
    table = turns[0]["lz4"]
    assert pq.read_metadata(table.files()[0].file_path).row_group(0).column(0).compression == "LZ4"
    assert turns[2]["lz4"] == rows_of(events(range(500)))
    table.check(events(range(500)))


@pytest.mark.spark
def test_sparks_codecs_and_encodings_are_read(turns):
    table = turns[0]["written"]
    chunks = [
        pq.read_metadata(file.file_path).row_group(0).column(c) for file in table.files() for c in range(8)
    ]
    assert {chunk.compression for chunk in chunks} >= {"SNAPPY", "GZIP", "ZSTD", "LZ4"}
    assert {"DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY"} <= {e for chunk in chunks for e in chunk.encodings}
    rows = scan(table)
    assert rows == rows[:3000] * len(SPARK_SETTINGS)
    assert unordered(rows) == unordered(pyiceberg_rows(table.warehouse, table.name))


@pytest.mark.spark
def test_sparks_int96_is_read_from_a_file_without_ids(turns):
    written = turns[0]["written"]
    [source] = Path(written.scratch, "int96").glob("*.parquet")
    assert pq.read_metadata(source).row_group(0).column(7).physical_type == "INT96"
    table = Table(written.scratch, "imported")
    table.create(
        pq.read_table(source, coerce_int96_timestamp_unit="us").cast(written.open().schema().as_arrow())
    )
    source.replace(table.files()[0].file_path)
    assert scan(table) == scan(written, "--limit", 3000)


@pytest.mark.spark
@pytest.mark.parametrize("name", ["avro", "orc"])
def test_other_file_formats_are_refused_by_name(turns, tarn, name):
    error = tarn.fails("scan", turns[0]["mor"].folder.with_name(name))
    assert f"is in the format {name.upper()}, and only Parquet is supported" in error
