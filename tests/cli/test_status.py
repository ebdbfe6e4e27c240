"""tarn status, against what PyIceberg and the file system say."""

import json
import os
import time
from datetime import datetime

import pytest

from support.engines import pyiceberg_table
from support.statements import contents, load, sql


def status(tarn, *words, **options):
    tables = json.loads(tarn.run("status", "--json", *words, **options).stdout)["tables"]
    return {table["table"]: table for table in tables}


def pick(table, *members):
    return tuple(table[member] for member in members)


@pytest.mark.parametrize(
    ("flags", "counts"),
    [
        ([], ("iceberg", 5, 1, 2, 1)),
        (["--set", "format-version=3"], ("iceberg", 5, 1, 2, 1)),
        (["--mode", "cow"], ("iceberg", 5, 0, 2, 0)),
        (["--format", "hudi"], ("hudi", 5, 0, 1, 0)),
        (["--format", "hudi", "--mode", "mor"], ("hudi", 5, None, 2, 1)),
        (["--format", "both"], ("both", 5, 0, 1, 0)),
    ],
)
def test_a_table_is_counted_in_every_format(tarn, flags, counts):
    start = time.time()
    for messages in (
        [{"id": n, "v": n} for n in range(4)],
        [{"id": 3, "v": 0}, {"id": 4, "v": 0}, {"id": 5, "v": "x"}],
    ):
        tarn.ingest(messages, "--table", "db.t", "--key", "id", *flags)
    before = contents(tarn.warehouse)
    found = status(tarn, env={**os.environ, "TZ": "Asia/Shanghai"})
    table = found["db.t"]
    assert list(found) == ["db.t", "tarn.rejected"]
    assert pick(table, "format", "rows", "deleted_rows", "files", "change_files") == counts
    assert pick(table, "small_files", "snapshots", "rejects", "partitions") == (table["files"], 2, 1, [])
    assert start - 1 <= datetime.fromisoformat(table["last_commit"]).timestamp() <= time.time() + 1
    assert contents(tarn.warehouse) == before


def test_the_text_has_the_shares(tarn):
    load(tarn, "db.t", [{"id": n} for n in range(4)])
    sql(tarn, "delete from db.t where id = 0", "create table db.empty (a int)")
    size = pyiceberg_table(tarn.warehouse, "db.t").current_snapshot().summary["total-files-size"]
    heading, _, empty, filled, _ = (
        [cell.strip() for cell in line.split("|")] for line in tarn.run("status").stdout.splitlines()
    )
    assert heading[:8] == ["table", "format", "rows", "deleted %", "files", "small %", "bytes", "snapshots"]
    assert empty == ["db.empty", "iceberg", "0", "0", "0", "0", "0", "0", "NULL", "NULL", "0"]
    assert filled[:8] == ["db.t", "iceberg", "3", "25", "1", "100", size, "2"]


def test_a_broken_table_hides_no_other(tarn):
    for name in ("db.a", "db.b"):
        load(tarn, name, [{"id": 1}])
    for manifest in (tarn.warehouse / "db" / "a").rglob("*.avro"):
        manifest.write_text("broken")
    found = status(tarn, status=1)
    assert "Avro" in found["db.a"]["error"]
    assert found["db.b"]["rows"] == 1
    assert list(status(tarn, "db.b")) == ["db.b"]


def test_broken_dead_letters_hide_no_table(tarn):
    tarn.ingest([{"id": 1}, {"id": "x"}], "--table", "db.t")
    for manifest in (tarn.warehouse / "tarn").rglob("*.avro"):
        manifest.write_text("broken")
    assert pick(status(tarn, status=1)["db.t"], "rows", "rejects") == (1, None)


def test_a_table_is_found_by_its_folder_and_left_as_it_is(tarn):
    tarn.ingest([{"id": n} for n in (0, 1, 2, "x")], "--table", "db.t", "--warehouse", "lake")
    tarn.run("sql", "--warehouse", "lake", "delete from db.t where id = 0")
    hint = tarn.folder / "lake/db/t/metadata/version-hint.text"
    hint.unlink()
    table = status(tarn, "lake/db/t/")["db.t"]
    assert pick(table, "rows", "rejects", "deleted_share", "small_share") == (2, 1, 0.3333, 1)
    assert not hint.exists()


@pytest.mark.parametrize(
    ("words", "exit_status", "cause"),
    [
        ([], 1, "there is no table in"),
        (["db.t"], 1, "there is no table db.t"),
        (["--from", "events.jsonl"], 2, "only Kafka has a lag"),
    ],
)
def test_a_mistake_is_named(tarn, words, exit_status, cause):
    assert cause in tarn.fails("status", *words, status=exit_status)


@pytest.mark.parametrize("kind", ["iceberg", "hudi"])
def test_lag_is_by_partition_and_an_idle_table_has_none(tarn, broker, kind):
    def change(table, number):
        row = {"database": "db", "table": table, "type": "insert", "data": {"id": number}}
        return json.dumps(row).encode()

    topic = f"status-{kind}"
    broker.create_topic(topic, 2)
    source = ["--from", broker.url(topic)]
    broker.produce(topic, [change("idle", 0)], 0)
    tarn.run("ingest", *source, "--decode", "maxwell", "--until-end", "--format", kind)
    broker.produce(topic, [change("busy", n) for n in range(3)], 0)
    tarn.run("ingest", *source, "--decode", "maxwell", "--until-end", "--format", kind)
    broker.produce(topic, [change("busy", n) for n in range(2)], 1)

    def places(*words):
        return {
            name: [tuple(at.values()) for at in table["partitions"]]
            for name, table in status(tarn, *words).items()
        }

    behind = [(topic, 0, 4, 0), (topic, 1, 0, 2)]
    assert places(*source) == {"db.busy": behind, "db.idle": behind}
    assert places("db.busy") == {"db.busy": [(*at[:3], None) for at in behind]}
    assert (
        tarn.run("status", "db.busy", *source).stdout.split()[-11:-2]
        == f"db.busy | {topic} | 1 | 0 | 2".split()
    )
