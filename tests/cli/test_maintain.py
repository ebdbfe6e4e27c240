"""tarn maintain, and the cleaning in an ingest, judged by PyIceberg, DuckDB and the file system."""

import hashlib
import json
import shutil
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import (
    DataFile,
    ManifestEntry,
    ManifestEntryStatus,
    write_manifest,
    write_manifest_list,
)
from pyiceberg.typedef import Record

from readers import open_iceberg
from support.engines import hudi_rows, pyiceberg_rows, unordered
from support.history import (
    AFTER_LATE_UPDATES,
    DAY_SECONDS,
    DELETES,
    LATE_FLAGS,
    LATE_UPDATES,
    age_files,
    edit_metadata,
    ids_by_snapshot,
    maintain,
    named_files,
    stored_files,
)
from support.program import write_jsonl
from support.statements import assert_all_read, load, sql

AT_ONCE = ("--keep-snapshots", 1, "--grace", "0s")
NO_UPKEEP = ("--set", "tarn.upkeep=false")


def make(tarn, commits=6, *flags, name="db.t"):
    """Commit n adds the id n, and replaces the row with the id 0."""
    rows = [{"id": key, "v": n} for n in range(1, commits + 1) for key in (0, n)]
    load(tarn, name, rows, "--key", "id", "--commit-messages", 2, *NO_UPKEEP, *flags)
    return tarn.warehouse.joinpath(*name.split("."))


def final_rows(commits=6):
    return [{"id": n, "v": n or commits} for n in range(commits + 1)]


def sequences(folder):
    return sorted(snapshot.sequence_number for snapshot in open_iceberg(folder).snapshots())


def fingerprint(folder):
    return {path: path.is_file() and hashlib.sha1(path.read_bytes()).digest() for path in folder.rglob("*")}


def paths(files):
    return {Path(file["path"]) for file in files}


def plant(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("left behind")
    return path


@pytest.mark.parametrize(
    "flags",
    [[], ["--set", "format-version=3"], ["--mode", "cow", "--partition-by", "bucket(2,id)"]],
    ids=["mor", "vectors", "cow"],
)
def test_all_steps_leave_the_rows_and_only_the_named_files(tarn, flags):
    folder = make(tarn, 6, *flags)
    plant(folder / "data/orphan.parquet")
    age_files(folder, 4)
    report = maintain(tarn, "db.t", *AT_ONCE)
    assert len(report["expired_snapshots"]) >= 5 and report["kept"] == []
    assert stored_files(folder) == named_files(folder)
    assert len(sequences(folder)) == len(list(folder.glob("_tarn/*"))) == 1
    assert_all_read(tarn, "db.t", final_rows())
    assert tarn.run("maintain", folder).stdout == "nothing to do for db.t\n"


@pytest.mark.parametrize("flags", [[], ["--mode", "mor"], ["--format", "both"]], ids=["cow", "mor", "both"])
def test_a_hudi_table_is_maintained_by_its_path(tarn, flags):
    rows = [{"id": key, "v": n} for n in range(1, 7) for key in (0, n)]
    load(tarn, "db.t", rows, "--key", "id", "--commit-messages", 2, "--format", "hudi", *flags)
    folder = tarn.warehouse / "db/t"
    before = fingerprint(tarn.warehouse)
    maintain(tarn, folder, *AT_ONCE, "--dry-run")
    assert fingerprint(tarn.warehouse) == before
    assert maintain(tarn, folder, *AT_ONCE)["rewritten" if "mor" in flags else "removed"]
    assert unordered(hudi_rows(tarn.warehouse, "db.t")) == unordered(final_rows())
    if "both" in flags:
        assert list(ids_by_snapshot(folder).values())[-1] == list(range(7))


def test_a_dry_run_changes_nothing_and_lists_what_then_goes(tarn):
    folder = make(tarn, 6, "--mode", "cow")
    orphan = plant(folder / "metadata/lost-m0.avro")
    age_files(folder, 4)
    (folder / "metadata/version-hint.text").write_text("5")
    before = fingerprint(tarn.warehouse)
    flags = ["--only", "expire,orphans", *AT_ONCE]
    foreseen = maintain(tarn, "db.t", *flags, "--dry-run")
    text = tarn.run("maintain", "db.t", *AT_ONCE, "--dry-run").stdout
    assert fingerprint(tarn.warehouse) == before
    assert f"would remove {orphan}\n" in text and "would expire 5 snapshots\n" in text
    assert "would rewrite" in text

    done = maintain(tarn, "db.t", *flags)
    assert paths(done["removed"]) == paths(foreseen["removed"]) == {p for p in before if not p.exists()}
    assert done["expired_snapshots"] == foreseen["expired_snapshots"]


def with_properties(**settings):
    names = {"count": "min-snapshots-to-keep", "age": "max-snapshot-age-ms", "ref_age": "max-ref-age-ms"}
    return {f"history.expire.{names[key]}": str(int(value)) for key, value in settings.items()}


DAY_MS = DAY_SECONDS * 1000
NOT_OURS = {"tarn.state": None}


# Snapshot n is 6 - n days old, and an hour more. A ref is its snapshot's number, its type and its settings.
@pytest.mark.parametrize(
    ("properties", "refs", "flags", "kept", "kept_refs"),
    [
        pytest.param({}, {}, [], [1, 2, 3, 4, 5, 6], [], id="ours keeps 200"),
        pytest.param(NOT_OURS, {}, [], [2, 3, 4, 5, 6], [], id="another's keeps five days"),
        pytest.param(with_properties(count=2), {}, [], [5, 6], [], id="a count"),
        pytest.param(with_properties(age=2.5 * DAY_MS), {}, [], [4, 5, 6], [], id="an age"),
        pytest.param(with_properties(age=1, count=4), {}, [], [3, 4, 5, 6], [], id="both"),
        pytest.param(NOT_OURS | with_properties(count=2), {}, [], [2, 3, 4, 5, 6], [], id="another's count"),
        pytest.param(with_properties(count=4), {}, ["--keep-snapshots", 2], [5, 6], [], id="a flag wins"),
        pytest.param({}, {}, ["--keep-age", "36h"], [5, 6], [], id="the flag for age"),
        pytest.param({"gc.enabled": "false"}, {}, AT_ONCE, [1, 2, 3, 4, 5, 6], [], id="gc is off"),
        pytest.param({}, {"a": (2, "tag", {})}, AT_ONCE, [2, 6], ["a"], id="a tag"),
        pytest.param(
            {},
            {"a": (2, "tag", {"max-ref-age-ms": DAY_MS}), "b": (3, "tag", {"max-ref-age-ms": 4 * DAY_MS})},
            AT_ONCE,
            [3, 6],
            ["b"],
            id="tags with ages",
        ),
        pytest.param(
            with_properties(ref_age=2 * DAY_MS),
            {"a": (2, "branch", {})},
            AT_ONCE,
            [6],
            [],
            id="the table's ref age",
        ),
        pytest.param(
            {},
            {"a": (3, "branch", {"min-snapshots-to-keep": 2})},
            AT_ONCE,
            [2, 3, 6],
            ["a"],
            id="a branch's count",
        ),
        pytest.param(
            {},
            {"main": (6, "branch", {"max-snapshot-age-ms": 2 * DAY_MS})},
            [],
            [5, 6],
            [],
            id="main's own age",
        ),
    ],
)
def test_retention(tarn, properties, refs, flags, kept, kept_refs):
    folder = make(tarn, 6, "--mode", "cow")

    def edit(metadata):
        for n, (snapshot, logged) in enumerate(
            zip(metadata["snapshots"], metadata["snapshot-log"], strict=True)
        ):
            logged["timestamp-ms"] = snapshot["timestamp-ms"] = (
                snapshot["timestamp-ms"] - (5 - n) * DAY_MS - 3600_000
            )
        metadata["properties"] = {k: v for k, v in (metadata["properties"] | properties).items() if v}
        for name, (n, kind, settings) in refs.items():
            metadata["refs"][name] = {
                "snapshot-id": metadata["snapshots"][n - 1]["snapshot-id"],
                "type": kind,
            }
            metadata["refs"][name] |= settings

    edit_metadata(folder, edit)
    maintain(tarn, "db.t", "--only", "expire", "--grace", "0s", *flags)
    table = open_iceberg(folder)
    assert sequences(folder) == kept
    assert sorted(table.refs()) == [*kept_refs, "main"]
    assert list(ids_by_snapshot(folder).values()) == [list(range(n + 1)) for n in kept]
    assert stored_files(folder) == named_files(folder)
    assert all(table.snapshot_by_id(entry.snapshot_id) for entry in table.history())


def test_statistics_go_with_their_snapshot_and_data_files_wait(tarn):
    folder = make(tarn, 3, "--mode", "cow")
    files = [plant(folder / f"metadata/{n}.stats") for n in range(3)]

    def edit(metadata):
        sizes = {"file-size-in-bytes": 11, "file-footer-size-in-bytes": 1, "blob-metadata": []}
        metadata["statistics"] = [
            {"snapshot-id": snapshot["snapshot-id"], "statistics-path": f"file:{file}", **sizes}
            for snapshot, file in zip(metadata["snapshots"], files, strict=True)
        ]

    edit_metadata(folder, edit)
    age_files(folder, 4)
    data = set(folder.glob("data/*"))
    report = maintain(tarn, "db.t", "--only", "expire,orphans", "--keep-snapshots", 1)
    assert [file.exists() for file in files] == [False, False, True]
    assert len(open_iceberg(folder).metadata.statistics) == 1
    assert set(folder.glob("data/*")) == data
    assert (
        {path.name for path in paths(report["kept"])} == stored_files(folder) - named_files(folder) != set()
    )


def test_only_old_orphans_of_the_table_itself_go(tarn):
    folder = make(tarn, 2)
    elsewhere = plant(tarn.folder / "elsewhere/file.parquet")
    (folder / "data/linked").symlink_to(elsewhere.parent)
    old = [
        plant(folder / name)
        for name in (
            "data/a.parquet",
            "data/_p=1/b.parquet",
            "metadata/snap-1-x.avro",
            "metadata/0b9d2c1e-7c55-4a55-9d0e-3f1d3a6f0c11.metadata.json",
            "metadata/.v9.metadata.json.1234.tmp",
            "_tarn/.state-1.json.1234.tmp",
        )
    ]
    checksum = plant(folder / "data/.a.parquet.crc")
    spared = {
        plant(folder / "data/notes.txt"): "no kind",
        plant(folder / "metadata/v1.copy.metadata.json"): "no kind",
        plant(folder / "data/inner/data/c.parquet").parents[1]: "another table",
        plant(folder / "data/hudi/.hoodie/hoodie.properties").parents[1]: "another table",
        folder / "data/linked": "link",
    }
    plant(folder / "data/inner/metadata/v1.metadata.json")
    plant(folder / "backup/d.parquet")
    age_files(tarn.folder, 2)
    spared[plant(folder / "data/young.parquet")] = "about to commit"
    age_files(tarn.folder, 2)
    before = fingerprint(tarn.folder)

    report = maintain(tarn, "db.t", "--only", "orphans")
    assert paths(report["removed"]) == set(old)
    assert {path for path in before if not path.exists()} == {*old, checksum}
    reasons = {Path(file["path"]): file["reason"] for file in report["kept"]}
    assert reasons.keys() == spared.keys() and all(spared[path] in reasons[path] for path in spared)


@pytest.mark.parametrize(
    "spelling",
    [
        "file:{folder}/data/a b.parquet",
        "file://{folder}/data/a b.parquet",
        "{folder}//data/./x/../a b.parquet",
        "file:{folder}/data/a%20b.parquet",
        "{links}/table/data/a b.parquet",
        "{links}/other-name.parquet",
        "s3a://bucket/db/t/data/a b.parquet",
    ],
)
def test_a_file_that_is_named_in_any_spelling_stays(tarn, spelling):
    folder, links = make(tarn, 1), tarn.folder / "links"
    named, orphan = plant(folder / "data/a b.parquet"), plant(folder / "data/c.parquet")
    links.mkdir()
    (links / "table").symlink_to(folder)
    (links / "step").symlink_to(named)
    (links / "other-name.parquet").symlink_to("step")
    add_entry(folder, spelling.format(folder=folder, links=links))
    age_files(folder, 4)
    assert paths(maintain(tarn, "db.t", "--only", "orphans")["removed"]) == {orphan}


def add_entry(folder, path):
    """Commits a snapshot that names the file too, as an import does."""
    table = open_iceberg(folder)
    parent = table.current_snapshot()
    sequence, listed = parent.sequence_number + 1, str(folder / "metadata/snap-7.avro")
    file = DataFile.from_args(
        content=0,
        file_path=path,
        file_format="PARQUET",
        partition=Record(),
        record_count=1,
        file_size_in_bytes=11,
    )
    output = table.io.new_output(str(folder / "metadata/imported-m0.avro"))
    with write_manifest(2, table.spec(), table.schema(), output, 7, "null") as manifest:
        manifest.add(ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, snapshot_id=7, data_file=file))
    with write_manifest_list(
        2, table.io.new_output(listed), 7, parent.snapshot_id, sequence, "null"
    ) as writer:
        writer.add_manifests([manifest.to_manifest_file(), *parent.manifests(table.io)])

    def edit(metadata):
        ours = {"snapshot-id": 7, "parent-snapshot-id": parent.snapshot_id, "sequence-number": sequence}
        metadata["snapshots"].append(metadata["snapshots"][-1] | ours | {"manifest-list": listed})
        metadata["snapshots"][-1]["summary"] = {"operation": "append"}
        metadata["refs"]["main"]["snapshot-id"] = metadata["current-snapshot-id"] = 7
        metadata["last-sequence-number"] = sequence

    edit_metadata(folder, edit)


def test_a_tag_keeps_its_files_though_a_later_writers_clock_was_behind(tarn):
    def tag_two_and_backdate_the_third(metadata):
        first, second, third, _ = metadata["snapshots"]
        third["timestamp-ms"] = second["timestamp-ms"] - 1
        for name, snapshot in (("first", first), ("second", second)):
            metadata["refs"][name] = {"type": "tag", "snapshot-id": snapshot["snapshot-id"]}

    inserts = "".join(f"insert into db.t values ({n});" for n in (1, 2, 3))
    sql(tarn, f"create database db; create table db.t (id int) using iceberg; {inserts}")
    sql(tarn, "insert overwrite db.t values (4)")
    edit_metadata(tarn.warehouse / "db/t", tag_two_and_backdate_the_third)
    maintain(tarn, "db.t", "--only", "expire", *AT_ONCE)
    assert list(ids_by_snapshot(tarn.warehouse / "db/t").values()) == [[1], [1, 2], [4]]


def test_an_imported_file_outlives_its_snapshots(tarn):
    folder, imported = make(tarn, 1), tarn.folder / "imported.parquet"
    pq.write_table(pa.table({"id": [9], "v": [9]}), imported)
    add_entry(folder, str(imported))
    sql(tarn, "truncate table db.t")
    assert paths(maintain(tarn, "db.t", *AT_ONCE)["kept"]) == {imported}
    assert imported.exists() and not list(folder.glob("data/*"))


@pytest.mark.parametrize("data", ["inside", "linked", "write.data.path"])
def test_cleaning_a_copy_leaves_the_original_whole(tarn, data):
    shared = tarn.folder / "shared"
    if data == "linked":
        shared.mkdir()
        (tarn.warehouse / "db/t").mkdir(parents=True)
        (tarn.warehouse / "db/t/data").symlink_to(shared)
    folder = make(tarn, 3, "--mode", "cow", *["--set", f"{data}={shared}"] * (data == "write.data.path"))
    copy = shutil.copytree(folder, tarn.folder / "copies/t", symlinks=True)
    age_files(tarn.folder, 4)
    before = ids_by_snapshot(folder)
    report = maintain(tarn, copy, *AT_ONCE)
    assert ids_by_snapshot(folder) == before
    assert unordered(tarn.scan(copy)) == unordered(final_rows(3))
    assert any(file["kind"] == "data" for file in report["removed"]) == (data == "inside")


def test_a_renamed_table_is_cleaned_in_its_new_folder(tarn):
    make(tarn, 4, "--mode", "cow")
    maintain(tarn, "db.t", "--only", "expire", "--keep-snapshots", 3)
    sql(tarn, "alter table db.t rename to db.u")
    maintain(tarn, "db.u", *AT_ONCE)
    assert stored_files(tarn.warehouse / "db/u") == named_files(tarn.warehouse / "db/u")
    assert_all_read(tarn, "db.u", final_rows(4))


@pytest.mark.parametrize("shared", ["shared", "warehouse/db/t/data"])
def test_tables_that_share_a_data_folder_keep_each_others_files(tarn, shared):
    for name in ("db.t", "other.u"):
        make(tarn, 3, "--mode", "cow", "--set", f"write.data.path={tarn.folder / shared}", name=name)
    age_files(tarn.folder, 4)
    before = ids_by_snapshot(tarn.warehouse / "other/u")
    report = maintain(tarn, "db.t", *AT_ONCE)
    assert any(file["kind"] == "data" for file in report["removed"]) and report["kept"]
    assert ids_by_snapshot(tarn.warehouse / "other/u") == before
    assert_all_read(tarn, "db.t", final_rows(3))


@pytest.mark.parametrize("version", ["00002", "100000"])
def test_no_orphan_goes_from_a_table_that_another_catalog_has_taken_over(tarn, version):
    folder = make(tarn, 1)
    plant(folder / f"metadata/{version}-1234.metadata.json")
    theirs = plant(folder / "data/theirs.parquet")
    age_files(folder, 4)
    report = maintain(tarn, "db.t")
    assert report["removed"] == [] and theirs in paths(report["kept"])


def test_metadata_with_no_number_is_no_orphan(tarn):
    folder = make(tarn, 1)
    copy = plant(folder / "metadata/v.metadata.json")
    age_files(folder, 4)
    assert copy in paths(maintain(tarn, "db.t")["kept"])


def test_a_long_commit_interval_lengthens_the_age_of_orphans(tarn):
    folder = make(tarn, 1, "--commit-interval", "7d")
    staged = plant(folder / "data/staged.parquet")
    age_files(folder, 9)
    assert paths(maintain(tarn, "db.t")["kept"]) == {staged}
    age_files(folder, 2)
    assert staged in paths(maintain(tarn, "db.t")["removed"])


def test_nothing_goes_while_a_retained_snapshot_cannot_be_read(tarn):
    folder = make(tarn, 3, "--mode", "cow")
    plant(folder / "data/orphan.parquet")
    Path(open_iceberg(folder).snapshots()[0].manifest_list).write_bytes(b"damaged")
    age_files(folder, 4)
    before = fingerprint(folder)
    error = tarn.fails("maintain", "db.t", "--only", "orphans")
    assert "cannot tell which files the table names" in error and "snap-" in error
    assert fingerprint(folder) == before


@pytest.mark.parametrize("kind", ["iceberg", "hudi"])
def test_positions_and_remembered_deletes_survive(tarn, kind):
    flags = [*LATE_FLAGS, "--format", kind]
    tarn.ingest(DELETES, *flags)
    own = next(tarn.warehouse.glob("db/t/**/state-*")).parent
    before = len(list(own.glob("deletes-*")))
    age_files(own, 4)
    maintain(tarn, "db.t", *AT_ONCE)
    if kind == "iceberg":
        (state,) = own.glob("state-*")
        listed = {file["name"] for file in json.loads(state.read_text())["deletes"]["files"]}
        assert {path.name for path in own.glob("deletes-*")} == listed and len(listed) < before
    done = tarn.ingest([*DELETES, *LATE_UPDATES], *flags)
    assert "25 repeated from an earlier run" in done.stderr
    rows = (hudi_rows if kind == "hudi" else pyiceberg_rows)(tarn.warehouse, "db.t")
    assert unordered(rows) == unordered(AFTER_LATE_UPDATES)


def test_an_ingest_cleans_by_itself(tarn):
    keep = ["--set", "history.expire.min-snapshots-to-keep=3", "--set", "tarn.upkeep=true"]
    folder = make(tarn, 2)
    orphans = [plant(folder / "data/orphan.parquet"), plant(tarn.warehouse / "_tarn/tables/.x.json.1234.tmp")]
    age_files(tarn.warehouse, 4)
    make(tarn, 12, *keep)
    assert not any(orphan.exists() for orphan in orphans)
    assert len(ids_by_snapshot(folder)) == 3
    # Of two states from one tick of the clock, it is not yet known which came first.
    assert len(list(folder.glob("_tarn/state-*"))) <= 5
    assert {path.name for path in folder.glob("metadata/*.avro")} < named_files(folder)
    assert_all_read(tarn, "db.t", final_rows(12))


@pytest.mark.parametrize(
    ("setting", "kept"),
    [
        ("gc.enabled=false", 4),
        ("tarn.upkeep=false", 4),
        ("history.expire.min-snapshots-to-keep=9", 4),
        ("history.expire.min-snapshots-to-keep=2", 2),
    ],
)
def test_a_run_with_nothing_to_commit_does_not_expire_what_its_flags_keep(tarn, setting, kept):
    rows, flags = [{"id": n} for n in range(4)], ["--table", "db.t", "--commit-messages", 1]
    tarn.ingest(rows, *flags)
    sql(tarn, "ALTER TABLE db.t SET TBLPROPERTIES ('history.expire.min-snapshots-to-keep'='2')")
    tarn.ingest(rows, *flags, "--set", setting)
    assert len(sequences(tarn.warehouse / "db/t")) == kept


def switch_upkeep_off(tarn):
    sql(tarn, "ALTER TABLE db.t SET TBLPROPERTIES ('tarn.upkeep'='false')")


def create_again(tarn):
    sql(tarn, "DROP TABLE db.t; CREATE TABLE db.t (id bigint)")


@pytest.mark.parametrize(
    ("change", "kept"), [(switch_upkeep_off, 4), (create_again, 3)], ids=["upkeep is off", "another table"]
)
def test_an_idle_ingest_cleans_only_while_it_may(tarn, change, kept):
    with idle_ingest(tarn):
        change(tarn)
        sql(tarn, "ALTER TABLE db.t SET TBLPROPERTIES ('history.expire.max-snapshot-age-ms'='0')")
        sql(tarn, "INSERT INTO db.t VALUES (1);" * 3)
    assert len(sequences(tarn.warehouse / "db/t")) == kept


def test_a_commit_keeps_the_retention_that_main_was_given_meanwhile(tarn):
    with idle_ingest(tarn, "--set", "history.expire.min-snapshots-to-keep=2") as pipe:
        edit_metadata(
            tarn.warehouse / "db/t", lambda m: m["refs"]["main"].update({"min-snapshots-to-keep": 9})
        )
        pipe.write(b'{"id": 1}\n' * 3)
    assert sequences(tarn.warehouse / "db/t") == [1, 2, 3, 4]


@contextmanager
def idle_ingest(tarn, *flags):
    """The input of an ingest into db.t that has made one commit. It ends with the block."""
    flags = ["--from", "-", "--table", "db.t", "--commit-messages", 1, *flags]
    ingest = tarn.start("ingest", *flags, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
    ingest.stdin.write(b'{"id": 0}\n')
    assert ingest.stderr.readline().startswith(b"committed")
    yield ingest.stdin
    _, messages = ingest.communicate()
    assert ingest.returncode == 0 and b"warning" not in messages, messages


def test_the_dead_letters_are_not_held_to_five_days_of_snapshots(tarn):
    tarn.ingest([{"id": 1}, "x", "y", "z"], "--table", "db.t", "--commit-messages", 1)
    folder = tarn.warehouse / "tarn/rejected"
    edit_metadata(folder, lambda metadata: metadata["properties"].update(with_properties(count=2)))
    maintain(tarn, "tarn.rejected", "--only", "expire")
    assert sequences(folder) == [2, 3]


def test_an_ingest_keeps_200_snapshots_and_a_daily_tag(tarn):
    load(tarn, "db.t", [{"id": n} for n in range(230)], "--commit-messages", 1)
    folder = tarn.warehouse / "db/t"
    table = open_iceberg(folder)
    tags = {name: ref for name, ref in table.refs().items() if name != "main"}
    first = table.snapshots()[0]
    day = datetime.fromtimestamp(first.timestamp_ms / 1000, UTC).date()
    assert len(table.snapshots()) == 200 + len(tags) and len(table.history()) == 200
    tag = tags[f"tarn-daily-{day}"]
    assert (tag.snapshot_id, tag.max_ref_age_ms) == (first.snapshot_id, 7 * DAY_MS)
    assert ids_by_snapshot(folder, step=100)[tag.snapshot_id] == [0]
    assert len(list(folder.glob("metadata/snap-*"))) == len(table.snapshots())
    assert len(list(folder.glob("metadata/*.json"))) == 101


@pytest.mark.parametrize("mode", ["mor", "cow"])
def test_maintain_beside_an_ingest_and_killed_at_times(tarn, mode):
    messages = [{"id": n * 7 % 50, "v": n} for n in range(600)]
    source = write_jsonl(tarn.folder / "input.jsonl", messages)
    flags = ["--table", "db.t", "--key", "id", "--commit-messages", 10, "--mode", mode]
    ingest = tarn.start("ingest", "--from", source, *flags, stderr=subprocess.PIPE)
    for n, line in enumerate(ingest.stderr):
        assert line.startswith((b"committed", b"read")), line
        if n % 6 == 0:
            victim = tarn.start("maintain", "db.t", "--keep-snapshots", 2, stdout=subprocess.DEVNULL)
        elif n % 6 == 1 + n // 6 % 4:
            victim.kill()
        elif n % 6 == 5:
            maintain(tarn, "db.t", "--keep-snapshots", 2)
    assert ingest.wait() == 0
    victim.wait()
    folder = tarn.warehouse / "db/t"
    age_files(folder, 4)
    maintain(tarn, "db.t", *AT_ONCE)
    assert stored_files(folder) == named_files(folder)
    assert_all_read(tarn, "db.t", messages[-50:])


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["db.none"], 1, "there is no table db.none"),
        (["./nowhere"], 1, "holds neither metadata/vN.metadata.json nor .hoodie"),
        (["warehouse/db/t/metadata/v1.metadata.json"], 1, "tarn needs its folder"),
        ([], 2, "TABLE"),
        (["db.t", "--orphan-age", "5m"], 2, "the least is 1d"),
        (["db.t", "--only", "vacuum"], 2, "compact, expire or orphans"),
        (["db.t", "--keep-snapshots", "0"], 2, "--keep-snapshots"),
        (["db.t", "--grace", "soon"], 2, "a duration"),
    ],
)
def test_a_mistake_is_named(tarn, words, status, cause):
    make(tarn, 1)
    assert cause in tarn.fails("maintain", *words, status=status)
