"""Hudi's Hive sync against a real Hive Metastore and HiveServer2. TARN_HIVE chooses Hive 2 or 4."""

import json
import subprocess

import pytest
from hive_metastore import ttypes

from support.aws import client as aws_client
from support.aws import environment
from support.hive import HiveServer, Metastore
from support.jobs import required_flags, table_info
from support.messages import canal_change
from support.proxy import Fault, TcpProxy, at_random
from support.server import Server, wait_for

META = [
    f"_hoodie_{name}" for name in ("commit_time", "commit_seqno", "record_key", "partition_path", "file_name")
]
SPARK = "spark.sql.sources."
PASSWORD = "open-sesame"


@pytest.fixture(scope="module")
def metastore(tmp_path_factory):
    with Metastore(tmp_path_factory.mktemp("metastore")) as running:
        yield running


@pytest.fixture(scope="module")
def hiveserver(tmp_path_factory, metastore):
    with HiveServer(tmp_path_factory.mktemp("hiveserver"), metastore) as running:
        yield running


@pytest.fixture(params=["hms", "jdbc"])
def mode(request):
    return request.param


@pytest.fixture
def uri(request, mode, metastore):
    return metastore.uri if mode == "hms" else request.getfixturevalue("hiveserver").url


def flags(uri, table, *more):
    return ["--format", "hudi", "--table", table, "--hive-sync", uri, *more]


def columns(fields):
    return [(field.name, field.type) for field in fields]


def values(metastore, table):
    return sorted(partition.values[0] for partition in metastore.partitions(table))


def fails(tarn, *words):
    """Its last line."""
    return tarn.run("ingest", "--from", "input.jsonl", *words, status=1).stderr.splitlines()[-1]


@pytest.mark.soak
def test_the_record_follows_the_table(tarn, metastore, mode, uri):
    name = f"{mode}_follows.t"
    words = flags(uri, name, "--key", "id", "--partition-by", "p")
    tarn.ingest([{"id": 1, "p": "a", "n": 1, "s": {"from": 1}}], *words)
    tarn.ingest([{"id": 2, "p": "b", "n": 1.5, "Order": [True], "a`b>": 1}, {"id": 3}], *words)

    table, folder = metastore.table(name), tarn.warehouse / f"{mode}_follows/t"
    data = [
        ("id", "bigint"),
        ("n", "double"),
        ("s", "struct<from:bigint>"),
        ("order", "array<boolean>"),
        ("a_x60b_x3e", "bigint"),
    ]
    assert columns(table.sd.cols) == [(column, "string") for column in META] + data
    assert columns(table.partitionKeys) == [("p", "string")]
    assert (table.tableType, table.sd.location) == ("EXTERNAL_TABLE", f"file:{folder}")
    assert table.sd.inputFormat == "org.apache.hudi.hadoop.HoodieParquetInputFormat"
    assert table.sd.serdeInfo.parameters["hoodie.query.as.ro.table"] == "false"
    assert table.parameters["last_commit_time_sync"] == max(
        path.stem for path in folder.glob(".hoodie/*.commit")
    )
    assert (table.parameters[SPARK + "provider"], table.parameters[SPARK + "schema.partCol.0"]) == (
        "hudi",
        "p",
    )
    fields = json.loads(table.parameters[SPARK + "schema.part.0"])["fields"]
    assert [field["name"] for field in fields] == [*META, "id", "n", "s", "Order", "a_x60b_x3E", "p"]
    assert values(metastore, name) == ["__HIVE_DEFAULT_PARTITION__", "a", "b"]
    assert all(columns(partition.sd.cols)[5:] == data for partition in metastore.partitions(name))


@pytest.mark.soak
def test_a_type_that_hive_2_will_not_change_keeps_nothing_else_out(tarn, metastore, mode, uri):
    name = f"{mode}_struct.t"
    words = flags(uri, name, "--partition-by", "p")
    tarn.ingest([{"p": "a", "s": {"x": 1}}], *words)
    (tarn.folder / "input.jsonl").write_text('{"p":"b","s":{"y":1},"n":1}\n')
    if metastore.version == 2:
        assert "disallow.incompatible.col.type.changes=false" in fails(tarn, *words)
    else:
        tarn.run("ingest", "--from", "input.jsonl", *words)
    struct = "struct<x:bigint>" if metastore.version == 2 else "struct<x:bigint,y:bigint>"
    assert columns(metastore.table(name).sd.cols)[5:] == [("s", struct), ("n", "bigint")]
    assert values(metastore, name) == ["a", "b"]


@pytest.mark.soak
def test_a_wide_table_with_logs_has_two_views(tarn, metastore, mode, uri):
    row = {f"column_{n}": n for n in range(100)}
    tarn.ingest([row], *flags(uri, f"{mode}-logs.T", "--key", "column_0", "--mode", "mor"))
    for suffix, input_format, is_optimized in (
        ("ro", "ParquetInputFormat", "true"),
        ("rt", "RealtimeInputFormat", "false"),
    ):
        table = metastore.table(f"{mode}_logs.t_{suffix}")
        assert table.sd.inputFormat.endswith(input_format)
        assert table.sd.serdeInfo.parameters["hoodie.query.as.ro.table"] == is_optimized
        count = int(table.parameters[SPARK + "schema.numParts"])
        schema = json.loads("".join(table.parameters[f"{SPARK}schema.part.{n}"] for n in range(count)))
        assert count == 2 and [field["name"] for field in schema["fields"]] == [*META, *row]


@pytest.mark.soak
def test_values_stay_text(tarn, metastore, mode, uri):
    name = f"{mode}_text.t"
    plain = ["a') location 'x'; --", 'say "b"', "a/b=c%41", "`é`"]
    unquotable = ["${system:user.name}", "back\\slash", "'\""]
    words = flags(uri, name, "--partition-by", "p")
    tarn.ingest([{"n": 1, "p": value} for value in plain], *words)
    assert values(metastore, name) == sorted(plain)
    for partition in metastore.partitions(name):
        assert any((tarn.folder / partition.sd.location.removeprefix("file:")).glob("*.parquet"))

    tarn.ingest([{"n": 1, "p": value} for value in [*unquotable, "z"]], *words[:4], *words[6:])
    if mode == "jdbc":
        assert "is left out" in fails(tarn, *words)
        assert values(metastore, name) == sorted([*plain, "z"])
    tarn.ingest([], *flags(metastore.uri, name))
    assert values(metastore, name) == sorted([*plain, *unquotable, "z"])


@pytest.mark.soak
def test_a_table_of_somebody_elses_is_left_alone(tarn, metastore, mode, uri):
    name = f"{mode}_taken.t"
    tarn.ingest([{"a": 1}], *flags(uri, name))
    before = metastore.table(name)
    assert "has another location" in fails(tarn, *flags(uri, name, "--warehouse", "other"))
    assert metastore.table(name) == before
    assert tarn.scan(name, "--warehouse", "other") == [{"a": 1}]

    before.sd.inputFormat = "org.apache.hadoop.mapred.TextInputFormat"
    with metastore.client() as client:
        client.alter_table(*name.split("."), before)
    assert "is not a Hudi table" in fails(tarn, *flags(uri, name))


@pytest.mark.soak
def test_what_others_have_put_in_the_record_stays(tarn, metastore, mode, uri):
    name = f"{mode}_kept.t"
    tarn.ingest([{"a": 1}], *flags(uri, name))
    table = metastore.table(name)
    table.parameters["team"], table.retention = "ads", 7
    table.sd.cols[5] = ttypes.FieldSchema("a", "bigint", "it's a count")
    with metastore.client() as client:
        client.alter_table(*name.split("."), table)
    tarn.ingest([{"a": 2, "b": 3}], *flags(uri, name))
    table = metastore.table(name)
    assert (table.parameters["team"], table.retention) == ("ads", 7)
    assert [(column.name, column.comment) for column in table.sd.cols[5:]] == [
        ("a", "it's a count"),
        ("b", None),
    ]


@pytest.mark.soak
def test_a_later_run_catches_up_with_tables_that_get_no_message(tarn, metastore):
    words = ["--format", "hudi", "--decode", "canal", "--hive-database", "later", "--partition-by", "p"]
    (tarn.folder / "input.jsonl").write_text(json.dumps(canal_change("INSERT", {"id": 1, "p": "a"})) + "\n")
    with TcpProxy(metastore.address, lambda _: Fault.CUT) as down:
        line = fails(tarn, *words, "--hive-sync", f"thrift://{down.address}")
        assert "the rows are committed" in line and down.address in line
        tarn.ingest([], *words, "--hive-sync", f"thrift://{down.address},{metastore.uri}")
    assert values(metastore, "later.t") == ["a"]


@pytest.mark.soak
def test_an_idle_run_catches_up_through_faults(tarn, metastore):
    def is_level():
        try:
            return values(metastore, "idle.t") == ["a", "b"]
        except ttypes.NoSuchObjectException:
            return False

    log = tarn.folder / "log"
    with TcpProxy(metastore.address, lambda _: Fault.CUT) as proxy, log.open("w") as errors:
        words = flags(f"thrift://{proxy.address}", "idle.t", "--partition-by", "p", "--commit-messages", 1)
        run = tarn.start("ingest", "--from", "-", *words, stdin=subprocess.PIPE, stderr=errors)
        run.stdin.write(b'{"n":1,"p":"a"}\n{"n":2,"p":"b"}\n')
        run.stdin.flush()
        wait_for(lambda: "will be tried again" in log.read_text(), "a warning")
        assert len(tarn.scan("idle.t")) == 2
        proxy.choose = at_random(1, 0.15, (Fault.CUT, Fault.LOST, Fault.TORN))
        wait_for(is_level, "the sync")
        proxy.choose = lambda _: None
        run.stdin.close()
        assert run.wait(60) == 0


@pytest.mark.soak
def test_glue_gets_the_table_its_new_columns_and_its_partitions(tarn):
    with Server("glue", tarn.folder / "glue") as server:
        words = ["ingest", "--from", "-", *flags("glue:", "db.t", "--partition-by", "p")]
        for line in ('{"p":"a","n":1}\n', '{"p":"b\'","m":"x"}\n'):
            tarn.run(*words, stdin=line, env=environment(f"http://{server.address}"))
        glue = aws_client("glue", server.address)
        table = glue.get_table(DatabaseName="db", Name="t")["Table"]
        partitions = glue.get_partitions(DatabaseName="db", TableName="t")["Partitions"]
    assert table["Parameters"][SPARK + "provider"] == "hudi"
    assert sorted(partition["Values"] for partition in partitions) == [["a"], ["b'"]]
    for record in (table, *partitions):
        assert [column["Name"] for column in record["StorageDescriptor"]["Columns"]] == [*META, "n", "m"]


@pytest.mark.soak
def test_hive_reads_the_rows(tarn, hiveserver):
    words = flags(hiveserver.url, "rows.t", "--key", "id", "--partition-by", "p", "--mode", "mor")
    tarn.ingest([{"id": 1, "v": "old", "p": "a/b"}, {"id": 2, "v": "only"}], *words)
    tarn.ingest([{"id": 1, "v": "new", "p": "a/b"}], *words)
    assert sorted(hiveserver.query("select id, v, p from `rows`.t_ro")) == [
        (1, "old", "a/b"),
        (2, "only", "__HIVE_DEFAULT_PARTITION__"),  # As Hive shows any null in a partition of text.
    ]


@pytest.mark.soak
def test_a_server_of_the_other_kind_is_named(tarn, metastore, hiveserver):
    (tarn.folder / "input.jsonl").write_text('{"a":1}\n')
    cause = "asks for SASL" if metastore.version == 2 else "is it a Hive Metastore?"  # Hive 4 just hangs up.
    assert cause in fails(tarn, *flags(f"thrift://{hiveserver.address}", "a.t"))
    assert "is it a HiveServer2" in fails(
        tarn, *flags(f"jdbc:hive2://{metastore.address};auth=noSasl", "a.t")
    )


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        pytest.param(["-s", "hms", "-z", "thrift://m:1"], ["hive-sync: thrift://m:1"], id="hms"),
        pytest.param(["-s", "glue"], ["hive-sync: 'glue:'"], id="glue"),
        pytest.param(
            ["-r", f"jdbc:hive2://h:1/db;password={PASSWORD};ssl=true", "-n", "me"],
            ["hive-sync: jdbc:hive2://h:1/db;ssl=true", "hive-user: me", "hive-password: ${HIVE_PASSWORD}"],
            id="a password in the URL",
        ),
        pytest.param(
            ["-r", "jdbc:hive2://h", "-x", f"hoodie.datasource.hive_sync.password={PASSWORD}"],
            ["hive-password: ${HIVE_PASSWORD}"],
            id="a password among Hudi's settings",
        ),
    ],
)
def test_a_jobs_flags_are_printed_without_its_password(tarn, words, lines):
    job = ["Canal2Hudi", *required_flags(), "-g", "lake/", "-m", table_info("t"), "-s", "true"]
    text = tarn.run(*job, *words, "--print-config").stdout
    assert set(lines) <= set(text.splitlines()) and PASSWORD not in text


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("127.0.0.1:1", "give thrift://"),
        (f"thrift://me:{PASSWORD}@127.0.0.1:1", "must be HOST or HOST:PORT"),
        (f"jdbc:hive2://127.0.0.1:1/;password={PASSWORD}", "--hive-password"),
        (f"jdbc:hive2://127.0.0.1:1/;trustStorePassword={PASSWORD}", "not this trustStorePassword"),
        ("jdbc:hive2://127.0.0.1:1/;principal=hive/h", "Kerberos"),
    ],
)
def test_a_wrong_address_is_refused(tarn, address, cause):
    line = tarn.fails("ingest", "--from", "-", *flags(address, "a.t"), status=2)
    assert cause in line and PASSWORD not in line
