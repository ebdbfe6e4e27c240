"""A seeded schedule of faults, and the copies of a pipeline that suffer it."""

from __future__ import annotations

import math
import random
import signal
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from support.broker import Broker
from support.copies import Copy
from support.program import Tarn

COPIES = 4
TICK_SECONDS = 0.05
GAP_SECONDS = (0.2, 2.4)
EVENTS_IN_OUTAGE = 3  # Later ones wait for the broker, however long it takes to start.

# How long each lasts. A session is 2 seconds, a storage lease 20, and a copy waits 10 for a broker.
PAUSES = {
    "short pause": (0.2, 1.2),
    "pause past the session": (3.0, 7.0),
    "pause past the lease": (22.0, 28.0),
}
OUTAGES = {"broker restart": (0.0, 0.0), "broker kill": (0.0, 0.0), "long outage": (12.0, 15.0)}


@dataclass
class Event:
    kind: str
    gap_seconds: float  # Before it.
    seconds: float
    pick: float  # Which of the copies, from 0 to 1.


def schedule(rng: random.Random, counts: Mapping[str, int]) -> list[Event]:
    """A kind is a pause, an outage, "kill", "stop", or "join or leave". Outages are spread evenly."""
    kinds = [kind for kind, count in counts.items() for _ in range(count)]
    rng.shuffle(kinds)
    outages = [kind for kind in kinds if kind in OUTAGES]
    kinds = [kind for kind in kinds if kind not in OUTAGES]
    for number, kind in enumerate(outages, 1):
        kinds.insert(len(kinds) * number // (len(outages) + 1), kind)
    lengths = PAUSES | OUTAGES
    return [
        Event(kind, rng.uniform(*GAP_SECONDS), rng.uniform(*lengths.get(kind, (0, 0))), rng.random())
        for kind in kinds
    ]


class Fleet:
    """Four copies, give or take one. One that is killed or stopped is replaced."""

    def __init__(self, tarn: Tarn, broker: Broker, command: Sequence[object]) -> None:
        self.tarn, self.broker, self.command = tarn, broker, command
        self.started: list[Copy] = []
        self.living: list[Copy] = []
        self.events: Counter[str] = Counter()
        self._stopped: list[Copy] = []
        self._paused: dict[Copy, float] = {}  # Until when.
        self._met_outage: set[Copy] = set()
        self._outage: Future[None] | None = None
        self._diary = tarn.folder / "events.log"
        for _ in range(COPIES):
            self._start()

    def suffer(self, events: Sequence[Event], work: Callable[[float], None]) -> None:
        """Calls `work` all the while, with the fraction of the schedule that has passed."""
        total, passed, in_outage = sum(event.gap_seconds for event in events), 0.0, 0
        with ThreadPoolExecutor(1) as background:
            for event in events:
                for _ in range(ticks := math.ceil(event.gap_seconds / TICK_SECONDS)):
                    passed += event.gap_seconds / ticks
                    work(passed / total)
                    self.tick()
                in_outage = in_outage + 1 if self._outage else 0
                while self._outage and (in_outage > EVENTS_IN_OUTAGE or event.kind in OUTAGES):
                    self.tick()
                if event.kind in OUTAGES:
                    self._note(event.kind, "the broker")
                    self._outage = background.submit(self._restart_broker, event)
                else:
                    self._strike(event)
            work(1.0)
            while self._outage or self._paused:
                self.tick()

    def tick(self) -> None:
        """Ends the pauses that are due, and fails if a copy has ended by itself."""
        time.sleep(TICK_SECONDS)
        if self._outage:
            self._met_outage.update(self.living + self._stopped[-COPIES:])
            if self._outage.done():
                self._outage.result()
                self._outage = None
        for copy, end in list(self._paused.items()):
            if time.monotonic() >= end:
                del self._paused[copy]
                copy.process.send_signal(signal.SIGCONT)
        for copy in [copy for copy in self.living if copy.process.poll() is not None]:
            assert self._found_no_broker(copy), f"{copy.name} exited with {copy.process.poll()}:\n{copy.log}"
            self.living.remove(copy)
            self._start()

    def stop(self) -> None:
        """Each copy that was asked to stop, now or earlier, must end well."""
        for copy in self.living:
            copy.process.terminate()
        for copy in self._stopped + self.living:
            status = copy.process.wait(120)
            was_too_young = status == -signal.SIGTERM and not copy.log
            assert status == 0 or was_too_young or self._found_no_broker(copy), f"{copy.name}:\n{copy.log}"

    def _found_no_broker(self, copy: Copy) -> bool:
        """At its start, that is."""
        lines = copy.log.splitlines()
        has_refused = copy.process.returncode == 1 and len(lines) == 1 and "Kafka at" in lines[0]
        return has_refused and copy in self._met_outage

    def _start(self) -> None:
        self.started.append(Copy(self.tarn, f"copy-{len(self.started)}", *self.command))
        self.living.append(self.started[-1])

    def _note(self, kind: str, victim: str) -> None:
        self.events[kind] += 1
        with self._diary.open("a") as out:
            print(time.strftime("%T", time.gmtime()), kind, victim, file=out)

    def _restart_broker(self, event: Event) -> None:
        (self.broker.kill if event.kind == "broker kill" else self.broker.stop)()
        time.sleep(event.seconds)
        self.broker.start()

    def _strike(self, event: Event) -> None:
        awake = [copy for copy in self.living if copy not in self._paused]
        kind = event.kind
        if kind == "join or leave":
            crowd = len(self.living) - COPIES
            kind = "leave" if crowd > 0 or (crowd == 0 and event.pick < 0.5) else "join"
        if kind == "join" or not awake:
            self._start()
            self._note("join", self.living[-1].name)
            return
        victim = awake[int(event.pick * 1000) % len(awake)]
        self._note(kind, victim.name)
        if kind in PAUSES:
            victim.process.send_signal(signal.SIGSTOP)
            self._paused[victim] = time.monotonic() + event.seconds
            return
        self.living.remove(victim)
        if kind == "kill":
            victim.process.kill()
            status = victim.process.wait()
            assert status == -signal.SIGKILL or self._found_no_broker(victim), victim.log
        else:
            victim.process.terminate()
            self._stopped.append(victim)
        if kind != "leave":
            self._start()
