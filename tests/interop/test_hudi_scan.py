"""tarn scan on Hudi tables: Spark's, as hudi-rs and Spark read them, and small ones laid out by hand."""

import io
import json
import os
import random
import struct
import subprocess
import zipfile
import zlib
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hudi import HudiTableBuilder

from cases import plain
from support.engines import spark_sql, unordered
from support.paths import TARN

META = [f"_hoodie_{name}" for name in "commit_time commit_seqno record_key partition_path file_name".split()]

# Tables that Spark wrote, with the rows that their README gives.

PERSON = "id,name,isActive"
PEOPLE = (PERSON, [(1, "Alice", False), (2, "Bob", False), (3, "Carol", True), (4, "Diana", True)])
FARES = {"A": 19.1, "C": 27.7, "D": 33.9, "E": 93.5, "F": 34.15, "G": 43.4, "I": 41.06, "J": 17.85}
REGIONS = {"us": [1, 3, 13, 14, 17], "eu": [11, 12, 18], "apac": [7, 8, 15, 16]}
TXNS = ("txn_id,region", [(f"TXN-{n:03}", region) for region, ids in REGIONS.items() for n in ids])


def trips(riders, **fares):
    return "rider,fare", [(f"rider-{rider}", (FARES | fares)[rider]) for rider in riders]


def txn_ids(*numbers):
    return "txn_id", [(f"TXN-{n:03}",) for n in numbers]


SAMPLES = {
    "cow/v6_empty": (PERSON, []),
    "cow/v8_empty": (PERSON, []),
    "cow/v6_nonpartitioned": PEOPLE,
    "cow/v8_nonpartitioned": PEOPLE,
    "cow/v6_simplekeygen_nonhivestyle": PEOPLE,
    "cow/v8_simplekeygen_nonhivestyle": PEOPLE,
    "cow/v6_complexkeygen_hivestyle": PEOPLE,
    "cow/v8_complexkeygen_hivestyle": PEOPLE,
    "cow/v6_timebasedkeygen_nonhivestyle": PEOPLE,
    "cow/v6_simplekeygen_hivestyle_no_metafields": PEOPLE,
    "cow/v6_simplekeygen_nonhivestyle_overwritetable": (PERSON, [(4, "Diana", False)]),
    "mor/v6_simplekeygen_nonhivestyle": PEOPLE,
    "mor/v6_nonpartitioned_rollback": (PERSON, [(1, "Alice", True), (2, "Bob", True), (3, "Carol", True)]),
    "mor/v6_trips_8i1u": trips("ACDEFGIJ", D=25.0),
    "mor/v6_trips_8i3d": trips("EFGIJ"),
    "mor/v8_trips_8i3u1d": trips("ACDEGI", A=0.0, G=0.0),
    "cow/v9_txns_simple_nometa": TXNS,
    "cow/v9_txns_simple_meta": TXNS,
    "cow/v9_txns_nonpart_nometa": txn_ids(1, 3, 4, *range(6, 17)),
    "mor/v9_txns_simple_nometa": TXNS,
    "mor/v9_txns_complex_nometa": TXNS,
    "mor/v9_nonpartitioned_rollback": txn_ids(1, 2, 2, 3),
    "mor/v9_timebasedkeygen_nonhivestyle": txn_ids(1, 1, 3, 4, 5, 6),
}


@pytest.fixture
def unpack(shared_data, tmp_path):
    def unpacked(name):
        with zipfile.ZipFile(shared_data / "hudi-tables" / f"{name}.zip") as archive:
            archive.extractall(tmp_path)
        return tmp_path / Path(name).name

    return unpacked


def values(rows):
    return sorted(tuple(row.values()) for row in rows)


def test_every_sample_is_listed(shared_data):
    found = (shared_data / "hudi-tables").glob("*/*.zip")
    assert {f"{path.parent.name}/{path.stem}" for path in found} == set(SAMPLES)


def as_printed(batch):
    """tarn prints a float with the fewest digits that tell it from others."""
    fields = [f.with_type(pa.string()) if f.type == pa.float32() else f for f in batch.schema]
    floats = [f.name for f in batch.schema if f.type == pa.float32()]
    rows = batch.cast(pa.schema(fields)).to_pylist(maps_as_pydicts="strict")
    return [plain(row) | {name: float(row[name]) for name in floats} for row in rows]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_reads_as_in_hudi_rs(tarn, unpack, name):
    table = unpack(name)
    columns, expected = SAMPLES[name]
    assert values(tarn.scan(table, "--columns", columns)) == sorted(expected)
    batches = HudiTableBuilder.from_base_uri(str(table)).build().read()
    theirs = [row for batch in batches for row in as_printed(batch)]
    visible = [{key: value for key, value in row.items() if key not in META} for row in theirs]
    assert unordered(tarn.scan(table)) == unordered(visible)
    if theirs:
        assert unordered(tarn.scan(table, "--columns", ",".join(theirs[0]))) == unordered(theirs)


def outcome(table):
    """The table's rows, or None for a clean failure."""
    done = subprocess.run([TARN, "scan", table, "--output", "jsonl"], capture_output=True, check=False)
    assert done.returncode == 0 or (done.returncode == 1 and done.stderr.startswith(b"tarn: ")), done.stderr
    return None if done.returncode else sorted(done.stdout.splitlines())


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("mor/v6_trips_8i1u", "*/.*.log.*[0-9]"),
        ("mor/v6_trips_8i3d", "*/.*.log.*[0-9]"),
        ("mor/v6_simplekeygen_nonhivestyle", "*/.*.log.*[0-9]"),
        ("mor/v6_nonpartitioned_rollback", ".*.log.*[0-9]"),
        ("mor/v9_timebasedkeygen_nonhivestyle", "2024/**/.*.log.*[0-9]"),
        ("mor/v6_trips_8i1u", ".hoodie/*.deltacommit"),
        ("cow/v6_simplekeygen_nonhivestyle_overwritetable", ".hoodie/*.replacecommit"),
        ("mor/v9_txns_simple_nometa", ".hoodie/timeline/*.replacecommit"),
        ("mor/v8_trips_8i3u1d", ".hoodie/timeline/*.commit"),
        ("mor/v6_trips_8i1u", ".hoodie/hoodie.properties"),
        ("mor/v9_timebasedkeygen_nonhivestyle", ".hoodie/hoodie.properties"),
    ],
)
def test_damage_gives_an_error_or_the_right_rows(unpack, name, pattern):
    table = unpack(name)
    right, paths, chance = outcome(table), sorted(table.glob(pattern)), random.Random(name + pattern)
    assert right and paths
    failures = 0
    for attempt in range(30):
        path = paths[attempt % len(paths)]
        whole = path.read_bytes()
        at = 0 if attempt < len(paths) else chance.randrange(len(whole))
        path.write_bytes(whole[:at])
        rows = outcome(table)
        assert rows in (None, right), f"{path.name} cut at {at}"
        failures += rows is None
        # Hudi's files have no checksums, so a changed byte may well be another valid value.
        at = chance.choice([at, min(attempt, len(whole) - 1), len(whole) - 1 - at % min(200, len(whole))])
        path.write_bytes(whole[:at] + bytes([whole[at] ^ chance.choice([1, 0x80, 0xFF])]) + whole[at + 1 :])
        outcome(table)
        path.write_bytes(whole)
    assert failures > 0


# Tables laid out by hand, for what the samples lack.

FIELDS = {"id": "string", "ts": "long", "v": "string", "_hoodie_is_deleted": "boolean"}
EVENT_TIME = {
    "compaction.payload.class": "org.apache.hudi.common.model.DefaultHoodieRecordPayload",
    "table.precombine.field": "ts",
}
ALWAYS = b"\x04\x00"


def instant(number):
    return f"2024010100{number:02}00000"


def zigzag(number):
    number, out = number << 1 ^ number >> 63, b""
    while number > 127:
        number, out = number >> 7, out + bytes([number & 127 | 128])
    return out + bytes([number])


def sized(data):
    return zigzag(len(data)) + data


def optional(value):
    """As the union of null and the value's type. Bytes are already encoded."""
    if value is None:
        return b"\0"
    if isinstance(value, bytes | bool):
        return b"\2" + (value if isinstance(value, bytes) else bytes([value]))
    return b"\2" + (sized(value.encode()) if isinstance(value, str) else zigzag(value))


def record(fields, name="r"):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": n, "type": ["null", t]} for n, t in fields.items()],
    }


def block(kind, header, content=b""):
    entries = b"".join(struct.pack(">ii", key, len(text)) + text.encode() for key, text in header.items())
    body = struct.pack(">iii", 1, kind, len(header)) + entries + struct.pack(">q", len(content)) + content
    size = len(body) + 12
    return b"#HUDI#" + struct.pack(">q", size) + body + struct.pack(">iq", 0, size + 6)


def data(number, *rows, fields=FIELDS, header=None):
    """An Avro block. Each row's first value is its key, and those that it lacks at its end are null."""
    schema = record(dict.fromkeys(META, "string") | fields)
    content = struct.pack(">ii", 3, len(rows))
    for row in rows:
        cells = [instant(number), None, row[0], "p", "f", *row, *[None] * (len(fields) - len(row))]
        encoded = b"".join(map(optional, cells))
        content += struct.pack(">i", len(encoded)) + encoded
    return block(3, {0: instant(number), 2: json.dumps(schema)} | (header or {}), content)


def delete(number, key, ordering=ALWAYS, version=3):
    ordering = ordering if isinstance(ordering, bytes) else b"\6" + zigzag(ordering)
    content = b"\2" + optional(key) + optional("p") + ordering + b"\0"
    return block(1, {0: instant(number)}, struct.pack(">ii", version, len(content)) + content)


def rollback(number, target):
    return block(0, {0: instant(number), 1: instant(target), 3: "0"})


class Table:
    """db.t, a merge-on-read table with the one partition p."""

    def __init__(self, tarn, version=6, properties=None):
        self.tarn, self.version, self.stats = tarn, version, []
        self.folder = tarn.warehouse / "db" / "t"
        self.timeline = self.folder / (".hoodie/timeline" if version >= 8 else ".hoodie")
        self.timeline.mkdir(parents=True)
        (self.folder / "p").mkdir()
        (self.folder / "p" / ".hoodie_partition_metadata").touch()
        given = {"table.name": "t", "table.type": "MERGE_ON_READ", "table.version": version} | (
            properties or {}
        )
        self.properties = self.folder / ".hoodie" / "hoodie.properties"
        self.properties.write_text("".join(f"hoodie.{key}={value}\n" for key, value in given.items()))

    def put(self, name, content):
        path = self.folder / "p" / name
        offset = path.stat().st_size if path.exists() else 0
        with path.open("ab") as file:
            file.write(content)
        self.stats.append(
            {"path": f"p/{name}", "logOffset": offset, "fileSizeInBytes": offset + len(content)}
        )
        return path

    def base(self, number, *rows, group="f", token="0-0-0", time=None):
        time, file = time or instant(number), io.BytesIO()
        rows = [{META[0]: time, META[2]: row[0]} | dict(zip(FIELDS, row, strict=False)) for row in rows]
        pq.write_table(pa.Table.from_pylist(rows), file)
        return self.put(f"{group}_{token}_{time}.parquet", file.getvalue())

    def log(self, number, *blocks, version=1, group="f"):
        return self.put(f".{group}_{instant(number)}.log.{version}_0-0-0", b"".join(blocks))

    def commit(self, number, action="deltacommit", completed=None, fields=FIELDS, time=None, **more):
        end = f"_{instant(completed or number)}" if self.version >= 8 else ""
        extra = {"schema": json.dumps(record(fields))}
        metadata = {"partitionToWriteStats": {"p": self.stats}, "extraMetadata": extra} | more
        (self.timeline / f"{time or instant(number)}{end}.{action}").write_text(json.dumps(metadata))
        self.stats = []

    def leave_pending(self, number, action="deltacommit"):
        (self.timeline / f"{instant(number)}.{action}.requested").touch()
        self.stats = []

    def read(self, *flags):
        rows = self.tarn.scan("db.t", "--columns", "v", *flags)
        return " ".join(sorted(row["v"] for row in rows))

    def fails(self, *flags, **options):
        return self.tarn.fails("scan", "db.t", "--output", "jsonl", *flags, **options)


def started(tarn, *args, **options):
    table = Table(tarn, *args, **options)
    table.base(1, ("a", 5, "base"))
    table.commit(1)
    return table


# The blocks after a base row with the ordering value 5; then the rows by event time, and by commit time.
MERGES = {
    "greater": ([data(2, ("a", 6, "log"))], "log", "log"),
    "tie": ([data(2, ("a", 5, "log"))], "log", "log"),
    "less": ([data(2, ("a", 4, "log"))], "base", "log"),
    "less than an earlier log": ([data(2, ("a", 9, "one")), data(2, ("a", 8, "two"))], "one", "two"),
    "new key": ([data(2, ("b", 1, "log"))], "base log", "base log"),
    "delete": ([delete(2, "a")], "", ""),
    "delete with a null": ([delete(2, "a", b"\0")], "", ""),
    "delete at a tie": ([delete(2, "a", 5)], "", ""),
    "stale delete": ([delete(2, "a", 4)], "base", ""),
    "stale delete after a sure one": ([delete(2, "a"), delete(2, "a", 4)], "", ""),
    "stale row after a delete": ([delete(2, "a", 9), data(2, ("a", 8, "log"))], "", "log"),
    "insert after a delete": ([delete(2, "a"), data(2, ("a", 6, "log"))], "log", "log"),
    "marked as deleted": ([data(2, ("a", 6, "log", True))], "", ""),
    "not committed": ([data(3, ("a", 6, "log"))], "base", "base"),
    "rolled back, then retried": (
        [data(2, ("a", 9, "one")), rollback(3, 2), data(2, ("b", 1, "two"))],
        "base two",
        "base two",
    ),
    "compacted log": (
        [
            data(2, ("a", 6, "one")),
            data(2, ("a", 6, "two")),
            data(2, ("a", 6, "one"), header={4: instant(2)}),
        ],
        "two",
        "two",
    ),
    "many batches": ([data(2, *[("a", n, str(n)) for n in range(9000)], ("b", 1, "b"))], "8999 b", "8999 b"),
}


@pytest.mark.parametrize("by_event", [True, False], ids=["event time", "commit time"])
@pytest.mark.parametrize("name", MERGES)
def test_merging(tarn, name, by_event):
    blocks, event_rows, commit_rows = MERGES[name]
    table = started(tarn, properties=EVENT_TIME if by_event else {"table.precombine.field": "ts"})
    table.log(1, *blocks)
    table.commit(2)
    assert table.read() == (event_rows if by_event else commit_rows)
    assert table.read("--read-optimized") == "base"


def test_a_base_row_that_does_not_match_still_outranks_one_that_does(tarn):
    table = started(tarn, properties=EVENT_TIME)
    table.log(1, data(2, ("a", 4, "log")))
    table.commit(2)
    assert table.read("--where", "v = 'log'") == ""


def test_log_versions_are_numbers_and_a_pending_compaction_keeps_both_slices(tarn):
    table = started(tarn)
    table.log(1, data(2, ("a", 0, "nine")), version=9)
    table.log(1, data(2, ("a", 0, "ten")), version=10)
    table.commit(2)
    table.base(3, ("a", 0, "half made"))
    table.leave_pending(3, "compaction")
    table.log(3, data(4, ("b", 0, "after")))
    table.log(4, data(4, ("c", 0, "alone")), group="g")
    table.commit(4)
    assert table.read() == "after alone ten"
    assert table.read("--as-of", instant(3)) == "ten"
    assert table.read("--since", instant(2)) == "after alone"
    assert table.read("--since", instant(1), "--as-of", instant(2)) == "ten"


def test_a_torn_block_counts_only_if_it_was_committed(tarn):
    table = started(tarn)
    table.log(1, data(2, ("a", 0, "torn"))[:-20])
    table.leave_pending(2)
    path = table.log(1, data(3, ("a", 0, "whole")))
    table.commit(3)
    assert table.read() == "whole"
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert "is damaged" in table.fails()
    path.unlink()
    assert "is missing" in table.fails()


def test_the_commit_tells_which_base_file_is_real(tarn):
    table = started(tarn)
    table.base(2, ("a", 0, "retried"), token="0-0-9")
    table.stats = []
    path = table.base(2, ("a", 0, "real"))
    table.commit(2)
    assert table.read() == "real"
    path.unlink()
    assert "is missing" in table.fails()


def test_archived_commits_count_and_pending_ones_do_not(tarn):
    table = Table(tarn)
    table.base(1, ("a", 0, "archived"))
    table.base(2, ("b", 0, "pending"), group="g")
    table.leave_pending(2)
    table.commit(3)
    assert table.read() == "archived"
    assert f"its timeline starts at {instant(3)}" in table.fails("--as-of", instant(1))


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize(("completed", "expected"), [(3, "compacted"), (5, "log")])
def test_from_version_8_a_log_joins_the_slice_in_which_it_completed(tarn, archived, completed, expected):
    table = started(tarn, 9)
    table.log(2, data(2, ("a", 0, "log")))
    table.commit(2, completed=completed)
    table.base(4, ("a", 0, "compacted"))
    table.commit(4, "commit", completed=6)
    if archived:
        for path in table.timeline.glob("*.deltacommit"):
            path.unlink()
        history = table.timeline / "history"
        history.mkdir()
        rows = pa.table({"instantTime": [instant(2)], "completionTime": [instant(completed)]})
        pq.write_table(rows, history / "1_2_0.parquet")
        (history / "manifest_1").write_text('{"files": [{"fileName": "1_2_0.parquet"}]}')
        (history / "_version_").write_text("1")
    assert table.read() == expected


def test_version_1_has_instants_of_seconds(tarn):
    table = Table(tarn, 1, {"table.type": "COPY_ON_WRITE"})
    for time, value in [("20200101000000", "old"), ("20200101000001", "new")]:
        table.base(0, ("a", 0, value), time=time)
        table.commit(0, "commit", time=time)
    assert table.read() == table.read("--since", "20200101000000") == "new"
    assert table.read("--as-of", "20200101000000") == "old"


@pytest.mark.parametrize(("zone", "expected"), [("UTC", "base"), ("LOCAL", "new")])
def test_a_time_is_taken_in_the_timelines_zone(tarn, zone, expected):
    table = started(tarn, properties={"table.timeline.timezone": zone})
    table.base(2, ("a", 0, "new"))
    table.commit(2)
    flags = ["--columns", "v", "--output", "csv", "--as-of", "2024-01-01T00:01:30Z"]
    assert tarn.run("scan", "db.t", *flags, env=os.environ | {"TZ": "EAST-8"}).stdout.split() == [
        "v",
        expected,
    ]


def test_a_cleaned_version_is_refused(tarn):
    table = started(tarn)
    for number in (2, 3):
        table.base(number, ("a", 0, str(number)))
        table.commit(number)
    next(table.folder.glob(f"p/*{instant(1)}.parquet")).unlink()
    table.commit(4, "clean", earliestCommitToRetain=instant(2), totalFilesDeleted=1)
    assert table.read("--as-of", instant(2)) == "2"
    assert "have been cleaned" in table.fails("--as-of", instant(1))


def test_old_files_and_logs_take_the_newest_schema(tarn):
    table = started(tarn)
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}
    added = {
        "price": (decimal, sized(b"\xff\x06"), "-2.50"),
        "at": ({"type": "long", "logicalType": "timestamp-millis"}, 1500, "1970-01-01T00:00:01.500000+00:00"),
        "kind": ({"type": "enum", "name": "e", "symbols": ["X", "Y"]}, 1, "Y"),
        "tags": ({"type": "array", "items": "int"}, b"\1\2\2\2\4\0", [1, 2]),
        "sizes": ({"type": "map", "values": ["null", "long"]}, b"\2\2k\0\0", {"k": None}),
        "inner": (record({"n": "int"}, "i"), b"\2\6", {"n": 3}),
    }
    fields = FIELDS | {name: kind for name, (kind, _, _) in added.items()}
    table.log(1, data(2, ("b", 1, "new", None, *[cell for _, cell, _ in added.values()]), fields=fields))
    table.commit(2, fields=fields | {"ts": "double", "inner": record({"m": "string", "n": "long"}, "i")})
    printed = {name: value for name, (_, _, value) in added.items()} | {"inner": {"m": None, "n": 3}}
    assert tarn.scan("db.t", "--columns", ",".join(["ts", *added])) == [
        {"ts": 5.0} | dict.fromkeys(added),
        {"ts": 1.0} | printed,
    ]
    assert list(tarn.scan("db.t", "--as-of", instant(1))[0]) == list(FIELDS)


ROW = data(2, ("a", 6, "log"))
REFUSALS = {
    "hoodie.table.version=10": ({"table.version": 10}, ROW, {}),
    "hoodie.table.base.file.format=ORC": ({"table.base.file.format": "ORC"}, ROW, {}),
    "hoodie.bootstrap.base.path": ({"bootstrap.base.path": "/old"}, ROW, {}),
    "drop.partition.columns": ({"datasource.write.drop.partition.columns": "true"}, ROW, {}),
    "hoodie.compaction.payload.class=my.Payload": ({"compaction.payload.class": "my.Payload"}, ROW, {}),
    "hoodie.record.merge.mode=CUSTOM": ({"record.merge.mode": "CUSTOM"}, ROW, {}),
    "hoodie.populate.meta.fields=false": ({"populate.meta.fields": "false"}, ROW, {}),
    "hoodie.table.checksum": ({"table.checksum": 1}, ROW, {}),
    'ordering field "gone"': (EVENT_TIME | {"table.precombine.field": "gone"}, ROW, {}),
    "Kryo": ({}, delete(2, "a", version=2), {}),
    "several ordering values": ({}, delete(2, "a", b"\x18\0"), {}),
    "HFile": ({}, block(4, {0: instant(2)}), {}),
    "partial updates": ({}, data(2, ("a", 6), header={7: "true"}), {}),
    "_hoodie_operation": ({}, data(2, ("a",), fields={"_hoodie_operation": "string"}), {}),
    "schema-on-read": ({}, ROW, {"extraMetadata": {"latest_schema": "{}"}}),
    "recursive": ({}, ROW, {"fields": {"next": "r"}}),
    "union of several types": ({}, ROW, {"fields": {"u": ["int", "string"]}}),
}


@pytest.mark.parametrize("named", REFUSALS)
def test_a_feature_is_refused_by_name(tarn, named):
    properties, log, commit = REFUSALS[named]
    table = started(tarn, properties=properties)
    table.log(1, log)
    table.commit(2, **commit)
    assert named in table.fails()


def test_the_backup_of_the_properties_stands_in(tarn):
    table = started(tarn)
    text = (
        "! a comment\r\n hoodie.table.name : \\u00e9\\ud83d\\ude00\nhoodie.table.type COPY_\\\n  ON_WRITE\n"
    )
    checksum = zlib.crc32(".é😀".encode())
    backup = table.properties.with_name("hoodie.properties.backup")
    backup.write_text(f"{text}hoodie.table.version=6\nhoodie.table.checksum={checksum}")
    table.properties.write_text("hoodie.table.na")
    assert table.read() == "base"
    table.properties.unlink()
    assert table.read() == "base"


def test_meta_columns_are_hidden_unless_named(tarn):
    started(tarn)
    assert list(tarn.scan("db.t", "--where", "_hoodie_record_key = 'a'")[0]) == list(FIELDS)
    assert tarn.scan("db.t", "--columns", "_hoodie_commit_time,id") == [{META[0]: instant(1), "id": "a"}]


def test_iceberg_comes_first_and_has_no_hudi_views(tarn):
    table = started(tarn)
    assert "there is no table" in table.fails("--format", "iceberg")
    for flag in ("--since", "--as-of"):
        assert "no Hudi instant" in table.fails(flag, "2024", status=2)
    tarn.ingest([{"v": "iceberg"}], "--table", "db.i")
    assert "hoodie.properties" in tarn.fails("scan", "db.i", "--format", "hudi")
    for name in (".hoodie", "p"):
        (table.folder / name).rename(tarn.warehouse / "db" / "i" / name)
    assert tarn.scan("db.i") == [{"v": "iceberg"}]
    assert tarn.scan("db.i", "--format", "hudi", "--columns", "v") == [{"v": "base"}]
    for flags in (["--read-optimized"], ["--since", instant(1)]):
        assert f"{flags[0]}: this is only for Hudi tables" in tarn.fails("scan", "db.i", *flags)


# Tables that Spark writes and reads now.


def spark_script(mode):
    """Each write leaves its instant in a system property, which later statements can name."""
    table = f"db.{mode}"
    row = (
        "({0}, {1}, '{2}', {1}.25, timestamp '2024-05-06 07:08:09.123456', "
        "array({0}), named_struct('s', '{2}'), {3}'{4}')"
    )

    def insert(*rows):
        return f"insert into {table} values " + ", ".join(row.format(*cells) for cells in rows)

    def note(name):
        newest = f"(select max(_hoodie_commit_time) from {table})"
        keep = f"reflect('java.lang.System', 'setProperty', '{mode}.{name}', t)"
        return f"select '{mode} {name}' as q, t, {keep} as old from (select {newest} as t)"

    def ask(question, source):
        return f"select '{mode} {question}' as q, * from {source}"

    return [
        f"""create table {table} (id int, ts long, v string, price decimal(9, 2), at timestamp,
            tags array<int>, nest struct<s: string>, p string) using hudi partitioned by (p)
            tblproperties (type = '{mode}', primaryKey = 'id', orderingFields = 'ts')""",
        insert(*[(n, 5, "first", "", "xy"[n % 2]) for n in range(1, 7)]),
        note("first"),
        insert((1, 6, "newer", "", "y"), (2, 4, "stale", "", "x"), (3, 5, "tied", "", "y")),
        note("second"),
        f"delete from {table} where id in (3, 4)",
        f"alter table {table} add columns (more string)",
        insert((5, 7, "wider", "'more', ", "y"), (7, 1, "added", "'more', ", "y")),
        ask("snapshot", table),
        ask("read-optimized", f"hudi_query('{table}', 'read_optimized')"),
        ask("as-of", f"{table} timestamp as of '${{system:{mode}.second}}'"),
        # Spark's bound is on when commits completed, so this is all from the second one on.
        ask("since", f"hudi_table_changes('{table}', 'latest_state', '${{system:{mode}.second}}')"),
    ]


def from_spark(row, columns):
    row = row | {"price": f"{Decimal(str(row['price'])):.2f}", "at": row["at"].replace("Z", "+00:00")}
    return {column: row[column] for column in columns}


@pytest.mark.spark
def test_reads_equal_sparks_own(tarn):
    settings = [
        "hoodie.metadata.enable = false",
        "hoodie.compact.inline.max.delta.commits = 3",  # After the delete, so that logs follow it.
        "hoodie.parquet.small.file.limit = 0",  # Or an insert would fold the logs into a new base file.
        "hoodie.spark.sql.insert.into.operation = upsert",
    ]
    script = [*(f"set {s}" for s in settings), f"create database db location '{tarn.warehouse}/db'"]
    answers = {}
    for row in spark_sql(tarn.warehouse, *script, *spark_script("cow"), *spark_script("mor"), engine="hudi"):
        answers.setdefault(row.pop("q", None), []).append(row)

    for mode in ("cow", "mor"):
        assert (
            "hoodie.table.version=9"
            in (tarn.warehouse / "db" / mode / ".hoodie/hoodie.properties").read_text()
        )
        first, second = (answers[f"{mode} {name}"][0]["t"] for name in ("first", "second"))
        moment = datetime.strptime(second, "%Y%m%d%H%M%S%f").replace(tzinfo=timezone.utc)
        for question, flags in [
            ("snapshot", []),
            ("read-optimized", ["--read-optimized"]),
            ("as-of", ["--as-of", second]),
            ("as-of", ["--as-of", moment.isoformat()]),
            ("since", ["--since", first]),
        ]:
            text = tarn.run("scan", f"db.{mode}", "--output", "jsonl", *flags, env=os.environ | {"TZ": "UTC"})
            ours = [json.loads(line) for line in text.stdout.splitlines()]
            assert set(ours[0]) == {"id", "ts", "v", "price", "at", "tags", "nest", "p"} | (
                set() if question == "as-of" else {"more"}
            )
            theirs = [from_spark(row, ours[0]) for row in answers[f"{mode} {question}"]]
            assert unordered(ours) == unordered(theirs), f"{mode} {flags}"
        rows = tarn.scan(f"db.{mode}", "--columns", "id,v")
        assert values(rows) == [(1, "newer"), (2, "first"), (5, "wider"), (6, "first"), (7, "added")]
    assert unordered(answers["mor snapshot"]) != unordered(answers["mor read-optimized"])
