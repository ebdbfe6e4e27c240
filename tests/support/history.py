"""An Iceberg table's history and files, as PyIceberg sees them."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from readers import open_iceberg
from support.engines import duckdb_connection
from support.program import Tarn

DAY_SECONDS = 86400


def _change(op: str, key: int, version: int) -> dict[str, Any]:
    row = {"id": key, "v": version}
    return {
        "op": op,
        "before": row,
        "after": None if op == "d" else row,
        "source": {"db": "db", "table": "t"},
    }


# Changes to db.t that end with the right rows only if its positions and its remembered deletes have lasted.
LATE_FLAGS = ["--decode", "debezium", "--key", "id", "--order-by", "v", "--commit-messages", 2]
DELETES = [_change("c", 100, 1), *(_change(op, n, 5) for n in range(12) for op in "cd")]
LATE_UPDATES = [*(_change("u", n, 4) for n in range(12)), _change("u", 3, 6)]
AFTER_LATE_UPDATES = [{"id": 100, "v": 1}, {"id": 3, "v": 6}]


def maintain(tarn: Tarn, table: object, *flags: object) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(tarn.run("maintain", table, "--json", *flags).stdout)
    return report


def named_files(folder: Path) -> set[str]:
    """The names of the manifest lists, manifests and live files of all snapshots."""
    table = open_iceberg(folder)
    manifests = {m.manifest_path: m for s in table.snapshots() for m in s.manifests(table.io)}
    paths = [*manifests, *(snapshot.manifest_list for snapshot in table.snapshots())]
    for manifest in manifests.values():
        paths += [entry.data_file.file_path for entry in manifest.fetch_manifest_entry(table.io)]
    return {Path(path).name for path in paths}


def stored_files(folder: Path) -> set[str]:
    files = [*folder.glob("metadata/*.avro"), *folder.glob("data/**/*")]
    return {path.name for path in files if path.is_file()}


def ids_by_snapshot(folder: Path, step: int = 1) -> dict[int, list[int]]:
    """The column `id` in each `step`th snapshot, on which PyIceberg and DuckDB must agree."""
    table, found = open_iceberg(folder), {}
    with duckdb_connection() as duckdb:
        for number in (snapshot.snapshot_id for snapshot in table.snapshots()[::step]):
            found[number] = sorted(table.scan(snapshot_id=number).to_arrow()["id"].to_pylist())
            query = f"select id from iceberg_scan(?, snapshot_from_id = {number}) order by id"
            assert [row[0] for row in duckdb.execute(query, [str(folder)]).fetchall()] == found[number]
    return found


def edit_metadata(folder: Path, edit: Callable[[dict[str, Any]], object]) -> None:
    """Commits a change of the metadata, as another engine would."""
    hint = folder / "metadata/version-hint.text"
    version = int(hint.read_text())
    current = folder / f"metadata/v{version}.metadata.json"
    metadata = json.loads(current.read_text())
    metadata["metadata-log"].append(
        {"timestamp-ms": metadata["last-updated-ms"], "metadata-file": str(current)}
    )
    edit(metadata)
    (folder / f"metadata/v{version + 1}.metadata.json").write_text(json.dumps(metadata))
    hint.write_text(str(version + 1))


def age_files(folder: Path, days: float) -> None:
    """Makes all that is in the folder so much older."""
    for path in folder.rglob("*"):
        then = min(path.lstat().st_mtime, time.time()) - days * DAY_SECONDS
        os.utime(path, (then, then), follow_symlinks=False)
