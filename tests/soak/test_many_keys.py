"""Tables whose keys do not fit in --memory: what they cost, and how soon a restart commits again."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import workload
from readers import table_folder
from support.engines import duckdb_connection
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
    return totals(f"iceberg_scan('{table_folder(tarn.warehouse, name)}')")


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


def test_a_hundred_million_keys(tarn, scale):
    keys, megabytes = (int(100e6 * scale), 512) if scale else (1_000_000, 64)
    updates = keys // 10
    flags = ["--table", "db.t", "--key", "id", "--memory", f"{megabytes}M"]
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


def order_changes(count):
    """Of each 20 messages, 14 insert, 5 update and 1 deletes a uniformly chosen earlier order."""
    return f"""select n + 1 as rev, if(n % 20 < 14, 'INSERT', if(n % 20 < 19, 'UPDATE', 'DELETE')) as kind,
        if(n % 20 < 14, n // 20 * 14 + n % 20, (hash(n) % (n // 20 * 14 + 14))::bigint) as id
        from range({count}) t(n)"""


def as_canal(changes, count):
    """The benchmark's messages, which Python would take too long to write."""

    def pick(words, salt):
        return f"{words}[1 + (hash(id, {salt}) % {len(words)})::int]"

    def time_of(number):
        seconds = f"{workload.YEAR_START} + {number} * {workload.YEAR_SECONDS} // {count}"
        return f"make_timestamp(({seconds}) * 1000000)"

    values = {
        "id": "id",
        "rev": "rev",
        "user_id": "hash(id, 1) % 1000000",
        "sku": "'SKU-', 10000 + hash(id, 2) % 50000",
        "qty": "1 + hash(rev) % 20",
        "amount": "hash(id, 3) % 9000, '.', 10 + hash(id, 4) % 90",
        "weight": "hash(id, 5) % 40, '.', hash(id, 6) % 1000",
        "status": f"if(kind = 'INSERT', 'new', {pick(workload.STATUSES, 'rev')})",
        "city": pick(workload.CITIES, 7),
        "note": ", ' ', ".join(pick(workload.WORDS, salt) for salt in range(8, 11)),
        "create_time": time_of("(id * 20 // 14)"),
        "modify_time": time_of("rev"),
    }
    row = ",".join(f""""{name}":"', {value}, '\"""" for name, value in values.items())
    mysql, jdbc = (workload.compact({column[0]: column[i] for column in workload.COLUMNS}) for i in (1, 2))
    return f"""select concat('{{"data":[{{{row}}}],"database":"shop","es":', 1704067200000 + rev,
        ',"id":', rev, ',"isDdl":false,"mysqlType":{mysql},"old":',
        if(kind = 'UPDATE', '[{{"rev":"0","qty":"0"}}]', 'null'),
        ',"pkNames":["id"],"sql":"","sqlType":{jdbc},"table":"orders","ts":', 1704067200140 + rev,
        ',"type":"', kind, '"}}') from ({changes})"""


def test_ten_times_the_benchmark(tarn, scale):
    small, megabytes = (int(4e6 * scale), 512) if scale else (20_000, 64)
    costs = []
    for count in (small, 10 * small):
        changes = order_changes(count)
        cost = pipe_in(tarn, as_canal(changes, count), "--decode", "canal", "--memory", f"{megabytes}M")
        costs.append(cost.cpu_seconds / count)
        print(f"\n{count:,} messages: {costs[-1] * 1e9:.0f} ns each, {cost.peak_bytes / MB:.0f} MiB", end="")
        last = f"select id, max(rev) as rev from ({changes}) group by id"
        assert stored(tarn, "shop.orders") == totals(f"({last}) where rev % 20 > 0")
        assert is_sanitized() or cost.peak_bytes <= 1.1 * megabytes * MB
        shutil.rmtree(tarn.warehouse)
    print(f"\n{costs[1] / costs[0]:.2f} times the CPU per message")
    assert scale < 1 or costs[1] <= 1.5 * costs[0]
