"""tarn ingest --format hudi, judged by hudi-rs."""

import json
import random

import pytest

from cases import matches
from readers import open_hudi
from support.engines import hudi_rows, unordered
from support.hudi import HUDI, WRITE, base_files, by_id
from support.hudi_samples import as_stored, inherit
from support.messages import canal_change
from support.model import Model
from support.paths import ROOT
from support.program import write_jsonl

CASES = ROOT / "tests" / "cases"
KEYGEN = "org.apache.hudi.keygen"


def commits(tarn):
    return sorted(tarn.warehouse.glob("db/t/.hoodie/*.commit"))


@pytest.mark.parametrize("flags", ["", "--commit-messages 1", "--commit-messages 1 --mode mor"])
@pytest.mark.parametrize("name", sorted(p.name for p in CASES.iterdir() if p.is_dir()))
def test_case(tarn, name, flags):
    case = json.loads((CASES / name / "case.json").read_text(encoding="utf-8"))
    args = case["args"]
    source = CASES / name / "input.jsonl"
    tarn.run("ingest", "--from", source, "--decode", case["decode"], *args, *HUDI, *flags.split())
    for table, expected in case["tables"].items():
        rows = as_stored(hudi_rows(tarn.warehouse, table))
        assert len(rows) == len(expected["rows"])
        for wanted in as_stored(expected["rows"]):
            assert any(matches(row, wanted) for row in rows), f"no {wanted} among {rows}"
    if case["rejected"] or (tarn.warehouse / "tarn").exists():
        assert len(hudi_rows(tarn.warehouse, "tarn.rejected")) == case["rejected"]


@pytest.mark.parametrize("small_file_bytes", [0, 4000, 10**8])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("mode", ["cow", "mor"])
def test_random_changes_over_many_runs(tarn, mode, ordered, small_file_bytes):
    rng, model = random.Random(small_file_bytes), Model(ordered)
    flags = ["--decode", "debezium", "--key", "shop,id", "--partition-by", "part", "--mode", mode, *HUDI]
    flags += ["--order-by", "version"] * ordered + [
        "--set",
        f"hoodie.parquet.small.file.limit={small_file_bytes}",
    ]
    for _ in range(5):
        tarn.ingest(
            [model.change(rng) for _ in range(300)], *flags, "--commit-messages", rng.choice([31, 1000])
        )
        wanted = unordered(filter(None, model.rows.values()))
        assert unordered(hudi_rows(tarn.warehouse, "db.t")) == unordered(tarn.scan("db.t")) == wanted


def test_rows_written_before_the_commit_are_replaced_too(tarn):
    messages = [{"id": n % 30_000, "n": n, "pad": f"{n:0600}"} for n in range(70_000)]
    tarn.ingest(messages, "--table", "db.t", "--key", "id", "--memory", "64M", *HUDI)
    assert len(commits(tarn)) == len(base_files(tarn)) == 1
    assert sorted(row["n"] for row in hudi_rows(tarn.warehouse, "db.t")) == list(range(40_000, 70_000))


def test_copied_rows_keep_their_time_and_get_the_new_files_name(tarn):
    for rows in ([{"id": 1, "v": 1}, {"id": 2, "v": 1}], [{"id": 2, "v": 2}]):
        tarn.ingest(rows, "--table", "db.t", "--key", "id", *HUDI)
    first, second = (path.stem for path in commits(tarn))
    rows = by_id(open_hudi(tarn.warehouse / "db" / "t").to_pylist())
    assert [(row["_hoodie_record_key"], row["_hoodie_commit_time"]) for row in rows] == [
        ("1", first),
        ("2", second),
    ]
    assert {row["_hoodie_file_name"] for row in rows} == {
        path.name for path in base_files(tarn) if second in path.name
    }
    assert tarn.scan("db.t", "--since", first) == [{"id": 2, "v": 2}]


def test_cleaning_and_archival_keep_a_table_small(tarn):
    settings = ["hoodie.cleaner.commits.retained=2", "hoodie.keep.min.commits=4", "hoodie.keep.max.commits=6"]
    flags = ["--table", "db.t", "--key", "id", "--commit-messages", 1, *HUDI]
    messages = [{"id": n % 3, "n": n} for n in range(40)]
    for _ in range(2):
        tarn.ingest(messages, *flags, *(f"--set={setting}" for setting in settings))
    assert by_id(hudi_rows(tarn.warehouse, "db.t")) == by_id(messages[-3:])
    assert len(base_files(tarn)) == 3 and 4 <= len(commits(tarn)) <= 6
    assert by_id(tarn.scan("db.t", "--as-of", commits(tarn)[-2].stem)) == by_id(messages[-4:-1])
    assert "cleaned" in tarn.fails("scan", "db.t", "--as-of", commits(tarn)[0].stem)
    assert not any((tarn.warehouse / "db/t/.hoodie/.temp").iterdir())


def test_a_failed_write_is_rolled_back_before_the_next(tarn):
    flags = ["--table", "db.t", "--set", "hoodie.parquet.small.file.limit=0", *HUDI]
    for n in (1, 2):
        tarn.ingest([{"id": n}], *flags)
    commits(tarn)[-1].unlink()
    tarn.ingest([{"id": 3}], *flags)
    assert by_id(hudi_rows(tarn.warehouse, "db.t")) == [{"id": 1}, {"id": 3}]
    assert len(base_files(tarn)) == len(list(tarn.warehouse.glob("db/t/.hoodie/*.inflight"))) == 2


def test_types_and_names_come_back_in_a_later_run(tarn):
    types = {"id": "int", "a b": "time", "名": "datetime", "_hoodie_record_key": "text"}
    for n in (1, 2):
        row = {"id": n, "a b": "07:08:09", "名": "2024-05-06 07:08:09", "_hoodie_record_key": "mine"}
        done = tarn.ingest([canal_change("INSERT", row, mysqlType=types)], "--decode", "canal", *HUDI)
        assert "warning" not in done.stderr
    stored = {
        "a_x20b": "07:08:09.000000",
        "_x540D": "2024-05-06T07:08:09.000000+00:00",
        "_x5Fhoodie_record_key": "mine",
    }
    assert by_id(hudi_rows(tarn.warehouse, "db.t")) == [{"id": n} | stored for n in (1, 2)]


def test_a_renamed_key_stays_stored_as_it_was(tarn):
    rename = canal_change("ALTER", sql="alter table t rename column id to k, rename column v to w")
    tarn.ingest(
        [canal_change("INSERT", {"id": 1, "v": 1}, {"id": 2, "v": 2}), rename], "--decode", "canal", *HUDI
    )
    tarn.ingest([canal_change("UPDATE", {"k": 1, "w": 5}, pkNames=["k"])], "--decode", "canal", *HUDI)
    assert by_id(hudi_rows(tarn.warehouse, "db.t")) == [{"id": 1, "w": 5}, {"id": 2, "w": 2}]


def test_stored_names_never_clash(tarn):
    rename = canal_change("ALTER", sql="alter table t rename column p to old, rename column a to p")
    rows = [{"id": 1, "a": "A", "p": "P"}, {"id": 2, "p": "new", "old": "P", "x y": "1", "x_x20y": "2"}]
    for messages in ([canal_change("INSERT", rows[0]), rename], [canal_change("INSERT", rows[1])]):
        tarn.ingest(messages, "--decode", "canal", "--partition-by", "p", *HUDI)
    assert by_id(hudi_rows(tarn.warehouse, "db.t")) == [
        {"id": 1, "p_2": "A", "p": "P", "x_x20y": None, "x_x20y_2": None},
        {"id": 2, "p_2": "new", "p": "P", "x_x20y": "1", "x_x20y_2": "2"},
    ]


def test_record_keys_follow_their_columns_type(tarn):
    for text, kind in (("1.5", "decimal(5,1)"), ("2.25", "decimal(7,2)")):
        tarn.ingest(
            [canal_change("INSERT", {"id": text}, mysqlType={"id": kind})], "--decode", "canal", *HUDI
        )
    assert sorted(open_hudi(tarn.warehouse / "db" / "t")["_hoodie_record_key"].to_pylist()) == [
        "1.50",
        "2.25",
    ]


def undo_last_commit(tarn, ledger_before):
    """Leaves the table as a kill just before the commit point does."""
    last = commits(tarn)[-1]
    last.unlink()
    (last.parent / "tarn" / "ledger.json").write_text(json.dumps(ledger_before | {"next": last.stem}))


@pytest.mark.parametrize("is_new", [True, False])
def test_a_commit_that_did_not_land_leaves_no_schema(tarn, is_new):
    first = [] if is_new else [canal_change("INSERT", {"id": 1, "a": "x"})]
    rename = canal_change("ALTER", sql="alter table t rename column id to k, rename column a to b")
    tarn.ingest(first, "--decode", "canal", *HUDI)
    before = {} if is_new else json.loads((tarn.warehouse / "db/t/.hoodie/tarn/ledger.json").read_text())
    messages = [*first, canal_change("INSERT", {"id": 1, "a": "y"}), rename]
    tarn.ingest(messages, "--decode", "canal", *HUDI)
    undo_last_commit(tarn, before)
    tarn.ingest(messages, "--decode", "canal", *HUDI)
    assert hudi_rows(tarn.warehouse, "db.t") == [{"id": 1, "b": "y"}]


@pytest.mark.parametrize("was_killed", [False, True])
def test_positions_outlast_another_writers_archival(tarn, was_killed):
    command = ["ingest", "--from", write_jsonl(tarn.folder / "in", [{"id": 1}]), "--table", "db.t", *HUDI]
    tarn.run(*command)
    [ours] = commits(tarn)
    schema = json.loads(ours.read_text())["extraMetadata"]["schema"]
    for path in ours.parent.glob(f"{ours.stem}.*"):
        path.unlink()
    ours.with_stem("29990101000000000").write_text(json.dumps({"extraMetadata": {"schema": schema}}))
    if was_killed:
        (ours.parent / "tarn" / "ledger.json").write_text(json.dumps({"next": ours.stem}))
        assert "no longer tells whether that landed" in tarn.fails(*command)
    else:
        assert "committed" not in tarn.run(*command).stderr
    assert tarn.scan("db.t") == [{"id": 1}]


@pytest.mark.parametrize("plain", [False, True])
def test_partition_values_stay_inside_the_table(tarn, plain):
    values = ["..", "../x", "/etc", ".hoodie", "a/b", "a//", "é 😀", "", None]
    keys = ("hive_style_partitioning", "partitionpath.urlencode")
    flags = [f"--set=hoodie.datasource.write.{key}=false" for key in keys] * plain
    rows = [{"id": n, "p": value} for n, value in enumerate(values)]
    tarn.ingest(rows, "--table", "db.t", "--partition-by", "p", *flags, *HUDI)
    assert by_id(tarn.scan("db.t")) == rows
    assert (
        sorted(tarn.folder.rglob("*.parquet")) == base_files(tarn)
        and len(base_files(tarn)) == len(values) - 1
    )


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--partition-by", "v"], 1, "of type double"),
        (["--partition-by", "s.p"], 1, "within a struct"),
        (["--set", "hoodie.index.type=HBASE"], 2, "SIMPLE or BUCKET"),
        (["--set", "hoodie.index.type=BUCKET"], 2, "needs a key"),
        (["--set", "hoodie.table.cdc.enabled=true"], 2, "hoodie.table.cdc.enabled is not supported"),
        (["--set", f"{WRITE}.recordkey.field=nope"], 2, "names nope, which is no column"),
        (["--set", f"{WRITE}.partitionpath.field=id"], 2, "is empty in the table"),
        (["--set", f"{WRITE}.keygenerator.class={KEYGEN}.SimpleKeyGenerator"], 2, "and 0 partition columns"),
        (["--set", "hoodie.parquet.max.file.size=big"], 2, "a whole number above 0"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tarn, flags, status, cause):
    source = write_jsonl(tarn.folder / "in", [{"id": 1, "v": 0.5, "s": {"p": 1}}])
    assert cause in tarn.fails("ingest", "--from", source, "--table", "db.t", *flags, *HUDI, status=status)
    assert not base_files(tarn)


def test_a_tables_key_cannot_change(tarn):
    tarn.ingest([{"id": 1, "v": 1}], "--table", "db.t", "--key", "id", *HUDI)
    source = write_jsonl(tarn.folder / "in", [{"id": 2, "v": 1}])
    assert "record key is id" in tarn.fails(
        "ingest", "--from", source, "--table", "db.t", "--key", "v", *HUDI, status=2
    )


@pytest.mark.parametrize(
    ("name", "key", "column"),
    [
        ("v6_nonpartitioned", "id", "longField"),
        ("v8_simplekeygen_nonhivestyle", "id", "longField"),
        ("v8_complexkeygen_hivestyle", "id,name", "longField"),
        ("v9_txns_simple_meta", "txn_id", "txn_ts"),
    ],
)
def test_sparks_sample_tables_are_continued(tarn, shared_data, name, key, column):
    inherit(tarn, shared_data, f"cow/{name}")
    before = open_hudi(tarn.warehouse / "db" / "t").to_pylist()
    kept = [*key.split(","), "byteField", "shortField", "region"]
    change = {k: v for k, v in before[0].items() if k in kept} | {column: 7}
    tarn.ingest([change], "--table", "db.t", "--key", key, *HUDI)
    after = {row["_hoodie_record_key"]: row for row in open_hudi(tarn.warehouse / "db" / "t").to_pylist()}
    changed = after.pop(before[0]["_hoodie_record_key"])
    assert (changed[column], changed["_hoodie_partition_path"]) == (7, before[0]["_hoodie_partition_path"])
    for row in (*before, *after.values()):
        del row["_hoodie_file_name"]
    assert after == {row["_hoodie_record_key"]: row for row in before[1:]}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cow/v6_timebasedkeygen_nonhivestyle", "TimestampBasedKeyGenerator"),
        ("cow/v6_simplekeygen_hivestyle_no_metafields", "hoodie.populate.meta.fields"),
    ],
)
def test_other_sample_tables_are_refused(tarn, shared_data, name, cause):
    inherit(tarn, shared_data, name)
    assert cause in tarn.fails(
        "ingest", "--from", write_jsonl(tarn.folder / "in", [{"id": 1}]), "--table", "db.t", *HUDI
    )


def test_made_up_keys_are_unique_and_outlast_packing(tarn):
    for run in (range(70_000), range(3)):
        tarn.ingest([{"n": n} for n in run], "--table", "db.t", *HUDI)
    table = open_hudi(tarn.warehouse / "db" / "t")
    keys = table["_hoodie_record_key"].to_pylist()
    assert keys == table["_hoodie_commit_seqno"].to_pylist() and len(set(keys)) == 70_003
