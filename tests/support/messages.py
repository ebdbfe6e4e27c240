"""Builds messages in each dialect: inserts into TABLE, to try types, and changes to db.t, to try keys."""

import base64
import json
from typing import Any

TABLE = "shop.things"
Message = dict[str, Any]


class Raw(str):
    """JSON text that goes into a message as it is, for numbers that Python would respell."""


def spell(value: Any) -> str:
    if isinstance(value, Raw):
        return value
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(name)}:{spell(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(spell, value)) + "]"
    return json.dumps(value)


def canal(row: Message, types: dict[str, str] | None = None, **more: Any) -> str:
    envelope = {"data": [row], "database": "shop", "isDdl": False, "mysqlType": types, "table": "things"}
    return spell({**envelope, "type": "INSERT", **more})


def maxwell(row: Message) -> str:
    return spell({"database": "shop", "table": "things", "type": "insert", "ts": 1, "data": row})


def debezium(row: Message, fields: dict[str, Message] | None = None, connector: str = "mysql") -> str:
    """With a schema if `fields` describes the columns."""
    source = {"connector": connector, "db": "shop", "table": "things"}
    payload = {"before": None, "after": row, "source": source, "op": "c"}
    if fields is None:
        return spell(payload)
    parts = [
        {**connect_struct(**fields), "field": "after"},
        {**connect_struct(), "name": f"io.debezium.connector.{connector}.Source", "field": "source"},
    ]
    return spell({"schema": {"type": "struct", "fields": parts}, "payload": payload})


def canal_change(
    kind: str, *rows: Message, table: str = "t", old: list[Message] | None = None, **more: Any
) -> Message:
    """A change to db.t, whose key is id. Columns are bigint where the first row has an int, or else text."""

    def text(row: Message) -> Message:
        return {name: None if value is None else str(value) for name, value in row.items()}

    types = {k: "bigint" if isinstance(v, int) else "varchar(99)" for k, v in (rows or [{}])[0].items()}
    return {
        "database": "db",
        "table": table,
        "type": kind,
        "isDdl": not rows,
        "pkNames": ["id"],
        "mysqlType": types,
        "data": [text(row) for row in rows] or None,
        "old": old and [text(row) for row in old],
        **more,
    }


def debezium_change(op: str, before: Message | None, after: Message | None, table: str = "t") -> Message:
    """A change to db.t, without a schema."""
    return {"before": before, "after": after, "op": op, "source": {"db": "db", "table": table}}


def connect(base: str, name: str | None = None, **parameters: object) -> Message:
    """A field of a Connect schema. `name` is one of Debezium's, without the prefix that they share."""
    field: Message = {"type": base, "optional": True}
    if name:
        field["name"] = name if name.startswith("org.") else f"io.debezium.{name}"
    if parameters:
        field["parameters"] = {key: str(value) for key, value in parameters.items()}
    return field


def connect_struct(**fields: Message) -> Message:
    return {"type": "struct", "fields": [{**field, "field": name} for name, field in fields.items()]}


def connect_decimal(precision: int | None, scale: int) -> Message:
    more = {} if precision is None else {"connect.decimal.precision": precision}
    return connect("bytes", "org.apache.kafka.connect.data.Decimal", scale=scale, **more)


def in_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def unscaled(number: int) -> str:
    """A decimal's digits as Connect sends them."""
    size = (number if number >= 0 else ~number).bit_length() // 8 + 1
    return in_base64(number.to_bytes(size, "big", signed=True))
