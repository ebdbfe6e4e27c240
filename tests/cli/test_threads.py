"""Work for all of tarn's threads at once. `make tsan` runs it, and fails on any report of ThreadSanitizer."""

import json
import threading
import uuid
from contextlib import contextmanager

import pytest

from support.monitor import Monitored
from support.program import write_jsonl
from support.remote import RemoteS3
from support.resources import has_thread_sanitizer
from support.server import Server, wait_for

pytestmark = pytest.mark.skipif(not has_thread_sanitizer(), reason="only `make tsan` runs it")

LAYOUTS = {
    "iceberg mor": ("--format", "iceberg"),
    "iceberg cow": ("--format", "iceberg", "--mode", "cow"),
    "hudi cow": ("--format", "hudi"),
    "hudi mor": ("--format", "hudi", "--mode", "mor"),
    "both": ("--format", "both"),
}
WORK = [(name, "upserts") for name in LAYOUTS] + [("iceberg mor", "appends"), ("hudi cow", "appends")]
TABLES, KEYS = 2, 1500


class Stream:
    """Rows for several tables, some of them bad, with a column that comes late."""

    def __init__(self, layout, kind):
        self.is_keyed = kind == "upserts"
        self.flags = ["--decode", "maxwell", "--threads", "4", "--partition-by", "part", *LAYOUTS[layout]]
        self.flags += ["--key", "id"] * self.is_keyed
        self.count, self.rows = 0, {}

    def take(self, count, padding=0):
        first, self.count = self.count, self.count + count
        return [self.message(n, padding) for n in range(first, self.count)]

    def message(self, n, padding):
        if n % 1000 == 999:
            return "not JSON"
        table, key = f"t{n % TABLES}", n * 7 % KEYS if self.is_keyed else n
        row = {"id": key, "part": n % 3, "n": n, "text": f"{n:x} " * padding}
        row["late"] = n if n > 2500 else None
        kind = "delete" if self.is_keyed and n % 11 == 10 else "insert"
        self.rows[table, key] = None if kind == "delete" else n
        return json.dumps({"database": "db", "table": table, "type": kind, "ts": 1, "data": row})

    def check(self, tarn, *flags):
        tables = [f"t{n}" for n in range(TABLES)]
        stored = [(t, row["n"]) for t in tables for row in tarn.scan(f"db.{t}", "--columns", "n", *flags)]
        assert sorted(stored) == sorted((t, n) for (t, _), n in self.rows.items() if n is not None)


@contextmanager
def scraping(run):
    done, statuses = threading.Event(), []

    def scrape():
        while not done.wait(0.03):
            statuses.extend(run.ask(path)[0] for path in ("/metrics", "/", "/healthz"))

    (thread := threading.Thread(target=scrape)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert set(statuses) == {200}


@pytest.mark.parametrize("layout, kind", WORK)
def test_a_backlog_is_decoded_and_written_in_parallel(tarn, layout, kind):
    stream = Stream(layout, kind)
    source = write_jsonl(tarn.folder / "in", stream.take(8000, padding=80))
    tarn.run("ingest", "--from", source, *stream.flags, "--commit-messages", 4000)
    stream.check(tarn)


@pytest.mark.parametrize("layout, kind", WORK)
def test_upkeep_and_scrapes_run_beside_commits(tarn, layout, kind):
    stream = Stream(layout, kind)
    run = Monitored(tarn, *stream.flags, "--listen", "PORT", "--commit-messages", "100")
    with scraping(run):
        run.send(stream.take(3000))
    run.process.stdin.close()
    assert run.process.wait() == 0
    stream.check(tarn)
    table = json.loads(tarn.run("status", "db.t0", "--json").stdout)["tables"][0]
    assert table["files"] < 45, "30 commits to 3 partitions were not compacted"


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with Server("s3", tmp_path_factory.mktemp("s3")) as server:
        yield RemoteS3(server)


@pytest.mark.parametrize(
    "layout, kind", [("iceberg mor", "upserts"), ("hudi mor", "upserts"), ("both", "appends")]
)
def test_requests_to_a_store_overlap(tarn, minio, monkeypatch, layout, kind):
    for name, value in minio.environment.items():
        monkeypatch.setenv(name, value)
    stream, warehouse = Stream(layout, kind), ("--warehouse", f"{minio.root}/{uuid.uuid4().hex}")
    for count in (600, 100):
        source = write_jsonl(tarn.folder / "in", stream.take(count))
        tarn.run("ingest", "--from", source, *stream.flags, *warehouse, "--commit-messages", 200)
    tarn.run("maintain", "db.t0", *warehouse)
    stream.check(tarn, *warehouse)


@pytest.mark.parametrize("layout, kind", [("iceberg mor", "appends"), ("hudi mor", "upserts")])
def test_kafkas_threads_feed_the_decoders(tarn, broker, layout, kind):
    stream, topic = Stream(layout, kind), f"threads-{uuid.uuid4().hex}"
    broker.create_topic(topic, partitions=3)
    records = [(str(n * 7 % KEYS), message) for n, message in enumerate(stream.take(6000, padding=80))]
    broker.produce(topic, records)
    run = Monitored(tarn, *stream.flags, "--listen=PORT", "--commit-interval=100ms", source=broker.url(topic))
    with scraping(run):
        wait_for(lambda: run.status()["messages"] == len(records), "the messages to be read")
    run.process.terminate()
    assert run.process.wait() == 0
    stream.check(tarn)
    broker.delete_topic(topic)
