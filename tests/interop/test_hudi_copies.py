"""Several processes append to one Hudi table."""

import contextlib
import fcntl
import os
import random
import subprocess
import time
import uuid

import pytest

from support.engines import hudi_rows, pyiceberg_rows, spark_sql
from support.hudi import HUDI, actions, base_files, by_id, folder, sets
from support.program import write_jsonl
from support.remote import RemoteS3
from support.server import Server
from tools.readers import open_hudi

TABLE = ["--table", "db.t"]
LAYOUTS = {"cow": HUDI, "mor": (*HUDI, "--mode", "mor"), "both": ("--format", "both")}
PIPED = range(10, 1000)
BRIEF = sets("hoodie.cleaner.commits.retained=2", "hoodie.keep.min.commits=4", "hoodie.keep.max.commits=6")


def soak(*values):
    return pytest.param(*values, marks=pytest.mark.soak)


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with Server("s3", tmp_path_factory.mktemp("s3")) as server:
        yield RemoteS3(server)


def own(tarn, pattern):
    return list(folder(tarn).glob(f".hoodie/tarn/{pattern}"))


def wait_until(has_come, process):
    while not has_come():
        assert process.poll() is None
        time.sleep(0.005)


def start_draft(tarn, *flags):
    """The pipe brings more rows than memory holds, long before their commit."""
    tarn.ingest([{"id": 0, "pad": ""}], *TABLE, *flags)
    command = ["ingest", "--from", "-", *TABLE, *flags, "--memory", "64M", "--commit-interval", "1h"]
    ingest = tarn.start(*command, stdin=subprocess.PIPE)
    ingest.stdin.writelines(b'{"id": %d, "pad": "%s"}\n' % (n, b"x" * 20_000) for n in PIPED)
    ingest.stdin.flush()
    wait_until(lambda: own(tarn, "drafts/*"), ingest)
    return ingest


@contextlib.contextmanager
def locked(tarn):
    with own(tarn, "lock")[0].open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def start_one(tarn, number, **popen):
    source = write_jsonl(tarn.folder / f"{number}.jsonl", [{"id": number}])
    return tarn.start("ingest", "--from", source, *TABLE, *HUDI, **popen)


def ids_by_time(tarn):
    rows = open_hudi(folder(tarn)).select(["id", "_hoodie_commit_time"]).to_pylist()
    return [row["id"] for row in sorted(rows, key=lambda row: (row["_hoodie_commit_time"], row["id"]))]


@pytest.mark.parametrize(("layout", "is_overtaken"), [("cow", False), ("cow", True), ("mor", True)])
def test_rows_that_are_written_early_hold_nobody_up_and_bear_their_commit(tarn, layout, is_overtaken):
    flags = [*LAYOUTS[layout], *sets("hoodie.parquet.small.file.limit=0")]
    ingest = start_draft(tarn, *flags)
    before = [0, 3] if is_overtaken else [0]
    if is_overtaken:
        tarn.ingest([{"id": 3}], *TABLE, *flags)
    assert ids_by_time(tarn) == before
    ingest.communicate()
    assert ingest.returncode == 0 and ids_by_time(tarn) == [*before, *PIPED]
    rows = open_hudi(folder(tarn)).to_pylist()
    assert {row["_hoodie_file_name"] for row in rows} == {path.name for path in base_files(tarn)}
    assert all(row["_hoodie_file_name"].endswith(f"_{row['_hoodie_commit_time']}.parquet") for row in rows)
    assert len({row["_hoodie_record_key"] for row in rows}) == len(rows)
    assert not own(tarn, "drafts/*")


def test_the_drafts_of_a_killed_writer_are_orphans(tarn):
    ingest = start_draft(tarn, *HUDI)
    ingest.kill()
    ingest.wait()
    tarn.run("maintain", "db.t")
    [draft] = own(tarn, "drafts/*")
    os.utime(draft, (0, 0))
    tarn.run("maintain", "db.t")
    assert not draft.exists() and ids_by_time(tarn) == [0]


def test_writers_commit_in_the_order_in_which_they_came_and_pass_a_dead_one(tarn):
    tarn.ingest([{"id": 0}], *TABLE, *HUDI)
    waiters = []
    with locked(tarn):
        for number in range(1, 6):
            waiters.append(start_one(tarn, number))
            wait_until(lambda: len(own(tarn, "queue/0*")) == len(waiters), waiters[-1])
        waiters.pop(2).kill()
    assert [waiter.wait() for waiter in waiters] == [0] * 4
    assert ids_by_time(tarn) == [0, 1, 2, 4, 5] and not own(tarn, "queue/0*")


@pytest.mark.soak
def test_a_wait_that_runs_out_starts_the_pipeline_again(tarn):
    tarn.ingest([{"id": 0}], *TABLE, *HUDI)
    with locked(tarn):
        ingest = start_one(tarn, 1, stderr=subprocess.PIPE)
        assert b"lock for two minutes; going on" in ingest.stderr.readline()
    assert ingest.wait() == 0 and ids_by_time(tarn) == [0, 1]


def run_copies(tarn, copies, commits, *flags, kills=0):
    """Each copy has a file of its own, with one broken line. Returns the rows of all."""
    rows = [{"id": n, "part": f"p{n // copies % 2}"} for n in range(copies * commits * 4)]
    commands = []
    for copy in range(copies):
        source = write_jsonl(tarn.folder / f"{copy}.jsonl", [*rows[copy::copies], "{]"])
        commands.append(
            ["ingest", "--from", source, *TABLE, "--partition-by", "part", "--commit-messages", 4, *flags]
        )
    running = [tarn.start(*command) for command in commands]
    dice = random.Random(1)
    for _ in range(kills):
        time.sleep(dice.random() / 10)
        copy = dice.randrange(copies)
        running[copy].kill()
        running[copy].wait()
        running[copy] = tarn.start(*commands[copy])
    assert [process.wait() for process in running] == [0] * copies
    return rows


@pytest.mark.parametrize("layout", [soak("cow"), soak("mor"), "both"])
def test_eight_copies_append_compact_and_clean_through_kills(tarn, layout):
    rows = run_copies(tarn, 8, 6, *LAYOUTS[layout], *BRIEF, kills=6)
    assert by_id(hudi_rows(tarn.warehouse, "db.t")) == rows
    assert len(hudi_rows(tarn.warehouse, "tarn.rejected")) == 8
    assert len(actions(tarn)) < 8 * 6 / 2
    if layout == "both":
        assert by_id(pyiceberg_rows(tarn.warehouse, "db.t")) == rows


@pytest.mark.parametrize(("layout", "copies", "commits"), [("cow", 3, 3), soak("both", 8, 6)])
def test_copies_share_a_table_on_s3(tarn, s3, monkeypatch, layout, copies, commits):
    uri = f"{s3.root}/{uuid.uuid4().hex}"
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    rows = run_copies(tarn, copies, commits, *LAYOUTS[layout], "--warehouse", uri, *BRIEF, kills=commits)
    for engine in ["hudi", "iceberg"] if layout == "both" else ["hudi"]:
        assert by_id(s3.rows(uri, "db.t", engine, tarn.folder)) == rows
    assert len(s3.rows(uri, "tarn.rejected", "hudi", tarn.folder)) == copies


def test_a_copy_whose_state_is_cleaned_while_it_opens_the_table_starts_again(tarn, s3):
    uri, numbers = f"{s3.root}/{uuid.uuid4().hex}", iter(range(1, 9))

    def ingest(ids, environment):
        source = write_jsonl(tarn.folder / f"{uuid.uuid4().hex}.jsonl", [{"id": n} for n in ids])
        flags = [*TABLE, *HUDI, *BRIEF, "--warehouse", uri, "--commit-messages", 1]
        return tarn.run("ingest", "--from", source, *flags, env={**os.environ, **environment})

    def overtake(request):
        if request.method == "GET" and "/state-" in request.path and (ids := list(numbers)):
            ingest(ids, s3.environment)

    ingest([0], s3.environment)
    with s3.proxied(tarn.folder, overtake) as environment:
        assert "other writers have moved on" in ingest([9], environment).stderr
    assert by_id(s3.rows(uri, "db.t", "hudi", tarn.folder)) == [{"id": n} for n in range(10)]


@pytest.mark.soak
@pytest.mark.spark
def test_spark_reads_what_copies_wrote_whole_and_in_steps(tarn):
    rows = run_copies(tarn, 4, 5, *HUDI)
    middle = sorted(open_hudi(folder(tarn))["_hoodie_commit_time"].to_pylist())[len(rows) // 2]
    later = tarn.scan("db.t", "--since", middle)
    changes = f"hudi_table_changes('{folder(tarn)}', 'latest_state', '{int(middle) + 1}')"
    read = spark_sql(
        tarn.warehouse,
        f"create table t using hudi location '{folder(tarn)}'",
        "select id, part from t order by id",
        f"select id, part from {changes} order by id",
        engine="hudi",
    )
    assert later and read == [*rows, *by_id(later)]
