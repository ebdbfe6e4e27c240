"""However runs are killed or overlap, other readers find each message once, as a row or a dead letter."""

import random
import signal
import subprocess
import time
import uuid
from functools import partial

import pytest

from readers import read_columns
from support.copies import QUICK_SESSION
from support.engines import duckdb_connection, hudi_rows, pyiceberg_rows, unordered
from support.hudi_samples import as_stored
from support.paths import SOAK_SCALE
from support.server import wait_for
from support.streams import WORKLOAD_FLAGS, spoil, workload
from totals import differences

pytestmark = pytest.mark.optimized

MESSAGES, BAD, KILLS = 6000, 60, 12
STREAMS = [
    ("log", ["--partition-by", "bucket(3,mmid)"]),
    ("canal", []),
    ("canal", ["--mode", "cow", "--partition-by", "status"]),
    ("debezium", ["--order-by", "rev"]),
]
VERSION_3_STREAMS = [
    ("canal", ["--set", "format-version=3", "--partition-by", "status"]),
    ("canal", ["--set", "format-version=3", "--mode", "cow"]),
]
HUDI_STREAMS = [
    ("log", ["--format", "hudi"]),
    ("canal", ["--format", "hudi", "--partition-by", "status"]),
    ("canal", ["--format", "hudi", "--mode", "mor", "--partition-by", "status"]),
]
BOTH_STREAMS = [("canal", ["--format", "both", "--partition-by", "status"])]


def each(streams):
    return pytest.mark.parametrize(("kind", "flags"), streams, ids=[" ".join([k, *f]) for k, f in streams])


@pytest.fixture(params=["file", "kafka"])
def publish(request):
    """Turns a file into the flags that read its messages."""

    def to_topic(path):
        broker, topic = request.getfixturevalue("broker"), f"once-{uuid.uuid4()}"
        broker.create_topic(topic, partitions=3)
        broker.produce_file(topic, path)
        return ["--from", broker.url(topic), "--until-end", *QUICK_SESSION]

    return to_topic if request.param == "kafka" else lambda path: ["--from", path]


def prepare(tarn, publish, kind, flags, rng):
    path = workload(tarn.folder / "stream.jsonl", kind, MESSAGES, rng.randrange(1000), tables=3)
    bad = spoil(path, BAD, rng)
    declared = ["--column", "ad_type long"] if kind == "log" else []
    command = ["ingest", *publish(path), *WORKLOAD_FLAGS[kind], *declared, *flags]
    return path, bad, command


def assert_all_once(tarn, path, bad):
    assert differences(path, tarn.warehouse) == []
    letters = read_columns(tarn.warehouse / "tarn" / "rejected", ("value",))
    assert sorted(letters["value"].to_pylist()) == sorted(bad)
    for folder in tarn.warehouse.glob("*/*"):
        if (folder / ".hoodie").exists() and (tarn.warehouse / "_tarn" / "mirrors").exists():
            name = ".".join(folder.parts[-2:])
            in_hudi, mirrored = hudi_rows(tarn.warehouse, name), pyiceberg_rows(tarn.warehouse, name)
            assert unordered(as_stored(mirrored)) == unordered(as_stored(in_hudi))


def kill_at_some_point(tarn, command, rng):
    """Commits are small, so a moment after some line of the log is nearly always inside a commit."""
    process = tarn.start(*command, "--commit-messages", rng.randrange(40, 200), stderr=subprocess.PIPE)
    for _ in range(rng.randrange(8)):
        process.stderr.readline()
    time.sleep(rng.random() * 0.01)
    process.kill()
    return process.wait() == -signal.SIGKILL


@each(STREAMS + HUDI_STREAMS + BOTH_STREAMS)
@pytest.mark.parametrize("seed", [1, 2] if SOAK_SCALE else [1])
def test_restarts_after_sigkill(tarn, publish, kind, flags, seed):
    rng = random.Random(seed)
    path, bad, command = prepare(tarn, publish, kind, flags, rng)
    killed = [kill_at_some_point(tarn, command, rng) for _ in range(KILLS)]
    assert any(killed)
    tarn.run(*command)
    assert_all_once(tarn, path, bad)

    assert "committed" not in tarn.run(*command).stderr


@each(STREAMS + HUDI_STREAMS + BOTH_STREAMS)
def test_copies_that_race(tarn, publish, kind, flags):
    path, bad, command = prepare(tarn, publish, kind, flags, random.Random(3))
    copies = [tarn.start(*command, "--commit-messages", size) for size in (310, 470, 730)]
    assert [copy.wait() for copy in copies] == [0, 0, 0]
    assert_all_once(tarn, path, bad)


@each(VERSION_3_STREAMS)
@pytest.mark.parametrize("publish", ["file"], indirect=True)
@pytest.mark.parametrize(
    "trial", [partial(test_restarts_after_sigkill, seed=1), test_copies_that_race], ids=["sigkill", "race"]
)
def test_version_3_gives_no_row_id_twice(tarn, publish, kind, flags, trial):
    trial(tarn, publish, kind, flags)
    for folder in [tarn.warehouse / "shop" / f"orders_{n}" for n in range(3)]:
        with duckdb_connection() as duck:
            query = "select count(*), count(distinct _row_id) from iceberg_scan(?)"
            [(rows, row_ids)] = duck.execute(query, [str(folder)]).fetchall()
        assert rows == row_ids > 0


@each(STREAMS)
def test_a_zombie_that_wakes_changes_nothing(tarn, publish, kind, flags):
    path, bad, command = prepare(tarn, publish, kind, flags, random.Random(4))
    zombie = tarn.start(*command, "--commit-messages", 50)
    wait_for(lambda: any(tarn.warehouse.glob("*/*/metadata/v2.metadata.json")), "two commits")
    zombie.send_signal(signal.SIGSTOP)
    tarn.run(*command)
    zombie.send_signal(signal.SIGCONT)
    assert zombie.wait() == 0
    assert_all_once(tarn, path, bad)


def test_another_pipeline_adds_nothing_twice(tarn, publish):
    path, bad, command = prepare(tarn, publish, "log", [], random.Random(5))
    for group in ("first", "second"):
        tarn.run(*command, "--group", group)
    assert_all_once(tarn, path, bad)


def test_pipelines_that_share_a_file_record_its_bad_lines_once(tarn):
    path = workload(tarn.folder / "stream.jsonl", "canal", MESSAGES, tables=2)
    bad = spoil(path, BAD, random.Random(6))
    command = ["ingest", "--from", path, "--decode", "canal", "--include"]
    behind = tarn.start(*command, "shop.orders_0", "--commit-messages", 50)
    wait_for(lambda: any(tarn.warehouse.glob("shop/*/metadata/v2.metadata.json")), "two commits")
    behind.send_signal(signal.SIGSTOP)
    tarn.run(*command, "shop.orders_1")
    behind.send_signal(signal.SIGCONT)
    assert behind.wait() == 0
    assert_all_once(tarn, path, bad)
