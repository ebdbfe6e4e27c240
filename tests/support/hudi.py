"""Flags and looks into the folder of the Hudi table db.t."""

from collections.abc import Iterable
from pathlib import Path

from support.program import Row, Tarn

HUDI = ("--format", "hudi")
WRITE = "hoodie.datasource.write"


def sets(*settings: str) -> list[str]:
    return [f"--set={setting}" for setting in settings]


BUCKET = sets("hoodie.index.type=BUCKET", "hoodie.bucket.index.num.buckets=4")


def by_id(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row["id"])


def folder(tarn: Tarn) -> Path:
    return tarn.warehouse / "db" / "t"


def base_files(tarn: Tarn) -> list[Path]:
    return sorted(path for path in folder(tarn).rglob("*.parquet") if ".hoodie" not in path.parts)


def log_files(tarn: Tarn) -> list[Path]:
    return sorted(path for path in folder(tarn).rglob(".*.log.*[0-9]") if ".hoodie" not in path.parts)


def actions(tarn: Tarn, table: str = "t") -> list[str]:
    """Those of the completed commits, oldest first."""
    timeline = tarn.warehouse / "db" / table / ".hoodie"
    return [
        path.suffix[1:] for path in sorted([*timeline.glob("*commit"), *timeline.glob("timeline/*commit")])
    ]
