"""A backlog over thousands of partitions or hundreds of tables stays within --memory, and gives few files."""

import json
import random
from collections import Counter

import pytest

import workload
from readers import open_hudi, table_folder
from support.engines import duckdb_connection
from support.resources import MB, is_sanitized, measure

FORMATS = ["iceberg", "hudi"]


def ingest_within(tarn, megabytes, what, *flags):
    cost = measure(tarn, "ingest", "--memory", f"{megabytes}M", "--commit-interval", "1h", *flags)
    print(f"\n{what}: {cost.peak_bytes / MB:.0f} of {megabytes} MiB, {cost.cpu_seconds:.1f} CPU seconds")
    assert is_sanitized() or cost.peak_bytes <= 1.1 * megabytes * MB


def files_per_folder(folder):
    return Counter(path.parent for path in folder.rglob("*.parquet") if "delete" not in path.name)


def query(folder, expressions):
    with duckdb_connection() as connection:
        relation = f"iceberg_scan('{folder}')"
        if (folder / ".hoodie").exists():
            connection.register(relation := "hudi_rows", open_hudi(folder))
        return connection.execute(f"select {expressions} from {relation}").fetchone()


@pytest.mark.parametrize("key", [[], ["--key", "id"]], ids=["appends", "upserts"])
@pytest.mark.parametrize("table_format", FORMATS)
def test_thousands_of_partitions_in_one_batch(tarn, scale, table_format, key):
    count, partitions, megabytes = (int(6e6 * scale), 5000, 512) if scale else (300_000, 420, 64)
    # With a key, the last tenth of the messages update earlier rows.
    ids = count * 9 // 10 if key else count
    duckdb_connection().execute(f"""copy (
        select n % {ids} as id, n as rev, (hash(n % {ids}) % {partitions})::int as shop, md5(n::text) as tag,
            if(n % 7 = 0, null, repeat('note ', n % 20)) as note, [n, 1] as pair
        from range({count}) t(n)) to '{tarn.folder}/in.jsonl' (format json)""")
    flags = ["--from", "in.jsonl", "--table", "db.t", "--partition-by", "shop", "--format", table_format]
    ingest_within(tarn, megabytes, f"{partitions} partitions, {table_format} {' '.join(key)}", *flags, *key)
    (tarn.folder / "in.jsonl").unlink()

    folder = table_folder(tarn.warehouse, "db.t")
    files = files_per_folder(folder)
    [status] = json.loads(tarn.run("status", "--json").stdout)["tables"]
    print(f"{files.total()} files in {status['snapshots']} commits")
    # More new keys than the index's share holds make the table commit early.
    assert len(files) == partitions and max(files.values()) <= (status["snapshots"] if key and scale else 1)
    totals = "count(*), count(distinct id), sum(rev), count_if(pair[1] = rev), count(note)"
    kept = f"select sum(n), count_if(n % 7 > 0) from range({count - ids}, {count}) t(n)"
    revs, notes = duckdb_connection().execute(kept).fetchone()
    assert query(folder, totals) == (ids, ids, revs, ids, notes)


@pytest.mark.parametrize("table_format", FORMATS)
def test_hundreds_of_tables_in_one_topic(tarn, broker, scale, table_format):
    count, tables, megabytes = (int(2e6 * scale), 500, 512) if scale else (12_000, 40, 64)
    totals, topic = {}, f"backlog-{table_format}"
    changes = workload.order_changes(random.Random(1), count, tables, totals)
    broker.create_topic(topic)
    broker.produce(topic, ((None, message.encode()) for message in workload.canal(changes)))
    flags = ["--from", broker.url(topic), "--until-end", "--decode", "canal", "--format", table_format]
    ingest_within(tarn, megabytes, f"{tables} tables, {table_format}", *flags)
    broker.delete_topic(topic)

    assert len(totals) == tables
    for name, expected in totals.items():
        folder = table_folder(tarn.warehouse, name)
        assert files_per_folder(folder).total() == 1
        assert query(folder, "count(*), sum(rev)") == (expected["rows"], expected["rev"]), name
