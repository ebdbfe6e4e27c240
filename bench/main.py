"""Ingest streams from files and from a real broker: into Iceberg beside DuckDB, and into Hudi beside Spark.
Then plan and scan tables, beside Iceberg's Java library, PyIceberg and DuckDB, and compact one beside Spark.
Last, ingest into a slow S3, and with several copies.

Every run's totals are checked. The results go to standard output as Markdown. Start it with `make bench`.
"""

import argparse
import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import duckdb

import copies
from beside_spark import (
    COMMIT_MESSAGES,
    JOBS,
    START_UP_MESSAGES,
    Comparison,
    HudiJob,
    comparison_table,
    hudi_targets,
    spark,
)
from compaction import (
    FILE_ROWS,
    FILES,
    START_UP_FILES,
    compaction_table,
    compaction_targets,
    compare_compaction,
)
from measure import Cost, duckdb_copy, ingest, summarize
from planning import compare_plans, planning_table, planning_targets
from remote import DELAY_S, SMALL_COMMITS, SMALL_MESSAGES, compare_remote, remote_table, remote_targets
from report import Job, cost_table, target_table, targets
from scanning import MESSAGES, compare_scans, scanning_table, scanning_targets
from streams import CANAL, DEBEZIUM, LOG, Stream, prepare
from support.broker import Broker
from support.paths import BUILD

CORES = len(os.sched_getaffinity(0))
PARTITIONS = 4
HOME = BUILD / "bench"  # Not the temporary folder, which may be in memory.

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
            what = f"{job.program}, {job.stream.kind.name} from {job.source}, threads {job.threads}"
            print(f"{what}: {cost.cpu_s:.2f} s of CPU in {cost.wall_s:.2f} s", file=sys.stderr)
    return {job: summarize(each) for job, each in costs.items()}


def from_file(stream: Stream, runs: int) -> dict[Job, Cost]:
    flags = ["--from", str(stream.path), *stream.kind.file_flags]
    jobs: dict[Job, Runner] = {Job(stream, "file", CORES): partial(ingest, stream, flags)}
    for threads in sorted({1, 2} - {CORES}, reverse=True):
        jobs[Job(stream, "file", threads)] = partial(ingest, stream, [*flags, "--threads", str(threads)])
    if stream.kind == LOG:
        jobs[Job(stream, "file", 1, "DuckDB")] = partial(duckdb_copy, stream)
    return repeat(jobs, runs)


def publish(stream: Stream, broker: Broker) -> list[str]:
    """Fills the stream's topic unless that is done, and returns the flags that read it."""
    if stream.topic not in broker.admin.list_topics().topics:
        print(f"producing {stream.path} to Kafka", file=sys.stderr)
        broker.create_topic(stream.topic, PARTITIONS, {"compression.type": "lz4"})
        broker.produce_file(stream.topic, stream.path)
    return ["--from", broker.url(stream.topic), "--until-end"]


def from_kafka(stream: Stream, broker: Broker, runs: int) -> dict[Job, Cost]:
    return repeat({Job(stream, "Kafka", CORES): partial(ingest, stream, publish(stream, broker))}, runs)


def compare(job: HudiJob, stream: Stream, broker: Broker, arguments: argparse.Namespace) -> Comparison:
    def cost(program: str, of: Stream, run: Runner, runs: int) -> Cost:
        [result] = repeat({Job(of, "Kafka", CORES, f"{program} into Hudi {job.mode}"): run}, runs).values()
        return result

    def cost_of_spark(of: Stream, commit_messages: int) -> Cost:
        publish(of, broker)
        return cost(
            "Spark", of, partial(spark, job, of, broker.address, commit_messages), arguments.spark_runs
        )

    size = max(1, round(COMMIT_MESSAGES * arguments.scale))
    flags = [*publish(stream, broker), *job.tarn_flags(size)]
    [few] = prepare(HOME / "streams-start-up", {job.kind: START_UP_MESSAGES})
    ours = cost("tarn", stream, partial(ingest, stream, flags), arguments.runs)
    start_up = cost_of_spark(few, COMMIT_MESSAGES)
    return Comparison(stream.messages, ours, cost_of_spark(stream, size), start_up.cpu_s)


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is 10M log events and 4M changes: 19 GB")
    parser.add_argument("--runs", type=int, default=3, help="of each job (default 3)")
    parser.add_argument("--spark-runs", type=int, default=1, help="of each of Spark's (default 1)")
    parser.add_argument(
        "--only",
        choices=["iceberg", "hudi", "scan", "compaction", "s3", "copies"],
        help="leave out the other parts",
    )
    parser.add_argument("--streams", type=Path, help="the cache folder (default build/bench/streams-SCALE)")
    arguments = parser.parse_args()
    if min(arguments.scale, arguments.runs, arguments.spark_runs) <= 0:
        parser.error("--scale, --runs and --spark-runs must be above zero")
    return arguments


def bench_ingest(arguments: argparse.Namespace) -> None:
    kinds = (LOG, CANAL) if arguments.only == "hudi" else (LOG, CANAL, DEBEZIUM)
    sizes = {kind: max(1, round(kind.messages * arguments.scale)) for kind in kinds}
    streams = prepare(arguments.streams or HOME / f"streams-{arguments.scale:g}", sizes)
    into_iceberg = [] if arguments.only == "hudi" else streams
    into_hudi = [] if arguments.only == "iceberg" else JOBS
    for stream in streams:
        stream.check()

    results: dict[Job, Cost] = {}
    for stream in into_iceberg:
        results |= from_file(stream, arguments.runs)
    with tempfile.TemporaryDirectory(dir=HOME) as folder, Broker(Path(folder), short_lived=False) as broker:
        for stream in into_iceberg:
            results |= from_kafka(stream, broker, arguments.runs)
        compared = {job: compare(job, streams[kinds.index(job.kind)], broker, arguments) for job in into_hudi}

    print(
        f"Kafka topics have {PARTITIONS} partitions and lz4; the broker shares the cores, and is not counted."
    )
    print(f"Runs of each job: {arguments.runs}. Memory is their highest, and the rest their median.")
    print("All totals match.")
    if results:
        print(f"\n### Iceberg\n\nDuckDB {duckdb.__version__}, without its start-up time.")
        print("", *cost_table(results), "", *target_table(targets(results, CORES)), sep="\n")
    if compared:
        print(f"\n### Hudi\n\nSpark 3.5 with Hudi 1.2; runs of each of its jobs: {arguments.spark_runs}.")
        print("", *comparison_table(compared), "", *target_table(hudi_targets(compared)), sep="\n")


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
    sizes = {kind: max(1, round(kind.messages * arguments.scale)) for kind in (LOG, CANAL)}
    streams = prepare(arguments.streams or HOME / f"streams-{arguments.scale:g}", sizes)
    few = prepare(HOME / "streams-s3", dict.fromkeys(sizes, SMALL_COMMITS * SMALL_MESSAGES))
    with tempfile.TemporaryDirectory(dir=HOME) as folder:
        by_kind = [{stream.kind: stream for stream in each} for each in (streams, few)]
        results = compare_remote(by_kind[0], by_kind[1], Path(folder), arguments.runs)
    print(f"\n### S3\n\nMinIO, with {DELAY_S * 1000:.0f} ms added to each request. All totals match.")
    print("", *remote_table(results), "", *target_table(remote_targets(results)), sep="\n")


def bench_copies(arguments: argparse.Namespace) -> None:
    sizes = {kind: max(1, round(kind.messages * arguments.scale)) for kind in (LOG, CANAL)}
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
    print(f"{processor()}, {CORES} cores.")
    if arguments.only in (None, "iceberg", "hudi"):
        bench_ingest(arguments)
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
