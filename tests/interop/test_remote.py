"""Every command and format on MinIO and on HDFS, judged by other engines."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import threading
import uuid

import pytest

from support.engines import unordered
from support.hdfs import Hdfs, write_site
from support.hive import Metastore
from support.jobs import write_checkpoint
from support.paths import BUILD
from support.program import write_jsonl
from support.proxy import Fault, at_random
from support.remote import RemoteHdfs, RemoteS3
from support.server import Server, free_ports
from support.spark_dialogue import Spark

FORMATS = {
    "iceberg": ["--format", "iceberg"],
    "hudi cow": ["--format", "hudi"],
    "hudi mor": ["--format", "hudi", "--mode", "mor"],
    "both": ["--format", "both"],
}
KEYED = ["--table", "db.t", "--key", "id", "--partition-by", "part"]
APPENDED = ["--table", "db.t", "--partition-by", "part"]


def soak(*values):
    return pytest.param(*values, marks=pytest.mark.soak)


@pytest.fixture(scope="module")
def hdfs(tmp_path_factory):
    with Hdfs(tmp_path_factory.mktemp("hdfs"), "dfs.ls.limit=20") as server:
        yield RemoteHdfs(server)


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with Server("s3", tmp_path_factory.mktemp("s3")) as server:
        yield RemoteS3(server)


class Lake:
    """An empty remote warehouse, and the program with the environment to reach it."""

    def __init__(self, remote, tarn, monkeypatch):
        self.remote, self.tarn = remote, tarn
        self.uri = f"{remote.root}/{uuid.uuid4().hex}"
        self.flags = ["--warehouse", self.uri]
        for name, value in remote.environment.items():
            monkeypatch.setenv(name, value)

    def proxied(self, choose):
        return self.remote.proxied(self.tarn.folder, choose)

    def command(self, messages, *flags):
        source = write_jsonl(self.tarn.folder / "input.jsonl", messages)
        return ["ingest", "--from", source, *self.flags, *flags]

    def assert_holds(self, rows, layout):
        for engine in ["iceberg", "hudi"] if layout == "both" else layout.split()[:1]:
            read = self.remote.rows(self.uri, "db.t", engine, self.tarn.folder)
            assert unordered(read) == unordered(rows), engine


@pytest.fixture
def lake(request, store, tarn, monkeypatch):
    return Lake(request.getfixturevalue(store), tarn, monkeypatch)


def changes(count, keys=10**9):
    return [{"id": n % keys, "part": f"p {n % 3}", "n": n} for n in range(count)]


def newest(messages):
    return list({message["id"]: message for message in messages}.values())


def target(request):
    """The file that a request would make. On HDFS that is the new name of a rename."""
    return request.path.partition("destination=")[2].partition("&")[0] or request.path


def run_contract(root, environment):
    command = [BUILD / "tests" / "contract_storage_storage_test", root]
    done = subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("store", ["s3", "hdfs"])
def test_the_storage_contract_holds(lake):
    run_contract(lake.uri, {})


@pytest.mark.parametrize("store", [soak("s3"), soak("hdfs")])
def test_the_storage_contract_holds_through_faults(lake):
    with lake.proxied(at_random(1, 0.1)) as environment:
        run_contract(lake.uri, environment)


@pytest.mark.parametrize("store", [soak("hdfs")])
@pytest.mark.parametrize("fault", [Fault.CUT, Fault.LOST])
def test_an_append_in_doubt_is_neither_lost_nor_doubled(lake, fault):
    appends = itertools.count()

    def choose(request):
        return fault if "op=APPEND" in request.path and request.body and next(appends) == 0 else None

    rows = [{"text": os.urandom(500).hex()} for _ in range(6000)]
    with lake.proxied(choose) as environment:
        lake.tarn.run(
            *lake.command(rows, "--table", "db.t", "--memory", "64M"), env={**os.environ, **environment}
        )
    assert next(appends) > 0
    lake.assert_holds(rows, "iceberg")


@pytest.mark.parametrize(
    ("store", "layout"),
    [
        ("s3", "both"),
        ("s3", "hudi mor"),
        soak("s3", "iceberg"),
        soak("s3", "hudi cow"),
        *(soak("hdfs", layout) for layout in FORMATS),
    ],
)
def test_every_command_works(lake, tarn, layout):
    messages = changes(40, keys=16)
    for count in (20, 40, 40):
        tarn.run(*lake.command(messages[:count], *KEYED, *FORMATS[layout], "--commit-messages", 10))
    rows = newest(messages)
    lake.assert_holds(rows, layout)
    assert "db.t" in tarn.run("status", *lake.flags).stdout
    # Under another spelling, which must neither hide a file nor make an orphan of it.
    other = lake.uri.replace("s3://", "s3a://").replace("//nameservice1", "//")
    tarn.run("maintain", f"{other}/db/t", "--keep-snapshots", 1, "--grace", "0s")
    lake.assert_holds(rows, layout)
    selected = tarn.run("sql", *lake.flags, "--output", "csv", "select sum(n) from db.t").stdout
    assert int(selected.split()[-1]) == sum(row["n"] for row in rows)
    assert unordered(tarn.scan(f"{other}/db/t", "--columns", "id,part,n")) == unordered(rows)


@pytest.mark.parametrize("store", ["s3", soak("hdfs")])
def test_tables_are_renamed_and_dropped(lake, tarn):
    script = """create database db; create table db.a (id int) using iceberg;
        insert into db.a values (1), (2); delete from db.a where id = 1; alter table db.a rename to db.t"""
    tarn.run("sql", *lake.flags, script)
    lake.assert_holds([{"id": 2}], "iceberg")
    tarn.run("sql", *lake.flags, "drop table db.t; drop database db")
    assert "db" not in tarn.run("sql", *lake.flags, "show databases").stdout.split()


@pytest.mark.parametrize(
    ("store", "layout"),
    [("s3", "iceberg"), ("s3", "hudi cow"), soak("s3", "hudi mor"), soak("s3", "both"),
     *(soak("hdfs", layout) for layout in FORMATS)],
)  # fmt: skip
def test_the_totals_match_through_a_faulty_proxy(lake, layout):
    """Rows are appended, so a doubled one shows. Every commit's answer is lost, and others at random."""
    dice, spoiled = at_random(2, 0.05), set()

    def choose(request):
        name = target(request)
        if request.method == "PUT" and name.endswith(("metadata.json", "commit")) and name not in spoiled:
            spoiled.add(name)
            return (Fault.LOST, Fault.LOST_AS_ERROR)[len(spoiled) % 2]
        return dice(request)

    rows = changes(40)
    with lake.proxied(choose) as environment:
        command = lake.command(rows, *APPENDED, *FORMATS[layout], "--commit-messages", 10)
        lake.tarn.run(*command, env={**os.environ, **environment})
    assert len(spoiled) >= 4
    lake.assert_holds(rows, layout)


@pytest.mark.parametrize("store", [soak("hdfs")])
def test_ingest_survives_failovers(lake, tarn):
    rows = changes(40)
    command = lake.command(rows, *APPENDED, *FORMATS["both"], "--commit-messages", 10)
    process = tarn.start(*command, stderr=subprocess.PIPE)
    for _ in range(2):
        assert process.stderr.readline().startswith(b"committed")
        lake.remote.server.fail_over()
    assert process.wait() == 0, process.stderr.read()
    lake.assert_holds(rows, "both")


@pytest.mark.parametrize("store", ["s3", soak("hdfs")])
@pytest.mark.parametrize("moment", [soak("announcing"), soak("writing"), "fencing", soak("completing")])
@pytest.mark.parametrize("number", [signal.SIGKILL, soak(signal.SIGSTOP)], ids=["killed", "paused"])
def test_a_hudi_writer_that_is_replaced_changes_nothing(lake, moment, number):
    """It gets the signal within its second commit. A paused one sends that request again when it wakes."""
    rows, stopped, started, writes = changes(30), threading.Event(), [], set()

    def choose(request):
        name = target(request)
        if name.endswith(".requested") and request.method == "PUT":
            writes.add(name)
        is_due = {
            "announcing": name.endswith(".requested"),
            "writing": ".parquet.marker" in name,
            "fencing": b"commit\0" in request.body,
            "completing": name.endswith("commit"),
        }[moment]
        if is_due and request.method == "PUT" and len(writes) == 2 and not stopped.is_set():
            started[0].send_signal(number)
            stopped.set()
            return Fault.CUT
        return None

    command = lake.command(rows, *APPENDED, *FORMATS["hudi cow"], "--commit-messages", 10)
    with lake.proxied(choose) as environment:
        started.append(lake.tarn.start(*command, env={**os.environ, **environment}))
        assert stopped.wait(60)
        if number == signal.SIGKILL:
            started[0].wait()
        lake.tarn.run(*command)
        if number == signal.SIGSTOP:
            started[0].send_signal(signal.SIGCONT)
            started[0].wait()
    lake.assert_holds(rows, "hudi cow")
    assert len(lake.tarn.scan("db.t", *lake.flags)) == len(rows)


@pytest.mark.parametrize("store", ["hdfs"])
def test_what_is_wrong_with_hdfs_gets_one_line(lake, tarn):
    folder, (port,) = tarn.folder, free_ports(1)
    closed = {
        "dfs.nameservices": "nameservice1",
        "dfs.namenode.http-address.nameservice1": f"127.0.0.1:{port}",
    }
    write_site(folder / "closed" / "hdfs-site.xml", closed)
    cases = [
        ({"HADOOP_USER_NAME": "no body"}, "no body"),
        ({"HADOOP_USER_NAME": "stranger"}, "Permission denied: user=stranger"),
        ({"HADOOP_CONF_DIR": str(folder / "closed")}, f"127.0.0.1:{port}"),
        ({"HADOOP_CONF_DIR": str(folder / "absent")}, "absent has no core-site.xml"),
    ]
    for environment, cause in cases:
        command = lake.command(changes(1), *APPENDED)
        assert cause in tarn.fails(*command, env={**os.environ, **environment})


@pytest.mark.parametrize("store", [soak("hdfs")])
def test_sparks_checkpoint_is_read_where_it_lies(lake, tarn, broker):
    topic, local = f"remote-{uuid.uuid4().hex}", tarn.folder / "checkpoint"
    broker.create_topic(topic)
    broker.produce(topic, [f'{{"id":{n}}}'.encode() for n in range(4)])
    write_checkpoint(local, None, {0: {topic: {0: 3}}}, 0)
    lake.remote.server.upload(local, lake.uri.removeprefix(lake.remote.root) + "/checkpoint")
    source = ["--from", f"kafka://{broker.address}/{topic}", "--until-end", "--table", "db.t"]
    tarn.run("ingest", *source, *lake.flags, "--spark-checkpoint", f"{lake.uri}/checkpoint")
    lake.assert_holds([{"id": 3}], "iceberg")


@pytest.mark.soak
@pytest.mark.spark
@pytest.mark.parametrize(("store", "catalog"), [("hdfs", "hadoop"), ("hdfs", "hive"), ("s3", "hadoop")])
def test_spark_and_tarn_share_the_first_example(lake, tarn, catalog):
    rows = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}, {"id": 3, "name": "特离谱"}]
    with contextlib.ExitStack() as servers:
        flags, environment = lake.flags, {}
        if catalog == "hive":
            # A new table goes in its database's folder, which the metastore chooses.
            variables = {"METASTORE_WAREHOUSE": lake.uri}
            metastore = servers.enter_context(Metastore(tarn.folder / "metastore", environment=variables))
            flags, environment = [*flags, "--catalog", metastore.uri], {"SPARK_METASTORE": metastore.uri}
        spark = servers.enter_context(Spark(tarn.warehouse, uri=lake.uri, environment=environment))

        def ask(statements):
            lines = tarn.run("sql", *flags, "--output", "jsonl", statements).stdout.splitlines()
            return [json.loads(line) for line in lines]

        assert rows == ask(
            """create table zcm_test(id int, name string) using iceberg;
            insert into zcm_test values (1,'a'),(2,'b'),(3,'特离谱');
            select * from zcm_test;"""
        )
        assert spark.ask("select * from default.zcm_test order by id") == rows
        (file,) = spark.ask("select file_path from default.zcm_test.files")
        assert file["file_path"].startswith(f"{lake.remote.root}/")
        spark.ask("insert into default.zcm_test values (4, 'd')")
        assert ask("select * from zcm_test order by id") == [*rows, {"id": 4, "name": "d"}]


@pytest.mark.soak
@pytest.mark.spark
@pytest.mark.parametrize("store", ["s3", "hdfs"])
def test_spark_and_tarn_share_a_hudi_table(lake, tarn):
    messages = changes(30, keys=12)
    tarn.run(*lake.command(messages[:20], *KEYED, *FORMATS["hudi mor"], "--commit-messages", 10))
    added = {"id": 99, "part": "p 0", "n": 0}
    with Spark(tarn.warehouse, "hudi", uri=lake.uri) as spark:
        spark.ask(f"create database db location '{lake.uri}/db'")
        spark.ask("use db")
        for setting in ("write.auto.upgrade", "metadata.enable"):
            spark.ask(f"set hoodie.{setting}=false")
        spark.ask(f"create table t using hudi location '{lake.uri}/db/t'")
        spark.ask("insert into t (id, part, n) values (99, 'p 0', 0)")
        tarn.run(*lake.command(messages, *KEYED, *FORMATS["hudi mor"]))
        spark.ask("refresh table t")
        assert unordered(spark.ask("select id, part, n from t")) == unordered([*newest(messages), added])
