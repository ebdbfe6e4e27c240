"""tarn ingest --dry-run shows what a run would make, and makes nothing."""

import pytest

from support.messages import canal_change
from support.program import write_jsonl


@pytest.mark.parametrize("place", [(), ("--format", "both"), ("--catalog", "sqlite:catalog.db")])
def test_new_tables(tarn, place):
    messages = [canal_change("INSERT", {"id": n, "at": f"2024-0{n}-09 10:00:00"}) for n in (1, 2)]
    messages += [canal_change("DELETE", {"id": 1}), canal_change("INSERT", {"id": None, "at": None})]
    source = write_jsonl(tarn.folder / "input.jsonl", messages)
    flags = ("--decode", "canal", "--column", "at timestamp", "--partition-by", "month(at)", *place)
    shown = tarn.run("ingest", "--dry-run", "--from", source, *flags).stdout.splitlines()
    assert shown[:8] == [
        "db.t: would be created; the sample has 2 rows and 1 delete for it",
        "  key: id",
        "  partitioned by: month(at)",
        "  partitions in the sample: 2 (at_month=2024-01, at_month=2024-02)",
        "  columns:",
        "    id  long",
        "    at  timestamp, declared",
        "",
    ]
    assert shown[8].startswith(
        "1 row of db.t would be rejected: the key column id is null or missing. To mend:"
    )
    assert shown[9:] == ["read 4 messages as a sample, and wrote nothing"]
    assert list(tarn.folder.iterdir()) == [source]


def test_changes_to_a_table_that_exists(tarn):
    tarn.ingest([{"n": 1}], "--table", "db.t")
    write_jsonl(tarn.folder / "input.jsonl", [{"n": 1}, {"n": 1.5, "at": {"tags": ["a"]}}])
    before = sorted(tarn.folder.rglob("*"))
    shown = tarn.run("ingest", "--dry-run", "--from", "input.jsonl", "--table", "db.t").stdout.splitlines()
    assert shown[:6] == [
        "db.t: exists; the sample has 1 row and 0 deletes for it",
        "  key: none, so rows are appended",
        "  partitioned by: nothing",
        "  columns:",
        "    n   double, inferred (was n long)",
        "    at  struct<tags: list<string>>, inferred (new)",
    ]
    assert sorted(tarn.folder.rglob("*")) == before


def test_a_long_pipe_is_sampled(tarn):
    done = tarn.run("ingest", "--dry-run", "--from", "-", "--table", "db.t", stdin='{"n":1}\n' * 12000)
    assert done.stdout.endswith("read 10000 messages as a sample, and wrote nothing\n")
