"""tarn generate against a real broker, read back by another client."""

import json
import subprocess

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from support.engines import pyiceberg_rows, unordered
from support.generated import CHANGE_OF, endless, replay, simulation
from support.server import WAIT_SECONDS, free_ports, wait_for


def read_topic(broker, topic, partitions=1):
    settings = {"group.id": "reader", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
    consumer = Consumer(broker.client_settings() | settings | {"enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for n in range(partitions)])
    messages, ended = [], set()
    while len(ended) < partitions:
        message = consumer.poll(WAIT_SECONDS)
        if message.error():
            assert message.error().code() == KafkaError._PARTITION_EOF
            ended.add(message.partition())
        else:
            messages.append(message)
    consumer.close()
    return messages


@pytest.mark.parametrize("kind", ["canal", "debezium"])
def test_changes_keep_their_order_by_key_and_give_the_replayed_table(tarn, broker, kind):
    topic = f"generate-{kind}"
    broker.create_topic(topic, 3)
    stream = ["generate", "--kind", kind, "--count", 1000, "--seed", 5]
    small_queue = ["-X", "queue.buffering.max.messages=200"]
    assert "generated 1000 messages" in tarn.run(*stream, "--to", broker.url(topic), *small_queue).stderr

    messages = read_topic(broker, topic, 3)
    assert sorted(m.value().decode() for m in messages) == sorted(tarn.run(*stream).stdout.splitlines())
    changes = [CHANGE_OF[kind](json.loads(message.value())) for message in messages]
    homes = {}
    for message, (before, after) in zip(messages, changes, strict=True):
        key, row_id = json.loads(message.key()), (after or before)["id"]
        if kind == "debezium":
            assert key["schema"]["fields"] == [{"type": "int64", "optional": False, "field": "id"}]
            key = key["payload"]
        assert key == {"id": row_id}
        assert homes.setdefault(row_id, message.partition()) == message.partition()
    assert set(homes.values()) == {0, 1, 2}

    done = tarn.run("ingest", "--from", broker.url(topic), "--decode", kind, "--until-end")
    assert "rejected" not in done.stderr
    assert unordered(pyiceberg_rows(tarn.warehouse, "shop.orders")) == unordered(replay(changes))


def test_a_simulation_feeds_its_topics_nested_or_flat(tarn, broker):
    host, port = broker.address.split(":")
    producer = {"type": "kafka", "broker.server": host, "broker.port": int(port)}
    producers = [
        producer | {"topic": "generate-nested", "flatten": False, "sync": False},
        producer | {"topic": "generate-flat", "flatten": True, "sync": True},
    ]
    for each in producers:
        broker.create_topic(each["topic"])
    template = {"a": {"b": "counter(n)", "none": None}, "c": [{"d": 0.1}, ["x"]], "empty": {}}
    tarn.run("generate", simulation(tarn.folder, endless(template, iterations=5), producers=producers))

    nested, flat = (read_topic(broker, each["topic"]) for each in producers)
    assert [json.loads(m.value()) for m in nested] == [
        template | {"a": {"b": n, "none": None}} for n in range(5)
    ]
    assert [m.value() for m in flat] == [
        b'{"a.b":%d,"a.none":null,"c[0].d":0.1,"c[1][0]":"x"}' % n for n in range(5)
    ]
    assert {m.key() for m in nested + flat} == {None}


def test_a_signal_delivers_what_is_buffered(tarn, broker):
    broker.create_topic("generate-signal")
    flags = ["--rate", 500, "--to", broker.url("generate-signal"), "-X", "linger.ms=300"]
    process = tarn.start("generate", "--kind", "log", *flags, stderr=subprocess.PIPE)
    wait_for(lambda: read_topic(broker, "generate-signal"), "the first message")
    process.terminate()
    count = int(process.communicate(timeout=WAIT_SECONDS)[1].split()[1])
    assert process.returncode == 0 and len(read_topic(broker, "generate-signal")) == count


@pytest.mark.parametrize(
    ("name", "config", "flags", "cause"),
    [
        ("broker", {"max.message.bytes": "500"}, ["--count", 1], "Broker: Message size too large"),
        ("endless", {"max.message.bytes": "500"}, [], "Broker: Message size too large"),
        ("client", {}, ["-X", "message.max.bytes=1000"], "Message size too large"),
        ("queue", {}, ["-X", "queue.buffering.max.kbytes=1"], "Queue full"),
    ],
)
def test_a_message_that_kafka_does_not_take_is_an_error(tarn, broker, name, config, flags, cause):
    topic = f"generate-refused-{name}"
    broker.create_topic(topic, config=config)
    error = tarn.fails("generate", "--kind", "debezium", "--to", broker.url(topic), *flags)
    assert f"a message for topic {topic} was not delivered" in error and cause in error


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("no.such=1", "No such configuration property"),
        ("transactional.id=a", "-X transactional.id cannot be set"),
        ("acks=1", "enable.idempotence"),
    ],
)
def test_a_wrong_setting_is_refused(tarn, broker, setting, message):
    flags = ["--count", 1, "--to", broker.url("generate-unused"), "-X", setting]
    assert message in tarn.fails("generate", "--kind", "log", *flags, status=2)


def test_an_absent_broker_is_named(tarn):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    error = tarn.fails("generate", "--kind", "log", "--count", 1, "--to", f"kafka://{address}/a")
    assert f"cannot reach Kafka at {address}" in error
