"""tarn alone, from Kafka to Iceberg with its defaults, on streams of other shapes than the plain ones."""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from measure import Cost, ingest, summarize
from report import MB, Target
from streams import CANAL, HOME, LOG, Kind, prepare
from support.broker import Broker


def unlike(plain: Kind, name: str, messages: int, message_bytes: int) -> Kind:
    return Kind(name, messages, message_bytes, plain.flags, generator=Path(__file__).with_name("shapes.py"))


# Each group starts with its plain stream. At scale 1, each stream has about half a gigabyte.
GROUPS = [
    {
        "Plain log events": replace(LOG, messages=2_000_000),
        "200 columns": unlike(LOG, "wide", 130_000, 3900),
        "Nested, with optional keys in changing order": unlike(LOG, "nested", 1_500_000, 300),
        "Long text with escapes and Chinese": unlike(LOG, "text", 200_000, 2400),
    },
    {
        "Plain Canal": replace(CANAL, messages=600_000),
        "uuid keys": unlike(CANAL, "uuid-keys", 600_000, 870),
        "Hot keys: 90% of changes to 100 rows": unlike(CANAL, "hot-keys", 600_000, 850),
        "50 tables in a topic": unlike(CANAL, "many-tables", 600_000, 840),
    },
]


@dataclass(frozen=True)
class Shape:
    title: str
    messages: int
    rate: float  # Bytes per CPU second.
    share: float  # Of the plain stream's rate.
    peak_bytes: float


def run_group(group: dict[str, Kind], broker: Broker, scale: float, runs: int) -> Iterator[Shape]:
    sizes = {kind: kind.scaled(scale) for kind in group.values()}
    streams = prepare(HOME / f"streams-awkward-{scale:g}", sizes)
    costs: list[list[Cost]] = [[] for _ in streams]
    sources = [stream.publish(broker) for stream in streams]
    for _ in range(runs):
        for stream, source, of_stream in zip(streams, sources, costs, strict=True):
            with tempfile.TemporaryDirectory(dir=HOME) as folder:
                of_stream.append(ingest(stream, source, Path(folder)))
            print(f"{stream.kind.name}: {of_stream[-1]}", file=sys.stderr)
    medians = [summarize(each) for each in costs]
    rates = [stream.path.stat().st_size / cost.cpu_s for stream, cost in zip(streams, medians, strict=True)]
    for title, stream, cost, rate in zip(group, streams, medians, rates, strict=True):
        yield Shape(title, stream.messages, rate, rate / rates[0], cost.peak_bytes)


def run_shapes(broker: Broker, scale: float, runs: int) -> list[Shape]:
    return [shape for group in GROUPS for shape in run_group(group, broker, scale, runs)]


def shape_table(shapes: list[Shape]) -> Iterator[str]:
    yield "| Stream | Messages | MB per CPU second | Of the plain one's | Peak memory |"
    yield "| --- | ---: | ---: | ---: | ---: |"
    for each in shapes:
        yield (
            f"| {each.title} | {each.messages:,} | {each.rate / MB:.0f} | {each.share:.2f} "
            f"| {each.peak_bytes / MB:.0f} MB |"
        )


def shape_target(shapes: list[Shape]) -> Target:
    share = min(each.share for each in shapes)
    return "No stream under a third of the plain one's bytes per CPU second", f"{share:.2f}", share >= 1 / 3
