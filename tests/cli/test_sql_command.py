"""Where tarn sql takes its statements from, and how it prints."""

import os
import pty
import select
import signal
import subprocess
import time

import pytest

from support.statements import sql

EXAMPLE = """create table zcm_test(id int, name string) using iceberg;
insert into zcm_test values (1,'a'),(2,'b'),(3,'特离谱');
select * from zcm_test;
"""
PRINTED = "id | name\n---+-------\n 1 | a\n 2 | b\n 3 | 特离谱\n(3 rows)\n"
SAVED = {
    "plain": EXAMPLE,
    "Windows": "\ufeff" + EXAMPLE.replace("\n", "\r\n"),
    "comments": "-- it's first; really\r"
    + EXAMPLE.replace(";\n", "; /* a /* b; */ */;\n").rstrip(";\n")
    + "-- end",
    "web page": EXAMPLE.replace(" ", "\xa0").replace("from", "FROM\u3000"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("source", ["argument", "file", "pipe"])
def test_the_first_example_runs_however_it_comes(tarn, source, text):
    (tarn.folder / "a.sql").write_bytes(text.encode())
    words = {"argument": [text], "file": ["-f", "a.sql"], "pipe": []}[source]
    done = tarn.run("sql", *words, stdin=text)
    assert (done.stdout, done.stderr) == (PRINTED, "")


def test_a_repeated_insert_appends(tarn):
    tarn.run("sql", EXAMPLE)
    assert tarn.run("sql", EXAMPLE.split("\n", 1)[1]).stdout.endswith("(6 rows)\n")


def test_wide_characters_line_up(tarn):
    printed = tarn.run("sql", "select * from values ('特离谱', 1), ('abc', 2) t (`名`, n)").stdout
    assert printed.split("\n")[:4] == ["名     | n", "-------+--", "特离谱 | 1", "abc    | 2"]


def test_csv_keeps_text_as_text(tarn):
    printed = tarn.run("sql", "--output", "csv", "select '=1+1' as `a,b`, null n, -1.50 d").stdout
    assert printed.splitlines() == ['"a,b",n,d', '"\'=1+1",,-1.50']


def test_a_failure_ends_the_script_and_keeps_what_came_before(tarn):
    error = tarn.fails("sql", stdin="create table t (a int);\ninsert t values 1;\ndrop table t", status=2)
    assert error == 'tarn: line 2, column 8: expected INTO at "t values 1;"'
    assert sql(tarn, "select count(*) n from t") == [{"n": 0}]


def test_output_that_cannot_be_written_ends_the_script(tarn):
    sql(tarn, "create table t as select 1 n")
    with open("/dev/full", "wb") as full:
        process = tarn.start("sql", "select * from t; drop table t", stdout=full, stderr=subprocess.PIPE)
    assert process.communicate(timeout=60)[1] == b"tarn: cannot write the output: No space left on device\n"
    assert process.returncode == 1
    assert sql(tarn, "select * from t") == [{"n": 1}]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["-f", "missing.sql"], 1, "cannot open missing.sql"),
        (["-f", "/dev/zero"], 1, "longer than a script may be, 256 MiB"),
        (["-f", "utf16.sql"], 2, "line 1, column 1: the byte 0xFF is not text in UTF-8"),
        (["utf16.sql"], 2, "give -f before it"),
        (["-f", "utf16.sql", "select 1"], 2, "not both"),
    ],
)
def test_a_script_that_cannot_be_read_is_refused(tarn, words, status, cause):
    (tarn.folder / "utf16.sql").write_text(EXAMPLE, encoding="utf-16")
    assert cause in tarn.fails("sql", *words, status=status)


class Terminal:
    def __init__(self, tarn):
        self.fd, other = pty.openpty()
        environment = {**os.environ, "HOME": str(tarn.folder), "TERM": "xterm", "LC_ALL": "C"}
        self.process = tarn.start("sql", stdin=other, stdout=other, stderr=other, env=environment)
        os.close(other)
        self.expect("default> ")

    def expect(self, text):
        """Returns what was printed up to it."""
        seen, deadline = b"", time.monotonic() + 60
        while not seen.endswith(text.encode()):
            assert select.select([self.fd], [], [], max(deadline - time.monotonic(), 0))[0], seen
            seen += os.read(self.fd, 1)
        return seen.decode()

    def type(self, keys, answer, prompt="default> "):
        os.write(self.fd, keys.encode())
        return self.expect(answer) + self.expect(prompt)

    def leave(self, keys):
        os.write(self.fd, keys.encode())
        assert self.process.wait(timeout=60) == 0
        os.close(self.fd)


def test_the_prompt_takes_lines_survives_mistakes_and_keeps_its_history(tarn):
    first = Terminal(tarn)
    first.type("selec 1;\n", "expected a statement")
    first.type("select upper('特a;') as\n", "\n", "...> ")
    assert "特A;" in first.type("v;\n", "(1 row)")
    first.leave("exit\n")
    assert (tarn.folder / ".tarn_history").stat().st_mode & 0o077 == 0

    second = Terminal(tarn)
    assert "特A;" in second.type("\x10\n", "(1 row)")
    second.type("create database db; use db;\n", "\n", "db> ")
    second.leave("quit;\n")


def test_an_interrupt_cancels_the_query_and_not_the_prompt(tarn):
    sql(tarn, f"create table t as values {', '.join(map(str, range(1000)))}")
    terminal = Terminal(tarn)
    terminal.type("select 'go' || 'ing' v; select count(*) from t a, t b, t c, t d;\n", "going", "(1 row)")
    terminal.process.send_signal(signal.SIGINT)
    terminal.expect("tarn: cancelled")
    terminal.expect("default> ")
    assert "42" in terminal.type("select 6 * 7;\n", "(1 row)")
    terminal.leave("\\q\n")
