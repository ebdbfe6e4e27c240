"""How long a message takes from its producer into a table, and what a pipeline costs while none comes."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
from pyiceberg.table import StaticTable

import workload
from readers import open_iceberg, table_folder
from report import Target
from streams import CANAL, HOME, LOG, PARTITIONS, Kind
from support.broker import ROW_ID, Broker
from support.paths import TARN
from support.server import wait_for

INTERVAL_S = 1
RATE = 2000  # Messages a second.
LOOK_S = 0.002


@dataclass(frozen=True)
class Promptness:
    kind: str
    median_s: float
    p99_s: float
    idle_share: float  # Of a core.


def messages_of(kind: Kind, count: int) -> Iterator[str]:
    """Each makes one row, and the column `seq` or `rev` numbers them from 1."""
    rng = random.Random(1)
    if kind == LOG:
        return (f'{{"seq":{n},{text[1:]}' for n, text in enumerate(workload.log_events(rng, count, {}), 1))
    return workload.canal(workload.order_changes(rng, count, 1, {}))


def send(broker: Broker, topic: str, messages: list[str]) -> list[float]:
    """At a steady rate, with no lingering. Returns when each was handed to the producer."""
    producer, started, sent_s = broker.producer({"linger.ms": 0}), time.monotonic(), []
    for n, message in enumerate(map(str.encode, messages)):
        time.sleep(max(0, started + n / RATE - time.monotonic()))
        key = ROW_ID.search(message)
        sent_s.append(time.monotonic())
        producer.produce(topic, message, key and key[1])
        producer.poll(0)
    producer.flush()
    return sent_s


def watch(table: Path, seen_s: dict[int, float], is_done: Callable[[], bool]) -> None:
    """Notes when each version of the table's metadata is first there for a reader."""
    version = 1
    while not is_done():
        if (table / "metadata" / f"v{version}.metadata.json").exists():
            seen_s[version] = time.monotonic()
            version += 1
        else:
            time.sleep(LOOK_S)


def commit_times(table: Path, column: str, seen_s: dict[int, float]) -> dict[int, float]:
    """When each number first stood in a data file of the table."""
    first_s: dict[int, float] = {}
    files = set()
    for version, when_s in seen_s.items():
        opened = StaticTable.from_metadata(str(table / "metadata" / f"v{version}.metadata.json"))
        for task in opened.scan().plan_files():
            if task.file.file_path not in files:
                files.add(task.file.file_path)
                for number in pq.read_table(task.file.file_path, columns=[column])[column].to_pylist():
                    first_s.setdefault(number, when_s)
    return first_s


def cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def run_pipeline(kind: Kind, broker: Broker, seconds: int, warehouse: Path) -> Promptness:
    """A first message makes the table, and shows that the pipeline is running."""
    topic = f"latency-{kind.name}"
    name, column = ("logs.events", "seq") if kind == LOG else ("shop.orders", "rev")
    table, (first, *messages) = table_folder(warehouse, name), messages_of(kind, RATE * seconds)
    broker.create_topic(topic, PARTITIONS)
    flags = ["--from", broker.url(topic), "--commit-interval", f"{INTERVAL_S}s", *kind.flags]
    seen_s: dict[int, float] = {}
    done = threading.Event()
    watcher = threading.Thread(target=watch, args=(table, seen_s, done.is_set))
    with subprocess.Popen(
        [TARN, "ingest", "--warehouse", warehouse, *flags], stderr=subprocess.DEVNULL
    ) as tarn:
        watcher.start()
        try:
            send(broker, topic, [first])
            wait_for(lambda: seen_s and open_iceberg(table).snapshots(), "the first commit")
            sent_s = send(broker, topic, messages)
            time.sleep(5 * INTERVAL_S)
            done.set()
            before_s = cpu_s(tarn.pid)
            time.sleep(seconds)
            idle_share = (cpu_s(tarn.pid) - before_s) / seconds
        finally:
            done.set()
            tarn.terminate()
    watcher.join()
    stored_s = commit_times(table, column, seen_s)
    waits_s = [stored_s[n] - at_s for n, at_s in enumerate(sent_s, 2) if n in stored_s]
    # A delete leaves no row, and neither does one that is replaced before its commit.
    if len(waits_s) < len(messages) * (1 if kind == LOG else 0.85):
        sys.exit(f"only {len(waits_s):,} of {len(messages):,} messages reached {name}")
    return Promptness(
        kind.name, statistics.median(waits_s), statistics.quantiles(waits_s, n=100)[98], idle_share
    )


def run_pipelines(broker: Broker, seconds: int) -> Iterator[Promptness]:
    for kind in (LOG, CANAL):
        with tempfile.TemporaryDirectory(dir=HOME) as folder:
            yield run_pipeline(kind, broker, seconds, Path(folder))


def latency_table(results: list[Promptness]) -> Iterator[str]:
    yield "| Stream | To its commit, median | p99 | Idle, of a core |"
    yield "| --- | ---: | ---: | ---: |"
    for each in results:
        yield f"| {each.kind} | {each.median_s:.2f} s | {each.p99_s:.2f} s | {each.idle_share:.2%} |"


def latency_targets(results: list[Promptness]) -> Iterator[Target]:
    p99_s, idle = max(each.p99_s for each in results), max(each.idle_share for each in results)
    yield f"p99 within 1.5 times an interval of {INTERVAL_S} s", f"{p99_s:.2f} s", p99_s <= 1.5 * INTERVAL_S
    yield "Idle, under 1% of a core", f"{idle:.2%}", idle < 0.01
