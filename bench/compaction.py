"""Merging many small files: tarn maintain beside Spark's rewrite_data_files, on copies of one table."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from jars import class_path, pyspark
from measure import Cost, check_totals, measure, summarize
from readers import open_iceberg
from report import MB, Target
from streams import Stream
from support.paths import TARN

FILES = 2000
FILE_ROWS = 2000  # At scale 1.
START_UP_FILES = 5  # The fewest that Spark merges.
TABLE = "logs.events"


@dataclass(frozen=True)
class Comparison:
    tarn: Cost
    spark: Cost
    spark_start_up_s: float


def data_files(warehouse: Path) -> tuple[int, int]:
    """How many the table has, and their bytes."""
    snapshot = open_iceberg(warehouse / "logs" / "events").current_snapshot()
    assert snapshot and snapshot.summary
    return int(snapshot.summary["total-data-files"] or 0), int(snapshot.summary["total-files-size"] or 0)


class SmallFiles:
    """A table written with upkeep off. Its metadata names its folder, so each run gets a copy there."""

    def __init__(self, stream: Stream, files: int, folder: Path) -> None:
        self.stream, self.warehouse, self.original = stream, folder / "warehouse", folder / "original"
        print(f"writing {files:,} small files", file=sys.stderr)
        flags = ["--table", TABLE, "--commit-messages", str(stream.messages // files)]
        command = ["ingest", "--from", str(stream.path), "--warehouse", str(self.warehouse), *flags]
        subprocess.run([TARN, *command, "--set", "tarn.upkeep=false"], check=True, stderr=subprocess.DEVNULL)
        expire = ["maintain", TABLE, "--warehouse", str(self.warehouse), "--only", "expire"]
        subprocess.run([TARN, *expire, "--keep-snapshots", "1"], check=True, stdout=subprocess.DEVNULL)
        if data_files(self.warehouse)[0] != files:
            sys.exit(f"the table has {data_files(self.warehouse)[0]:,} files, not {files:,}")
        self.warehouse.rename(self.original)

    def compact(self, program: str, command: Sequence[str | Path]) -> Cost:
        shutil.copytree(self.original, self.warehouse)
        cost, _ = measure(command, self.warehouse)
        check_totals(self.stream, self.warehouse, f"compaction by {program}")
        files, size = data_files(self.warehouse)
        if files > 1 + size // (100 << 20):
            sys.exit(f"{program} left {files:,} files")
        shutil.rmtree(self.warehouse)
        print(f"{program}, compaction: {cost.cpu_s:.2f} s of CPU in {cost.wall_s:.2f} s", file=sys.stderr)
        return Cost(cost.cpu_s, cost.wall_s, cost.peak_bytes, size)

    def by_tarn(self) -> Cost:
        return self.compact(
            "tarn", [TARN, "maintain", TABLE, "--warehouse", self.warehouse, "--only", "compact"]
        )

    def by_spark(self) -> Cost:
        script = Path(__file__).with_name("spark_rewrite.py")
        return self.compact("Spark", [pyspark(), script, class_path("spark-iceberg"), self.warehouse, TABLE])


def compare_compaction(stream: Stream, few: Stream, folder: Path, runs: int, spark_runs: int) -> Comparison:
    """Spark's start-up is all that it spends on the table of `few`, a compaction included."""
    table, tiny = SmallFiles(stream, FILES, folder / "many"), SmallFiles(few, START_UP_FILES, folder / "few")
    ours = summarize([table.by_tarn() for _ in range(runs)])
    start_up = summarize([tiny.by_spark() for _ in range(spark_runs)])
    theirs = summarize([table.by_spark() for _ in range(spark_runs)])
    return Comparison(ours, theirs, start_up.cpu_s)


def compaction_table(result: Comparison) -> Iterator[str]:
    yield "| Program | CPU | Of that, start-up | Wall time | Peak memory | Result |"
    yield "| --- | ---: | ---: | ---: | ---: | ---: |"
    for program, cost, start_up in (
        ("tarn maintain", result.tarn, ""),
        ("Spark's rewrite_data_files", result.spark, f"{result.spark_start_up_s:.1f} s"),
    ):
        yield (
            f"| {program} | {cost.cpu_s:.1f} s | {start_up} | {cost.wall_s:.1f} s "
            f"| {cost.peak_bytes / MB:,.0f} MB | {cost.stored_bytes / MB:.1f} MB |"
        )


def compaction_targets(result: Comparison) -> Iterator[Target]:
    share = result.tarn.cpu_s / result.spark.work_s(result.spark_start_up_s)
    yield (
        f"{FILES:,} small files: at most a fifth of Spark's CPU, less its start-up",
        f"{share:.2f}",
        share <= 0.2,
    )
