"""Runs tests/drivers/source/drain.c, which reads a source and prints what it delivers."""

import contextlib
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field

from support.paths import driver

DRAIN = driver("source", "drain")
TIMEOUT_SECONDS = 60


@dataclass
class Drained:
    places: list[str] = field(default_factory=list)  # "topic[partition] offset N", for each message.
    keys: list[bytes | None] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)
    headers: list[list[tuple[bytes | None, bytes | None]]] = field(default_factory=list)
    positions: dict[tuple[str, int], int] = field(default_factory=dict)  # By source id and partition.
    total: int = 0
    lag: int = 0
    stderr: str = ""

    def as_mark(self) -> list[str]:
        """The flags that resume where this run ended."""
        return [f"-m{partition}:{offset}:{id_}" for (id_, partition), offset in self.positions.items()]


def parse(stdout: bytes, stderr: bytes) -> Drained:
    drained = Drained(stderr=stderr.decode())
    for kind, *fields in (line.split("\t") for line in stdout.decode().splitlines()):
        if kind == "message":
            key, value, *headers = (None if text == "-" else bytes.fromhex(text) for text in fields[1:])
            drained.places.append(fields[0])
            drained.keys.append(key)
            drained.values.append(value)
            drained.headers.append(list(zip(headers[::2], headers[1::2], strict=True)))
        elif kind == "position":
            drained.positions[fields[0], int(fields[1])] = int(fields[2])
        elif kind == "total":
            drained.total, drained.lag = map(int, fields)
    return drained


def drain(*args: str, status: int = 0) -> Drained:
    done = subprocess.run([DRAIN, *args], capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
    assert done.returncode == status, done.stderr
    return parse(done.stdout, done.stderr)


def failure(*args: str, status: int = 1) -> str:
    """The one line with which the run must fail."""
    (line,) = drain(*args, status=status).stderr.splitlines()
    return line


@contextlib.contextmanager
def draining(*args: str) -> Iterator[subprocess.Popen[bytes]]:
    """A run in the background that has found its partitions."""
    pipe = subprocess.PIPE
    with subprocess.Popen([DRAIN, *args], bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            assert process.stdout and process.stdout.readline().startswith(b"stream")
            yield process
        finally:
            process.kill()


def finish(process: subprocess.Popen[bytes], status: int = 0) -> Drained:
    stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == status, stderr
    return parse(stdout, stderr)
