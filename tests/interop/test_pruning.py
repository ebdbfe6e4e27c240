"""Pruning never drops a matching row, whoever wrote the table, and each of its steps does drop something.

TARN_PRUNING_SEED chooses other rows and conditions.
"""

import os
import re
from collections import Counter
from random import Random
from subprocess import DEVNULL, PIPE

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import DecimalType, DoubleType, LongType

from readers import open_hudi
from support.conditions import arrow_schema, make_condition, make_rows
from support.engines import spark_sql
from support.iceberg import Table, events

SEED = int(os.environ.get("TARN_PRUNING_SEED", "1"))
CONDITIONS = 60
STEPS = {
    "manifests": r"(\d+) dropped by partition ranges",
    "partitions": r"(\d+) dropped by partition values",
    "statistics": r"(\d+) by column statistics",
    "deletes": r"(\d+) dropped as applying to no kept file",
    "row groups": r"(\d+) dropped by statistics",
    "pages": r"(\d+) dropped by the page index",
}
PROMOTIONS = {"i": "bigint", "f": "double", "price": "decimal(20,2)"}


def dropped(tarn, table, condition, *flags):
    """By the steps that dropped anything."""
    text = tarn.run("scan", table, "--where", condition, "--explain", *flags).stdout
    return +Counter(
        {step: int(found[1]) for step, pattern in STEPS.items() if (found := re.search(pattern, text))}
    )


def check_conditions(tarn, table, rows, random, steps):
    totals = Counter()
    for i in range(CONDITIONS):
        condition = make_condition(random)
        found = tarn.scan(table, "--where", condition.text, "--columns", "n,tags")
        wanted = [(row["n"], row["tags"]) for row in rows if condition.judge(row)]
        assert sorted((row["n"], row["tags"]) for row in found) == wanted, condition.text
        if i < 20 or not steps <= totals.keys():
            totals += dropped(tarn, table, condition.text)
    assert steps <= totals.keys()


class Batches:
    """Gives out new rows, and remembers them."""

    def __init__(self, name):
        self.random = Random(f"{SEED} {name}")
        self.rows = []

    def next(self, promoted, count=24):
        rows = make_rows(self.random, len(self.rows), count)
        self.rows += rows
        return pa.Table.from_pylist(rows, arrow_schema(promoted))

    def without(self, numbers):
        return [row for row in self.rows if row["n"] not in numbers]


@pytest.mark.parametrize(
    ("version", "before", "after"),
    [
        (2, ["truncate(10, i)", "year(d)", "truncate(2, s)"], ["bucket(3, s)", "hour(ts)", "f"]),
        (2, ["f", "month(ts)", "bucket(4, i)"], ["truncate(100, price)", "day(d)", "truncate(1, b)"]),
        (3, ["price", "day(ts)", "ok"], ["s", "month(d)", "bucket(2, p.x)"]),
    ],
)
def test_tables_of_tarn(tarn, version, before, after):
    table, batches = Table(tarn.folder), Batches(before)
    settings = ["set", "write.parquet.row-group-limit=3", "set", f"format-version={version}"]
    table.create(batches.next(False), ",".join(before), *settings)
    for promoted in (False, True):
        table.run(
            "open", "", *(word for _ in range(6) for word in ("write", batches.next(promoted), "commit", ""))
        )
        if not promoted:
            changes = [f"ALTER COLUMN {name} TYPE {kind}" for name, kind in PROMOTIONS.items()]
            changes += [f"DROP PARTITION FIELD {field}" for field in before]
            changes += [f"ADD PARTITION FIELD {field}" for field in after]
            tarn.run(
                "sql", "--warehouse", table.warehouse, "".join(f"ALTER TABLE db.t {c};" for c in changes)
            )
    gone = set(batches.random.sample(range(len(batches.rows)), 40))
    table.run("open", "", "remove", f"n IN ({', '.join(map(str, gone))})", "commit", "")
    check_conditions(tarn, table.folder, batches.without(gone), batches.random, STEPS.keys() - {"pages"})


def test_a_table_of_pyiceberg(tarn):
    table, batches = Table(tarn.folder), Batches("pyiceberg")
    properties = {"write.parquet.row-group-limit": "4"}
    theirs = table.in_pyiceberg().create_table("db.t", arrow_schema(False), properties=properties)
    for promoted, source in ((False, "i"), (False, "s"), (True, "d"), (True, "price")):
        with theirs.update_spec() as spec:
            for field in theirs.spec().fields:
                spec.remove_field(field.name)
            spec.add_field(source, IdentityTransform())
        if source == "d":
            with theirs.update_schema() as schema:
                for name, kind in {"i": LongType(), "f": DoubleType(), "price": DecimalType(20, 2)}.items():
                    schema.update_column(name, kind)
        for _ in range(3):
            theirs.append(batches.next(promoted))
    check_conditions(
        tarn, theirs.metadata_location, batches.rows, batches.random, STEPS.keys() - {"pages", "deletes"}
    )


@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
def test_pyarrows_pages_in_files_without_ids(tarn, page_version):
    table, batches = Table(tarn.folder), Batches(page_version)
    theirs = table.in_pyiceberg().create_table("db.t", arrow_schema(False))
    paths = [str(tarn.folder / f"{i}.parquet") for i in range(3)]
    for path in paths:
        rows = pa.concat_tables(batches.next(False) for _ in range(6))
        small = {"row_group_size": 72, "data_page_size": 1, "write_batch_size": 7}
        pq.write_table(rows, path, write_page_index=True, data_page_version=page_version, **small)
    theirs.add_files(paths)
    check_conditions(tarn, theirs.metadata_location, batches.rows, batches.random, {"row groups", "pages"})


def test_a_damaged_page_index_gives_rows_or_an_error(tarn):
    """It has no checksum, so the rows may be others."""
    table, random, path = Table(tarn.folder), Random(SEED), tarn.folder / "rows.parquet"
    rows = pa.table({"n": range(200), "tags": [[n] * (n % 3) for n in range(200)]})
    pq.write_table(rows, path, write_page_index=True, data_page_size=1, write_batch_size=20)
    theirs = table.in_pyiceberg().create_table("db.t", rows.schema)
    theirs.add_files([str(path)])
    sound, metadata = path.read_bytes(), pq.read_metadata(path)
    last = metadata.row_group(0).column(1)
    index = range(
        last.dictionary_page_offset + last.total_compressed_size, len(sound) - 8 - metadata.serialized_size
    )
    for at in random.sample(index, 100):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << random.randrange(8)]) + sound[at + 1 :])
        scan = tarn.start(
            "scan", theirs.metadata_location, "--where", "n IN (50, 199)", stdout=DEVNULL, stderr=PIPE
        )
        _, message = scan.communicate()
        assert scan.returncode == 0 or (scan.returncode == 1 and b"rows.parquet" in message), message


@pytest.mark.parametrize("mode", ["cow", "mor"])
def test_hudi_tables(tarn, mode):
    random, rows = Random(f"{SEED} {mode}"), {}
    flags = ["--table", "db.t", "--format", "hudi", "--mode", mode, "--key", "n", "--partition-by", "s,i"]
    flags += ["--column", "i int", "--column", "s string", "--order-by", "v"]
    for version, numbers in ((1, range(120)), (2, range(0, 20, 3)), (0, range(0, 40, 5))):
        names = ["a", "ab", "a/b", "%61", "default", ".x", "s=a", "", None]
        sent = [
            {"n": n, "s": names[n % 9], "i": n // 40, "v": version, "w": random.randrange(9)} for n in numbers
        ]
        tarn.ingest(sent, *flags)
        rows |= {row["n"]: row for row in sent if version > 0}
    totals = Counter()
    for name, values in {"s": names[:-1], "i": range(3), "v": range(3), "w": range(0, 9, 4)}.items():
        for value in values:
            found = tarn.scan("db.t", "--where", f"{name} = {value!r}")
            assert sorted(row["n"] for row in found) == [n for n in rows if rows[n][name] == value]
            totals += dropped(tarn, "db.t", f"{name} = {value!r}")
    assert totals.keys() == {"partitions", "row groups"}


def test_explain_counts_each_step(tarn):
    table = Table(tarn.folder)
    table.create(events(range(30)), "city", "set", "write.parquet.row-group-limit=5")
    table.run("open", "", "write", events(range(30, 60)), "commit", "", "write", events([60]), "commit", "")
    table.run("open", "", "remove", "id IN (4, 5)", "commit", "")
    query = ["scan", table.folder, "--where", "city = 'c1' AND id < 8"]
    planned = [
        "manifests:    2 of 3 kept; 1 dropped by partition ranges",
        "files:        1 of 6 kept; 4 dropped by partition values, 1 by column statistics",
        "delete files: 1 of 2 kept; 1 dropped as applying to no kept file",
    ]

    def lines(*flags):
        return [re.sub(r"[\d.]+ ms", "T", line) for line in tarn.run(*query, *flags).stdout.splitlines()]

    assert lines("--explain") == [
        *planned,
        "row groups:   1 of 2 kept; 1 dropped by statistics",
        "pages:        0 of 0 kept; 0 dropped by the page index",
        "planning:     T",
        "rows:         2 of 4 match",
    ]
    assert lines("--explain", "--no-pruning")[-1] == "rows:         2 of 59 match"
    [kept] = lines("--explain-files", "--limit", 0)[4:]
    assert pq.read_table(kept)["id"].to_pylist() == list(range(1, 30, 3))
    for path in table.folder.glob("data/*/*.parquet"):
        if path.parent.name != "city=c1":
            path.unlink()
    assert tarn.scan(*query[1:], "--columns", "id") == [{"id": 1}, {"id": 7}]
    for path in table.folder.glob("data/*/*.parquet"):
        path.unlink()
    assert lines("--explain", "--limit", 0) == [*planned, "planning:     T"]


def test_bounds_from_before_a_retype_are_not_misread(tarn):
    table = Table(tarn.folder)
    table.create(events([1, 2]))
    first = table.metadata()
    table.run("open", "", "schema", events([1], amount=pa.float64()), "commit", "")
    snapshot = first["current-snapshot-id"]
    table.rewrite_metadata(table.metadata() | {"current-snapshot-id": snapshot, "refs": first["refs"]})
    assert tarn.scan(table.folder, "--where", "amount > 15", "--columns", "id") == [{"id": 2}]


def write_paged_file(tarn):
    """A Hudi base file with several pages a column, and row groups that were copied from an earlier one."""
    count = 150_000
    flags = ["--table", "db.paged", "--format", "hudi", "--key", "n"]
    lines = (f'{{"n":{n},"s":"{n // 500:020}","x":{"null" if n < 70_000 else n / 2}}}' for n in range(count))
    tarn.ingest(lines, *flags)
    tarn.ingest([{"n": 0, "s": "new", "x": None}], *flags)
    return max(
        (tarn.warehouse / "db/paged").glob("*.parquet"), key=lambda path: path.stem.rsplit("_", 1)[1]
    ), count


PAGED_QUERIES = {"n = 100000": 1, "s = '00000000000000000250'": 500, "x IS NULL": 70_000, "x >= 74999": 2}


def test_others_read_files_with_a_page_index(tarn):
    path, count = write_paged_file(tarn)
    metadata = pq.read_metadata(path)
    chunks = [
        metadata.row_group(g).column(c)
        for g in range(metadata.num_row_groups)
        for c in range(metadata.num_columns)
    ]
    assert all(chunk.has_offset_index for chunk in chunks) and any(chunk.has_column_index for chunk in chunks)
    assert len(pq.read_table(path)) == len(open_hudi(path.parent)) == count
    for condition, matches in PAGED_QUERIES.items():
        assert duckdb.execute(f"select count(*) from '{path}' where {condition}").fetchall() == [(matches,)]
        assert len(tarn.scan("db.paged", "--where", condition, "--columns", "n")) == matches
    assert "pages" in dropped(tarn, "db.paged", "s = '00000000000000000250'")


@pytest.mark.spark
def test_spark_writes_a_table_and_skips_by_our_page_index(tarn):
    batches, (paged, _) = Batches("spark"), write_paged_file(tarn)
    inserts = []
    for i in range(8):
        pq.write_table(pa.concat_tables(batches.next(i >= 4) for _ in range(3)), tarn.folder / f"{i}.parquet")
        inserts.append(f"insert into db.t select * from parquet.`{tarn.folder}/{i}.parquet`")
    settings = {"write.delete.mode": "merge-on-read", "write.parquet.page-row-limit": "5"}
    settings |= {"write.parquet.row-group-check-min-record-count": "5"}
    answers = spark_sql(
        tarn.warehouse,
        "set spark.sql.shuffle.partitions = 1",
        "create table db.t using iceberg partitioned by (truncate(10, i), year(d))"
        f" tblproperties ({', '.join(f'{key!r} = {value!r}' for key, value in settings.items())})"
        f" as select * from parquet.`{tarn.folder}/0.parquet` limit 0",
        *inserts[:4],
        *(f"alter table db.t alter column {name} type {kind}" for name, kind in PROMOTIONS.items()),
        "alter table db.t replace partition field truncate(10, i) with bucket(2, s)",
        "alter table db.t replace partition field year(d) with month(ts)",
        *inserts[4:],
        "delete from db.t where n % 11 = 0",
        *(
            f"select count(_hoodie_record_key) as found from parquet.`{paged}` where {c}"
            for c in PAGED_QUERIES
        ),
    )
    assert [answer["found"] for answer in answers if "found" in answer] == list(PAGED_QUERIES.values())
    rows = batches.without(range(0, len(batches.rows), 11))
    check_conditions(tarn, "db.t", rows, batches.random, STEPS.keys() - {"row groups"})
