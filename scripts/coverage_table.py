"""Print line and branch coverage by folder of src/, as a Markdown table, from gcovr's --json-summary.

Usage: coverage_table.py SUMMARY
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

COUNTS = ("line_covered", "line_total", "branch_covered", "branch_total")


def cells(counts: Counter[str], kind: str) -> str:
    covered, total = counts[f"{kind}_covered"], counts[f"{kind}_total"]
    return f"{total:,} | {covered / total:.1%}" if total else "0 | "


def main(summary: Path) -> None:
    folders: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for file in json.loads(summary.read_text())["files"]:
        folders[Path(file["filename"]).parent.name].update({key: file[key] for key in COUNTS})
    rows = [(f"`{name}`", counts) for name, counts in sorted(folders.items())]
    print("| Folder | Lines | Run | Branches | Taken |\n| --- | ---: | ---: | ---: | ---: |")
    for name, counts in [*rows, ("All", sum(folders.values(), Counter()))]:
        print(f"| {name} | {cells(counts, 'line')} | {cells(counts, 'branch')} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
