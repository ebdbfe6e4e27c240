"""Spark, with Hudi 1.2 and 0.15, and tarn take turns on tables of every kind. hudi-rs reads after each."""

from dataclasses import dataclass, field

import pytest

from support.engines import hudi_rows, spark_sql
from support.hudi import BUCKET, HUDI, actions, by_id, sets
from support.hudi_samples import as_stored
from support.messages import debezium_change

AT = "2024-05-06T07:08:09.123456Z"
COLUMNS = "id, version, price, at, tags, who, city"
TYPES = "id long, version long, price decimal(12,2), at timestamp, tags array<string>"
TYPES += ", who struct<name: string, age: long>, city string"
FLAGS = ["--decode", "debezium", "--key", "id", "--commit-messages", 2, *HUDI]
FLAGS += ["--column", "price decimal(12,2)", "--column", "at timestamptz"]
UPKEEP = sets("hoodie.cleaner.commits.retained=1", "hoodie.keep.min.commits=2", "hoodie.keep.max.commits=3")
CITY, MOR = ["--partition-by", "city"], ["--mode", "mor"]


def order(n, version):
    at = "1500-05-06T07:08:09.123456Z" if n == 0 else AT
    nested = {"tags": ["x", "y"], "who": {"name": "Ada", "age": n}}
    return {"id": n, "version": version, "price": f"{n}.75", "at": at} | nested | {"city": "ab"[n % 2]}


@dataclass
class Table:
    name: str
    flags: list
    sparks_properties: str = ""  # If Spark makes it.
    upgrades: bool = False  # Hudi 1.2 may take it to version 9.
    rows: dict = field(default_factory=dict)
    sent: list = field(default_factory=list)

    def ingest(self, tarn, version, upserted, deleted=()):
        self.sent += [debezium_change("c", None, order(n, version), self.name) for n in upserted]
        self.sent += [debezium_change("d", order(n, version), None, self.name) for n in deleted]
        self.apply(version, upserted, deleted)
        tarn.ingest(self.sent, *FLAGS, *self.flags)

    def apply(self, version, upserted, deleted):
        self.rows = {n: order(n, version) for n in upserted} | {
            n: row for n, row in self.rows.items() if n not in upserted
        }
        for n in deleted:
            del self.rows[n]

    def creation(self, warehouse):
        yield f"create database if not exists db location '{warehouse}/db'"
        yield f"""create table db.{self.name} ({TYPES}) using hudi partitioned by (city)
            tblproperties (primaryKey = 'id', preCombineField = 'version', {self.sparks_properties})"""

    def changes(self, version, upserted, deleted):
        """Spark finds keys by their bloom filters or their buckets."""
        self.apply(version, upserted, deleted)
        is_month = "month(at)" in self.flags
        nested = "array('x', 'y'), named_struct('name', 'Ada', 'age'"
        middles = [
            f"{n}, {version}, {n}.75, timestamp '{AT}', {nested}, {n}), '{'ab'[n % 2]}'" for n in upserted
        ]
        values = ", ".join(f"({middle}, '2024-05')" if is_month else f"({middle})" for middle in middles)
        yield f"set hoodie.index.type = {'BUCKET' if BUCKET[0] in self.flags else 'BLOOM'}"
        yield f"set hoodie.write.auto.upgrade = {str(self.upgrades).lower()}"
        yield f"insert into db.{self.name} ({COLUMNS}{', at_month' * is_month}) values {values}"
        yield from (f"delete from db.{self.name} where id = {n}" for n in deleted)

    def query(self):
        columns = COLUMNS.replace("price", "string(price) as price")
        return f"select '{self.name}' as of, {columns} from db.{self.name}"

    def check(self, rows):
        own = [{key: row[key] for key in COLUMNS.split(", ")} for row in rows if row.get("of") == self.name]
        assert by_id(own) == by_id(self.rows.values()), self.name

    def check_hudi_rs(self, tarn):
        rows = as_stored(hudi_rows(tarn.warehouse, f"db.{self.name}"))
        self.check(row | {"of": self.name, "at": row["at"] + "Z"} for row in rows)


@pytest.mark.spark
@pytest.mark.soak
@pytest.mark.parametrize("engine", ["hudi", "hudi-0.15"])
def test_spark_and_tarn_take_turns(tarn, monkeypatch, engine):
    ordered = ["--order-by", "version"]
    ours = [
        Table("cow", [*CITY, *UPKEEP], upgrades=True),
        Table("logs", [*CITY, *MOR, *sets("hoodie.compact.inline=false")]),
        Table("compacted", ["--partition-by", "month(at)", *MOR, *ordered, *UPKEEP], upgrades=True),
        Table("buckets", [*CITY, *MOR, *BUCKET, *UPKEEP]),
    ]
    buckets = "'hoodie.index.type' = 'BUCKET', 'hoodie.bucket.index.num.buckets' = '4'"
    theirs = [
        Table("their_mor", [*ordered, *UPKEEP], "type = 'mor'", upgrades=True),
        Table("their_buckets", [*ordered, *BUCKET], f"type = 'cow', {buckets}", upgrades=True),
    ]
    tables = ours + theirs

    def sparks_turn(zone, existing, *statements):
        """It reads in that zone, and writes in UTC: Hudi 0.15 names its commits by the JVM's zone."""
        monkeypatch.setenv("TZ", zone)
        settings = ["spark.sql.insert.into.operation = upsert", "cleaner.commits.retained = 1"]
        settings += [
            "metadata.enable = false",
            "combine.before.upsert = false",
            "bucket.index.num.buckets = 4",
        ]
        queries = [table.query() for table in existing]
        return spark_sql(
            tarn.warehouse,
            *queries,
            "zone UTC",
            *(f"set hoodie.{s}" for s in settings),
            *statements,
            engine=engine,
        )

    def check_all(read, before):
        for table, rows in before:
            Table(table.name, [], rows=rows).check(read)
        for table in tables:
            table.check_hudi_rs(tarn)
        monkeypatch.setenv("TZ", "UTC")

    for table in ours:
        table.ingest(tarn, 1, range(8))
        table.ingest(tarn, 2, [1, 2, 3, 4, 8, 9, 1, 5], [3, 4])
    assert set(actions(tarn, "logs")) == {"deltacommit"} and len(actions(tarn, "compacted")) <= 3
    before = [(table, dict(table.rows)) for table in ours]
    statements = [text for table in ours for text in table.changes(3, [1, 2, 3, 50], [])]
    for table in theirs:
        statements += [*table.creation(tarn.warehouse), *table.changes(2, range(1, 8), [])]
        statements += table.changes(3, [1, 2, 50], [3])
    check_all(sparks_turn("America/Los_Angeles", ours, *statements), before)

    for table in tables:
        table.ingest(tarn, 4, [1, 50, 51, 4, 5, 3, 52, 53, 2, 54, 1, 51], [2, 52])
        table.check_hudi_rs(tarn)
    before = [(table, dict(table.rows)) for table in tables]
    statements = [text for table in tables for text in table.changes(5, [51, 2, 1], [])]
    at_once = "options => 'hoodie.compact.inline.max.delta.commits=1'"
    statements.append(f"call run_compaction(op => 'scheduleandexecute', table => 'db.logs', {at_once})")
    check_all(sparks_turn("Asia/Shanghai", tables, *statements), before)
