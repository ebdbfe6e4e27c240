"""Log2Hudi, Canal2Hudi and Debezium2Hudi against a real broker, judged by hudi-rs and Spark."""

import json
import os
import subprocess
import uuid
from datetime import datetime, timedelta, timezone

import pytest
from confluent_kafka import TopicPartition

from readers import open_hudi
from support.engines import SPARK_SECONDS, hudi_rows, spark_sql
from support.jobs import required_flags, table_info, write_checkpoint
from support.messages import canal_change, debezium_change
from support.paths import ROOT
from support.program import Tarn

JUNE, JULY = "2021-06-30 23:59:59", "2021-07-01 00:00:00"
UPSERT = ("-w", "upsert")
EXAMPLE = ["-i", "60", "-y", "cow", "-p", "10", "-r", "jdbc:hive2://localhost:10000", "-n", "hadoop", *UPSERT]
BUCKET_SETTINGS = [
    "hoodie.index.type=BUCKET",
    "hoodie.parquet.small.file.limit=0",
    "hoodie.keep.min.commits=5",
    "hoodie.keep.max.commits=6",
    "hoodie.upsert.shuffle.parallelism=40",
    "hoodie.storage.layout.partitioner.class=org.apache.hudi.table.action.commit.SparkBucketIndexPartitioner",
    "hoodie.datasource.write.payload.class=org.apache.hudi.common.model.OverwriteWithLatestAvroPayload",
]


class Job:
    """One topic, and jobs that read it to its end."""

    def __init__(self, tarn, broker):
        self.tarn, self.broker, self.topic = tarn, broker, f"job-{uuid.uuid4()}"
        self.checkpoint = tarn.folder / "checkpoint"
        broker.create_topic(self.topic, partitions=2)

    def send(self, *messages, partition=0):
        texts = [json.dumps(m) if isinstance(m, dict) else m for m in messages]
        self.broker.produce(self.topic, texts, partition)

    def words(self, name, *flags):
        return [name, *required_flags(self.broker.address, self.topic), "--untilEnd", "true", *flags]

    def cdc(self, *flags, name="Canal2Hudi", tables=None):
        return self.words(name, "-g", "warehouse/", "-m", tables or table_info("t"), *flags)

    def stored(self, table="t", *columns):
        """Each row's folder and record key, and those columns."""
        rows = open_hudi(self.tarn.warehouse / "db" / table).to_pylist()
        return sorted(
            tuple(row[c] for c in ("_hoodie_partition_path", "_hoodie_record_key", *columns)) for row in rows
        )

    def ids(self):
        return sorted(int(row["id"]) for row in hudi_rows(self.tarn.warehouse, "db.t"))

    def reasons(self):
        return [row["reason"] for row in hudi_rows(self.checkpoint / "tarn", "tarn.rejected")]


@pytest.fixture
def job(tarn, broker):
    return Job(tarn, broker)


def row(n, modified=1, created=JUNE, **more):
    return {"id": n, "modified": modified, "created": created, **more}


def inserts(*ids):
    return [canal_change("INSERT", row(n)) for n in ids]


def debezium(op, image, table="t"):
    image = image | {"created": image["created"].replace(" ", "T") + "Z"}
    return debezium_change(op, *((image, None) if op == "d" else (None, image)), table=table)


def test_the_canal_example(tarn, job):
    words = job.cdc(
        *EXAMPLE, "-s", "false", "-o", "latest", "--concurrent", "false", tables=table_info("t", "u")
    )
    job.send(*inserts(99))
    tarn.run(*words)
    job.send(
        canal_change("INSERT", row(1, Note=None), row(2), row(3), row(None), row(4, created="0000-00-00")),
        canal_change("UPDATE", row(1, 9), row(1, 10)),
        canal_change("UPDATE", row(2, 2, JULY), old=[{"created": JUNE}]),
        canal_change("DELETE", row(3)),
        canal_change("TRUNCATE"),
        canal_change("INSERT", row(5), table="u"),
        canal_change("INSERT", row(6), table="unlisted"),
        "{broken",
    )
    assert "1 delete dropped, 3 rejected" in tarn.run(*words).stderr
    assert job.stored("t", "modified", "month") == [
        ("202106", "id:1", "9", "202106"),
        ("202106", "id:2", "1", "202106"),
        ("202106", "id:3", "1", "202106"),
        ("202107", "id:2", "2", "202107"),
    ]
    columns = [(field.name, str(field.type)) for field in open_hudi(tarn.warehouse / "db/t").schema][5:]
    assert columns == [(name, "string") for name in ("Note", "created", "id", "modified", "month")]
    assert job.stored("u") == [("202106", "id:5")]
    assert sorted(path.name for path in tarn.warehouse.glob("*/*")) == ["t", "u"]
    causes = ("key column id is null", "0000-00-00 is no time", "not valid JSON")
    assert all(cause in reason for cause, reason in zip(causes, job.reasons(), strict=True))


def test_the_first_debezium_example(tarn, job):
    postgres = {"source": {"db": "db", "schema": "public", "table": "v", "name": "other"}}
    job.send(
        debezium("r", row(1, price="AQI=")),
        debezium("u", row(1, 2, price=2.5)),
        debezium("d", row(1, 2)),
        None,
    )
    job.send(debezium("c", row(2), "u"), debezium("c", row(3)) | postgres, partition=1)
    flags = [*EXAMPLE, "-s", "false", "-o", "earliest", "-s", "hms", "--concurrent", "false"]
    tarn.run(*job.cdc(*flags, name="Debezium2Hudi", tables=table_info("t", "u", "v")))
    assert job.stored("t", "price", "created") == [("202106", "id:1", "2.5", "2021-06-30T23:59:59Z")]
    assert job.stored("u") + job.stored("v") == [("202106", "id:2"), ("202106", "id:3")]


def test_the_second_debezium_example(tarn, job):
    flags = [*EXAMPLE, "-s", "false", "-o", "latest", "-s", "hms", "--concurrent", "true"]
    words = job.cdc(*flags, "-x", ",".join(BUCKET_SETTINGS), name="Debezium2Hudi")
    for messages in ([], [debezium("c", row(n)) for n in range(8)], [debezium("u", row(5, 2))]):
        job.send(*messages)
        tarn.run(*words)
    assert job.stored("t", "modified") == [("202106", f"id:{n}", "2" if n == 5 else "1") for n in range(8)]
    # Java's List.of("5").hashCode() is 31 + 53, of 256 buckets.
    assert job.stored("t", "_hoodie_file_name")[5][2].startswith("00000084-")


def test_the_log_example(tarn, job):
    sample = '{"mmid":"a","timestamp":1,"date":"2021-06-24","bid":0.5,"who":{"name":null,"age":1}}'
    flags = [
        *EXAMPLE,
        "-s",
        "false",
        "-o",
        "latest",
        "-g",
        "warehouse/db/t",
        "-s",
        "news",
        "-u",
        "event_insert",
    ]
    words = job.words("Log2Hudi", *flags, "-z", "mmid,timestamp", "-q", "logday,hm", "-j", sample)

    def run_in_zone(hours):
        """Returns the partitions that the clock showed meanwhile."""
        zone = timezone(timedelta(hours=hours))
        before = datetime.now(zone)
        tarn.run(*words, env=os.environ | {"TZ": f"XXX{-hours}"})
        return {f"{time:%Y%m%d/%H%M}"[:-1] + "0" for time in (before, datetime.now(zone))}

    run_in_zone(0)
    first = {"mmid": "a", "timestamp": 5, "bid": 2, "who": {"age": 3, "other": 1}, "hm": 7, "other": 1}
    job.send(first, {"mmid": "a", "timestamp": 4}, {"mmid": "b", "timestamp": 9}, {"timestamp": 1})
    east = run_in_zone(8)
    job.send({"mmid": "b", "timestamp": 2})
    west = run_in_zone(-5)

    b, a = job.stored("t", "timestamp", "bid", "who", "logday", "hm")
    assert a[0] in east and a[1:] == ("mmid:a", 5, 2.0, {"age": 3, "name": None}, *a[0].split("/"))
    assert b[0] in west and b[1:3] == ("mmid:b", 2)
    assert [(field.name, str(field.type)) for field in open_hudi(tarn.warehouse / "db/t").schema][5:] == [
        ("bid", "double"),
        ("date", "string"),
        ("mmid", "string"),
        ("timestamp", "int64"),
        ("who", "struct<age: int64, name: string>"),
        ("logday", "string"),
        ("hm", "string"),
    ]
    assert job.reasons() == ["the key column mmid is null or missing"]
    assert (
        "hoodie.table.name=event_insert\n" in (tarn.warehouse / "db/t/.hoodie/hoodie.properties").read_text()
    )


@pytest.mark.parametrize("kind", ["cow", "mor"])
def test_deletes_apply_on_request_under_a_composite_key(tarn, job, kind):
    flags = [*UPSERT, "--applyDeletes", "true", "-o", "earliest", "-y", kind]
    words = job.cdc(*flags, tables=table_info("t", recordKey="id,shop"))
    job.send(canal_change("INSERT", row(1, shop="a"), row(1, shop="b"), row(2, shop="a")))
    tarn.run(*words)
    job.send(
        canal_change("DELETE", row(1, shop="a")),
        canal_change("UPDATE", row(2, 2, JULY, shop="a"), old=[{"created": JUNE}]),
    )
    assert "dropped" not in tarn.run(*words).stderr
    assert job.stored() == [("202106", "id:1,shop:b"), ("202107", "id:2,shop:a")]


def test_the_printed_configuration_goes_on_with_the_job(tarn, job):
    words = job.cdc("-o", json.dumps({job.topic: {0: 1, 1: -1}}))
    (tarn.folder / "job.yaml").write_text(tarn.run(*words, "--print-config").stdout)
    job.send(*inserts(7), partition=1)
    job.send(*inserts(8))
    for command in (["ingest", "-c", "job.yaml"], words, ["ingest", "-c", "job.yaml"]):
        job.send(canal_change("UPDATE", row(1)))
        tarn.run(*command)
    assert job.stored("t", "id") == [("202106", "id:1", "1")] * 3


@pytest.mark.parametrize(
    ("start", "ends", "last_done", "flags", "wanted"),
    [
        pytest.param(0, {9: 1, 10: 3}, 10, [], [3], id="batches sort as numbers"),
        pytest.param(2, {}, -1, [], [2, 3], id="no batch"),
        pytest.param(1, {0: 3}, -1, UPSERT, [1, 2, 3], id="no commit"),
        pytest.param(0, {0: 2, 1: 3}, 0, UPSERT, [2, 3], id="half done"),
        pytest.param(0, {0: 2, 1: 2}, 0, [], [2, 3], id="half done, but empty"),
        pytest.param(1, {5: 3}, 5, [*UPSERT, "-u", "true"], [1, 2, 3], id="concurrent"),
        pytest.param(None, {5: 3}, 5, [*UPSERT, "-u", "true"], [0, 1, 2, 3], id="concurrent, with no start"),
    ],
)
def test_where_a_takeover_starts(tarn, job, start, ends, last_done, flags, wanted):
    """The second partition is not in the checkpoint, and so is read whole."""
    job.send(*inserts(0, 1, 2, 3))
    job.send(*inserts(10), partition=1)
    batches = {batch: {job.topic: {0: end}} for batch, end in ends.items()}
    write_checkpoint(job.checkpoint, None if start is None else {job.topic: {0: start}}, batches, last_done)
    tarn.run(*job.cdc(*flags))
    assert job.ids() == [*wanted, 10]
    assert "read 0 messages" in tarn.run(*job.cdc(*flags)).stderr


@pytest.mark.parametrize("later", [3, 99, -1], ids=["ahead", "past the end", "the end"])
def test_start_offsets_count_only_in_the_first_run(tarn, job, later):
    for ids, offset in (((0, 1), 1), ((2, 3), later)):
        job.send(*inserts(*ids))
        tarn.run(*job.cdc("-o", json.dumps({job.topic: {0: offset}})))
    assert job.ids() == [1, 2, 3]


@pytest.mark.parametrize(("suffix", "partition"), [("s", 0), ("", 2)], ids=["topic", "partition"])
def test_start_offsets_for_what_is_not_read_are_refused(tarn, job, suffix, partition):
    job.send(*inserts(0, 1))
    line = tarn.fails(*job.cdc("-o", json.dumps({job.topic + suffix: {partition: 1}})), status=2)
    assert f"{job.topic}{suffix}[{partition}], which is not among" in line
    assert list(tarn.folder.iterdir()) == []


@pytest.mark.parametrize("index", ["SIMPLE", "BUCKET"])
@pytest.mark.parametrize("kind", ["cow", "mor"])
def test_keys_stored_without_their_name_stay_so(tarn, job, kind, index):
    """Hudi 0.14.1, 0.15.0 and 1.0 spell a complex key of one column as the simple generator does."""
    settings = f"hoodie.index.type={index},hoodie.bucket.index.num.buckets=3"
    simple = "hoodie.datasource.write.keygenerator.class=org.apache.hudi.keygen.SimpleKeyGenerator"
    flags = [*UPSERT, "-o", "earliest", "-y", kind, "-x"]
    job.send(*inserts(1, 2))
    tarn.run(*job.cdc(*flags, f"{settings},{simple}"))
    properties = tarn.warehouse / "db/t/.hoodie/hoodie.properties"
    assert "SimpleKeyGenerator" in properties.read_text()
    properties.write_text(properties.read_text().replace("SimpleKeyGenerator", "ComplexKeyGenerator"))
    for change in (row(1, 2), row(3, 1, JULY)):
        job.send(canal_change("UPDATE", change))
        tarn.run(*job.cdc(*flags, settings))
    assert job.stored("t", "modified") == [("202106", "1", "2"), ("202106", "2", "1"), ("202107", "3", "1")]


def test_the_printed_configuration_makes_the_same_log_table(tarn, job):
    sample = {"id": "a", "ts": 1, "k": "x", "a b": [{"c, d": 0.5}], "#e: ${F}": {"null": True}}
    job.send(sample, sample | {"ts": 0}, sample | {"id": "b", "other": 1}, {"ts": 1})
    flags = [*UPSERT, "-o", "earliest", "-z", "id,ts", "-q", "k", "-j", json.dumps(sample)]
    words = job.words("Log2Hudi", *flags, "-g", "warehouse/db/t")
    (tarn.folder / "other").mkdir()
    other = Tarn(tarn.folder / "other")
    (other.folder / "job.yaml").write_text(tarn.run(*words, "--print-config").stdout)
    tarn.run(*words)
    other.run("ingest", "-c", "job.yaml")
    ours, theirs = (open_hudi(program.warehouse / "db/t") for program in (tarn, other))
    assert ours.schema == theirs.schema and ours.num_rows == 2
    timeless = [name for name in ours.column_names[2:] if name not in ("_hoodie_file_name", "logday", "hm")]
    assert ours.select(timeless).sort_by("id") == theirs.select(timeless).sort_by("id")


def test_inserts_never_repeat_a_batch_that_may_be_stored(tarn, job):
    job.send(*inserts(0, 1, 2, 3))
    write_checkpoint(job.checkpoint, {job.topic: {0: 0}}, {n: {job.topic: {0: n + 1}} for n in (0, 1)}, 0)
    assert "create an empty commits/1" in tarn.fails(*job.cdc())
    (job.checkpoint / "commits" / "1").touch()
    assert "--concurrent true" in tarn.fails(*job.cdc("--concurrent", "true"))
    assert not tarn.warehouse.exists()
    tarn.run(*job.cdc())
    tarn.run(*job.cdc("--concurrent", "true"))
    assert job.ids() == [2, 3]


def test_what_spark_has_stored_since_is_left_out(tarn, job):
    for batch, ids in enumerate([(0, 1), (2, 3)]):
        job.send(*inserts(*ids))
        write_checkpoint(job.checkpoint, None, {batch: {job.topic: {0: ids[1]}}}, batch)
        tarn.run(*job.cdc())
    assert job.ids() == [1, 3]


def test_a_gap_is_a_warning_and_another_topics_checkpoint_an_error(tarn, job, broker):
    job.send(*inserts(0, 1, 2, 3))
    for deleted in broker.admin.delete_records([TopicPartition(job.topic, 0, 3)]).values():
        deleted.result()
    write_checkpoint(job.checkpoint, None, {0: {job.topic: {0: 9}}}, 0)
    assert "from offset 9, but ends at 4" in tarn.fails(*job.cdc())
    write_checkpoint(job.checkpoint, None, {0: {job.topic: {0: 1}}}, 0)
    assert f"warning: {job.topic}[0]: offsets 1 to 2 were deleted" in tarn.run(*job.cdc()).stderr
    assert job.ids() == [3]


TAKEN_OVER = sorted(("202106" if n % 3 else "202107", f"id:{n}", "2" if n == 1 else "1") for n in range(40))


def take_over_from_a_streaming_job(job):
    """Both insert, so a message that was read twice would show."""

    def send(ids):
        for partition in (0, 1):
            rows = [row(n, created=JUNE if n % 3 else JULY, Note=None) for n in ids[partition::2]]
            changes = [canal_change("INSERT", inserted) for inserted in rows]
            job.send(*changes, canal_change("DELETE", rows[0]), partition=partition)

    send(range(20))
    folder = job.tarn.warehouse / "db" / "t"
    command = [ROOT / "tests/rig/spark-stream", job.broker.address, job.topic, job.checkpoint, folder, "12"]
    done = subprocess.run(
        command, capture_output=True, cwd=job.tarn.folder, timeout=SPARK_SECONDS, check=False
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-4000:]
    assert (job.checkpoint / "commits" / "1").exists() and job.ids() == list(range(20))
    columns = open_hudi(folder).column_names

    for ids in (range(20, 30), range(30, 40)):
        send(ids)
        job.tarn.run(*job.cdc())
    job.send(canal_change("UPDATE", row(1, 2), row(2, 0)))
    job.tarn.run(*job.cdc(*UPSERT))
    assert open_hudi(folder).column_names == columns
    assert job.stored("t", "modified") == TAKEN_OVER


def continue_version_5(job):
    """The key is composite, since Hudi 0.15 spells a key of one column otherwise than 0.12 did."""
    folder = job.tarn.warehouse / "db" / "old"
    properties = "primaryKey = 'id,shop', preCombineField = 'modified', "
    properties += "hoodie.datasource.write.hive_style_partitioning = 'false'"
    spark_sql(
        job.tarn.warehouse,
        "create database db",
        "use db",
        "create table old (created string, id string, modified string, shop string, month string) using hudi "
        f"partitioned by (month) location '{folder}' tblproperties ({properties})",
        "insert into old values " + ", ".join(f"('{JUNE}', '{n}', '5', 'a', '202106')" for n in (1, 2, 3)),
        "call downgrade_table(table => 'db.old', to_version => 'FIVE')",
        engine="hudi-0.15",
    )
    rows = [row(1, 6, shop="a"), row(2, 4, shop="a"), row(4, 1, JULY, shop="a")]
    job.send(canal_change("UPDATE", *rows, table="old"))
    job.tarn.run(*job.cdc(*UPSERT, "-o", "earliest", tables=table_info("old", recordKey="id,shop")))
    assert "hoodie.table.version=5" in (folder / ".hoodie/hoodie.properties").read_text()
    assert not (folder / ".hoodie/metadata").exists()


@pytest.fixture(scope="module")
def inherited(tmp_path_factory, broker):
    """What Spark reads of two tables that it began and tarn went on with, at the cost of one start."""
    tarn = Tarn(tmp_path_factory.mktemp("inherited"))
    continue_version_5(Job(tarn, broker))
    take_over_from_a_streaming_job(Job(tarn, broker))
    queries = [
        f"select '{name}', month, _hoodie_record_key, modified from {name}_view" for name in ("t", "old")
    ]
    # By path, since putting a table in Spark's catalog rewrites its properties.
    views = [
        f"create temporary view {name}_view using hudi options (path '{tarn.warehouse}/db/{name}')"
        for name in ("t", "old")
    ]
    read = {"t": [], "old": []}
    for name, *values in (
        found.values() for found in spark_sql(tarn.folder / "empty", *views, *queries, engine="hudi-0.15")
    ):
        read[name].append(tuple(values))
    return read


@pytest.mark.soak
@pytest.mark.spark
def test_tarn_takes_over_from_a_spark_streaming_job(inherited):
    assert sorted(inherited["t"]) == TAKEN_OVER


@pytest.mark.soak
@pytest.mark.spark
def test_a_table_of_version_5_is_continued(inherited):
    assert sorted(inherited["old"]) == [
        ("202106", "id:1,shop:a", "6"),
        ("202106", "id:2,shop:a", "5"),
        ("202106", "id:3,shop:a", "5"),
        ("202107", "id:4,shop:a", "1"),
    ]
