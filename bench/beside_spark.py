"""The Hudi jobs, which tarn and Spark each do from the same topic, and how the two compare."""

import math
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from measure import Cost, check_totals, measure
from report import MB, Target
from streams import CANAL, LOG, Kind, Stream
from support.paths import ROOT

COMMIT_MESSAGES = 500_000  # At scale 1.
START_UP_MESSAGES = 2000
RIG = ROOT / "tests" / "rig"
JARS = {
    "spark-hudi": ["org.apache.hudi:hudi-spark3.5-bundle_2.12:1.2.0!"],
    "spark-kafka": [
        "org.apache.spark:spark-sql-kafka-0-10_2.12:3.5.10!",
        "org.apache.spark:spark-token-provider-kafka-0-10_2.12:3.5.10!",
        "org.apache.kafka:kafka-clients:3.9.1!",
        "org.apache.commons:commons-pool2:2.12.0!",
    ],
}


@dataclass(frozen=True)
class HudiJob:
    name: str
    kind: Kind
    mode: str
    flags: tuple[str, ...]  # With them tarn lays the table out as spark_stream.py does.

    def tarn_flags(self, commit_messages: int) -> list[str]:
        commits = ["--commit-messages", str(commit_messages), "--commit-interval", "24h"]
        return ["--format", "hudi", "--mode", self.mode, *commits, *self.flags]


BY_MONTH = ("--partition-by", "month(create_time)")
JOBS = [
    HudiJob("Canal to COW", CANAL, "cow", BY_MONTH),
    HudiJob("Canal to MOR", CANAL, "mor", BY_MONTH),
    # A bulk insert packs no small files.
    HudiJob(
        "log to COW", LOG, "cow", ("--partition-by", "day(date)", "--set=hoodie.parquet.small.file.limit=0")
    ),
]


@dataclass(frozen=True)
class Comparison:
    messages: int
    tarn: Cost
    spark: Cost
    spark_start_up_s: float

    @property
    def spark_work_s(self) -> float:
        """Not a number if the stream is so short that the start-up hides it."""
        work_s = self.spark.cpu_s - self.spark_start_up_s
        return work_s if work_s > 0 else math.nan


@cache
def install_spark() -> str:
    """So that no measured run downloads anything. Returns the class path."""
    subprocess.run([RIG / "pyspark", "-c", ""], check=True)
    folders = [subprocess.check_output([RIG / "jars", name, *JARS[name]], text=True) for name in JARS]
    return ":".join(f"{folder.strip()}/*" for folder in folders)


def spark(job: HudiJob, stream: Stream, broker: str, commit_messages: int, folder: Path) -> Cost:
    script = Path(__file__).with_name("spark_stream.py")
    arguments = [install_spark(), job.kind.name, job.mode, broker, stream.topic, str(commit_messages)]
    cost, _ = measure([RIG / "pyspark", script, *arguments, folder], folder)
    check_totals(stream, folder, f"Spark, {job.name}")
    return cost


def comparison_table(results: Mapping[HudiJob, Comparison]) -> Iterator[str]:
    yield "| Job | Program | Messages per CPU second | CPU | Start-up | Wall time | Peak memory | Stored |"
    yield "| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |"
    for job, result in results.items():
        for program, cost, work_s, start_up in (
            ("tarn", result.tarn, result.tarn.cpu_s, ""),
            ("Spark", result.spark, result.spark_work_s, f"{result.spark_start_up_s:.1f} s"),
        ):
            yield (
                f"| {job.name}, {result.messages:,} | {program} "
                f"| {result.messages / work_s:,.0f} | {cost.cpu_s:.1f} s "
                f"| {start_up} | {cost.wall_s:.1f} s "
                f"| {cost.peak_bytes / MB:,.0f} MB | {cost.stored_bytes / MB:.1f} MB |"
            )


def hudi_targets(results: Mapping[HudiJob, Comparison]) -> Iterator[Target]:
    for job, result in results.items():
        ratio = result.spark_work_s / result.tarn.cpu_s
        yield (
            f"{job.name}: at least 10 times Spark's messages per CPU second",
            f"{ratio:.1f} times",
            ratio >= 10,
        )
    peak = max(result.tarn.peak_bytes for result in results.values())
    yield "Peak memory within 512 MB on every job", f"{peak / MB:.0f} MB", peak <= 512 * MB
