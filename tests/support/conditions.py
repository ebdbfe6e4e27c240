"""Seeded rows of awkward values, and conditions on them that Python judges by itself."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any

import pyarrow as pa

from support.program import Row

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LONG_TEXT = "sixteen letters."  # Manifests cut bounds after so many.
TOP = "\U0010ffff"

# Each in order, so that a slice of it makes a narrow file.
POOLS: dict[str, list[Any]] = {
    "i": [-(2**31), -(2**31) + 9, -101, -100, -11, -10, -1, 0, 1, 9, 10, 99, 100, 2**31 - 1],
    "f": [-math.inf, -1e10, -1.5, -0.25, -0.0, 0.0, 0.25, 1.5, 1024.0, math.inf],
    "price": [Decimal(n).scaleb(-2) for n in (-99999, -129, -128, -100, -1, 0, 1, 99, 100, 128, 99999)],
    "d": [
        date(1970, 1, 1) + timedelta(n) for n in (-25000, -366, -365, -32, -31, -1, 0, 1, 30, 31, 365, 20000)
    ],
    "ts": [
        EPOCH + timedelta(hours=hours, microseconds=micros)
        for hours in (-24 * 365, -24, -1, 0, 1, 24 * 31)
        for micros in (-1, 0, 1)
    ],
    "s": [
        "",
        "a",
        "ab",
        "abc",
        "b",
        LONG_TEXT,
        LONG_TEXT + "a",
        LONG_TEXT + "b",
        "é" * 17,
        "\uffff",
        "😀",
        TOP * 17,
    ],
    "b": [b"", b"\0", b"\0\0", b"\x7f", b"\x80", b"\xfe" + b"\xff" * 20, b"\xff", b"\xff" * 20],
    "ok": [False, True],
    "p.x": list(range(10)),
}


def arrow_schema(promoted: bool) -> pa.Schema:
    return pa.schema(
        {
            "n": pa.int64(),
            "i": pa.int64() if promoted else pa.int32(),
            "f": pa.float64() if promoted else pa.float32(),
            "price": pa.decimal128(20 if promoted else 6, 2),
            "d": pa.date32(),
            "ts": pa.timestamp("us", "UTC"),
            "s": pa.string(),
            "b": pa.binary(),
            "ok": pa.bool_(),
            "p": pa.struct({"x": pa.int32()}),
            "tags": pa.list_(pa.int64()),
        }
    )


def make_rows(random: Random, first: int, count: int) -> list[Row]:
    """Numbered in `n`. Each column rises through a few values; nulls and NaNs replace some, or all."""
    columns = {}
    for name, pool in POOLS.items():
        start = random.randrange(len(pool))
        values = [pool[i] for i in sorted(random.choices(range(len(pool))[start : start + 3], k=count))]
        for odd in [None, math.nan] if name == "f" else [None]:
            share = random.choice([0, 0, 0, 0.05, 0.3, 1])
            values = [odd if random.random() < share else value for value in values]
        columns[name] = values
    rows = [{name: values[i] for name, values in columns.items()} | {"n": first + i} for i in range(count)]
    for row in rows:
        row["p"] = None if row["p.x"] is None and random.random() < 0.7 else {"x": row["p.x"]}
        row["tags"] = [row["n"]] * (row["n"] % 3)
    return rows


@dataclass(frozen=True)
class Condition:
    text: str
    judge: Callable[[Row], bool | None]  # None is SQL's unknown.


def literal(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    if isinstance(value, float):
        return f"'{value}'".replace("inf", "Infinity").replace("nan", "NaN")
    return f"'{value}'" if isinstance(value, str | date) else str(value)


def rank(value: Any) -> tuple[bool, Any]:
    """As in Spark, NaN equals itself and is above all."""
    return (True, 0) if isinstance(value, float) and math.isnan(value) else (False, value)


COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def comparison(name: str, symbol: str, value: Any) -> Condition:
    def judge(row: Row) -> bool | None:
        return (
            None if row[name] is None or value is None else COMPARISONS[symbol](rank(row[name]), rank(value))
        )

    return Condition(f"{name} {symbol} {literal(value)}", judge)


def joined(word: str, parts: list[Condition]) -> Condition:
    decisive = word == "OR"

    def judge(row: Row) -> bool | None:
        verdicts = [part.judge(row) for part in parts]
        return decisive if decisive in verdicts else None if None in verdicts else not decisive

    return Condition("(" + f" {word} ".join(part.text for part in parts) + ")", judge)


def negation(of: Condition) -> Condition:
    return Condition(
        f"NOT {of.text}", lambda row: None if (verdict := of.judge(row)) is None else not verdict
    )


def single_test(random: Random) -> Condition:
    name = random.choice(list(POOLS))
    values = [*POOLS[name] * 2, None, *[math.nan] * 3 * (name == "f")]
    kind = random.random()
    if kind < 0.15:
        return Condition(f"{name} IS NULL", lambda row: row[name] is None)
    if kind < 0.3:
        listed = random.choices(values, k=2)
        either = joined("OR", [comparison(name, "=", value) for value in listed])
        return Condition(f"{name} IN ({', '.join(map(literal, listed))})", either.judge)
    if kind < 0.6 and name == "s":
        prefix = random.choice(POOLS[name])[: random.choice([1, 2, 3, 17])]
        return Condition(
            f"s LIKE '{prefix}%'", lambda row: None if row["s"] is None else row["s"].startswith(prefix)
        )
    return comparison(name, random.choice(list(COMPARISONS)), random.choice(values))


def make_condition(random: Random, depth: int = 2) -> Condition:
    if depth == 0 or random.random() < 0.6:
        made = single_test(random)
    else:
        made = joined(
            random.choice(["AND", "AND", "OR"]), [make_condition(random, depth - 1) for _ in range(2)]
        )
    return negation(made) if random.random() < 0.25 else made
