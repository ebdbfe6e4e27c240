"""The benchmark's results and targets, as Markdown."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from measure import Cost
from streams import CANAL, LOG, Stream

MB = 1e6


@dataclass(frozen=True)
class Job:
    stream: Stream
    source: str  # "file" or "Kafka"
    threads: int


Results = Mapping[Job, Cost]
Target = tuple[str, str, bool]  # What is wanted, what was measured, and whether that meets it.


def cost_table(results: Results) -> Iterator[str]:
    yield "| Stream | From | Threads | Messages per CPU second | Wall time | Peak memory | Stored |"
    yield "| --- | --- | ---: | ---: | ---: | ---: | ---: |"
    for job, cost in results.items():
        yield (
            f"| {job.stream.kind.name}, {job.stream.messages:,} | {job.source} "
            f"| {job.threads} | {job.stream.messages / cost.cpu_s:,.0f} | {cost.wall_s:.2f} s "
            f"| {cost.peak_bytes / MB:.0f} MB | {cost.stored_bytes / MB:.1f} MB |"
        )


def targets(results: Results, cores: int) -> Iterator[Target]:
    """`cores` is tarn's default for threads."""
    streams = {job.stream.kind: job.stream for job in results}

    def rate(job: Job) -> float:
        return job.stream.messages / results[job].cpu_s

    ratio = rate(Job(streams[CANAL], "Kafka", cores)) / rate(Job(streams[LOG], "Kafka", cores))
    yield "Canal from Kafka: at least a third of the log rate from Kafka", f"{ratio:.2f}", ratio >= 1 / 3
    peak = max(c.peak_bytes for job, c in results.items() if job.threads == cores)
    yield "Peak memory under 512 MB on every stream", f"{peak / MB:.0f} MB", peak < 512 * MB
    for kind, stream in streams.items():
        ratio = results[Job(stream, "file", 1)].wall_s / results[Job(stream, "file", 2)].wall_s
        target = f"Two threads at least 1.6 times as fast as one: {kind.name} file"
        yield target, f"{ratio:.2f} times", ratio >= 1.6


def target_table(rows: Iterable[Target]) -> Iterator[str]:
    yield "| Target | Measured | Verdict |"
    yield "| --- | ---: | --- |"
    for target, measured, met in rows:
        yield f"| {target} | {measured} | {'met' if met else 'missed'} |"
