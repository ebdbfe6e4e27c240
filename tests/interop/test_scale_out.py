"""Copies of a pipeline share a real broker's partitions, and each message is still stored once."""

import contextlib
import json
import signal
import time
import uuid
from itertools import count
from pathlib import Path

import pytest
from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, ElectionType, Producer, TopicPartition
from confluent_kafka.admin import NewTopic

from support.aws import Minio
from support.broker import Broker
from support.copies import QUICK_SESSION, Copy
from support.engines import pyiceberg_rows
from support.messages import canal_change, debezium_change
from support.monitor import Monitored
from support.remote import RemoteS3
from support.server import wait_for

PARTITIONS = 4
STANDS_BY = "empty, so it stands by"


class Pipeline:
    """Appends numbered messages to db.t, unless `flags` say otherwise."""

    def __init__(self, tarn, broker):
        self.tarn, self.broker = tarn, broker
        self.topic = self.group = f"copies-{uuid.uuid4()}"
        self.topics = [self.topic]
        self.flags = ["--table", "db.t", "--commit-interval", "100ms"]
        self.sent = 0
        self.names = count()
        broker.create_topic(self.topic, PARTITIONS)

    def command(self, *flags):
        return ["ingest", "--from", self.broker.url(*self.topics), "--group", self.group, *self.flags, *flags]

    def start(self, *flags):
        return Copy(self.tarn, f"copy-{next(self.names)}", *self.command(*flags))

    def start_two(self, *flags):
        a, b = self.start(*flags), self.start(*flags)

        def are_halves(left, right):
            return len(left) == len(right) and sorted([*left, *right]) == list(range(PARTITIONS))

        wait_for(lambda: are_halves(a.partitions, b.partitions), "even shares")
        return a, b

    def send(self, partitions=range(PARTITIONS), each=5, **fields):
        producer = self.broker.producer({"linger.ms": 0})
        for partition in partitions:
            for _ in range(each):
                producer.produce(self.topic, json.dumps({"n": self.sent, **fields}), partition=partition)
                self.sent += 1
        assert producer.flush(60) == 0

    def rows(self, table="db.t"):
        if not self.tarn.warehouse.joinpath(*table.split("."), "metadata", "version-hint.text").exists():
            return []
        return pyiceberg_rows(self.tarn.warehouse, table)

    def assert_all_once(self):
        wait_for(lambda: len(self.rows()) >= self.sent, f"{self.sent} rows")
        assert sorted(row["n"] for row in self.rows()) == list(range(self.sent))

    def group_offsets(self):
        asked = self.broker.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(self.group)])
        return sum(partition.offset for partition in asked[self.group].result().topic_partitions)

    def described(self):
        return self.broker.admin.describe_consumer_groups([self.group])[self.group].result()

    def members(self):
        return self.described().members

    def use_changes(self, dialect, *suffixes):
        self.flags = ["--decode", dialect, "--key", "id", "--commit-interval", "100ms"]
        self.topics = [self.topic + suffix for suffix in suffixes]
        for topic in self.topics:
            if topic != self.topic:
                self.broker.create_topic(topic, 2)


@pytest.fixture
def pipeline(tarn, broker):
    return Pipeline(tarn, broker)


def test_copies_share_the_partitions_and_agree_on_new_columns(pipeline):
    a, b = pipeline.start_two()
    pipeline.send(a.partitions, left="a")
    pipeline.send(b.partitions, right=2)
    pipeline.assert_all_once()
    assert {(row["left"], row["right"]) for row in pipeline.rows()} == {("a", None), (None, 2)}
    wait_for(lambda: pipeline.group_offsets() == pipeline.sent, "the group's offsets")

    a.stop()
    wait_for(lambda: b.share == pipeline.topic, "the whole topic")
    pipeline.send()
    pipeline.assert_all_once()
    b.stop()
    assert "committed db.t" in a.log and "committed db.t" in b.log
    assert pipeline.members() == []


def test_a_copy_commits_before_it_hands_partitions_over(pipeline):
    pipeline.send()
    first = pipeline.start("--commit-interval", "1h", "--commit-messages", pipeline.sent - 1)
    wait_for(pipeline.rows, "a commit")
    pipeline.send([0], each=1)
    second = pipeline.start("--commit-interval", "1h")
    wait_for(lambda: second.partitions, "a share")
    assert len(pipeline.rows()) >= pipeline.sent - 1
    first.stop()
    second.stop()
    pipeline.tarn.run(*pipeline.command("--until-end"))
    pipeline.assert_all_once()
    assert "another copy" not in first.log + second.log


def test_a_paused_copy_loses_its_share_and_changes_nothing_when_it_wakes(pipeline):
    a, b = pipeline.start_two("--commit-interval", "1500ms")
    pipeline.send()
    a.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: b.share == pipeline.topic, "the whole topic")
    pipeline.send()
    pipeline.assert_all_once()
    a.process.send_signal(signal.SIGCONT)
    wait_for(lambda: len(b.partitions) == PARTITIONS // 2, "a new share")
    pipeline.send()
    pipeline.assert_all_once()
    a.stop()
    b.stop()
    pipeline.assert_all_once()


def test_a_copy_counts_its_partitions(pipeline):
    _, _, source, *flags = pipeline.command("--listen", "PORT")
    first = Monitored(pipeline.tarn, *flags, source=source)
    wait_for(lambda: f"\ntarn_partitions {PARTITIONS}\n" in first.ask("/metrics")[1], "all partitions")
    pipeline.start()
    wait_for(lambda: f"\ntarn_partitions {PARTITIONS // 2}\n" in first.ask("/metrics")[1], "half of them")
    assert "\ntarn_fenced_total 0\n" in first.ask("/metrics")[1]


def test_a_copy_may_be_stopped_before_its_first_assignment(pipeline):
    def start(count, state):
        process = pipeline.tarn.start(*pipeline.command("-X", "heartbeat.interval.ms=100"))
        wait_for(lambda: len(pipeline.members()) >= count and pipeline.described().state.name == state, state)
        return process

    pipeline.tarn.run(*pipeline.command("--until-end"))  # A new broker cannot describe a group at once.
    # The straggler holds the rebalance open until the leader, who would hand out the shares, is paused in it.
    leader, straggler = start(1, "STABLE"), start(2, "STABLE")
    straggler.send_signal(signal.SIGSTOP)
    newcomer = start(3, "PREPARING_REBALANCING")
    time.sleep(0.5)
    leader.send_signal(signal.SIGSTOP)
    straggler.send_signal(signal.SIGCONT)
    wait_for(lambda: pipeline.described().state.name != "PREPARING_REBALANCING", "all to have joined")
    newcomer.terminate()
    assert newcomer.wait(60) == 0


@pytest.mark.soak
def test_a_copy_waits_for_the_broker_when_it_finds_the_table_ahead(pipeline, broker):
    pipeline.tarn.run(*pipeline.command("--until-end"))
    copy = pipeline.start("-X", "fetch.wait.max.ms=30000")
    wait_for(pipeline.members, "a member")
    time.sleep(3)
    # The fetch that waits at the broker brings it the first message, and no word of the second.
    copy.process.send_signal(signal.SIGSTOP)
    pipeline.send([0], each=1)
    pipeline.send([0], each=1)
    pipeline.tarn.run(*pipeline.command("--until-end", "--group", f"{pipeline.group}-other"))
    broker.stop()
    try:
        copy.process.send_signal(signal.SIGCONT)
        wait_for(lambda: "db.t: cannot reach Kafka" in copy.log, "the question to fail")
    finally:
        broker.start()
    pipeline.send()
    pipeline.assert_all_once()
    copy.stop()


def test_a_copy_goes_on_when_it_cannot_tell_whether_its_commit_has_landed(pipeline, monkeypatch):
    overtaken = []

    def overtake_once(request):
        """As if others had come and gone since it checked its lease, just as it publishes a commit."""
        folder, _, number = request.path.removeprefix("/warehouse/").rpartition("/")
        if folder.endswith("lock.lease") and b".commit" in request.body and not overtaken:
            overtaken.append(minio.client.put_object(Bucket="warehouse", Key=f"{folder}/{int(number) + 2}"))

    with Minio(pipeline.tarn.folder / "s3") as minio:
        remote, uri = RemoteS3(minio), "s3://warehouse/lake"
        with remote.proxied(pipeline.tarn.folder, overtake_once) as variables:
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            pipeline.send([0], each=1)
            copy = pipeline.start("--format", "hudi", "--warehouse", uri)
            wait_for(lambda: copy.share or "committed db.t" in copy.log, "a commit")
            copy.stop()
        assert "another writer has taken over" in copy.log
        assert remote.rows(uri, "db.t", "hudi", pipeline.tarn.folder) == [{"n": 0}]


def test_added_partitions_are_shared_too(pipeline, broker):
    a, b = pipeline.start_two("-X", "topic.metadata.refresh.interval.ms=200")
    broker.add_partitions(pipeline.topic, 6)
    pipeline.send(range(6))
    pipeline.assert_all_once()
    wait_for(lambda: len(a.partitions) == len(b.partitions) == 3, "even shares")


def test_a_run_with_an_end_waits_for_the_others_and_takes_over_from_a_dead_one(pipeline):
    idler, other = pipeline.start_two("--commit-interval", "1h")
    pipeline.send()
    finisher = pipeline.start("--until-end")
    wait_for(lambda: finisher.partitions, "a share")
    pipeline.send()
    other.process.kill()
    idler.process.kill()
    finisher.wait()
    assert len(pipeline.rows()) >= pipeline.sent // 2
    pipeline.tarn.run(*pipeline.command("--until-end"))
    assert len(pipeline.rows()) == pipeline.sent
    pipeline.assert_all_once()


def test_a_restart_does_not_wait_for_the_session_of_a_killed_process(pipeline):
    hour = ["-X", "session.timeout.ms=1800000", "-X", "max.poll.interval.ms=1800000"]
    for _ in range(2):
        process = pipeline.tarn.start(*pipeline.command(*hour))
        pipeline.send()
        pipeline.assert_all_once()
        process.kill()
        process.wait()
    assert len(pipeline.members()) == 1


def test_the_groups_offsets_may_be_reset(pipeline, broker):
    for offset in (0, 1000):
        pipeline.send()
        pipeline.tarn.run(*pipeline.command("--until-end"))
        assert pipeline.group_offsets() == pipeline.sent
        moved = [TopicPartition(pipeline.topic, number, offset) for number in range(PARTITIONS)]
        request = ConsumerGroupTopicPartitions(pipeline.group, moved)
        broker.admin.alter_consumer_group_offsets([request])[pipeline.group].result()
    pipeline.send()
    pipeline.start_two()
    pipeline.assert_all_once()


def test_the_groups_offsets_catch_up_with_the_mark_though_no_message_comes(pipeline, broker):
    pipeline.send()
    pipeline.tarn.run(*pipeline.command("--until-end"))
    behind = [TopicPartition(pipeline.topic, number, 1) for number in range(PARTITIONS)]
    request = ConsumerGroupTopicPartitions(pipeline.group, behind)
    broker.admin.alter_consumer_group_offsets([request])[pipeline.group].result()
    pipeline.start()
    wait_for(lambda: pipeline.group_offsets() == pipeline.sent, "the group's offsets")


def test_a_group_that_was_deleted_changes_nothing(pipeline, broker):
    for _ in range(2):
        pipeline.send()
        pipeline.tarn.run(*pipeline.command("--until-end", "--start", "earliest"))
        broker.admin.delete_consumer_groups([pipeline.group])[pipeline.group].result()
    pipeline.assert_all_once()


def test_every_copy_stops_at_messages_that_retention_took(pipeline, broker):
    pipeline.send()
    pipeline.tarn.run(*pipeline.command("--until-end"))
    pipeline.send()
    [deleted] = broker.admin.delete_records([TopicPartition(pipeline.topic, 2, 7)]).values()
    deleted.result()
    for copy in [pipeline.start(), pipeline.start()]:
        copy.wait(1)
        assert "[2]: offsets 5 to 6 were deleted" in copy.log and "--on-gap skip" in copy.log
    for copy in [pipeline.start("--until-end", "--on-gap", "skip") for _ in range(2)]:
        copy.wait()
    assert len({row["n"] for row in pipeline.rows()}) == len(pipeline.rows()) == pipeline.sent - 2


def test_every_copy_stops_when_the_topic_is_made_again(pipeline, broker):
    copies = pipeline.start_two("-X", "topic.metadata.refresh.interval.ms=200")
    pipeline.send()
    pipeline.assert_all_once()
    broker.delete_topic(pipeline.topic)
    broker.create_topic(pipeline.topic, PARTITIONS)
    for copy in copies:
        copy.wait(1)
        assert "--group" in copy.log.splitlines()[-1]


def test_another_warehouse_with_the_same_group_gets_all_messages(pipeline):
    first = pipeline.start()
    pipeline.send()
    pipeline.assert_all_once()
    second = pipeline.start("--warehouse", "elsewhere")
    pipeline.send()
    wait_for(lambda: "no copy of this pipeline" in second.log, "a warning")
    pipeline.assert_all_once()
    pipeline.tarn.warehouse = pipeline.tarn.folder / "elsewhere"
    pipeline.assert_all_once()
    assert first.share is None


def test_another_programs_group_is_left_alone(pipeline, broker):
    consumer = Consumer(broker.client_settings() | {"group.id": pipeline.group, "client.id": "billing"})
    consumer.subscribe([pipeline.topic])
    wait_for(lambda: consumer.poll(0) or consumer.assignment(), "an assignment")
    pipeline.send()
    assert '"billing"' in pipeline.tarn.run(*pipeline.command("--until-end")).stderr
    assert len(pipeline.members()) == 1
    consumer.close()
    pipeline.assert_all_once()


def test_a_group_that_refuses_the_copy_is_a_warning(pipeline):
    pipeline.send()
    done = pipeline.tarn.run(*pipeline.command("--until-end", *QUICK_SESSION, "-X", "session.timeout.ms=200"))
    assert "cannot be joined: Broker: Invalid session timeout" in done.stderr
    pipeline.assert_all_once()


@pytest.mark.optimized  # librdkafka leaks a queue with each request that a broker does not know.
def test_a_broker_that_cannot_describe_groups_is_a_warning(tarn):
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    producer.produce("app", '{"n":1}')
    assert producer.flush(60) == 0
    [mock] = producer.list_topics().brokers.values()
    url = f"kafka://{mock.host}:{mock.port}/app"
    assert "cannot be joined" in tarn.run("ingest", "--from", url, "--table", "db.t", "--until-end").stderr
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"n": 1}]


def has_open(copy, path):
    with contextlib.suppress(FileNotFoundError):
        return path in [fd.readlink() for fd in Path(f"/proc/{copy.process.pid}/fd").iterdir()]


def test_one_copy_at_a_time_compacts(pipeline):
    copies = pipeline.start_two("--commit-messages", 1)
    pipeline.send(each=15)
    pipeline.assert_all_once()
    query = "select count(*) as n from db.t.snapshots where operation = 'replace'"
    wait_for(
        lambda: json.loads(pipeline.tarn.run("sql", "--output", "jsonl", query).stdout)["n"], "a compaction"
    )
    [lock] = pipeline.tarn.warehouse.glob("_tarn/upkeep/*")

    def holders():
        pipeline.send(each=1)  # An idle copy gives the lock up.
        return [copy for copy in copies if has_open(copy, lock)]

    wait_for(lambda: len(holders()) == 1, "one copy to hold the lock")


def test_a_share_of_only_bad_messages_fails_no_run(pipeline):
    pipeline.send(range(1, PARTITIONS))
    pipeline.broker.produce(pipeline.topic, ["not JSON"], partition=0)
    for copy in [pipeline.start("--until-end") for _ in range(PARTITIONS)]:
        copy.wait()
    pipeline.assert_all_once()
    assert len(pipeline.rows("tarn.rejected")) == 1


@pytest.mark.soak
def test_the_groups_coordinator_may_move(tarn, tmp_path):
    with Broker(tmp_path / "first") as first, Broker(tmp_path / "second", follows=first) as second:
        offsets = NewTopic("__consumer_offsets", 1, replica_assignment=[[2, 1]])
        first.admin.create_topics([offsets])[offsets.topic].result()

        def partition():
            return first.admin.list_topics().topics[offsets.topic].partitions[0]

        second.stop()
        wait_for(lambda: partition().leader == 1, "the first broker to lead")
        second.start()
        wait_for(lambda: len(partition().isrs) == 2, "the second broker to catch up")
        pipeline = Pipeline(tarn, first)
        pipeline.use_changes("canal", "")
        copies = [pipeline.start() for _ in range(2)]
        wait_for(lambda: {copy.share for copy in copies} == {pipeline.topic, STANDS_BY}, "a spare")
        first.admin.elect_leaders(ElectionType.PREFERRED, [TopicPartition(offsets.topic, 0)]).result()
        wait_for(lambda: partition().leader == 2, "the second broker to lead")
        next(copy for copy in copies if copy.share != STANDS_BY).process.kill()
        send_change(pipeline, pipeline.topic, canal_change("INSERT", {"id": 1}))
        wait_for(pipeline.rows, "the spare to take over")
        wait_for(lambda: pipeline.group_offsets() == 1, "the group's offsets")


def test_pipelines_that_have_only_some_topics_in_common_are_no_copies(pipeline):
    pipeline.flags += ["--key", "n"]
    first = pipeline.start()
    pipeline.send()
    pipeline.assert_all_once()
    pipeline.topic += "-more"
    pipeline.broker.create_topic(pipeline.topic, PARTITIONS)
    second = pipeline.start("--from", pipeline.broker.url(pipeline.topic))
    pipeline.send()
    pipeline.assert_all_once()
    assert "no copy of this pipeline" in second.log and first.share is None


def send_change(pipeline, topic, message):
    pipeline.broker.produce(topic, [("key", json.dumps(message))], settings={"linger.ms": 0})


def test_keyed_pipelines_share_whole_topics_and_a_spare_stands_by(pipeline):
    pipeline.use_changes("canal", "-a", "-b")
    copies = [pipeline.start() for _ in range(3)]
    shares = {*pipeline.topics, STANDS_BY}

    def change_all(value):
        for topic in pipeline.topics:
            send_change(pipeline, topic, canal_change("INSERT", {"id": 1, "v": value}, table=topic[-1]))
        wanted = [{"id": 1, "v": value}]
        wait_for(lambda: pipeline.rows("db.a") == pipeline.rows("db.b") == wanted, "the changes")

    wait_for(lambda: {copy.share for copy in copies} == shares, "a topic each")
    change_all(1)
    victim = next(copy for copy in copies if copy.share != STANDS_BY)
    victim.process.kill()
    copies.remove(victim)
    change_all(2)
    wait_for(lambda: {copy.share for copy in copies} == set(pipeline.topics), "a topic each")
    change_all(3)


def test_topics_that_turn_out_to_feed_one_table_go_to_one_copy(pipeline):
    pipeline.use_changes("canal", "-a", "-b")
    copies = [pipeline.start() for _ in range(2)]
    wait_for(lambda: {copy.share for copy in copies} == set(pipeline.topics), "a topic each")
    for key, topic in enumerate(pipeline.topics):
        send_change(pipeline, topic, canal_change("INSERT", {"id": key}))
    wait_for(
        lambda: {copy.share for copy in copies} == {", ".join(sorted(pipeline.topics)), STANDS_BY},
        "one reader",
    )
    wait_for(lambda: sorted(row["id"] for row in pipeline.rows()) == [0, 1], "both rows")
    assert any("db.t has rows from several topics" in copy.log for copy in copies)


@pytest.mark.parametrize("suffix", ["", ".transaction"])
def test_debeziums_ddl_and_markers_stay_with_their_tables(pipeline, suffix):
    pipeline.use_changes("debezium", suffix, ".db.t")
    copies = [pipeline.start() for _ in range(2)]
    wait_for(lambda: STANDS_BY in {copy.share for copy in copies}, "a spare")
    send_change(pipeline, pipeline.topics[1], debezium_change("c", None, {"id": 1}))
    wait_for(pipeline.rows, "the row")
    wait_for(
        lambda: {copy.share for copy in copies} == {", ".join(sorted(pipeline.topics)), STANDS_BY},
        "one reader of both",
    )
