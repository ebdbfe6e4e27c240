"""Other projects' Iceberg tables, metadata files and deletion vectors read as their README says."""

import json
import random
import re
import shutil
import struct
import subprocess
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.engines import duckdb_rows, pyiceberg_table, unordered
from support.history import age_files
from support.iceberg import Table, events, rows_of
from support.paths import driver

# A table's live rows: their number, or the values of one column.
TABLES = {
    "impala/iceberg_v3_deletion_vectors": {"i": [1, 3, 5]},
    "impala/iceberg_v3_row_lineage": {"_row_id": [0, 1, 2]},
    "impala/iceberg_v3_default_value": {"i": [1, 2], "j": [-1, 2]},
    "impala/iceberg_v2_delete_positional": {"id": [1, 3]},
    "impala/iceberg_v2_partitioned_position_deletes": 10,
    "impala/iceberg_spark_compaction_with_dangling_delete": {"id": [1, 2, 3, 5]},
    "impala/iceberg_v2_delete_equality_partitioned": 6,
    "impala/iceberg_v2_delete_equality_partition_evolution": {"i": [2, 111]},
    "impala/iceberg_v2_delete_equality_nulls": {"i": [1, 4, None]},
    "impala/iceberg_v2_delete_both_eq_and_pos": {"i": [2, 3]},
    "impala/iceberg_v2_delete_pos_and_multi_eq_ids": {"i": [1, 4, 5, 333333]},
    "duckdb/spark_v2_merge_on_read": 6592,
    "duckdb/equality_deletes": {"id": [4, 5]},
    "duckdb/hive_partitioned_table": 6,
    "duckdb/partition_decimal_bigint": 10,
    "duckdb/uuid": 10,
    "duckdb/legacy_v1": 3,
    "duckdb/name_mapping": 10000,
    "duckdb/bigquery_written": 2,
}
CROSS_PARTITION = "duckdb/equality_delete_cross_partition"
VECTORS = {
    "empty": [],
    "small-alternating-values": [1, 3, 5, 7, 9],
    "small-and-large-values": [100, 101, 2147483747, 2147483748],
    "all-container-types": 132561,
}


@pytest.fixture
def samples(shared_data):
    return shared_data / "iceberg-tables"


def test_no_table_is_left_out(samples):
    assert {str(path.parent.relative_to(samples)) for path in samples.glob("*/*/metadata")} == {
        *TABLES,
        CROSS_PARTITION,
    }


@pytest.mark.parametrize("name", TABLES)
def test_a_table_has_its_rows(tarn, samples, name):
    wanted = TABLES[name]
    if isinstance(wanted, int):
        assert len(tarn.scan(samples / name)) == wanted
    else:
        rows = [dict(zip(wanted, values, strict=True)) for values in zip(*wanted.values(), strict=True)]
        assert unordered(tarn.scan(samples / name, "--columns", ",".join(wanted))) == unordered(rows)


@pytest.mark.parametrize("name", [name for name in TABLES if name != "duckdb/uuid"])
def test_maintaining_a_copy_keeps_its_rows(tarn, samples, name):
    copy = shutil.copytree(samples / name, tarn.warehouse / name, copy_function=shutil.copyfile)
    for folder in [copy, *copy.rglob("*/")]:
        folder.chmod(0o755)
    age_files(copy, 4)
    tarn.run("maintain", copy, "--keep-snapshots", 1, "--grace", "0s")
    assert unordered(tarn.scan(copy)) == unordered(tarn.scan(samples / name))
    newest = copy / f"metadata/v{int((copy / 'metadata/version-hint.text').read_text())}.metadata.json"
    assert len(json.loads(newest.read_text())["snapshots"]) == 1


@pytest.mark.parametrize("name", TABLES)
def test_a_table_keeps_its_rows_through_compaction(tarn, samples, name):
    folder = tarn.warehouse / "db/t"
    shutil.copytree(samples / name, folder, copy_function=shutil.copyfile)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
    if not list(folder.glob("metadata/v[0-9]*.metadata.json")):
        shutil.copy(max(folder.glob("metadata/*.metadata.json")), folder / "metadata/v1.metadata.json")
        (folder / "metadata/version-hint.text").write_text("1")
    before = unordered(tarn.scan("db.t"))
    tarn.run("maintain", "db.t", "--only", "compact")
    assert unordered(tarn.scan("db.t")) == before
    [status] = json.loads(tarn.run("status", "--json").stdout)["tables"]
    assert (status["deleted_rows"], status["change_files"]) == (0, 0)


def test_sparks_table_has_the_rows_that_spark_found(tarn, samples):
    found = pq.read_table(samples / "duckdb/spark_v2_merge_on_read_expected/data")
    ours = Table(tarn.folder).read("open-path", samples / "duckdb/spark_v2_merge_on_read")
    schema = pyiceberg_table(samples, "duckdb.spark_v2_merge_on_read").schema().as_arrow()
    assert unordered(ours) == unordered(rows_of(found.cast(schema)))


def test_an_equality_delete_stays_in_its_partition(tarn, samples):
    shutil.copytree(samples / CROSS_PARTITION, tarn.folder / "t", copy_function=shutil.copyfile)
    # Its hand-made snapshot id is too great for the long that the specification asks for.
    path = tarn.folder / "t/metadata/vfinal.metadata.json"
    assert "too big integer near '9876543210123456789'" in tarn.fails("scan", path)
    path.write_text(path.read_text().replace(": 9876543210123456789", ": 1"))
    assert len(tarn.scan(path)) == 3


@pytest.mark.parametrize(
    "name",
    ["V1Valid", "V2Valid", "V2ValidMinimal", "V3ValidMinimal", "StatisticsFiles", "PartitionStatisticsFiles"],
)
def test_metadata_is_read_and_continued(tarn, samples, name):
    table = Table(tarn.folder)
    text = (samples / f"apache-iceberg/table-metadata/TableMetadata{name}.json").read_text()
    before = json.loads(re.sub(r"s3://(bucket/test/location|a/b)", str(table.folder), text))
    (table.folder / "metadata").mkdir(parents=True)
    (table.folder / "metadata/v1.metadata.json").write_text(json.dumps(before))
    if before.get("snapshots"):
        assert "2.avro: No such file" in tarn.fails("scan", table.folder)
        before["current-snapshot-id"] = -1
        table.rewrite_metadata(before | {"refs": {}})
    assert tarn.scan(table.folder) == []
    rows = pa.table({"x": [1], "y": [2], "z": [3]})
    table.run("open", "", "write", rows, "commit", "")
    names = [field["name"] for field in table.metadata()["schemas"][-1]["fields"]]
    assert table.read() == duckdb_rows(table.warehouse, table.name) == rows_of(rows.select(names))
    kept = ("format-version", "table-uuid", "statistics", "partition-statistics")
    assert [table.metadata().get(key) for key in kept] == [before.get(key) for key in kept]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("empty-puffin-uncompressed", "it lies past the end of the file"),
        ("sample-metric-data-uncompressed", "its length is not that of a deletion vector"),
        ("sample-metric-data-compressed-zstd", "its length is not that of a deletion vector"),
    ],
)
def test_other_blobs_do_not_pass_for_vectors(tarn, samples, name, cause):
    table = Table(tarn.folder)
    table.create(events(range(3)), "", "set", "format-version=3")
    table.run("open", "", "remove", "id = 1", "commit", "")
    shutil.copyfile(samples / f"apache-iceberg/puffin/{name}.bin", next(table.folder.glob("data/*.puffin")))
    assert cause in tarn.fails("scan", table.folder)


def recode(source, row_count, folder):
    command = [driver("iceberg", "vector"), source, str(row_count), folder / "recoded"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def java_vector(samples, name):
    return samples / f"apache-iceberg/deletion-vectors/{name}-position-index.bin"


@pytest.mark.parametrize("name", VECTORS)
def test_javas_vectors_are_read_and_written_alike(samples, tmp_path, name):
    done = recode(java_vector(samples, name), 2**33, tmp_path)
    assert done.returncode == 0, done.stderr
    positions = list(map(int, done.stdout.split()))
    assert VECTORS[name] in (positions, len(positions))
    assert (tmp_path / "recoded").read_bytes() == java_vector(samples, name).read_bytes()


def blob(vector):
    body = b"\xd1\xd3\x39\x64" + vector
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


def array_bitmap(*values):
    return struct.pack(f"<IIHHI{len(values)}H", 12346, 1, 0, len(values) - 1, 16, *values)


@pytest.mark.parametrize(
    ("vector", "cause"),
    [
        pytest.param(struct.pack("<QI", 1, 0) + array_bitmap(3, 2), "malformed", id="out of order"),
        pytest.param(struct.pack("<QI", 1, 0) + array_bitmap(3)[:-1], "malformed", id="cut short"),
        pytest.param(struct.pack("<QI", 2**63, 0) + array_bitmap(3), "malformed", id="too few bitmaps"),
        pytest.param(struct.pack("<QI", 0, 0) + array_bitmap(3), "malformed", id="too many bitmaps"),
        pytest.param(struct.pack("<QIIi", 1, 0, 12346, -1), "malformed", id="negative size"),
        pytest.param(
            struct.pack("<QI", 1, 1) + array_bitmap(0), "row 4294967296 of a file of 9", id="no such row"
        ),
    ],
)
def test_a_bad_bitmap_under_a_good_checksum_is_refused(tmp_path, vector, cause):
    (tmp_path / "blob").write_bytes(blob(vector))
    done = recode(tmp_path / "blob", 9, tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr


def test_damaged_bitmaps_give_an_error_or_positions(tmp_path):
    # A container of two runs, and an array of two values.
    runs = struct.pack("<HHB4H", 12347, 1, 1, 0, 5, 1, 1) + struct.pack("<5H2H", 2, 1, 2, 9, 2, 4, 7)
    sound, rng, statuses = struct.pack("<QI", 1, 0) + runs, random.Random(1), set()
    for at in [None, *list(range(len(sound))) * 3]:
        vector = sound if at is None else sound[:at] + rng.randbytes(1) + sound[at + 1 :]
        (tmp_path / "blob").write_bytes(blob(vector))
        done = recode(tmp_path / "blob", 2**20, tmp_path)
        assert done.stderr.count("\n") == done.returncode <= (at is not None), (at, done.stderr)
        statuses.add(done.returncode)
    assert statuses == {0, 1}
