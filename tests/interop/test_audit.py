"""tarn verify and tarn replay on a real broker, beside a live ingest, under kills, and after Spark."""

import json
import random
import subprocess
import time
import uuid

import pytest
from confluent_kafka import Consumer, TopicPartition

from support.engines import hudi_rows, pyiceberg_rows, spark_sql
from support.messages import canal_change
from support.program import write_jsonl
from support.resources import MB, is_sanitized, measure
from support.server import wait_for

CANAL = ("--decode", "canal")
MEND = ("--column", "v string")


@pytest.fixture
def topic(broker):
    name = f"audit-{uuid.uuid4()}"
    broker.create_topic(name, partitions=3)
    return name


def change(kind, key, value):
    """A keyed record. The column v is a bigint, so a word in it is rejected."""
    message = canal_change(kind, {"id": key, "v": value})
    message["mysqlType"]["v"] = "bigint"
    return str(key), json.dumps(message)


def expire(broker, topic, offset):
    for deleted in broker.admin.delete_records([TopicPartition(topic, 0, offset)]).values():
        deleted.result()


def test_a_topic_whose_start_has_expired(tarn, broker, topic):
    flags = ("--from", broker.url(topic), *CANAL, "--group", topic, "--metadata", "timestamp")
    values = [(0, 0), (1, "gone"), (2, 2), (3, "kept"), (4, 4), (5, 5)]
    broker.produce(topic, [change("INSERT", *pair) for pair in values], partition=0)
    tarn.run("ingest", *flags, "--until-end")
    broker.produce(topic, [change("DELETE", 5, 5)], partition=0)
    assert tarn.run("verify", *flags).stdout == "db.t: 4 rows against 4 changes, no difference\n"

    expire(broker, topic, 3)
    done = tarn.run("replay", *flags, *MEND)
    assert done.stdout == "dead letters: 1 stored, 0 superseded by later changes, 1 left\n"
    assert "its message is not in the sources" in done.stderr
    tarn.run("sql", "DELETE FROM db.t WHERE id = 4")
    assert tarn.run("verify", *flags, *MEND, status=1).stdout.splitlines() == [
        f"lost: db.t id=4: {topic}[0] offset 4: the table lacks this row",
        f"not checked: {topic}[0] offsets 0 to 2 have expired",
        "db.t: 4 rows against 3 changes, 1 lost, 2 not checked",
    ]
    consumer = Consumer({**broker.client_settings(), "group.id": topic})
    assert consumer.committed([TopicPartition(topic, 0)], timeout=60)[0].offset == 6
    consumer.close()


def test_a_pipeline_that_began_at_the_end(tarn, broker, topic):
    flags = ("--from", broker.url(topic), *CANAL, "--start", "latest", "--until-end")
    for key in (1, 2):
        broker.produce(topic, [change("INSERT", key, key)], partition=0)
        tarn.run("ingest", *flags)
    assert tarn.run("verify", *flags).stdout.splitlines() == [
        f"not checked: {topic}[0] offsets below 1 are from before the pipeline began",
        "db.t: 1 row against 1 change, no difference",
    ]
    assert "where this pipeline began" in tarn.fails("verify", *flags, "--group", "other", status=2)


@pytest.mark.soak
@pytest.mark.parametrize("layout", ["iceberg", "hudi"])
def test_beside_a_live_ingest_with_kills(tarn, broker, topic, layout):
    rng, rows = random.Random(8), {}
    flags = ("--from", broker.url(topic), *CANAL, "--format", layout)

    def send(count):
        records = []
        for _ in range(count):
            key, value = rng.randrange(400), rng.choice([rng.randrange(99)] * 5 + [f"word{rng.random()}"])
            kind = "DELETE" if rng.random() < 0.15 else "INSERT"
            rows[key] = None if kind == "DELETE" else str(value)
            records.append(change(kind, key, value))
        broker.produce(topic, records)

    send(300)
    tarn.run("ingest", *flags, "--until-end")
    ingest = tarn.start("ingest", *flags, "--commit-interval", "300ms", stderr=subprocess.DEVNULL)
    send(300)
    tarn.run("verify", *flags)
    for _ in range(12):
        replay = tarn.start("replay", *flags, *MEND, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        send(50)
        time.sleep(rng.random() * 0.5)
        replay.kill()
        replay.wait()
        tarn.run("verify", *flags, *MEND)
    wait_for(lambda: tarn.run("replay", *flags, *MEND).stdout.endswith(" 0 left\n"), "the last letters")
    ingest.terminate()
    assert ingest.wait() == 0
    tarn.run("ingest", *flags, *MEND, "--until-end")
    tarn.run("replay", *flags, *MEND)

    stored = (hudi_rows if layout == "hudi" else pyiceberg_rows)(tarn.warehouse, "db.t")
    assert sorted((row["id"], row["v"]) for row in stored) == sorted(pair for pair in rows.items() if pair[1])
    assert tarn.scan("tarn.rejected") == []
    assert "no difference" in tarn.run("verify", *flags, *MEND).stdout


@pytest.mark.soak
@pytest.mark.parametrize("layout", ["iceberg", "hudi"])
def test_appended_letters_are_taken_once_under_kills(tarn, layout):
    rng = random.Random(8)
    flags = ("--table", "db.t", "--format", layout, "--memory", "64M")
    tarn.ingest(({"id": n, "v": f"w{n}" if n % 3 else n} for n in range(90_000)), *flags)
    for tries in range(1, 1000):
        replay = tarn.start("replay", *flags, *MEND, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(rng.random() * 0.03 * tries)
        replay.kill()
        if replay.wait() == 0:
            break
    tarn.run("ingest", "--from", "input.jsonl", *flags, *MEND)
    stored = (hudi_rows if layout == "hudi" else pyiceberg_rows)(tarn.warehouse, "db.t")
    assert tries > 1 and sorted(row["id"] for row in stored) == list(range(90_000))
    assert tarn.scan("tarn.rejected") == []
    tarn.run("verify", "--from", "input.jsonl", *flags, *MEND)


@pytest.mark.soak
@pytest.mark.optimized
@pytest.mark.parametrize("key", [(), ("--key", "id")], ids=["append", "keyed"])
def test_verify_stays_within_its_memory(tarn, key):
    if is_sanitized():
        pytest.skip("the sanitizers take memory of their own")
    source = write_jsonl(tarn.folder / "input.jsonl", (f'{{"id":{n},"v":{n}}}' for n in range(3_000_000)))
    flags = ("--from", source, "--table", "db.t", *key)
    tarn.run("ingest", *flags)
    assert measure(tarn, "verify", *flags, "--memory", "64M").peak_bytes < 64 * MB


@pytest.mark.soak
@pytest.mark.spark
def test_rows_that_spark_has_changed(tarn):
    flags = ("--table", "db.t", "--key", "id")
    tarn.ingest([{"id": n, "v": "a"} for n in range(5)], *flags)
    spark_sql(
        tarn.warehouse,
        "delete from db.t where id = 1",
        "insert into db.t values (2, 'a')",
        "update db.t set v = 'b' where id = 3",
    )
    lines = tarn.run("verify", "--from", "input.jsonl", *flags, status=1).stdout.splitlines()
    assert [line.split(": input")[0] for line in lines] == [
        "lost: db.t id=1",
        "doubled: db.t id=2",
        "stale: db.t id=3",
        "db.t: 5 rows against 5 changes, 1 lost, 1 doubled, 1 stale",
    ]
