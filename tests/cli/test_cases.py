"""Every case of tests/cases, judged by PyIceberg, however the run is cut into commits and threads."""

import json

import pytest

from cases import case_fault, matches
from support.paths import ROOT, TARN

CASES = ROOT / "tests" / "cases"

each_mode = pytest.mark.parametrize("mode", ["mor", "cow"])
each_cut = pytest.mark.parametrize(
    "flags", ["", "--commit-messages 1", pytest.param("--threads 1", marks=pytest.mark.soak)]
)


def load(name):
    return json.loads((CASES / name / "case.json").read_text(encoding="utf-8"))


@each_mode
@each_cut
@pytest.mark.parametrize("name", sorted(p.name for p in CASES.iterdir() if p.is_dir()))
def test_case(tarn, name, mode, flags):
    assert case_fault(str(TARN), CASES / name, ["--mode", mode, *flags.split()], tarn.warehouse) is None
    for table, expected in load(name)["tables"].items():
        rows = tarn.scan(table)
        assert len(rows) == len(expected["rows"])
        for wanted in expected["rows"]:
            assert any(matches(row, wanted) for row in rows), f"tarn scan gives no {wanted} among {rows}"
