"""How each program is given a job. Each function runs it once, into an empty folder."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from jars import class_path, pyspark
from measure import Cost, measure
from peers.jobs import Job
from streams import HOME, Stream
from support.broker import Broker
from support.paths import TARN

HERE = Path(__file__).parent
FLINK_JAVA = [
    "java",
    "-Xmx4g",
    "-XX:+UseParallelGC",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ("util", "lang", "nio")),
]


@dataclass(frozen=True)
class Task:
    job: Job
    stream: Stream
    broker: Broker  # Unless the job reads a file, it has the stream's topic.
    commit_messages: int


def tarn(task: Task, folder: Path) -> Cost:
    stream = task.stream
    source = ["--from", str(stream.path)] if task.job.is_from_file else stream.publish(task.broker)
    commits = ["--commit-messages", str(task.commit_messages)]
    flags = [*source, *stream.kind.flags, *task.job.flags, *commits]
    return measure([TARN, "ingest", "--warehouse", folder, *flags], folder)[0]


def spark(task: Task, folder: Path) -> Cost:
    jars = class_path("spark-iceberg" if task.job.target == "iceberg" else "spark-hudi", "spark-kafka")
    job = [task.stream.kind.name, task.job.target, task.broker.address, task.stream.topic]
    command = [pyspark(), str(HERE / "spark_stream.py"), jars, *job, str(task.commit_messages), str(folder)]
    return measure(command, folder, {**os.environ, "PYTHONPATH": str(HERE.parent)})[0]


@cache
def flink_class_path() -> str:
    classes = HOME / "classes"
    compiler = ["javac", "-proc:none", "-cp", class_path("flink"), "-d", str(classes)]
    subprocess.run([*compiler, HERE / "FlinkJob.java"], check=True)
    return f"{class_path('flink')}:{classes}"


def flink(task: Task, folder: Path) -> Cost:
    job = [task.stream.kind.name, task.broker.address, task.stream.topic]
    return measure([*FLINK_JAVA, "-cp", flink_class_path(), "FlinkJob", *job, folder], folder)[0]


def connect(task: Task, folder: Path) -> Cost:
    job = [class_path("kafka", "iceberg-connect"), task.broker.address, task.stream.topic]
    return measure([sys.executable, HERE / "connect.py", *job, str(task.stream.messages), folder], folder)[0]


def duckdb(task: Task, folder: Path) -> Cost:
    """The times are those of the statement alone, without the start of Python and DuckDB."""
    script = HERE / "duckdb_copy.py"
    cost, printed = measure([sys.executable, script, task.stream.path, folder / "log.parquet"], folder)
    cpu_s, wall_s = map(float, printed.split())
    return replace(cost, cpu_s=cpu_s, wall_s=wall_s)


@dataclass(frozen=True)
class Program:
    run: Callable[[Task, Path], Cost]
    is_jvm: bool = False  # Then it is slow, and its start-up is measured and taken off.
    sets_commits: bool = False  # It cannot be told their size.


PROGRAMS = {
    "tarn": Program(tarn),
    "Spark": Program(spark, is_jvm=True),
    "Flink": Program(flink, is_jvm=True, sets_commits=True),
    "Connect": Program(connect, is_jvm=True, sets_commits=True),
    "DuckDB": Program(duckdb, sets_commits=True),
}
