"""One Spark that answers statement by statement, with rows spelled as tarn's jsonl output spells them."""

import base64
import json
import os
import struct
import subprocess
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from support.paths import ROOT
from support.program import Row


class SparkError(Exception):
    pass


def respell(value: Any, kind: Any) -> Any:
    """`value` is from Spark's JSON, with its numbers as Decimal; `kind` is from its schema."""
    if value is None:
        return None
    if isinstance(kind, dict):
        if kind["type"] == "struct":
            return {field["name"]: respell(value[field["name"]], field["type"]) for field in kind["fields"]}
        if kind["type"] == "array":
            return [respell(item, kind["elementType"]) for item in value]
        return {key: respell(item, kind["valueType"]) for key, item in value.items()}
    if kind in ("float", "double") and not isinstance(value, str):
        return float(value) if kind == "double" else struct.unpack("f", struct.pack("f", float(value)))[0]
    if kind.startswith("decimal"):
        return f"{Decimal(value):f}"
    if kind == "timestamp":
        return value.replace("Z", "+00:00")
    return base64.b64decode(value).hex() if kind == "binary" else value


class Spark:
    """A context manager. Mark the test with `pytest.mark.spark`."""

    def __init__(
        self,
        warehouse: Path,
        engine: str = "iceberg",
        uri: str | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """`uri` names a remote warehouse, whose servers `environment` gives: see tests/rig/spark-sql."""
        self.warehouse = warehouse
        self._log = warehouse.with_name("spark.log")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [ROOT / "tests" / "rig" / "spark-sql", engine, uri or warehouse, "--dialogue"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=warehouse.parent,
                env={**os.environ, **(environment or {})},
                encoding="utf-8",
            )

    def __enter__(self) -> "Spark":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def ask(self, statement: str) -> list[Row]:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(statement), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        assert line, self._log.read_text(errors="replace")[-4000:]
        answer = json.loads(line)
        if "error" in answer:
            raise SparkError(f"{statement}\n{answer['error']}")
        return [respell(json.loads(row, parse_float=Decimal), answer["schema"]) for row in answer["rows"]]
