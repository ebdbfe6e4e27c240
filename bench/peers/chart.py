"""The rates as a bar chart."""

from pathlib import Path

import matplotlib.pyplot as plt

from peers.tables import Results

OURS, THEIRS = "#1565a7", "#a9b1b9"


def draw(results: Results, path: Path) -> None:
    """Each job has a scale of its own, on which tarn's bar is the whole width."""
    heights = [len(outcomes) for outcomes in results.values()]
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "tarn", "font.size": 9}):
        size = (7.5, 0.4 + 0.2 * sum(heights) + 0.3 * len(heights))
        figure, rows = plt.subplots(
            len(heights), squeeze=False, figsize=size, height_ratios=heights, layout="constrained"
        )
        figure.suptitle("Messages per CPU second, without the peers' start-up", fontweight="bold")
        for [axes], (job, outcomes) in zip(rows, results.items(), strict=True):
            ours, *theirs = rates = [outcome.rate for outcome in outcomes.values()]
            bars = axes.barh(list(outcomes), rates, color=[OURS] + [THEIRS] * len(theirs))
            labels = [
                f"{round(rate, -2):,.0f}: tarn takes {ours / rate:.1f} times as many" for rate in theirs
            ]
            axes.bar_label(bars, [f"{round(ours, -2):,.0f}", *labels], padding=4)
            axes.set_title(job.title, loc="left", fontsize=9, fontweight="bold", pad=2)
            axes.set(xticks=[], xlim=(0, ours * 1.12), frame_on=False)
            axes.tick_params(length=0)
            axes.invert_yaxis()
        figure.savefig(path, metadata={"Date": None, "Creator": None})
