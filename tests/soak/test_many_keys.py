"""Tables whose keys do not fit in --memory: what they cost, and how soon a restart commits again."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hudi import HudiTable

from readers import table_folder
from support.engines import duckdb_connection
from support.paths import driver
from support.resources import MB, is_sanitized, measure


def pipe_in(tarn, lines, *flags):
    """Ingests a query's one column of text, which at full size would not fit the disk."""
    reader, writer = os.pipe()

    def feed():
        try:
            options = "format csv, header false, quote '', escape '', delimiter '\t', use_tmp_file false"
            duckdb_connection().execute(f"copy ({lines}) to '/dev/fd/{writer}' ({options})")
        finally:
            os.close(writer)

    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(feed)
        try:
            cost = measure(tarn, "ingest", "--from", "-", "--cache-dir", "cache", *flags, stdin=reader)
        finally:
            os.close(reader)
        feeding.result()
    return cost


def totals(source):
    return duckdb_connection().execute(f"select count(*), sum(id), sum(rev) from {source}").fetchone()


def stored(tarn, name):
    folder = table_folder(tarn.warehouse, name)
    if not (folder / ".hoodie").exists():
        return totals(f"iceberg_scan('{folder}')")
    # hudi-rs would hold all rows in memory. So it only names the files, once they have no logs.
    tarn.run("maintain", name)
    slices = HudiTable(str(folder)).get_file_slices()
    assert not any(piece.log_files_relative_paths() for piece in slices)
    return totals(f"read_parquet({[str(folder / piece.base_file_relative_path()) for piece in slices]})")


def seconds_to_commit(tarn, row, *flags):
    start = time.monotonic()
    run = tarn.start("ingest", "--from", "-", *flags, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    run.stdin.write(json.dumps(row).encode() + b"\n")
    run.stdin.close()
    assert b"committed" in run.stderr.readline()
    seconds = time.monotonic() - start
    run.stderr.read()
    assert run.wait() == 0
    return seconds


HUDI = pytest.param(["--format", "hudi", "--mode", "mor"], marks=pytest.mark.soak, id="hudi-mor")


@pytest.mark.parametrize("form", [pytest.param([], id="iceberg"), HUDI])
def test_a_hundred_million_keys(tarn, scale, form):
    keys, megabytes = (int(100e6 * scale), 512) if scale else (1_000_000, 64)
    updates = keys // 10
    flags = ["--table", "db.t", "--key", "id", "--memory", f"{megabytes}M", *form]
    # Each update's rev is its number, from 1.
    changes = f"select (hash(n) % {keys})::bigint as id, n as rev from range(1, {updates} + 1) t(n)"
    rows = f"select n as id, 0 as rev from range({keys}) t(n) union all {changes}"
    cost = pipe_in(tarn, f"""select '{{"id":' || id || ',"rev":' || rev || '}}' from ({rows})""", *flags)
    cached = sum(path.stat().st_size for path in (tarn.folder / "cache").rglob("*.run"))
    print(f"\n{keys:,} keys and {updates:,} updates: {cost.peak_bytes / MB:.0f} of {megabytes} MiB,", end=" ")
    print(f"{cost.cpu_seconds:.1f} CPU seconds, {cached / MB:.0f} MiB of cache")

    warm = seconds_to_commit(tarn, {"id": 0, "rev": -1}, *flags, "--cache-dir", "cache")
    shutil.rmtree(tarn.folder / "cache")
    cold = seconds_to_commit(tarn, {"id": 1, "rev": -1}, *flags, "--cache-dir", "cache")
    print(f"a restart commits after {warm:.2f} s, and without the cache after {cold:.2f} s")

    _, _, revs = totals(f"(select id, max(rev) as rev from ({changes}) where id > 1 group by id)")
    assert stored(tarn, "db.t") == (keys, keys * (keys - 1) // 2, revs - 2)
    assert cached > 0
    assert is_sanitized() or cost.peak_bytes <= 1.1 * megabytes * MB
    assert scale < 1 or warm <= cold / 10


def test_ten_times_the_benchmark(tarn, scale):
    small, megabytes = (int(4e6 * scale), 512) if scale else (5_000, 64)
    flags = ["--from", "-", "--decode", "canal", "--memory", f"{megabytes}M", "--cache-dir", "cache"]
    costs = []
    for count in (small, 10 * small):
        # Both come through a pipe, since the larger would take 33 GB of disk.
        command = [driver("base", "orders"), str(count)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as orders:
            cost = measure(tarn, "ingest", *flags, stdin=orders.stdout.fileno())
            expected = tuple(map(int, orders.stderr.read().split()))
        costs.append(cost.cpu_seconds / count)
        print(f"\n{count:,} messages: {costs[-1] * 1e9:.0f} ns each, {cost.peak_bytes / MB:.0f} MiB", end="")
        assert stored(tarn, "shop.orders") == expected
        assert is_sanitized() or cost.peak_bytes <= 1.1 * megabytes * MB
        shutil.rmtree(tarn.warehouse)
    print(f"\n{costs[1] / costs[0]:.2f} times the CPU per message; the target is at most 1.5")
