"""10,000 commits of upserts: what a table holds, and what a commit costs, must stop growing."""

import json
import math
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from readers import open_hudi
from support.engines import duckdb_connection, pyiceberg_table
from support.program import Tarn

STAGES = 10
READ_VERSIONS = 16
HUDI_RS = "hudi-rs:"  # Before a folder, in place of a relation.
TOTALS = "count(*), sum(id), sum(rev), sum(amount), sum(hash(note) >> 24), count(distinct city)"


@dataclass(frozen=True)
class Format:
    flags: tuple[str, ...]
    metadata_bytes: Callable[[Path], int]  # What a reader of the table's newest version must go through.
    # Relations that give DuckDB the table in a warehouse: its last versions, ending with the newest.
    relations: Callable[[duckdb.DuckDBPyConnection, Path], list[str]]
    amplification: Callable[[Path, int], float]  # Rows written for each of so many that were committed.
    keys: int = 2_000_000
    per_commit: int = 1000
    most_read_ratio: float = 1.5


def iceberg_metadata_bytes(warehouse: Path) -> int:
    table = pyiceberg_table(warehouse, "db.t")
    snapshot = table.current_snapshot()
    assert snapshot
    listed = sum(manifest.manifest_length for manifest in snapshot.manifests(table.io))
    return listed + sum(
        Path(path).stat().st_size for path in (table.metadata_location, snapshot.manifest_list)
    )


def iceberg_relations(_: duckdb.DuckDBPyConnection, warehouse: Path) -> list[str]:
    snapshots = sorted(pyiceberg_table(warehouse, "db.t").snapshots(), key=lambda s: s.sequence_number or 0)
    return [
        f"iceberg_scan('{warehouse}/db/t', snapshot_from_id = {snapshot.snapshot_id})"
        for snapshot in snapshots[::-11][:READ_VERSIONS][::-1]
    ]


def iceberg_amplification(warehouse: Path, rows: int) -> float:
    """A replaced file stays for an hour, so these are all that were written."""
    files = (path for path in warehouse.glob("db/t/**/*.parquet") if "tarn" not in path.parent.name)
    return sum(pq.read_metadata(path).num_rows for path in files if "-deletes" not in path.name) / rows


def hudi_metadata_bytes(warehouse: Path) -> int:
    """The timeline, tarn's state files and a mirror's metadata. Some go while they are counted."""
    total = 0
    for pattern in (".hoodie/*.*", ".hoodie/tarn/*.*", "metadata/*"):
        for path in warehouse.glob(f"db/t/{pattern}"):
            with suppress(FileNotFoundError):
                total += path.stat().st_size
    return total


def hudi_relations(_: duckdb.DuckDBPyConnection, warehouse: Path) -> list[str]:
    return [f"{HUDI_RS}{warehouse}/db/t"]


def hudi_amplification(warehouse: Path, _: int) -> float:
    """Over the commits that are still on the timeline."""
    commits = [json.loads(path.read_text()) for path in warehouse.glob("db/t/.hoodie/*commit")]
    stats = [stat for commit in commits for part in commit["partitionToWriteStats"].values() for stat in part]
    own = [commit for commit in commits if commit["operationType"] != "CLUSTER"]
    own_stats = (stat for commit in own for part in commit["partitionToWriteStats"].values() for stat in part)
    return sum(s["numWrites"] for s in stats) / sum(s["numInserts"] + s["numUpdateWrites"] for s in own_stats)


HUDI = (hudi_metadata_bytes, hudi_relations, hudi_amplification)
FORMATS = {
    "iceberg": Format((), iceberg_metadata_bytes, iceberg_relations, iceberg_amplification),
    # With updates to any key, each copy-on-write commit writes the whole table, so these are small.
    # The ratio is only reported: hudi-rs lists the files of all retained commits, and merges logs by key.
    "hudi-cow": Format(("--format", "hudi"), *HUDI, 10_000, 100, most_read_ratio=math.inf),
    "hudi-mor": Format(("--format", "hudi", "--mode", "mor"), *HUDI, 100_000, 200, most_read_ratio=math.inf),
}


def write_changes(path: Path, keys: int, commits: int, per_commit: int) -> None:
    """Every key once, and then updates: half to a hot hundredth of the keys, and half to any."""
    count = commits * per_commit
    duckdb.execute(
        f"""COPY (SELECT id, n AS rev, (hash(n, 1) % 100000)::BIGINT AS amount, 'city ' || id % 300 AS city,
                         md5(n::TEXT) AS note
                  FROM (SELECT n, (CASE WHEN n < {keys} THEN n
                                        WHEN n % 2 = 0 THEN hash(n) % {keys // 100}
                                        ELSE hash(n) % {keys} END)::BIGINT AS id
                        FROM range({count}) AS t(n) ORDER BY n))
            TO '{path}' (FORMAT json)"""
    )


@dataclass(frozen=True)
class Stage:
    files: int
    metadata_bytes: int
    commit_ms: float
    resident_bytes: int


def watch_ingest(tarn: Tarn, form: Format, commits: int, *flags: object) -> tuple[list[Stage], int]:
    """The table after each tenth of the commits, and the number of rows that they wrote."""
    process = tarn.start(
        "ingest", "--table", "db.t", "--key", "id", *form.flags, *flags, stderr=subprocess.PIPE
    )
    assert process.stderr
    stages: list[Stage] = []
    times: list[float] = []
    rows = 0
    for line in map(bytes.decode, process.stderr):
        assert "warning" not in line
        if not line.startswith("committed"):
            continue
        times.append(time.perf_counter())
        rows += int(line.split()[2].replace(",", ""))
        if len(times) == commits // STAGES:
            [status] = json.loads(tarn.run("status", "--json").stdout)["tables"]
            stages.append(
                Stage(
                    status["files"] + status["change_files"],
                    form.metadata_bytes(tarn.warehouse),
                    statistics.median(b - a for a, b in pairwise(times)) * 1000,
                    int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096,
                )
            )
            times.clear()
    assert process.wait() == 0
    return stages, rows


def totals(connection: duckdb.DuckDBPyConnection, relation: str) -> list[tuple[int, ...]]:
    if relation.startswith(HUDI_RS):
        connection.register("hudi_rows", open_hudi(Path(relation.removeprefix(HUDI_RS))))
        relation = "hudi_rows"
    return connection.execute(f"SELECT {TOTALS} FROM {relation}").fetchall()


def read_seconds(connection: duckdb.DuckDBPyConnection, relation: str) -> float:
    def once() -> float:
        started = time.perf_counter()
        totals(connection, relation)
        return time.perf_counter() - started

    return min(once() for _ in range(3))


@pytest.mark.parametrize("name", FORMATS)
def test_many_commits(tarn: Tarn, scale: float, name: str) -> None:
    form = FORMATS[name]
    keys, commits, per_commit = (
        (int(form.keys * scale), int(10_000 * scale), form.per_commit) if scale else (2000, 150, 100)
    )
    changes, latest = tarn.folder / "changes.jsonl", tarn.folder / "latest.jsonl"
    write_changes(changes, keys, commits, per_commit)
    stages, rows = watch_ingest(tarn, form, commits, "--from", changes, "--commit-messages", per_commit)

    with duckdb_connection() as connection:
        newest = f"(FROM '{changes}' WHERE rev IN (SELECT max(rev) FROM '{changes}' GROUP BY id))"
        connection.execute(f"COPY {newest} TO '{latest}' (FORMAT json)")
        fresh = tarn.folder / "fresh"
        tarn.run(
            "ingest", "--from", latest, "--table", "db.t", "--key", "id", "--warehouse", fresh, *form.flags
        )
        relations = form.relations(connection, tarn.warehouse)
        wanted = connection.execute(f"SELECT {TOTALS} FROM '{latest}'").fetchall()
        assert totals(connection, relations[-1]) == wanted
        fresh_s = read_seconds(connection, form.relations(connection, fresh)[-1])
        ratios = [
            read_seconds(connection, relation) / fresh_s for relation in relations[0 if scale else -1 :]
        ]
    changes.unlink()

    print(f"\n{name}: {commits:,} commits of {per_commit:,} upserts to {keys:,} keys")
    print("commits  live files  metadata  commit time  memory")
    for number, at in enumerate(stages, 1):
        print(
            f"{number * commits // STAGES:7,} {at.files:11} {at.metadata_bytes / 1e3:6.0f} kB "
            f"{at.commit_ms:9.1f} ms {at.resident_bytes / 1e6:4.0f} MB"
        )
    print(f"rows written for each that was committed: {form.amplification(tarn.warehouse, rows):.2f}")
    print(
        f"Reads against a fresh copy ({fresh_s * 1000:.0f} ms): {ratios[-1]:.2f} times at the end; "
        f"over the last versions {statistics.median(ratios):.2f} as the median and {max(ratios):.2f} at most"
    )

    assert stages[-1].files < (100 if scale else commits / 2)
    if scale >= 1:
        earlier, later = stages[3:6], stages[-3:]
        assert min(s.files for s in later) <= 1.5 * max(s.files for s in earlier)
        assert min(s.metadata_bytes for s in later) <= 1.2 * max(s.metadata_bytes for s in earlier)
        assert min(s.commit_ms for s in later) <= 1.2 * max(s.commit_ms for s in earlier)
        assert max(ratios[-1], statistics.median(ratios)) <= form.most_read_ratio
