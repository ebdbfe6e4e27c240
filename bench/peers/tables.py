"""The comparisons and their targets, as Markdown."""

import math
from collections.abc import Iterator, Mapping

from peers.comparison import Outcome
from peers.jobs import Job
from peers.reading import READ_LIMIT_S
from report import MB

Results = Mapping[Job, Mapping[str, Outcome]]
MOST_STORED = 1.1  # Times the peer's bytes.


def cost_table(results: Results) -> Iterator[str]:
    yield (
        "| Job | Program | Messages per CPU second | CPU | Start-up | Wall time | Peak memory | Stored "
        "| Commits | Read |"
    )
    yield "| --- | --- |" + " ---: |" * 8
    for job, outcomes in results.items():
        for program, outcome in outcomes.items():
            cost, runs_s = outcome.cost, outcome.cpu_runs_s
            cells = [
                job.title if program == "tarn" else "",
                program,
                f"{round(outcome.rate, -2):,.0f}",
                f"{cost.cpu_s:.1f} s"
                + (f" ({min(runs_s):.1f}–{max(runs_s):.1f})" if len(runs_s) > 1 else ""),
                f"{outcome.start_up_s:.0f} s" if outcome.start_up_s else "",
                f"{cost.wall_s:.1f} s",
                f"{cost.peak_bytes / MB:,.0f} MB",
                f"{cost.stored_bytes / MB:,.0f} MB",
                str(outcome.commits),
                f"{outcome.read_s:.2f} s" if math.isfinite(outcome.read_s) else f"over {READ_LIMIT_S} s",
            ]
            yield f"| {' | '.join(cells)} |"


def judged(value: float, target: float, is_met: bool, places: int) -> str:
    return f"{value:.{places}f} ({target:g})" + ("" if is_met else " **missed**")


def at_most(value: float, target: float) -> str:
    return judged(value, target, value <= target, 2)


def ratio_table(results: Results) -> Iterator[str]:
    """tarn's figures as multiples of those of the peer to beat, each with its target in brackets."""
    yield "| Job | Beside | Rate (least) | Memory (most) | Stored (most) | Read, to Spark's (most) |"
    yield "| --- | --- | ---: | ---: | ---: | ---: |"
    for job, outcomes in results.items():
        ours, theirs = outcomes["tarn"], outcomes[job.peers[0]]
        has_read_target = job.target == "iceberg" and job.table == "shop.orders"
        cells = [
            job.title,
            job.peers[0],
            judged(ours.rate / theirs.rate, job.times, ours.rate / theirs.rate >= job.times, 1),
            at_most(ours.cost.peak_bytes / theirs.cost.peak_bytes, job.memory_share),
            at_most(ours.cost.stored_bytes / theirs.cost.stored_bytes, MOST_STORED),
            at_most(ours.read_s / outcomes["Spark"].read_s, 1) if has_read_target else "",
        ]
        yield f"| {' | '.join(cells)} |"
