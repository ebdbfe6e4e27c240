"""A real Apache Kafka broker on loopback, for tests and benchmarks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewPartitions, NewTopic

from support.server import WAIT_SECONDS, Server, hold_port, wait_for

QUICK_JAVA = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=200m"
ROW_ID = re.compile(rb'\{"id":"?(\d+)')

# A value, or a key and a value. A value of None is a tombstone.
Record = bytes | str | None | tuple[bytes | str | None, bytes | str | None]


class Broker(Server):
    """One node. `folder` keeps its topics across a stop and a start.

    `address` is its plain listener. Each of `protocols`, such as "SSL", gets another in `addresses`.
    A `short_lived` one does without Java's optimizing compiler, which would cost more than it saves.
    One that `follows` another is the second node of its cluster.
    """

    def __init__(
        self,
        folder: Path,
        settings: Mapping[str, str] | None = None,
        protocols: Iterable[str] = (),
        short_lived: bool = True,
        follows: Broker | None = None,
    ) -> None:
        super().__init__("kafka", folder, environment={"JDK_JAVA_OPTIONS": QUICK_JAVA} if short_lived else {})
        self.addresses = {name: f"127.0.0.1:{hold_port()}" for name in ("CONTROLLER", *protocols)}
        self.addresses["PLAINTEXT"] = self.address
        settings = {
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in ("PLAINTEXT", *protocols))]
            ),
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            **(settings or {}),
        }
        if follows:
            settings |= {
                "node.id": "2",
                "process.roles": "broker",
                "listeners": f"PLAINTEXT://{self.address}",
                "controller.quorum.voters": f"1@{follows.addresses['CONTROLLER']}",
            }
        self.command += [f"{key}={value}" for key, value in settings.items()]
        self._admin: AdminClient | None = None

    def is_ready(self) -> bool:
        self._admin = self._admin or AdminClient(self.client_settings())
        return bool(self._admin.list_topics(timeout=WAIT_SECONDS).brokers)

    def stop(self) -> None:
        self._admin = None
        super().stop()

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

    def produce_file(self, topic: str, path: Path, settings: Mapping[str, Any] | None = None) -> None:
        """One message a line. Changes are keyed by their row's id, as a connector would key them."""

        def keyed(line: bytes) -> Record:
            found = ROW_ID.search(line)
            return b'{"id":%s}' % found[1] if found else None, line.rstrip(b"\n")

        with open(path, "rb") as lines:
            self.produce(topic, map(keyed, lines), settings=settings)
