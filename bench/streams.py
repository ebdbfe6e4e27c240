"""The benchmark's message streams, which are written once into a cache folder."""

import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from support.broker import Broker
from support.paths import BUILD, ROOT

HOME = BUILD / "bench"  # Not the temporary folder, which may be in memory.
PARTITIONS = 4


@dataclass(frozen=True)
class Kind:
    name: str
    messages: int  # At scale 1.
    message_bytes: int  # Roughly.
    flags: tuple[str, ...]
    file_flags: tuple[str, ...] = ()
    generator: Path = ROOT / "tests" / "tools" / "workload.py"

    def scaled(self, scale: float) -> int:
        return max(1, round(self.messages * scale))


LOG = Kind("log", 10_000_000, 260, ("--table", "logs.events"))
CANAL = Kind("canal", 4_000_000, 840, ("--decode", "canal"))
# Debezium names the key only in the Kafka key, which a file lacks.
DEBEZIUM = Kind("debezium", 4_000_000, 3_310, ("--decode", "debezium"), ("--key", "id"))


@dataclass(frozen=True)
class Stream:
    kind: Kind
    path: Path
    messages: int

    @property
    def topic(self) -> str:
        return f"{self.kind.name}-{self.messages}"

    def warm(self) -> None:
        """Reads the file into the page cache, which a machine may trim at any time."""
        subprocess.run(["cat", self.path], stdout=subprocess.DEVNULL, check=True)

    def publish(self, broker: Broker) -> list[str]:
        """Fills the topic unless that is done, and returns the flags that read it."""
        if self.topic not in broker.admin.list_topics().topics:
            print(f"producing {self.path} to Kafka", file=sys.stderr)
            broker.create_topic(self.topic, PARTITIONS, {"compression.type": "lz4"})
            broker.produce_file(self.topic, self.path)
        return ["--from", broker.url(self.topic), "--until-end"]

    def check(self) -> None:
        with self.path.open("rb") as file:
            lines = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
        if lines != self.messages:
            sys.exit(f"{self.path} has {lines:,} messages, not {self.messages:,}; give another --streams")


def prepare(folder: Path, sizes: Mapping[Kind, int]) -> list[Stream]:
    streams = [Stream(kind, folder / f"{kind.name}.jsonl", messages) for kind, messages in sizes.items()]
    # The totals are written last, so a stream that has them is whole.
    missing = [s for s in streams if not (s.path.exists() and Path(f"{s.path}.expected.json").exists())]
    folder.mkdir(parents=True, exist_ok=True)
    needed = sum(stream.messages * stream.kind.message_bytes for stream in missing)
    if needed > shutil.disk_usage(folder).free:
        sys.exit(f"the streams need {needed / 1e9:.1f} GB in {folder}; give --streams or a smaller --scale")
    for stream in missing:
        print(f"writing {stream.messages:,} messages to {stream.path}", file=sys.stderr)
        Path(f"{stream.path}.expected.json").unlink(missing_ok=True)
        kind = stream.kind
        subprocess.run(
            [sys.executable, kind.generator, kind.name, str(stream.messages), stream.path], check=True
        )
    return streams
