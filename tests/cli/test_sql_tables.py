"""The statements that make, change and show tables, judged by PyIceberg and DuckDB."""

import json
import shutil
import subprocess
from datetime import datetime, timedelta, timezone

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.memory import InMemoryCatalog

from support.engines import pyiceberg_rows, pyiceberg_table, unordered
from support.program import Tarn
from support.statements import assert_all_read, contents, load, refusal, sql

NESTED = (
    "create table db.t (id int not null, f float, d decimal(5,2), s struct<a: int, b: string>, "
    "l array<struct<x: int>>, m map<string, struct<y: int>>)"
)
ROW = {"id": 1, "f": 1.5, "d": "1.25", "s": {"a": 2, "b": "b"}, "l": [{"x": 3}], "m": {"k": {"y": 4}}}


def opened(tarn, name="db.t"):
    return pyiceberg_table(tarn.warehouse, name)


def snapshot_ids(tarn, name="db.t"):
    return [snapshot.snapshot_id for snapshot in opened(tarn, name).snapshots()]


def alter(tarn, *changes):
    sql(tarn, *(f"alter table db.t {change}" for change in changes))


def values(rows):
    return [tuple(row.values()) for row in rows]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_new_table_has_its_definition_and_no_snapshot(tarn, version):
    sql(
        tarn,
        r"create table t (id bigint not null comment 'it\'s', ts timestamp, s struct<c: string>) "
        "using iceberg partitioned by (days(ts), truncate(s.c, 2), bucket(4, id), city string) "
        f"comment 'hello' tblproperties ('format-version' = '{version}', a.b = 1)",
        "create table if not exists t (other int)",
    )
    table = opened(tarn, "default.t")
    assert (table.format_version, table.snapshots()) == (version, [])
    assert [str(field) for field in table.schema().fields] == [
        "1: id: required long (it's)",
        "2: ts: optional timestamptz",
        "3: s: optional struct<5: c: optional string>",
        "4: city: optional string",
    ]
    assert [str(field) for field in table.spec().fields] == [
        "1000: ts_day: day(2)",
        "1001: s.c_trunc: truncate[2](5)",
        "1002: id_bucket: bucket[4](1)",
        "1003: city: identity(4)",
    ]
    assert (table.properties["comment"], table.properties["a.b"]) == ("hello", "1")
    [shown] = sql(tarn, "show create table t")
    assert sql(tarn, "drop table t", shown["createtab_stmt"], "show create table t") == [shown]


def test_databases_and_listing(tarn):
    assert sql(tarn, "show databases", "show tables") == [{"namespace": "default"}]
    load(tarn, "shop.h", [{"id": 1}], "--format", "hudi")
    sql(
        tarn,
        "create schema `a b%s`",
        "create database if not exists shop",
        "use shop",
        "create table `T.x` (a int)",
    )
    assert values(sql(tarn, "show namespaces")) == [("a b%s",), ("default",), ("shop",)]
    assert sql(tarn, "show tables in shop") == [
        {"namespace": "shop", "tableName": name, "isTemporary": False} for name in ("T.x", "h")
    ]
    assert values(sql(tarn, "use database shop", "show tables like 'z|t*'", "show columns in h")) == [
        ("shop", "T.x", False),
        ("id",),
    ]
    assert "shop.h is a Hudi table" in refusal(tarn, "drop database shop cascade")
    shutil.rmtree(tarn.warehouse / "shop" / "h")
    sql(tarn, "drop database shop cascade", "drop namespace `a b%s`", "drop database if exists shop")
    assert [path.name for path in tarn.warehouse.iterdir()] == ["_tarn"]


# The changes, and what the stored row then reads as.
EVOLUTIONS = {
    "add": (
        ["add columns (z int first, s.c string comment 'c' after a, l.element.w int, m.value.w int)"],
        {
            "z": None,
            **ROW,
            "s": {"a": 2, "c": None, "b": "b"},
            "l": [{"x": 3, "w": None}],
            "m": {"k": {"y": 4, "w": None}},
        },
    ),
    "drop": (
        ["drop columns (f, s.a)", "drop column if exists nothing"],
        {k: v for k, v in ROW.items() if k != "f"} | {"s": {"b": "b"}},
    ),
    "add under a dropped name": (
        ["drop column s.a", "add column s.a int", "drop column m", "add column m int"],
        ROW | {"s": {"b": "b", "a": None}, "m": None},
    ),
    "rename": (
        [
            "rename column s.a to c",
            "rename column s.b to a",
            "rename column l.element.x to z",
            "rename column M.value.y to Y",
        ],
        ROW | {"s": {"c": 2, "a": "b"}, "l": [{"z": 3}], "m": {"k": {"Y": 4}}},
    ),
    "reorder": (
        ["alter column id after d", "change column m first", "alter s.a after b"],
        {k: ROW[k] for k in ("m", "f", "d", "id", "s", "l")} | {"s": {"b": "b", "a": 2}},
    ),
    "widen": (
        [
            "alter column id type bigint",
            "alter column f type double",
            "change d d decimal(20,2)",
            "alter column m.value.y type long",
        ],
        ROW,
    ),
}


@pytest.mark.parametrize(
    ("name", "version"), [*((name, 2) for name in EVOLUTIONS), ("add", 1), ("rename", 3)]
)
def test_schema_evolution_changes_only_metadata(tarn, name, version):
    changes, expected = EVOLUTIONS[name]
    sql(tarn, f"{NESTED} tblproperties ('format-version' = '{version}')")
    load(tarn, "db.t", [ROW])
    snapshots = snapshot_ids(tarn)
    alter(tarn, *changes)
    assert_all_read(tarn, "db.t", [expected])
    assert json.dumps(tarn.scan("db.t")) == json.dumps([expected])
    assert snapshot_ids(tarn) == snapshots
    assert tarn.scan("db.t", "--as-of", snapshots[0]) == [ROW]


def test_types_comments_and_properties(tarn):
    sql(tarn, f"{NESTED} tblproperties ('write.metadata.metrics.column.f' = 'full', gone = 'x')")
    alter(
        tarn,
        "alter id drop not null",
        "alter column id type bigint",
        "alter column s.a comment 'inner'",
        "rename column f to g",
        "unset tblproperties if exists ('gone', 'never')",
        "set tblproperties (k = 'v')",
    )
    sql(tarn, "comment on table db.t is 'all'", "comment on column db.t.id is 'one'")
    table = opened(tarn)
    assert str(table.schema().find_field("id")) == "1: id: optional long (one)"
    assert table.schema().find_field("s.a").doc == "inner"
    mine = {k: v for k, v in table.properties.items() if "metrics" in k or not k.startswith("write.")}
    assert mine == {"write.metadata.metrics.column.g": "full", "k": "v", "comment": "all"}


def test_a_name_mapping_never_brings_dropped_values_back(tarn, tmp_path):
    pq.write_table(pa.table({"a": [1], "b": [2]}), tmp_path / "plain.parquet")
    catalog = InMemoryCatalog("other", warehouse=str(tarn.warehouse))
    catalog.create_namespace("db")
    table = catalog.create_table("db.t", pa.schema({"a": pa.int64(), "b": pa.int64()}))
    table.add_files([str(tmp_path / "plain.parquet")])
    shutil.copy(table.metadata_location, tarn.warehouse / "db/t/metadata/v1.metadata.json")
    alter(tarn, "drop column a", "add column a bigint", "rename column b to c", "add column b bigint")
    assert_all_read(tarn, "db.t", [{"c": 2, "a": None, "b": None}])
    sql(tarn, "alter table db.t rename to u")
    assert_all_read(tarn, "db.u", [{"c": 2, "a": None, "b": None}])
    sql(tarn, "drop table db.u purge")
    assert (tmp_path / "plain.parquet").exists()


@pytest.mark.parametrize(
    ("change", "differences"),
    [
        ("id type string", {"id": "1"}),
        ("id type double", {"id": 1.0}),
        ("d type decimal(9,4)", {"d": "1.2500"}),
        ("l.element.x type string", {"l": [{"x": "3"}]}),
    ],
)
def test_a_lossless_retype_rewrites_the_table_and_says_so(tarn, change, differences):
    sql(tarn, NESTED)
    load(tarn, "db.t", [ROW | {"f": 0.5}], "--key", "id")
    load(tarn, "db.t", [ROW], "--key", "id")
    before = snapshot_ids(tarn)[-1]
    assert "rewrote db.t" in tarn.run("sql", f"alter table db.t alter column {change}").stderr
    assert_all_read(tarn, "db.t", [ROW | differences])
    assert tarn.scan("db.t", "--as-of", before) == [ROW]
    assert "before a column was rewritten" in refusal(
        tarn, f"call system.rollback_to_snapshot('db.t', {before})"
    )


@pytest.mark.parametrize(
    ("version", "fields"),
    [
        (
            1,
            [
                "1000: ts_month: void(2)",
                "1001: id_bucket_4: void(1)",
                "1002: d: day(2)",
                "1003: id_bucket_4_again: bucket[4](1)",
            ],
        ),
        (2, ["1002: d: day(2)", "1001: id_bucket_4: bucket[4](1)"]),
    ],
)
def test_each_partition_layout_keeps_its_files(tarn, version, fields):
    rows = [{"id": n, "ts": f"{2008 + n // 2}-0{1 + n}-02T03:04:05.000000+00:00"} for n in range(4)]
    sql(
        tarn,
        f"create table db.t (id int, ts timestamp) partitioned by (month(ts)) "
        f"tblproperties ('format-version' = '{version}')",
    )
    load(tarn, "db.t", rows[:2])
    alter(
        tarn,
        "add partition field bucket(4, id)",
        "replace partition field ts_month with day(ts) as d",
        "drop partition field bucket(id, 4)",
        "add partition field bucket(4, id)" + (" as id_bucket_4_again" if version == 1 else ""),
    )
    load(tarn, "db.t", rows[2:])
    table = opened(tarn)
    assert [str(field) for field in table.spec().fields] == fields
    assert_all_read(tarn, "db.t", rows)
    assert [task.file.spec_id for task in table.scan("ts < '2008-02-01T00:00:00+00:00'").plan_files()] == [0]


def test_a_default_follows_its_columns_type(tarn):
    sql(tarn, "create table db.t (id int, n int) tblproperties ('format-version' = '3')")
    path = tarn.warehouse / "db/t/metadata/v1.metadata.json"
    metadata = json.loads(path.read_text())
    metadata["schemas"][0]["fields"][1] |= {"initial-default": 7, "write-default": 8}
    path.write_text(json.dumps(metadata))
    alter(tarn, "alter column n type bigint", "alter column n type string")
    field = opened(tarn).schema().find_field("n")
    assert (field.initial_default, field.write_default) == ("7", "8")


def test_a_former_partition_column_can_be_dropped(tarn):
    sql(tarn, "create table db.t (id int, city string) partitioned by (city)")
    load(tarn, "db.t", [{"id": 1, "city": "a"}, {"id": 2, "city": "a"}], "--key", "id")
    alter(tarn, "drop partition field city", "drop column city")
    load(tarn, "db.t", [{"id": 2}, {"id": 3}], "--key", "id")
    # DuckDB 1.5.5 aborts on such a table.
    assert unordered(pyiceberg_rows(tarn.warehouse, "db.t")) == unordered([{"id": 1}, {"id": 2}, {"id": 3}])


def test_sort_orders(tarn):
    sql(tarn, NESTED)
    alter(tarn, "write ordered by id desc, truncate(2, s.b) nulls last")
    table = opened(tarn)
    assert [str(field) for field in table.sort_order().fields] == [
        "1 DESC NULLS LAST",
        "truncate[2](8) ASC NULLS LAST",
    ]
    assert table.properties["write.distribution-mode"] == "range"
    alter(tarn, "write unordered")
    assert opened(tarn).sort_order().order_id == 0
    alter(tarn, "write locally ordered by (id desc nulls last, truncate(s.b, 2) asc nulls last)")
    assert opened(tarn).sort_order().order_id == 1


def test_tags_branches_and_rollbacks(tarn):
    for number in range(3):
        load(tarn, "db.t", [{"n": number}])
    first, second, third = snapshot_ids(tarn)
    alter(
        tarn,
        f"create tag `v-1` as of version {first} retain 2 days",
        "create tag if not exists `v-1`",
        "create tag gone",
        "drop tag gone",
        "create branch b retain 1 hours with snapshot retention 3 snapshots 5 minutes",
        f"replace branch b as of version {second}",
        "drop branch if exists never",
        "create or replace tag last",
        "rename column n to m",
    )
    refs = {
        name: ref.model_dump(by_alias=False, exclude_none=True) for name, ref in opened(tarn).refs().items()
    }
    assert refs == {
        "main": {"snapshot_id": third, "snapshot_ref_type": "branch"},
        "last": {"snapshot_id": third, "snapshot_ref_type": "tag"},
        "v-1": {"snapshot_id": first, "snapshot_ref_type": "tag", "max_ref_age_ms": 172_800_000},
        "b": {
            "snapshot_id": second,
            "snapshot_ref_type": "branch",
            "max_ref_age_ms": 3_600_000,
            "min_snapshots_to_keep": 3,
            "max_snapshot_age_ms": 300_000,
        },
    }
    assert tarn.scan("db.t", "--as-of", "v-1") == [{"n": 0}]
    assert tarn.scan("db.t", "--as-of", "b") == [{"m": 0}, {"m": 1}]

    moves = sql(
        tarn,
        f"call lake.system.rollback_to_snapshot(snapshot_id => {first}, table => 'db.t')",
        "call system.set_current_snapshot(table => 'db.t', ref => 'last')",
        "call system.rollback_to_timestamp('db.t', timestamp '9999-01-01 00:00:00')",
        "use db",
        f"call system.set_current_snapshot('t', {second}L)",
    )
    assert values(moves) == [(third, first), (first, third), (third, third), (third, second)]
    history = opened(tarn).history()
    assert [entry.snapshot_id for entry in history] == [first, second, third, first, third, second]
    assert sorted(history, key=lambda entry: entry.timestamp_ms) == history
    assert_all_read(tarn, "db.t", [{"m": 0}, {"m": 1}])
    moment = datetime.fromtimestamp(0, timezone.utc) + timedelta(milliseconds=history[1].timestamp_ms)
    assert values(sql(tarn, f"call system.rollback_to_timestamp('db.t', '{moment}')")) == [(second, first)]
    assert "no ancestor" in refusal(tarn, f"call system.rollback_to_snapshot('db.t', {third})")


def with_history(tarn, version=2):
    """Makes db.t, and returns its rows at each snapshot."""
    sql(
        tarn,
        f"create table db.t (id int, v string) partitioned by (bucket(2, id)) "
        f"tblproperties ('format-version' = '{version}')",
    )
    rows, history = {}, []
    for v, numbers in (("a", range(8)), ("b", [1, 2]), ("c", [3, 9])):
        load(tarn, "db.t", [{"id": number, "v": v} for number in numbers], "--key", "id")
        rows |= {number: {"id": number, "v": v} for number in numbers}
        history.append(list(rows.values()))
    return history


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_renamed_table_owes_nothing_to_its_old_place(tarn, version):
    history = with_history(tarn, version)
    snapshots = snapshot_ids(tarn)
    sql(tarn, "alter table db.t rename to `o%s é`.u")
    assert list((tarn.warehouse / "db").iterdir()) == []
    sql(tarn, "create table db.t (other int)", "drop table db.t purge")
    name = "o%s é.u"
    assert_all_read(tarn, name, history[-1])
    for snapshot, rows in zip(snapshots, history, strict=True):
        assert unordered(opened(tarn, name).scan(snapshot_id=snapshot).to_arrow().to_pylist()) == unordered(
            rows
        )
    load(tarn, name, [{"id": 0, "v": "d"}], "--key", "id")
    assert_all_read(tarn, name, [{"id": 0, "v": "d"}, *history[-1][1:]])


@pytest.mark.parametrize("is_registered", [False, True], ids=["while copying", "before dropping"])
def test_a_rename_that_was_cut_short_is_finished_by_the_same_statement(tarn, tmp_path, is_registered):
    rows = with_history(tarn)[-1]
    old, new = tarn.warehouse / "db/t", tarn.warehouse / "db/u"
    shutil.copytree(old, tmp_path / "saved")
    sql(tarn, "alter table db.t rename to db.u")
    shutil.copytree(tmp_path / "saved", old)
    newest = old / "metadata/v4.metadata.json"
    marked = json.loads(newest.read_text())
    marked["properties"]["tarn.renaming-to"] = "db.u"
    marked["last-updated-ms"] = opened(tarn, "db.u").metadata.last_updated_ms
    newest.write_text(json.dumps(marked))
    if not is_registered:
        (new / "metadata/v1.metadata.json").unlink()
        next(new.glob("metadata/snap-*")).write_text("torn")
    assert_all_read(tarn, "db.t", rows)
    assert "ALTER TABLE db.t RENAME TO db.u" in refusal(tarn, "alter table db.t add column x int")
    sql(tarn, "alter table db.t rename to db.u")
    assert not old.exists()
    assert_all_read(tarn, "db.u", rows)


def test_a_rename_that_fails_leaves_the_table_in_use(tarn):
    rows = with_history(tarn)[-1]
    (tarn.warehouse / "db/u").mkdir()
    (tarn.warehouse / "db/u/data").write_text("in the way")
    assert "db/u/data" in tarn.fails("sql", "alter table db.t rename to u")
    alter(tarn, "add column x int")
    assert_all_read(tarn, "db.t", [row | {"x": None} for row in rows])


@pytest.mark.parametrize(
    ("link", "target"), [("u/data", "t/data"), ("u/metadata", "t/metadata"), ("t/data", "u/data")]
)
def test_a_rename_spares_files_that_links_give_both_names(tarn, link, target):
    rows = with_history(tarn)[-1]
    link, target = tarn.warehouse / "db" / link, tarn.warehouse / "db" / target
    (tarn.warehouse / "db/u").mkdir()
    if link.exists():
        link.rename(target)
    link.symlink_to(target)
    assert "already" in tarn.fails("sql", "alter table db.t rename to u")
    assert_all_read(tarn, "db.t", rows)


@pytest.mark.parametrize("within", ["", "/files"])
def test_a_data_path_in_the_tables_folder_moves_with_it(tarn, within):
    old, new = (f"{tarn.warehouse}/db/{name}{within}" for name in "tu")
    sql(tarn, f"create table db.t (id int) tblproperties ('write.data.path' = '{old}')")
    sql(tarn, "alter table db.t rename to u")
    assert opened(tarn, "db.u").properties["write.data.path"] == new


def test_drop_removes_only_what_is_the_tables_own(tarn, tmp_path):
    rows = with_history(tarn)[-1]
    copy = tarn.warehouse / "db/copy"
    shutil.copytree(tarn.warehouse / "db/t", copy)
    shutil.copytree(tarn.warehouse / "db/t", copy / "data/inner")
    (copy / "notes.txt").write_text("mine")
    (copy / "data/link").symlink_to(tarn.warehouse / "db/t/data")
    kept = contents(copy / "data/inner") | {copy / "notes.txt": 4}
    sql(tarn, "drop table db.copy purge", "drop table if exists db.copy")
    assert contents(copy) == kept
    assert_all_read(tarn, "db.t", rows)

    alter(tarn, "set tblproperties ('gc.enabled' = 'false')")
    assert "gc.enabled=false" in refusal(tarn, "drop table db.t purge")
    data = contents(tarn.warehouse / "db/t/data")
    sql(tarn, "drop table db.t")
    assert contents(tarn.warehouse / "db/t") == data


def test_racing_statements_all_land(tarn):
    sql(tarn, "create table db.t (id int)")
    scripts = [
        ";".join(f"alter table db.t add column c{racer}_{n} int" for n in range(8)) for racer in range(3)
    ]
    for racer in [tarn.start("sql", script, stderr=subprocess.PIPE) for script in scripts]:
        assert racer.communicate(timeout=60)[1] == b""
    assert sorted(field.field_id for field in opened(tarn).schema().fields) == list(range(1, 26))


def test_of_racing_creations_one_wins(tarn):
    racers = [tarn.start("sql", f"create table if not exists db.t as select {n} as n") for n in range(4)]
    assert [racer.wait(60) for racer in racers] == 4 * [0]
    assert len(pyiceberg_rows(tarn.warehouse, "db.t")) == len(list(tarn.warehouse.rglob("*.parquet"))) == 1


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    tarn = Tarn(tmp_path_factory.mktemp("shop"))
    sql(
        tarn,
        "create table t (id bigint not null, v string, n bigint, p int, o int, s struct<a: int>, "
        "m map<string,int>) partitioned by (p, bucket(2, id))",
        "alter table t write ordered by o",
        "create table empty (a int)",
        "create table forked (a int)",
    )
    load(tarn, "default.t", [{"id": 1, "v": "007", "n": 2**53 + 1, "p": 1}])
    load(tarn, "default.forked", [{"a": 1}])
    sql(tarn, "alter table t create tag x", "alter table forked create branch b")
    load(tarn, "default.h", [{"id": 1}], "--format", "hudi")
    load(tarn, "default.both", [{"id": 1}], "--format", "both")
    yield tarn
    tarn.close()


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("create table t (a int)", "a table default.t already"),
        ("create table h (a int)", "default.h is a Hudi table"),
        ("create table u (a int, A int)", "column 24: the table has the column A twice"),
        ("create table u (a int) using delta", "USING iceberg"),
        ("create table u (a int) partitioned by (day(a))", "days does not take the int column a"),
        ("create table u (a int) partitioned by (b)", "no column b (the columns are a)"),
        ("create table u (a int) partitioned by (bucket(0, a))", "buckets must be from 1"),
        ("create table u (a int) location '/elsewhere'", "another LOCATION is not supported"),
        ("create table u (a int) tblproperties ('write.format.default' = 'orc')", "orc is not supported"),
        ("create table u", "expected the table's columns"),
        ("create table `..`.u (a int)", "cannot name a database"),
        ("replace table u (a int)", "no table default.u"),
        ("create database default", "a database default already"),
        ("drop database default", "CASCADE"),
        ("use nowhere", "no database nowhere"),
        ("drop table u", "no table default.u"),
        ("drop table h", "default.h is a Hudi table"),
        ("drop table both", "default.both is a Hudi table"),
        ("alter table both add column x int", "default.both is a Hudi table"),
        ("alter table h rename to u", "default.h is a Hudi table"),
        ("alter table t rename to empty", "a table default.empty already"),
        ("alter table t rename to t", "a table default.t already"),
        ("alter table t add column V int", "a column v already"),
        ("alter table t add column x int not null", "cannot be NOT NULL"),
        ("alter table t add column v.x int", "v is not a struct"),
        ("alter table t add column x int after y", "no column y"),
        ("alter table t add column id_bucket int", "as a partition field is"),
        ("alter table t drop column p", "partitioned by it"),
        ("alter table t drop column o", "sorted by it"),
        ("alter table t drop column s.a", "s would hold nothing"),
        ("alter table t rename column v to n", "a column n already"),
        ("alter table t alter column m.key type int", "a map's key"),
        ("alter table t alter column v set not null", "cannot become NOT NULL"),
        ("alter table t alter column v after v", "after itself"),
        ("alter table t alter column n type int", "that type holds less"),
        ("alter table t alter column n type double", "it holds 9007199254740993"),
        ("alter table t alter column v type int", "it holds 007"),
        ("alter table t alter column p type string", "partitioned by it"),
        ("alter table t alter column s type string", "as a whole"),
        ("alter table forked alter column a type string", "the branch b"),
        ("alter table t add partition field p", "the partition field p already"),
        ("alter table t add partition field m.value", "more than one value"),
        ("alter table t drop partition field bucket(3, id)", "it has p, bucket(2, id)"),
        ("alter table t set tblproperties ('tarn.state' = 'x')", "reserved"),
        ("alter table t unset tblproperties ('tarn.state')", "reserved"),
        ("alter table t create branch x", "a tag or branch x already"),
        ("alter table t drop branch x", "x is not a branch"),
        ("alter table t drop branch main", "own branch"),
        ("alter table t replace tag y", "no tag y"),
        ("alter table t create tag y as of version 5", "no snapshot 5"),
        ("alter table empty create tag y", "has none yet"),
        ("alter table t frobnicate", "expected a change"),
        ("call system.rollback_to_snapshot('t')", "takes table and snapshot_id"),
        ("call system.rollback_to_timestamp('t', timestamp '2001-01-01')", "older than that"),
        ("call system.set_current_snapshot(table => 't', ref => 'y')", 'no tag or branch "y"'),
        ("call system.expire_snapshots('t')", "not supported"),
        ("insert into default.t.branch_b values (1)", "writing to a branch"),
        ("select * from t.tag_x version as of 1", "takes no AS OF"),
        ("select * from h version as of 'x'", "no tags or branches"),
        ("select * from nowhere.t", "no table nowhere.t"),
        ("describe t.entries", "no metadata table entries"),
        ("describe h.snapshots", "only an Iceberg table"),
    ],
)
def test_refusals_name_their_cause_and_change_nothing(shop, statement, cause):
    assert cause in refusal(shop, statement)


def test_names_that_a_query_may_read(shop):
    [snapshot] = snapshot_ids(shop, "default.t")
    path = shop.warehouse / "default/t"
    names = [
        "t.tag_x",
        "default.t.branch_main",
        f"t.snapshot_id_{snapshot}",
        f"t version as of '{snapshot}'",
        "t version as of 'x'",
        f"`{path}`",
        f"iceberg.`{path}`.tag_x",
        "t.SNAPSHOTS",
        f"default.t.data_files version as of {snapshot}",
        f"`{path}`.history",
    ]
    assert values(sql(shop, *(f"select count(*) from {name}" for name in names))) == len(names) * [(1,)]
    assert (
        sql(
            shop,
            "select * from empty.files",
            "select * from empty.partitions",
            "select * from t.delete_files",
        )
        == []
    )


@pytest.mark.parametrize("last_id", [2**31 - 201, 2**31 - 1])
def test_a_table_with_no_column_id_left_takes_rows_but_no_column(tarn, last_id):
    sql(tarn, "create table db.t (id int)")
    path = tarn.warehouse / "db/t/metadata/v1.metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"last-column-id": last_id}))
    cause = f"no id is left for the column x: the table's last-column-id is {last_id}"
    assert cause in refusal(tarn, "alter table db.t add column x int")
    assert cause in refusal(tarn, "create or replace table db.t (id int, x int)")
    flags = ("--from", "-", "--table", "db.t", "--on-error", "stop")
    assert cause in tarn.run("ingest", *flags, stdin='{"id": 1, "x": 2}', status=1).stderr
    load(tarn, "db.t", [{"id": 3}])
    assert tarn.scan("db.t") == [{"id": 3}]


def test_a_bound_that_is_shorter_than_its_fixed_column_is_shown_as_null(tarn):
    sql(tarn, "create table db.t (b binary)", "insert into db.t values (x'01'), (x'020304')")
    path = tarn.warehouse / "db/t/metadata/v2.metadata.json"
    path.write_text(path.read_text().replace('"binary"', '"fixed[3]"'))
    bounds = "readable_metrics.b.lower_bound is null, cast(readable_metrics.b.upper_bound as string)"
    assert values(sql(tarn, f"select {bounds} from db.t.files")) == [(True, "\2\3\4")]


@pytest.mark.parametrize(
    "key, value", [("current-schema-id", None), ("default-spec-id", "0"), ("default-spec-id", 2**32)]
)
def test_a_table_whose_ids_no_commit_could_assert_is_refused_as_damaged(tarn, key, value):
    sql(tarn, "create table db.t (id int)", "insert into db.t values (1)")
    path = tarn.warehouse / "db/t/metadata/v2.metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    assert f"{key} is missing or out of range" in refusal(tarn, "insert into db.t values (2)")
    assert tarn.scan("db.t") == [{"id": 1}]
