"""Inputs whose rows or rejects are far larger than their text stay near --memory."""

import subprocess

import pytest

from support.engines import pyiceberg_table
from support.paths import TARN
from support.program import write_jsonl

MB = 1 << 20


def peak_bytes(tarn, messages, table):
    if b"__asan_init" in TARN.read_bytes():
        pytest.skip("the sanitizers take memory of their own")
    source = write_jsonl(tarn.folder / table, messages)
    flags = ["--table", table, "--memory", "64M", "--threads", 2]
    # A child's peak starts at its parent's size, so a small program stands between.
    command = ["time", "--format", "%M", TARN, "ingest", "--from", source, *flags]
    done = subprocess.run(list(map(str, command)), cwd=tarn.folder, capture_output=True, check=True)
    return int(done.stderr.splitlines()[-1]) * 1024


def test_wide_rows_that_are_mostly_null(tarn):
    assert peak_bytes(tarn, ({"id": n, f"k{n % 400}": n} for n in range(150_000)), "db.t") < 100 * MB
    table = pyiceberg_table(tarn.warehouse, "db.t").scan(selected_fields=("id", "k7")).to_arrow()
    assert sorted(table["id"].to_pylist()) == list(range(150_000))
    assert sorted(table["k7"].drop_null().to_pylist()) == list(range(7, 150_000, 400))


def test_many_dead_letters_do_not_burden_other_files(tarn):
    assert peak_bytes(tarn, [{"id": 1}, *["bad"] * 500_000], "db.t") < 150 * MB
    assert peak_bytes(tarn, [{"id": 2}], "db.u") < 50 * MB
