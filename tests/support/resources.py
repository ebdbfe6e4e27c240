"""What a run of the program costs."""

import os
import resource
import subprocess
from dataclasses import dataclass
from functools import cache
from typing import Any

from support.paths import TARN
from support.program import Tarn

MB = 1 << 20


@dataclass
class Cost:
    peak_bytes: int
    cpu_seconds: float


@cache
def has_thread_sanitizer() -> bool:
    return b"__tsan_init" in TARN.read_bytes()


@cache
def is_sanitized() -> bool:
    """The sanitizers take memory of their own, so a peak then says nothing."""
    return b"__asan_init" in TARN.read_bytes() or has_thread_sanitizer()


class Capped(Tarn):
    """Each run's allocations fail beyond `memory_bytes`, and it is killed after `cpu_seconds`."""

    memory_bytes = 256 * MB
    cpu_seconds = 60

    def run(self, *args: object, **options: Any) -> subprocess.CompletedProcess[str]:
        return super().run(*args, preexec_fn=None if is_sanitized() else self._cap, **options)

    def _cap(self) -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (self.memory_bytes,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (self.cpu_seconds,) * 2)
        # The stack of each thread counts as memory, so they must not grow with the machine.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def measure(tarn: Tarn, *args: object, stdin: int | None = None) -> Cost:
    """Runs to the end, however long that takes."""
    # A child's peak starts at its parent's size, so a small program stands between.
    command = ["time", "--format", "%M %U %S", str(TARN), *map(str, args)]
    done = subprocess.run(command, cwd=tarn.folder, stdin=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-4000:]
    peak, user, system = done.stderr.splitlines()[-1].split()
    return Cost(int(peak) * 1024, float(user) + float(system))
