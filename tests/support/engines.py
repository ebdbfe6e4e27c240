"""Reads tables with engines that share no code with tarn.

But for Spark's, rows come back spelled as tests/cases/README.md says, which is how tarn scan does it.
"""

import json
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import duckdb
import duckdb_extensions
from pyiceberg.table import StaticTable

from cases import plain
from readers import open_hudi, open_iceberg, table_folder
from support.paths import ROOT
from support.program import Row

SPARK_SECONDS = 1800  # The first start downloads Spark.


def unordered(rows: Iterable[Row]) -> list[str]:
    """For comparing rows in any order. As JSON text, because in Python True == 1 == 1.0."""
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def pyiceberg_table(warehouse: Path, name: str) -> StaticTable:
    return open_iceberg(table_folder(warehouse, name))


def pyiceberg_rows(warehouse: Path, name: str) -> list[Row]:
    table = pyiceberg_table(warehouse, name).scan().to_arrow()
    return [plain(row) for row in table.to_pylist(maps_as_pydicts="strict")]


def hudi_rows(warehouse: Path, name: str) -> list[Row]:
    """As hudi-rs reads them, without Hudi's own columns."""
    table = open_hudi(table_folder(warehouse, name))
    table = table.select([column for column in table.column_names if not column.startswith("_hoodie_")])
    return [plain(row) for row in table.to_pylist(maps_as_pydicts="strict")]


@cache
def duckdb_database() -> duckdb.DuckDBPyConnection:
    """One for all tests, as loading the extensions is slow. It caches no file, since tests change them."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for extension in ("avro", "iceberg"):
        duckdb_extensions.import_extension(extension, con=connection)
        connection.load_extension(extension)
    connection.execute("set global enable_external_file_cache = false")
    return connection


def duckdb_connection() -> duckdb.DuckDBPyConnection:
    """In UTC, with the Iceberg extension from its Python package rather than from the network."""
    connection = duckdb_database().cursor()
    connection.execute("set TimeZone = 'UTC'")
    return connection


def duckdb_rows(warehouse: Path, name: str) -> list[Row]:
    with duckdb_connection() as connection:
        connection.execute("select * from iceberg_scan(?)", [str(table_folder(warehouse, name))])
        return [plain(row) for row in connection.to_arrow_table().to_pylist(maps_as_pydicts="strict")]


def spark_sql(warehouse: Path, *statements: str, engine: str = "iceberg") -> list[Row]:
    """The rows of all the statements, in Spark's JSON. Starting is slow: give it many at once.

    Mark the test with `pytest.mark.spark`.
    """
    done = subprocess.run(
        [ROOT / "tests" / "rig" / "spark-sql", engine, warehouse],
        input=";\n".join(statements).encode(),
        capture_output=True,
        cwd=warehouse.parent,
        timeout=SPARK_SECONDS,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-4000:]
    return [json.loads(line) for line in done.stdout.splitlines()]
