"""workload.py's streams, for tests."""

import random
import subprocess
import sys
from pathlib import Path

from support.paths import ROOT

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
