"""What a running ingest shows, and how signals and limits end it."""

import contextlib
import os
import pty
import random
import re
import resource
import select
import shlex
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest

from support.paths import ROOT
from support.program import TIMEOUT_SECONDS
from support.server import wait_for

FROM_PIPE = ["ingest", "--from", "-", "--table", "a.b"]
ERASE = "\x1b[K"


class Terminal:
    """An ingest from a pipe, with its standard error on a terminal."""

    def __init__(self, tarn, columns=80, kind="xterm"):
        self.master, slave = pty.openpty()
        subprocess.run(["stty", "cols", str(columns), "-onlcr"], stdin=slave, check=True)
        env = os.environ | {"TERM": kind}
        self.process = tarn.start(*FROM_PIPE, stdin=subprocess.PIPE, stderr=slave, env=env, bufsize=0)
        self.device = os.ttyname(slave)
        os.close(slave)
        self.shown = ""

    def read(self):
        assert select.select([self.master], [], [], TIMEOUT_SECONDS)[0], self.shown
        self.shown += os.read(self.master, 4096).decode()

    def send(self, data, until):
        self.process.stdin.write(data)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while until not in self.shown:
            assert time.monotonic() < deadline, self.shown
            self.read()

    def hold_output(self):
        """As Ctrl-S does."""
        slave = os.open(self.device, os.O_WRONLY | os.O_NOCTTY)
        termios.tcflow(slave, termios.TCOOFF)
        os.close(slave)

    def finish(self):
        with contextlib.suppress(OSError):  # A terminal ends with EIO.
            while True:
                self.read()
        os.close(self.master)
        assert self.process.wait() == 0, self.shown
        return self.shown


def catches(process, number):
    mask = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1]
    return int(mask, 16) >> (number - 1) & 1


def test_a_log_gets_a_line_for_each_commit_and_a_summary(tarn):
    rows = [{"id": 1}, {"id": 2}, {"id": 1}]
    done = tarn.ingest(rows, "--table", "a.b", "--key", "id", "--commit-messages", 2)
    assert done.stdout == ""
    assert re.fullmatch(
        r"committed a\.b: 2 rows added, 0 removed, 1 file, lag 0, snapshot \d+\n"
        r"committed a\.b: 1 row added, 1 removed, \d files?, lag 0, snapshot \d+\n"
        r"read 3 messages in \d+\.\d s: 3 changes in 2 commits\n",
        done.stderr,
    )


def test_the_summary_counts_what_was_not_stored(tarn):
    source = (ROOT / "examples" / "orders.canal.jsonl").read_text().splitlines()
    messages = [source[0], "null", source[1].replace('"orders"', '"tmp"'), "{broken"]
    flags = ["--decode", "canal", "--exclude", "shop.tmp", "--warehouse", "Ada's lake"]
    summary = tarn.ingest(messages, *flags).stderr.splitlines()[-1]
    assert ", 1 control, 1 excluded, 1 rejected; see tarn scan tarn.rejected" in summary
    assert tarn.run(*shlex.split(summary.partition("see tarn ")[2])).stdout.endswith("(1 row)\n")
    assert "repeated from an earlier run" in tarn.ingest(messages, *flags).stderr


def test_a_terminal_gets_one_line_that_fits_and_makes_way_for_warnings(tarn):
    terminal = Terminal(tarn, columns=20)
    terminal.send(b'{"id":1}\n', until="\r1 message ")
    terminal.send(b"{broken\n", until="\r2 messages ")
    terminal.process.stdin.close()
    shown = terminal.finish()

    drawn = re.findall(rf"\r([^\r\n]*){re.escape(ERASE)}", shown)
    assert max(map(len, drawn)) == 19
    *warnings, summary = (line.rpartition(f"\r{ERASE}")[2] for line in shown.split("\n")[:-1])
    assert warnings and all(line.startswith("tarn: warning: ") for line in warnings)
    assert re.fullmatch(r"read 2 messages .*, 1 rejected; see tarn scan tarn\.rejected", summary)


def test_a_dumb_terminal_gets_the_log(tarn):
    terminal = Terminal(tarn, kind="dumb")
    terminal.send(b'{"id":1}\n', until="")
    terminal.process.stdin.close()
    shown = terminal.finish()
    assert shown.startswith("committed a.b: ") and "\x1b" not in shown


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_commits_what_is_buffered(tarn, number):
    terminal = Terminal(tarn)
    terminal.send(b'{"id":1}\n{"id":2}\n', until="\r2 messages ")
    terminal.process.send_signal(number)
    assert "2 changes in 1 commit" in terminal.finish()
    assert tarn.scan("a.b") == [{"id": 1}, {"id": 2}]


def test_a_second_interrupt_ends_the_run_at_once(tarn):
    terminal = Terminal(tarn)
    terminal.send(b'{"id":1}\n', until="\r1 message ")
    terminal.hold_output()  # The run cannot end by itself while it cannot print.
    terminal.process.send_signal(signal.SIGINT)
    wait_for(lambda: not catches(terminal.process, signal.SIGINT), "the first interrupt to be handled")
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.process.wait(TIMEOUT_SECONDS) == -signal.SIGINT
    os.close(terminal.master)


def test_a_file_size_limit_is_an_error_and_not_a_signal(tarn):
    rng = random.Random(1)
    rows = "".join(f'{{"text":"{rng.randbytes(100).hex()}"}}\n' for _ in range(2000))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    assert "File too large" in tarn.fails(*FROM_PIPE, stdin=rows, preexec_fn=limit)


def test_the_descriptor_limit_is_raised(tarn):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard - 1, hard))
    try:
        terminal = Terminal(tarn)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    terminal.send(b'{"id":1}\n', until="\r1 message ")
    assert resource.prlimit(terminal.process.pid, resource.RLIMIT_NOFILE) == (hard, hard)
    terminal.process.stdin.close()
    terminal.finish()


def test_a_closed_standard_error_does_no_harm(tarn):
    tarn.run(*FROM_PIPE, "--commit-messages", 1, stdin='{"id":1}\n{"id":2}\n', preexec_fn=lambda: os.close(2))
    assert tarn.scan("a.b") == [{"id": 1}, {"id": 2}]
