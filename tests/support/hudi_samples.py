"""What Hudi makes of names and values, and the tables that Spark wrote among the public test files."""

import re
import zipfile
from pathlib import Path
from typing import Any

from support.program import Tarn


def avro_name(name: str) -> str:
    escaped = re.sub(r"[^A-Za-z0-9_]", lambda found: f"_x{ord(found[0]):X}", name)
    return f"_{escaped}" if escaped[:1].isdigit() else escaped or "_x"


def as_stored(value: Any) -> Any:
    """Names as Avro allows them, and wall clocks and instants alike."""
    if isinstance(value, dict):
        return {avro_name(key): as_stored(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_stored(item) for item in value]
    return value.removesuffix("+00:00") if isinstance(value, str) else value


def inherit(tarn: Tarn, shared_data: Path, name: str) -> None:
    """Makes a sample table, such as cow/v6_nonpartitioned, the warehouse's db.t."""
    with zipfile.ZipFile(shared_data / "hudi-tables" / f"{name}.zip") as archive:
        archive.extractall(tarn.warehouse / "db")
    (tarn.warehouse / "db" / name.partition("/")[2]).rename(tarn.warehouse / "db" / "t")
