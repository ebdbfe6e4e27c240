"""Servers that tests start from the launchers in tests/rig, on loopback only."""

from __future__ import annotations

import atexit
import contextlib
import ipaddress
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import pytest

RIG = Path(__file__).resolve().parents[1] / "rig"
DOWNLOADS = Path(os.environ.get("TARN_RIG", Path.home() / ".cache" / "tarn-rig"))
FROM_CONDA = {"s3": "minio", "mysql": "mysql"}  # Debian has neither. Each launcher's folder in DOWNLOADS.
START_SECONDS = 600  # The first start downloads the server.
WAIT_SECONDS = 60
MOST_ADJACENT_TRIES = 100
Started = TypeVar("Started", bound="Server")


def hold_port(port: int = 0) -> int:
    """Keeps a port free for this process's servers, however long those take to start or restart.

    It is kept bound but not listening. Linux then gives it to nobody who asks for any port, yet lets a
    server with SO_REUSEADDR, which Java, Go and Python's set, listen on it.
    """
    held = socket.socket()
    atexit.register(held.close)
    held.bind(("127.0.0.1", port))
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return int(held.getsockname()[1])


def free_ports(count: int) -> list[int]:
    return [hold_port() for _ in range(count)]


def adjacent_ports(count: int) -> int:
    """The first of so many free ports in a row."""
    for _ in range(MOST_ADJACENT_TRIES):
        with contextlib.suppress(OSError, OverflowError):
            first = hold_port()
            for port in range(first + 1, first + count):
                hold_port(port)
            return first
    raise OSError(f"found no {count} free ports in a row")


def listening_addresses(pid: int) -> Iterator[ipaddress.IPv4Address | ipaddress.IPv6Address]:
    """Where a process accepts TCP connections."""
    owned = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            owned.add(str(descriptor.readlink()))
    for table in Path(f"/proc/{pid}/net").glob("tcp*"):
        for line in table.read_text().splitlines()[1:]:
            _, local, _, state, *_, inode = line.split()[:10]
            if state == "0A" and f"socket:[{inode}]" in owned:
                words = re.findall(r".{8}", local.partition(":")[0])
                packed = b"".join(int(word, 16).to_bytes(4, sys.byteorder) for word in words)
                address = ipaddress.ip_address(packed)
                yield getattr(address, "ipv4_mapped", None) or address


def wait_for(condition: Callable[[], object], what: str, seconds: float = WAIT_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} seconds for {what}")
        time.sleep(0.05)


class Server:
    """`tests/rig/LAUNCHER FOLDER PORT ARGUMENTS...`, running inside a `with` block.

    It has a `port` of its own, or the first of `ports` in a row, and keeps them across a stop and a start.
    It has started when it listens there and `is_ready`, which a subclass may replace.
    """

    def __init__(
        self,
        launcher: str,
        folder: Path,
        *arguments: object,
        ports: int = 1,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        package = FROM_CONDA.get(launcher)
        if package and not shutil.which("micromamba") and not (DOWNLOADS / package).exists():
            pytest.skip(f"{package} comes from micromamba, which is absent")
        self.folder = Path(folder)
        self.port = adjacent_ports(ports)
        self.address = f"127.0.0.1:{self.port}"
        self.log = self.folder / f"{launcher}.log"
        self.command = [str(word) for word in (RIG / launcher, self.folder, self.port, *arguments)]
        self._environment = environment or {}
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self: Started) -> Started:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def is_ready(self) -> bool:
        return True

    def launch(self) -> None:
        """Starts it without waiting, so that several can come up at once. `start` then only waits."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as out:
            self._process = self._process or subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                env={**os.environ, **self._environment},
            )

    def start(self) -> None:
        self.launch()
        process = self._process
        assert process

        def has_started() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"{self.command} exited:\n{self.log.read_text(errors='replace')[-4000:]}")
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0 and self.is_ready()

        try:
            wait_for(has_started, f"{self.command} to start", START_SECONDS)
            bound = list(listening_addresses(process.pid))
            if not bound or not all(address.is_loopback for address in bound):
                raise RuntimeError(f"{self.command} must listen on loopback only, not on {bound}")
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.terminate()
            try:
                process.wait(WAIT_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def kill(self) -> None:
        if self._process:
            self._process.kill()
        self.stop()

    def restart(self) -> None:
        self.stop()
        self.start()
