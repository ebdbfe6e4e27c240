"""Flink's and Paimon's sample streams give the rows that those projects' own tests expect."""

import base64
import json
import struct
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

from support.engines import pyiceberg_rows, pyiceberg_table
from support.program import Row, Tarn

PRODUCTS = [
    (104, "hammer", 0.75),
    (105, "hammer", 0.875),
    (106, "hammer", 1.0),
    (107, "rocks", 5.1),
    (108, "jacket", 0.1),
    (109, "spare tire", 22.2),
    (110, "jacket", 0.5),
]
EARLY_PRODUCTS = [(101, "scooter", 3.14), (102, "car battery", 8.1), (103, "12-pack drill bits", 0.8)]
EVOLVED_PRODUCTS = [
    (102, "car battery", 8.1, None, None),
    (103, "12-pack drill bits", 0.8, 18, None),
    (104, "hammer", 0.75, 24, None),
    (105, "hammer", 0.875, None, "Beijing"),
    (107, "rocks", 5.3, None, None),
]
ALL_TYPES = "paimon_sync_table.all_types_table"
SHAPES = "_geometry _linestring _polygon _multipoint _multiline _multipolygon _geometrycollection".split()
BLOBS = "_bin _varbin _tinyblob _blob _mediumblob _longblob".split()
DECODED_ALIKE = {
    "_date": "2023-03-23",
    "_time": "10:13:23.000000",
    "_year": 2023,
    "_datetime": "2023-03-23T14:30:05.000000",
    "_datetime3": "2023-03-23T14:30:05.123000",
    "_datetime6": "2023-03-23T14:30:05.123456",
    "_datetime_p": "2023-03-24T14:30:00.000000",
    "_datetime_p2": "2023-03-24T14:30:05.120000",
    "_enum": "value1",
    "_set": "a,b",
    "_varbin": b"more bytes".hex(),
    "_numeric": "12345.110",
    "_fixed": "123456789876543212345678987654321.110",
    "_point": struct.pack("<BIdd", 1, 1, 1.0, 1.0).hex(),
}


@pytest.fixture(params=[(), ("--commit-messages", 1)], ids=["one commit", "a commit a message"])
def commits(request: pytest.FixtureRequest) -> Any:
    return request.param


def ingest(tarn: Tarn, data: Path, name: str, *flags: object) -> list[Any]:
    """Returns the file's messages, none of which may be rejected. Its name holds its dialect."""
    path = data / "cdc" / f"{name}.jsonl"
    tarn.run("ingest", "--from", path, "--decode", name.split("-")[1], *flags)
    assert not (tarn.warehouse / "tarn" / "rejected").exists(), tarn.scan("tarn.rejected")
    return [json.loads(line, parse_float=Decimal) for line in path.read_bytes().splitlines()]


def select(tarn: Tarn, table: str, columns: str) -> list[tuple[Any, ...]]:
    """The weights were 32-bit floats at their source, so they are compared at three decimals."""
    rows = pyiceberg_rows(tarn.warehouse, table)
    return sorted(
        tuple(round(row[name], 3) if name == "weight" else row[name] for name in columns.split())
        for row in rows
    )


def types_of(tarn: Tarn, table: str) -> dict[str, str]:
    return {f.name: str(f.field_type) for f in pyiceberg_table(tarn.warehouse, table).schema().fields}


def assert_as_sent(row: Row, sent: Row, decoded: Row, types: dict[str, str]) -> None:
    """Every column has its `decoded` value, or else the number or the text that was sent."""
    assert list(row) == list(sent)
    for name, value in row.items():
        if name in decoded:
            assert value == decoded[name], name
        elif types[name] in ("string", "boolean"):
            assert str(value) == str(sent[name]), name
        else:
            assert Decimal(str(value)) == Decimal(sent[name]), name


@pytest.mark.parametrize(
    ("name", "flags", "table", "early"),
    [
        ("flink-canal", (), "inventory.products2", [(101, "scooter", 5.17)]),
        ("flink-debezium", ("--key", "id"), "inventory.products", EARLY_PRODUCTS),
        ("flink-maxwell", ("--key", "id"), "test.product", [(101, "scooter", 5.17)]),
    ],
    ids=["canal", "debezium", "maxwell"],
)
def test_flink_products(tarn, shared_data, commits, name, flags, table, early):
    ingest(tarn, shared_data, name, *flags, *commits)
    assert select(tarn, table, "id name weight") == early + PRODUCTS
    descriptions = dict(select(tarn, table, "id description"))
    assert descriptions[106] == "18oz carpenter hammer"
    assert descriptions[110].startswith("new")
    assert [".".join(path.parts[-3:-1]) for path in tarn.warehouse.glob("*/*/metadata")] == [table]


def test_canal_evolution(tarn, shared_data, commits):
    ingest(tarn, shared_data, "paimon-canal-evolution", *commits)
    first, second = (f"paimon_sync_table.schema_evolution_{number}" for number in (1, 2))
    columns = "_id pt v1 v2 v3 v4 v5"
    assert select(tarn, first, columns) == [
        (1, 1, "one", None, None, None, None),
        (3, 2, "three", 30000000000, None, None, None),
        (7, 2, "seven", 70000000000, None, None, None),
        (9, 1, "nine", 90000000000, "99999.999", b"nine.bin.long".hex(), 9.00000000009),
    ]
    assert select(tarn, second, columns) == [
        (2, 1, "second", None, None, None, None),
        (4, 2, "four", None, None, b"four.bin.long".hex(), 4.00000000004),
        (6, 1, "six", 60, None, None, None),
        (8, 2, "very long string", 80000000000, None, None, None),
    ]
    widened = {"v2": "long", "v3": "decimal(8, 3)", "v4": "binary", "v5": "double"}
    for table in (first, second):
        assert widened.items() <= types_of(tarn, table).items()


@pytest.mark.parametrize(
    ("name", "flags"),
    [("paimon-debezium-evolution", ("--key", "id")), ("paimon-maxwell-evolution", ())],
    ids=["debezium", "maxwell"],
)
def test_evolution_without_types(tarn, shared_data, commits, name, flags):
    ingest(tarn, shared_data, name, *flags, *commits)
    assert select(tarn, "test.product", "id name weight age address") == EVOLVED_PRODUCTS


def test_debezium_evolution_with_schemas(tarn, shared_data, commits):
    ingest(tarn, shared_data, "paimon-debezium-schema-evolution", "--key", "id", *commits)
    assert select(tarn, "test.product", "id weight age") == [
        (101, 3.14, None),
        (103, 0.8, 18),
        (104, 0.75, 24),
        (105, 0.875, 24),
    ]
    assert types_of(tarn, "test.product")["age"] == "long"


def test_all_types_from_canal(tarn, shared_data):
    sent = ingest(tarn, shared_data, "paimon-canal-all-types")[0]["data"][0]
    full, sparse = sorted(pyiceberg_rows(tarn.warehouse, ALL_TYPES), key=lambda row: row["_id"])
    decoded = {
        **{name: sent[name].encode("latin-1").hex() for name in BLOBS},
        **{name: sent[name].encode("latin-1")[4:].hex() for name in SHAPES},
        **DECODED_ALIKE,
        "_bin": b"bytes".hex(),
        "_timestamp": "2023-03-23T15:00:10.123456+00:00",
        "_timestamp0": "2023-03-23T00:10:00.000000+00:00",
    }
    assert_as_sent(full, sent, decoded, types_of(tarn, ALL_TYPES))
    filled = {name: value for name, value in sparse.items() if value is not None}
    assert filled == {"_id": 2, "pt": "2.2", "_serial": "50000000000"}


def test_all_types_from_debezium(tarn, shared_data):
    sent = ingest(tarn, shared_data, "paimon-debezium-all-types", "--key", "_id")[0]["payload"]["after"]
    (row,) = pyiceberg_rows(tarn.warehouse, ALL_TYPES)
    decoded = {
        **{name: base64.b64decode(sent[name]).hex() for name in BLOBS},
        **{name: base64.b64decode(sent[name]["wkb"]).hex() for name in SHAPES},
        **DECODED_ALIKE,
        "_bin": (b"bytes" + bytes(5)).hex(),
        "_bit": str(0b11111000111),
        "_big_decimal": "2222222222222222300000001111.1234567890",
        "_timestamp": "2023-03-23T22:00:10.123456+00:00",
        "_timestamp0": "2023-03-23T07:10:00.000000+00:00",
    }
    assert_as_sent(row, sent, decoded, types_of(tarn, ALL_TYPES))
