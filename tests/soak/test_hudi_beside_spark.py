"""Spark writes to Hudi tables and keeps them up while an ingest commits to them."""

import itertools
import json
import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from support.engines import hudi_rows, pyiceberg_rows
from support.hudi import by_id
from support.messages import debezium_change
from support.program import Row, Tarn, write_jsonl
from support.spark_dialogue import Spark, SparkError

# As docs/hudi.md gives them.
SETTINGS = {
    "hoodie.write.concurrency.mode": "optimistic_concurrency_control",
    "hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider",
    "hoodie.cleaner.policy.failed.writes": "LAZY",
    "hoodie.metadata.enable": "false",
    "hoodie.write.auto.upgrade": "false",
    "hoodie.spark.sql.optimized.writes.enable": "false",
}
HASTE = {
    "hoodie.write.lock.client.wait_time_ms_between_retry": 100,
    "hoodie.write.lock.wait_time_ms_between_retry": 100,
    "hoodie.write.lock.num_retries": 200,
}
FLAGS = ["--decode", "debezium", "--key", "id", "--order-by", "version"]
FORMATS = {"mor": ["--format", "hudi", "--mode", "mor"], "cow": ["--format", "both"]}
SPARKS_KEYS, GONE = 10, 99


def row(key: int, version: int) -> Row:
    return {"id": key, "version": version, "note": "tarn"}


@contextmanager
def live_ingest(tarn: Tarn, table: str, rows: dict[int, Row]) -> Iterator[None]:
    """It reads a pipe, so it cannot start again when it loses: each commit must land on top of Spark's."""
    log, stop = tarn.folder / f"{table}.log", threading.Event()
    command = ["ingest", "--from", "-", *FLAGS, *FORMATS[table], "--commit-messages", 2]
    with log.open("wb") as stderr:
        process = tarn.start(*command, stdin=subprocess.PIPE, stderr=stderr, bufsize=0)

    def feed() -> None:
        assert process.stdin
        for version in itertools.count(10):
            for key in (SPARKS_KEYS + version % 20, 1000 + version):
                rows[key] = row(key, version)
                process.stdin.write(json.dumps(debezium_change("c", None, rows[key], table)).encode() + b"\n")
            if stop.wait(1):
                return

    feeder = threading.Thread(target=feed)
    feeder.start()
    try:
        yield
    finally:
        stop.set()
        feeder.join()
    process.communicate()
    assert process.returncode == 0 and "warning" not in log.read_text(), log.read_text()[-2000:]


def insist(spark: Spark, table: str, statement: str) -> None:
    """Spark gives up a write that has lost, and leaves it to its user to try again."""
    for tries in itertools.count(1):
        try:
            spark.ask(f"refresh table db.{table}")
            spark.ask(statement)
            return
        except SparkError as error:
            has_lost = re.search(r"[Cc]onflict|Failed to create file \S+\.requested", str(error))
            if not has_lost or tries == 5:
                raise


def options(**settings: object) -> str:
    pairs = SETTINGS | HASTE | {f"hoodie.{key.replace('_', '.')}": value for key, value in settings.items()}
    return "options => '" + ",".join(f"{key}={value}" for key, value in pairs.items()) + "'"


@pytest.mark.spark
@pytest.mark.soak
@pytest.mark.parametrize(("engine", "version"), [("hudi", 6), ("hudi", 9), ("hudi-0.15", 6)])
def test_spark_beside_a_live_ingest(tarn: Tarn, scale: float, engine: str, version: int) -> None:
    if (engine, version) != ("hudi", 6) and not scale:
        pytest.skip("only `make soak` starts a second Spark")
    tarn.warehouse.mkdir()
    with Spark(tarn.warehouse, engine) as spark:
        for key, value in (SETTINGS | HASTE).items():
            spark.ask(f"set {key} = {value}")
        spark.ask(f"create database db location '{tarn.warehouse}/db'")
        for table, flags in FORMATS.items():
            rows = {key: row(key, 5) for key in range(30)}
            first = [debezium_change("c", None, value, table) for value in rows.values()]
            first.append(debezium_change("d", row(GONE, 5), None, table))
            command = ["ingest", "--from", write_jsonl(tarn.folder / table, first), *FLAGS, *flags]
            tarn.run(*command)
            spark.ask(f"create table db.{table} using hudi location '{tarn.warehouse}/db/{table}'")
            if version == 9:
                spark.ask("set hoodie.write.auto.upgrade = true")
                insist(spark, table, f"update db.{table} set note = 'tarn' where id = 0")
                spark.ask("set hoodie.write.auto.upgrade = false")
                assert (tarn.warehouse / "db" / table / ".hoodie" / "timeline").exists()
            name = f"table => 'db.{table}'"
            compact = f"op => 'scheduleandexecute', {name}, {options(compact_inline_max_delta_commits=1)}"
            cluster = f"call run_clustering({name}, {options()})"

            with live_ingest(tarn, table, rows):
                insist(spark, table, f"delete from db.{table} where id < 3")
                insist(spark, table, f"update db.{table} set note = 'spark' where id between 3 and 5")
                insist(spark, table, f"call run_compaction({compact})" if table == "mor" else cluster)
            for key in range(3):
                del rows[key]
                rows[key + 3] |= {"note": "spark"}
            assert by_id(hudi_rows(tarn.warehouse, f"db.{table}")) == by_id(rows.values())

            # Spark's cleaner and archiver now take every commit of tarn's away.
            brief = {"cleaner.commits.retained": 1, "keep.min.commits": 2, "keep.max.commits": 3}
            for key, value in brief.items() if scale or table == "cow" else ():
                spark.ask(f"set hoodie.{key} = {value}")
            for key in range(6, 10) if scale or table == "cow" else ():
                insist(spark, table, f"delete from db.{table} where id = {key}")
                del rows[key]
            for key in brief:
                spark.ask(f"reset hoodie.{key}")
            commits = tarn.warehouse.glob(f"db/{table}/.hoodie/*commit")
            assert table == "mor" or not any("tarn.ledger" in path.read_text() for path in commits)

            tarn.run("maintain", f"db.{table}")
            assert "committed" not in tarn.run(*command).stderr
            tarn.ingest([debezium_change("c", None, row(GONE, 4), table)], *FLAGS, *flags)
            spark.ask(f"refresh table db.{table}")
            assert by_id(spark.ask(f"select id, version, note from db.{table}")) == by_id(rows.values())
            assert by_id(hudi_rows(tarn.warehouse, f"db.{table}")) == by_id(rows.values())
        assert by_id(pyiceberg_rows(tarn.warehouse, "db.cow")) == by_id(rows.values())
