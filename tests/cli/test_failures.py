"""Bad messages, wrong flags and a full disk: each names its cause, and nothing is lost."""

import shutil
import subprocess

import pytest

from support.engines import pyiceberg_rows
from support.messages import canal_change
from support.paths import TARN
from support.program import write_jsonl
from support.server import free_ports
from support.streams import workload
from totals import differences

MIXED = [{"n": 1}, "{oops", {"n": "text"}, {"n": 4}]


def test_a_dead_letter_says_where_and_why(tarn):
    done = tarn.ingest(MIXED, "--table", "db.t")
    assert done.stderr.count("warning: rejected") == 2
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"n": 1}, {"n": 4}]
    first, second = pyiceberg_rows(tarn.warehouse, "tarn.rejected")
    assert bytes.fromhex(first["value"]) == b"{oops" and first["source"].endswith("input.jsonl")
    assert (second["target"], second["row"]) == ("db.t", 0)
    assert "column n" in second["reason"] and "text" in second["reason"]


def test_a_recorded_reject_stays_rejected(tarn):
    tarn.ingest([{"n": 0}], "--table", "db.t")
    write_jsonl(tarn.folder / "bad", MIXED[1:3])
    tarn.run(
        "ingest", "--from", write_jsonl(tarn.folder / "good", [{"n": 5}]), "--from", "bad", "--table", "db.t"
    )
    tarn.run("ingest", "--from", "bad", "--table", "db.t", "--column", "n string")
    assert len(pyiceberg_rows(tarn.warehouse, "db.t")) == 2
    assert len(pyiceberg_rows(tarn.warehouse, "tarn.rejected")) == 2


def test_a_table_that_was_removed_judges_its_rows_afresh(tarn):
    tarn.ingest(MIXED, "--table", "db.t")
    shutil.rmtree(tarn.warehouse / "db")
    for _ in range(2):
        tarn.ingest(MIXED, "--table", "db.t", "--column", "n string")
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"n": "1"}, {"n": "text"}, {"n": "4"}]
    assert len(pyiceberg_rows(tarn.warehouse, "tarn.rejected")) == 2


def test_a_file_that_comes_twice_is_rejected_once(tarn):
    tarn.ingest([{"n": 0}], "--table", "db.t")
    for name in ("a", "b"):
        write_jsonl(tarn.folder / name, MIXED[1:3])
    tarn.run("ingest", "--from", "a", "--from", "b", "--table", "db.t")
    assert len(pyiceberg_rows(tarn.warehouse, "tarn.rejected")) == 2


def test_on_error_stop_names_the_line_and_loses_nothing(tarn):
    command = ["ingest", "--from", write_jsonl(tarn.folder / "in", MIXED), "--table", "db.t"]
    assert "line 2" in tarn.fails(*command, "--on-error", "stop")
    assert not (tarn.warehouse / "tarn").exists()
    tarn.run(*command)
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"n": 1}, {"n": 4}]


@pytest.mark.parametrize(
    ("wrong", "status", "cause"),
    [
        (["--decode", "debezium"], 1, "canal"),
        (["--decode", "canal", "--key", "di"], 1, "di"),
        (["--decode", "canal", "--order-by", "versoin"], 1, "versoin"),
        (["--decode", "canal", "--partition-by", "day(nope)"], 2, "nope"),
        (["--decode", "canal", "--partition-by", "day(id)"], 2, "id"),
        ([], 2, "--decode canal"),
    ],
)
def test_a_wrong_flag_stores_nothing_and_the_right_one_then_works(tarn, wrong, status, cause):
    source = write_jsonl(tarn.folder / "in", [canal_change("INSERT", {"id": n}) for n in range(3)])
    assert cause in tarn.fails("ingest", "--from", source, *wrong, status=status)
    tarn.run("ingest", "--from", source, "--decode", "canal")
    assert len(pyiceberg_rows(tarn.warehouse, "db.t")) == 3
    assert not (tarn.warehouse / "tarn").exists()


def test_sources_that_cannot_be_read(tarn):
    [port] = free_ports(1)
    for source, cause in [
        ("absent.jsonl", "No such file"),
        (".", "has no files"),
        ("*.jsonl", "no file matches *.jsonl"),
        (f"kafka://127.0.0.1:{port}/t", f"127.0.0.1:{port}"),
    ]:
        assert cause in tarn.fails("ingest", "--from", source, "--table", "db.t")
    assert not tarn.warehouse.exists()


# Runs tarn on a small disk that only it can see, makes room, and runs it again. Each state is copied out.
SMALL_DISK = """
mount -t tmpfs -o size="$1" none warehouse || exit 77
shift
"$@" 2>full.log && exit 1
cp -r warehouse full
mount -o remount,size=100m warehouse && "$@" && cp -r warehouse freed
"""


@pytest.mark.parametrize("size", ["16k", "100k", "300k", "700k"])
def test_a_full_disk(tarn, size):
    stream = workload(tarn.folder / "stream.jsonl", "canal", 20_000)
    tarn.warehouse.mkdir()
    ingest = [TARN, "ingest", "--from", stream, "--decode", "canal", "--commit-messages", "2000"]
    unshare = ["unshare", "--map-root-user", "--mount"]
    if (
        subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", tarn.warehouse], check=False).returncode
        != 0
    ):
        pytest.skip("this machine lets no test mount a disk of its own")
    subprocess.run([*unshare, "sh", "-c", SMALL_DISK, "sh", size, *ingest], cwd=tarn.folder, check=True)

    log = (tarn.folder / "full.log").read_text().splitlines()
    assert [line for line in log if line.startswith("tarn: ")] == log[-1:]
    assert "No space left on device" in log[-1]
    (tarn.folder / "full").replace(tarn.warehouse)
    if len(log) > 1:
        assert pyiceberg_rows(tarn.warehouse, "shop.orders")
    shutil.rmtree(tarn.warehouse)
    (tarn.folder / "freed").replace(tarn.warehouse)
    assert differences(stream, tarn.warehouse) == []
