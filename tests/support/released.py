"""The tables and caches that each release leaves for later ones to open. To add a release's:

PYTHONPATH=tests python3 -m support.released build/tarn
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from support.paths import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
HERE = "/proc/self/cwd"  # Metadata holds absolute paths, and this one is wherever the fixture is unpacked.
ORDERS = ("--decode", "canal", "--partition-by", "month(placed_at)", "--commit-messages", "2")
# Each has a warehouse of its name.
KINDS = {
    "iceberg": ORDERS,
    "iceberg-v3": (*ORDERS, "--set", "format-version=3", "--order-by", "placed_at"),
    "hudi-cow": (*ORDERS, "--format", "hudi"),
    "hudi-mor": (*ORDERS, "--format", "hudi", "--mode", "mor"),
    "both": (*ORDERS, "--format", "both"),
}
# Few keys outgrow the memory, and so are cached, only if they are long.
CACHED = ("--table", "db.t", "--key", "name", "--memory", "64M", "--cache-dir", f"{HERE}/cache")
CACHED_KEYS, PADDING = 4400, "k" * 4000


def ingest(program: Path, folder: Path, kind: str, source: str) -> str:
    command = [
        str(program),
        "ingest",
        "--from",
        source,
        "--warehouse",
        f"{HERE}/{kind}",
        *KINDS.get(kind, CACHED),
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done.stderr


def write_keys(folder: Path, numbers: range, value: int) -> str:
    rows = ({"name": f"{PADDING}{number}", "value": value} for number in numbers)
    (folder / "keys.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "keys.jsonl"


def make(program: Path) -> None:
    version = subprocess.check_output([program, "--version"], encoding="utf-8").split()[1]
    with (
        tempfile.TemporaryDirectory() as name,
        tarfile.open(FIXTURES / f"{version}.tar.xz", "x:xz") as archive,
    ):
        folder = Path(name)
        (folder / "orders.jsonl").write_text((ROOT / "examples/orders.canal.jsonl").read_text() + "no JSON\n")
        for kind in KINDS:
            ingest(program, folder, kind, "orders.jsonl")
        ingest(program, folder, "cached", write_keys(folder, range(CACHED_KEYS), 1))
        for each in ("orders.jsonl", *KINDS, "cached", "cache"):
            archive.add(folder / each, each)


if __name__ == "__main__":
    make(Path(sys.argv[1]).resolve())
