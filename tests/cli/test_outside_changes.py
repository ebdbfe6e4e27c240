"""An ingest follows what tarn sql does to its table, while it runs and between runs."""

import json
import subprocess

import pytest

from support.engines import pyiceberg_rows, pyiceberg_table, unordered
from support.messages import canal_change
from support.program import write_jsonl
from support.statements import assert_all_read, load, sql

CREATE = "create table db.t (id int, v string, n int, s struct<a: int>)"
FLAGS = ("--table", "db.t", "--key", "id")


def row(number, v, **more):
    return {"id": number, "v": v, "n": number, "s": {"a": number}, **more}


STORED = [row(1, "stored"), row(2, "stored"), row(3, "stored")]
PENDING = [row(2, "pending"), row(4, "pending")]
LATER = [row(3, "later"), row(4, "later"), row(5, "later")]
ALL = [row(1, "stored"), row(2, "pending"), *LATER]


def renamed(old, new):
    return [{new if name == old else name: value for name, value in each.items()} for each in ALL]


def changed(**functions):
    return [each | {name: function(each) for name, function in functions.items()} for each in ALL]


def if_later(name):
    return lambda each: each[name] if each["v"] == "later" else None


# What is done from outside, the messages that follow it, and the rows at the end.
CASES = {
    "add": (
        "add column x decimal(5,2)",
        [each | {"x": 1.5} for each in LATER],
        changed(x=lambda r: "1.50" if r in LATER else None),
    ),
    "drop": (
        "drop column n",
        [{k: v for k, v in r.items() if k != "n"} for r in LATER],
        [{k: v for k, v in r.items() if k != "n"} for r in ALL],
    ),
    "drop what the source still sends": ("drop column n", LATER, changed(n=if_later("n"))),
    "rename": ("rename column v to w", LATER, renamed("v", "w")),
    "rename as the source does": ("rename column v to w", renamed("v", "w")[2:], renamed("v", "w")),
    "rename in a struct": ("rename column s.a to b", LATER, changed(s=lambda r: {"b": r["id"]})),
    "rename the key": ("rename column id to k", LATER, renamed("id", "k")),
    "rename the key as the source does": (
        "rename column id to k",
        renamed("id", "k")[2:],
        renamed("id", "k"),
    ),
    "reorder": ("alter column id after n", LATER, ALL),
    "widen": ("alter column n type bigint", [*LATER, row(6, "", n=2**40)], [*ALL, row(6, "", n=2**40)]),
    "widen the key": ("alter column id type bigint", LATER, ALL),
    "rewrite": ("alter column n type string", LATER, changed(n=lambda r: str(r["n"]))),
    "rewrite the key": ("alter column id type string", LATER, changed(id=lambda r: str(r["id"]))),
    "partition": ("add partition field bucket(2, id)", LATER, ALL),
    "sort": ("write ordered by v", LATER, ALL),
    "property": ("set tblproperties ('write.delete.mode' = 'copy-on-write')", LATER, ALL),
    "upgrade": ("set tblproperties ('format-version' = '3')", LATER, ALL),
}


class Running:
    """An ingest that reads a pipe, and commits only at its end."""

    def __init__(self, tarn, *flags):
        command = ("ingest", "--from", "-", "--commit-interval", "1h", *flags)
        self.process = tarn.start(*command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def send(self, messages):
        """Returns once they are taken, which the warning of a broken one after them tells."""
        self.process.stdin.write("".join(json.dumps(message) + "\n" for message in messages) + "broken\n")
        self.process.stdin.flush()
        assert "rejected" in (line := self.process.stderr.readline()), line

    def finish(self, messages, status=0):
        _, errors = self.process.communicate("".join(json.dumps(each) + "\n" for each in messages), 60)
        assert self.process.returncode == status, errors
        return errors


@pytest.mark.parametrize("name", CASES)
def test_between_runs(tarn, name):
    change, later, expected = CASES[name]
    sql(tarn, CREATE)
    tarn.ingest(STORED + PENDING, *FLAGS)
    sql(tarn, f"alter table db.t {change}")
    tarn.ingest(STORED + PENDING + later[:1], *FLAGS)
    tarn.ingest(STORED + PENDING + later, *FLAGS)
    assert_all_read(tarn, "db.t", expected)


@pytest.mark.parametrize("name", [name for name in CASES if name != "rewrite the key"])
def test_with_rows_that_wait_for_their_commit(tarn, name):
    change, later, expected = CASES[name]
    sql(tarn, CREATE)
    load(tarn, "db.t", STORED, "--key", "id")
    running = Running(tarn, *FLAGS)
    running.send([PENDING[0] | {"extra": True}, PENDING[1]])
    sql(tarn, f"alter table db.t {change}")
    running.finish(later)
    assert_all_read(
        tarn,
        "db.t",
        [each | {"extra": str(each.get("id", each.get("k"))) == "2" or None} for each in expected],
    )
    assert len(tarn.scan("tarn.rejected")) == 1


@pytest.mark.parametrize("is_running", [False, True], ids=["between runs", "running"])
@pytest.mark.parametrize(
    ("first", "statement", "later", "expected"),
    [
        (1, "alter table db.t alter column v type string", 2, ["1", "2"]),
        (1, "alter table db.t alter column v type decimal(22,2)", 2.5, ["1.00", "2.50"]),
        ("1", "alter table db.t alter column v type bigint", "2", [1, 2]),
        ([], "alter table db.t alter column v.element type double", [2], [[], [2.0]]),
    ],
    ids=["to string", "to decimal", "to bigint", "a list's element"],
)
def test_a_type_that_was_inferred_yields_to_the_user(tarn, is_running, first, statement, later, expected):
    load(tarn, "db.t", [{"id": 0, "v": first}], "--key", "id")
    if not is_running:
        sql(tarn, statement)
    running = Running(tarn, *FLAGS)
    running.send([{"id": 1}])
    if is_running:
        sql(tarn, statement)
    running.finish([{"id": 1, "v": later}])
    assert_all_read(tarn, "db.t", [{"id": number, "v": v} for number, v in enumerate(expected)])


@pytest.mark.parametrize(("element", "stored"), [(2, "2"), (True, "true")])
def test_a_list_that_sql_has_filled_keeps_its_type(tarn, element, stored):
    load(tarn, "db.t", [{"v": []}])
    sql(tarn, "insert into db.t values (array('x'))")
    load(tarn, "db.t", [{"v": [element]}])
    assert_all_read(tarn, "db.t", [{"v": []}, {"v": ["x"]}, {"v": [stored]}])


def test_a_change_just_before_the_commit(tarn):
    sql(tarn, CREATE)
    load(tarn, "db.t", STORED, "--key", "id")
    running = Running(tarn, *FLAGS)
    running.send(PENDING + LATER)
    sql(tarn, "alter table db.t alter column n type double", "alter table db.t rename column id to k")
    running.finish([])
    assert_all_read(tarn, "db.t", [each | {"n": float(each["n"])} for each in renamed("id", "k")])


def test_a_pipe_and_tarn_sql_race_to_add_columns(tarn):
    sql(tarn, "create table db.t (id int)")
    running = Running(tarn, *FLAGS)
    running.send([{"id": 0}])
    altering = tarn.start("sql", ";".join(f"alter table db.t add column theirs{n} int" for n in range(30)))
    running.finish({"id": n, f"ours{n}": n} for n in range(1, 60))
    assert altering.wait(60) == 0
    stored = [
        {name: value for name, value in each.items() if value is not None}
        for each in pyiceberg_rows(tarn.warehouse, "db.t")
    ]
    assert unordered(stored) == unordered([{"id": 0}, *({"id": n, f"ours{n}": n} for n in range(1, 60))])


def test_a_pipe_stops_if_its_key_is_rewritten_under_waiting_rows(tarn):
    sql(tarn, CREATE)
    load(tarn, "db.t", STORED, "--key", "id")
    running = Running(tarn, *FLAGS)
    running.send(PENDING)
    sql(tarn, "alter table db.t alter column id type string")
    assert "retyped a column of the key" in running.finish(LATER, status=1)
    assert_all_read(tarn, "db.t", [each | {"id": str(each["id"])} for each in STORED])


@pytest.mark.parametrize(
    "changes",
    [
        ["drop column id"],
        ["drop column id", "add column id int"],
        ["rename column id to k", "add column id int"],
    ],
    ids=["dropped", "added again", "renamed and added again"],
)
def test_a_lost_key_stops_the_run_before_it_doubles_rows(tarn, changes):
    sql(tarn, CREATE)
    tarn.ingest(STORED, *FLAGS)
    sql(tarn, *(f"alter table db.t {change}" for change in changes))
    source = write_jsonl(tarn.folder / "later.jsonl", LATER)
    assert "key column id was dropped or replaced" in tarn.fails("ingest", "--from", source, *FLAGS, status=2)
    tarn.run("ingest", "--from", source, "--table", "db.t", "--key", "n")
    assert sorted(each["n"] for each in tarn.scan("db.t")) == [1, 2, 3, 4, 5]


def test_a_change_stream_keeps_its_names_until_its_own_rename(tarn):
    messages = [canal_change("INSERT", {"id": 1, "a": 10}, {"id": 2, "a": 20})]
    tarn.ingest(messages, "--decode", "canal")
    sql(tarn, "alter table db.t rename column a to b", "alter table db.t rename column id to k")
    messages += [
        canal_change("UPDATE", {"id": 3, "a": 11}, old=[{"id": 1, "a": 10}]),
        canal_change("ALTER", sql="alter table t rename column a to b"),
        canal_change("UPDATE", {"id": 2, "b": 21, "a": "new"}, old=[{"b": 20}]),
    ]
    tarn.ingest(messages, "--decode", "canal")
    assert_all_read(tarn, "db.t", [{"k": 3, "b": 11, "a": None}, {"k": 2, "b": 21, "a": "new"}])


def test_after_a_rollback_a_file_is_taken_again_from_that_snapshot(tarn):
    sql(tarn, CREATE)
    tarn.ingest(STORED, "--table", "db.t")
    first = pyiceberg_table(tarn.warehouse, "db.t").current_snapshot().snapshot_id
    tarn.ingest(STORED + LATER, "--table", "db.t")
    assert (
        "takes the later messages again"
        in tarn.run("sql", f"call system.rollback_to_snapshot('db.t', {first})").stderr
    )
    assert_all_read(tarn, "db.t", STORED)
    tarn.ingest(STORED + LATER, "--table", "db.t")
    assert_all_read(tarn, "db.t", STORED + LATER)


def test_a_renamed_table_keeps_its_positions_and_a_replaced_one_forgets_them(tarn):
    sql(tarn, CREATE)
    tarn.ingest(STORED, "--table", "db.t")
    sql(tarn, "alter table db.t rename to db.u")
    tarn.ingest(STORED + PENDING, "--table", "db.u")
    assert_all_read(tarn, "db.u", STORED + PENDING)
    sql(tarn, CREATE.replace("create table db.t", "replace table db.u"))
    tarn.ingest(STORED, "--table", "db.u")
    assert_all_read(tarn, "db.u", STORED)


def test_a_table_that_is_made_anew_takes_the_rows_that_the_old_one_rejected(tarn):
    messages = [{"n": 1}, {"n": 2**40}]
    sql(tarn, "create table db.t (n int)")
    tarn.ingest(messages, "--table", "db.t")
    sql(tarn, "drop table db.t", "create table db.t (n bigint)")
    tarn.ingest(messages, "--table", "db.t")
    assert_all_read(tarn, "db.t", messages)
