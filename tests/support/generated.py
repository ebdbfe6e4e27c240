"""Files for tarn generate, and what its built-in streams mean, worked out without tarn."""

import base64
import json
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

from support.program import Row

Change = tuple[Row | None, Row | None]  # Before and after.


def simulation(folder: Path, *workflows: Any, producers: Any = None, **entry: Any) -> Path:
    """Writes conf/simulation.json, and conf/flow0.json and so on. A str is written as it is."""
    conf = folder / "conf"
    conf.mkdir(exist_ok=True)
    entries = []
    for number, workflow in enumerate(workflows):
        name = f"flow{number}.json"
        (conf / name).write_text(workflow if isinstance(workflow, str) else json.dumps(workflow))
        entries.append({"workflowName": "test", "workflowFilename": name, **entry})
    producers = [{"type": "logger"}] if producers is None else producers
    path = conf / "simulation.json"
    path.write_text(json.dumps({"workflows": entries, "producers": producers}))
    return path


def endless(template: Any, **settings: Any) -> Row:
    return {"repeatWorkflow": True, "steps": [{"config": [template]}], **settings}


def _typed(row: Row, amount: Decimal) -> Row:
    """As support.engines spells a table's row."""
    whole = {column: int(row[column]) for column in ("id", "rev", "user_id", "qty")}
    times = {c: f"{row[c][:10]}T{row[c][11:19]}.000000+00:00" for c in ("create_time", "modify_time")}
    return row | whole | times | {"amount": f"{amount:.2f}", "weight": float(row["weight"])}


def canal_change(message: Row) -> Change:
    (data,) = message["data"]
    row = _typed(data, Decimal(data["amount"]))
    if message["type"] == "UPDATE":
        old = data | message["old"][0]
        return _typed(old, Decimal(old["amount"])), row
    return {"INSERT": (None, row), "DELETE": (row, None)}[message["type"]]


def debezium_change(message: Row) -> Change:
    def image(row: Row | None) -> Row | None:
        if row is None:
            return None
        cents = int.from_bytes(base64.b64decode(row["amount"], validate=True), "big", signed=True)
        return _typed(row, Decimal(cents) / 100)

    payload = message["payload"]
    before, after = image(payload["before"]), image(payload["after"])
    assert payload["op"] == ("u" if before and after else "c" if after else "d")
    return before, after


CHANGE_OF = {"canal": canal_change, "debezium": debezium_change}


def replay(changes: Iterable[Change]) -> list[Row]:
    """The rows that remain. Each change must start from the row as it then is."""
    live: dict[int, Row] = {}
    for before, after in changes:
        if before:
            assert live.pop(before["id"]) == before
        if after:
            assert after["id"] not in live
            live[after["id"]] = after
    return list(live.values())
