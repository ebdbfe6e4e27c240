"""Inputs whose rows or rejects are far larger than their text stay within --memory."""

import pytest

from support.engines import pyiceberg_table
from support.program import write_jsonl
from support.resources import MB, is_sanitized, measure

pytestmark = pytest.mark.optimized

CEILING = 1.1 * 64 * MB


def peak_bytes(tarn, messages, table, threads=2):
    if is_sanitized():
        pytest.skip("the sanitizers take memory of their own")
    source = write_jsonl(tarn.folder / table, messages)
    flags = ["--table", table, "--memory", "64M", "--threads", threads]
    return measure(tarn, "ingest", "--from", source, *flags).peak_bytes


@pytest.mark.parametrize("threads", [2, 64])
def test_wide_rows_that_are_mostly_null(tarn, threads):
    assert peak_bytes(tarn, ({"id": n, f"k{n % 400}": n} for n in range(150_000)), "db.t", threads) < CEILING
    table = pyiceberg_table(tarn.warehouse, "db.t").scan(selected_fields=("id", "k7")).to_arrow()
    assert sorted(table["id"].to_pylist()) == list(range(150_000))
    assert sorted(table["k7"].drop_null().to_pylist()) == list(range(7, 150_000, 400))


def test_many_dead_letters_do_not_burden_other_files(tarn):
    assert peak_bytes(tarn, [{"id": 1}, *["bad"] * 500_000], "db.t") < CEILING
    rejected = pyiceberg_table(tarn.warehouse, "tarn.rejected").scan(selected_fields=("offset",)).to_arrow()
    assert len(set(rejected["offset"].to_pylist())) == rejected.num_rows == 500_000
    assert peak_bytes(tarn, [{"id": 2}], "db.u") < 50 * MB


def test_a_run_that_has_rejected_everything_stops_when_the_memory_is_full(tarn):
    source = write_jsonl(tarn.folder / "in.jsonl", [*["bad"] * 300_000, *[" " * 1000] * 5000, {"id": 1}])
    error = tarn.fails("ingest", "--from", source, "--table", "db.t", "--memory", "64M", "--threads", 1)
    assert "rows were all rejected, so nothing was stored; to read further, give more --memory" in error
    assert not list(tarn.warehouse.rglob("*.parquet"))
