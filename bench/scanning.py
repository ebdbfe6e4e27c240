"""Reading a table of log events: a selective query with and without pruning, and all of it beside DuckDB."""

import json
import math
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from measure import Cost, ingest, measure, summarize
from report import Target
from streams import Stream
from support.paths import TARN
from workload import YEAR_START

MESSAGES = 4_000_000  # At scale 1.
FILES = 16
MATCHES = 100
EVENT_MS = 3  # Between two events of the stream.

PRUNED = "Selective query"
UNPRUNED = "Selective query, `--no-pruning`"
FULL = "Full scan"
DUCKDB_FULL = "Full scan, DuckDB"
SUMS = "Two sums, `tarn sql`"
DUCKDB_SUMS = "Two sums, DuckDB"
SUMMED = ("traffic_source", "ad_type")
SUM_QUERY = f"select {', '.join(f'sum({name})' for name in SUMMED)} from"


def tarn_scan(warehouse: Path, *flags: str) -> tuple[Cost, str]:
    return measure([TARN, "scan", "--warehouse", warehouse, "logs.events", *flags], warehouse)


def selective_query(stream: Stream, warehouse: Path, *flags: str) -> Cost:
    first = YEAR_START * 1000 + stream.messages // 3 * EVENT_MS
    times = range(first, first + MATCHES * EVENT_MS, EVENT_MS)
    condition = f"timestamp BETWEEN {times[0]} AND {times[-1]}"
    cost, printed = tarn_scan(warehouse, "--where", condition, "--output", "jsonl", *flags)
    if re.findall(r'"timestamp":(\d+)', printed) != list(map(str, times)):
        sys.exit(f"tarn scan {' '.join(flags)} gave the wrong rows for {condition}")
    return cost


def full_scan(stream: Stream, warehouse: Path) -> Cost:
    """With --explain, tarn decodes every column, and counts the rows instead of printing them."""
    cost, printed = tarn_scan(warehouse, "--explain")
    if f"{stream.messages} of {stream.messages} match" not in printed:
        sys.exit(f"tarn did not read every row:\n{printed}")
    return cost


def in_duckdb(warehouse: Path, query_start: str) -> tuple[Cost, tuple[Any, ...]]:
    """The times are those of the statement alone. It gives one row."""
    files = [str(path) for path in warehouse.glob("logs/events/data/*.parquet")]
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("set enable_external_file_cache = false; set enable_progress_bar = false")
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        [row] = connection.execute(f"{query_start} read_parquet(?)", [files]).fetchall()
        return Cost(time.process_time() - cpu_s, time.perf_counter() - wall_s, 0, 0), row


def duckdb_scan(stream: Stream, warehouse: Path) -> Cost:
    """EXPLAIN ANALYZE does the same as tarn's --explain."""
    cost, (_, plan) = in_duckdb(warehouse, "explain analyze select * from")
    if f"{stream.messages:,} rows" not in plan:
        sys.exit(f"DuckDB did not read every row:\n{plan}")
    return cost


def check_sums(stream: Stream, sums: Iterable[Any], program: str) -> None:
    totals = json.loads(Path(f"{stream.path}.expected.json").read_text())["logs.events"]
    if list(map(int, sums)) != [totals[name] for name in SUMMED]:
        sys.exit(f"{program} gave the wrong sums")


def tarn_sums(stream: Stream, warehouse: Path) -> Cost:
    cost, printed = measure(
        [TARN, "sql", "--warehouse", warehouse, "--output", "csv", f"{SUM_QUERY} logs.events"], warehouse
    )
    check_sums(stream, printed.splitlines()[-1].split(","), "tarn")
    return cost


def duckdb_sums(stream: Stream, warehouse: Path) -> Cost:
    cost, sums = in_duckdb(warehouse, SUM_QUERY)
    check_sums(stream, sums, "DuckDB")
    return cost


def compare_scans(stream: Stream, warehouse: Path, runs: int) -> dict[str, Cost]:
    print("scanning in tarn and DuckDB", file=sys.stderr)
    file_rows = math.ceil(stream.messages / FILES)
    # Compaction would merge the files, and DuckDB would then read both the old and the new.
    flags = [f"--commit-messages={file_rows}", "--set=tarn.upkeep=false"]
    ingest(stream, ["--from", str(stream.path), *flags], warehouse)
    jobs: dict[str, Callable[[], Cost]] = {
        PRUNED: partial(selective_query, stream, warehouse),
        UNPRUNED: partial(selective_query, stream, warehouse, "--no-pruning"),
        FULL: partial(full_scan, stream, warehouse),
        DUCKDB_FULL: partial(duckdb_scan, stream, warehouse),
        SUMS: partial(tarn_sums, stream, warehouse),
        DUCKDB_SUMS: partial(duckdb_sums, stream, warehouse),
    }
    rounds = [{name: run() for name, run in jobs.items()} for _ in range(runs)]
    return {name: summarize([costs[name] for costs in rounds]) for name in jobs}


def scanning_table(costs: Mapping[str, Cost]) -> Iterator[str]:
    yield "| Job | CPU | Wall time |"
    yield "| --- | ---: | ---: |"
    for name, cost in costs.items():
        yield f"| {name} | {cost.cpu_s * 1000:,.0f} ms | {cost.wall_s * 1000:,.0f} ms |"


def scanning_targets(costs: Mapping[str, Cost]) -> Iterator[Target]:
    ratio = costs[UNPRUNED].wall_s / costs[PRUNED].wall_s
    yield "Selective query: at least 10 times as fast as with pruning off", f"{ratio:.0f} times", ratio >= 10
    ratio = costs[FULL].cpu_s / costs[DUCKDB_FULL].cpu_s
    yield "Full scan: at most 1.5 times DuckDB's CPU", f"{ratio:.2f} times", ratio <= 1.5
