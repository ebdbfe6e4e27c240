"""Debezium's messages with transaction metadata, as it spells them for Postgres."""

from collections.abc import Iterable

from pyiceberg.table import StaticTable

from support.messages import Message


def marker(status: str, number: int) -> Message:
    time_ms = 1_700_000_000_000 + number
    return {"status": status, "id": f"{number + 1}:{len(status)}", "event_count": None, "ts_ms": time_ms}


def transaction(number: int, keys: Iterable[int], padding: int = 0) -> list[Message]:
    """Inserts into db.t between their markers."""
    rows = [
        {
            "after": {"id": key, "v": "x" * padding},
            "source": {"ts_ms": 1_700_000_000_000 + number, "db": "db", "table": "t", "lsn": key + 1},
            "transaction": {"id": f"{number + 1}:{key}", "total_order": order},
            "op": "c",
        }
        for order, key in enumerate(keys, 1)
    ]
    return [marker("BEGIN", number), *rows, marker("END", number)]


def committed_counts(table: StaticTable) -> list[int]:
    """How many rows a reader has seen, commit by commit."""
    return sorted({table.scan(snapshot_id=each.snapshot_id).count() for each in table.snapshots()})
