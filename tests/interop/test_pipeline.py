"""From a real broker to tables that Spark, PyIceberg and DuckDB all read, and that Spark goes on writing."""

import json
import subprocess
import uuid

import pytest
from confluent_kafka import Consumer, TopicPartition

from support.engines import duckdb_rows, pyiceberg_rows, spark_sql, unordered
from support.history import AFTER_LATE_UPDATES, DELETES, LATE_FLAGS, LATE_UPDATES, age_files, maintain
from support.messages import canal_change, debezium_change
from support.server import wait_for
from support.streams import workload
from totals import differences


@pytest.fixture
def topic(broker):
    name = f"pipeline-{uuid.uuid4()}"
    broker.create_topic(name, partitions=3)
    return name


def as_json(*messages):
    return [json.dumps(message) for message in messages]


def replay_canal(path):
    """The rows that a workload leaves, spelled as the engines' are."""
    rows = {}
    for line in path.read_text().splitlines():
        message = json.loads(line)
        [row] = message["data"]
        row |= {name: int(row[name]) for name in ("id", "rev", "user_id", "qty")}
        row |= {
            name: row[name].replace(" ", "T") + ".000000+00:00" for name in ("create_time", "modify_time")
        }
        rows[row["id"]] = None if message["type"] == "DELETE" else row | {"weight": float(row["weight"])}
    return {key: row for key, row in rows.items() if row}


def spark_time(column):
    return f"""date_format({column}, "yyyy-MM-dd'T'HH:mm:ss.SSSSSSxxx") as {column}"""


ORDER_COLUMNS = "id, rev, user_id, sku, qty, string(amount) as amount, weight, status, city, note"
SPARK_ORDERS = f"{ORDER_COLUMNS}, {spark_time('create_time')}, {spark_time('modify_time')}"


@pytest.mark.spark
def test_three_engines_agree_and_spark_and_tarn_take_turns(tarn, broker):
    def ingest(topic, *flags):
        tarn.run("ingest", "--from", broker.url(topic), "--until-end", "--commit-messages", 700, *flags)

    def check(*then):
        """All engines read all tables, and Spark goes on to run the statements `then`."""
        tables = {"logs.events": events} | {table: orders.values() for table in upserted}
        for table, wanted in tables.items():
            assert unordered(pyiceberg_rows(tarn.warehouse, table)) == unordered(wanted)
            assert unordered(duckdb_rows(tarn.warehouse, table)) == unordered(wanted)
            assert unordered(tarn.scan(table)) == unordered(wanted)
        reads = [f"select '{t}' as t, {SPARK_ORDERS if t in upserted else '*'} from {t}" for t in tables]
        labelled = [row | {"t": table} for table, wanted in tables.items() for row in wanted]
        assert unordered(spark_sql(tarn.warehouse, *reads, *then)) == unordered(labelled)

    def ingest_all():
        ingest("turns-log", "--table", "logs.events", "--partition-by", "app_id")
        ingest("turns-mor", "--decode", "canal", "--partition-by", "month(create_time),bucket(2,id)")
        ingest("turns-cow", "--decode", "canal", "--mode", "cow")

    log = workload(tarn.folder / "log", "log", 3000)
    mor = workload(tarn.folder / "mor", "canal", 3000)
    cow = tarn.folder / "cow"
    cow.write_text(mor.read_text().replace('"table":"orders"', '"table":"copied"'))
    for path in (log, mor, cow):
        broker.create_topic(f"turns-{path.name}", partitions=3)
        broker.produce_file(f"turns-{path.name}", path)
    ingest_all()
    events, orders = [json.loads(line) for line in log.read_text().splitlines()], replay_canal(mor)
    upserted = ("shop.orders", "shop.copied")

    first, second, third = sorted(orders)[:3]
    writes = ["insert into logs.events select * from logs.events where traffic_source = 7"]
    writes += ["update logs.events set ad_type = 0 where traffic_source = 8"]
    for table in upserted:
        others = "rev, user_id, sku, qty, amount, weight, status, city, note, create_time, modify_time"
        writes += [f"insert into {table} select -1, {others} from {table} where id = {first}"]
        writes += [f"update {table} set qty = 99 where id in ({first}, {second})"]
        writes += [f"delete from {table} where id = {third}"]
    check(*writes)
    events += [event for event in events if event["traffic_source"] == 7]
    events = [event | {"ad_type": 0} if event["traffic_source"] == 8 else event for event in events]
    orders[-1] = orders[first] | {"id": -1}
    orders[first]["qty"] = orders[second]["qty"] = 99
    del orders[third]

    # tarn has kept its positions, and finds the rows that Spark wrote.
    broker.produce("turns-log", as_json(events[0]))
    events.append(events[0])
    for name, table in (("mor", "orders"), ("cow", "copied")):
        deletes = [canal_change("DELETE", {"id": key}, database="shop", table=table) for key in (-1, first)]
        broker.produce(f"turns-{name}", as_json(*deletes))
    del orders[-1], orders[first]
    ingest_all()
    check()


def prepare_late_updates(tarn):
    """Makes a table, and returns Spark's upkeep of it, after which only a property names its state."""
    tarn.ingest(DELETES, *LATE_FLAGS)
    maintain(tarn, "db.t", "--keep-snapshots", 3, "--grace", "0s")
    (tarn.warehouse / "db/t/data/orphan.parquet").touch()
    age_files(tarn.warehouse / "db/t", 4)
    return [
        "call system.rewrite_data_files(table => 'db.t', options => map('rewrite-all', 'true'))",
        "call system.expire_snapshots('db.t', timestamp '2999-01-01')",
        "call system.remove_orphan_files('db.t')",
    ]


def check_late_updates(tarn):
    assert not (tarn.warehouse / "db/t/data/orphan.parquet").exists()
    maintain(tarn, "db.t")
    assert len(list(tarn.warehouse.glob("db/t/_tarn/state-*"))) == 1
    assert "25 repeated" in tarn.ingest([*DELETES, *LATE_UPDATES], *LATE_FLAGS).stderr
    assert unordered(pyiceberg_rows(tarn.warehouse, "db.t")) == unordered(AFTER_LATE_UPDATES)


@pytest.mark.spark
@pytest.mark.parametrize("mode", ["mor", pytest.param("cow", marks=pytest.mark.soak)])
def test_spark_compacts_and_expires_beside_a_run(tarn, broker, topic, mode):
    stream = workload(tarn.folder / "stream", "canal", 2990)
    broker.produce_file(topic, stream)
    flags = ["--decode", "canal", "--mode", mode, "--commit-messages", 500, "--commit-interval", "1h"]
    process = tarn.start("ingest", "--from", broker.url(topic), *flags, stderr=subprocess.PIPE)
    for _ in range(5):
        assert process.stderr.readline().startswith(b"committed")

    more = prepare_late_updates(tarn) if mode == "mor" else []

    # The changes that wait for the sixth commit point at files that Spark replaces and deletes.
    before = set(tarn.warehouse.glob("shop/orders/data/*"))
    spark_sql(
        tarn.warehouse,
        "call system.rewrite_data_files(table => 'shop.orders', options => map('rewrite-all', 'true'))",
        "call system.expire_snapshots('shop.orders', timestamp '2999-01-01')",
        *more,
    )
    if more:
        check_late_updates(tarn)
    assert not all(path.exists() for path in before)
    process.terminate()
    assert process.wait() == 0, process.stderr.read()
    tarn.run("ingest", "--from", broker.url(topic), *flags, "--until-end", "--group", "another")
    assert differences(stream, tarn.warehouse) == []


def test_debeziums_key_is_the_kafka_key(tarn, broker, topic):
    stream = workload(tarn.folder / "stream", "debezium", 3000, tables=2)
    broker.produce_file(topic, stream)
    broker.produce(topic, [('{"id":1}', None)])
    tarn.run("ingest", "--from", broker.url(topic), "--decode", "debezium", "--until-end")
    assert differences(stream, tarn.warehouse) == []
    assert not (tarn.warehouse / "tarn").exists()


def test_a_dead_letter_keeps_the_key_and_headers(tarn, broker, topic):
    producer = broker.producer()
    for value in (b'{"n":1}', b"\x00bad"):
        producer.produce(topic, value, b"key", 2, headers=[("trace", b"abc")])
    producer.flush()
    tarn.run("ingest", "--from", broker.url(topic), "--table", "db.t", "--until-end")
    [letter] = pyiceberg_rows(tarn.warehouse, "tarn.rejected")
    assert topic in letter["source"] and (letter["partition"], letter["offset"]) == (2, 1)
    assert (letter["key"], letter["value"]) == (b"key".hex(), b"\x00bad".hex())
    assert [list(header.values()) for header in letter["headers"]] == [["trace", b"abc".hex()]]


def test_an_endless_run_commits_on_time_and_mirrors_its_offsets(tarn, broker, topic):
    flags = ["--table", "db.t", "--group", topic, "--commit-interval", "200ms"]
    process = tarn.start("ingest", "--from", broker.url(topic), *flags, stderr=subprocess.PIPE)
    for n in range(3):
        broker.produce(topic, as_json({"n": n}), partition=1)
        assert b"db.t" in process.stderr.readline()
        assert len(pyiceberg_rows(tarn.warehouse, "db.t")) == n + 1
    monitor = Consumer(broker.client_settings() | {"group.id": topic})
    wait_for(lambda: monitor.committed([TopicPartition(topic, 1)])[0].offset == 3, "the group's offset")
    monitor.close()
    process.terminate()
    assert process.wait() == 0


def test_start_latest_holds_only_for_a_new_pipeline(tarn, broker, topic):
    for n in range(3):
        broker.produce(topic, as_json({"n": n}))
        tarn.run("ingest", "--from", broker.url(topic), "--table", "db.t", "--start", "latest", "--until-end")
    assert unordered(pyiceberg_rows(tarn.warehouse, "db.t")) == unordered([{"n": 1}, {"n": 2}])


@pytest.mark.parametrize(("policy", "wanted"), [("apply", [2]), ("skip", [1, 2])])
def test_a_truncate_among_several_partitions_needs_a_decision(tarn, broker, topic, policy, wanted):
    changes = [
        debezium_change("c", None, {"id": 1}),
        debezium_change("t", None, None),
        debezium_change("c", None, {"id": 2}),
    ]
    broker.produce(topic, as_json(*changes), partition=0)
    command = ["ingest", "--from", broker.url(topic), "--decode", "debezium", "--key", "id", "--until-end"]
    assert "--on-truncate" in tarn.fails(*command)
    tarn.run(*command, "--on-truncate", policy)
    assert sorted(row["id"] for row in pyiceberg_rows(tarn.warehouse, "db.t")) == wanted


def test_a_missing_topic_is_one_line(tarn, broker):
    assert "absent" in tarn.fails("ingest", "--from", broker.url("absent"), "--table", "db.t")
    assert not tarn.warehouse.exists()


@pytest.mark.parametrize("flags", [[], ["--group", "another"]])
def test_a_topic_that_was_made_again_and_has_grown_stops_the_run(tarn, broker, topic, flags):
    command = ["ingest", "--from", broker.url(topic), "--table", "db.t", "--until-end"]
    broker.produce(topic, as_json(*[{"n": n} for n in range(3)]), partition=0)
    tarn.run(*command)
    broker.delete_topic(topic)
    broker.create_topic(topic, partitions=3)
    broker.produce(topic, as_json(*[{"n": n} for n in range(100, 105)]), partition=0)
    assert "the topic was made again" in tarn.fails(*command, *flags)
    assert len(pyiceberg_rows(tarn.warehouse, "db.t")) == 3


def test_a_topic_in_two_sources_is_refused(tarn, broker, topic):
    sources = ["--from", broker.url(topic), "--from", broker.url(f"{topic}*")]
    assert f"take the topic {topic}" in tarn.fails("ingest", *sources, "--table", "db.t", status=2)


def test_another_topic_in_the_same_group_is_a_new_pipeline(tarn, broker, topic):
    wrong, late = f"{topic}-wrong", f"{topic}-late"
    for name in (topic, wrong, late):
        if name != topic:
            broker.create_topic(name)
        broker.produce(name, as_json(canal_change("INSERT", {"id": 1}, table=name[-4:])))
    command = ["ingest", "--decode", "canal", "--until-end", "--from"]
    tarn.run(*command, broker.url(topic))
    tarn.run(*command, broker.url(late), "--start", "latest")
    assert not (tarn.warehouse / "db" / "late").exists()
    assert "nothing was stored" in tarn.fails(*command, broker.url(wrong), "--key", "nope")
    tarn.run(*command, broker.url(wrong))
    assert pyiceberg_rows(tarn.warehouse, "db.rong") == [{"id": 1}]
