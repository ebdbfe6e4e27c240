"""What a run of the program costs."""

import subprocess
from dataclasses import dataclass
from functools import cache

from support.paths import TARN
from support.program import Tarn

MB = 1 << 20


@dataclass
class Cost:
    peak_bytes: int
    cpu_seconds: float


@cache
def is_sanitized() -> bool:
    """The sanitizers take memory of their own, so a peak then says nothing."""
    return b"__asan_init" in TARN.read_bytes()


def measure(tarn: Tarn, *args: object, stdin: int | None = None) -> Cost:
    """Runs to the end, however long that takes."""
    # A child's peak starts at its parent's size, so a small program stands between.
    command = ["time", "--format", "%M %U %S", str(TARN), *map(str, args)]
    done = subprocess.run(command, cwd=tarn.folder, stdin=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-4000:]
    peak, user, system = done.stderr.splitlines()[-1].split()
    return Cost(int(peak) * 1024, float(user) + float(system))
