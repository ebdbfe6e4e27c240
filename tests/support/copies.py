"""Copies of one pipeline in a consumer group, and what they say of their shares."""

import re
import subprocess
from pathlib import Path

from support.program import TIMEOUT_SECONDS, Tarn

# The test broker allows so short a session.
QUICK_SESSION = ["-X", "session.timeout.ms=2000", "-X", "heartbeat.interval.ms=100"]
SHARE = re.compile(r"this copy's share is (.*)")


class Copy:
    def __init__(self, tarn: Tarn, name: str, *command: object) -> None:
        self.name = name
        self._log = Path(tarn.folder, f"{name}.log")
        with self._log.open("wb") as out:
            self.process: subprocess.Popen[bytes] = tarn.start(*command, *QUICK_SESSION, stderr=out)

    @property
    def log(self) -> str:
        return self._log.read_text()

    @property
    def share(self) -> str | None:
        """As it last told it."""
        assert self.process.poll() is None, self.log
        return next(reversed(SHARE.findall(self.log)), None)

    @property
    def partitions(self) -> set[int]:
        """Of a share that is a part of one topic."""
        found = re.search(r"\[(.*)\]", self.share or "")
        return {int(number) for number in found[1].split(",")} if found else set()

    def wait(self, status: int = 0) -> None:
        assert self.process.wait(TIMEOUT_SECONDS) == status, self.log

    def stop(self) -> None:
        self.process.terminate()
        self.wait()
