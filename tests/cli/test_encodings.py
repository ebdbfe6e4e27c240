"""Which tables get delta encodings, and that their readers take them."""

import pyarrow.parquet as pq
import pytest

from support.engines import duckdb_rows, hudi_rows, pyiceberg_rows, spark_sql, unordered

KEYED = ("--table", "db.t", "--key", "id")
ROWS = [{"id": n * n, "name": f"customer-{n}"} for n in range(20_000)]
DELTAS = {"DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY"}


def newest_encodings(tarn):
    newest = max((tarn.warehouse / "db" / "t").rglob("*.parquet"), key=lambda path: path.stat().st_mtime_ns)
    groups = pq.read_metadata(newest).to_dict()["row_groups"]
    return {name for group in groups for column in group["columns"] for name in column["encodings"]}


@pytest.mark.parametrize(
    ("flags", "has_deltas", "readers"),
    [
        ((), False, [pyiceberg_rows]),
        (("--set", "tarn.encodings=delta"), True, [pyiceberg_rows, duckdb_rows]),
        (("--format", "hudi"), True, [hudi_rows]),
        (("--format", "hudi", "--set", "tarn.encodings=plain"), False, [hudi_rows]),
        (("--format", "both"), False, [hudi_rows, pyiceberg_rows]),
    ],
)
def test_only_hudi_has_them_by_default(tarn, flags, has_deltas, readers):
    tarn.ingest(ROWS, *KEYED, *flags)
    assert newest_encodings(tarn) & DELTAS == (DELTAS if has_deltas else set())
    for read in readers:
        assert unordered(read(tarn.warehouse, "db.t")) == unordered(ROWS)


@pytest.mark.spark
@pytest.mark.soak
@pytest.mark.parametrize("engine", ["iceberg", "hudi", "hudi-0.15"])
def test_spark_reads_them(tarn, engine):
    tarn.ingest(ROWS, *KEYED, "--format", engine.partition("-")[0], "--set", "tarn.encodings=delta")
    query = f"SELECT id, name FROM {'lake.' if engine == 'iceberg' else ''}db.t"
    assert unordered(spark_sql(tarn.warehouse, query, engine=engine)) == unordered(ROWS)


def test_a_file_that_is_written_again_keeps_none_once_they_are_off(tarn):
    more = {"id": -1, "name": "one more"}
    tarn.ingest(ROWS, *KEYED, "--format", "hudi")
    settings = ("--set", "tarn.encodings=plain", "--set", "hoodie.parquet.small.file.limit=9999999")
    tarn.ingest([*ROWS, more], *KEYED, "--format", "hudi", *settings)
    assert not newest_encodings(tarn) & DELTAS
    assert unordered(hudi_rows(tarn.warehouse, "db.t")) == unordered([*ROWS, more])


@pytest.mark.parametrize("table_format", ["iceberg", "hudi"])
def test_another_value_is_refused(tarn, table_format):
    flags = ("--format", table_format, "--set", "tarn.encodings=v2")
    error = tarn.fails("ingest", "--from", "-", *KEYED, *flags, status=2)
    assert 'tarn.encodings cannot be "v2"; it takes plain' in error
