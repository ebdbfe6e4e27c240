"""Ingest log, Canal and Debezium streams from files and from a real broker, beside DuckDB.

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

from measure import Cost, duckdb_copy, ingest, summarize
from report import Job, cost_table, target_table
from streams import LOG, Stream, prepare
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
    stream.check()
    return repeat(jobs, runs)


def from_kafka(stream: Stream, broker: Broker, runs: int) -> dict[Job, Cost]:
    topic = stream.kind.name
    print(f"producing {stream.path} to Kafka", file=sys.stderr)
    broker.create_topic(topic, PARTITIONS, {"compression.type": "lz4"})
    broker.produce_file(topic, stream.path)
    flags = ["--from", broker.url(topic), "--until-end"]
    return repeat({Job(stream, "Kafka", CORES): partial(ingest, stream, flags)}, runs)


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is 10M log events and 4M changes: 19 GB")
    parser.add_argument("--runs", type=int, default=3, help="of each job (default 3)")
    parser.add_argument("--streams", type=Path, help="the cache folder (default build/bench/streams-SCALE)")
    arguments = parser.parse_args()
    if arguments.scale <= 0 or arguments.runs <= 0:
        parser.error("--scale and --runs must be above zero")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    HOME.mkdir(parents=True, exist_ok=True)
    streams = prepare(arguments.streams or HOME / f"streams-{arguments.scale:g}", arguments.scale)
    results: dict[Job, Cost] = {}
    for stream in streams:
        results |= from_file(stream, arguments.runs)
    with tempfile.TemporaryDirectory(dir=HOME) as folder, Broker(Path(folder)) as broker:
        for stream in streams:
            results |= from_kafka(stream, broker, arguments.runs)

    print(f"{processor()}, {CORES} cores; DuckDB {duckdb.__version__}, without its start-up time.")
    print(
        f"Kafka topics have {PARTITIONS} partitions and lz4; the broker shares the cores, and is not counted."
    )
    print(f"Runs of each job: {arguments.runs}. Memory is their highest, and the rest their median.")
    print("All totals match.")
    print("", *cost_table(results), "", *target_table(results, CORES), sep="\n")


if __name__ == "__main__":
    main()
