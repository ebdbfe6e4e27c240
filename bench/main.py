"""Ingest streams from files and from a real broker. Then plan and scan tables, beside Iceberg's Java library,
PyIceberg and DuckDB, and compact one beside Spark. Last, ingest into a slow S3, and with several copies.

Every run's totals are checked. The results go to standard output as Markdown. Start it with `make bench`.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import duckdb

import copies
from compaction import (
    FILE_ROWS,
    FILES,
    START_UP_FILES,
    compaction_table,
    compaction_targets,
    compare_compaction,
)
from measure import CORES, Cost, ingest, machine, summarize
from planning import compare_plans, planning_table, planning_targets
from remote import DELAY_S, SMALL_COMMITS, SMALL_MESSAGES, compare_remote, remote_table, remote_targets
from report import Job, cost_table, target_table, targets
from scanning import MESSAGES, compare_scans, scanning_table, scanning_targets
from streams import CANAL, DEBEZIUM, HOME, LOG, Stream, prepare
from support.broker import Broker

Runner = Callable[[Path], Cost]


def repeat(jobs: Mapping[Job, Runner], runs: int) -> dict[Job, Cost]:
    """The jobs take turns, so that a slow spell of the machine falls on all of them."""
    costs: dict[Job, list[Cost]] = {job: [] for job in jobs}
    for _ in range(runs):
        for job, run in jobs.items():
            if job.source == "file":
                job.stream.warm()
            with tempfile.TemporaryDirectory(dir=HOME) as folder:
                cost = run(Path(folder))
            costs[job].append(cost)
            what = f"{job.stream.kind.name} from {job.source}, threads {job.threads}"
            print(f"{what}: {cost.cpu_s:.2f} s of CPU in {cost.wall_s:.2f} s", file=sys.stderr)
    return {job: summarize(each) for job, each in costs.items()}


def from_file(stream: Stream, runs: int) -> dict[Job, Cost]:
    flags = ["--from", str(stream.path), *stream.kind.file_flags]
    jobs: dict[Job, Runner] = {Job(stream, "file", CORES): partial(ingest, stream, flags)}
    for threads in sorted({1, 2} - {CORES}, reverse=True):
        jobs[Job(stream, "file", threads)] = partial(ingest, stream, [*flags, "--threads", str(threads)])
    return repeat(jobs, runs)


def from_kafka(stream: Stream, broker: Broker, runs: int) -> dict[Job, Cost]:
    return repeat({Job(stream, "Kafka", CORES): partial(ingest, stream, stream.publish(broker))}, runs)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is 10M log events and 4M changes: 19 GB")
    parser.add_argument("--runs", type=int, default=3, help="of each job (default 3)")
    parser.add_argument("--spark-runs", type=int, default=1, help="of each of Spark's (default 1)")
    parser.add_argument(
        "--only",
        choices=["iceberg", "scan", "compaction", "s3", "copies"],
        help="leave out the other parts",
    )
    parser.add_argument("--streams", type=Path, help="the cache folder (default build/bench/streams-SCALE)")
    arguments = parser.parse_args()
    if min(arguments.scale, arguments.runs, arguments.spark_runs) <= 0:
        parser.error("--scale, --runs and --spark-runs must be above zero")
    return arguments


def bench_iceberg(arguments: argparse.Namespace) -> None:
    sizes = {kind: kind.scaled(arguments.scale) for kind in (LOG, CANAL, DEBEZIUM)}
    streams = prepare(arguments.streams or HOME / f"streams-{arguments.scale:g}", sizes)
    results: dict[Job, Cost] = {}
    for stream in streams:
        stream.check()
        results |= from_file(stream, arguments.runs)
    with tempfile.TemporaryDirectory(dir=HOME) as folder, Broker(Path(folder), short_lived=False) as broker:
        for stream in streams:
            results |= from_kafka(stream, broker, arguments.runs)
    print(f"\n### Threads and sources\n\nRuns of each job: {arguments.runs}. All totals match.")
    print("", *cost_table(results), "", *target_table(targets(results, CORES)), sep="\n")


def bench_scan(arguments: argparse.Namespace) -> None:
    plans = compare_plans(HOME / "planning", arguments.runs)
    size = max(1000, round(MESSAGES * arguments.scale))
    [stream] = prepare(HOME / f"streams-scan-{arguments.scale:g}", {LOG: size})
    with tempfile.TemporaryDirectory(dir=HOME) as folder:
        costs = compare_scans(stream, Path(folder), arguments.runs)
    print(f"\n### Planning and scans\n\nDuckDB {duckdb.__version__}; the scans are of {size:,} rows.")
    print("All three planners choose the same files.")
    print("", *planning_table(plans), "", *scanning_table(costs), sep="\n")
    print("", *target_table([*planning_targets(plans), *scanning_targets(costs)]), sep="\n")


def bench_compaction(arguments: argparse.Namespace) -> None:
    rows = max(1, round(FILE_ROWS * arguments.scale))
    [stream] = prepare(HOME / f"streams-compaction-{arguments.scale:g}", {LOG: FILES * rows})
    [few] = prepare(HOME / "streams-compaction-start-up", {LOG: START_UP_FILES * 100})
    with tempfile.TemporaryDirectory(dir=HOME) as folder:
        result = compare_compaction(stream, few, Path(folder), arguments.runs, arguments.spark_runs)
    print(f"\n### Compaction\n\n{FILES:,} Iceberg files of {rows:,} log events each. All totals match.")
    print("", *compaction_table(result), "", *target_table(compaction_targets(result)), sep="\n")


def bench_s3(arguments: argparse.Namespace) -> None:
    sizes = {kind: kind.scaled(arguments.scale) for kind in (LOG, CANAL)}
    streams = prepare(arguments.streams or HOME / f"streams-{arguments.scale:g}", sizes)
    few = prepare(HOME / "streams-s3", dict.fromkeys(sizes, SMALL_COMMITS * SMALL_MESSAGES))
    with tempfile.TemporaryDirectory(dir=HOME) as folder:
        by_kind = [{stream.kind: stream for stream in each} for each in (streams, few)]
        results = compare_remote(by_kind[0], by_kind[1], Path(folder), arguments.runs)
    print(f"\n### S3\n\nMinIO, with {DELAY_S * 1000:.0f} ms added to each request. All totals match.")
    print("", *remote_table(results), "", *target_table(remote_targets(results)), sep="\n")


def bench_copies(arguments: argparse.Namespace) -> None:
    sizes = {kind: kind.scaled(arguments.scale) for kind in (LOG, CANAL)}
    streams = prepare(arguments.streams or HOME / f"streams-{arguments.scale:g}", sizes)
    [few] = prepare(HOME / "streams-copies", {LOG: copies.COMMITS * copies.COMMIT_MESSAGES})
    with tempfile.TemporaryDirectory(dir=HOME) as folder, Broker(Path(folder), short_lived=False) as broker:
        sharing = {
            stream: copies.compare_cpu(stream, copies.publish_evenly(stream, broker), HOME, arguments.runs)
            for stream in streams
        }
        paces = copies.compare_paces(few, copies.publish_evenly(few, broker), Path(folder))
    print(f"\n### Several copies\n\nTopics have {copies.PARTITIONS} partitions. All totals match.")
    print("", *copies.sharing_table(sharing), "", *target_table(copies.sharing_targets(sharing)), sep="\n")
    print("", *copies.pace_table(paces), sep="\n")


def main() -> None:
    arguments = parse_arguments()
    HOME.mkdir(parents=True, exist_ok=True)
    print(f"{machine()}.")
    if arguments.only in (None, "iceberg"):
        bench_iceberg(arguments)
    if arguments.only in (None, "scan"):
        bench_scan(arguments)
    if arguments.only in (None, "compaction"):
        bench_compaction(arguments)
    if arguments.only in (None, "s3"):
        bench_s3(arguments)
    if arguments.only in (None, "copies"):
        bench_copies(arguments)


if __name__ == "__main__":
    main()
