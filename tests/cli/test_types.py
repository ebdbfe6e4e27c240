"""Each type of each dialect, and each change of schema, as PyIceberg reads it back.

A case pairs every value that is sent with the value that is stored, or with REJECTED.
"""

import json
import re
import struct
from collections.abc import Sequence
from typing import Any

import pytest

from support.engines import pyiceberg_rows, pyiceberg_table
from support.messages import (
    TABLE,
    Raw,
    canal,
    connect,
    connect_decimal,
    connect_struct,
    debezium,
    in_base64,
    maxwell,
    spell,
    unscaled,
)
from support.program import Tarn, write_jsonl

REJECTED = "(rejected)"
KAFKA = "org.apache.kafka.connect.data."
UUID = "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"
POINT = struct.pack("<BIdd", 1, 1, 1.5, -2.0)
MOMENT_S = 1714979289
MOMENT = "2024-05-06T07:08:09.000000"
Pairs = list[tuple[Any, Any]]


def same(*values: Any) -> Pairs:
    return [(value, value) for value in values]


def digits(*numbers: int) -> Pairs:
    return [(str(number), number) for number in numbers]


def refused(*values: Any) -> Pairs:
    return [(value, REJECTED) for value in values]


def single(number: float) -> float:
    return struct.unpack("f", struct.pack("f", number))[0]


def each(cases: dict[str, Any]) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("case", cases.values(), ids=cases.keys())


def types_of(tarn: Tarn) -> dict[str, str]:
    """Nested types come without their field ids."""
    fields = pyiceberg_table(tarn.warehouse, TABLE).schema().fields
    return {field.name: re.sub(r"\d+: |optional ", "", str(field.field_type)) for field in fields}


def rows_of(tarn: Tarn) -> list[dict[str, Any]]:
    return sorted(pyiceberg_rows(tarn.warehouse, TABLE), key=lambda row: row["id"])


def reasons_of(tarn: Tarn) -> dict[str, str]:
    """Why each rejected message was rejected."""
    if not (tarn.warehouse / "tarn" / "rejected").exists():
        return {}
    letters = pyiceberg_rows(tarn.warehouse, "tarn.rejected")
    return {bytes.fromhex(letter["value"]).decode(): letter["reason"] for letter in letters}


def check(tarn: Tarn, messages: Sequence[str], wanted: Sequence[Any], kind: str, *flags: object) -> None:
    """Message N has the id N, and leaves `wanted[N]` in the column v, whose type ends as `kind`."""
    tarn.ingest(messages, *flags)
    reasons = reasons_of(tarn)
    stored = {row["id"]: row["v"] for row in rows_of(tarn)}
    got = [REJECTED if message in reasons else stored.pop(at) for at, message in enumerate(messages)]
    assert list(map(json.dumps, got)) == list(map(json.dumps, wanted)), reasons
    assert stored == {}
    assert types_of(tarn)["v"] == kind
    for reason in reasons.values():
        assert re.match(r"column v[\w.]*: .* does not fit \w+", reason), reason


def dialect_of(source_type: Any) -> str:
    """A type is MySQL's name for it, or a field of a Connect schema."""
    return "canal" if isinstance(source_type, str) else "debezium"


def typed_message(at: int, source_type: Any, value: Any, connector: str = "mysql") -> str:
    if dialect_of(source_type) == "canal":
        return canal({"id": str(at), "v": value}, {"id": "int", "v": source_type})
    return debezium({"id": at, "v": value}, {"id": connect("int32"), "v": source_type}, connector)


def check_typed(
    tarn: Tarn, source_type: Any, kind: str, pairs: Pairs, *flags: object, connector: str = "mysql"
) -> None:
    pairs = [(None, None), *pairs]
    messages = [typed_message(at, source_type, sent, connector) for at, (sent, _) in enumerate(pairs)]
    dialect = dialect_of(source_type)
    check(tarn, messages, [stored for _, stored in pairs], kind, "--decode", dialect, *flags)


UNTYPED = {"json": spell, "maxwell": maxwell, "debezium": debezium, "canal": canal}


def check_untyped(tarn: Tarn, dialect: str, kind: str, pairs: Pairs, *flags: object) -> None:
    messages = [UNTYPED[dialect]({"id": at, "v": sent}) for at, (sent, _) in enumerate(pairs)]
    wanted = [stored for _, stored in pairs]
    check(tarn, messages, wanted, kind, "--decode", dialect, "--table", TABLE, *flags)


SIXTY_FOUR_LABELS = "set(" + ",".join(f"'l{bit}'" for bit in range(64)) + ")"
CANAL = {
    "tinyint(1)": ("tinyint(1)", "int", digits(-128, 0, 127)),
    "bool": ("BOOL", "int", [*digits(2), (True, 1)]),
    "mediumint unsigned": ("mediumint(8) unsigned", "int", digits(2**24 - 1)),
    "int": ("INTEGER", "int", digits(-(2**31), 2**31 - 1) + refused(str(2**31), "1.5", "", "x", "1 ")),
    "int unsigned": ("int(10) unsigned", "long", digits(2**32 - 1)),
    "zerofill is unsigned": ("INT(8) zerofill", "long", [("00000042", 42), *digits(2**32 - 1)]),
    "bigint": ("bigint(20)", "long", digits(-(2**63), 2**63 - 1) + refused(str(2**63), str(-(2**63) - 1))),
    "bigint unsigned": ("BIGINT UNSIGNED", "decimal(20, 0)", same("0", str(2**63), str(2**64 - 1))),
    "serial": (
        "SERIAL",
        "decimal(20, 0)",
        [("-1", str(2**64 - 1)), (str(-(2**63)), str(2**63)), *same("7"), *refused(str(-(2**63) - 1))],
    ),
    "float": (
        "float(7,4)",
        "float",
        [("1.0E-5", single(1e-5)), ("3.4028235E38", single(3.4028235e38)), *refused("1E39", "1E-60")],
    ),
    "float of double precision": ("FLOAT(25)", "double", [("0.1", 0.1)]),
    "double": (
        "DOUBLE PRECISION",
        "double",
        [("4.9E-324", 5e-324), ("1.7976931348623157E308", 1.7976931348623157e308), ("-0.0", -0.0)],
    ),
    "real": ("REAL", "double", [("1", 1.0), *refused("1E309", "1,5")]),
    "decimal": (
        "DECIMAL(5, 2) unsigned",
        "decimal(5, 2)",
        [("1.0", "1.00"), *same("-999.99", "0.01"), *refused("1000.00", "0.001", "NaN")],
    ),
    "decimal with no scale": ("NUMERIC(8)", "decimal(8, 0)", same("99999999")),
    "widest decimal": ("dec(38,38)", "decimal(38, 38)", same("0." + "9" * 38, "-0." + "0" * 37 + "1")),
    "too wide a decimal": (
        "FIXED(65,3)",
        "string",
        [*same("-" + "9" * 62 + ".999"), ("1.1", "1.100"), ("0", "0.000"), *refused("x")],
    ),
    "TiCDC's bare decimal": ("decimal", "string", same("12.345")),
    "bit(1)": ("bit(1)", "boolean", [("0", False), ("1", True), *refused("2")]),
    "bit(63)": ("bit(63)", "long", digits(2**63 - 1)),
    "bit(64)": ("BIT(64)", "decimal(20, 0)", same(str(2**64 - 1))),
    "text": ("varchar(20)", "string", same("", " a ", "007", "null", 'é漢😀\0\n"\\\ufffd')),
    "json": ("json", "string", same('{"a": 1.10}', "")),
    "binary": ("varbinary(8)", "binary", [("\0\x7f\x80\xff", "007f80ff"), ("", ""), *refused("\u0100")]),
    "long varbinary": ("LONG VARBINARY", "binary", [("\xe9", "e9")]),
    "enum": (
        "enum('a','it''s', 'x,y)','2')",
        "string",
        [("0", ""), ("1", "a"), ("2", "it's"), ("3", "x,y)"), ("4", "2"), *refused("5", "-1", "9" * 21)],
    ),
    "enum with escapes": (
        r"""enum('a\\b','\n\r\t\0','\'',"d",'\%')""",
        "string",
        [("1", "a\\b"), ("2", "\n\r\t\0"), ("3", "'"), ("4", "d"), ("5", "\\%")],
    ),
    "TiCDC's bare enum": ("enum", "string", same("2")),
    "set": (
        "SET('a','b','c')",
        "string",
        [("0", ""), ("5", "a,c"), ("7", "a,b,c"), *refused("8", "-1", str(2**64 + 1), "9" * 21)],
    ),
    "set of 64": (SIXTY_FOUR_LABELS, "string", [(str(2**63 + 1), "l0,l63"), (str(-(2**63)), "l63")]),
    "year": ("year(4)", "int", [("2155", 2155), ("0000", 0)]),
    "date": (
        "date",
        "date",
        [
            *same("0001-01-01", "1582-10-10", "2024-02-29", "9999-12-31"),
            ("0000-00-00", None),
            *refused("2024-00-15", "2024-05-00", "2024-02-31", "1900-02-29", "0000-00-01"),
        ],
    ),
    "datetime": (
        "datetime(6)",
        "timestamp",
        [
            ("1969-12-31 23:59:59.9", "1969-12-31T23:59:59.900000"),
            ("9999-12-31 23:59:59.999999", "9999-12-31T23:59:59.999999"),
            ("0000-00-00 00:00:00.000000", None),
            *refused("0000-00-00 00:00:01", "2024-02-30 00:00:00", "2024-05-06 24:00:00"),
        ],
    ),
    "timestamp": (
        "timestamp",
        "timestamptz",
        [("2024-05-06 07:08:09", MOMENT + "+00:00"), ("0000-00-00 00:00:00", None)],
    ),
    "time": (
        "time(6)",
        "time",
        same("00:00:00.000000", "23:59:59.999999") + refused("24:00:00", "838:59:59", "-00:00:01"),
    ),
    "spatial": (
        "point",
        "binary",
        [((b"\xe6\x10\0\0" + POINT).decode("latin-1"), POINT.hex()), *refused("ab")],
    ),
}


@each(CANAL)
def test_canal_type(tarn, case):
    check_typed(tarn, *case)


NOT_FINITE = same("NaN", "Infinity", "-Infinity")
INFINITE_MOMENTS = refused(9223372036825200000, -9223372036832400000, 2**63 - 1, -(2**63))
DEBEZIUM = {
    "boolean": (connect("boolean"), "boolean", same(True, False) + refused(2, "x")),
    "int16": (connect("int16"), "int", [*same(-32768), (True, 1), (False, 0)]),
    "int32": (connect("int32"), "int", same(-(2**31), 2**31 - 1) + refused(2**31, 1.5, [1], {"a": 1})),
    "int64": (connect("int64"), "long", same(-(2**63), 2**63 - 1) + refused(2**63)),
    "a default replaces no null": ({**connect("int32"), "default": 7}, "int", same(1)),
    "float": (connect("float"), "float", [(0.1, single(0.1)), (1, 1.0), *NOT_FINITE, *refused(1e39)]),
    "double": (connect("double"), "double", [*same(0.1, 5e-324, -0.0), (10**20, 1e20), *NOT_FINITE]),
    "decimal": (
        connect_decimal(5, 2),
        "decimal(5, 2)",
        [
            *[(unscaled(n), f"{n / 100:.2f}") for n in (0, -1, 127, 128, -128, -129, 99999, -99999)],
            *refused(unscaled(100000), "", "AQ", "A=Q=", "!!!!", True),
        ],
    ),
    "decimal as a number": (
        connect_decimal(30, 2),
        "decimal(30, 2)",
        [(Raw("1E+3"), "1000.00"), (Raw("9" * 28 + ".99"), "9" * 28 + ".99"), *refused(0.001)],
    ),
    "decimal with no precision": (
        connect_decimal(None, 0),
        "decimal(38, 0)",
        [(unscaled(1 - 10**38), "-" + "9" * 38), *refused(unscaled(10**38), unscaled(2**128 + 1))],
    ),
    "negative scale": (connect_decimal(3, -2), "decimal(5, 0)", [(unscaled(123), "12300")]),
    "scale above precision": (connect_decimal(2, 4), "decimal(4, 4)", [(unscaled(12), "0.0012")]),
    "senseless precision": (connect_decimal(-40, -50), "string", [(unscaled(0), "0")]),
    "too wide a decimal": (
        connect_decimal(65, 2),
        "string",
        [(unscaled(1 - 10**65), "-" + "9" * 63 + ".99"), (unscaled(5), "0.05"), (Raw("1E+2"), "100.00")],
    ),
    "decimal of any scale": (
        connect("struct", "data.VariableScaleDecimal"),
        "string",
        [
            ({"scale": 3, "value": unscaled(-5)}, "-0.005"),
            ({"scale": -2, "value": unscaled(12)}, "1200"),
            *refused({"value": unscaled(1)}, {"scale": 1, "value": None}),
        ],
    ),
    "bits": (
        connect("bytes", "data.Bits", length=12),
        "long",
        [(in_base64(b"\x01\x02"), 513), ("", 0), *refused(in_base64(bytes(8) + b"\1"))],
    ),
    "64 bits": (
        connect("bytes", "data.Bits", length=64),
        "decimal(20, 0)",
        [("//////////8=", str(2**64 - 1))],
    ),
    "string": (connect("string"), "string", same("", "a  ", "NAN", "é\0😀")),
    "json": (connect("string", "data.Json"), "string", same('{"a": 1.10}')),
    "enum": (connect("string", "data.Enum", allowed="2,1"), "string", same("1")),
    "bytes": (
        connect("bytes"),
        "binary",
        [("AP8=", "00ff"), ("", ""), *refused("AP8", "A===", "_-8=", "    AP8=", "AP8=    ", "AA-A", 1234)],
    ),
    "uuid": (connect("string", "data.Uuid"), "uuid", [(UUID.upper(), UUID), *refused(UUID[1:])]),
    "year": (connect("int32", "time.Year"), "int", same(2024)),
    "date": (
        connect("int32", "time.Date"),
        "date",
        [(-1, "1969-12-31"), (-719162, "0001-01-01"), (2932896, "9999-12-31"), *refused(-2147472692, 1.5)],
    ),
    "Connect's date": (connect("int32", KAFKA + "Date"), "date", [(1, "1970-01-02")]),
    "ISO date": (connect("string", "time.IsoDate"), "date", [("2024-05-06Z", "2024-05-06")]),
    "time": (connect("int32", "time.Time"), "time", [(86399999, "23:59:59.999000"), *refused(86400000)]),
    "Connect's time": (connect("int32", KAFKA + "Time"), "time", [(1, "00:00:00.001000")]),
    "micro time": (
        connect("int64", "time.MicroTime"),
        "time",
        [(1, "00:00:00.000001"), *refused(-1, 864 * 10**8)],
    ),
    "nano time": (connect("int64", "time.NanoTime"), "time", [(1000, "00:00:00.000001"), *refused(1001)]),
    "ISO time": (connect("string", "time.IsoTime"), "time", [("07:08:09.1Z", "07:08:09.100000")]),
    "zoned time": (connect("string", "time.ZonedTime"), "string", same("07:08:09Z")),
    "timestamp": (
        connect("int64", "time.Timestamp"),
        "timestamp",
        [(-1, "1969-12-31T23:59:59.999000"), *INFINITE_MOMENTS, *refused(10**16)],
    ),
    "Connect's timestamp": (connect("int64", KAFKA + "Timestamp"), "timestamp", [(MOMENT_S * 1000, MOMENT)]),
    "micro timestamp": (
        connect("int64", "time.MicroTimestamp"),
        "timestamp",
        [(-1, "1969-12-31T23:59:59.999999"), *INFINITE_MOMENTS],
    ),
    "nano timestamp": (
        connect("int64", "time.NanoTimestamp"),
        "timestamp",
        [(MOMENT_S * 10**9, MOMENT), *refused(-1), *INFINITE_MOMENTS],
    ),
    "ISO timestamp": (
        connect("string", "time.IsoTimestamp"),
        "timestamp",
        [("2024-05-06T07:08:09Z", MOMENT)],
    ),
    "zoned timestamp": (
        connect("string", "time.ZonedTimestamp"),
        "timestamptz",
        [
            ("2024-05-06T12:38:09+05:30", MOMENT + "+00:00"),
            ("2024-05-06T07:08:09.000000000Z", MOMENT + "+00:00"),
            *refused("2024-05-06T07:08:09.0000001Z", "infinity", "-infinity"),
        ],
    ),
    "interval": (connect("int64", "time.MicroDuration"), "long", same(-5)),
    "Flink's text for a date": (connect("int32", "time.Date"), "date", same("2024-05-06")),
    "Flink's text for a timestamp": (
        connect("int64", "time.Timestamp"),
        "timestamp",
        [("2024-05-06 07:08:09", MOMENT)],
    ),
    "spatial": (
        connect("struct", "data.geometry.Geometry"),
        "binary",
        [({"wkb": in_base64(POINT), "srid": 4326}, POINT.hex()), *refused({"srid": 1})],
    ),
    "array": (
        {"type": "array", "items": connect_decimal(3, 1)},
        "list<decimal(3, 1)>",
        [([unscaled(15), None], ["1.5", None]), ([], []), *refused([unscaled(1000)], 5)],
    ),
    "hstore": (
        {"type": "map", "keys": connect("string"), "values": connect("string")},
        "map<string, string>",
        same({"a": "1", "A": None}, {}),
    ),
    "struct": (
        connect_struct(day=connect("int32", "time.Date")),
        "struct<day: date>",
        [({"day": 0}, {"day": "1970-01-01"})],
    ),
}


@each(DEBEZIUM)
def test_debezium_type(tarn, case):
    check_typed(tarn, *case)


def test_bits_of_postgres_stay_bytes(tarn):
    check_typed(
        tarn, connect("bytes", "data.Bits", length=12), "binary", [("AQI=", "0102")], connector="postgresql"
    )


ZONED = {
    "TIMESTAMP text takes the zone": (
        "timestamp",
        "timestamptz",
        [
            ("2024-01-06 02:08:09", "2024-01-06T07:08:09.000000+00:00"),
            ("2024-05-06 03:08:09", MOMENT + "+00:00"),
            ("2024-11-03 01:30:00", "2024-11-03T05:30:00.000000+00:00"),
            ("0000-00-00 00:00:00", None),
        ],
    ),
    "DATETIME never shifts": ("datetime", "timestamp", [("2024-05-06 07:08:09", MOMENT)]),
    "a count never shifts": (connect("int64", "time.Timestamp"), "timestamp", [(MOMENT_S * 1000, MOMENT)]),
    "an offset outranks the zone": (
        connect("string", "time.ZonedTimestamp"),
        "timestamptz",
        [("2024-05-06T07:08:09Z", MOMENT + "+00:00")],
    ),
}


@each(ZONED)
def test_source_timezone(tarn, case):
    check_typed(tarn, *case, "--source-timezone", "America/New_York")


INFERRED = {
    "boolean": ("boolean", same(None, True, False) + refused(1, "true")),
    "long": ("long", same(-(2**63), 2**63 - 1) + refused(2**63, "7", True, [1], {"a": 1})),
    "a whole real leaves a long": ("long", [(1, 1), (2.0, 2), (Raw("1e3"), 1000)]),
    "a fraction makes a long a double": ("double", [(2**53, float(2**53)), (0.5, 0.5), (3, 3.0)]),
    "but not a long that would round": ("long", same(2**53 + 1) + refused(0.5) + same(2)),
    "double": ("double", [*same(0.1, -0.0), (float("nan"), "NaN"), *refused(2**53 + 1, Raw("1e999"), "1.5")]),
    "string": ("string", same("007", "2024-05-06", "0000-00-00") + refused(7, False, {"a": 1}, [])),
    "struct": (
        "struct<a: long, b: string>",
        [({"a": 1}, {"a": 1, "b": None}), ({"b": "x"}, {"a": None, "b": "x"}), *refused(1, {"a": "x"})],
    ),
    "list": ("list<double>", [([], []), ([None], [None]), ([1, 2.5], [1.0, 2.5]), *refused(["x"], 1)]),
    "list of structs": ("list<struct<a: list<string>>>", same([{"a": ["x"]}, None], [])),
    "a rejected row gives no type": ("string", refused(2**64) + same("x")),
}


@pytest.mark.parametrize("dialect", ["json", "maxwell", "debezium"])
@each(INFERRED)
def test_inference(tarn, dialect, case):
    check_untyped(tarn, dialect, *case)


@pytest.mark.parametrize(
    ("dialect", "stored"), [("json", 0.12345678901234568), ("maxwell", REJECTED), ("canal", REJECTED)]
)
def test_a_long_fraction_from_a_database_is_not_rounded(tarn, dialect, stored):
    check_untyped(tarn, dialect, "double", [(0.5, 0.5), (Raw("0.1234567890123456789"), stored)])


DECLARED = {
    "int": ("int", [("7", 7), (7.0, 7), *refused(7.5, 2**31, "x")]),
    "decimal(22, 2)": (
        "decimal(22, 2)",
        [(2**64 - 1, f"{2**64 - 1}.00"), ("0.1", "0.10"), (Raw("1e-2"), "0.01"), *refused(0.001, 1e20)],
    ),
    "float": ("float", [(0.1, single(0.1)), *refused(2**24 + 1)]),
    "string": ("string", [(Raw("1.10"), "1.10"), (True, "true"), ({"a": [1]}, '{"a":[1]}')]),
    "binary": ("binary", [("AP8=", "00ff"), *refused("é")]),
    "fixed[2]": ("fixed[2]", [("AP8=", "00ff"), *refused("AA==")]),
    "uuid": ("uuid", same(UUID) + refused("x")),
    "date": ("date", [*same("2024-05-06"), (1, "1970-01-02"), *refused("2024-05-06 07:08:09", 20240506)]),
    "time": ("time", [("07:08", "07:08:00.000000"), *refused(5)]),
    "timestamp": (
        "timestamp",
        [(MOMENT_S * 1000, MOMENT), *refused(MOMENT_S, MOMENT_S * 10**6, MOMENT + "+01:00")],
    ),
    "timestamptz": (
        "timestamptz",
        [("2024-05-06T08:08:09+01:00", MOMENT + "+00:00"), *refused("0000-00-00")],
    ),
    "map<string,int>": ("map<string, int>", same({"a": 1, "A": 2}) + refused({"a": "x"}, [1])),
    "array<date>": ("list<date>", same(["2024-05-06", None])),
}


@pytest.mark.parametrize("declared", DECLARED)
def test_declared_column(tarn, declared):
    check_untyped(tarn, "json", *DECLARED[declared], "--column", f"v {declared}")


def test_a_declared_date_takes_maxwells_zero_as_null(tarn):
    pairs = [("0000-00-00", None), *same("2024-05-06"), *refused("2024-00-15")]
    check_untyped(tarn, "maxwell", "date", pairs, "--column", "v date")


OVERRULED = {
    "decimal text": (connect("string"), "decimal(6, 2)", [("12.5", "12.50"), *refused("NAN", "0.001")]),
    "Debezium's decimal as a double": (connect_decimal(5, 2), "double", [(unscaled(1999), 19.99)]),
    "Canal's decimal as a double": ("decimal(5,2)", "double", [("19.99", 19.99)]),
    "a decimal as text": (connect_decimal(5, 2), "string", [(unscaled(1990), "19.90")]),
    "tinyint as a boolean": ("tinyint(1)", "boolean", [("1", True), *refused("2")]),
    "a long time as text": ("time", "string", same("-838:59:59")),
    "Debezium's long time as a count": (connect("int64", "time.MicroTime"), "long", same(-5, 10**12)),
    "milliseconds as an instant": ("bigint", "timestamptz", [(f"{MOMENT_S}000", MOMENT + "+00:00")]),
    "a narrower type": ("bigint", "int", digits(5) + refused(str(2**31))),
}


@each(OVERRULED)
def test_a_declaration_outranks_the_source(tarn, case):
    check_typed(tarn, *case, "--column", f"v {case[1]}")


# Each step is the source's type, a value sent under it, and what the table holds for that in the end.
CHANGES = {
    "int to bigint": ("long", [("int", "1", 1), ("bigint", str(2**40), 2**40), ("int", "2", 2)]),
    "bigint to unsigned": (
        "decimal(20, 0)",
        [("bigint", "-1", "-1"), ("bigint unsigned", str(2**63), str(2**63))],
    ),
    "float to double": ("double", [("float", "0.5", 0.5), ("double", "0.1", 0.1)]),
    "int to double": ("double", [("int", "1", 1.0), ("double", "0.1", 0.1)]),
    "bigint to double": ("double", [("bigint", "1", 1.0), ("double", "0.1", 0.1)]),
    "a bigint that no double holds": (
        "long",
        [("bigint", str(2**53 + 1), 2**53 + 1), ("double", "0.1", REJECTED), ("double", "2.0", 2)],
    ),
    "more precision": ("decimal(9, 2)", [("decimal(3,2)", "1.5", "1.50"), ("decimal(9,2)", "100", "100.00")]),
    "more scale": (
        "decimal(7, 4)",
        [("decimal(5,2)", "999.5", "999.5000"), ("decimal(5,4)", "0.0001", "0.0001")],
    ),
    "more scale at full precision": (
        "decimal(38, 2)",
        [("decimal(38,0)", "5", "5.00"), ("decimal(38,2)", "0.25", "0.25")],
    ),
    "beyond 38 digits": ("string", [("decimal(5,1)", "1.5", "1.5"), ("decimal(50,1)", "2", "2.0")]),
    "int to text": ("string", [("int", "7", "7"), ("varchar(9)", "007", "007")]),
    "text to int": ("string", [("varchar(9)", "007", "007"), ("int", "7", "7")]),
    "text to bytes": ("binary", [("text", "é", "c3a9"), ("blob", "\xff", "ff")]),
    "date to datetime": (
        "timestamp",
        [("date", "2024-05-06", "2024-05-06T00:00:00.000000"), ("datetime", "2024-05-06 07:08:09", MOMENT)],
    ),
    "labels renumbered": ("string", [("enum('a','b')", "1", "a"), ("enum('b','a')", "1", "b")]),
    "a decimal is not rounded into a float": (
        "float",
        [("float", "0.5", 0.5), ("decimal(12,2)", "1.25", 1.25), ("decimal(12,2)", "123456789.01", REJECTED)],
    ),
    "nor into a double": (
        "double",
        [
            (connect("double"), 0.5, 0.5),
            (connect_decimal(30, 2), unscaled(1999), 19.99),
            (connect_decimal(30, 2), unscaled(10**20 + 1), REJECTED),
        ],
    ),
    "a number is not taken for a time": (
        "timestamp",
        [("datetime", "2024-05-06 07:08:09", MOMENT), ("bigint", "20240506070809", REJECTED)],
    ),
    "nor a time for a number": (
        "long",
        [(connect("int64"), 5, 5), (connect("int64", "time.Timestamp"), 1000, REJECTED)],
    ),
    "an int column takes booleans": ("int", [(connect("int16"), 5, 5), (connect("boolean"), True, 1)]),
    "a boolean column meets an int": ("int", [(connect("boolean"), True, 1), (connect("int16"), 5, 5)]),
    "within an array": (
        "list<long>",
        [
            ({"type": "array", "items": connect("int32")}, [1], [1]),
            ({"type": "array", "items": connect("int64")}, [2**40], [2**40]),
        ],
    ),
}


def check_changes(tarn: Tarn, kind: str, steps: list[tuple[Any, Any, Any]], *flags: object) -> None:
    messages = [typed_message(at, source_type, sent) for at, (source_type, sent, _) in enumerate(steps)]
    dialect = dialect_of(steps[0][0])
    check(tarn, messages, [stored for *_, stored in steps], kind, "--decode", dialect, *flags)


@pytest.mark.parametrize(
    "flags", [(), ("--commit-messages", 1, "--key", "id")], ids=["at once", "by commits"]
)
@each(CHANGES)
def test_change_of_type(tarn, case, flags):
    check_changes(tarn, *case, *flags)


def test_a_column_that_cannot_become_text_takes_only_text_that_it_gives_back(tarn):
    steps = [("int", "1", 1), ("text", "7", 7), ("text", "007", REJECTED), ("text", "7.0", REJECTED)]
    check_changes(tarn, "int", steps, "--partition-by", "v")


REASONS = {
    "a time beyond a day": (
        "time",
        "838:59:59",
        '"838:59:59" does not fit time, which is a time of day; declare it a string with --column',
    ),
    "a count beyond a day": (
        connect("int64", "time.MicroTime"),
        -1,
        "-1 does not fit time, which is a time of day in microseconds; declare it a long with --column",
    ),
    "a missing label": ("enum('a')", "2", '"2" does not fit string: mysqlType has no label for it'),
    "text for bytes": (
        "blob",
        "Ā",
        r'"\u0100" does not fit binary: Canal must send one ISO-8859-1 character for each byte',
    ),
}


@each(REASONS)
def test_a_reason_says_more_than_the_type_where_that_would_puzzle(tarn, case):
    source_type, sent, reason = case
    messages = [typed_message(0, source_type, None), typed_message(1, source_type, sent)]
    tarn.ingest(messages, "--decode", dialect_of(source_type))
    assert list(reasons_of(tarn).values()) == [f"column v: {reason}"]


def test_columns_are_added_at_the_end_and_never_dropped(tarn):
    messages = [
        canal({"id": "1", "old": "x"}, {"id": "int", "old": "text"}),
        canal({"new": "5", "id": "2"}, {"new": "bigint", "id": "int"}),
    ]
    tarn.ingest(messages, "--decode", "canal")
    assert list(types_of(tarn).items()) == [("id", "int"), ("old", "string"), ("new", "long")]
    assert rows_of(tarn) == [{"id": 1, "old": "x", "new": None}, {"id": 2, "old": None, "new": 5}]


def test_a_later_run_remembers_which_types_were_inferred(tarn):
    tarn.ingest([{"id": 1, "v": 1}], "--table", TABLE)
    tarn.ingest([{"id": 2, "v": "7"}, {"id": 3, "v": 0.5}], "--table", TABLE)
    assert rows_of(tarn) == [{"id": 1, "v": 1.0}, {"id": 3, "v": 0.5}]
    assert list(reasons_of(tarn).values()) == [
        'column v: "7" does not fit long, the type inferred for it; --column declares another'
    ]


def test_a_later_run_remembers_which_types_were_declared(tarn):
    first, second = (typed_message(at, "bigint", f"{MOMENT_S}000") for at in (1, 2))
    tarn.ingest([first], "--decode", "canal", "--column", "v timestamp")
    tarn.ingest([second], "--decode", "canal")
    assert rows_of(tarn) == [{"id": 1, "v": MOMENT}, {"id": 2, "v": MOMENT}]


@pytest.mark.parametrize("dialect", UNTYPED)
def test_names_that_differ_in_case_are_one_column(tarn, dialect):
    rows = [{"id": 1, "Été": {"aB": 1}}, {"ID": 2, "éTÉ": {"Ab": 2}}, {"id": 3, "Id": 4}]
    tarn.ingest(map(UNTYPED[dialect], rows), "--decode", dialect, "--table", TABLE)
    assert rows_of(tarn) == [{"id": 1, "Été": {"aB": 1}}, {"id": 2, "Été": {"aB": 2}}]
    assert list(reasons_of(tarn).values()) == [
        "column id: it is given twice (names that differ in case are one)"
    ]


def test_a_column_respelled_at_the_source_keeps_its_type(tarn):
    messages = [
        canal({"id": str(at), name: "2"}, {"id": "int", name: "enum('a','b')"})
        for at, name in enumerate("vV")
    ]
    check(tarn, messages, ["b", "b"], "string", "--decode", "canal")


def test_a_sample_gives_columns_and_types(tarn):
    sample = write_jsonl(tarn.folder / "sample.json", [{"price": 0.5, "id": 0, "tags": ["x"], "day": "x"}])
    tarn.ingest(
        [{"id": 1, "price": 2, "more": True}], "--table", TABLE, "--sample", sample, "--column", "day date"
    )
    assert list(types_of(tarn).items()) == [
        ("price", "double"),
        ("id", "long"),
        ("tags", "list<string>"),
        ("day", "date"),
        ("more", "boolean"),
    ]
    assert rows_of(tarn) == [{"price": 2.0, "id": 1, "tags": None, "day": None, "more": True}]


def test_a_sample_with_a_schema_types_messages_without_one(tarn):
    sample = write_jsonl(tarn.folder / "sample.json", [typed_message(0, connect("int32", "time.Date"), 0)])
    check_untyped(tarn, "debezium", "date", [(1, "1970-01-02")], "--sample", sample)


@pytest.mark.parametrize("sent", ["2024-05-06T07:08:09Z", MOMENT_S * 1000], ids=["text", "milliseconds"])
def test_partitioning_by_day_makes_an_instant(tarn, sent):
    check_untyped(
        tarn, "json", "timestamptz", [(sent, MOMENT + "+00:00"), *refused("soon")], "--partition-by", "day(v)"
    )


def test_epoch_seconds_are_not_filed_under_1970(tarn):
    source = write_jsonl(tarn.folder / "seconds.jsonl", [{"v": MOMENT_S}])
    line = tarn.fails("ingest", "--from", source, "--table", TABLE, "--partition-by", "day(v)")
    assert "this looks like seconds" in line


def test_flinks_update_without_a_table_name(tarn):
    before, after = {"id": 1, "v": Raw("1E+3")}, {"id": 1, "v": Raw("0.25")}
    changes = [(None, before, "c"), (before, None, "d"), (None, after, "c")]
    messages = [spell(dict(zip(("before", "after", "op"), change, strict=True))) for change in changes]
    tarn.ingest(
        messages, "--decode", "debezium", "--table", TABLE, "--key", "id", "--column", "v decimal(6,2)"
    )
    assert rows_of(tarn) == [{"id": 1, "v": "0.25"}]


def test_a_row_that_ticdc_cut_down_is_rejected(tarn):
    types = {"id": "int", "v": "text"}
    whole = canal({"id": "1", "v": "x"}, types, pkNames=["id"], _tidb={"commitTs": 2**62})
    watermark = canal({}, data=None, type="TIDB_WATERMARK", database="", table="")
    cut = canal({"id": "1"}, types, pkNames=["id"], type="UPDATE", _tidb={"onlyHandleKey": True})
    tarn.ingest([whole, watermark, cut], "--decode", "canal")
    assert rows_of(tarn) == [{"id": 1, "v": "x"}]
    assert reasons_of(tarn) == {cut: "TiCDC sent only the key of this row, because it is too large"}
