"""Runs tarn sql, and has other engines judge what it did."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path

from support.engines import duckdb_rows, pyiceberg_rows, unordered
from support.program import Row, Tarn


def sql(tarn: Tarn, *statements: str) -> list[Row]:
    """The rows of all the statements."""
    text = tarn.run("sql", "--output", "jsonl", ";\n".join(statements)).stdout
    return [json.loads(line) for line in text.split("\n")[:-1]]


def refusal(tarn: Tarn, statement: str) -> str:
    """The one line of error of a statement that must fail, and leave the warehouse as it was."""
    before = contents(tarn.warehouse)
    process = tarn.start("sql", statement, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, stdout) in ((1, b""), (2, b"")), stderr
    assert stderr.startswith(b"tarn: ") and stderr.count(b"\n") == 1, stderr
    assert contents(tarn.warehouse) == before
    return stderr.decode()


def contents(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def load(tarn: Tarn, table: str, rows: Iterable[Row], *flags: object) -> None:
    """Ingests the rows from a pipe, so that the same ones can be given twice."""
    text = "".join(json.dumps(row) + "\n" for row in rows)
    tarn.run("ingest", "--from", "-", "--table", table, "--on-error", "stop", *flags, stdin=text)


def assert_all_read(tarn: Tarn, table: str, expected: Iterable[Row]) -> None:
    wanted = unordered(expected)
    assert unordered(pyiceberg_rows(tarn.warehouse, table)) == wanted
    assert unordered(duckdb_rows(tarn.warehouse, table)) == wanted
    assert unordered(tarn.scan(table)) == wanted
