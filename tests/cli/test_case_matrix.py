"""Every case in every kind of table, at each commit size, and in two runs."""

import filecmp
import json
import shutil

import pytest

from cases import case_fault, matches
from support.engines import hudi_rows
from support.hudi_samples import as_stored
from support.paths import ROOT, TARN

CASES = ROOT / "tests" / "cases"
KINDS = {
    "iceberg mor": "--mode mor",
    "iceberg cow": "--mode cow",
    "version 3 mor": "--set format-version=3",
    "version 3 cow": "--set format-version=3 --mode cow",
    "hudi cow": "--format hudi",
    "hudi mor": "--format hudi --mode mor",
}


def test_the_cases_include_the_shared_ones(shared_data):
    theirs = shared_data.parent / "cases"
    names = [str(path.relative_to(theirs)) for path in theirs.glob("*/*")]
    assert names and filecmp.cmpfiles(theirs, CASES, names, shallow=False)[1:] == ([], [])


@pytest.mark.soak
@pytest.mark.parametrize("cut", [1, 2, 3, 7, 1_000_000, "two runs"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", sorted(path.name for path in CASES.iterdir() if path.is_dir()))
def test_case(tarn, name, kind, cut):
    folder = shutil.copytree(CASES / name, tarn.folder / "case")
    case, source = json.loads((folder / "case.json").read_bytes()), folder / "input.jsonl"
    case.pop("batch_rows", None)
    (folder / "case.json").write_text(json.dumps(case))
    flags = KINDS[kind].split() + ([] if cut == "two runs" else ["--commit-messages", str(cut)])
    command = ["ingest", "--from", source, "--decode", case["decode"], *case["args"], *flags]
    if cut == "two runs":
        lines = source.read_bytes().splitlines(keepends=True)
        source.write_bytes(b"".join(lines[: (len(lines) + 1) // 2]))
        tarn.run(*command)
        source.write_bytes(b"".join(lines))

    if "hudi" not in kind:
        assert case_fault(str(TARN), folder, flags, tarn.warehouse) is None
        return
    tarn.run(*command)
    for table, expected in case["tables"].items():
        rows = as_stored(hudi_rows(tarn.warehouse, table))
        assert len(rows) == len(expected["rows"])
        for wanted in as_stored(expected["rows"]):
            assert any(matches(row, wanted) for row in rows), f"no {wanted} among {rows}"
    if case["rejected"] or (tarn.warehouse / "tarn").exists():
        assert len(hudi_rows(tarn.warehouse, "tarn.rejected")) == case["rejected"]
