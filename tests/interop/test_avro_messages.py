"""Avro messages that fastavro writes, with an imitation of Confluent's schema registry."""

import base64
import io
import json
import math
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pytest

from readers import read_columns, table_folder
from support.aws import Answer, Imitation
from support.engines import pyiceberg_rows, pyiceberg_table

LOGIN = "lake:hunter2:x"


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def logical(base, name, **more):
    return {"type": base, "logicalType": name, **more}


class Topic:
    """A topic, and the registry of its schemas."""

    def __init__(self, tarn, broker):
        self.tarn, self.broker, self.name = tarn, broker, f"avro-{uuid.uuid4().hex}"
        self.pages = {}
        self.server = Imitation(self.answer)
        broker.create_topic(self.name, partitions=1)

    def answer(self, asked):
        if asked.headers["Authorization"] != "Basic " + base64.b64encode(LOGIN.encode()).decode():
            return Answer('{"error_code":401}', 401)
        if not asked.path.startswith(("/schemas/ids/", "/subjects/")):
            return Answer('{"error_code":404}', 404)
        page = self.pages.get(asked.path.split("?")[0])
        return Answer(json.dumps(page)) if page else Answer('{"error_code":40403}', 404)

    def register(self, schema, path=None, inlined=None, **more):
        """Returns a function that frames values."""
        number = 70000 + len(self.pages)
        self.pages[path or f"/schemas/ids/{number}"] = {"schema": json.dumps(schema), **more}

        def frame(value):
            fastavro.schemaless_writer(out := io.BytesIO(), inlined or schema, value)
            return b"\0" + number.to_bytes(4, "big") + out.getvalue()

        return frame

    def send(self, *values):
        self.broker.produce(
            self.name, [value if isinstance(value, tuple) else (None, value) for value in values]
        )

    def command(self, *flags, url=None, login=LOGIN):
        registry = ["--schema-registry", url or self.server.url + "/", "--schema-registry-login", login]
        return ["ingest", "--from", self.broker.url(self.name), "--until-end", *registry, *flags]

    def rows(self, *values):
        self.send(*values)
        self.tarn.run(*self.command("--table", "db.t"))
        return pyiceberg_table(self.tarn.warehouse, "db.t").scan().to_arrow().to_pylist()

    def types(self, table="db.t"):
        return {
            f.name: str(f.field_type) for f in pyiceberg_table(self.tarn.warehouse, table).schema().fields
        }


@pytest.fixture
def topic(tarn, broker):
    made = Topic(tarn, broker)
    with made.server:
        yield made
    broker.delete_topic(made.name)


INSTANT = datetime(1969, 5, 6, 7, 8, 9, 123000, UTC)
ID = uuid.UUID(int=0xFEDC << 100)
# The column's name; Avro's type; the value; and the stored one, if it differs.
TYPES = [
    ("flag", "boolean", True),
    ("small", "int", -(2**31)),
    ("large", "long", 2**63 - 1),
    ("single", "float", 2.0**-100),
    ("double", "double", -1 / 3),
    ("infinite", "double", -math.inf),
    ("text", "string", 'a"\\\0\n\x1f 汉😀'),
    ("raw", "bytes", bytes(range(256))),
    ("no_bytes", "bytes", b""),
    ("fixed", {"type": "fixed", "name": "two", "size": 2}, b"\0\xff"),
    ("colour", {"type": "enum", "name": "colour", "symbols": ["RED", "BLUE"]}, "BLUE"),
    ("absent", ["null", "long"], None),
    ("present", ["long", "null"], 5),
    ("either", ["long", "null", "string"], "x", {"member0": None, "member1": "x"}),
    ("list", {"type": "array", "items": ["null", "int"]}, [1, None]),
    ("map", {"type": "map", "values": "int"}, {'"': 1, "": 2}, [('"', 1), ("", 2)]),
    ("price", logical("bytes", "decimal", precision=38, scale=2), Decimal("-12345678901234567890123.45")),
    ("cents", logical("fixed", "decimal", size=3, precision=5) | {"name": "cents"}, Decimal(-7)),
    ("wide", logical("bytes", "decimal", precision=50, scale=1), Decimal("1.5"), "1.5"),
    ("id", logical("string", "uuid"), ID),
    ("packed_id", logical("fixed", "uuid", size=16) | {"name": "id"}, ID.bytes, ID),
    ("day", logical("int", "date"), date(1900, 2, 3)),
    ("clock_ms", logical("int", "time-millis"), time(23, 59, 59, 999000)),
    ("clock_us", logical("long", "time-micros"), time(0, 0, 0, 1)),
    ("at_ms", logical("long", "timestamp-millis"), INSTANT),
    ("at_us", logical("long", "timestamp-micros"), INSTANT),
    ("wall", logical("long", "local-timestamp-micros"), INSTANT.replace(tzinfo=None)),
    ("unknown", logical("long", 'no "such" type'), 3),
    ("misplaced", logical("string", "date"), "soon"),
    (
        "chain",
        record("link", next=["null", "link"]),
        {"next": {"next": None}},
        {"next": '{"next":null}'},
    ),
]


def test_types(topic):
    frame = topic.register(record("row", **{name: avro for name, avro, *_ in TYPES}))
    [row] = topic.rows(frame({name: value for name, _, value, *_ in TYPES}))
    assert row == {name: values[-1] for name, _, *values in TYPES}
    assert topic.types().items() >= {"small": "int", "single": "float", "absent": "long"}.items()


def test_schemas_evolve_and_each_is_fetched_once(topic):
    old, new = (
        topic.register(record("r", n="int", a="string")),
        topic.register(record("r", b="double", n="long")),
    )
    rows = topic.rows(
        old({"n": 1, "a": "x"}), new({"b": 0.5, "n": 2**40}), old({"n": 3, "a": "y"}), b'{"n":4}'
    )
    assert sorted((r["n"], r["a"], r["b"]) for r in rows) == [
        (1, "x", None),
        (3, "y", None),
        (4, None, None),
        (2**40, None, 0.5),
    ]
    assert len(topic.server.asked) == 2


def test_references_in_a_union_of_events(topic):
    def refer(*names):
        return {"references": [{"name": name, "subject": f"a/b {name}", "version": 2} for name in names]}

    topic.register(record("shop.Money", cents="long"), "/subjects/a%2Fb%20money/versions/2")
    topic.register(record("shop.Paid", paid="Money"), "/subjects/a%2Fb%20paid/versions/2", **refer("money"))
    topic.register(record("shop.Owed", owed="Money"), "/subjects/a%2Fb%20owed/versions/2", **refer("money"))
    inlined = [record("Paid", paid=record("Money", cents="long")), record("Owed", owed="Money")]
    frame = topic.register(["shop.Paid", "shop.Owed"], inlined=inlined, **refer("paid", "owed"))
    rows = topic.rows(frame({"paid": {"cents": 1}}), frame({"owed": {"cents": 2}}))
    assert sorted(rows, key=lambda row: not row["paid"]) == [
        {"paid": {"cents": 1}, "owed": None},
        {"paid": None, "owed": {"cents": 2}},
    ]


@pytest.mark.parametrize("table_format", ["iceberg", "hudi"])
def test_debezium(topic, tarn, table_format):
    amount = logical("bytes", "decimal", precision=64, scale=2) | {
        "connect.name": "org.apache.kafka.connect.data.Decimal",
        "connect.parameters": {"scale": "2"},
    }
    placed = {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}
    value = record("Value", id="int", amount=amount, placed=placed)
    source = record("Source", connector="string", db="string", table=["null", "string"])
    key = topic.register(record("Key", id="int"))
    envelope = topic.register(
        record("Envelope", before=["null", value], after=["null", "Value"], source=source, op="string")
    )

    def change(op, number, amount):
        row = {"id": number, "amount": Decimal(amount), "placed": 1_000_001}
        images = {"before": None, "after": None, "before" if op == "d" else "after": row}
        where = {"connector": "mysql", "db": "shop", "table": "orders"}
        return key({"id": number}), envelope({**images, "source": where, "op": op})

    topic.send(
        change("c", 1, "1"),
        change("c", 2, "2"),
        change("u", 1, "1.25"),
        change("d", 2, "2"),
        (key({"id": 2}), None),
    )
    tarn.run(*topic.command("--decode", "debezium", "--format", table_format))
    [row] = read_columns(table_folder(tarn.warehouse, "shop.orders"), ("id", "amount", "placed")).to_pylist()
    assert (row["id"], row["amount"], row["placed"].microsecond) == (1, Decimal("1.25"), 1)


def test_bad_messages_are_dead_letters_as_they_came(topic, tarn):
    frame = topic.register(record("r", n="long", s="string", gaps={"type": "array", "items": "null"}))
    good = frame({"n": 1, "s": "a", "gaps": []})
    topic.pages["/schemas/ids/1"] = {"schema": "message M {}", "schemaType": "PROTOBUF"}
    topic.pages["/schemas/ids/2"] = {"schema": '{"type":"nothing"}'}
    bad = {
        good[:-2]: "do not suit the schema",
        good + b"\0": "do not suit the schema",
        good[:-2] + b"\xff\0": "UTF-8",
        good[:-1] + b"\xfe" + b"\xff" * 8 + b"\x01": "longer than 64 MiB",
        b"\0\0\0\0\1\0": "PROTOBUF",
        b"\0\0\0\0\2\0": '"nothing" is not defined',
        b"\0\0\0\0\3\0": "schema 3: the registry does not have it",
        topic.register("string")("text"): "not a record",
    }
    assert len(topic.rows(good, *bad)) == 1
    letters = {
        bytes.fromhex(row["value"]): row["reason"] for row in pyiceberg_rows(tarn.warehouse, "tarn.rejected")
    }
    assert letters.keys() == bad.keys()
    assert [reason for value, reason in letters.items() if bad[value] not in reason] == []


def test_a_wrong_registry_stops_the_run_and_loses_nothing(topic, tarn):
    topic.send(topic.register(record("r", n="int"))({"n": 1}))
    with Imitation(topic.answer) as gone:
        pass
    for wrong, status, cause in [
        ({"login": "lake:hunter2"}, 1, "check --schema-registry-login"),
        ({"login": "hunter2"}, 2, "USER:PASSWORD"),
        ({"url": topic.server.url + "/ui"}, 1, "is it a schema registry?"),
        ({"url": gone.url}, 1, gone.url.removeprefix("http://")),
        ({"url": topic.server.url.replace("//", "//lake:hunter2@")}, 2, "by --schema-registry-login"),
    ]:
        message = tarn.fails(*topic.command("--table", "db.t", **wrong), status=status)
        assert cause in message and "hunter2" not in message
    without = tarn.run(*topic.command()[:4], "--table", "db.t", status=1)
    assert "give --schema-registry" in without.stderr
    assert topic.rows() == [{"n": 1}]


def test_a_letter_is_replayed_once_its_schema_is_there(topic, tarn):
    early = topic.register(record("r", n="int"))({"n": 1})
    late = topic.register(record("r", n="int", day=logical("int", "date")))({"n": 2, "day": date(2024, 5, 6)})
    missing = topic.pages.popitem()
    topic.send(early, late)
    _, *flags = topic.command("--table", "db.t", "--metadata", "topic,offset,timestamp")
    assert "does not have it" in tarn.run("ingest", *flags, "--dry-run").stdout
    tarn.run("ingest", *flags)
    topic.pages.update([missing])
    tarn.run("replay", *flags)
    stored = sorted(tarn.scan("db.t"), key=lambda row: row["n"])
    assert [(row["_offset"], row["day"]) for row in stored] == [(0, None), (1, "2024-05-06")]
    assert topic.types()["day"] == "date" and all(row["_timestamp"] for row in stored)
    assert "2 changes, no difference" in tarn.run("verify", *flags).stdout


def test_flattened_records_are_shaped_and_replayed_by_their_topic(topic, tarn):
    topic.broker.create_topic(name := f"{topic.name}.shop.users", partitions=1)
    key, value = (
        topic.register(record("Key", id="int")),
        topic.register(record("Value", id="int", v="string")),
    )
    records = [(key({"id": n}), value({"id": n, "v": v})) for n, v in [(1, "1"), (2, "x")]]
    topic.broker.produce(name, [*records, (key({"id": 1}), None)])
    _, *flags = topic.command("--decode", "debezium-flat", "--changes", "soft-delete", "--hash-column", "id")
    flags[1] = topic.broker.url(name)
    tarn.run("ingest", *flags, "--column", "v int")
    tarn.run("replay", *flags, "--column", "v string")
    assert sorted((row["v"], row["_deleted"]) for row in tarn.scan("shop.users")) == [
        ("1", True),
        ("x", False),
    ]
    assert "no difference" in tarn.run("verify", *flags, "--column", "v string").stdout
