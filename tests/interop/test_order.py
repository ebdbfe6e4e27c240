"""Statements and transactions across the partitions of a real broker."""

import json
import random
import signal
import subprocess
import uuid

import pytest

from support.engines import hudi_rows, pyiceberg_rows, pyiceberg_table, unordered
from support.messages import canal_change
from support.server import wait_for
from support.transactions import committed_counts, marker, transaction

START = 1_700_000_000


def new_topic(broker, partitions):
    name = f"order-{uuid.uuid4()}"
    broker.create_topic(name, partitions=partitions)
    return name


def change(dialect, second, what, position=None):
    """`what` is a row of db.t, or a statement."""
    is_row, time = isinstance(what, dict), START + second
    if dialect == "canal":
        kind = "INSERT" if is_row else what.split()[0].upper()
        return canal_change(kind, *[what] * is_row, sql="" if is_row else what, es=time * 1000)
    if dialect == "maxwell":
        body = {"type": "insert", "data": what} if is_row else {"type": "table-alter", "sql": what}
        return {"database": "db", "table": "t", "ts": time if is_row else time * 1000, **body}
    source = {"ts_ms": time * 1000, "db": "db", "table": "t"}
    source |= {"file": "binlog.000007", "pos": position} if position else {}
    if is_row:
        return {"after": what, "source": source, "op": "c"}
    return {"source": source, **({"op": "t"} if what == "truncate" else {"ddl": what})}


def send(broker, topic, placed):
    """Each is a partition and a message. The last partition's are sent first."""
    producer = broker.producer({"linger.ms": 5})
    for partition, message in sorted(placed, key=lambda each: -each[0]):
        producer.produce(topic, json.dumps(message), partition=partition)
    assert producer.flush(60) == 0


def ingest(broker, topic, dialect, *flags):
    return ["ingest", "--from", broker.url(topic), "--decode", dialect, "--key", "id", *flags]


def ids(tarn):
    exists = (tarn.warehouse / "db/t/metadata/version-hint.text").exists()
    return sorted(row["id"] for row in tarn.scan("db.t")) if exists else []


def story(dialect, count, partitions, padding=0):
    """Rows in all partitions, with a truncate and swaps among them. Returns the messages and final rows."""
    chance, placed, rows = random.Random(count), [], {}
    statements = {count * n // 6: "alter table t change a b text, change b a text" for n in (1, 4)}
    statements[count * 5 // 6] = "alter table t rename column c to d"
    if dialect != "maxwell":
        statements[count // 2] = "truncate"
    last = "c"
    for second in range(count):
        statement = statements.get(second)
        if not statement:
            key = chance.randrange(count // 2)
            rows[key] = {"id": key, "a": f"a{second}", "b": f"b{second}", last: "x" * padding}
            # The low partitions get the most, so that they fall behind.
            placed.append(
                (min(key % partitions, key // partitions % partitions), change(dialect, second, rows[key]))
            )
            continue
        placed.append(
            (0 if dialect == "canal" else chance.randrange(partitions), change(dialect, second, statement))
        )
        names = {"a": "b", "b": "a"} if "change" in statement else {"c": "d"}
        last = "d" if "rename" in statement else last
        rows = {
            key: {names.get(k, k): v for k, v in row.items()}
            for key, row in rows.items()
            if statement != "truncate"
        }
    return placed, rows.values()


@pytest.mark.parametrize(
    ("dialect", "flags"),
    [("canal", "--commit-messages 70"), ("debezium", "--format hudi"), ("maxwell", "--mode cow")],
)
def test_statements_come_in_their_turn(tarn, broker, dialect, flags):
    topic = new_topic(broker, 5)
    placed, wanted = story(dialect, 300, 5)
    send(broker, topic, placed)
    tarn.run(*ingest(broker, topic, dialect, "--until-end", *flags.split()))
    read = hudi_rows if "hudi" in flags else pyiceberg_rows
    assert unordered(read(tarn.warehouse, "db.t")) == unordered(wanted)


@pytest.mark.soak
@pytest.mark.parametrize(("dialect", "partitions"), [("canal", 24), ("debezium", 6)])
def test_a_long_catch_up_in_little_memory_with_kills(tarn, broker, dialect, partitions):
    topic = new_topic(broker, partitions)
    placed, wanted = story(dialect, 90_000, partitions, padding=900)
    send(broker, topic, placed)
    command = ingest(broker, topic, dialect, "--until-end", "--memory", "64M", "--commit-messages", 9000)
    for _ in range(4):
        process = tarn.start(*command, stderr=subprocess.PIPE)
        assert b"db.t" in process.stderr.readline()
        process.kill()
        process.wait()
    tarn.run(*command)
    assert unordered(pyiceberg_rows(tarn.warehouse, "db.t")) == unordered(wanted)


@pytest.mark.parametrize(
    ("dialect", "positions", "wanted"), [("canal", [None] * 3, None), ("debezium", [10, 20, 30], [2])]
)
def test_a_truncate_in_the_same_second_as_rows_needs_a_log_position(tarn, broker, dialect, positions, wanted):
    topic = new_topic(broker, 3)
    steps = zip([1, 0, 2], [{"id": 1}, "truncate", {"id": 2}], positions, strict=True)
    send(
        broker,
        topic,
        [
            (p, {**change(dialect, 1, what, at), "ts": START * 1000 + n})
            for n, (p, what, at) in enumerate(steps)
        ],
    )
    command = ingest(broker, topic, dialect, "--until-end")
    if not wanted:
        assert "--on-truncate" in tarn.fails(*command)
        command += ["--on-truncate", "apply"]
    tarn.run(*command)
    assert ids(tarn) == [2]


def test_a_repeat_within_one_second_lets_no_row_pass_a_rename(tarn, broker):
    topic = new_topic(broker, 2)
    early = [(0, {"id": 1, "a": "early"}, 10), (0, "alter table t add n int", 15)]
    steps = [*early, (1, "alter table t change a c text", 20), (0, {"id": 2, "c": "late"}, 30), *early]
    send(broker, topic, [(p, change("debezium", 1, what, at)) for p, what, at in steps])
    tarn.run(*ingest(broker, topic, "debezium", "--until-end"))
    assert unordered(pyiceberg_rows(tarn.warehouse, "db.t")) == unordered(
        [{"id": 1, "c": "early"}, {"id": 2, "c": "late"}]
    )


def test_messages_that_come_late_or_again(tarn, broker):
    topic = new_topic(broker, 2)
    command = ingest(broker, topic, "canal", "--until-end")
    steps = [(1, 1, {"id": 1}), (0, 3, "truncate"), (1, 4, {"id": 4})]
    placed = [(partition, change("canal", second, what)) for partition, second, what in steps]
    for more in (placed, [(1, change("canal", 2, {"id": 2}))], placed[:2]):
        send(broker, topic, more)
        tarn.run(*command)
        assert ids(tarn) == [4]
    send(broker, topic, [(1, change("canal", 6, {"id": 6}))])
    tarn.run(*command)
    send(broker, topic, [(0, change("canal", 5, "truncate"))])
    assert "--on-truncate" in tarn.fails(*command)
    assert ids(tarn) == [4, 6]


def test_an_idle_partition_holds_up_no_other(tarn, broker):
    topic = new_topic(broker, 3)
    tarn.start(*ingest(broker, topic, "canal", "--commit-interval", "100ms"))
    send(broker, topic, [(1, change("canal", 1, {"id": 1}))])
    wait_for(lambda: ids(tarn) == [1], "the first row")
    send(broker, topic, [(0, change("canal", 2, "truncate"))])
    send(broker, topic, [(2, change("canal", 3, {"id": 3}))])
    wait_for(lambda: ids(tarn) == [3], "the truncate, and the row after it")


@pytest.mark.parametrize("layout", ["one partition", "a topic of markers"])
def test_a_transaction_waits_for_its_end(tarn, broker, layout):
    topic = new_topic(broker, 1 if layout == "one partition" else 2)
    messages = [*transaction(1, range(3)), *transaction(2, range(3, 9))]
    placed = [(int("status" in each and layout != "one partition"), each) for each in messages]
    command = ingest(broker, topic, "debezium", "--commit-messages", 2)
    send(broker, topic, placed[:-3])

    process = tarn.start(*command, "--commit-interval", "100ms")
    wait_for(lambda: ids(tarn), "the whole transaction")
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert "left for the next run" in tarn.run(*command, "--until-end").stderr
    assert ids(tarn) == [0, 1, 2]
    send(broker, topic, placed[-3:])
    tarn.run(*command, "--until-end")
    assert committed_counts(pyiceberg_table(tarn.warehouse, "db.t")) == [3, 9]


def test_an_end_in_another_partition_than_its_begin(tarn, broker):
    topic = new_topic(broker, 3)
    wholes = [transaction(1, range(3)), transaction(2, range(3, 9))]
    partition = {"BEGIN": 0, "END": 1}
    send(broker, topic, [(partition.get(each.get("status"), 2), each) for whole in wholes for each in whole])
    tarn.run(*ingest(broker, topic, "debezium", "--until-end"))
    assert ids(tarn) == list(range(9))


def test_the_ends_of_two_transactions_of_one_millisecond_in_a_third_partition(tarn, broker):
    topic = new_topic(broker, 3)
    first, second = transaction(0, range(3)), transaction(1, range(3, 6))
    for message in second:
        message.get("source", message)["ts_ms"] -= 1
    send(
        broker,
        topic,
        [*((0, m) for m in first[:-1]), *((2, m) for m in second[:-1]), (1, first[-1]), (1, second[-1])],
    )
    tarn.run(*ingest(broker, topic, "debezium", "--until-end"))
    assert ids(tarn) == list(range(6))


def test_a_key_change_that_lacks_values_splits_no_transaction(tarn, broker):
    topic = new_topic(broker, 1)
    begin, first, leaves, arrives, last, end = transaction(2, range(3, 7))
    leaves |= {"op": "d", "before": {"id": 0}, "after": None, "source": arrives["source"]}
    arrives["after"]["v"] = "__debezium_unavailable_value"
    messages = [*transaction(1, range(3), padding=1), begin, first, leaves, arrives, last, end]
    send(broker, topic, [(0, each) for each in messages])
    tarn.run(*ingest(broker, topic, "debezium", "--until-end", "--commit-messages", 1))
    assert committed_counts(pyiceberg_table(tarn.warehouse, "db.t")) == [3, 5]
    assert {"id": 5, "v": "x"} in tarn.scan("db.t")


def test_without_markers_a_transaction_ends_with_the_next_or_with_silence(tarn, broker):
    topic = new_topic(broker, 2)
    wholes = [transaction(n, range(5 * n, 5 * n + 5))[1:-1] for n in range(6)]
    send(broker, topic, [(n % 2, each) for n, whole in enumerate(wholes) for each in whole])
    tarn.start(*ingest(broker, topic, "debezium", "--commit-messages", 3))
    wait_for(lambda: len(ids(tarn)) == 30, "all rows")
    assert committed_counts(pyiceberg_table(tarn.warehouse, "db.t")) == [5, 10, 15, 20, 25, 30]


@pytest.mark.soak
@pytest.mark.parametrize("partitions", [1, 3])
def test_a_transaction_that_is_too_large_to_hold_back(tarn, broker, partitions):
    topic = new_topic(broker, partitions)
    messages = [*transaction(1, range(3)), *transaction(2, range(3, 50_000), padding=900)]
    send(broker, topic, [(0, each) for each in messages[:-1]])
    command = ingest(broker, topic, "debezium", "--memory", "64M", "--commit-interval", "100ms")
    process = tarn.start(*command)
    wait_for(lambda: ids(tarn), "the small transaction")
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(3)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    send(broker, topic, [(0, marker("END", 2))])
    tarn.run(*command, "--until-end", "--commit-messages", 1000)
    assert committed_counts(pyiceberg_table(tarn.warehouse, "db.t")) == [3, 50_000]


def random_transactions(chance, partitions):
    """Of a few rows or very many, in one partition or in all, and now and then with a truncate among them."""
    placed, rows, lone, next_key = [], set(), [], 0
    has_markers = chance.random() < 0.5
    for number in range(60):
        keys = range(next_key, next_key := next_key + chance.choice([1, 1, 5, 5, 40, 40, 500]))
        begin, *changes, end = transaction(number, keys, padding=chance.choice([0, 9000, 9000]))
        home = chance.choice([None, chance.randrange(partitions), 0])
        if chance.random() < 0.08:
            chance.choice(changes).update(op="t", after=None)
        elif home is not None:
            lone.append(set(keys))
        for key, each in zip(keys, changes, strict=True):
            rows = set() if each["op"] == "t" else rows | {key}
            placed.append((key % partitions if home is None else home, each))
        placed += [(partitions, begin), (partitions, end)] * has_markers
    return placed, rows, lone


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(20))
def test_random_transactions_and_truncates_in_little_memory(tarn, broker, seed):
    chance = random.Random(seed)
    partitions = chance.choice([1, 2, 5, 16])
    topic = new_topic(broker, partitions + 1)
    placed, wanted, lone = random_transactions(chance, partitions)
    send(broker, topic, placed)
    flags = ["--until-end", "--memory", "64M", "--commit-messages", 150, "--set", "tarn.upkeep=false"]
    assert "warning" not in tarn.run(*ingest(broker, topic, "debezium", *flags)).stderr
    assert ids(tarn) == sorted(wanted)
    table = pyiceberg_table(tarn.warehouse, "db.t")
    for snapshot in table.snapshots():
        seen = set(
            table.scan(selected_fields=("id",), snapshot_id=snapshot.snapshot_id).to_arrow()["id"].to_pylist()
        )
        assert not [min(keys) for keys in lone if keys & seen and keys - seen]
