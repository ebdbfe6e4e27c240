"""Per-table settings: renaming and merging, hidden columns, soft deletes, history and metadata columns."""

import hashlib
import hmac
import json
import time
from datetime import datetime

import pytest

from readers import read_columns, table_folder
from support.engines import pyiceberg_rows, pyiceberg_table
from support.program import write_jsonl

FORMATS = pytest.mark.parametrize("table_format", ["iceberg", "hudi"])


def canal(kind, *rows, source="shop.users", types=None, **more):
    database, table = source.split(".")
    types = {name: "int" if name == "id" else "text" for row in rows for name in row} | (types or {})
    return {
        "database": database,
        "table": table,
        "type": kind,
        "pkNames": ["id"],
        "mysqlType": types,
        "data": list(rows),
        "isDdl": False,
        **more,
    }


def ddl(sql, kind="ALTER", source="shop.users"):
    return canal(kind, source=source) | {"isDdl": True, "sql": sql, "data": None, "mysqlType": None}


def command(tarn, config, messages, *flags):
    (tarn.folder / "tarn.yaml").write_text(config)
    name = f"in{len(list(tarn.folder.glob('in*')))}"
    return [
        "ingest",
        "-c",
        "tarn.yaml",
        "--from",
        write_jsonl(tarn.folder / name, messages),
        "--decode",
        "canal",
        *flags,
    ]


def rows(tarn, table, *columns):
    stored = read_columns(table_folder(tarn.warehouse, table), columns).to_pylist()
    return sorted(tuple(row[name] for name in columns) for row in stored)


def sha(data):
    return hashlib.sha256(data).hexdigest()


SHARDS = """tables:
  "db_*.t_*": {into: shop.all, metadata: [database, table], key: [_database, _table, id]}
  old.t: {into: shop.all}
  "shop.*": {into: lake.*}
"""


@FORMATS
def test_shards_share_a_table(tarn, table_format):
    sources = ["db_1.t_1", "db_1.t_2", "db_2.t_1", "old.t", "shop.users"]
    messages = [canal("INSERT", {"id": "1"}, source=source) for source in sources]
    messages += [
        canal("DELETE", {"id": "1"}, source="db_1.t_2"),
        canal("UPDATE", {"id": "2"}, old=[{"id": "1"}], source="db_2.t_1"),
    ]
    tarn.run(*command(tarn, SHARDS, messages, "--format", table_format))
    assert rows(tarn, "shop.all", "_database", "_table", "id") == [
        ("db_1", "t_1", 1),
        ("db_2", "t_1", 2),
        ("old", "t", 1),
    ]
    assert rows(tarn, "lake.users", "id") == [(1,)]


def test_a_truncate_empties_a_renamed_table_and_stops_at_a_shared_one(tarn):
    messages = [canal("INSERT", {"id": "1"}, source=source) for source in ("shop.users", "db_1.t_1", "old.t")]
    tarn.run(*command(tarn, SHARDS, [*messages, ddl("truncate users", "TRUNCATE")]))
    truncate = command(tarn, SHARDS, [ddl("truncate t", "TRUNCATE", "old.t")])
    assert "--on-truncate" in tarn.fails(*truncate)
    tarn.run(*truncate, "--on-truncate", "skip")
    assert (rows(tarn, "lake.users", "id"), rows(tarn, "shop.all", "id")) == ([], [(1,), (1,)])


def test_servers_share_a_table_that_merges_them(tarn):
    messages = [
        {"op": "c", "after": {"id": n}, "source": {"name": f"server{n}", "db": f"db_{n}", "table": "t"}}
        for n in (1, 2)
    ]
    tarn.ingest(messages, "--decode", "debezium", "--key", "id", "--into", "shop.*")
    assert rows(tarn, "shop.t", "id") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        pytest.param(
            "into: lake.*\ntables: {shop.users: {omit-column: a}}",
            "the section shop.users",
            id="a section for the source",
        ),
        pytest.param("into: users", "DATABASE.TABLE", id="no database"),
        pytest.param("into: lake.old_*", "whole name", id="a part of a name"),
        pytest.param(
            "tables: {shop.users: {hash-colum: a}}", "did you mean hash-column", id="a mistyped key"
        ),
        pytest.param("metadata: [ofset]", "did you mean offset", id="mistyped metadata"),
    ],
)
def test_mistakes(tarn, config, cause):
    assert cause in tarn.fails(*command(tarn, config, [canal("INSERT", {"id": "1"})]), status=2)


@FORMATS
def test_hidden_columns(tarn, table_format):
    config = "omit-column: PASSWORD\ntables: {shop.users: {hash-column: [id, email, photo]}}"
    row = {"id": "1", "password": "hunter2", "email": 'é"@x', "photo": "\xff"}
    messages = [
        canal("INSERT", row, row | {"id": "2"}, row | {"id": "3", "email": None}, types={"photo": "blob"}),
        canal("DELETE", row | {"id": "2"}, types={"photo": "blob"}),
        canal("UPDATE", row | {"id": "4"}, old=[{"id": "1"}], types={"photo": "blob"}),
    ]
    tarn.run(*command(tarn, config, messages, "--format", table_format))
    assert rows(tarn, "shop.users", "id", "email", "photo") == sorted(
        [(sha(b"3"), None, sha(b"\xff")), (sha(b"4"), sha('é"@x'.encode()), sha(b"\xff"))]
    )
    assert list(tarn.scan("shop.users")[0])[-3:] == ["id", "email", "photo"]
    assert "password" not in tarn.scan("shop.users")[0]


@pytest.mark.parametrize("flag", ["--omit-column", "--hash-column"])
def test_a_name_that_hides_nothing_gets_a_warning(tarn, flag):
    assert "to hide" not in tarn.ingest([{"id": 1, "name": "a"}], "--table", "db.a", flag, "NAME").stderr
    assert 'no column "nam" to hide' in tarn.ingest([{"name": "a"}], "--table", "db.b", flag, "nam").stderr


def test_a_secret_keys_the_hash(tarn):
    tarn.ingest([{"phone": 555}, "[1]"], "--table", "db.t", "--hash-column", "phone", "--hash-secret", "s")
    assert rows(tarn, "db.t", "phone") == [(hmac.new(b"s", b"555", "sha256").hexdigest(),)]
    assert len(pyiceberg_rows(tarn.warehouse, "tarn.rejected")) == 1


@pytest.mark.parametrize("schema", ["follow", "text"])
@pytest.mark.parametrize("table", ["users", "_users_gho"], ids=["in place", "on a copy"])
def test_renaming_a_hidden_column_stops_the_run(tarn, table, schema):
    messages = [
        ddl(f"alter table {table} rename column password to secret", source=f"shop.{table}"),
        canal("INSERT", {"id": "2", "secret": "hunter2"}),
    ]
    ingest = command(tarn, f"schema: {schema}\ntables: {{shop.users: {{omit-column: password}}}}", messages)
    assert "add that name to omit-column" in tarn.fails(*ingest)
    tarn.run(*ingest, "--omit-column", "secret")
    assert pyiceberg_table(tarn.warehouse, "shop.users").schema().column_names == ["id"]


LIFE = [
    canal("INSERT", {"id": "1", "v": "a"}, {"id": "2", "v": "b"}),
    canal("UPDATE", {"id": "1", "v": "c"}, old=[{"v": "a"}]),
    canal("DELETE", {"id": "1", "v": "c"}, {"id": "2", "v": "b"}),
    ddl("truncate users", "TRUNCATE"),
    canal("INSERT", {"id": "2", "v": "d"}),
]


@FORMATS
@pytest.mark.parametrize("commit", [1, 100])
def test_soft_deletes(tarn, table_format, commit):
    done = tarn.run(
        *command(tarn, "changes: soft-delete", LIFE, "--format", table_format, "--commit-messages", commit)
    )
    assert rows(tarn, "shop.users", "id", "v", "_deleted") == [(1, "c", True), (2, "d", False)]
    assert "skipped a truncate" in done.stderr


@pytest.mark.parametrize("commit", [1, 100])
def test_a_soft_delete_from_postgres_keeps_the_stored_values(tarn, commit):
    source = {"connector": "postgresql", "db": "d", "schema": "public", "table": "t"}
    messages = [
        {"op": "c", "after": {"id": 1, "n": 5, "v": "a"}, "source": source},
        {"op": "d", "before": {"id": 1, "n": 0, "v": None}, "source": source},
    ]
    tarn.ingest(
        messages,
        "--decode",
        "debezium",
        "--key",
        "id",
        "--changes",
        "soft-delete",
        "--commit-messages",
        commit,
    )
    assert rows(tarn, "public.t", "id", "n", "v", "_deleted") == [(1, 5, "a", True)]


@FORMATS
def test_history(tarn, table_format):
    tarn.run(*command(tarn, "changes: history", LIFE, "--format", table_format))
    assert [row[2:] for row in rows(tarn, "shop.users", "_offset", "_row", "_op", "id", "v")] == [
        ("insert", 1, "a"),
        ("insert", 2, "b"),
        ("update", 1, "c"),
        ("delete", 1, "c"),
        ("delete", 2, "b"),
        ("insert", 2, "d"),
    ]


def test_kafka_metadata(tarn, broker):
    start = time.time()
    broker.create_topic("shaping", partitions=1)
    broker.produce("shaping", [(None, b'{"n":1}'), (None, b'{"n":2,"_offset":7}'), (None, b"{}")])
    flags = ["--table", "db.t", "--metadata", "topic,partition,offset,timestamp"]
    tarn.run("ingest", "--from", broker.url("shaping"), "--until-end", *flags)
    assert rows(tarn, "db.t", "_topic", "_partition", "_offset", "n") == [
        ("shaping", 0, 0, 1),
        ("shaping", 0, 2, None),
    ]
    assert all(
        start - 1 <= datetime.timestamp(at) <= time.time() for [at] in rows(tarn, "db.t", "_timestamp")
    )
    [letter] = pyiceberg_rows(tarn.warehouse, "tarn.rejected")
    assert "metadata column" in letter["reason"]


HIDING = "tables: {shop.users: {omit-column: password, hash-column: id, hash-secret: s}}"
USER = {"id": "1", "password": "hunter2"}
HASHED_ID = hmac.new(b"s", b"1", "sha256").hexdigest()


@pytest.mark.parametrize(
    "config",
    [
        pytest.param(HIDING, id="in place"),
        pytest.param(HIDING.replace("shop.users:", "shop.users: {into: a.b}, a.b:"), id="into another table"),
    ],
)
def test_the_copy_of_an_online_schema_change_hides_the_same(tarn, config):
    tarn.run(*command(tarn, config, [canal("INSERT", USER, source="shop._users_gho")]))
    assert tarn.scan("shop._users_gho") == [{"id": HASHED_ID}]


def test_renaming_a_table_with_hidden_columns_stops_the_run(tarn):
    messages = [
        canal("INSERT", USER),
        ddl("rename table users to people", "RENAME", "shop.people"),
        canal("UPDATE", USER, source="shop.people"),
    ]
    ingest = command(tarn, HIDING, messages)
    assert "hide it in the same way in shop.people" in tarn.fails(*ingest)
    (tarn.folder / "tarn.yaml").write_text(HIDING.replace("users", "people"))
    assert "would start as a copy of shop.users" in tarn.fails(*ingest)
    (tarn.folder / "tarn.yaml").write_text(HIDING.replace("shop.users", '"shop.*"'))
    tarn.run(*ingest)
    assert tarn.scan("shop.people") == [{"id": HASHED_ID}]


def test_a_renamed_shard_takes_no_rows_of_the_others(tarn):
    messages = [canal("INSERT", {"id": "1"}, source=source) for source in ("db_1.t_1", "db_1.t_2")]
    messages += [
        ddl("rename table t_1 to archive", "RENAME", "db_1.archive"),
        canal("INSERT", {"id": "2"}, source="db_1.archive"),
    ]
    assert "db_1.archive starts empty" in tarn.run(*command(tarn, SHARDS, messages)).stderr
    assert tarn.scan("db_1.archive") == [{"id": 2}]


@FORMATS
def test_a_table_remembers_what_it_hides(tarn, table_format):
    flags = ["--format", table_format]
    bad = canal("INSERT", USER | {"n": "x"}, types={"n": "int"})
    tarn.run(*command(tarn, HIDING, [canal("INSERT", USER), bad], *flags))
    replay = ["replay", "--decode", "canal", "--column", "n string", *flags]
    assert "hides the column password" in tarn.run(*replay, status=2).stderr
    replay += ["--omit-column", "password", "--hash-column", "id"]
    assert "another --hash-secret" in tarn.run(*replay, status=2).stderr
    tarn.run(*replay, "--hash-secret", "s")
    assert rows(tarn, "shop.users", "id", "n") == [(HASHED_ID, "x")]

    shown = HIDING.replace("omit-column: password, ", "")
    for number, change in enumerate([["--set", "tarn.hidden-columns="], []]):
        tarn.run(*command(tarn, shown, [canal("INSERT", USER | {"password": str(number)})], *flags, *change))
    assert rows(tarn, "shop.users", "id", "password") == [(HASHED_ID, "1")]


def test_a_sample_is_shaped_as_rows_are(tarn):
    (tarn.folder / "sample").write_text(json.dumps(canal("INSERT", USER)))
    config = HIDING.replace("omit-", "into: a.b, schema: fixed, sample: sample, omit-")
    tarn.run(*command(tarn, config, [canal("INSERT", USER)]))
    assert tarn.scan("a.b") == [{"id": HASHED_ID}]


def test_a_backfilled_shard_meets_its_stream(tarn):
    change = canal("INSERT", {"id": "1", "v": "new"}, source="db_1.t_1")
    (tarn.folder / "sample").write_text(json.dumps(change))
    stream = command(tarn, SHARDS, [change])
    backfill = ["--table", "db_1.t_1", "--backfill-for", "canal", "--sample", "sample"]
    tarn.ingest([{"id": 1, "v": "old"}], "-c", "tarn.yaml", *backfill)
    tarn.run(*stream)
    assert rows(tarn, "shop.all", "_database", "_table", "id", "v") == [("db_1", "t_1", 1, "new")]


@pytest.mark.parametrize(
    ("flags", "messages"),
    [
        pytest.param(["--table", "shop.users"], [{"id": 1}, {"id": "x"}], id="plain"),
        pytest.param(
            ["--decode", "canal", "--include", "shop.*"],
            [canal("INSERT", {"id": "1"}, {"id": "x"})],
            id="included by its source",
        ),
    ],
)
def test_replay_into_another_table(tarn, flags, messages):
    tarn.ingest(messages, *flags, "--into", "a.b")
    tarn.run("replay", *flags, "--into", "a.b", "--column", "id string")
    assert rows(tarn, "a.b", "id") == [("1",), ("x",)]


def postgres(op, lsn, **row):
    source = {"connector": "postgresql", "db": "d", "schema": "public", "table": "t", "lsn": lsn}
    return {"op": op, "before" if op == "d" else "after": row, "source": source}


SOFTLY = ["--decode", "debezium", "--key", "id", "--changes", "soft-delete"]


def test_verify_follows_a_soft_delete_that_has_no_ordering_value(tarn):
    flags = [*SOFTLY, "--order-by", "n"]
    messages = [postgres("c", 1, id=1, n=5), postgres("d", 2, id=1, n=0), postgres("c", 3, id=1, n=4)]
    tarn.ingest(messages, *flags)
    assert rows(tarn, "public.t", "id", "n", "_deleted") == [(1, 5, True)]
    assert "no difference" in tarn.run("verify", "--from", "input.jsonl", *flags).stdout


@pytest.mark.parametrize(("table_format", "commit"), [("iceberg", 1), ("hudi", 2), ("iceberg", 100)])
def test_a_key_change_keeps_its_large_values_beside_a_soft_delete(tarn, table_format, commit):
    messages = [postgres("c", 1, id=1, v="large")]
    for key in (1, 2):
        messages += [
            postgres("d", key + 1, id=key, v=None),
            postgres("c", key + 1, id=key + 1, v="__debezium_unavailable_value"),
        ]
    flags = [*SOFTLY, "--format", table_format]
    tarn.ingest(messages, *flags, "--commit-messages", commit)
    assert rows(tarn, "public.t", "id", "v", "_deleted") == [(key, "large", key < 3) for key in (1, 2, 3)]
    tarn.run("verify", "--from", "input.jsonl", *flags)
