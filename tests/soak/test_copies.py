"""Four copies on a real broker, MinIO and the REST catalog are killed, paused and joined, and lose nothing.

TARN_COPIES_SEED chooses other messages and another schedule.
"""

import json
import os
import random
import re
import uuid
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import pyarrow as pa
import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException
from hudi import HudiTableBuilder
from pyiceberg.catalog import load_catalog

import totals
import workload
from support import aws
from support.chaos import Fleet, schedule
from support.copies import SHARE
from support.server import Server, wait_for

SEED = int(os.environ.get("TARN_COPIES_SEED", "1"))
FULL_SCHEDULE = {
    "kill": 56,
    "stop": 20,
    "join or leave": 40,
    "short pause": 32,
    "pause past the session": 40,
    "pause past the lease": 8,
    "broker restart": 1,
    "broker kill": 2,
    "long outage": 1,
}
SHORT_SCHEDULE = {"kill": 3, "stop": 1, "join or leave": 2, "short pause": 1, "pause past the session": 2}
MESSAGES_PER_EVENT = 150
BAD_SHARE = 0.004
NEW_COLUMNS = 8
FENCE = "another copy of tarn has written"


@dataclass
class Stream:
    flags: list[str]
    partitions: dict[str, int]  # Of each topic.
    messages: list[tuple[str, int, str]]  # Topic, partition, value.
    bad: list[str]
    totals: dict


def log_stream(rng, name, count):
    """Events get a new column now and then, in all partitions at about the same time."""
    flags = ["--table", f"{name}.events", "--column", "ad_type long"]
    stream, sums = Stream(flags, {name: 8}, [], [], {}), Counter()
    for n, line in enumerate(workload.log_events(rng, count, {})):
        event = json.loads(line) | {"n": n, f"new_{n * NEW_COLUMNS // count}": n}
        if rng.random() < BAD_SHARE:
            stream.bad.append(text := rng.choice([line[:-9], json.dumps(event | {"ad_type": "none"})]))
        else:
            text = json.dumps(event)
            sums.update({"rows": 1} | {key: value for key, value in event.items() if isinstance(value, int)})
        stream.messages.append((name, rng.randrange(8), text))
    stream.totals[f"{name}.events"] = sums
    return stream


def change_stream(rng, name, count):
    """Six tables on three topics, so that a fourth copy is a spare."""
    topics = [f"{name}-{number}" for number in range(3)]
    stream, sums = Stream(["--decode", "canal"], dict.fromkeys(topics, 2), [], [], {}), {}
    for text in workload.canal(workload.order_changes(rng, count, 6, sums)):
        change = json.loads(text) | {"database": name}
        place = topics[int(change["table"][-1]) % 3], int(change["data"][0]["id"]) % 2
        stream.messages.append((*place, text := json.dumps(change)))
        if rng.random() < BAD_SHARE:
            stream.bad.append(text[:-9])
            stream.messages.append((*place, text[:-9]))
    stream.totals = {table.replace("shop", name): sums[table] for table in sums}
    return stream


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with aws.Minio(tmp_path_factory.mktemp("minio")) as running, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in aws.environment(running.url).items():
            patch.setenv(name, value)
        yield running


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    """It keeps its own metadata files, the last two of each table, in memory. All others are in MinIO."""
    settings = [
        "io-impl=org.apache.iceberg.inmemory.InMemoryFileIO",
        "warehouse=s3://warehouse/lake",
        "table-override.write.metadata.delete-after-commit.enabled=true",
        "table-override.write.metadata.previous-versions-max=2",
    ]
    with Server("rest-catalog", tmp_path_factory.mktemp("rest"), *settings) as running:
        yield running


class Iceberg:
    def __init__(self, request, minio, name):
        uri = f"http://{request.getfixturevalue('catalog').address}"
        self.flags = ["--catalog", uri, "--warehouse", "s3://warehouse/lake"]
        s3 = {"endpoint": minio.url, "region": "us-east-1"}
        s3 |= {"access-key-id": aws.KEY, "secret-access-key": aws.SECRET}
        self.catalog = load_catalog("rest", type="rest", uri=uri, **{f"s3.{key}": s3[key] for key in s3})

    def read(self, table, columns):
        return self.catalog.load_table(table).scan(selected_fields=columns).to_arrow()


class Hudi:
    def __init__(self, request, minio, name):
        self.uri = f"s3://warehouse/{name}"
        self.flags = ["--format", "hudi", "--warehouse", self.uri]
        self.options = {"aws_endpoint_url": minio.url, "aws_allow_http": "true", "aws_region": "us-east-1"}
        self.options |= {"aws_access_key_id": aws.KEY, "aws_secret_access_key": aws.SECRET}

    def read(self, table, columns):
        builder = HudiTableBuilder.from_base_uri(f"{self.uri}/{table.replace('.', '/')}")
        batches = builder.with_storage_options(self.options).build().read()
        parts = [pa.Table.from_batches([batch]) for batch in batches]
        return pa.concat_tables(parts, promote_options="permissive").select(columns)


def send_under_faults(stream, broker, fleet, events):
    failures, sent = [], 0
    settings = {"message.timeout.ms": 0, "reconnect.backoff.max.ms": 500, "delivery.report.only.error": True}
    producer = broker.producer(settings | {"on_delivery": lambda error, _: failures.append(error)})

    def send(fraction):
        nonlocal sent
        for topic, partition, value in stream.messages[sent : round(fraction * len(stream.messages))]:
            producer.produce(topic, value, partition=partition)
            sent += 1

    fleet.suffer(events, send)
    assert producer.flush(120) == 0 and not failures


def group_offsets(broker, group):
    try:
        found = broker.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[
            group
        ].result()
    except KafkaException:  # The broker has only just started.
        return {}
    return {(place.topic, place.partition): place.offset for place in found.topic_partitions}


def assert_stored_once(stream, warehouse, folder):
    (folder / "stream.expected.json").write_text(json.dumps(stream.totals))
    assert totals.differences_by(folder / "stream", warehouse.read) == []
    letters = warehouse.read("tarn.rejected", ("source", "value")).to_pylist()
    ours = [letter["value"].decode() for letter in letters if letter["source"] in stream.partitions]
    assert sorted(ours) == sorted(stream.bad)


def parts_of(share):
    """Its topics, or its partitions of the one topic."""
    found = re.search(r"\[(.*)\]", share)
    return set(found[1].split(",") if found else [] if "stands by" in share else share.split(", "))


def count_outcomes(copies):
    counts = Counter()
    for log in (copy.log for copy in copies):
        shares = SHARE.findall(log)
        losses = sum(not parts_of(a) <= parts_of(b) for a, b in pairwise(shares))
        counts.update(
            {
                "copies": 1,
                "copies that committed": int("committed " in log),
                "commits": log.count("committed "),
                "shares": len(shares),
                "times a spare": log.count("stands by"),
                "fence hits": log.count(FENCE),
                "reopenings": losses + log.count("going on from its commits"),
            }
        )
    return counts


@pytest.mark.parametrize(
    ("table_format", "make_stream"),
    [
        pytest.param(Iceberg, log_stream, id="iceberg-append"),
        pytest.param(Iceberg, change_stream, id="iceberg-keyed", marks=pytest.mark.soak),
        pytest.param(Hudi, log_stream, id="hudi-append", marks=pytest.mark.soak),
        pytest.param(Hudi, change_stream, id="hudi-keyed"),
    ],
)
def test_copies_survive_a_schedule_of_faults(request, tarn, broker, minio, scale, table_format, make_stream):
    rng, name = random.Random(f"{SEED} {request.node.callspec.id}"), f"copies_{uuid.uuid4().hex[:8]}"
    counts = {kind: max(1, round(count * scale)) for kind, count in FULL_SCHEDULE.items()}
    if not scale:
        counts = SHORT_SCHEDULE | {"broker restart": int(table_format is Iceberg)}
    events = schedule(rng, counts)
    stream = make_stream(rng, name, len(events) * MESSAGES_PER_EVENT)
    warehouse = table_format(request, minio, name)
    for topic, partitions in stream.partitions.items():
        broker.create_topic(topic, partitions)
    source = ["--from", broker.url(*stream.partitions), "--group", name, "--commit-interval", "1s"]
    fleet = Fleet(tarn, broker, ["ingest", *source, *stream.flags, *warehouse.flags])

    send_under_faults(stream, broker, fleet, events)
    ends = Counter((topic, partition) for topic, partition, _ in stream.messages)
    wait_for(lambda: fleet.tick() or group_offsets(broker, name) == ends, "the group's offsets", 180)
    assert_stored_once(stream, warehouse, tarn.folder)
    fleet.stop()
    assert_stored_once(stream, warehouse, tarn.folder)
    assert group_offsets(broker, name) == ends

    outcomes = count_outcomes(fleet.started)
    print(f"\nseed {SEED}, {len(stream.messages)} messages, {len(stream.bad)} bad")
    print(f"{fleet.events.total()} events: {dict(fleet.events)}\n{dict(outcomes)}")
    assert outcomes["copies that committed"] > max(1, len(events) / 20)
    assert outcomes["shares"] > max(2, len(events) / 4)
    if scale >= 1:
        assert outcomes["fence hits"] > 0
        assert outcomes["times a spare"] > 0 or make_stream is log_stream
