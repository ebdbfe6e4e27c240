"""Compaction of Iceberg tables, on demand and within an ingest, as other engines see it."""

import json
import signal
import subprocess
import threading
import time
import uuid
from random import Random

import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFileContent, FileFormat

from support.engines import duckdb_rows, pyiceberg_table, unordered
from support.iceberg import Table, add_equality_deletes, add_file, add_position_delete, events
from support.program import write_jsonl
from support.server import wait_for
from support.spark_dialogue import Spark, SparkError
from support.statements import assert_all_read, sql

WRITINGS = {
    "deletes": (),
    "vectors": ("--set", "format-version=3"),
    "rewrites": ("--mode", "cow"),
}


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path)


def compact(tarn, table, *flags):
    command = ["maintain", table.name, "--warehouse", table.warehouse, "--only", "compact", "--json"]
    return json.loads(tarn.run(*command, *flags).stdout)


def appends(*batches):
    return [word for rows in batches for word in ("write", rows, "commit", "")]


def summaries(tarn, name="db.t"):
    return [snapshot.summary for snapshot in pyiceberg_table(tarn.warehouse, name).snapshots()]


def compactions(tarn, name="db.t"):
    return sum(summary.operation.value == "replace" for summary in summaries(tarn, name))


def live_files(tarn, name="db.t"):
    newest = pyiceberg_table(tarn.warehouse, name).current_snapshot().summary
    return int(newest["total-data-files"]) + int(newest["total-delete-files"])


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_partition_is_left_with_one_file(tarn, table, version):
    table.create(events(range(6)), "city", "set", f"format-version={version}")
    table.run(
        "open", "", *appends(events(range(6, 12)), events([12])), "remove", "id = 1 or id = 6", "commit", ""
    )
    lineage = ["--warehouse", table.warehouse, "--columns", "id,_row_id,_last_updated_sequence_number"]
    before = tarn.scan(table.name, *lineage) if version == 3 else []
    compact(tarn, table)
    table.check(events([0, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12]))
    assert sorted(file.partition[0] for file in table.files()) == ["c0", "c1", "c2"]
    assert table.operations()[-1] == "replace"
    assert table.snapshot().summary["tarn.state"] == "first"
    if version == 3:
        assert unordered(tarn.scan(table.name, *lineage)) == unordered(before)
    newest = table.newest_version()
    compact(tarn, table)
    assert table.newest_version() == newest


def test_files_of_earlier_specs_and_schemas_and_imported_ones(tarn, table):
    narrow = {"id": pa.int32(), "amount": pa.int32()}
    table.create(events([0], **narrow), "")
    imported = table.scratch / "imported.parquet"
    pq.write_table(events([1, 2], **narrow), imported)
    theirs = table.in_pyiceberg()
    theirs.add_files([str(imported)])
    table.take_over(theirs)
    changes = ["ALTER COLUMN amount TYPE bigint", "RENAME COLUMN city TO town", "ADD PARTITION FIELD town"]
    script = [f"ALTER TABLE db.t {change}" for change in changes]
    script += [f"INSERT INTO db.t VALUES ({n}, 'c0', {n * 10})" for n in (3, 6)]
    tarn.run("sql", "--warehouse", table.warehouse, ";".join(script))
    compact(tarn, table)
    table.check(events([0, 1, 2, 3, 6]).rename_columns(["id", "town", "amount"]))
    assert sorted((file.spec_id, file.record_count) for file in table.files()) == [(0, 3), (1, 2)]


@pytest.mark.parametrize("version", [2, 3])
def test_equality_deletes_become_positions(tarn, table, version):
    """The file is too large to be rewritten for two rows. PyIceberg reads no table with equality deletes."""
    rows = events(range(0, 900, 3))
    random = Random(1)
    rows = rows.append_column("ballast", pa.array([random.randbytes(120_000) for _ in range(len(rows))]))
    table.create(rows, "city")
    add_equality_deletes(table, pa.table({"id": [3, 6]}), "c0")
    table.run("open", "", "set", f"format-version={version}", "commit", "")
    compact(tarn, table)
    ids = table.open().scan(selected_fields=("id",)).to_arrow()["id"].to_pylist()
    assert ids == [0, *range(9, 900, 3)]
    assert sorted((file.content, file.record_count) for file in table.files()) == [
        (DataFileContent.DATA, 300),
        (DataFileContent.POSITION_DELETES, 2),
    ]
    # Spark's rewrite_data_files would miss the new positions in a "replace".
    assert table.operations()[-1] == "delete"


@pytest.mark.parametrize(
    ("kind", "city", "is_merged"),
    [(FileFormat.PARQUET, "c1", True), (FileFormat.PARQUET, "c2", False), (FileFormat.ORC, "c1", False)],
    ids=["usual", "filed under another partition", "of a file that is never rewritten"],
)
def test_which_delete_files_are_merged(tarn, table, kind, city, is_merged):
    table.create(events([0]), "city")
    path = table.scratch / "theirs"
    (orc if kind == FileFormat.ORC else pq).write_table(events([1, 4, 7]), path)
    add_file(table, path, "c1", content=DataFileContent.DATA, file_format=kind, record_count=3)
    deletes = {str(add_position_delete(table, str(path), position, city)) for position in (0, 1)}
    taken = {file["path"] for file in compact(tarn, table, "--dry-run")["rewritten"]}
    assert taken & deletes == (deletes if is_merged else set())


def test_rows_take_the_sort_order_in_little_memory(tarn):
    random = Random(2)
    rows = [
        {"n": n, "rank": random.choice([None, *range(9)]), "word": random.randbytes(40).hex()}
        for n in range(60_000)
    ]
    tarn.ingest(rows, "--table", "db.t", "--commit-messages", 20_000)
    sql(tarn, "ALTER TABLE db.t WRITE ORDERED BY rank DESC NULLS FIRST, truncate(1, word)")
    tarn.run("maintain", "db.t", "--memory", "64M")
    [task] = pyiceberg_table(tarn.warehouse, "db.t").scan().plan_files()
    rows.sort(key=lambda row: (-99 if row["rank"] is None else -row["rank"], row["word"][0]))
    assert pq.read_table(task.file.file_path).to_pylist() == rows
    assert task.file.sort_order_id == 1


def upserts(count, keys, seed=0):
    random = Random(seed)
    return [{"id": n if n < keys else random.randrange(keys), "rev": n} for n in range(count)]


def newest(rows):
    return {row["id"]: row for row in rows}.values()


@pytest.mark.parametrize("writing", WRITINGS)
def test_an_ingest_compacts_as_it_goes(tarn, writing):
    rows = upserts(1500, 1000)
    done = tarn.ingest(rows, "--table", "db.t", "--key", "id", "--commit-messages", 25, *WRITINGS[writing])
    assert "warning" not in done.stderr
    assert_all_read(tarn, "db.t", newest(rows))
    assert compactions(tarn) >= 2 and live_files(tarn) < 45


def test_updates_follow_rows_that_were_sorted_meanwhile(tarn):
    rows = upserts(60_000, 30_000)
    flags = ["--table", "db.t", "--key", "id", "--commit-messages", 2000]
    tarn.ingest(rows[:10], *flags)
    sql(tarn, "ALTER TABLE db.t WRITE ORDERED BY bucket(50, id), rev DESC")
    tarn.ingest(rows, *flags)
    assert compactions(tarn) > 0
    assert unordered(duckdb_rows(tarn.warehouse, "db.t")) == unordered(newest(rows))


def test_short_runs_compact_their_tables_and_the_dead_letters(tarn):
    for n in range(12):
        assert n != 11 or (live_files(tarn), compactions(tarn)) == (11, 0)
        tarn.ingest([{"n": n}, f"broken {n}"], "--table", "db.t")
    assert (live_files(tarn), live_files(tarn, "tarn.rejected")) == (1, 1)
    assert "0 changes" in tarn.ingest([{"n": 11}, "broken 11"], "--table", "db.t").stderr
    assert_all_read(tarn, "db.t", [{"n": n} for n in range(12)])
    assert len(duckdb_rows(tarn.warehouse, "tarn.rejected")) == 12


def test_a_delete_is_remembered_through_compaction(tarn):
    flags = ["--decode", "maxwell", "--key", "id", "--order-by", "rev", "--commit-messages", 1]

    def change(kind, key, rev):
        return {"database": "db", "table": "t", "type": kind, "ts": 1, "data": {"id": key, "rev": rev}}

    tarn.ingest(
        [change("insert", 0, 1), change("delete", 0, 5), *(change("insert", n, 1) for n in range(1, 15))],
        *flags,
    )
    assert compactions(tarn) == 1
    tarn.ingest([change("insert", 0, 4)], *flags)
    assert_all_read(tarn, "db.t", [{"id": n, "rev": 1} for n in range(1, 15)])


def test_a_property_switches_upkeep_off(tarn):
    tarn.ingest(upserts(14, 14), "--table", "db.t", "--commit-messages", 1, "--set", "tarn.upkeep=false")
    assert live_files(tarn) == 14
    refusal = tarn.fails(
        "ingest", "--from", "input.jsonl", "--table", "db.u", "--set", "tarn.upkeep=no", status=2
    )
    assert "true or false" in refusal


def test_a_failed_compaction_is_only_a_warning(tarn):
    flags = ["--table", "db.t", "--commit-messages", 1]
    tarn.ingest([{"n": 0}], *flags)
    [file] = tarn.warehouse.glob("db/t/data/*")
    sound = file.read_bytes()
    file.write_bytes(bytes(len(sound)))
    done = tarn.ingest([{"n": n} for n in range(1, 20)], *flags)
    [warning] = [line for line in done.stderr.splitlines() if "warning" in line]
    assert "db.t: compaction failed" in warning and file.name in warning
    file.write_bytes(sound)
    assert_all_read(tarn, "db.t", [{"n": n} for n in range(20)])
    assert len(list(tarn.warehouse.glob("db/t/data/*"))) == 20


@pytest.mark.parametrize(
    ("program", "stop"),
    [("ingest", signal.SIGKILL), ("ingest", signal.SIGTERM), ("maintain", signal.SIGKILL)],
)
def test_a_compaction_is_stopped(tarn, program, stop):
    """Once it has begun a file, and then a little later. The ingest has no new row to write."""
    random = Random(3)
    rows = [row | {"note": random.randbytes(200).hex()} for row in upserts(9000, 8000)]
    flags = ["--table", "db.t", "--key", "id", "--partition-by", "bucket(3, id)", "--commit-messages", 600]
    tarn.ingest(rows, *flags, "--set", "tarn.upkeep=false")
    sql(tarn, "ALTER TABLE db.t UNSET TBLPROPERTIES ('tarn.upkeep')")
    ingest = ["ingest", "--from", "input.jsonl", *flags]
    wanted = unordered(newest(rows))
    command = ingest if program == "ingest" else ["maintain", "db.t"]
    for delay_s in (0, 0.02):
        before = set(tarn.warehouse.glob("db/t/data/*/*"))
        process = tarn.start(*command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        while process.poll() is None and set(tarn.warehouse.glob("db/t/data/*/*")) <= before:
            pass
        time.sleep(delay_s)
        process.send_signal(stop)
        assert process.wait() in ((0, -stop) if stop == signal.SIGKILL else (0,))
        assert unordered(duckdb_rows(tarn.warehouse, "db.t")) == wanted
        if stop == signal.SIGTERM and not compactions(tarn):
            assert set(tarn.warehouse.glob("db/t/data/*/*")) == before
    rows += [{"id": n, "rev": -1, "note": ""} for n in range(0, 8000, 20)]
    write_jsonl(tarn.folder / "input.jsonl", rows)
    tarn.run(*ingest)
    assert compactions(tarn) > 0
    assert unordered(duckdb_rows(tarn.warehouse, "db.t")) == unordered(newest(rows))


class LiveTable:
    """An ingest that keeps updating the even keys of a table, so that the odd ones are for other writers."""

    KEYS = 600

    def __init__(self, tarn, broker, name, flags):
        self.tarn, self.name, self.topic = tarn, f"db.{name}", f"live-{uuid.uuid4()}"
        self.rows, self.random, self.sent = {}, Random(4), 0
        broker.create_topic(self.topic)
        self.producer = broker.producer({"linger.ms": 0})
        self.send(range(self.KEYS))
        self.log = tarn.folder / f"{name}.log"
        with self.log.open("wb") as log:
            self.process = tarn.start(
                "ingest", "--from", broker.url(self.topic), "--table", self.name, "--key", "id",
                "--commit-messages", 20, "--commit-interval", "100ms", *flags, stderr=log,
            )  # fmt: skip
        wait_for(lambda: self.log.read_text().count("committed") >= self.KEYS // 20, "the first rows")

    def send(self, keys):
        for key in keys:
            self.sent += 1
            self.rows[key] = {"id": key, "rev": self.sent}
            self.producer.produce(self.topic, json.dumps(self.rows[key]))
        self.producer.flush()

    def feed(self, enough):
        for _ in range(25):
            self.send(self.random.sample(range(0, self.KEYS, 2), 20))
            if enough.wait(0.15):
                return

    def meanwhile(self, work):
        enough = threading.Event()
        feeder = threading.Thread(target=self.feed, args=[enough])
        feeder.start()
        try:
            work()
        finally:
            enough.set()
            feeder.join()

    def change(self, run, turn):
        """Has `run` delete some odd keys, and update others."""
        gone, changed = 2 * turn + 1, 2 * turn + 21
        self.meanwhile(lambda: run(f"DELETE FROM {self.name} WHERE id % 40 = {gone}"))
        self.meanwhile(lambda: run(f"UPDATE {self.name} SET rev = -rev WHERE id % 40 = {changed}"))
        self.rows = {
            key: row | {"rev": -row["rev"]} if key % 40 == changed else row
            for key, row in self.rows.items()
            if key % 40 != gone
        }

    def finish(self):
        """The last update is of an odd key, whose row other writers have moved."""
        self.send([21])
        wait_for(lambda: self.rows[21] in self.tarn.scan(self.name), "the last row")
        self.process.terminate()
        assert self.process.wait() == 0 and "failed" not in self.log.read_text(), self.log.read_text()
        assert_all_read(self.tarn, self.name, self.rows.values())
        assert any(s["engine-name"] == "tarn" and s["tarn.state"] for s in summaries(self.tarn, self.name))


@pytest.mark.parametrize("writing", WRITINGS)
def test_statements_and_maintenance_beside_an_ingest(tarn, broker, writing):
    live = LiveTable(tarn, broker, "t", WRITINGS[writing])
    for turn in range(3):
        maintenance = tarn.start("maintain", "db.t", stdout=subprocess.DEVNULL)
        live.change(lambda statement: sql(tarn, statement), turn)
        assert maintenance.wait() == 0
    live.finish()


@pytest.mark.soak
@pytest.mark.spark
def test_spark_beside_an_ingest(tarn, broker):
    def insist(statement):
        """Spark gives up when a commit has touched its files. The feed ends soon, and so does that."""
        for tries_left in range(20, -1, -1):
            try:
                return spark.ask(statement)
            except SparkError as error:
                lost = ("conflict", "missing", "cannot commit", "commitfailed", "found new")
                if not tries_left or not any(word in str(error).lower() for word in lost):
                    raise

    with Spark(tarn.warehouse) as spark:
        for name in ("deletes", "vectors"):
            live = LiveTable(tarn, broker, name, WRITINGS[name])
            wait_for(lambda name=name: compactions(tarn, f"db.{name}"), "a compaction")
            calls = [
                "rewrite_position_delete_files(table => '{}', options => map('rewrite-all', 'true'))",
                "rewrite_data_files(table => '{}', options => map('rewrite-all', 'true'))",
            ]
            for turn, call in enumerate(calls):
                live.change(insist, turn)
                statement = f"CALL system.{call.format(live.name)}"
                live.meanwhile(lambda statement=statement: insist(statement))
            insist(f"CALL system.expire_snapshots('{live.name}', TIMESTAMP '2999-01-01')")
            for _ in range(15):
                live.send(live.random.sample(range(0, live.KEYS, 2), 20))
            live.finish()
            tarn.run("maintain", live.name)
            assert unordered(spark.ask(f"SELECT * FROM {live.name}")) == unordered(live.rows.values())
