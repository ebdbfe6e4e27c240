"""Reading a table of log events: a selective query with and without pruning, and all of it beside DuckDB."""

import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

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


def duckdb_scan(stream: Stream, warehouse: Path) -> Cost:
    """EXPLAIN ANALYZE does the same. The times are those of the statement alone."""
    files = [str(path) for path in warehouse.glob("logs/events/data/*.parquet")]
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("set enable_external_file_cache = false; set enable_progress_bar = false")
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        [(_, plan)] = connection.execute("explain analyze select * from read_parquet(?)", [files]).fetchall()
        cost = Cost(time.process_time() - cpu_s, time.perf_counter() - wall_s, 0, 0)
    if f"{stream.messages:,} rows" not in plan:
        sys.exit(f"DuckDB did not read every row:\n{plan}")
    return cost


def compare_scans(stream: Stream, warehouse: Path, runs: int) -> dict[str, Cost]:
    print("scanning in tarn and DuckDB", file=sys.stderr)
    ingest(
        stream, ["--from", str(stream.path), f"--commit-messages={-(-stream.messages // FILES)}"], warehouse
    )
    jobs: dict[str, Callable[[], Cost]] = {
        PRUNED: partial(selective_query, stream, warehouse),
        UNPRUNED: partial(selective_query, stream, warehouse, "--no-pruning"),
        FULL: partial(full_scan, stream, warehouse),
        DUCKDB_FULL: partial(duckdb_scan, stream, warehouse),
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
