"""Write a stream that is unlike workload.py's in one way, and beside it the totals that its tables must have.

Usage: shapes.py wide|nested|text|uuid-keys|hot-keys|many-tables COUNT OUT.jsonl
"""

import json
import random
import sys
import uuid
from collections.abc import Callable, Iterator
from functools import partial

from workload import CITIES, STATUSES, WORDS, YEAR_START, Change, Row, canal, compact, order_changes, write

WIDE_COLUMNS = 200
HOT_ROWS, HOT_UPDATES = 100, 9  # So many updates of those rows follow each other change.
TABLES = 50

Stream = Callable[[random.Random, int, Row], Iterator[str]]


def numbered(
    messages: Callable[[random.Random], Iterator[Row]], rng: random.Random, count: int, totals: Row
) -> Iterator[str]:
    """Every other producer escapes all that is not ASCII, as Python's and PHP's do by default."""
    escaping = json.JSONEncoder(separators=(",", ":")).encode
    totals["logs.events"] = {"rows": count, "seq": count * (count - 1) // 2}
    for n, message in zip(range(count), messages(rng), strict=False):
        yield (escaping if n % 2 else compact)({"seq": n, "ts": YEAR_START * 1000 + n * 3} | message)


def wide(rng: random.Random) -> Iterator[Row]:
    values: list[Callable[[], object]] = [
        lambda: rng.getrandbits(7),
        lambda: rng.getrandbits(31),
        lambda: rng.getrandbits(20) / 100,
        rng.random,
        lambda: rng.random() < 0.5,
        lambda: rng.choice(STATUSES),
        lambda: f"{rng.getrandbits(48):012x}",
        lambda: rng.getrandbits(10) if rng.random() < 0.2 else None,
    ]
    columns = {f"col_{n}": values[n % len(values)] for n in range(WIDE_COLUMNS - 2)}
    while True:
        yield {name: value() for name, value in columns.items()}


def nested(rng: random.Random) -> Iterator[Row]:
    def loose(**members: object) -> Row:
        """Seven in ten of them, in any order."""
        kept = [member for member in members.items() if rng.random() < 0.7]
        rng.shuffle(kept)
        return dict(kept)

    def item() -> Row:
        return loose(
            sku=f"SKU-{rng.randrange(50_000):05}", qty=rng.randint(1, 9), price=rng.getrandbits(14) / 100
        )

    while True:
        yield loose(
            event=rng.choice(STATUSES),
            session=f"{rng.getrandbits(64):016x}",
            user=loose(uid=rng.getrandbits(24), is_new=rng.random() < 0.1, plan=rng.choice(WORDS)),
            device=loose(
                os=rng.choice(["android", "ios", "linux"]),
                version=f"{rng.randint(9, 17)}.{rng.randint(0, 5)}",
                screen=loose(width=rng.choice([360, 390, 1920]), height=rng.choice([800, 844, 1080])),
            ),
            geo=loose(city=rng.choice(CITIES), lat=rng.getrandbits(19) / 1e4, lon=rng.getrandbits(20) / 1e4),
            tags=rng.choices(WORDS, k=rng.randint(1, 4)),
            items=[item() for _ in range(rng.randint(1, 4))],
            duration_ms=rng.getrandbits(12),
        )


def text(rng: random.Random) -> Iterator[Row]:
    """Words of a vocabulary, drawn by Zipf's law. A third are Chinese, and one in ten needs an escape."""

    def word() -> str:
        if rng.random() < 1 / 3:
            return "".join(chr(0x4E00 + rng.randrange(3000)) for _ in range(rng.randint(1, 4))) + "，"
        letters = "".join(rng.choices("etaoinshrdlucmfwyp", k=rng.randint(2, 9)))
        return rng.choice(['"{}" ', "{}\n\t", "C:\\{} "] + ["{} "] * 17).format(letters)

    vocabulary = [word() for _ in range(20_000)]
    drawn = rng.choices(vocabulary, [1 / rank for rank in range(10, 20_010)], k=1 << 20)
    while True:
        yield {"level": rng.choice(STATUSES), "body": "".join(rng.choices(drawn, k=rng.randint(50, 450)))}


def uuid_keys(rng: random.Random, count: int, totals: Row) -> Iterator[str]:
    def keyed(row: Row | None) -> Row | None:
        return row and row | {"sku": str(uuid.uuid5(uuid.NAMESPACE_OID, str(row["id"])))}

    changes = order_changes(rng, count, 1, totals)
    return canal(((table, keyed(before), keyed(after), ms) for table, before, after, ms in changes), "sku")


def hot_keys(rng: random.Random, count: int, totals: Row) -> Iterator[str]:
    def changes() -> Iterator[Change]:
        hot: dict[int, Row] = {}
        ordinary = order_changes(rng, count // (HOT_UPDATES + 1), 1, totals)
        for table, before, after, ms in ordinary:
            yield table, before, after, ms
            for _ in range(HOT_UPDATES):
                key = count + rng.randrange(HOT_ROWS)
                old = hot.get(key)
                row = old or after or before or {}
                hot[key] = row | {"id": key, "rev": row["rev"] + 1, "qty": rng.randint(1, 20)}
                yield table, old, hot[key], ms
        sums = totals["shop.orders"]
        for column in sums:
            sums[column] += sum(1 if column == "rows" else row[column] for row in hot.values())

    return canal(changes())


STREAMS: dict[str, Stream] = {
    "wide": partial(numbered, wide),
    "nested": partial(numbered, nested),
    "text": partial(numbered, text),
    "uuid-keys": uuid_keys,
    "hot-keys": hot_keys,
    "many-tables": lambda rng, count, totals: canal(order_changes(rng, count, TABLES, totals)),
}


def main(kind: str, count: str, path: str) -> None:
    totals: Row = {}
    write(path, STREAMS[kind](random.Random(1), int(count), totals), totals)


if __name__ == "__main__":
    main(*sys.argv[1:])
