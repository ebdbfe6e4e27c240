"""Spark and tarn sql take turns on the same tables, and an ingest from Kafka follows changes from outside."""

import json
import subprocess

import pytest

from support.engines import pyiceberg_rows, pyiceberg_table, spark_sql, unordered
from support.server import wait_for
from support.statements import assert_all_read, load, sql

# Both run this, each in a database of its own.
SCRIPT = [
    "create table {0}.t (id int not null comment 'the id', city string, ts timestamp, gone int, "
    "s struct<a: int, l: array<struct<x: float>>>) using iceberg partitioned by (month(ts), city, gone) "
    "tblproperties ('write.delete.mode' = 'merge-on-read', 'write.merge.mode' = 'merge-on-read', "
    "'write.update.mode' = 'merge-on-read', 'write.metadata.delete-after-commit.enabled' = 'true')",
    "insert into {0}.t values (1, 'a', timestamp '2008-01-02 03:04:05', 1, named_struct('a', 1, 'l', null)), "
    "(2, 'a', timestamp '2008-01-03 00:00:00', 1, null), (3, null, timestamp '1969-12-31 00:00:00', 1, null)",
    "alter table {0}.t create tag first retain 3 days",
    "alter table {0}.t create branch b with snapshot retention 2 snapshots",
    "delete from {0}.t where id = 2",
    "alter table {0}.t replace partition field ts_month with day(ts)",
    "alter table {0}.t add partition field bucket(4, id)",
    "alter table {0}.t drop partition field gone",
    "alter table {0}.t drop column gone",
    "alter table {0}.t alter column id type bigint",
    "alter table {0}.t rename column city to town",
    "alter table {0}.t add column s.l.element.y string first",
    "alter table {0}.t write ordered by town desc, truncate(2, id)",
    "insert into {0}.t values (4, 'b', timestamp '2009-05-06 00:00:00', null)",
    "create table {0}.p (a int, b int) using iceberg partitioned by (a)",
    "insert into {0}.p values (1, null)",
    "alter table {0}.p add partition field b",
    "insert into {0}.p values (1, null)",
    "create table {0}.r using iceberg partitioned by (town) as select id + 0 as id, town from {0}.t",
    "alter table {0}.r create tag before",
    "create or replace table {0}.r using iceberg partitioned by (bucket(2, id)) "
    "as select town, id, 1 as one from {0}.r where id > 1",
]
QUESTIONS = [
    "describe {0}.t",
    "describe {0}.r",
    "show tblproperties {0}.t ('sort-order')",
    "select id, town, s from {0}.t order by id",
    "select id, city, gone from {0}.t version as of 'first' order by id",
    "select id, town from {0}.t.branch_b order by id",
    "select * from {0}.r order by id",
    "select * from {0}.r.tag_before order by id",
    "select name, type, max_reference_age_in_ms, min_snapshots_to_keep from {0}.t.refs order by name",
    "select parent_id is null as is_root, is_current_ancestor from {0}.r.history order by made_current_at",
    "select partition, spec_id, record_count, file_count, position_delete_record_count "
    "from {0}.t.partitions order by spec_id, record_count",
    "select partition, spec_id, record_count from {0}.p.partitions order by spec_id",
]
METADATA_TABLES = ("snapshots", "history", "refs", "manifests", "partitions", "files", "delete_files")
DIVIDER = "select true as divider"


def answers(rows):
    """The rows between dividers."""
    groups = [[]]
    for row in rows:
        if "divider" in row:
            groups.append([])
        else:
            groups[-1].append(row)
    return groups[:-1]


def ask(questions, database=""):
    return [statement for question in questions for statement in (question.format(database), DIVIDER)]


def comparable(table):
    """All its columns, but for those that the two print in different ways."""
    if table.endswith("files"):
        return (
            "select content, file_path, file_format, spec_id, partition, record_count, file_size_in_bytes, "
            "column_sizes, value_counts, null_value_counts, nan_value_counts, hex(lower_bounds[1]) as low, "
            "split_offsets, equality_ids, sort_order_id, first_row_id, referenced_data_file, content_offset, "
            f"readable_metrics from theirs.t.{table}"
        )
    return f"select * from theirs.t.{table}"


def in_one_spelling(rows):
    return [row.replace("+00:00", "Z") for row in unordered(rows)]


def with_a_deleted_row(name, version):
    mode = "copy-on-write" if version == 1 else "merge-on-read"
    return [
        f"create table {name} (id int) using iceberg "
        f"tblproperties ('format-version' = '{version}', 'write.delete.mode' = '{mode}')",
        f"insert into {name} select * from values (1), (2), (3) order by 1",
        f"delete from {name} where id = 2",
    ]


@pytest.mark.spark
def test_spark_agrees(tarn):
    sql(tarn, *(statement.format("before") for statement in SCRIPT), *with_a_deleted_row("before.v3", 3))
    sql(tarn, *(f"alter table before.{name} rename to ours.{name}" for name in ("t", "r", "p", "v3")))
    load(tarn, "db.fed", [{"id": 1, "v": "a", "n": 1}], "--key", "id")
    command = ("ingest", "--from", "-", "--table", "db.fed", "--key", "id")
    running = tarn.start(*command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    running.stdin.write('{"id": 2, "v": "b", "n": 2}\nbroken\n')
    running.stdin.flush()
    assert "rejected" in running.stderr.readline()
    inspections = [comparable(table) for table in METADATA_TABLES]
    got = answers(
        spark_sql(
            tarn.warehouse,
            *(statement.format("theirs") for statement in SCRIPT),
            *ask(QUESTIONS, "theirs"),
            *ask(QUESTIONS, "ours"),
            *ask(inspections),
            "alter table db.fed rename column id to k",
            "alter table db.fed add column x int first",
            "alter table db.fed drop column n",
            "alter table db.fed add partition field v",
            "delete from ours.v3 where id = 1",
            *with_a_deleted_row("db.v1", 1),
        )
    )
    expected, count = got[: len(QUESTIONS)], len(QUESTIONS)
    assert all(expected)
    assert got[count : 2 * count] == expected
    for ours, theirs in zip(answers(sql(tarn, *ask(inspections))), got[2 * count :], strict=True):
        assert in_one_spelling(ours) == in_one_spelling(theirs) != []

    running.communicate('{"id": 1, "v": "c", "x": 7}\n', 60)
    assert running.returncode == 0
    assert_all_read(tarn, "db.fed", [{"x": 7, "k": 1, "v": "c"}, {"x": None, "k": 2, "v": "b"}])

    sql(
        tarn,
        *(
            f"alter table {name} rename to moved.{name.split('.')[1]}"
            for name in ("theirs.t", "theirs.r", "theirs.p", "ours.v3", "db.v1")
        ),
    )
    assert answers(sql(tarn, *ask(QUESTIONS, "moved"))) == expected
    assert answers(sql(tarn, *ask(QUESTIONS, "ours"))) == expected
    assert sorted(row["id"] for row in pyiceberg_rows(tarn.warehouse, "moved.t")) == [1, 3, 4]
    assert_all_read(tarn, "moved.v3", [{"id": 3}])
    assert_all_read(tarn, "moved.v1", [{"id": 1}, {"id": 3}])


def produce(broker, topic, *rows):
    broker.produce(topic, [json.dumps(row).encode() for row in rows])


def test_kafka_is_read_again_where_waiting_rows_cannot_follow(tarn, broker):
    broker.create_topic("altered")
    sql(tarn, "create table db.t (id int, v string)")
    flags = ("--from", broker.url("altered"), "--table", "db.t", "--key", "id")
    produce(broker, "altered", {"id": 1, "v": "stored"}, {"id": 2, "v": "stored"})
    tarn.run("ingest", *flags, "--until-end")
    produce(broker, "altered", {"id": 2, "v": "waiting", "ours": True}, "no object")
    running = tarn.start(
        "ingest", *flags, "--commit-interval", "1h", "--commit-messages", 3, stderr=subprocess.PIPE, text=True
    )
    assert any("rejected" in line for line in running.stderr)
    sql(tarn, "alter table db.t add column theirs int", "alter table db.t alter column id type string")
    produce(broker, "altered", {"id": 1, "v": "later", "theirs": 1})
    wait_for(lambda: any(row["v"] == "later" for row in tarn.scan("db.t")), "the commit")
    assert_all_read(
        tarn,
        "db.t",
        [
            {"id": "1", "v": "later", "theirs": 1, "ours": None},
            {"id": "2", "v": "waiting", "theirs": None, "ours": True},
        ],
    )


@pytest.mark.parametrize("takes_again", [True, False], ids=["with a new group", "without the messages"])
def test_after_a_rollback_the_user_says_how_kafka_goes_on(tarn, broker, takes_again):
    topic = f"rolled-back-{takes_again}"
    broker.create_topic(topic)
    command = ("ingest", "--from", broker.url(topic), "--table", "db.t", "--until-end")
    for number in range(2):
        produce(broker, topic, {"n": number})
        tarn.run(*command)
    first = pyiceberg_table(tarn.warehouse, "db.t").snapshots()[0].snapshot_id
    sql(tarn, f"call system.rollback_to_snapshot('db.t', {first})")
    produce(broker, topic, {"n": 2})
    assert "it was rolled back" in tarn.run(*command, status=2).stderr
    if not takes_again:
        sql(tarn, "alter table db.t unset tblproperties ('tarn.rolled-back')")
    tarn.run(*command, *(["--group", "again"] if takes_again else []))
    assert_all_read(tarn, "db.t", [{"n": n} for n in ((0, 1, 2) if takes_again else (0, 2))])
