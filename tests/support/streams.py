"""Message streams for tests: workload.py's, and single changes in Canal's and Debezium's words."""

import random
import subprocess
import sys
from pathlib import Path
from typing import Any

from support.paths import ROOT
from support.program import Row

# The flags that each kind of workload needs, when it comes from a file.
WORKLOAD_FLAGS = {
    "log": ["--table", "logs.events"],
    "canal": ["--decode", "canal"],
    "debezium": ["--decode", "debezium", "--key", "id"],
}


def workload(path: Path, kind: str, count: int, seed: int = 1, tables: int = 1) -> Path:
    """Beside `path` it leaves the totals that `totals.differences` compares."""
    script = ROOT / "tests" / "tools" / "workload.py"
    command = [sys.executable, script, kind, count, path, "--seed", seed, "--tables", tables]
    subprocess.run(list(map(str, command)), check=True)
    return path


def spoil(path: Path, count: int, rng: random.Random) -> list[bytes]:
    """Adds bad messages to a workload, and returns them. Its totals stay right."""
    lines = path.read_bytes().splitlines()
    good, bad = list(lines), []
    for _ in range(count):
        model = rng.choice(good)
        mistyped = model
        for field in (b'"ad_type":', b'{"id":'):
            mistyped = mistyped.replace(field, field + b'{"no":"number"},"was":')
        bad.append(rng.choice([model[: len(model) // 2], b"not JSON", b'{"text":"\xff"}', mistyped]))
        lines.insert(rng.randrange(len(lines)), bad[-1])
    path.write_bytes(b"\n".join(lines) + b"\n")
    return bad


def canal(kind: str, *rows: Row, table: str = "t", old: list[Row] | None = None, **more: Any) -> Row:
    """A change to db.t, whose key is id. Columns are bigint where the first row has an int, or else text."""

    def text(row: Row) -> Row:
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


def debezium(op: str, before: Row | None, after: Row | None, table: str = "t") -> Row:
    """A change to db.t, without a schema."""
    return {"before": before, "after": after, "op": op, "source": {"db": "db", "table": table}}
