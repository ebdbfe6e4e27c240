"""Gives one job to each of its peers and to tarn."""

import math
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from measure import Cost, summarize
from peers import reading
from peers.jobs import Job
from peers.programs import PROGRAMS, Task
from streams import HOME, Stream, prepare
from support.broker import Broker

COMMIT_MESSAGES = 500_000  # At scale 1, where no peer goes by the clock.
START_UP_MESSAGES = 2000


@dataclass(frozen=True)
class Outcome:
    messages: int
    cost: Cost
    start_up_s: float
    commits: int
    read_s: float
    cpu_runs_s: list[float]

    @property
    def rate(self) -> float:
        """Messages per CPU second, without the start-up."""
        return self.messages / self.cost.work_s(self.start_up_s)


@dataclass
class Runs:
    """Those of one program on one job. Every table is checked, and the first is also counted and timed."""

    program: str
    costs: list[Cost] = field(default_factory=list)
    commits: int = 0
    read_s: float = 0

    def add(self, task: Task) -> None:
        if task.job.is_from_file:
            task.stream.warm()
        with tempfile.TemporaryDirectory(dir=HOME) as name:
            folder, table = Path(name), task.job.table
            cost = PROGRAMS[self.program].run(task, folder)
            print(f"{task.job.name}, {self.program}: {cost}", file=sys.stderr)
            reading.check(task.stream, folder, table, self.program)
            if not self.costs:
                self.commits = reading.count_commits(folder, table)
                self.read_s = reading.time_reading(folder, table)
        self.costs.append(cost)

    def outcome(self, task: Task) -> Outcome:
        start_up_s = start_up(self.program, task) if PROGRAMS[self.program].is_jvm else 0
        cpu_runs_s = [cost.cpu_s for cost in self.costs]
        return Outcome(
            task.stream.messages, summarize(self.costs), start_up_s, self.commits, self.read_s, cpu_runs_s
        )


def start_up(program: str, task: Task) -> float:
    """The CPU time of the same job on a few messages, in one commit."""
    [few] = prepare(HOME / "streams-start-up", {task.job.kind: START_UP_MESSAGES})
    few.publish(task.broker)
    short = replace(task, stream=few, commit_messages=COMMIT_MESSAGES)
    with tempfile.TemporaryDirectory(dir=HOME) as folder:
        return PROGRAMS[program].run(short, Path(folder)).cpu_s


def compare(job: Job, stream: Stream, broker: Broker, runs: int, jvm_runs: int) -> dict[str, Outcome]:
    """tarn's comes first in the result. The programs take turns, so that a slow spell falls on all."""
    if not job.is_from_file:
        stream.publish(broker)
    task = Task(job, stream, broker, math.ceil(COMMIT_MESSAGES * stream.messages / job.kind.messages))
    rival, ours, *others = (Runs(name) for name in (job.peers[0], "tarn", *job.peers[1:]))
    for turn in range(max(runs, jvm_runs)):
        for each in (rival, ours, *others):
            if turn < (jvm_runs if PROGRAMS[each.program].is_jvm else runs):
                each.add(task)
            if PROGRAMS[rival.program].sets_commits:
                task = replace(task, commit_messages=math.ceil(stream.messages / rival.commits))
    return {each.program: each.outcome(task) for each in (ours, rival, *others)}
