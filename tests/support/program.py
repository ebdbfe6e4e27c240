"""Runs the tarn program as a user would."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from support.paths import TARN

TIMEOUT_SECONDS = 300
Row = dict[str, Any]


def write_jsonl(path: Path, messages: Iterable[Any]) -> Path:
    """One message a line. A str is written as it is, so that it can be a broken one."""
    lines = (m if isinstance(m, str) else json.dumps(m, ensure_ascii=False) for m in messages)
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


class Tarn:
    """The program, working in `folder`, so that its default warehouse is `self.warehouse`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.warehouse = folder / "warehouse"
        self._started: list[subprocess.Popen[bytes]] = []

    def run(
        self, *args: object, status: int = 0, stdin: str = "", **popen: Any
    ) -> subprocess.CompletedProcess[str]:
        """Runs to the end, which must come with exit `status`. Line ends are left as they were printed."""
        popen = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder, **popen}
        command = [str(TARN), *map(str, args)]
        done = subprocess.run(command, input=stdin.encode(), timeout=TIMEOUT_SECONDS, check=False, **popen)
        stdout, stderr = ((text or b"").decode() for text in (done.stdout, done.stderr))
        assert done.returncode == status, f"{command} exited with {done.returncode}:\n{stderr}"
        return subprocess.CompletedProcess(command, status, stdout, stderr)

    def fails(self, *args: object, status: int = 1, **options: Any) -> str:
        """Runs a command that must print nothing but one line of error, and returns that line."""
        done = self.run(*args, status=status, **options)
        assert done.stdout == ""
        assert done.stderr.startswith("tarn: ") and done.stderr.count("\n") == 1, done.stderr
        return done.stderr.rstrip("\n")

    def start(self, *args: object, **popen: Any) -> subprocess.Popen[bytes]:
        """Runs in the background. `close` kills it if it is still running then."""
        popen = {"stdin": subprocess.DEVNULL, "cwd": self.folder, **popen}
        self._started.append(subprocess.Popen([str(TARN), *map(str, args)], **popen))
        return self._started[-1]

    def ingest(self, messages: Iterable[Any], *flags: object) -> subprocess.CompletedProcess[str]:
        """Ingests the messages from a file."""
        return self.run("ingest", "--from", write_jsonl(self.folder / "input.jsonl", messages), *flags)

    def scan(self, table: object, *flags: object) -> list[Row]:
        text = self.run("scan", table, "--output", "jsonl", *flags).stdout
        return [json.loads(line) for line in text.split("\n")[:-1]]

    def close(self) -> None:
        for process in self._started:
            with process:
                process.kill()
