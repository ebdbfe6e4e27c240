"""--log-format json: every line on standard error is one object."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from support.program import Tarn


def entries(text: str) -> list[dict[str, Any]]:
    lines = [json.loads(line) for line in text.splitlines()]
    for line in lines:
        datetime.strptime(line["time"], "%Y-%m-%dT%H:%M:%S.%fZ")
    return lines


def test_commits_warnings_and_the_summary(tarn: Tarn) -> None:
    table = 'db.a"b\\é'
    log = entries(tarn.ingest([{"n": 1}, {"n": 'a "word"'}], "--table", table, "--log-format", "json").stderr)
    assert {(line["level"], line["event"]) for line in log} == {
        ("warning", "warning"),
        ("info", "commit"),
        ("info", "summary"),
    }
    assert "input.jsonl line 2" in log[0]["message"]
    (commit,) = (line for line in log if line.get("table") == table)
    assert (commit["rows_added"], commit["rows_removed"], commit["files_added"]) == (1, 0, 1)
    assert tarn.scan(table, "--as-of", commit["snapshot"]) == [{"n": 1}]
    assert [log[-1][name] for name in ("messages", "changes", "rejected", "commits")] == [2, 1, 1, 2]


def test_errors(tarn: Tarn, tmp_path: Path) -> None:
    (tmp_path / "p.yaml").write_text("log-format: json\n")
    for words, status, text in [
        (["--from", "absent.jsonl", "--table", "db.t"], 1, "absent.jsonl"),
        (["--frob"], 2, "unknown flag --frob"),
        (["stray\udcff"], 2, '"stray?"'),
    ]:
        (line,) = entries(tarn.run("ingest", "-c", "p.yaml", *words, status=status).stderr)
        assert line["level"] == "error" and text in line["message"]
    line = tarn.fails("ingest", "-c", "p.yaml", "--from", "-", "--log-format", "xml", status=2)
    assert "--log-format" in line and "json" in line
