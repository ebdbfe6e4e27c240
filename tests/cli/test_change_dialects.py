"""Flattened Debezium records, and what Flink and TiCDC write under the names of the other formats."""

import json

import pytest

from support.engines import pyiceberg_rows, unordered
from support.messages import Raw, connect, connect_decimal, connect_struct, spell, unscaled

SAME = "__debezium_unavailable_value"
FLAT = ["--decode", "debezium-flat"]
NAMED = {"__db": "db", "__table": "t", "__source_ts_ms": 5}
PRICE = {"id": connect("int32"), "v": connect_decimal(6, 2)}


def with_schema(row, fields, name="server.db.t.Value"):
    return {"schema": {**connect_struct(**fields), "name": name}, "payload": row}


def rewritten(row, deleted="false", **more):
    return {**row, "__deleted": deleted, **more}


def flink_canal(kind, row, **more):
    return {"old": None, "data": [row], "type": kind, **more}


def ticdc(kind, row, **more):
    types = {"id": "int", "v": "bigint unsigned"}
    envelope = {"id": 0, "database": "db", "table": "t", "pkNames": ["id"], "isDdl": False, "type": kind}
    envelope |= {"es": 1, "ts": 2, "sql": "", "mysqlType": row and {name: types[name] for name in row}}
    return {**envelope, "data": row and [row], "old": None, "_tidb": {"commitTs": 2**63}, **more}


ONE, TWO, NEW = {"id": 1, "v": "a"}, {"id": 2, "v": "b"}, {"id": 1, "v": "c"}
# Flags, messages, and the rows of db.t.
STREAMS = {
    "bare rows": ("debezium-flat --table db.t", [ONE, TWO, NEW], [NEW, TWO]),
    "columns named as an envelope's members": (
        "debezium-flat --table db.t",
        [{"id": 1, "op": "d", "source": "x", "payload": "p", "ddl": "y"}],
        [{"id": 1, "op": "d", "source": "x", "payload": "p", "ddl": "y"}],
    ),
    "rewritten deletes": (
        "debezium --table db.t",
        [rewritten(ONE), rewritten(TWO), rewritten({"id": 1, "v": None}, "true"), None],
        [TWO],
    ),
    "operations and names": (
        "debezium",
        [{**row, "__op": op, **NAMED} for op, row in [("r", ONE), ("c", TWO), ("u", NEW), ("d", TWO)]],
        [NEW],
    ),
    "postgres's schema": ("debezium-flat", [{**ONE, "__db": "x", "__schema": "db", "__table": "t"}], [ONE]),
    "a schema gives the name and the types": (
        "debezium-flat",
        [with_schema(rewritten({"id": 1, "v": unscaled(1250)}), {**PRICE, "__deleted": connect("string")})],
        [{"id": 1, "v": "12.50"}],
    ),
    "control messages pass unflattened": (
        "debezium-flat --table db.t",
        [ONE, {"ts_ms": 5}, {"status": "BEGIN", "id": "7", "event_count": None}],
        [ONE],
    ),
    "metadata that the user names is a column": (
        "debezium-flat --order-by __lsn",
        [{**NEW, "__lsn": 9, "__own": 1, **NAMED}, {**ONE, "__lsn": 8, **NAMED}],
        [{**NEW, "__lsn": 9, "__own": 1}],
    ),
    "toast across a key change": (
        "debezium --table db.t",
        [
            rewritten(ONE, __lsn=1),
            rewritten({"id": 1, "v": SAME}, __lsn=2),
            rewritten({"id": 1, "v": None}, "true", __lsn=3),
            rewritten({"id": 2, "v": SAME}, __lsn=3),
        ],
        [{"id": 2, "v": "a"}],
    ),
    "flink sql's canal-json": (
        "canal --table db.t",
        [flink_canal(*change) for change in [("INSERT", ONE), ("DELETE", ONE), ("INSERT", NEW)]],
        [NEW],
    ),
    "flink sql's maxwell-json": (
        "maxwell --table db.t",
        [{"data": row, "type": kind} for kind, row in [("insert", ONE), ("delete", ONE), ("insert", NEW)]],
        [NEW],
    ),
    "flink sql's debezium-json": (
        "debezium --table db.t --column v:decimal(6,2)",
        [spell({"before": None, "after": {"id": 1, "v": Raw("1E+3")}, "op": "c"})],
        [{"id": 1, "v": "1000.00"}],
    ),
    "flink cdc's canal-json, without its nulls": (
        "canal",
        [
            flink_canal("INSERT", ONE, database="db", table="t", pkNames=["id"]),
            flink_canal("UPDATE", {"id": 2}, old=[ONE], database="db", table="t", pkNames=["id"]),
        ],
        [{"id": 2, "v": None}],
    ),
    "flink cdc's debezium-json": (
        "debezium",
        [
            {"before": before, "after": after, "op": op, "source": {"db": "db", "table": "t"}}
            for op, before, after in [("c", None, ONE), ("u", ONE, TWO)]
        ],
        [TWO],
    ),
    "ticdc": (
        "canal",
        [
            ticdc("INSERT", {"id": "1", "v": "1"}),
            ticdc("INSERT", {"id": "2", "v": "2"}),
            ticdc("TIDB_WATERMARK", None, database="", table="", pkNames=None, _tidb={"watermarkTs": 2**63}),
            ticdc("QUERY", None, isDdl=True, table="", sql="CREATE DATABASE other"),
            ticdc("DELETE", {"id": "1"}, _tidb={"commitTs": 2**63, "onlyHandleKey": True}),
            ticdc("UPDATE", {"id": "2", "v": str(2**64 - 1)}, old=[{"id": "2", "v": "2"}]),
        ],
        [{"id": 2, "v": str(2**64 - 1)}],
    ),
}


@pytest.mark.parametrize("name", STREAMS)
def test_stream(tarn, name):
    flags, messages, rows = STREAMS[name]
    flags = [flag.replace(":", " ") for flag in flags.split()]
    tarn.ingest(messages, "--key", "id", "--commit-messages", 1, "--on-error", "stop", "--decode", *flags)
    assert unordered(pyiceberg_rows(tarn.warehouse, "db.t")) == unordered(rows)


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (None, "has no JSON key to tell of which row"),
        ({**ONE, "__op": "x"}, 'its __op is "x"'),
        ({"id": 5, "v": SAME}, "no row is stored to take it from"),
    ],
)
def test_a_flattened_record_that_cannot_be_applied(tarn, message, reason):
    done = tarn.ingest([ONE, rewritten(ONE, "true"), TWO, message], *FLAT, "--table", "db.t", "--key", "id")
    assert reason in done.stderr
    assert tarn.scan("db.t") == [TWO]


def test_two_source_tables_do_not_share_one_unnoticed(tarn):
    source = tarn.folder / "two.jsonl"
    source.write_text("".join(json.dumps({**ONE, "__table": name}) + "\n" for name in "ab"))
    assert "tarn.origin" in tarn.fails("ingest", "--from", source, *FLAT, "--table", "db.t", "--key", "id")


@pytest.mark.parametrize("has_schema", [False, True])
def test_tombstones_are_deletes(tarn, broker, has_schema):
    def record(key, row):
        if has_schema:
            key = with_schema(key, {"id": connect("int32")}, "x.y.z.Key")
            row = row and with_schema(
                row, {name: connect("int32" if name == "id" else "string") for name in row}
            )
        return json.dumps(key), row and json.dumps(row)

    topic = f"flat{has_schema}.db.t"
    broker.create_topic(topic)
    changes = [(1, ONE), (2, TWO), (2, None), (1, None), (3, {"id": 3, "v": SAME})]
    broker.produce(topic, [record({"id": key}, row and {**row, "__op": "c"}) for key, row in changes])
    source = ["ingest", "--from", broker.url(topic), "--until-end"]

    assert "looks like --decode debezium-flat" in tarn.run(*source, "--decode", "debezium", status=1).stderr
    tarn.run(*source, *FLAT, "--on-error", "stop")
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"id": 3, "v": "a"}]


def test_flinks_sample_flattened_gives_the_same_rows(tarn, shared_data):
    sample = shared_data / "cdc" / "flink-debezium.jsonl"
    changes = [json.loads(line) for line in sample.read_text().splitlines()]
    tarn.run("ingest", "--from", sample, "--decode", "debezium", "--key", "id")
    records = [{**(c["after"] or c["before"]), "__op": c["op"]} for c in changes]
    tarn.ingest(records, *FLAT, "--table", "db.t", "--key", "id")
    rows = pyiceberg_rows(tarn.warehouse, "db.t")
    assert len(rows) == 10
    assert unordered(rows) == unordered(pyiceberg_rows(tarn.warehouse, "inventory.products"))
