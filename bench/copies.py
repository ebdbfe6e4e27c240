"""Several copies of one pipeline: what sharing costs in CPU, and how many commits one table takes."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa
from pyiceberg.catalog import load_catalog

from measure import check_totals, children_cpu_s
from readers import read_columns, table_folder
from remote import iceberg_s3_options, read_from_s3
from report import Target
from streams import Stream
from support.aws import Minio, environment
from support.broker import Broker
from support.paths import TARN
from support.proxy import HttpProxy
from support.server import Server
from totals import differences_by

COPIES, PARTITIONS = 4, 8
MOST_CPU = 1.25
DELAY_S = 0.02
COMMITS, COMMIT_MESSAGES = 32, 250

Event = dict[str, Any]


def publish_evenly(stream: Stream, broker: Broker) -> list[str]:
    broker.create_topic(stream.topic, PARTITIONS, {"compression.type": "lz4"})
    broker.produce_file(stream.topic, stream.path, {"sticky.partitioning.linger.ms": 0})
    return ["--from", broker.url(stream.topic), "--until-end"]


def run_copies(
    count: int, flags: Sequence[str], variables: Mapping[str, str] | None = None
) -> list[list[Event]]:
    """The commits of each."""
    command = [str(TARN), "ingest", "--group", str(uuid.uuid4()), "--log-format", "json", *flags]
    with contextlib.ExitStack() as stack:
        logs = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(count)]
        copies = [subprocess.Popen(command, stderr=log, env=variables) for log in logs]
        statuses = [copy.wait() for copy in copies]
        for log in logs:
            log.seek(0)
        texts = [log.read() for log in logs]
    if any(statuses):
        sys.exit(f"{' '.join(command)} failed:\n{''.join(texts)}")
    return [[e for e in map(json.loads, text.splitlines()) if e["event"] == "commit"] for text in texts]


@dataclass(frozen=True)
class Sharing:
    one_cpu_s: float
    several_cpu_s: float
    workers: int  # The fewest copies that committed in any run.


def compare_cpu(stream: Stream, flags: Sequence[str], home: Path, runs: int) -> Sharing:
    costs: dict[int, list[float]] = {1: [], COPIES: []}
    workers = COPIES
    for _ in range(runs):
        for count, each in costs.items():
            with tempfile.TemporaryDirectory(dir=home) as folder:
                cpu_before, started = children_cpu_s(), time.perf_counter()
                commits = run_copies(count, [*flags, *stream.kind.flags, "--warehouse", folder])
                each.append(children_cpu_s() - cpu_before)
                wall_s = time.perf_counter() - started
                check_totals(stream, Path(folder), f"{count} copies")
            print(f"{count} copies: {each[-1]:.2f} s of CPU in {wall_s:.2f} s", file=sys.stderr)
            workers = min(workers, sum(map(bool, commits))) if count > 1 else workers
    return Sharing(median(costs[1]), median(costs[COPIES]), workers)


@dataclass(frozen=True)
class Pace:
    one_ms: float  # From one commit of the table to the next.
    several_ms: float
    requests: float  # For each commit of several copies.


def gap_ms(commits: Sequence[Sequence[Event]]) -> float:
    times = sorted(datetime.fromisoformat(commit["time"]) for copy in commits for commit in copy)
    return (times[-1] - times[0]).total_seconds() * 1000 / (len(times) - 1)


Reader = Callable[[str, tuple[str, ...]], pa.Table]
Place = Callable[[], tuple[list[str], Reader]]  # Gives the flags of a new table, and what reads it.


def find_pace(few: Stream, place: Place, flags: Sequence[str], s3: HttpProxy) -> Pace:
    gaps = []
    for count in (1, COPIES):
        where, read = place()
        s3.requests.clear()
        small = ["--commit-messages", str(COMMIT_MESSAGES), "--set", "tarn.upkeep=false"]
        commits = run_copies(count, [*flags, *where, *small], environment(f"http://{s3.address}"))
        if wrong := differences_by(few.path, read):
            sys.exit(f"wrong totals with {' '.join(where)}: {'; '.join(wrong)}")
        gaps.append(gap_ms(commits))
    return Pace(gaps[0], gaps[1], len(s3.requests) / sum(map(len, commits)))


def compare_paces(few: Stream, flags: Sequence[str], home: Path) -> dict[str, Pace]:
    with contextlib.ExitStack() as stack:
        minio = stack.enter_context(Minio(home / "minio"))
        s3 = stack.enter_context(HttpProxy(minio.address, delay_s=DELAY_S))
        in_memory = ("io-impl=org.apache.iceberg.inmemory.InMemoryFileIO", "warehouse=s3://warehouse/rest")
        server = stack.enter_context(Server("rest-catalog", home / "rest", *in_memory))
        rest = stack.enter_context(HttpProxy(server.address, delay_s=DELAY_S))
        catalog = load_catalog(
            "rest", type="rest", uri=f"http://{server.address}", **iceberg_s3_options(minio)
        )

        def local(kind: str) -> tuple[list[str], Reader]:
            folder = home / str(uuid.uuid4())
            return [
                "--warehouse",
                str(folder),
                "--format",
                kind,
                *few.kind.flags,
            ], lambda name, columns: read_columns(table_folder(folder, name), columns)

        def on_s3(kind: str) -> tuple[list[str], Reader]:
            uri = f"s3://warehouse/{uuid.uuid4()}"
            return [
                "--warehouse",
                uri,
                "--format",
                kind,
                *few.kind.flags,
            ], lambda name, columns: read_from_s3(
                minio, f"{uri}/{name.replace('.', '/')}", kind == "hudi", columns
            )

        def in_rest() -> tuple[list[str], Reader]:
            table = f"logs.t{uuid.uuid4().hex}"
            where = [
                "--catalog",
                f"http://{rest.address}",
                "--warehouse",
                "s3://warehouse/rest",
                "--table",
                table,
            ]
            return (
                where,
                lambda _, columns: catalog.load_table(table).scan(selected_fields=columns).to_arrow(),
            )

        places: dict[str, Place] = {
            "Iceberg, local disk": partial(local, "iceberg"),
            "Iceberg, S3": partial(on_s3, "iceberg"),
            "Iceberg, S3 and REST catalog": in_rest,
            "Hudi, local disk": partial(local, "hudi"),
            "Hudi, S3": partial(on_s3, "hudi"),
        }
        return {name: find_pace(few, place, flags, s3) for name, place in places.items()}


def sharing_table(results: Mapping[Stream, Sharing]) -> Iterator[str]:
    yield f"| Stream | CPU of one copy | Of {COPIES} together | Copies that committed |"
    yield "| --- | ---: | ---: | ---: |"
    for stream, it in results.items():
        name = f"{stream.kind.name}, {stream.messages:,}"
        yield f"| {name} | {it.one_cpu_s:.2f} s | {it.several_cpu_s:.2f} s | {it.workers} |"


def sharing_targets(results: Mapping[Stream, Sharing]) -> Iterator[Target]:
    for stream, it in results.items():
        ratio = it.several_cpu_s / it.one_cpu_s
        yield (
            f"{stream.kind.name}: {COPIES} copies spend at most {MOST_CPU} times the CPU of one",
            f"{ratio:.2f} times",
            ratio <= MOST_CPU,
        )


def pace_table(paces: Mapping[str, Pace]) -> Iterator[str]:
    yield f"| Table | Time for a commit, one copy | {COPIES} copies | Their S3 requests for each |"
    yield "| --- | ---: | ---: | ---: |"
    for name, it in paces.items():
        yield f"| {name} | {it.one_ms:.0f} ms | {it.several_ms:.0f} ms | {round(it.requests) or ''} |"
