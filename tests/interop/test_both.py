"""tarn ingest --format both, judged by PyIceberg, DuckDB and Spark on one side and hudi-rs on the other."""

import json
import random
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.conversions import from_bytes

from cases import case_fault, matches
from readers import open_hudi
from support.engines import duckdb_rows, hudi_rows, pyiceberg_rows, pyiceberg_table, spark_sql, unordered
from support.hudi import BUCKET, base_files, folder
from support.hudi_samples import as_stored, inherit
from support.messages import canal_change
from support.model import Model
from support.paths import ROOT, TARN
from support.program import write_jsonl

BOTH = ("--format", "both")
KEYED = ("--table", "db.t", "--key", "id")
CASES = ROOT / "tests" / "cases"
STORED_TYPES = {"time": "string", "uuid": "string"}


def mirror(tarn):
    return pyiceberg_table(tarn.warehouse, "db.t")


def planned(tarn, **scan):
    return [task.file for task in mirror(tarn).scan(**scan).plan_files()]


def assert_mirror_has(tarn, rows):
    assert unordered(pyiceberg_rows(tarn.warehouse, "db.t")) == unordered(rows)
    assert unordered(duckdb_rows(tarn.warehouse, "db.t")) == unordered(rows)
    assert unordered(tarn.scan("db.t")) == unordered(rows)


def assert_both_have(tarn, rows):
    assert_mirror_has(tarn, rows)
    assert unordered(hudi_rows(tarn.warehouse, "db.t")) == unordered(rows)


def assert_snapshots_are_whole(tarn):
    for snapshot in mirror(tarn).snapshots():
        assert all(Path(file.file_path).exists() for file in planned(tarn, snapshot_id=snapshot.snapshot_id))


def assert_no_spare_metadata(tarn):
    table, used = mirror(tarn), set()
    for snapshot in table.snapshots():
        used |= {
            snapshot.manifest_list,
            *(manifest.manifest_path for manifest in snapshot.manifests(table.io)),
        }
    assert {str(path) for path in folder(tarn).glob("metadata/*.avro")} == used


def without_mirror(tarn, run):
    """Leaves the table as a kill between Hudi's commit and Iceberg's does, or as Spark's commit does."""
    metadata, aside = folder(tarn) / "metadata", tarn.folder / "aside"
    metadata.rename(aside)
    run()
    assert not metadata.exists()
    aside.rename(metadata)


def without_id(field):
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct(map(without_id, kind))
    elif pa.types.is_list(kind):
        kind = pa.list_(without_id(kind.value_field))
    return pa.field(field.name, kind)


def rewrite(tarn, change, **options):
    """Replaces the table's files as another writer might have written them, and removes the mirror."""
    for path in base_files(tarn):
        table = pq.ParquetFile(path).read()
        bare = pa.Table.from_pylist(table.to_pylist(), pa.schema(map(without_id, table.schema)))
        pq.write_table(change(bare), path, store_schema=False, **options)
    shutil.rmtree(folder(tarn) / "metadata")


def restart(tarn):
    done = tarn.run("ingest", "--from", "-", "--decode", "canal", *BOTH)
    assert "warning" not in done.stderr and "committed" not in done.stderr


@pytest.mark.parametrize("flags", ["", "--commit-messages 1"])
@pytest.mark.parametrize("name", sorted(p.name for p in CASES.iterdir() if p.is_dir()))
def test_case(tarn, name, flags):
    copy = shutil.copytree(CASES / name, tarn.folder / "case")
    case = json.loads((copy / "case.json").read_text(encoding="utf-8"))
    for table in case["tables"].values():
        table["types"] = {k: STORED_TYPES.get(v, v) for k, v in table.get("types", {}).items()}
    (copy / "case.json").write_text(json.dumps(case))

    assert case_fault(str(TARN), copy, [*BOTH, *flags.split()], tarn.warehouse) is None
    for table, expected in case["tables"].items():
        rows = as_stored(hudi_rows(tarn.warehouse, table))
        assert len(rows) == len(expected["rows"])
        for wanted in as_stored(expected["rows"]):
            assert any(matches(row, wanted) for row in rows), f"no {wanted} among {rows}"
        if not flags:
            assert unordered(duckdb_rows(tarn.warehouse, table)) == unordered(tarn.scan(table))
    if case["rejected"]:
        assert len(hudi_rows(tarn.warehouse, "tarn.rejected")) == case["rejected"]


@pytest.mark.parametrize("index", [[], BUCKET], ids=["bloom", "bucket"])
def test_random_changes_over_many_runs(tarn, index):
    rng, model = random.Random(1), Model(False)
    flags = ["--decode", "debezium", "--key", "shop,id", "--commit-messages", 31]
    flags += index or ["--partition-by", "part"]
    for _ in range(3):
        tarn.ingest([model.change(rng) for _ in range(300)], *flags, *BOTH)
        assert_both_have(tarn, list(filter(None, model.rows.values())))
    assert_snapshots_are_whole(tarn)
    assert_no_spare_metadata(tarn)


def test_the_mirror_is_marked_and_maps_stored_names(tarn):
    tarn.ingest([{"id": 1, "a b": {"名": 2}}], *KEYED, *BOTH)
    table = mirror(tarn)
    assert table.properties["gc.enabled"] == "false"
    names = {field.field_id: field for field in table.name_mapping()}
    outer, inner = (table.schema().find_field(name).field_id for name in ("a b", "a b.名"))
    assert names[outer].names == ["a_x20b"]
    assert [(field.field_id, field.names) for field in names[outer].fields] == [(inner, ["_x540D"])]
    [commit] = folder(tarn).glob(".hoodie/*.commit")
    assert table.current_snapshot().summary["tarn.mirrored-version"] == commit.stem


COLUMNS = {
    "boolean": [True, False],
    "int": [7, -(2**31)],
    "long": [2**62, -1],
    "float": [0.5, -2.25],
    "double": [1e300, -0.5],
    "decimal(5,2)": ["1.50", "-300.25"],
    "decimal(30,2)": ["1000000000000000000000.50", "-1.00"],
    "date": ["2024-05-06", "1969-12-31"],
    "timestamp": ["2024-05-06T07:08:09.000001", "1969-12-31T23:59:59.999999"],
    "timestamptz": ["2024-05-06T07:08:09.000001Z", "1969-12-31T23:59:59.999999Z"],
    "string": ["é" * 40, "a"],
}


def test_metrics_are_those_of_a_plain_iceberg_table(tarn):
    rows = [{f"c{n}": [*values, None][row] for n, values in enumerate(COLUMNS.values())} for row in range(3)]
    flags = [f"--column=c{n} {kind}" for n, kind in enumerate(COLUMNS)]
    metrics = []
    for name in ("iceberg", "both"):
        tarn.ingest([row | {"s": {"n": 1}} for row in rows], f"--table=db.{name}", f"--format={name}", *flags)
        [task] = pyiceberg_table(tarn.warehouse, f"db.{name}").scan().plan_files()
        kinds = ("value_counts", "null_value_counts", "lower_bounds", "upper_bounds")
        metrics.append({kind: dict(getattr(task.file, kind)) for kind in kinds})
    assert len(metrics[0]["upper_bounds"]) == len(COLUMNS) + 1
    assert metrics[0] == metrics[1]


def test_bounds_span_row_groups(tarn):
    rows = [{"id": n, "late": n if n > 50_000 else None, "pad": f"{n:0600}"} for n in range(60_000)]
    tarn.ingest(rows, "--table", "db.t", "--column", "late long", "--memory", "64M", *BOTH)
    [file], late = planned(tarn), mirror(tarn).schema().find_field("late")
    assert len(file.split_offsets) == pq.ParquetFile(file.file_path).num_row_groups > 1
    bounds = [from_bytes(late.field_type, of[late.field_id]) for of in (file.lower_bounds, file.upper_bounds)]
    assert (bounds, file.null_value_counts[late.field_id]) == ([50_001, 59_999], 50_001)


def test_readers_prune_but_find_nan(tarn):
    flags = ["--table", "db.t", "--column", "v double", "--set", "hoodie.parquet.small.file.limit=0"]
    rows = [{"id": n, "v": v} for n, v in enumerate([1.0, 2.0, 3.0, "NaN", None, None])]
    tarn.ingest(rows, *flags, "--commit-messages", 2, *BOTH)
    assert [len(planned(tarn, row_filter=text)) for text in ("id >= 0", "id = 3", "v is null")] == [3, 1, 1]
    assert mirror(tarn).scan("v is nan").to_arrow()["id"].to_pylist() == [3]


@pytest.mark.parametrize(
    ("values", "partitions"),
    [
        (["a", "b/c d#?%41", "é", "x" * 200], [("a",), ("b/c d#?%41",), ("é",), ("x" * 200,)]),
        (["a", None], [("a",), (None,)]),
        (["a", ""], [("a",), ("",)]),
        (["a", "", None], [("a",), ()]),
    ],
    ids=["text", "null", "empty", "null and empty share a file"],
)
def test_partition_values_are_the_rows(tarn, values, partitions):
    rows = [{"id": n, "p": value} for n, value in enumerate(values)]
    tarn.ingest(rows, *KEYED, "--partition-by", "p", *BOTH)
    assert_mirror_has(tarn, rows)
    assert {tuple(file.partition) for file in planned(tarn)} == set(partitions)
    for row in rows:
        wanted = "p is null" if row["p"] is None else f"p = '{row['p']}'"
        assert mirror(tarn).scan(wanted).to_arrow().to_pylist() == [row]


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("spec", ["month(at)", "hour(at)", "bucket(3,id)", "day(at),truncate(2,name)"])
def test_transforms_partition_as_in_a_plain_iceberg_table(tarn, spec, has_ids):
    times = ["1969-12-31T23:59:59.999999", "2024-05-06T07:08:09.000000", "2024-05-06T07:50:00.000000", None]
    rows = [{"id": n, "at": times[n % 4], "name": f"{n % 3}é{n}"} for n in range(24)]
    flags = ["--partition-by", spec, "--column", "at timestamp"]
    tarn.ingest(rows, "--table", "db.plain", *flags)
    tarn.ingest(rows, *KEYED, *flags, *BOTH)
    if not has_ids:
        rewrite(tarn, lambda table: table)
        restart(tarn)
    assert_mirror_has(tarn, rows)
    plain = pyiceberg_table(tarn.warehouse, "db.plain")
    assert mirror(tarn).spec() == plain.spec()
    assert {(tuple(file.partition), file.record_count) for file in planned(tarn)} == {
        (tuple(task.file.partition), task.file.record_count) for task in plain.scan().plan_files()
    }


def test_renames_retypes_and_truncates_are_followed(tarn):
    rename = canal_change("ALTER", sql="alter table t rename column id to k, rename column a to c")
    swap = canal_change("ALTER", sql="alter table t rename column b to a, rename column c to b")
    steps = [
        (canal_change("INSERT", {"id": 1, "a": 1, "b": "x"}), [{"id": 1, "a": 1, "b": "x"}]),
        (rename, [{"k": 1, "c": 1, "b": "x"}]),
        (swap, [{"k": 1, "b": 1, "a": "x"}]),
        (
            canal_change("INSERT", {"k": 2, "b": "two", "a": "y", "new": 5}, pkNames=["k"]),
            [{"k": 1, "b": "1", "a": "x", "new": None}, {"k": 2, "b": "two", "a": "y", "new": 5}],
        ),
        (canal_change("TRUNCATE", sql="truncate table t"), []),
    ]
    for message, rows in steps:
        tarn.ingest([message], "--decode", "canal", *BOTH)
        assert_mirror_has(tarn, rows)
        assert [field.field_id for field in mirror(tarn).schema().fields][:3] == [1, 2, 3]
    assert_no_spare_metadata(tarn)


@pytest.mark.parametrize("retained", [1, 3])
def test_history_is_what_hudi_retains(tarn, retained):
    messages = [{"id": 0, "n": n} for n in range(25)]
    setting = f"--set=hoodie.cleaner.commits.retained={retained}"
    tarn.ingest(messages, *KEYED, "--commit-messages", 1, setting, *BOTH)
    table = mirror(tarn)
    history = [table.scan(snapshot_id=entry.snapshot_id).to_arrow().to_pylist() for entry in table.history()]
    assert history == [[message] for message in messages[-retained:]] and len(table.snapshots()) == retained
    assert_no_spare_metadata(tarn)
    assert len(list(folder(tarn).glob("metadata/*.json"))) == 11

    without_mirror(tarn, lambda: tarn.ingest([{"id": 0, "n": 99}], *KEYED, "--format", "hudi"))
    assert_snapshots_are_whole(tarn)


def test_a_restart_with_no_message_levels_a_mirror_that_is_behind(tarn):
    tarn.ingest([{"id": 1, "v": 1}, {"id": 2, "v": 1}], *KEYED, *BOTH)
    without_mirror(tarn, lambda: tarn.ingest([{"id": 2, "v": 2, "w": 3}], *KEYED, "--format", "hudi"))
    (folder(tarn) / "metadata" / "left-by-the-crash-m0.avro").touch()
    assert_mirror_has(tarn, [{"id": 1, "v": 1}, {"id": 2, "v": 1}])
    for _ in range(2):
        restart(tarn)
        assert_both_have(tarn, [{"id": 1, "v": 1, "w": None}, {"id": 2, "v": 2, "w": 3}])
        assert len(mirror(tarn).snapshots()) == 2
    assert_no_spare_metadata(tarn)


def test_a_restart_with_no_message_makes_the_mirror_of_a_first_commit(tarn):
    """A link to nowhere reads as an empty folder, and fails the first write, just after Hudi's commit."""
    folder(tarn).mkdir(parents=True)
    (folder(tarn) / "metadata").symlink_to(tarn.folder / "absent" / "metadata")
    cause = tarn.fails("ingest", "--from", "-", *KEYED, *BOTH, stdin='{"id": 1}\n')
    assert "the commit landed, but then: mirror db.t in Iceberg" in cause
    (folder(tarn) / "metadata").unlink()
    restart(tarn)
    assert_both_have(tarn, [{"id": 1}])


def test_snapshots_go_when_another_writer_cleans_their_files(tarn):
    tarn.ingest([{"id": 0, "n": n} for n in range(4)], *KEYED, "--commit-messages", 1, *BOTH)
    sorted(folder(tarn).glob("*.parquet"), key=lambda path: path.stem.rpartition("_")[2])[1].unlink()
    restart(tarn)
    assert_snapshots_are_whole(tarn)
    assert len(mirror(tarn).snapshots()) == 3


def test_a_hudi_table_gets_its_mirror_later_and_then_keeps_it(tarn):
    rows = [{"id": n, "p": "ab"[n % 2]} for n in range(5)]
    tarn.ingest(rows[:4], *KEYED, "--partition-by", "p", "--format", "hudi")
    assert not (folder(tarn) / "metadata").exists()
    assert "committed" not in tarn.ingest(rows[:4], *KEYED, *BOTH).stderr
    assert_both_have(tarn, rows[:4])
    tarn.ingest(rows, *KEYED, "--format", "hudi", "--location", folder(tarn))
    tarn.ingest([{"id": 9}], *KEYED, "--format", "hudi", "--location", tarn.folder / "namesake")
    assert_both_have(tarn, rows)


@pytest.mark.parametrize(
    ("name", "key", "column"),
    [
        ("v6_nonpartitioned", "id", "longField"),
        ("v6_simplekeygen_nonhivestyle_overwritetable", "id", "longField"),
        ("v8_complexkeygen_hivestyle", "id,name", "longField"),
        ("v9_txns_simple_meta", "txn_id", "txn_ts"),
    ],
)
def test_sparks_sample_tables_are_mirrored(tarn, shared_data, name, key, column):
    """Their files have no field ids."""
    inherit(tarn, shared_data, f"cow/{name}")
    first = open_hudi(folder(tarn)).to_pylist()[0]
    change = {k: v for k, v in first.items() if k in [*key.split(","), "byteField", "shortField", "region"]}
    # PyIceberg reads a null list or map of structs as an empty one.
    change |= {k: v for k, v in {"arrayField": [], "mapField": {}}.items() if k in first}
    tarn.ingest([change | {column: 7}], "--table", "db.t", "--key", key, *BOTH)
    rows = tarn.scan("db.t", "--format", "hudi")
    assert len(rows) == open_hudi(folder(tarn)).num_rows and 7 in [row[column] for row in rows]
    assert_mirror_has(tarn, rows)
    before = mirror(tarn).scan(snapshot_id=mirror(tarn).snapshots()[0].snapshot_id).to_arrow()
    assert before.num_rows == len(rows) and 7 not in before[column].to_pylist()


def test_a_table_elsewhere_leaves_its_namesakes_mirror_alone(tarn):
    flags = ["--table", "db.t", "--key", "id"]
    tarn.ingest([{"id": 1}], *flags, *BOTH)
    for n, location in ((2, "elsewhere"), (3, "warehouse/db/t2"), (4, "warehouse/db/t/")):
        tarn.ingest([{"id": n}], *flags, "--format", "hudi", "--location", location)
    assert sorted(row["id"] for row in tarn.scan("db.t", "--format", "iceberg")) == [1, 4]


def test_a_file_without_ids_or_statistics(tarn):
    rows = [{"id": n, "a b": {"c d": [n]}, "p": 5} for n in (1, 2)]
    tarn.ingest(rows, *KEYED, "--partition-by", "p", *BOTH)
    rewrite(tarn, lambda table: table, write_statistics=False)
    restart(tarn)
    assert_mirror_has(tarn, rows)
    [file] = planned(tarn, row_filter="id = 2")
    assert (tuple(file.partition), dict(file.null_value_counts), dict(file.lower_bounds)) == ((5,), {}, {})


def with_ids(table, **ids):
    fields = [
        f.with_metadata({"PARQUET:field_id": ids[f.name]}) if f.name in ids else f for f in table.schema
    ]
    return table.cast(pa.schema(fields))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: with_ids(table, id="2", v="1"), "that of its column id is not the table's"),
        (lambda table: with_ids(table, id="1"), "that of its column v is not the table's"),
        (
            lambda table: table.drop_columns("v").append_column("v", pa.array([1])),
            "v is of type long, which Iceberg cannot read as string",
        ),
    ],
    ids=["other ids", "some ids", "another type"],
)
def test_a_file_that_iceberg_would_misread_is_refused(tarn, change, cause):
    tarn.ingest([{"id": 1, "v": "1"}], *KEYED, *BOTH)
    rewrite(tarn, change)
    assert cause in tarn.run("ingest", "--from", "-", *KEYED, *BOTH, stdin='{"id": 2}\n', status=1).stderr
    assert not (folder(tarn) / "metadata").exists()


@pytest.mark.parametrize(
    ("before", "flags", "status", "cause"),
    [
        (None, [*BOTH, "--mode", "mor"], 2, "cannot have --mode mor"),
        (["--format", "hudi", "--mode", "mor"], BOTH, 1, "the Hudi table is merge-on-read"),
        (["--format", "iceberg"], BOTH, 1, "an Iceberg table with files of its own"),
        (BOTH, ["--format", "iceberg"], 1, "the read-only mirror of a Hudi table"),
    ],
    ids=["mor", "a merge-on-read table", "a plain Iceberg table", "Iceberg into a mirror"],
)
def test_refusals(tarn, before, flags, status, cause):
    if before:
        tarn.ingest([{"id": 1}], *KEYED, *before)
    files = sorted(tarn.warehouse.glob("db/**/*"))
    source = write_jsonl(tarn.folder / "in", [{"id": 2}])
    assert cause in tarn.fails("ingest", "--from", source, *KEYED, *flags, status=status)
    assert sorted(tarn.warehouse.glob("db/**/*")) == files


@pytest.mark.spark
def test_spark_reads_the_mirror(tarn):
    """Of tarn's files, of one with two partitions, and of one without field ids; then a write is undone."""
    at = "2024-05-06T07:08:09.123456"
    rows = [
        {"id": n, "p": p, "a b": f"{n}.75", "at": at, "tags": ["x"], "who": {"age": n}}
        for n, p in enumerate(["a", "b", "", None])
    ]
    flags = [
        *KEYED,
        "--partition-by",
        "p",
        "--column",
        "`a b` decimal(12,2)",
        "--column",
        "at timestamp",
        *BOTH,
    ]
    tarn.ingest(rows[:1], *flags)
    rewrite(tarn, lambda table: table)
    tarn.ingest(rows[1:], *flags, "--commit-messages", 1)
    read = spark_sql(
        tarn.warehouse,
        "select id, p, string(`a b`) as `a b`, at, tags, who from db.t order by id",
        "select id from db.t where p = 'a' or p is null order by id",
        "select count(*) as n from db.t.files",
        "insert into db.t (id, p, `a b`, at, tags, who) values (9, 'z', null, null, null, null)",
    )
    assert read == [*rows, {"id": 0}, {"id": 3}, {"n": 3}]
    restart(tarn)
    assert_mirror_has(tarn, rows)
