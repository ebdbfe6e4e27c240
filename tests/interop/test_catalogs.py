"""One contract over the five catalogs, judged by PyIceberg; and what is special to each."""

import itertools
import json
import os
import sqlite3
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from hive_metastore import ttypes
from pyiceberg.exceptions import NoSuchTableError

from support.aws import Minio
from support.catalogs import KEY_ID, KINDS, REGION, SECRET_KEY, Counterpart, RestFront, counterparts
from support.program import write_jsonl
from support.proxy import Fault, Repeater, at_random
from support.server import RIG, Server, hold_port, wait_for

HANDLER = "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler"
NUMBERS = itertools.count()


def among(*kinds):
    """Hive's cases run on both versions. Only `make soak` starts Hive 4 and Glue."""
    kinds += ("hive4",) if "hive" in kinds else ()
    cases = [pytest.param(kind, marks=[pytest.mark.soak] * (kind in ("hive4", "glue"))) for kind in kinds]
    return pytest.mark.parametrize("catalog", cases, indirect=True)


everywhere, with_pointers, with_servers = among(*KINDS), among(*KINDS[1:]), among(*KINDS[2:])


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with counterparts(tmp_path_factory.mktemp("catalogs")) as get:
        yield get


@pytest.fixture(autouse=True)
def own_aws_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {"ACCESS_KEY_ID": KEY_ID, "SECRET_ACCESS_KEY": SECRET_KEY, "REGION": REGION}
    settings |= {"CONFIG_FILE": tmp_path / "none", "SHARED_CREDENTIALS_FILE": tmp_path / "none"}
    settings |= {"EC2_METADATA_DISABLED": "true", "ENDPOINT_URL": f"http://127.0.0.1:{hold_port()}"}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", str(value))


@pytest.fixture
def catalog(request, running):
    return running(request.param)


@pytest.fixture
def db():
    return f"db{next(NUMBERS)}"


def sql(tarn, flags, statements):
    lines = tarn.run("sql", *flags, "--output", "jsonl", statements).stdout.splitlines()
    return [tuple(json.loads(line).values()) for line in lines]


def folder_of(catalog, name):
    return Path(catalog.table(name).location().removeprefix("file:"))


def ids(catalog, name):
    return sorted(row["id"] for row in catalog.rows(name))


def age(folder):
    for path in folder.rglob("*"):
        os.utime(path, (1e9, 1e9))


@everywhere
def test_ingest_takes_each_message_once_with_its_dead_letters(tarn, catalog, db):
    messages = [{"id": 1, "v": 1}, {"id": 2, "v": 2}, {"id": 1, "v": 3, "new": "x"}, {"id": 3, "v": "bad"}]
    flags = [*catalog.flags(), "--table", f"{db}.t", "--key", "id", "--commit-messages", 2]
    tarn.ingest(messages, *flags)
    tarn.ingest([*messages, {"id": 2, "v": 5}], *flags)
    assert catalog.rows(f"{db}.t") == [{"id": 1, "v": 3, "new": "x"}, {"id": 2, "v": 5, "new": None}]
    report = json.loads(tarn.run("status", *catalog.flags(), "--json").stdout)["tables"]
    assert [(t["rows"], t["rejects"]) for t in report if t["table"] == f"{db}.t"] == [(2, 1)]
    assert not tarn.warehouse.exists()


@everywhere
def test_statements_make_change_rename_and_drop_tables(tarn, catalog, db):
    flags = catalog.flags()
    shown = sql(
        tarn,
        flags,
        f"""create database {db}; use {db};
        create table t (id bigint, a string, at timestamp) using iceberg partitioned by (days(at));
        insert into t values (1, 'x', timestamp '2024-01-01 00:00:00'); alter table t create tag first;
        alter table t rename column a to b; alter table t rename column b to a; alter table t drop column a;
        alter table t add partition field bucket(4, id); alter table t drop partition field bucket(4, id);
        alter table t add partition field bucket(4, id); alter table t write ordered by id;
        alter table t write unordered; alter table t write ordered by id;
        insert into t values (2, null); alter table t rename to u;
        create table t using iceberg tblproperties ('format-version' = '1') as select 7L as id;
        create table v using iceberg tblproperties ('format-version' = '3') as select 8L as id;
        create or replace table v using iceberg as select 9L as id; select * from v; show tables""",
    )
    assert shown == [(9,), *((db, name, False) for name in "tuv")]
    assert (ids(catalog, f"{db}.u"), ids(catalog, f"{db}.t")) == ([1, 2], [7])
    assert catalog.table(f"{db}.t").format_version == 1
    assert "already" in tarn.fails("sql", *flags, f"alter table {db}.t rename to u")
    folder = folder_of(catalog, f"{db}.t")
    sql(tarn, flags, f"drop table {db}.t purge")
    assert not folder.exists() and ids(catalog, f"{db}.u") == [1, 2]
    assert (db,) not in sql(tarn, flags, f"drop database {db} cascade; show databases")
    assert f"no table {db}.u" in tarn.fails("scan", *flags, f"{db}.u")


@everywhere
def test_writers_that_race_lose_nothing(tarn, catalog, db):
    if catalog.kind == "hive" and catalog.server.version == 4:
        pytest.skip("on embedded Derby, Hive 4 deadlocks when several ask for locks at once")
    flags = [*catalog.flags(), "--table", f"{db}.t", "--commit-messages", 1]
    files = [write_jsonl(tarn.folder / f"{n}", ({"id": 4 * n + i} for i in range(4))) for n in range(3)]
    writers = [tarn.start("ingest", "--from", file, *flags) for file in files]
    assert [writer.wait(120) for writer in writers] == [0, 0, 0]
    assert ids(catalog, f"{db}.t") == list(range(12))


@pytest.mark.soak
@everywhere
def test_upkeep_removes_old_versions_and_orphans(tarn, catalog, db):
    flags, name = catalog.flags(), f"{db}.t"
    few = "--set=write.metadata.previous-versions-max=2"
    tarn.ingest(({"id": n} for n in range(6)), *flags, "--table", name, "--commit-messages", 1, few)
    folder = folder_of(catalog, name)
    assert len(list(folder.glob("metadata/*.metadata.json"))) == 3
    (folder / "data/stray.parquet").touch()
    age(folder)
    tarn.run("maintain", *flags, name, "--keep-snapshots", 1, "--grace", 0)
    assert len(list(folder.glob("data/*.parquet"))) == len(catalog.table(name).snapshots()) == 1
    assert ids(catalog, name) == list(range(6))


@pytest.mark.soak
@everywhere
def test_a_table_of_both_formats_is_mirrored_in_the_catalog(tarn, catalog, db):
    flags = [*catalog.flags(), "--warehouse", catalog.folder / "tables"]
    messages = [{"id": 1, "v": 1}, {"id": 1, "v": 2}]
    tarn.ingest(messages, *flags, "--format=both", "--key=id", f"--table={db}.t", "--commit-messages=1")
    assert [row["v"] for row in catalog.rows(f"{db}.t")] == [2]
    assert (folder_of(catalog, f"{db}.t") / ".hoodie").is_dir()


@with_pointers
def test_pyiceberg_and_tarn_take_turns(tarn, catalog, db):
    name, schema = f"{db}.t", pa.schema({"id": pa.int64(), "v": pa.string()})
    python = catalog.python()
    python.create_namespace(db)
    python.create_table(name, schema).append(pa.table({"id": [1, 2], "v": ["py", "py"]}, schema))
    messages = [{"id": 2, "v": "tarn"}, {"id": 3, "v": "tarn"}]
    flags = [*catalog.flags(), "--table", name, "--key", "id"]
    tarn.ingest(messages, *flags)
    python.load_table(name).append(pa.table({"id": [4, 5], "v": ["py", "py"]}, schema))
    tarn.ingest([*messages, {"id": 4, "v": "tarn", "w": 1}], *flags)
    python.load_table(name).delete("id = 1")
    sql(tarn, catalog.flags(), f"update {name} set w = 2 where id = 5")
    wanted = [(2, "tarn", None), (3, "tarn", None), (4, "tarn", 1), (5, "py", 2)]
    assert [tuple(row.values()) for row in catalog.rows(name)] == wanted
    assert sql(tarn, catalog.flags(), f"select * from {name} order by id") == wanted


@pytest.mark.soak
@with_pointers
def test_a_folder_that_two_tables_share_loses_no_file(tarn, catalog, db):
    flags, place = catalog.flags(), tarn.folder / "elsewhere"
    create = "create table {} using iceberg location 'elsewhere' as select {} as id".format
    sql(tarn, flags, f"{create(f'{db}.a', 1)}; drop table {db}.a; {create(f'{db}.b', 2)}")
    assert folder_of(catalog, f"{db}.b") == place
    age(place)
    tarn.run("maintain", *flags, f"{db}.b")
    assert "another table" in tarn.fails("sql", *flags, f"drop table {db}.b purge", status=2)
    assert len(list(place.glob("data/*.parquet"))) == 2


@with_pointers
@pytest.mark.parametrize("dropper", ["the catalog", pytest.param("hadoop", marks=pytest.mark.soak)])
def test_stored_by_registers_a_table_whose_data_outlives_a_drop(tarn, catalog, db, dropper):
    flags = catalog.flags()
    tarn.ingest([{"id": 1}], "--table", "db.t")
    register = f"create external table {db}.t stored by '{HANDLER}' location '{tarn.warehouse}/db/t'"
    sql(tarn, flags, f"{register}; insert into {db}.t values (2)")
    assert "already" in tarn.fails("sql", *flags, register)
    if dropper == "hadoop":
        sql(tarn, [], "drop table db.t")
        assert ids(catalog, f"{db}.t") == [1, 2]
    else:
        sql(tarn, flags, f"drop table {db}.t")
        assert tarn.scan("db.t") == [{"id": 1}]
        with pytest.raises(NoSuchTableError):
            catalog.table(f"{db}.t")


@with_servers
@pytest.mark.parametrize(
    "fault", [Fault.LOST, pytest.param(Fault.ERROR, marks=pytest.mark.soak)], ids=lambda fault: fault.name
)
def test_a_commit_without_an_answer_is_looked_up(tarn, catalog, db, fault):
    turns = itertools.cycle([fault] if fault is Fault.LOST else [fault, None])
    with catalog.proxy() as proxy:
        proxy.choose = lambda request: next(turns) if catalog.is_commit(request) else None
        statements = f"""create table {db}.t (id bigint) using iceberg; insert into {db}.t values (1);
            alter table {db}.t add column v int; insert into {db}.t values (2, 2)"""
        sql(tarn, catalog.flags(proxy.address), statements)
    assert len(proxy.faults()) == 4
    assert catalog.rows(f"{db}.t") == [{"id": 1, "v": None}, {"id": 2, "v": 2}]


@among("rest", "glue")
def test_a_commit_that_a_proxy_repeats_lands_once_and_keeps_its_files(tarn, catalog, db):
    sql(tarn, catalog.flags(), f"create table {db}.t using iceberg as select 0 as id")
    with catalog.proxy() as proxy:
        proxy.RequestHandlerClass = Repeater
        sql(tarn, catalog.flags(proxy.address), f"insert into {db}.t values (1)")
    assert ids(catalog, f"{db}.t") == [0, 1]


@pytest.mark.soak
@with_servers
@pytest.mark.parametrize("fault", [Fault.LOST, Fault.CUT], ids=lambda fault: fault.name)
def test_a_commit_without_an_answer_is_told_from_one_that_follows(tarn, catalog, db, fault):
    create = f"create table {db}.t using iceberg tblproperties ('engine.hive.lock-enabled' = 'false')"
    sql(tarn, catalog.flags(), f"{create} as select 0 as id")
    steps = []

    def choose(request):
        if steps == ["spoiled"]:
            steps.append(sql(tarn, catalog.flags(), f"insert into {db}.t values (2)"))
        if not steps and catalog.is_commit(request):
            steps.append("spoiled")
            return fault
        return None

    with catalog.proxy() as proxy:
        proxy.choose = choose
        sql(tarn, catalog.flags(proxy.address), f"insert into {db}.t values (1)")
    assert len(steps) == 2 and ids(catalog, f"{db}.t") == [0, 1, 2]


@pytest.mark.soak
@with_servers
def test_the_totals_match_through_a_faulty_proxy(tarn, catalog, db):
    count = 300
    messages = [{"id": n % 70, "v": n} for n in range(count)]
    anywhere, at_commits = at_random(1, 0.1), at_random(2, 0.5)
    with catalog.proxy() as proxy:
        proxy.choose = lambda request: (at_commits if catalog.is_commit(request) else anywhere)(request)
        flags = ["--table", f"{db}.t", "--key", "id", "--commit-messages", 20]
        tarn.ingest(messages, *catalog.flags(proxy.address), *flags)
    assert len(proxy.faults()) >= 5
    assert sorted(row["v"] for row in catalog.rows(f"{db}.t")) == list(range(count - 70, count))


@pytest.mark.parametrize("kind", KINDS[2:])
def test_a_server_that_is_not_there_is_named(tarn, kind):
    address = f"127.0.0.1:{hold_port()}"
    assert address in tarn.fails("scan", "db.t", *Counterpart(kind, tarn.folder, address).flags())


@pytest.mark.soak
@among("hive", "glue")
def test_two_sources_never_share_a_folded_name(tarn, catalog, db):
    def source(*tables):
        rows = [{"database": db, "table": t, "type": "insert", "data": {"id": 1}} for t in tables]
        return ["--decode=maxwell", "--from", write_jsonl(tarn.folder / "-".join(tables), rows)]

    assert "would be one table" in tarn.fails("ingest", *catalog.flags(), *source("Orders", "ORDERS"))
    tarn.run("ingest", *catalog.flags(), *source("Orders"))
    assert "would be one table" in tarn.fails("ingest", *catalog.flags(), *source("orders"))
    assert ids(catalog, f"{db}.orders") == [1]


def test_the_sql_catalog_keeps_the_first_layout_and_its_name(tarn):
    flags = ["--catalog", "sqlite:old.db"]
    file = sqlite3.connect(tarn.folder / "old.db", isolation_level=None)
    file.execute(
        """create table iceberg_tables (catalog_name, table_namespace, table_name, metadata_location,
        previous_metadata_location, primary key (catalog_name, table_namespace, table_name))"""
    )
    sql(tarn, [*flags, "--catalog-property=name=prod"], "create table db.t using iceberg as select 1 as id")
    sql(tarn, flags, "insert into db.t values (2)")
    [(*names, now, before)] = file.execute("select * from iceberg_tables")
    assert (names, Path(now).name[:6], Path(before).name[:6]) == (["prod", "db", "t"], "00001-", "00000-")
    sql(tarn, [*flags, "--catalog-property=name=test"], "create database db")
    assert "name=NAME" in tarn.fails("scan", "db.t", *flags, status=2)
    file.close()


@pytest.mark.soak
def test_the_record_in_hive_is_the_one_that_iceberg_writes(tarn, running, db):
    """Iceberg's jar works only with Hive 2's client, and that only with Hive 2."""
    metastore = running("hive").server
    sql(
        tarn,
        ["--catalog", metastore.uri],
        f"""create table {db}.plain (id int) using iceberg;
        create table {db}.rich (id bigint not null comment 'the key', Price decimal(12,2), at timestamp,
            wall timestamp_ntz, d date, b binary, f float, s struct<a:array<double>,m:map<string,boolean>>)
            using iceberg partitioned by (days(at), bucket(4, id))
            tblproperties ('gc.enabled'='true', 'x'='y');
        alter table {db}.rich write ordered by id desc; alter table {db}.rich unset tblproperties ('x');
        insert into {db}.rich (id) values (1)""",
    )
    names = [f"{db}.plain", f"{db}.rich"]
    pairs = [(f"{name}_twin", metastore.table(name).parameters["metadata_location"]) for name in names]
    command = [RIG / "hive-catalog-twin", metastore.uri, *itertools.chain(*pairs)]
    subprocess.run(command, check=True, timeout=600)

    def essence(record):
        own = {"transient_lastDdlTime", "previous_metadata_location"}
        parameters = {
            key: json.loads(value) if value.startswith("{") else value
            for key, value in record.parameters.items()
            if key not in own
        }
        passing = {"tableName", "createTime", "lastAccessTime", "id"}
        members = {key: value for key, value in vars(record).items() if key not in passing}
        return members | {"parameters": None, "sd": None} | parameters | vars(record.sd)

    for name in names:
        assert metastore.table(name).parameters["storage_handler"] == HANDLER
        assert essence(metastore.table(name)) == essence(metastore.table(f"{name}_twin"))


@pytest.mark.soak
@among("hive")
def test_one_property_gives_another_engines_table_the_handler(tarn, catalog, db):
    catalog.python().create_namespace(db)
    catalog.python().create_table(f"{db}.t", pa.schema({"id": pa.int64()}))
    sql(tarn, catalog.flags(), f"insert into {db}.t values (1)")
    assert "storage_handler" not in catalog.server.table(f"{db}.t").parameters
    sql(tarn, catalog.flags(), f"alter table {db}.t set tblproperties ('engine.hive.enabled' = 'true')")
    assert catalog.server.table(f"{db}.t").parameters["storage_handler"] == HANDLER


def test_the_same_metastore_takes_hudis_sync(tarn, running, db):
    """The rest is in test_hive_sync.py, whose own metastore only `make soak` starts."""
    metastore, name = running("hive").server, f"{db}.t"
    flags = ["--format=hudi", "--table", name, "--partition-by=p", "--hive-sync", metastore.uri]
    tarn.ingest([{"p": "a", "n": 1}], *flags)
    tarn.ingest([{"p": "b'/", "m": 1}], *flags)
    assert [column.name for column in metastore.table(name).sd.cols[5:]] == ["n", "m"]
    assert sorted(partition.values for partition in metastore.partitions(name)) == [["a"], ["b'/"]]


def hold_lock(client, db, agent):
    part = ttypes.LockComponent(ttypes.LockType.EXCLUSIVE, ttypes.LockLevel.TABLE, db, "t")
    return client.lock(ttypes.LockRequest([part], user="u", hostname="h", agentInfo=agent)).lockid


@among("hive")
def test_a_commit_waits_for_hives_lock(tarn, catalog, db):
    metastore = catalog.server
    flags, insert = ["--catalog", metastore.uri], f"insert into {db}.t values (1)"
    sql(tarn, flags, f"create table {db}.t (id int) using iceberg")
    with metastore.client() as client:
        held = hold_lock(client, db, "spark")
        impatient = "--catalog-property=iceberg.hive.lock-timeout-ms=100"
        assert "another writer holds it" in tarn.fails("sql", *flags, impatient, insert)
        writer = tarn.start("sql", *flags, insert)
        wait_for(lambda: len(client.show_locks(ttypes.ShowLocksRequest(db, "t")).locks) == 2, "the queue")
        client.unlock(ttypes.UnlockRequest(held))
        assert writer.wait(60) == 0
        assert not client.show_locks(ttypes.ShowLocksRequest(db, "t")).locks
    assert sql(tarn, flags, f"select * from {db}.t") == [(1,)]


@pytest.mark.soak
def test_the_lock_of_a_killed_tarn_is_taken_away(tarn, running, db):
    metastore = running("hive").server
    flags = ["--catalog", metastore.uri]
    sql(tarn, flags, f"create table {db}.t (id int) using iceberg")
    with metastore.client() as client:
        hold_lock(client, db, "tarn-killed")
    assert tarn.start("sql", *flags, f"insert into {db}.t values (1)").wait(200) == 0


def test_the_lock_is_kept_while_an_alter_is_in_doubt(tarn, running, db):
    catalog, seen = running("hive"), []
    sql(tarn, catalog.flags(), f"create table {db}.t (id int) using iceberg")

    def choose(request):
        if seen and b"unlock" in request.body[:32]:
            seen.append("unlock")
        elif seen and b"get_table" in request.body[:32]:
            seen.append("look")
        elif not seen and catalog.is_commit(request):
            seen.append("alter")
            return Fault.LOST
        return None

    with catalog.proxy() as proxy:
        proxy.choose = choose
        sql(tarn, catalog.flags(proxy.address), f"insert into {db}.t values (1)")
    assert seen[:3] == ["alter", "look", "unlock"]


@pytest.mark.soak
@pytest.mark.parametrize(("kind", "other"), [("rest", "hive"), ("hive", "rest"), ("glue", "rest")])
def test_a_server_of_another_kind_is_named(tarn, running, kind, other):
    address = running(other).address
    assert address in tarn.fails("scan", "db.t", *Counterpart(kind, tarn.folder, address).flags())


@pytest.mark.soak
@with_servers
def test_a_rename_without_an_answer_leaves_one_name(tarn, catalog, db):
    sql(tarn, catalog.flags(), f"create table {db}.t using iceberg as select 1 as id")
    with catalog.proxy() as proxy:
        proxy.choose = lambda request: (
            Fault.LOST
            if not proxy.faults() and (catalog.is_commit(request) or "rename" in request.path)
            else None
        )
        sql(tarn, catalog.flags(proxy.address), f"alter table {db}.t rename to u")
    assert proxy.faults() and sql(tarn, catalog.flags(), f"show tables in {db}") == [(db, "u", False)]


@pytest.fixture
def front(running):
    with RestFront(running("rest").address) as server:
        yield server


def through(front, *properties):
    return ["--catalog", f"http://{front.address}", *(f"--catalog-property={pair}" for pair in properties)]


def fill_and_list(tarn, flags, db):
    tables = ["a", "b c", "d"]
    script = "".join(f"create table {db}.`{name}` using iceberg as select 1 as id;" for name in tables)
    assert sql(tarn, flags, f"{script} show tables in {db}") == [(db, name, False) for name in tables]


@pytest.mark.parametrize(
    ("uses", "life_s", "is_refused"), [(3, 3600, True), (1000, 0, False)], ids=["revoked", "expired"]
)
def test_rest_renews_its_token_and_follows_pages(tarn, front, db, monkeypatch, uses, life_s, is_refused):
    front.credential, front.uses_per_token, front.token_life_s = "me:hush & more", uses, life_s
    monkeypatch.setenv("TARN_CATALOG_CREDENTIAL", front.credential)
    fill_and_list(tarn, through(front, "scope=all of it", "warehouse=lake one"), db)
    assert len(front.tokens) > 2 and bool(front.refusals) == is_refused


def test_rest_signs_its_requests_beside_a_bearer_token(tarn, front, db):
    front.credential, front.tokens, front.wants_signature = "unused", {"hush": 1000}, True
    fill_and_list(tarn, through(front, "token=hush", "rest.sigv4-enabled=true", "rest.signing-name=glue"), db)


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ([], "needs --catalog-property credential or token"),
        (["token=hush-wrong"], "does not take these credentials"),
        (["credential=me:hush-wrong"], "invalid_client"),
        (["token=hush", "warehouse=other"], "no such warehouse"),
    ],
    ids=["nothing", "token", "credential", "warehouse"],
)
def test_rest_says_why_it_is_refused_and_tells_no_secret(tarn, front, properties, cause):
    front.credential, front.tokens = "me:right", {"hush": 1000}
    line = tarn.fails("scan", "db.t", *through(front, *properties))
    assert cause in line and front.address in line and "hush" not in line


@pytest.mark.soak
def test_rest_vends_the_only_credentials_that_reach_a_table(tarn, db, monkeypatch):
    with Minio(tarn.folder / "s3") as minio:
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        config = {"s3.endpoint": minio.url, "s3.path-style-access": "true"}
        keys = {"s3.access-key-id": KEY_ID, "s3.secret-access-key": SECRET_KEY}
        vended = {"config": config, "storage-credentials": [{"prefix": "s3://warehouse/", "config": keys}]}
        memory = "io-impl=org.apache.iceberg.inmemory.InMemoryFileIO"  # For the server's own files.
        with (
            Server("rest-catalog", tarn.folder / "rest", memory, "warehouse=s3://warehouse/lake") as server,
            RestFront(server.address) as front,
        ):
            front.vend = lambda: vended
            done = tarn.ingest([{"id": 1}, {"id": 2}], *through(front), "--table", f"{db}.t")
            assert sql(tarn, through(front), f"select id from {db}.t order by id") == [(1,), (2,)]
            front.vend = lambda: {"config": config}
            assert "warehouse" in tarn.run("scan", f"{db}.t", *through(front), status=1).stderr
        names = [item["Key"] for item in minio.client.list_objects_v2(Bucket="warehouse")["Contents"]]
        files = [minio.client.get_object(Bucket="warehouse", Key=name)["Body"].read() for name in names]
    assert any(name.startswith(f"lake/{db}/t/data/") for name in names)
    assert not any(SECRET_KEY.encode() in file for file in [*files, done.stderr.encode()])
