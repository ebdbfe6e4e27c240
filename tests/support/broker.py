"""A real Apache Kafka broker on loopback, for tests and benchmarks."""

from __future__ import annotations

import atexit
import contextlib
import ipaddress
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewPartitions, NewTopic

LAUNCHER = Path(__file__).resolve().parents[1] / "rig" / "kafka"
START_SECONDS = 600  # The first start downloads Kafka.
WAIT_SECONDS = 60
QUICK_JAVA = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=200m"
ROW_ID = re.compile(rb'\{"id":"?(\d+)')

# A value, or a key and a value. A value of None is a tombstone.
Record = bytes | str | None | tuple[bytes | str | None, bytes | str | None]


def free_ports(count: int) -> list[int]:
    """Ports that stay free for this process's servers, however long those take to start or restart.

    Each is kept bound but not listening. Linux then gives it to nobody who asks for any port, yet lets a
    server with SO_REUSEADDR, which Java sets, listen on it.
    """
    ports = []
    for _ in range(count):
        held = socket.socket()
        atexit.register(held.close)
        held.bind(("127.0.0.1", 0))
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        ports.append(held.getsockname()[1])
    return ports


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


class Broker:
    """One node, running inside a `with` block. `folder` keeps its topics across a stop and a start.

    `address` is its plain listener. Each of `protocols`, such as "SSL", gets another in `addresses`.
    A `short_lived` one does without Java's optimizing compiler, which would cost more than it saves.
    """

    def __init__(
        self,
        folder: Path,
        settings: Mapping[str, str] | None = None,
        protocols: Iterable[str] = (),
        short_lived: bool = True,
    ) -> None:
        names = ["CONTROLLER", "PLAINTEXT", *protocols]
        self.addresses = {n: f"127.0.0.1:{p}" for n, p in zip(names, free_ports(len(names)), strict=True)}
        self.address = self.addresses["PLAINTEXT"]
        self.folder = Path(folder)
        self._settings = {
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in names[1:])]
            ),
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            **(settings or {}),
        }
        self._environment = {**os.environ, "JDK_JAVA_OPTIONS": QUICK_JAVA} if short_lived else None
        self._process: subprocess.Popen[bytes] | None = None
        self._admin: AdminClient | None = None

    def __enter__(self) -> Broker:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        log = self.folder / "broker.log"
        port = self.address.partition(":")[2]
        command = [str(LAUNCHER), str(self.folder), port, *(f"{k}={v}" for k, v in self._settings.items())]
        with log.open("ab") as out:
            process = self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=out, env=self._environment
            )

        def listening() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"the broker exited:\n{log.read_text()[-4000:]}")
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", int(port))) == 0

        try:
            wait_for(listening, "the broker to listen", START_SECONDS)
            self._admin = AdminClient(self.client_settings())
            wait_for(lambda: self.admin.list_topics(timeout=WAIT_SECONDS).brokers, "the broker to register")
            bound = list(listening_addresses(process.pid))
            if not bound or not all(address.is_loopback for address in bound):
                raise RuntimeError(f"the broker must listen on loopback only, not on {bound}")
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        process, self._process, self._admin = self._process, None, None
        if process:
            process.terminate()
            try:
                process.wait(WAIT_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def restart(self) -> None:
        self.stop()
        self.start()

    @property
    def admin(self) -> AdminClient:
        if self._admin is None:
            raise RuntimeError("the broker is not running")
        return self._admin

    def client_settings(self) -> dict[str, Any]:
        return {"bootstrap.servers": self.address, "log_level": 0}

    def url(self, *topics: str, protocol: str = "PLAINTEXT") -> str:
        """What tarn's --from takes."""
        return f"kafka://{self.addresses[protocol]}/{','.join(topics)}"

    def create_topic(self, topic: str, partitions: int = 1, config: Mapping[str, str] | None = None) -> None:
        self.admin.create_topics([NewTopic(topic, partitions, config=dict(config or {}))])[topic].result()
        self._wait_for_partitions(topic, partitions)

    def add_partitions(self, topic: str, total: int) -> None:
        self.admin.create_partitions([NewPartitions(topic, total)])[topic].result()
        self._wait_for_partitions(topic, total)

    def delete_topic(self, topic: str) -> None:
        self.admin.delete_topics([topic])[topic].result()
        self._wait_for_partitions(topic, 0)

    def _wait_for_partitions(self, topic: str, count: int) -> None:
        def settled() -> bool:
            found = self.admin.list_topics(timeout=WAIT_SECONDS).topics.get(topic)
            return (sum(p.leader >= 0 for p in found.partitions.values()) if found else 0) == count

        wait_for(settled, f"{count} partitions of {topic}")

    def producer(self, settings: Mapping[str, Any] | None = None) -> Producer:
        defaults = {"compression.type": "lz4", "linger.ms": 100, "enable.idempotence": True}
        return Producer({**self.client_settings(), **defaults, **(settings or {})})

    def produce(
        self,
        topic: str,
        records: Iterable[Record],
        partition: int = -1,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Returns when the broker has them all. By default the key picks the partition."""
        failures: list[KafkaError] = []

        def note_failure(error: KafkaError, _: Message) -> None:
            failures.append(error)

        producer = self.producer(
            {"on_delivery": note_failure, "delivery.report.only.error": True, **(settings or {})}
        )
        for number, record in enumerate(records, 1):
            key, value = record if isinstance(record, tuple) else (None, record)
            producer.produce(topic, value, key, partition)
            if number % 50_000 == 0:
                producer.flush()
        if producer.flush(WAIT_SECONDS):
            raise TimeoutError(f"the broker did not take all messages for {topic}")
        if failures:
            raise KafkaException(failures[0])

    def produce_file(self, topic: str, path: Path) -> None:
        """One message a line. Changes are keyed by their row's id, as a connector would key them."""

        def keyed(line: bytes) -> Record:
            found = ROW_ID.search(line)
            return b'{"id":%s}' % found[1] if found else None, line.rstrip(b"\n")

        with open(path, "rb") as lines:
            self.produce(topic, map(keyed, lines))
