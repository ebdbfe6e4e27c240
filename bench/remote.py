"""Ingest into a local folder, and into MinIO behind a proxy that delays every request."""

import itertools
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from hudi import HudiTableBuilder
from pyiceberg.table import StaticTable

from measure import Cost, ingest, measure, summarize
from report import MB, Target
from streams import CANAL, LOG, Kind, Stream
from support.aws import KEY, SECRET, Minio, environment
from support.paths import TARN
from support.proxy import HttpProxy
from totals import differences_by

DELAY_S = 0.05
LEAST_SHARE = 0.7
SMALL_COMMITS, SMALL_MESSAGES = 10, 1000
ONE_CORE = ("--threads", "1")  # The other is for MinIO and the proxy.


@dataclass(frozen=True)
class RemoteJob:
    name: str
    kind: Kind
    flags: tuple[str, ...] = ()


JOBS = [
    RemoteJob("log to Iceberg", LOG),
    RemoteJob("Canal to Iceberg, by month", CANAL, ("--partition-by", "month(create_time)")),
    RemoteJob(
        "Canal to Hudi MOR, by month",
        CANAL,
        ("--partition-by", "month(create_time)", "--format", "hudi", "--mode", "mor"),
    ),
]


@dataclass(frozen=True)
class Result:
    local: Cost
    remote: Cost
    requests: int
    requests_per_commit: float


def iceberg_s3_options(minio: Minio) -> dict[str, str]:
    return {
        "s3.endpoint": minio.url,
        "s3.region": "us-east-1",
        "s3.access-key-id": KEY,
        "s3.secret-access-key": SECRET,
    }


def read_from_s3(minio: Minio, table: str, is_hudi: bool, columns: tuple[str, ...]) -> pa.Table:
    if not is_hudi:
        return (
            StaticTable.from_metadata(table, iceberg_s3_options(minio))
            .scan(selected_fields=columns)
            .to_arrow()
        )
    options = {
        "aws_endpoint": minio.url,
        "aws_allow_http": "true",
        "aws_region": "us-east-1",
        "aws_access_key_id": KEY,
        "aws_secret_access_key": SECRET,
    }
    batches = HudiTableBuilder.from_base_uri(table).with_storage_options(options).build().read()
    return pa.concat_tables(pa.table(batch.select(columns)) for batch in batches)


class Store:
    """Gives each run a warehouse of its own, and counts its requests."""

    def __init__(self, minio: Minio, proxy: HttpProxy) -> None:
        self.minio, self.proxy = minio, proxy
        self.warehouses = (f"s3://warehouse/{number}" for number in itertools.count())

    def ingest(self, stream: Stream, flags: Sequence[str], folder: Path) -> tuple[Cost, int]:
        warehouse = next(self.warehouses)
        self.proxy.requests.clear()
        command: list[str | Path] = [TARN, "ingest", "--warehouse", warehouse, *stream.kind.flags, *flags]
        cost, _ = measure(command, folder, environment(f"http://{self.proxy.address}"))

        def read(name: str, columns: tuple[str, ...]) -> pa.Table:
            return read_from_s3(self.minio, f"{warehouse}/{name.replace('.', '/')}", "hudi" in flags, columns)

        if wrong := differences_by(stream.path, read):
            sys.exit(f"wrong totals on S3: {'; '.join(wrong)}")
        return cost, len(self.proxy.requests)


def requests_per_commit(store: Store, job: RemoteJob, few: Stream, folder: Path) -> float:
    """What each further commit adds, so without those that start and end a run."""
    flags = ["--from", str(few.path), *job.flags]
    _, once = store.ingest(few, flags, folder)
    _, often = store.ingest(few, [*flags, "--commit-messages", str(SMALL_MESSAGES)], folder)
    return (often - once) / (SMALL_COMMITS - 1)


def compare_job(store: Store, job: RemoteJob, stream: Stream, few: Stream, home: Path, runs: int) -> Result:
    flags = ["--from", str(stream.path), *job.flags, *ONE_CORE]
    local, remote, requests = [], [], 0
    for _ in range(runs):
        with tempfile.TemporaryDirectory(dir=home) as folder:
            stream.warm()
            local.append(ingest(stream, flags, Path(folder)))
            stream.warm()
            cost, requests = store.ingest(stream, flags, Path(folder))
            remote.append(cost)
        print(f"{job.name}: {local[-1].wall_s:.2f} s, and on S3 {cost.wall_s:.2f} s", file=sys.stderr)
    return Result(summarize(local), summarize(remote), requests, requests_per_commit(store, job, few, home))


def compare_remote(
    streams: Mapping[Kind, Stream], few: Mapping[Kind, Stream], home: Path, runs: int
) -> dict[RemoteJob, Result]:
    with Minio(home / "minio") as minio, HttpProxy(minio.address, delay_s=DELAY_S) as proxy:
        store = Store(minio, proxy)
        return {job: compare_job(store, job, streams[job.kind], few[job.kind], home, runs) for job in JOBS}


def remote_table(results: Mapping[RemoteJob, Result]) -> Iterator[str]:
    yield "| Job | Local | S3 | CPU, local | CPU, S3 | Peak memory, S3 | Requests | For each further commit |"
    yield "| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |"
    for job, it in results.items():
        yield (
            f"| {job.name} | {it.local.wall_s:.1f} s | {it.remote.wall_s:.1f} s | {it.local.cpu_s:.1f} s "
            f"| {it.remote.cpu_s:.1f} s | {it.remote.peak_bytes / MB:.0f} MB | {it.requests} "
            f"| {it.requests_per_commit:.0f} |"
        )


def remote_targets(results: Mapping[RemoteJob, Result]) -> Iterator[Target]:
    for job, it in results.items():
        share = it.local.wall_s / it.remote.wall_s
        yield (
            f"{job.name}: at least {LEAST_SHARE:.0%} of the local rate",
            f"{share:.0%}",
            share >= LEAST_SHARE,
        )
