"""Queries and changes of rows in tarn sql. test_sql_spark.py compares random ones with Spark."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from support.engines import pyiceberg_table
from support.paths import ROOT
from support.program import Tarn
from support.statements import assert_all_read, load, refusal, sql

# Where SQLite's own answer would be another. These are Spark's.
EXPRESSIONS = [
    ("5 / 2", 2.5),
    ("5 div 2", 2),
    ("-7 % 3", -1),
    ("7.5 % 2", "1.5"),
    ("1 / 0", None),
    ("'a' like 'A'", False),
    ("'a' ilike 'A'", True),
    ("'50%' like '50\\\\%'", True),
    ("'a_' like 'a#_' escape '#'", True),
    ('"id"', "id"),
    ("'a' 'b'", "ab"),
    ("r'a\\n'", "a\\n"),
    ("'\\u7279\\uD83D\\uDE00\\t'", "特😀\t"),
    ("cast('12abc' as int)", None),
    ("cast(' 12.9 ' as int)", 12),
    ("cast(-1.9 as int)", -1),
    ("cast(1e7 as string)", "1.0E7"),
    ("cast(true as string)", "true"),
    ("cast('2020-1-2 3:04' as timestamp)", "2020-01-02T03:04:00.000000+00:00"),
    ("try_cast(3000000000 as int)", None),
    ("'10' > 9", True),
    ("'10' > '9'", False),
    ("'3' + 1", 4.0),
    ("0.1 + 0.2", "0.3"),
    ("1.0 / 3", "0.333333"),
    ("12345678901234567890123456.78 * 1.01", "12469135690246913569024691.3478"),
    ("99999999999999999999999999999999.999999 / 99999999999999999999999999999999.999998", "1.000000"),
    ("round(2.5D)", 3.0),
    ("round(1.005D, 2)", 1.01),
    ("round(-1250, -2)", -1300),
    ("double('NaN') = double('NaN')", True),
    ("double('NaN') > double('inf')", True),
    ("upper('straße é')", "STRASSE É"),
    ("substr('特离谱', 0, 2)", "特离"),
    ("length('a\\0b')", 3),
    ("concat('a', null)", None),
    ("greatest(1, null)", 1),
    ("1 not in (2, null)", None),
    ("timestamp'2024-02-29 23:59:59.999999' + interval 1 year", "2025-02-28T23:59:59.999999+00:00"),
    ("case when false then 2147483647 + 1 else 0 end", 0),
    ("array(named_struct('a', 'x\\0y'), null).a", ["x\0y", None]),
    ("map('k', array(1.5, null))['k']", ["1.5", None]),
    ("nvl2(null, 1, 2.5)", "2.5"),
    ("array(power(2, 10), pow(-3, 3), pow(1.1, 2))", [1024.0, -27.0, 1.2100000000000002]),
    ("array(locate('b', 'abcb', 3), locate(null, 'a', null), position('谱' in '特离谱'))", [4, 0, 3]),
    ("split('a.b..', '\\\\.')", ["a", "b", "", ""]),
    ("array(split_part('a.b', '.', -1), split_part('a', '.', 3))", ["b", ""]),
    ("array(trim(both 'x特' from '特xax'), rtrim('x', 'xax'), trim(leading from ' a '))", ["a", "xa", "a "]),
    ("array(to_date('1/2/2020', 'M/d/yyyy'), to_date(20200131, 'yyyyMMdd'))", ["2020-01-02", "2020-01-31"]),
    ("array(to_date('2021-02-29', 'yyyy-MM-dd'), to_date('31/01/2020', 'yyyy-MM-dd'))", [None, None]),
    ("to_timestamp('05.5', 'ss.S')", "1970-01-01T00:00:05.500000+00:00"),
    ("unix_timestamp('2020-01-02 03:04:05')", 1577934245),
    ("struct(named_struct('z', 1).z, 2)", {"z": 1, "col2": 2}),
    ("current_date > date'2020-01-01' and now() = current_timestamp", True),
]


def test_expressions_give_sparks_answers(tarn):
    rows = sql(tarn, *(f"select {text} as v" for text, _ in EXPRESSIONS))
    assert [(text, repr(row["v"])) for (text, _), row in zip(EXPRESSIONS, rows, strict=True)] == [
        (text, repr(value)) for text, value in EXPRESSIONS
    ]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    program = Tarn(tmp_path_factory.mktemp("shop"))
    sql(
        program,
        "create table orders (id int not null, who string, amount decimal(20,2), at timestamp, x double, "
        "s struct<a: int, b: string>) partitioned by (days(at))",
        "insert into orders values (1, 'ann', 900719925474099312.01, '2024-01-01 00:00:00.000001', -0.0D, "
        "named_struct('a', 1, 'b', 'p')), "
        "(2, 'bob', 0.02, '2024-01-01 00:00:00.000002', 0.0D, null)",
        "insert into orders values (3, 'ann', 0.10, '2024-01-02', double('NaN'), named_struct('a', 3, 'b', "
        "null)), (4, null, null, null, null, null)",
        "create table people as select * from values ('ann', 30), ('cy', 40) p (who, age)",
    )
    yield program
    program.close()


QUERIES = {
    "exact sums": (
        "select sum(amount), avg(amount) from orders",
        [("900719925474099312.13", "300239975158033104.043333")],
    ),
    "microseconds": (
        "select id from orders where at > '2024-01-01 00:00:00.000001' order by at",
        [(2,), (3,)],
    ),
    "whole table": (
        "select count(s), min(who), max(upper(who)), max(x), min(s), avg(s.a) m, m + 1 "
        "from orders where id % 2 < 2",
        [(2, "ann", "BOB", "NaN", {"a": 1, "b": "p"}, 2.0, 3.0)],
    ),
    "no rows": ("select count(*), sum(id), max(who) from orders where false", [(0, None, None)]),
    "zeros and NaN group": (
        "select x, count(*) from orders group by x order by x",
        [(None, 1), (0.0, 2), ("NaN", 1)],
    ),
    "alias in HAVING": (
        "select who, sum(id) id from orders group by all having id > 2 order by 1 desc",
        [("ann", 4), (None, 4)],
    ),
    "alias first in ORDER BY": ("select -id id from orders order by id limit 2", [(-4,), (-3,)]),
    "earlier alias": ("select id + 1 n, n * 2 from orders where id = 1", [(2, 4)]),
    "backticks and case": (
        "select `O`.`ID`, default.people.age from orders o join people using (who) order by all",
        [(1, 30), (3, 30)],
    ),
    "full join": (
        "select who, id, age from orders full join people using (who) where id is null or id = 2 order by 1",
        [("bob", 2, None), ("cy", None, 40)],
    ),
    "test for null is kept from the planner": (
        "select o.id from orders o left join people p on o.who = p.who where p.age is null order by 1",
        [(2,), (4,)],
    ),
    "ON keeps the left side": (
        "select count(*) from orders o left join people p on o.id = 1 and o.who = p.who",
        [(4,)],
    ),
    "filter stays above LIMIT": (
        "select id from (select id from orders order by id limit 2) where id > 1",
        [(2,)],
    ),
    "join on expressions": (
        "select count(*) from orders o join people p on upper(o.who) = upper(p.who)",
        [(2,)],
    ),
    "named query used twice": (
        "with x as (select * from orders) select a.id, b.id b from x a, x b where a.id = 1 and b.id = 4",
        [(1, 4)],
    ),
    "fields": ("select s.*, s['a'] + 1 from orders where s.a > 1", [(3, None, 4)]),
    "correlated": (
        "select (select sum(id) from orders where who = p.who) from people p order by age",
        [(4,), (None,)],
    ),
    "counting": (
        "select count_if(id > 1), bool_and(id > 1), count(distinct who) from orders",
        [(3, False, 2)],
    ),
    "sliding frame": (
        "select sum(id) over (order by id rows between 1 preceding and current row), lag(id, 1, 0) over "
        "(order by id) l from orders order by id",
        [(1, 0), (3, 1), (5, 2), (7, 3)],
    ),
    "false ON before a right join": (
        "select o.id, p.age from orders o join people on false right join people p on true order by 2",
        [(None, 30), (None, 40)],
    ),
    "semi join": ("select * from people semi join orders using (who)", [("ann", 30)]),
    "anti join": (
        "select id from orders o left anti join people p on o.who = p.who and id > 1 order by 1",
        [(1,), (2,), (4,)],
    ),
    "join in parentheses": (
        "select p.age, o.id from people p left join ((select * from orders) o join people q on o.id = 3) "
        "on p.who = o.who and q.age = 40 order by 1",
        [(30, 3), (40, None)],
    ),
    "USING comes first in table.*": (
        "select p.* from people p join range(30, 31) r (age) using (age)",
        [(30, "ann")],
    ),
    "HAVING alone aggregates": ("select 1 from orders having count(*) > 1", [(1,)]),
    "typeof keeps its aggregate": ("select typeof(sum(id)) from orders", [("bigint",)]),
    "a group's zero has no sign": (
        "select string(x) from orders group by x order by x limit 1 offset 1",
        [("0.0",)],
    ),
    "rows in a list": ("select id from orders where (id, who) in ((1, 'ann'), (2, 'ann'))", [(1,)]),
    "rows in a query": ("select id from orders where (who, id * 10) in (select * from people)", [(3,)]),
    "IN as a test": (
        "select if(who in (select who from people), 1, 0) from orders order by id",
        [(1,), (0,), (1,), (0,)],
    ),
    "counting pairs": ("select count(distinct who, id % 2) from orders", [(2,)]),
    "tiles": (
        "select ntile(2) over (order by id), cume_dist() over (order by id) from range(4) order by id",
        [(1, 0.25), (1, 0.5), (2, 0.75), (2, 1.0)],
    ),
    "a row in VALUES": ("values ((1, 'a'))", [(1, "a")]),
    "empty range": ("select count(*) from range(0)", [(0,)]),
    "long sum": ("select " + " + ".join(["id"] * 150) + " v from orders where id = 2", [(300,)]),
    "long OR": ("select id from orders where " + " or ".join(f"id = {n}" for n in range(4, 3000)), [(4,)]),
    "long union": ("select count(*) from (" + " union all ".join(["select 1"] * 100) + ")", [(100,)]),
    "deep subqueries": ("select * from (" * 50 + "select 7" + ")" * 50, [(7,)]),
}


@pytest.mark.parametrize(("query", "rows"), QUERIES.values(), ids=QUERIES)
def test_a_query_gives_its_rows(shop, query, rows):
    assert repr([tuple(row.values()) for row in sql(shop, query)]) == repr(rows)


REFUSALS = [
    ("select * frm orders", 'line 1, column 10: expected the end of the statement at "frm orders"'),
    ("select '特',\n  from orders", 'line 2, column 3: expected an expression at "from orders"'),
    ("select (1 + 2", "column 14: expected ')', but the statement ends"),
    ("select 'a", "column 8: this quote is never closed"),
    ("select ‘a’", "‘ (U+2018) is not SQL"),
    ("select 'it''s'", "write \\' for a quote"),
    ('select * from "orders"', "a name goes in backticks"),
    ("select idd from orders", "column 8: there is no column idd among id, who, amount"),
    ("select who from orders join people on true", "who is ambiguous"),
    ("select who, count(*) from orders", "who must be in GROUP BY"),
    (
        "select (select max(age) from people where age > o.id) from orders o group by who",
        "id must be in GROUP BY",
    ),
    ("select distinct who from orders order by id", "only by what it selects"),
    ("select id from orders where sum(id) > 1", "WHERE cannot hold an aggregate"),
    ("select (select id from orders)", "gave more rows"),
    ("select who in (select who from people) from orders", "IN (query) meets a null"),
    (
        "select 1 from people p where exists (select count(*) from orders where who = p.who)",
        "correlated aggregate",
    ),
    ("select to_date('2021-2-9', 'yyyy-MM-dd')", "'2021-2-9' only nearly fits the pattern"),
    ("select to_date('Jan', 'MMM')", "cannot read a time with 'MMM'"),
    ("select split('a.b', '.')", "splitting by a regular expression"),
    ("select power(2, 0.5)", "power takes only a square"),
    ("select * from " + "(" * 5000 + "people", "nested more than 200 deep"),
    ("select id + 2147483647 from orders", "overflow: the result of + does not fit int"),
    ("select cast(amount as decimal(4,2)) from orders", "900719925474099312.01 does not fit decimal(4, 2)"),
    ("select at - at from orders", "- does not take (timestamp, timestamp)"),
    ("select true = 1", "boolean and int have no common type"),
    ("select cast('2020-01-01 00:00:00 PST' as timestamp)", "give a zone as an offset"),
    ("select date'2021-02-29'", "cannot read '2021-02-29' as DATE"),
    ("select lower('ΟΔΟΣ')", "U+03A3 is not supported"),
    ("select sqlite_version()", "the function sqlite_version is unknown"),
    ("select 'a' rlike 'a'", "regular expression is not supported"),
    ("select 1 except all select 1", "EXCEPT ALL is not supported"),
    ("select who from orders group by rollup(who)", "ROLLUP is not supported"),
    ("select repeat('abc', 2000000000)", "at most 256 MiB"),
    ("select " + "(" * 5000 + "1", "nested more than 200 deep"),
    ("select " + "1 + " * 5000 + "1", "nested more than 200 deep"),
    ("select " + "nullif(" * 40 + "id" + ", 1)" * 40 + " from orders", "at most 1000000 operations"),
    (
        "with a0 as (select 1)"
        + "".join(f", a{n + 1} as (select 1 from a{n}, a{n})" for n in range(40))
        + " select * from a40",
        "at most 2000 queries",
    ),
    ("insert into people values ('a')", "2 columns are to be filled, but the rows have 1"),
    ("insert into people values ('a', '1')", "age is int, and cannot take string without a CAST"),
    ("insert into people values ('a', 1), ('b', 3000000000)", "3000000000 does not fit int"),
    ("insert into people (who, WHO) values ('a', 'b')", "WHO is given twice"),
    ("insert into orders (who) values ('a')", "id is NOT NULL, and needs a value"),
    ("insert into orders (id) select nullif(id, 4) from orders", "id is NOT NULL, and was given a null"),
    ("insert into orders (id, at) values (9, 'soon')", "'soon' is not a value of type timestamptz"),
    ("insert overwrite orders partition (who = 'a') select 1", "partitioned by as they are, not who"),
    ("update orders set s = null, s.a = 1", "a is set twice"),
    ("update orders set s = named_struct('b', 1, 'a', 2)", "those fields in that order"),
    ("update orders set id = id * 1000000000", "overflow"),
    ("delete from orders where id", "cannot convert int to boolean"),
    ("delete from orders wher id = 1", "expected the end of the statement"),
    ("create table c as select null n", "n has a NULL of no type"),
    ("create table c as select 1 a, 2 A", "the query has A twice"),
    ("create table c as select id * 1000000000 n from orders", "overflow"),
    ("merge into orders using people on true", "MERGE is not supported"),
]


@pytest.mark.parametrize(("statement", "cause"), REFUSALS, ids=[text[:50] for text, _ in REFUSALS])
def test_a_refusal_names_its_cause_and_changes_nothing(shop, statement, cause):
    assert cause in refusal(shop, statement)


@pytest.mark.parametrize(
    ("query", "lines"),
    [
        (
            "select who from orders where at >= '2024-01-02'",
            ["columns: who, at", "filter: at >= '2024-01-02T", "manifests: 1 of 2 kept"],
        ),
        (
            "select 1 from (select * from orders) where 2 > id and s.b like 'p%'",
            ["filter: id < 2 AND b STARTS WITH 'p'", "files: 1 of 3"],
        ),
        (
            "select 1 from orders where amount > 1 and id + 1 = 2",
            ["filter: amount > 1.00\n", "files: 1 of 3"],
        ),
        ("select 1 from orders where id = 1.5", ["filter: none", "files: 3 of 3"]),
    ],
)
def test_explain_shows_what_reaches_the_planner(shop, query, lines):
    plan = "".join(" ".join(row["plan"].split()) + "\n" for row in sql(shop, f"explain {query}"))
    assert [line for line in lines if line not in plan] == [], plan


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("mode", ["merge-on-read", "copy-on-write"])
def test_other_engines_read_the_changes(tarn, version, mode):
    modes = ", ".join(f"'write.{kind}.mode' = '{mode}'" for kind in ("update", "delete", "merge"))
    sql(
        tarn,
        "create table db.t (id int, s struct<a: int, b: string>, p string) partitioned by (p) "
        f"tblproperties ('format-version' = '{version}', {modes})",
        "insert into db.t (p, id) values ('x', 1), ('x', 2), ('y', 3), (null, 4), ('../z', 5)",
        "update db.t set s.b = p, p = 'y' where id = 2",
        "delete from db.t o where exists (select 1 from db.t where id = o.id + 4)",
        "insert overwrite db.t partition (p = null) values (6, null)",
        "insert into db.t by name select id + 4 as id, p from db.t where id = 3",
        "update db.t set id = 0 where id > 100",
    )
    rows = [
        (2, {"a": None, "b": "x"}, "y"),
        (3, None, "y"),
        (5, None, "../z"),
        (6, None, None),
        (7, None, "y"),
    ]
    assert_all_read(tarn, "db.t", [dict(zip(["id", "s", "p"], row, strict=True)) for row in rows])
    assert len(pyiceberg_table(tarn.warehouse, "db.t").snapshots()) == 5
    assert sql(tarn, "truncate table db.t", "select count(*) n from db.t") == [{"n": 0}]


def test_a_subquery_sees_the_rows_as_they_were(tarn):
    sql(tarn, "create table t as values 1, 2, 3")
    sql(tarn, "delete from t where col1 = 1 or col1 = (select min(col1) + 1 from t)")
    assert sql(tarn, "select * from t") == [{"col1": 3}]


def test_rows_are_written_in_the_tables_order(tarn):
    sql(
        tarn,
        "create table db.t (id int, s struct<k: string>)",
        "alter table db.t write ordered by truncate(1, s.k) desc nulls first, id",
        "insert into db.t values (3, struct('ab')), (2, struct('b')), (4, null), (1, struct('az'))",
    )
    (file,) = tarn.warehouse.rglob("*.parquet")
    assert pq.read_table(file)["id"].to_pylist() == [4, 2, 1, 3]


def test_writers_at_once_lose_nothing(tarn):
    sql(tarn, "create table db.t as select 0 id, 0 n")
    scripts = [
        ["update db.t set n = n + 1 where id = 0", f"insert into db.t values ({k}, 0)"] * 5 for k in (1, 2, 3)
    ]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda script: sql(tarn, *script), scripts))
    assert_all_read(
        tarn, "db.t", [{"id": 0, "n": 15}, *({"id": k, "n": 0} for k in (1, 2, 3) for _ in range(5))]
    )


@pytest.mark.parametrize("mode", ["cow", "mor"])
def test_a_hudi_table_is_read_and_joined(tarn, mode):
    for rows in ([{"id": 1, "v": "a"}, {"id": 2, "v": "b"}], [{"id": 2, "v": "c"}]):
        load(tarn, "db.h", rows, "--format", "hudi", "--mode", mode, "--key", "id")
    sql(tarn, "create table db.i as select * from db.h")
    query = "select v, _hoodie_record_key k from db.h join db.i using (id, v) where h.v <> 'a'"
    assert sql(tarn, query) == [{"v": "c", "k": "2"}]
    assert "is a Hudi table" in refusal(tarn, "delete from db.h")


def test_many_rows_pass_through_in_batches(tarn):
    load(tarn, "db.t", ({"id": n} for n in range(600)))
    sql(
        tarn,
        "create table db.u as select a.id * 600 + b.id id from db.t a, db.t b",
        "delete from db.u where id % 3 = 0",
    )
    assert sql(tarn, "select count(*) n, sum(id) s from db.u") == [
        {"n": 240000, "s": sum(n for n in range(360000) if n % 3)}
    ]
    process = tarn.start("sql", "select * from db.u", stdout=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(timeout=60) == 0


def test_the_manual_lists_just_the_functions_there_are():
    code = "".join(path.read_text() for path in (ROOT / "src" / "sql").glob("*.c"))
    rows = re.findall(r'\{"(?:% )?([a-z_][a-z_0-9 ]*)", "[bildsxDtna|*]*",', code)
    section = (ROOT / "docs" / "sql.md").read_text().split("## Functions")[1].split("\n## ")[0]
    listed = {
        name for row in section.split("\n") if row.startswith("|") for name in re.findall(r"`(\w+)`", row)
    }
    assert listed == {name for row in rows for name in row.split()} - {"not", "like", "ilike", "div"} | {
        "struct"
    }
