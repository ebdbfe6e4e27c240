"""The Kafka source against a real broker."""

import contextlib
import random
import re

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from support.drain import drain, draining, failure, finish
from support.server import free_ports, wait_for

QUICK_REFRESH = ("-X", "topic.metadata.refresh.interval.ms=200")


def numbered(count, first=0):
    return [b'{"n":%d}' % n for n in range(first, first + count)]


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:
        yield lambda *args: stack.enter_context(draining(*args))


@pytest.fixture
def topic(broker, request):
    name = "source-" + re.sub(r"\W+", "-", request.node.name)
    broker.create_topic(name)
    return name


def test_keys_values_tombstones_and_headers_arrive_as_sent(broker, topic):
    producer = broker.producer()
    producer.produce(topic, b"\x00\xff", b"key", headers=[("a", b"1"), ("a", None), ("b", b"")])
    producer.produce(topic, None, b"gone")
    producer.produce(topic, b"", None)
    producer.flush()
    got = drain("-e", broker.url(topic))
    assert got.places == [f"{topic}[0] offset {n}" for n in range(3)]
    assert (got.keys, got.values) == ([b"key", b"gone", None], [b"\x00\xff", None, b""])
    assert got.headers == [[(b"a", b"1"), (b"a", None), (b"b", b"")], [], []]
    assert got.positions == {(f"kafka:{broker.admin.list_topics().cluster_id}/{topic}", 0): 3}
    assert got.stderr == ""


def test_every_codec(broker, topic):
    codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
    for n, codec in enumerate(codecs):
        settings = {"compression.type": codec, "enable.idempotence": False}
        broker.produce(topic, numbered(500, 500 * n), settings=settings)
    assert drain("-e", broker.url(topic)).values == numbered(500 * len(codecs))


def test_a_message_larger_than_a_fetch(broker):
    big = random.Random(1).randbytes(3 << 20)
    broker.create_topic("source-big", config={"max.message.bytes": str(8 << 20)})
    broker.produce("source-big", [b"1", big, b"3"], settings={"message.max.bytes": 8 << 20})
    assert drain("-e", broker.url("source-big")).values == [b"1", big, b"3"]


@pytest.fixture(scope="module")
def family(broker):
    for name in ["fam.a", "fam.b", "fam.c10"]:
        broker.create_topic(name, 2)
        for partition in (0, 1):
            broker.produce(name, [name], partition, {"enable.idempotence": False})


@pytest.mark.parametrize(
    ("selection", "wanted"),
    [
        ("fam.a,fam.c10", ["fam.a", "fam.c10"]),
        ("fam.?", ["fam.a", "fam.b"]),
        ("fam.*,fam.a", ["fam.a", "fam.b", "fam.c10"]),
        (r"^fam\.c[0-9]{1,2}$,fam.b", ["fam.b", "fam.c10"]),
    ],
)
def test_several_topics_and_patterns(broker, family, selection, wanted):
    got = drain("-e", broker.url(selection))
    assert sorted(got.places) == [f"{name}[{p}] offset 0" for name in wanted for p in (0, 1)]
    assert all(place.startswith(value.decode()) for place, value in zip(got.places, got.values, strict=True))


def test_new_partitions_and_topics_are_read_from_their_start(broker, start):
    broker.create_topic("growing.a")
    broker.produce("growing.a", [b"too early"])
    process = start("-l", "-n3", *QUICK_REFRESH, broker.url("growing.*"))
    broker.produce("growing.a", [b"old partition"])
    broker.add_partitions("growing.a", 2)
    broker.produce("growing.a", [b"new partition"], partition=1)
    broker.create_topic("growing.b")
    broker.produce("growing.b", [b"new topic"])
    assert sorted(finish(process).values) == [b"new partition", b"new topic", b"old partition"]


def test_only_committed_transactions_are_read_and_their_gaps_are_passed(broker, topic):
    producer = broker.producer({"transactional.id": topic})
    producer.init_transactions()
    for value, end in [
        (b"first", producer.commit_transaction),
        (b"aborted", producer.abort_transaction),
        (b"second", producer.commit_transaction),
        (b"aborted", producer.abort_transaction),
        (b"open", lambda: None),
    ]:
        producer.begin_transaction()
        producer.produce(topic, value)
        producer.flush()
        end()
    got = drain("-e", broker.url(topic))
    assert got.values == [b"first", b"second"]
    assert got.places == [f"{topic}[0] offset 0", f"{topic}[0] offset 4"]
    assert list(got.positions.values()) == [8]
    producer.commit_transaction()
    assert drain("-n1", *got.as_mark(), broker.url(topic)).values == [b"open"]


def test_until_end_stops_where_the_topic_ended_at_the_start(broker, topic, start):
    assert drain("-e", broker.url(topic)).values == []
    broker.produce(topic, numbered(5))
    process = start("-e", "-w", broker.url(topic))
    broker.produce(topic, numbered(5, 5))
    got = finish(process)
    assert (got.values, list(got.positions.values())) == (numbered(5), [5])


def test_the_mark_decides_where_to_resume_and_the_group_only_mirrors_it(broker, topic):
    broker.produce(topic, numbered(10))
    first = drain("-n4", "-a", "-g", topic, broker.url(topic))
    assert (first.values, first.lag, first.stderr) == (numbered(4), 6, "")
    asked = broker.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(topic)])
    assert [(p.topic, p.offset) for p in asked[topic].result().topic_partitions] == [(topic, 4)]
    assert drain("-e", "-g", topic, broker.url(topic)).values == numbered(10)
    assert drain("-e", "-l", *first.as_mark(), broker.url(topic)).values == numbered(6, 4)


def test_messages_lost_to_retention_are_an_error_for_a_mark_only(broker, topic):
    broker.produce(topic, numbered(10))
    mark = drain("-n2", broker.url(topic)).as_mark()
    for deleted in broker.admin.delete_records([TopicPartition(topic, 0, 7)]).values():
        deleted.result()
    assert "offsets 2 to 6 were deleted before they were read" in failure("-e", *mark, broker.url(topic))
    assert drain("-e", broker.url(topic)).values == numbered(3, 7)


def test_a_topic_that_was_made_again_is_an_error(broker, topic):
    broker.produce(topic, numbered(10))
    mark = drain("-e", broker.url(topic)).as_mark()
    broker.delete_topic(topic)
    broker.create_topic(topic)
    assert "read up to offset 10, but now ends at 0" in failure("-e", *mark, broker.url(topic))


def test_a_topic_that_is_deleted_meanwhile_is_an_error(broker, topic, start):
    process = start(*QUICK_REFRESH, broker.url(topic))
    broker.delete_topic(topic)
    assert f"topic {topic} was deleted while it was being read" in finish(process, status=1).stderr


def test_a_missing_topic_is_named_and_not_created(broker, topic):
    at = broker.address
    assert failure(broker.url("absent")) == f"error: topic absent does not exist at {at}"
    assert failure(broker.url(topic, "absent")) == f"error: topic absent does not exist at {at}"
    assert failure(broker.url("absent.*")) == f"error: no topic at {at} matches absent.*"
    assert "absent" not in broker.admin.list_topics().topics


def test_an_unreachable_broker_is_one_line():
    address = f"127.0.0.1:{free_ports(1)[0]}"
    line = failure(f"kafka://{address}/logs")
    assert line.startswith(f"error: cannot reach Kafka at {address}: ") and "Connection refused" in line


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("no.such=1", 'No such configuration property: "no.such"'),
        ("fetch.max.bytes=many", "-X fetch.max.bytes: "),
        ("isolation.level=read_uncommitted", "aborted messages would reach the tables"),
        ("topic.auto.offset.reset=latest", "--start says where"),
        ("group.id=mine", "give --group"),
        ("hunter2", "-X takes key=value"),
    ],
)
def test_wrong_settings_are_refused(broker, setting, cause):
    line = failure("-X", setting, broker.url("logs"), status=2)
    assert cause in line and "hunter2" not in line


def peak_bytes(process):
    with open(f"/proc/{process.pid}/status") as status:
        return int(re.search(r"VmHWM:\s*(\d+) kB", status.read())[1]) << 10


def test_a_slow_reader_does_not_fill_memory(broker, topic, start):
    """400 MB that compress fortyfold, as Debezium's messages with their schemas do."""
    noise = random.Random(1)
    broker.produce(topic, (noise.randbytes(80) + b"x" * 3920 for _ in range(100_000)))
    process = start("-q", "-w", broker.url(topic))
    peaks = [0]

    def settled():
        peaks.append(peak_bytes(process))
        return len(peaks) > 20 and peaks[-1] == peaks[-20]

    wait_for(settled, "fetching to stop")
    assert 8 << 20 < peaks[-1] < 256 << 20
    assert process.poll() is None
