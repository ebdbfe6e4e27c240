"""Compaction and cleaning of Hudi tables, within an ingest and by tarn maintain, judged by hudi-rs."""

import json
import os
import random
import shutil
import signal
import subprocess
import time

import pyarrow.parquet as pq
import pytest

from readers import open_hudi
from support.engines import hudi_rows, pyiceberg_rows, unordered
from support.hudi import BUCKET, HUDI, actions, base_files, by_id, folder, log_files, sets
from support.hudi_samples import inherit
from support.messages import debezium_change
from support.program import write_jsonl

KEYED = ["--table", "db.t", "--key", "id"]
MOR = ["--mode", "mor", *HUDI]
UNPACKED = sets("hoodie.parquet.small.file.limit=0")
BRIEF = sets("hoodie.cleaner.commits.retained=1", "hoodie.keep.min.commits=2", "hoodie.keep.max.commits=3")
AT_ONCE = ["--keep-snapshots", 1, "--grace", "0s"]


def timeline(tarn):
    return folder(tarn) / ".hoodie"


def states(tarn):
    return list(timeline(tarn).glob("tarn/state-*"))


def contents(tarn):
    return {path: path.read_bytes() for path in tarn.warehouse.rglob("*") if path.is_file()}


def maintain(tarn, *flags):
    return json.loads(tarn.run("maintain", "db.t", "--json", *flags).stdout)


def age(paths, minutes):
    for path in paths:
        os.utime(path, (time.time() - minutes * 60,) * 2)


def changes(count, deleted_share, parts=1):
    """Messages, and the rows that they leave. A key keeps its partition."""
    rng, rows, messages = random.Random(1), {}, []
    for n in range(count):
        key = rng.randrange(50 + n // 10)
        row = {"id": key, "part": key % parts, "v": n}
        is_deleted = key in rows and rng.random() < deleted_share
        messages.append(debezium_change("d", row, None) if is_deleted else debezium_change("c", None, row))
        rows[key] = None if is_deleted else row
    return messages, by_id(filter(None, rows.values()))


@pytest.mark.parametrize(
    ("flags", "deleted_share"),
    [
        pytest.param([], 0, id="updates"),
        pytest.param(["--order-by", "v", "--partition-by", "part"], 0.3, id="deleted keys come back"),
        pytest.param(BUCKET, 0.3, id="buckets"),
    ],
)
def test_what_is_committed_during_a_compaction_is_carried_over(tarn, flags, deleted_share):
    messages, rows = changes(1400, deleted_share, parts=2)
    command = ["--decode", "debezium", "--key", "id", "--commit-messages", 20, *MOR, *flags]
    assert "warning" not in tarn.ingest(messages, *command).stderr
    assert by_id(hudi_rows(tarn.warehouse, "db.t")) == by_id(tarn.scan("db.t")) == rows
    landed = [json.loads(path.read_text()) for path in sorted(timeline(tarn).glob("*.replacecommit"))]
    assert {commit["operationType"] for commit in landed} == {"CLUSTER"}
    assert any(".log." in json.dumps(commit["partitionToWriteStats"]) for commit in landed)
    assert not any(timeline(tarn).glob("tarn/compacting/*"))
    # Spark finds a key's group by these, and would write to one that has been replaced.
    live = {name.partition("_")[0] for name in open_hudi(folder(tarn))["_hoodie_file_name"].to_pylist()}
    replaced = {name for c in landed for names in c["partitionToReplaceFileIds"].values() for name in names}
    assert not live & replaced and len(live) < 30
    # The stream as each compaction left it.
    versions = sorted(timeline(tarn).glob("*commit"))
    for at in [at for at, path in enumerate(versions) if path.suffix == ".replacecommit"][:6]:
        before, after = (tarn.scan("db.t", "--as-of", path.stem) for path in versions[at - 1 : at + 1])
        assert by_id(before) == by_id(after)


@pytest.mark.parametrize("flags", [HUDI, MOR, ["--format", "both"]], ids=["cow", "mor", "both"])
def test_appends_are_merged_in_tiers(tarn, flags):
    """To pack each commit's rows into one growing file would write each twenty times."""
    rng = random.Random(1)
    rows = [{"id": n, "pad": rng.randbytes(2000).hex()} for n in range(40 * 70)]
    tarn.ingest(rows, "--table", "db.t", "--commit-messages", 70, *flags)
    stored = open_hudi(folder(tarn))
    assert sorted(stored["id"].to_pylist()) == list(range(len(rows)))
    assert len(set(stored["_hoodie_file_name"].to_pylist())) < 15
    assert sum(pq.read_metadata(path).num_rows for path in base_files(tarn)) <= 3 * len(rows)
    if "both" in flags:
        assert by_id(pyiceberg_rows(tarn.warehouse, "db.t")) == rows


@pytest.mark.parametrize("flags", [HUDI, [*MOR, *sets("hoodie.compact.inline=true")]], ids=["cow", "mor"])
def test_keys_are_followed_through_a_group_that_many_commits_have_added_to(tarn, flags):
    rows = [{"id": n, "v": v} for v in range(2) for n in range(80)]
    tarn.ingest(rows, *KEYED, *flags, *BRIEF, "--commit-messages", 1)
    assert by_id(hudi_rows(tarn.warehouse, "db.t")) == rows[80:]


def test_a_time_that_another_writer_has_taken_is_passed_over(tarn):
    tarn.ingest([{"id": 1}], "--table", "db.t", *HUDI)
    [first] = timeline(tarn).glob("*.commit")
    first.with_stem("29990101000000000").write_text(first.read_text())
    theirs = timeline(tarn) / ".heartbeat" / "29990101000000001"
    theirs.touch()
    tarn.ingest([{"id": 2}], "--table", "db.t", *HUDI)
    assert max(timeline(tarn).glob("*.commit")).stem == "29990101000000002" and theirs.read_text() == ""


def test_a_large_group_keeps_its_small_logs(tarn):
    rng = random.Random(1)
    tarn.ingest([{"id": n, "pad": rng.randbytes(4000).hex()} for n in range(2500)], *KEYED, *MOR)
    tarn.ingest([{"id": n, "pad": ""} for n in range(15)], *KEYED, *MOR, "--commit-messages", 1)
    assert (len(base_files(tarn)), len(log_files(tarn))) == (1, 15)
    assert maintain(tarn, *AT_ONCE)["compaction"]["change_files_removed"] == 15
    assert [row["id"] for row in by_id(hudi_rows(tarn.warehouse, "db.t")) if not row["pad"]] == [*range(15)]
    assert len(tarn.scan("db.t", "--read-optimized", "--where", "pad = ''")) == 15


def test_compaction_can_be_left_to_maintain(tarn):
    flags = [*KEYED, *MOR, "--commit-messages", 1, *sets("hoodie.compact.inline=false")]
    tarn.ingest([{"id": 1, "v": v} for v in range(30)], *flags)
    assert set(actions(tarn)) == {"deltacommit"}
    maintain(tarn)
    assert actions(tarn)[-1] == "replacecommit"
    assert hudi_rows(tarn.warehouse, "db.t") == [{"id": 1, "v": 29}]


@pytest.mark.parametrize(
    "name",
    [
        "cow/v6_simplekeygen_nonhivestyle_overwritetable",
        "cow/v9_txns_simple_meta",
        "mor/v6_trips_8i1u",
        "mor/v6_trips_8i3d",
        "mor/v6_nonpartitioned_rollback",
        "mor/v8_trips_8i3u1d",
        "mor/v9_txns_simple_nometa",
    ],
)
def test_sparks_tables_are_maintained(tarn, shared_data, name):
    inherit(tarn, shared_data, name)
    rows, before = tarn.scan("db.t"), contents(tarn)
    theirs = hudi_rows(tarn.warehouse, "db.t")
    planned = maintain(tarn, "--dry-run", *AT_ONCE)
    assert contents(tarn) == before
    done = maintain(tarn, *AT_ONCE)
    assert done["rewritten"] == planned["rewritten"] and (done["rewritten"] or done["removed"])
    assert unordered(tarn.scan("db.t", "--read-optimized")) == unordered(rows)
    assert unordered(hudi_rows(tarn.warehouse, "db.t")) == unordered(theirs)
    assert not maintain(tarn, *AT_ONCE)["rewritten"]


def test_a_table_that_cannot_be_written_is_refused_by_name(tarn, shared_data):
    inherit(tarn, shared_data, "cow/v6_simplekeygen_hivestyle_no_metafields")
    before = contents(tarn)
    assert "hoodie.populate.meta.fields" in tarn.fails("maintain", "db.t")
    assert contents(tarn) == before


@pytest.mark.parametrize(
    ("settings", "minutes", "versions"),
    [
        pytest.param([], 50, 45, id="within the hour"),
        pytest.param([], 70, 11, id="after it"),
        pytest.param(["hoodie.cleaner.commits.retained=3"], 0, 4, id="by commits"),
        pytest.param(["hoodie.cleaner.policy=KEEP_LATEST_BY_HOURS"], 70, 45, id="within a day"),
        pytest.param(
            ["hoodie.cleaner.policy=KEEP_LATEST_BY_HOURS", "hoodie.cleaner.hours.retained=1"],
            70,
            2,
            id="after the table's hours",
        ),
    ],
)
def test_how_long_superseded_files_stay(tarn, settings, minutes, versions):
    flags = [*KEYED, *HUDI, "--commit-messages", 1, *sets(*settings)]
    tarn.ingest([{"id": 1, "v": v} for v in range(44)], *flags)
    age(timeline(tarn).glob("*.commit"), minutes)
    tarn.ingest([{"id": 1, "v": 44}], *flags)
    assert len(base_files(tarn)) == versions
    assert len(states(tarn)) == len(actions(tarn)) and (len(actions(tarn)) <= 30) == (versions < 45)
    assert hudi_rows(tarn.warehouse, "db.t") == [{"id": 1, "v": 44}]


def test_a_savepoint_keeps_its_files(tarn):
    tarn.ingest([{"id": 1, "v": v} for v in range(6)], *KEYED, *HUDI, "--commit-messages", 1)
    saved = sorted(timeline(tarn).glob("*.commit"))[2]
    saved.with_suffix(".savepoint").touch()
    planned = maintain(tarn, "--dry-run", *AT_ONCE)
    assert maintain(tarn, *AT_ONCE)["removed"] == planned["removed"] != []
    assert tarn.scan("db.t", "--as-of", saved.stem) == [{"id": 1, "v": 2}]


def test_an_ingest_that_is_behind_spares_the_files_of_its_mirror(tarn):
    """Spark is played by a run whose changes to the mirror are undone."""
    command = ["ingest", "--from", "-", *KEYED, "--format", "both", "--commit-messages", 1]
    ingest = tarn.start(*command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
    ingest.stdin.write(b'{"id": 1, "v": 0}\n')
    assert b"committed" in ingest.stderr.readline()
    mirror = folder(tarn) / "metadata"
    shutil.copytree(mirror, tarn.folder / "mirror")
    tarn.ingest([{"id": 1, "v": v} for v in range(1, 13)], *KEYED, *HUDI, "--commit-messages", 1)
    shutil.rmtree(mirror)
    (tarn.folder / "mirror").rename(mirror)
    age(timeline(tarn).glob("*.commit"), 70)
    ingest.communicate()
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"id": 1, "v": 0}]
    maintain(tarn, *AT_ONCE)
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"id": 1, "v": 12}]


def make_pending(tarn, commit, minutes_silent):
    """Turns a commit into a write that another engine began ten minutes ago. Returns what it had."""
    text, heartbeat = commit.read_text(), timeline(tarn) / ".heartbeat" / commit.stem
    commit.unlink()
    heartbeat.touch()
    age(timeline(tarn).glob(f"{commit.stem}.*"), 10)
    age([heartbeat], minutes_silent)
    return text


@pytest.mark.parametrize(("minutes_silent", "stays"), [(1, True), (3, False)])
def test_a_pending_write_stays_while_its_heart_beats(tarn, minutes_silent, stays):
    tarn.ingest([{"id": n} for n in range(3)], "--table", "db.t", "--commit-messages", 1, *HUDI, *UNPACKED)
    commit = sorted(timeline(tarn).glob("*.commit"))[1]
    make_pending(tarn, commit, minutes_silent)
    [file] = [path for path in base_files(tarn) if commit.stem in path.name]
    report = maintain(tarn, *AT_ONCE)
    assert str(file) in [item["path"] for item in report["kept" if stays else "removed"]]
    assert file.exists() == any(timeline(tarn).glob(f"{commit.stem}.*")) == stays


def test_a_write_that_completes_after_a_later_one_is_seen(tarn):
    flags = [*KEYED, *HUDI, *UNPACKED, "--commit-messages", 1]
    tarn.ingest([{"id": n, "v": 0} for n in range(3)], *flags)
    commit = sorted(timeline(tarn).glob("*.commit"))[1]
    text = make_pending(tarn, commit, 0)
    ingest = tarn.start(
        "ingest", "--from", "-", *flags, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    )
    ingest.stdin.write(b'{"id": 0, "v": 1}\n')
    assert b"committed" in ingest.stderr.readline()
    commit.write_text(text)
    ingest.communicate(b'{"id": 1, "v": 1}\n')
    assert [row["v"] for row in by_id(hudi_rows(tarn.warehouse, "db.t"))] == [1, 1, 0]


@pytest.mark.parametrize("is_maintained", [False, True], ids=["at once", "after a cleaning"])
def test_a_write_that_its_early_time_hides_is_brought_out(tarn, is_maintained):
    """Hudi 0.15 may build on a commit that is later than its own, and readers then take that one's file."""
    command = ["ingest", "--from", "-", *KEYED, *HUDI]
    for key, v in ((1, 0), (2, 0), (1, 1)):
        tarn.run(*command, stdin=json.dumps({"id": key, "v": v}) + "\n")
    first, _, last = sorted(timeline(tarn).glob("*.commit"))
    early = str(int(first.stem) + 1)
    last.write_text(last.read_text().replace(last.stem, early))
    for path in list(folder(tarn).rglob(f"*{last.stem}*")):
        path.rename(path.with_name(path.name.replace(last.stem, early)))
    assert [row["v"] for row in hudi_rows(tarn.warehouse, "db.t")] == [0, 0]
    if is_maintained:
        later = json.loads(first.read_text()) | {"partitionToWriteStats": {}}
        last.write_text(json.dumps(later))
        maintain(tarn, *AT_ONCE)
    tarn.run(*command, stdin='{"id": 3, "v": 0}\n')
    assert [row["v"] for row in by_id(hudi_rows(tarn.warehouse, "db.t"))] == [1, 0, 0]


def test_a_commit_waits_for_sparks_lock_and_follows_what_it_committed(tarn):
    """Spark's commit is played by one that is given a time after that of the waiting write."""
    flags = [*KEYED, *HUDI, "--commit-messages", 1]
    tarn.ingest([{"id": 1, "v": 0}], *flags)
    [first], [file] = timeline(tarn).glob("*.commit"), base_files(tarn)
    lock, later = timeline(tarn) / "lock", "29990101000000000"
    lock.write_text("{}")
    ingest = tarn.start("ingest", "--from", "-", *flags, stdin=subprocess.PIPE, bufsize=0)
    ingest.stdin.write(b'{"id": 1, "v": 1}\n')
    while len(base_files(tarn)) < 2:
        assert ingest.poll() is None
        time.sleep(0.01)
    file.with_name(file.name.replace(first.stem, later)).write_bytes(file.read_bytes())
    first.with_stem(later).write_text(first.read_text().replace(first.stem, later))
    assert len(actions(tarn)) == 2
    lock.unlink()
    ingest.communicate()
    [row] = open_hudi(folder(tarn)).to_pylist()
    assert row["v"] == 1 and row["_hoodie_commit_time"] > later
    assert len(base_files(tarn)) == len(list(timeline(tarn).glob("*.inflight"))) + 1 == 3
    assert not lock.exists() and not any(timeline(tarn).glob(".heartbeat/*"))


def test_the_history_of_version_8_is_merged(tarn, shared_data):
    inherit(tarn, shared_data, "mor/v8_trips_8i3u1d")
    rows = hudi_rows(tarn.warehouse, "db.t")
    sent = [rows[n % len(rows)] | {"fare": n + 0.5} for n in range(60)]
    tarn.ingest(sent, "--table", "db.t", "--key", "uuid", "--commit-messages", 1, *HUDI, *BRIEF)
    assert unordered(hudi_rows(tarn.warehouse, "db.t")) == unordered(sent[-len(rows) :])
    history = timeline(tarn) / "timeline" / "history"
    manifest = json.loads((history / f"manifest_{(history / '_version_').read_text()}").read_text())
    listed = [history / file["fileName"] for file in manifest["files"]]
    archived = [action for path in listed for action in pq.read_table(path)["action"].to_pylist()]
    assert (archived + actions(tarn)).count("deltacommit") > len(sent)
    assert len(listed) < 15 and len(list(history.glob("*.parquet"))) <= len(listed) + 10
    assert len(states(tarn)) <= len(actions(tarn))


def pending(hoodie, action):
    names = set(os.listdir(hoodie))
    return {name.removesuffix(".inflight") for name in names if name.endswith(f".{action}.inflight")} - names


# Each gives the files that show it.
MOMENTS = {
    "a compaction runs": lambda hoodie: set(hoodie.glob("tarn/compacting/*")),
    "it lands": lambda hoodie: pending(hoodie, "replacecommit"),
    "files are cleaned": lambda hoodie: pending(hoodie, "clean"),
}


@pytest.mark.parametrize("flags", [MOR, ["--format", "both"]], ids=["mor", "both"])
def test_sigkill_during_upkeep(tarn, flags):
    """Copy-on-write has small groups to merge only if commits add rows that are not tiny, and update none."""
    rng = random.Random(1)
    messages, rows = changes(4000, 0.1)
    if "both" in flags:
        rows = [{"id": n, "pad": rng.randbytes(7000).hex()} for n in range(2000)]
        messages = [debezium_change("c", None, row) for row in rows]
    command = ["ingest", "--from", write_jsonl(tarn.folder / "in", messages), "--decode", "debezium"]
    command += ["--key", "id", "--commit-messages", 20, *flags, *BRIEF]
    tarn.ingest(messages[:20], *command[3:])
    kills = 0
    for has_come in list(MOMENTS.values()) * 2:
        ingest = tarn.start(*command, stderr=subprocess.DEVNULL)
        before = has_come(timeline(tarn))
        while ingest.poll() is None and not has_come(timeline(tarn)) - before:
            time.sleep(0.0001)
        ingest.kill()
        kills += ingest.wait() == -signal.SIGKILL
        stored = open_hudi(folder(tarn))["id"].to_pylist()
        assert len(stored) == len(set(stored))
    assert kills > 0
    tarn.run(*command)
    assert by_id(hudi_rows(tarn.warehouse, "db.t")) == rows
    if "both" in flags:
        assert by_id(pyiceberg_rows(tarn.warehouse, "db.t")) == rows

    age(timeline(tarn).rglob("*"), 61)
    maintain(tarn)
    assert not [
        path
        for inner in ("tarn/compacting", ".temp", ".heartbeat")
        for path in timeline(tarn).glob(f"{inner}/*")
    ]
