"""A file's position: what a second run takes from a file that has stayed, grown or been replaced."""

import json

import pytest

from support.engines import pyiceberg_rows
from support.messages import canal_change
from support.program import write_jsonl

INGEST = ("ingest", "--table", "db.t", "--from")


def lines(*numbers):
    return "".join(f'{{"n":{n}}}\n' for n in numbers)


def stored(tarn):
    return sorted(row["n"] for row in pyiceberg_rows(tarn.warehouse, "db.t"))


@pytest.mark.parametrize(
    ("first", "name", "second", "wanted"),
    [
        pytest.param(lines(1, 2), "a", lines(1, 2), [1, 2], id="the same"),
        pytest.param(lines(1, 2), "b", lines(1, 2), [1, 2], id="renamed"),
        pytest.param(lines(1, 2), "a", lines(1, 2, 3), [1, 2, 3], id="grown"),
        pytest.param(lines(1, 2), "b", lines(1, 2, 3), [1, 2, 3], id="grown and renamed"),
        pytest.param(lines(1, 2), "a", lines(3, 4, 5), [1, 2, 3, 4, 5], id="rotated"),
        pytest.param(lines(1, 2), "a", lines(1, 3), [1, 1, 2, 3], id="rotated, with the same first line"),
        pytest.param(lines(1) + '{"n":2', "a", lines(1, 23), [1, 23], id="a broken last line completed"),
        pytest.param(lines(1) + '{"n":2}', "a", lines(1, 2, 3), [1, 2, 3], id="a last newline added"),
    ],
)
def test_a_second_run(tarn, first, name, second, wanted):
    for file, text in (("a", first), (name, second)):
        (tarn.folder / file).write_text(text)
        tarn.run(*INGEST, file)
    assert stored(tarn) == wanted
    assert not (tarn.warehouse / "tarn").exists()


def test_several_files_in_one_run_and_one_of_them_twice(tarn):
    for name, text in {"a": lines(1, 2), "b": lines(3), "c": lines(1, 2)}.items():
        (tarn.folder / name).write_text(text)
    tarn.run(*INGEST, "a", "--from", "b", "--from", "c")
    assert stored(tarn) == [1, 2, 3]


@pytest.mark.parametrize("source", ["file", "-"])
@pytest.mark.parametrize(
    "text",
    [
        pytest.param("\ufeff" + lines(1, 2).replace("\n", "\r\n\r\n"), id="BOM, CRLF and blank lines"),
        pytest.param(json.dumps({"n": 1}, indent=2) + "\n" + json.dumps({"n": 2}, indent=2), id="pretty"),
        pytest.param(json.dumps([{"n": 1}, {"n": 2}]), id="an array"),
        pytest.param(json.dumps([{"n": 1}, {"n": 2}], indent=2), id="a pretty array"),
    ],
)
def test_shapes_of_a_file(tarn, source, text):
    (tarn.folder / "file").write_bytes(text.encode())
    tarn.run(*INGEST, source, stdin=text)
    assert stored(tarn) == [1, 2]


def test_bare_carriage_returns_are_named(tarn):
    (tarn.folder / "file").write_bytes(lines(1, 2).replace("\n", "\r").encode())
    assert "bare CR" in tarn.fails(*INGEST, "file")


def test_standard_input_has_no_position(tarn):
    for _ in range(2):
        tarn.run(*INGEST, "-", stdin=lines(1) + "oops\n")
    assert stored(tarn) == [1, 1]
    assert len(pyiceberg_rows(tarn.warehouse, "tarn.rejected")) == 2


def test_an_empty_file_makes_no_table(tarn):
    tarn.ingest([], "--table", "db.t")
    assert not (tarn.warehouse / "db").exists()


def test_an_edited_file_is_new_and_gets_a_warning(tarn):
    tarn.ingest([{"n": 1}, {"n": 2}], "--table", "db.t")
    done = tarn.ingest([{"n": 1}, {"n": 3}], "--table", "db.t")
    assert "starts like a file that was ingested before" in done.stderr


@pytest.mark.parametrize(
    ("statement", "flags"),
    [
        (canal_change("TRUNCATE"), []),
        (canal_change("TRUNCATE"), ["--on-truncate", "skip"]),
        (canal_change("ALTER", sql="alter table t rename column n to m"), []),
    ],
)
def test_a_statement_that_did_nothing_is_not_taken_again(tarn, statement, flags):
    write_jsonl(tarn.folder / "a", [statement])
    write_jsonl(tarn.folder / "b", [canal_change("INSERT", {"id": 1, "n": 1})])
    for name in ("a", "b") if not flags else ("b", "a"):
        tarn.run("ingest", "--decode", "canal", "--from", name, *flags)
    tarn.run("ingest", "--decode", "canal", "--from", "a", "--from", "b")
    assert stored(tarn) == [1]
