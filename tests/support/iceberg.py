"""Works on an Iceberg table through tests/drivers/iceberg/table.c, and has other engines check it."""

import json
import shutil
import struct
import subprocess
import uuid
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.typedef import Record

from cases import plain
from support.engines import duckdb_rows, pyiceberg_rows, pyiceberg_table, unordered
from support.paths import driver
from support.program import Row

HIDDEN_IDS = {"_row_id": 2147483540, "file_path": 2147483546, "pos": 2147483545}


def with_ids(fields: Iterable[pa.Field], first: int = 1) -> list[pa.Field]:
    """Numbers the columns from `first`, and the fields within each from a hundred times its number."""
    numbered = []
    for number, field in enumerate(fields, first):
        kind = field.type
        if pa.types.is_struct(kind):
            kind = pa.struct(with_ids(kind, number * 100))
        elif pa.types.is_map(kind):
            kind = pa.map_(*with_ids([kind.key_field, kind.item_field], number * 100))
        elif pa.types.is_list(kind):
            kind = pa.list_(*with_ids([kind.value_field], number * 100))
        field_id = HIDDEN_IDS.get(field.name, number)
        numbered.append(field.with_type(kind).with_metadata({"PARQUET:field_id": str(field_id)}))
    return numbered


def events(ids: Iterable[int], **types: pa.DataType) -> pa.Table:
    columns = {"id": list(ids), "city": [f"c{n % 3}" for n in ids], "amount": [n * 10 for n in ids]}
    return pa.table(
        {
            name: pa.array(values).cast(types.get(name, pa.array(values).type))
            for name, values in columns.items()
        }
    )


def rows_of(table: pa.Table) -> list[Row]:
    return [plain(row) for row in table.to_pylist(maps_as_pydicts="strict")]


def puffin_blobs(path: str) -> list[Row]:
    """The blobs that the file's footer lists."""
    data = Path(path).read_bytes()
    size, flags, magic = struct.unpack("<ii4s", data[-12:])
    assert (data[:4], data[-16 - size : -12 - size], flags, magic) == (b"PFA1", b"PFA1", 0, b"PFA1")
    return list(json.loads(data[-12 - size : -12])["blobs"])


def stored_size(file: DataFile) -> int:
    """A vector counts only with its own part of its file, which PyIceberg does not read from a manifest."""
    if file.file_format != FileFormat.PUFFIN:
        return int(file.file_size_in_bytes)
    blobs = puffin_blobs(file.file_path)
    return next(int(b["length"]) for b in blobs if b["properties"]["cardinality"] == str(file.record_count))


class Table:
    """A table of the database db, through the driver. A command's argument may be an Arrow table."""

    def __init__(self, folder: Path, name: str = "t") -> None:
        self.name = f"db.{name}"
        self.scratch = folder
        self.warehouse = folder / "ware house"
        self.folder = self.warehouse / "db" / name

    def run(self, *commands: Any, status: int = 0) -> str:
        words = []
        for word in commands:
            if isinstance(word, pa.Table):
                words.append(self.scratch / f"{uuid.uuid4()}.parquet")
                pq.write_table(word.cast(pa.schema(with_ids(word.schema))), words[-1])
            else:
                words.append(word)
        done = subprocess.run(
            [driver("iceberg", "table"), self.warehouse, self.name, *words],
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return (done.stderr if status else done.stdout).strip()

    def create(self, rows: pa.Table, partition_by: str = "", *commands: Any) -> None:
        self.run("partition-by", partition_by, "schema", rows, *commands, "write", rows, "commit", "first")

    def read(self, *opening: Any) -> list[Row]:
        path = self.scratch / f"{uuid.uuid4()}.parquet"
        self.run(*(opening or ("open", "")), "dump", path)
        return rows_of(pq.read_table(path))

    def open(self) -> StaticTable:
        return pyiceberg_table(self.warehouse, self.name)

    def check(self, expected: pa.Table) -> None:
        """All three readers find those rows, and the snapshot's totals are those of its files."""
        wanted = unordered(rows_of(expected))
        assert unordered(self.read()) == wanted
        assert unordered(pyiceberg_rows(self.warehouse, self.name)) == wanted
        assert unordered(duckdb_rows(self.warehouse, self.name)) == wanted
        totals: Counter[str] = Counter()
        for file in self.files():
            totals["total-delete-files" if file.content else "total-data-files"] += 1
            totals["total-position-deletes" if file.content else "total-records"] += file.record_count
            totals["total-files-size"] += stored_size(file)
        summary = self.snapshot().summary
        assert summary
        assert totals == Counter(
            {k: int(v) for k, v in summary.additional_properties.items() if k.startswith("total-")}
        )

    def snapshot(self) -> Snapshot:
        snapshot = self.open().current_snapshot()
        assert snapshot
        return snapshot

    def files(self) -> list[DataFile]:
        table = self.open()
        manifests = self.snapshot().manifests(table.io)
        return [
            entry.data_file for manifest in manifests for entry in manifest.fetch_manifest_entry(table.io)
        ]

    def metadata(self) -> Row:
        path = self.folder / f"metadata/v{self.newest_version()}.metadata.json"
        return dict(json.loads(path.read_text()))

    def rewrite_metadata(self, metadata: Row) -> None:
        (self.folder / f"metadata/v{self.newest_version()}.metadata.json").write_text(json.dumps(metadata))

    def operations(self) -> list[str]:
        return [snapshot.summary.operation.value for snapshot in self.open().snapshots() if snapshot.summary]

    def newest_version(self) -> int:
        return max((int(p.name[1:].split(".")[0]) for p in self.folder.glob("metadata/v*.json")), default=0)

    def in_pyiceberg(self) -> Any:
        """The table for PyIceberg to write. It needs a catalog of its own, so `take_over` must follow."""
        catalog = SqlCatalog("test", uri="sqlite:///:memory:", warehouse=str(self.warehouse))
        catalog.create_namespace("db")
        if not self.newest_version():
            return catalog
        return catalog.register_table(self.name, self.open().metadata_location)

    def take_over(self, table: StaticTable) -> None:
        shutil.copy(
            table.metadata_location, self.folder / f"metadata/v{self.newest_version() + 1}.metadata.json"
        )


def add_file(table: Table, path: Path, city: str, **facts: Any) -> None:
    """Commits a file of any content. PyIceberg has no call for deletes, so its manifest is relabelled."""
    theirs = table.in_pyiceberg()
    file = DataFile.from_args(
        **{"file_format": FileFormat.PARQUET, **facts},
        file_path=str(path),
        partition=Record(city),
        file_size_in_bytes=path.stat().st_size,
    )
    file.spec_id = 0
    header = ManifestWriterV2.__dict__["_meta"].fget
    with pytest.MonkeyPatch.context() as patch, theirs.transaction() as change:
        if file.content != DataFileContent.DATA:
            patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
            patch.setattr(
                ManifestWriterV2, "_meta", property(lambda self: header(self) | {"content": "deletes"})
            )
        with change.update_snapshot().fast_append() as snapshot:
            snapshot.append_data_file(file)
    table.take_over(theirs)


def add_equality_deletes(table: Table, keys: pa.Table, city: str) -> None:
    """Commits them as Flink would."""
    fields = [table.open().schema().find_field(name) for name in keys.column_names]
    path = table.scratch / f"{uuid.uuid4()}.parquet"
    pq.write_table(keys.cast(schema_to_pyarrow(Schema(*fields))), path)
    ids = [field.field_id for field in fields]
    add_file(
        table, path, city, content=DataFileContent.EQUALITY_DELETES, record_count=len(keys), equality_ids=ids
    )


def add_position_delete(table: Table, data_file: str, position: int, city: str) -> Path:
    path = table.scratch / f"{uuid.uuid4()}.parquet"
    delete = pa.table({"file_path": [data_file], "pos": [position]})
    pq.write_table(delete.cast(pa.schema(with_ids(delete.schema))), path)
    add_file(table, path, city, content=DataFileContent.POSITION_DELETES, record_count=1)
    return path
