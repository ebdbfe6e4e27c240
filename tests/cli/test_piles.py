"""Rows that are set aside for lack of memory reach their table, whether or not there is a folder for them."""

import pytest

from readers import read_columns, table_folder


@pytest.mark.parametrize("folder", ["cache", "a-file/cache"])
@pytest.mark.parametrize("table_format", ["iceberg", "hudi"])
def test_no_row_is_lost(tarn, table_format, folder):
    (tarn.folder / "a-file").touch()
    rows = ({"id": n, "shop": n % 100, "text": f"{n:01000}"} for n in range(20_000))
    flags = ["--table", "db.t", "--partition-by", "shop", "--format", table_format]
    tarn.ingest(rows, *flags, "--memory", "64M", "--cache-dir", folder)
    assert (tarn.folder / folder).is_dir() == (folder == "cache")
    stored = read_columns(table_folder(tarn.warehouse, "db.t"), ("id", "text")).sort_by("id")
    assert stored["text"].to_pylist() == [f"{n:01000}" for n in range(20_000)]
