"""Run tarn and its peers on the same streams, then tarn on awkward streams, and then measure its latency.

Every table's totals are checked. The results go to standard output as Markdown, and their chart to a file.
Start it with `make bench-peers`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import machine
from peers import chart
from peers.awkward import run_shapes, shape_table, shape_target
from peers.comparison import compare
from peers.jobs import JOBS
from peers.latency import latency_table, latency_targets, run_pipelines
from peers.tables import cost_table, ratio_table
from report import target_table
from streams import HOME, prepare
from support.broker import Broker

PARTS = [*(job.name for job in JOBS), "awkward", "latency"]
LATENCY_SECONDS = 60  # At scale 1, of sending and then of idling.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench-peers", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is 10M log events and 4M changes: 13 GB")
    parser.add_argument("--runs", type=int, default=3, help="of each job by tarn and DuckDB (default 3)")
    parser.add_argument("--jvm-runs", type=int, default=1, help="of each by the other peers (default 1)")
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS)
    )
    parser.add_argument(
        "--chart", type=Path, default=HOME / "peers.svg", help="(default build/bench/peers.svg)"
    )
    arguments = parser.parse_args()
    if min(arguments.scale, arguments.runs, arguments.jvm_runs) <= 0:
        parser.error("--scale, --runs and --jvm-runs must be above zero")
    return arguments


def bench_jobs(arguments: argparse.Namespace, broker: Broker) -> None:
    jobs = [job for job in JOBS if job.name in arguments.only]
    if not jobs:
        return
    sizes = {job.kind: job.kind.scaled(arguments.scale) for job in jobs}
    streams = {stream.kind: stream for stream in prepare(HOME / f"streams-{arguments.scale:g}", sizes)}
    results = {}
    for job in jobs:
        results[job] = compare(job, streams[job.kind], broker, arguments.runs, arguments.jvm_runs)
        print(*cost_table({job: results[job]}), sep="\n", file=sys.stderr)
    print("", *ratio_table(results), "", *cost_table(results), sep="\n", flush=True)
    chart.draw(results, arguments.chart)


def main() -> None:
    arguments = parse_arguments()
    HOME.mkdir(parents=True, exist_ok=True)
    print(f"{machine()}; scale {arguments.scale:g}.")
    with tempfile.TemporaryDirectory(dir=HOME) as folder, Broker(Path(folder), short_lived=False) as broker:
        bench_jobs(arguments, broker)
        if "awkward" in arguments.only:
            shapes = run_shapes(broker, arguments.scale, arguments.runs)
            print("", *shape_table(shapes), "", *target_table([shape_target(shapes)]), sep="\n", flush=True)
        if "latency" in arguments.only:
            results = list(run_pipelines(broker, max(10, round(LATENCY_SECONDS * arguments.scale))))
            print("", *latency_table(results), "", *target_table(latency_targets(results)), sep="\n")


if __name__ == "__main__":
    main()
