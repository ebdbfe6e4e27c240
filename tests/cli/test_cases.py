"""Every case of tests/cases, judged by PyIceberg, however the run is cut into commits and threads."""

import base64
import json

import pytest

from cases import case_fault, matches
from support.engines import pyiceberg_rows
from support.paths import ROOT, TARN

CASES = ROOT / "tests" / "cases"
# tarn does not yet fill in an unchanged TOAST value. It must reject those rows, not store the placeholder.
TOAST = ["pg-toast-unchanged-text", "real-dbz-pg-toast"]
PLACEHOLDER = b"__debezium_unavailable_value"

each_mode = pytest.mark.parametrize("mode", ["mor", "cow"])
each_cut = pytest.mark.parametrize("flags", ["", "--commit-messages 1", "--threads 1"])


def load(name):
    return json.loads((CASES / name / "case.json").read_text(encoding="utf-8"))


@each_mode
@each_cut
@pytest.mark.parametrize(
    "name", sorted(p.name for p in CASES.iterdir() if p.is_dir() and p.name not in TOAST)
)
def test_case(tarn, name, mode, flags):
    assert case_fault(str(TARN), CASES / name, ["--mode", mode, *flags.split()], tarn.warehouse) is None
    for table, expected in load(name)["tables"].items():
        rows = tarn.scan(table)
        assert len(rows) == len(expected["rows"])
        for wanted in expected["rows"]:
            assert any(matches(row, wanted) for row in rows), f"tarn scan gives no {wanted} among {rows}"


@each_mode
@each_cut
@pytest.mark.parametrize("name", TOAST)
def test_toast_placeholders_become_dead_letters(tarn, name, mode, flags):
    case, source = load(name), CASES / name / "input.jsonl"
    tarn.run(
        "ingest", "--from", source, "--decode", case["decode"], *case["args"], "--mode", mode, *flags.split()
    )

    marks = (PLACEHOLDER, base64.b64encode(PLACEHOLDER))
    marked = [line for line in source.read_bytes().splitlines() if any(mark in line for mark in marks)]
    rejected = [bytes.fromhex(row["value"]) for row in pyiceberg_rows(tarn.warehouse, "tarn.rejected")]
    assert marked and sorted(rejected) == sorted(marked)
    for table in case["tables"]:
        stored = json.dumps(pyiceberg_rows(tarn.warehouse, table))
        assert PLACEHOLDER.decode() not in stored and PLACEHOLDER.hex() not in stored
