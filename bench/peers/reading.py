"""Checks the table that a program has left, and times a reading of it."""

import json
import math
import subprocess
import sys
import threading
import time
from pathlib import Path

import duckdb
import pyarrow as pa

from measure import check_totals
from readers import open_hudi, open_iceberg, table_folder
from streams import Stream
from support.engines import duckdb_connection
from support.paths import TARN

READ_LIMIT_S = 20
READS = 3
BARE_FILE = "log.parquet"
EVERY_VALUE = "select max(hash(columns(*))) from {}"  # Which no statistics can answer.


def summaries(folder: Path) -> list[dict[str, str]]:
    """Of an Iceberg table's snapshots."""
    return [each.summary.model_dump() for each in open_iceberg(folder).snapshots() if each.summary]


def count_commits(warehouse: Path, table: str) -> int:
    """Those that brought rows, and so not compactions."""
    folder = table_folder(warehouse, table)
    if (warehouse / BARE_FILE).exists():
        return 1
    if not (folder / ".hoodie").exists():
        return sum(each["operation"] != "replace" and "added-records" in each for each in summaries(folder))
    timeline = folder / ".hoodie"
    return len(list(timeline.rglob("*.deltacommit")) or list(timeline.rglob("*.commit")))


def check(stream: Stream, warehouse: Path, table: str, writer: str) -> None:
    """With PyIceberg or hudi-rs. But tarn reads Flink's equality deletes, which PyIceberg refuses."""
    expected = json.loads(Path(f"{stream.path}.expected.json").read_text())[table]
    totals = ", ".join(
        "count(*) as rows" if name == "rows" else f"sum({name}) as {name}" for name in expected
    )
    if (warehouse / BARE_FILE).exists():
        [values] = (
            duckdb_connection()
            .execute(f"select {totals} from read_parquet(?)", [str(warehouse / BARE_FILE)])
            .fetchall()
        )
        found = dict(zip(expected, values, strict=True))
    elif writer == "Flink" and table == "shop.orders":
        query = ["sql", "--warehouse", str(warehouse), "--output", "jsonl", f"select {totals} from {table}"]
        found = json.loads(subprocess.check_output([TARN, *query]))
    else:
        check_totals(stream, warehouse, writer)
        return
    if found != expected:
        sys.exit(f"wrong totals after {writer}: expected {expected}, read {found}")


def read_once(warehouse: Path, table: str) -> float:
    folder, connection = table_folder(warehouse, table), duckdb_connection()
    limit = threading.Timer(READ_LIMIT_S, connection.interrupt)
    limit.start()
    started = time.perf_counter()
    try:
        if (warehouse / BARE_FILE).exists():
            connection.execute(EVERY_VALUE.format("read_parquet(?)"), [str(warehouse / BARE_FILE)]).fetchall()
        elif (folder / ".hoodie").exists():
            rows: pa.Table = open_hudi(folder)
            connection.register("rows_read", rows).execute(EVERY_VALUE.format("rows_read")).fetchall()
        else:
            connection.execute(EVERY_VALUE.format("iceberg_scan(?)"), [str(folder)]).fetchall()
        return time.perf_counter() - started
    except duckdb.InterruptException:
        return math.inf
    finally:
        limit.cancel()


def time_reading(warehouse: Path, table: str) -> float:
    """The wall time of DuckDB, which takes a Hudi table from hudi-rs; infinite past the limit.

    It is the best of a few if it is short, since noise then matters most.
    """
    times_s = [read_once(warehouse, table)]
    while len(times_s) < READS and times_s[0] < 2:
        times_s.append(read_once(warehouse, table))
    return min(times_s)
