"""Runs one job in an empty folder, checks its result, and says what it cost."""

import math
import os
import platform
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from streams import Stream
from support.paths import TARN
from totals import differences

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Cost:
    cpu_s: float  # User and system, over all threads.
    wall_s: float
    peak_bytes: float
    stored_bytes: float

    def work_s(self, start_up_s: float) -> float:
        """The CPU time beyond the start-up. Not a number if the start-up hides a job that short."""
        return self.cpu_s - start_up_s if self.cpu_s > start_up_s else math.nan


def summarize(costs: Sequence[Cost]) -> Cost:
    """Medians, but the highest peak: memory has to fit in every run."""
    return Cost(
        cpu_s=statistics.median(cost.cpu_s for cost in costs),
        wall_s=statistics.median(cost.wall_s for cost in costs),
        peak_bytes=max(cost.peak_bytes for cost in costs),
        stored_bytes=statistics.median(cost.stored_bytes for cost in costs),
    )


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {CORES} cores"


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(
    command: Sequence[str | Path], folder: Path, environment: Mapping[str, str] | None = None
) -> tuple[Cost, str]:
    """The cost of a command that writes into `folder`, and what it printed.

    A child's peak memory, as wait4 gives it, starts from that of the process that forked it. So GNU time,
    which is tiny, does the forking and reports the peak.
    """
    os.sync()  # What an earlier run left unwritten would slow this one's syncs.
    with tempfile.NamedTemporaryFile("r") as peak_kib:
        timed = ["time", "--format=%M", f"--output={peak_kib.name}", *command]
        cpu_before, started = children_cpu_s(), time.perf_counter()
        done = subprocess.run(timed, capture_output=True, text=True, check=False, env=environment)
        wall_s, cpu_s = time.perf_counter() - started, children_cpu_s() - cpu_before
        if done.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        stored = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        return Cost(cpu_s, wall_s, int(peak_kib.read()) * 1024, stored), done.stdout


def check_totals(stream: Stream, folder: Path, writer: str) -> None:
    if wrong := differences(stream.path, folder):
        sys.exit(f"wrong totals after {writer}: {'; '.join(wrong)}")


def ingest(stream: Stream, flags: Sequence[str], folder: Path) -> Cost:
    cost, _ = measure([TARN, "ingest", "--warehouse", folder, *stream.kind.flags, *flags], folder)
    check_totals(stream, folder, " ".join(flags))
    return cost
