"""Planning a table of 100,000 files, beside Iceberg's Java library and PyIceberg."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pyiceberg.table import StaticTable

from report import Target
from support.paths import ROOT, TARN

ROUNDS = 20
JARS = (
    "org.apache.iceberg:iceberg-core:1.12.0",
    "org.apache.hadoop:hadoop-client-api:3.4.2",
    "org.apache.hadoop:hadoop-client-runtime:3.4.2",
    "org.slf4j:slf4j-simple:2.0.17",
)
# The same as Planning.java's, in its order.
FILTERS = ("id = 50000500", "ts < '2024-01-02T00:00:00+00:00'")


@dataclass(frozen=True)
class Plan:
    ms: float  # Opening the table included.
    files: frozenset[str]


Plans = Mapping[str, Mapping[str, Plan]]  # By filter, and then by program.


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def in_java(table: Path) -> list[Plan]:
    """Creates the table, unless it is there."""
    jars = output_of(ROOT / "tests/rig/jars", "planning", *JARS).strip()
    options = ["-Xmx2g", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
    source = Path(__file__).with_name("Planning.java")
    lines = output_of("java", *options, "-cp", f"{jars}/*", source, table, str(ROUNDS)).splitlines()
    return [Plan(float(ms), frozenset(files)) for ms, *files in (line.split("\t") for line in lines)]


def in_tarn(table: Path, condition: str) -> Plan:
    """Each round is a new process, so none is warm."""
    text = output_of(TARN, "scan", table, "--where", condition, "--explain-files", "--limit", "0")
    _, ms, files = re.split(r"planning: +([\d.]+) ms\n", text)
    return Plan(float(ms), frozenset(files.splitlines()))


def in_pyiceberg(table: Path, condition: str) -> Plan:
    version = (table / "metadata/version-hint.text").read_text().strip()
    started = time.perf_counter()
    opened = StaticTable.from_metadata(str(table / f"metadata/v{version}.metadata.json"))
    files = frozenset(task.file.file_path for task in opened.scan(row_filter=condition).plan_files())
    return Plan((time.perf_counter() - started) * 1000, files)


def compare_plans(table: Path, runs: int) -> Plans:
    print("planning in Java", file=sys.stderr)
    plans = {}
    for condition, java in zip(FILTERS, in_java(table), strict=True):
        print(f"planning {condition} in tarn and PyIceberg", file=sys.stderr)
        rounds = {
            "tarn": [in_tarn(table, condition) for _ in range(ROUNDS)],
            "Java": [java],
            "PyIceberg": [in_pyiceberg(table, condition) for _ in range(runs)],
        }
        for program, each in rounds.items():
            if not java.files or any(plan.files != java.files for plan in each):
                sys.exit(f"for {condition}, {program} chose other files than Java's {len(java.files)}")
        plans[condition] = {program: min(each, key=lambda plan: plan.ms) for program, each in rounds.items()}
    return plans


def planning_table(plans: Plans) -> Iterator[str]:
    yield "| Filter | Files chosen | tarn | Java, warm | PyIceberg |"
    yield "| --- | ---: | ---: | ---: | ---: |"
    for condition, by_program in plans.items():
        times = " | ".join(f"{plan.ms:,.1f} ms" for plan in by_program.values())
        yield f"| `{condition}` | {len(by_program['tarn'].files):,} | {times} |"


def planning_targets(plans: Plans) -> Iterator[Target]:
    for condition, by_program in plans.items():
        for peer, least in (("Java", 3), ("PyIceberg", 50)):
            ratio = by_program[peer].ms / by_program["tarn"].ms
            target = f"Planning by `{condition.split()[0]}`: at least {least} times as fast as {peer}"
            yield target, f"{ratio:.1f} times", ratio >= least
