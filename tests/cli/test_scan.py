"""tarn scan: its three outputs, and the flags that choose rows and columns."""

import csv
import datetime
import io
import os

import pytest

from support.engines import duckdb_connection, pyiceberg_rows, pyiceberg_table, unordered
from support.program import Tarn

PEOPLE = [
    {"id": 1, "name": "Ada", "price": "12.30", "home": {"city": "Oslo"}, "tags": ["a", "b"]},
    {"id": 20, "name": "李雷", "price": "-0.50", "home": {"city": "苏州"}, "tags": []},
    {"id": 300, "name": "", "price": None, "home": None, "tags": None},
    {"id": 4, "name": None, "price": "100.00", "home": {"city": None}, "tags": [None]},
]


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    tarn = Tarn(tmp_path_factory.mktemp("people"))
    tarn.ingest(PEOPLE, "--table", "a.people", "--column", "price decimal(6,2)")
    return tarn


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    """Many pages of output, whose rows get wider."""
    tarn = Tarn(tmp_path_factory.mktemp("numbers"))
    rows = ({"n": n, "text": "x" * (n // 10_000), "odd": n % 2 == 1} for n in range(50_000))
    tarn.ingest(rows, "--table", "a.numbers", "--commit-messages", 20_000)
    return tarn


def test_table_lines_up_wide_characters_in_any_locale(people):
    flags = ["--columns", "id,name,price,home.city,tags"]
    assert people.run("scan", "a.people", *flags, env=os.environ | {"LC_ALL": "C"}).stdout == (
        " id | name |  price | home.city | tags\n"
        "----+------+--------+-----------+----------\n"
        '  1 | Ada  |  12.30 | Oslo      | ["a","b"]\n'
        " 20 | 李雷 |  -0.50 | 苏州      | []\n"
        "300 |      |   NULL | NULL      | NULL\n"
        "  4 | NULL | 100.00 | NULL      | [null]\n"
        "(4 rows)\n"
    )


def test_table_escapes_what_would_drive_a_terminal(tarn):
    tarn.ingest([{"a\x1bb": "1\n2\t\x1b[2J\x9b\u202e\x00"}], "--table", "a.b")
    lines = tarn.run("scan", "a.b").stdout.splitlines()
    assert [lines[0], *lines[2:]] == [r"a\x1bb", r"1\n2\t\x1b[2J\u009b\u202e\x00", "(1 row)"]


def test_table_shows_binary_as_text(tarn):
    (tarn.folder / "in.jsonl").write_bytes(b'{"id":1}\n{"caf\xc3\xa9":\xff\x01}\n')
    tarn.run("ingest", "--from", "in.jsonl", "--table", "a.b")
    assert r'{"café":\xff\x01}' in tarn.run("scan", "tarn.rejected").stdout


def test_a_long_table_repeats_its_headings_when_it_widens(numbers):
    *lines, count = numbers.run("scan", "a.numbers").stdout.splitlines()
    assert count == "(50000 rows)"
    headings, rows = 0, []
    for line in lines:
        bars = [at for at, character in enumerate(line) if character in "|+"]
        if line.endswith("| odd"):
            headings, wanted = headings + 1, bars
        elif not line.startswith("-"):
            rows.append(int(line.split("|")[0]))
        assert bars == wanted
    assert sorted(rows) == list(range(50_000))
    assert 1 < headings < 10


def test_jsonl_gives_back_what_went_in(people):
    assert unordered(people.scan("a.people")) == unordered(PEOPLE)


def test_jsonl_spells_every_type_as_pyiceberg_reads_it(tarn):
    cells = {
        "f float": 0.1,
        "d double": 1e22,
        "whole double": 3,
        "nan double": "NaN",
        "day date": "1969-12-31",
        "t time": "01:02:03.5",
        "ts timestamp": "2024-05-06 07:08:09",
        "tz timestamptz": "2024-05-06T07:08:09+02:00",
        "u uuid": "f79c3e09-677c-4bbd-a479-3f349cb785e7",
        "m map<string, array<decimal(4,1)>>": {'k"': ["1.5", None]},
        "s string": '"\\\n\x00\x1f\u2028é😀',
    }
    flags = [flag for declaration in cells for flag in ("--column", declaration)]
    tarn.ingest([{name.split()[0]: value for name, value in cells.items()}], "--table", "a.b", *flags)
    assert unordered(tarn.scan("a.b")) == unordered(pyiceberg_rows(tarn.warehouse, "a.b"))


def test_csv_tells_null_from_the_empty_string(people):
    assert people.run("scan", "a.people", "--output", "csv", "--columns", "name,price,tags").stdout == (
        'name,price,tags\r\nAda,12.30,"[""a"",""b""]"\r\n李雷,-0.50,[]\r\n"",,\r\n,100.00,[null]\r\n'
    )


def test_csv_quotes_text_and_neutralises_formulas(tarn):
    kept = ["a,b", 'say "hi"', "two\r\nlines", "a=1", "-5", "+4712345678", "-", "a;b", "－5", "（=1"]
    formulas = [
        "=1+1",
        "+SUM(A1)",
        "-2+3",
        "@A1",
        "\t=1",
        " =1",
        "\r=1",
        "\x01=1",
        "\ufeff=1",
        "\xa0@A1",
        "＝1",
        "－A1",
    ]
    tarn.ingest([{"=h": text, "n": -1} for text in kept + formulas], "--table", "a.b")
    rows = csv.reader(io.StringIO(tarn.run("scan", "a.b", "--output=csv").stdout, newline=""), strict=True)
    assert list(rows) == [["'=h", "n"], *([text, "-1"] for text in kept + [f"'{f}" for f in formulas])]


@pytest.mark.parametrize(
    "condition",
    [
        "id >= 20",
        "name <> 'Ada'",
        "name = '' OR price < 0",
        "NOT (price > 50 OR id = 1)",
        "price BETWEEN -0.5 AND 12.3",
        "name NOT IN ('Ada', NULL)",
        "home.city IN ('苏州', 'Lima')",
        "home IS NOT NULL AND home.city IS NULL",
        "tags IS NULL",
    ],
)
def test_where_agrees_with_duckdb(people, condition):
    with duckdb_connection() as duckdb:
        query = f"select id from iceberg_scan('{people.warehouse}/a/people') where {condition}"
        wanted = [{"id": row[0]} for row in duckdb.sql(query).fetchall()]
    assert unordered(people.scan("a.people", "--columns", "id", "--where", condition)) == unordered(wanted)


def test_limit_counts_the_rows_that_match_every_where(numbers):
    flags = ["--where", "odd", "--where", "n >= 19998", "--columns", "n"]
    assert numbers.scan("a.numbers", *flags, "--limit", 2) == [{"n": 19_999}, {"n": 20_001}]
    assert numbers.run("scan", "a.numbers", *flags, "--limit", 0).stdout == "n\n-\n(0 rows)\n"


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--columns", "id,nmae", "no column nmae; did you mean name?"),
        ("--columns", "zzzzzz", "no column zzzzzz among "),
        ("--columns", "id,ID", "ID is named twice"),
        ("--where", "id = 1 AND AND", "at character 12 (AND)"),
        ("--where", "price = 0.001", "price has the type decimal(6, 2)"),
    ],
)
def test_a_wrong_column_or_condition_prints_no_rows(people, flag, value, message):
    line = people.fails("scan", "a.people", flag, value, status=2)
    assert line.startswith(f"tarn: {flag}: ") and message in line


def test_a_table_is_found_by_its_path(people):
    folder = people.warehouse / "a" / "people"
    wanted = people.run("scan", "a.people").stdout
    for place, path in [("/", folder), (folder, "."), (folder.parent, "people"), ("/", f"file://{folder}/")]:
        assert people.run("scan", path, cwd=place).stdout == wanted


def test_a_missing_table_is_named(tarn):
    assert "a.absent" in tarn.fails("scan", "a.absent")
    assert not tarn.warehouse.exists()


def test_as_of_reads_an_earlier_snapshot_with_its_schema(tarn):
    tarn.ingest([{"id": 1, "v": "old"}], "--table", "a.b", "--key", "id")
    first = pyiceberg_table(tarn.warehouse, "a.b").current_snapshot()
    tarn.ingest([{"id": 1, "v": "new", "more": 2}], "--table", "a.b", "--key", "id")
    zone = datetime.timezone(datetime.timedelta(hours=2))
    when = datetime.datetime.fromtimestamp(0, zone) + datetime.timedelta(milliseconds=first.timestamp_ms)

    for version in (first.snapshot_id, when.isoformat()):
        assert tarn.scan("a.b", "--as-of", version) == [{"id": 1, "v": "old"}]
    assert tarn.scan("a.b", "--as-of", "9999-01-01") == [{"id": 1, "v": "new", "more": 2}]
    for version in (12345, "2001-01-01"):
        assert "snapshot" in tarn.fails("scan", "a.b", "--as-of", version)


def test_a_closed_pipe_ends_quietly(numbers):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert numbers.run("scan", "a.numbers", stdout=pipe).stderr == ""


def test_any_other_write_error_is_an_error(people):
    with open("/dev/full", "wb") as full:
        line = people.fails("scan", "a.people", stdout=full)
    assert line == "tarn: cannot write the output: No space left on device"
