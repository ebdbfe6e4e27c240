"""An ingest with --listen, by default from a pipe."""

import json
import subprocess
from collections.abc import Iterable
from http.client import HTTPConnection
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from support.program import TIMEOUT_SECONDS, Tarn
from support.server import hold_port, wait_for


class Monitored:
    """Ready once it is made. In the flags, PORT stands for a free port."""

    def __init__(
        self, tarn: Tarn, *flags: str, source: str = "-", host: str = "127.0.0.1", port: int = 0
    ) -> None:
        self.host, self.port = host, port or hold_port()
        words = [flag.replace("PORT", str(self.port)) for flag in flags]
        self.process = tarn.start("ingest", "--from", source, *words, stdin=subprocess.PIPE)
        wait_for(self._is_ready, "/readyz")

    def _is_ready(self) -> bool:
        assert self.process.poll() is None
        try:
            return self.ask("/readyz")[0] == 200
        except ConnectionError:
            return False

    def ask(self, path: str, method: str = "GET", **headers: str) -> tuple[int, str]:
        connection = HTTPConnection(self.host, self.port, timeout=TIMEOUT_SECONDS)
        try:
            connection.request(method, path, headers=headers)
            answer = connection.getresponse()
            return answer.status, answer.read().decode()
        finally:
            connection.close()

    def metrics(self) -> dict[Any, float]:
        """By name, or where there are labels, by the name and their values."""
        families = text_string_to_metric_families(self.ask("/metrics")[1])
        samples = [sample for family in families for sample in family.samples]
        values = {(s.name, *s.labels.values()) if s.labels else s.name: s.value for s in samples}
        assert len(values) == len(samples)
        return values

    def status(self) -> Any:
        return json.loads(self.ask("/status.json")[1])

    def send(self, messages: Iterable[Any], is_committed: bool = True) -> None:
        """Returns when they have been read, and by default, committed. A str is sent as it is."""
        lines = [m if isinstance(m, str) else json.dumps(m) for m in messages]
        total = self.status()["messages"] + len(lines)
        assert self.process.stdin
        self.process.stdin.write("".join(line + "\n" for line in lines).encode())
        self.process.stdin.flush()
        wait_for(lambda: self.status()["messages"] == total, "the messages to be read")
        wait_for(lambda: not is_committed or self.status()["uncommitted"] == 0, "their commit")
