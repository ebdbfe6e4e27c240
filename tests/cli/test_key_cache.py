"""A key index that has outgrown its memory lives in --cache-dir, and nothing there can make a row wrong."""

import json
import os
import resource
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from readers import open_iceberg, read_columns, table_folder
from support.program import write_jsonl

# The keys are long, so that few of them outgrow the 16 MiB.
KEYS, PADDING, PARTS = 4400, "k" * 4000, 4
KINDS = {
    "iceberg-mor": ["--mode", "mor"],
    "iceberg-cow": ["--mode", "cow"],
    "hudi-cow": ["--format", "hudi", "--mode", "cow"],
    "hudi-mor": ["--format", "hudi", "--mode", "mor"],
}


class Table:
    """db.t, and the value that each of its rows should have."""

    def __init__(self, tarn, *flags, name="db.t"):
        self.tarn, self.name, self.wanted, self.round = tarn, name, {}, 0
        self.flags = ["--table", name, "--partition-by", "part", "--memory", "64M", *flags]
        self.flags += ["--set", "tarn.upkeep=false", "--set", "hoodie.parquet.small.file.limit=0"]
        self.key, self.cache = "name", tarn.folder / "cache"
        self.folder = table_folder(tarn.warehouse, name)

    def rows(self, numbers):
        self.round += 1
        self.wanted |= dict.fromkeys(numbers, self.round)
        return [{"name": f"{PADDING}{n}", "n": n, "part": n % PARTS, "v": self.round} for n in numbers]

    def command(self, source):
        return ["ingest", "--from", source, "--key", self.key, "--cache-dir", self.cache, *self.flags]

    def put(self, numbers, **options):
        source = write_jsonl(self.tarn.folder / "input.jsonl", self.rows(numbers))
        return self.tarn.run(*self.command(source), **options).stderr

    def start(self):
        return self.tarn.start(
            *self.command("-"), "--commit-messages", 40, stdin=subprocess.PIPE, stderr=subprocess.PIPE
        )

    def send(self, run, first):
        """Waits for the commit of forty rows from all over the table, and returns the lines before it."""
        run.stdin.write("".join(json.dumps(row) + "\n" for row in self.rows(spread(first))).encode())
        run.stdin.flush()
        lines = []
        while b"committed" not in (line := run.stderr.readline()):
            assert line, lines
            lines.append(line.decode())
        return lines

    def check(self, case=""):
        rows = read_columns(self.folder, ("n", "v")).to_pydict()
        assert sorted(zip(rows["n"], rows["v"], strict=True)) == sorted(self.wanted.items()), case

    def files(self, pattern):
        return sorted(self.cache.glob(f"keys/*/{pattern}"))


def spread(first):
    return range(first, first + 40 * 107, 107)


def filled(tarn, *flags, **options):
    table = Table(tarn, *flags, **options)
    table.put(range(KEYS))
    assert table.files("*.run")
    return table


@contextmanager
def unreadable(table, part):
    """Whatever reads the partition's data meanwhile fails."""
    paths = table.folder.glob(f"**/{part}/*.parquet")
    kept = {path: path.read_bytes() for path in paths if "delete" not in path.name}
    assert kept
    for path, data in kept.items():
        path.write_bytes(bytes(len(data)))
    yield
    for path, data in kept.items():
        path.write_bytes(data)


@pytest.mark.parametrize("kind", KINDS)
def test_a_restart_reads_only_the_files_that_its_cache_does_not_know(tarn, kind):
    table = filled(tarn, *KINDS[kind])
    table.put(spread(0))
    with unreadable(table, "part=3"):
        table.put(range(0, 400, PARTS))
    table.cache, own = tarn.folder / "other", table.cache
    table.put([*range(1, 400, PARTS), KEYS + 1])
    table.cache = own
    with unreadable(table, "part=3"):
        table.put([*range(1, 800, PARTS), KEYS + 1])
    table.put(spread(3))
    table.check()


def flip(path, where):
    data = bytearray(path.read_bytes())
    for at in where(len(data)):
        data[at] ^= 1
    path.write_bytes(data)


def swap(paths):
    contents = [path.read_bytes() for path in paths]
    assert len(paths) > 1
    for path, data in zip(paths, contents[1:] + contents[:1], strict=True):
        path.write_bytes(data)


HARMS = {
    "no cache": lambda table: shutil.rmtree(table.cache),
    "a lost run": lambda table: table.files("*.run")[0].unlink(),
    "short runs": lambda table: [
        os.truncate(path, path.stat().st_size // 2) for path in table.files("*.run")
    ],
    "altered entries": lambda table: [
        flip(path, lambda size: range(20, size // 2, 50_000)) for path in table.files("*.run")
    ],
    "altered filters": lambda table: [flip(path, lambda size: [size - 1]) for path in table.files("*.run")],
    "swapped runs": lambda table: swap(table.files("*.run")),
    "an empty manifest": lambda table: os.truncate(table.files("manifest")[0], 0),
    "an altered manifest": lambda table: flip(table.files("manifest")[0], lambda size: [size - 20]),
}


def test_damage_between_runs_costs_only_time(tarn):
    table = filled(tarn)
    for first, (name, harm) in enumerate(HARMS.items()):
        harm(table)
        said = table.put(spread(first))
        assert ("its keys were read again" in said) == (name == "altered entries"), name
        table.check(name)


def test_a_cache_that_is_lost_during_a_run_from_a_pipe(tarn):
    table = filled(tarn)
    run = table.start()
    table.send(run, 0)
    table.send(run, 1)
    for path in table.files("*.run"):
        path.write_bytes(b"")
    table.send(run, 2)
    run.stdin.close()
    assert b"its keys were read again" in run.stderr.read() and run.wait() == 0
    table.check()


@pytest.mark.parametrize("kind", ["iceberg-mor", "hudi-cow"])
def test_two_processes_share_a_folder_and_one_is_killed(tarn, kind):
    table = filled(tarn, *KINDS[kind])
    one, other = table.start(), table.start()
    for first, run in enumerate([one, other, one, other]):
        assert table.send(run, first // 2) == []
    assert len(list(table.cache.glob("keys/*/"))) == 2
    for run in (one, other):
        run.kill()
        run.wait()
    table.put(spread(1))
    table.check()
    assert len(list(table.cache.glob("keys/*/"))) == 1


def test_rows_that_a_rollback_brings_back_are_found(tarn):
    table = filled(tarn)
    before, snapshot = dict(table.wanted), open_iceberg(table.folder).metadata.current_snapshot_id
    table.put(range(KEYS // 2))
    tarn.run("sql", f"CALL system.rollback_to_snapshot('db.t', {snapshot})")
    table.wanted = before
    table.put(spread(0))
    table.check()


@pytest.mark.parametrize("kind", ["iceberg-mor", "hudi-cow"])
def test_the_cache_of_a_dropped_table_or_of_another(tarn, kind):
    table = filled(tarn, *KINDS[kind])
    (folder,) = table.cache.glob("keys/*/")
    shutil.copytree(folder, tarn.folder / "former")
    shutil.rmtree(table.folder)
    table.wanted.clear()
    table.put(range(KEYS - 1, -1, -1))
    shutil.rmtree(folder)
    shutil.copytree(tarn.folder / "former", folder)
    table.put(spread(0))
    table.check()


def test_another_key_or_key_type(tarn):
    table = filled(tarn)
    for first, key in enumerate(["n,name", "name,n", "name,n"]):
        if first == 2:
            tarn.run("sql", "ALTER TABLE db.t ALTER COLUMN n TYPE double")
        table.key = key
        table.put(spread(first))
        table.check(key)


def test_a_delete_is_remembered_from_the_files(tarn):
    flags = ["--decode", "maxwell", "--key", "name", "--order-by", "v", "--memory", "64M"]

    def changes(kind, numbers, v):
        rows = ({"name": f"{PADDING}{n}", "n": n, "v": v} for n in numbers)
        return [{"database": "db", "table": "t", "type": kind, "ts": 1, "data": row} for row in rows]

    late = changes("insert", range(0, KEYS, 100), 4)
    tarn.ingest(changes("insert", [-1], 5) + changes("delete", range(KEYS), 5) + late, *flags)
    tarn.ingest(late + changes("insert", [100], 6), *flags)
    assert sorted(read_columns(table_folder(tarn.warehouse, "db.t"), ("n",))["n"].to_pylist()) == [-1, 100]


def small_files_only():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))


def test_an_index_that_fits_nowhere_is_an_error_and_loses_nothing(tarn):
    table = Table(tarn)
    source = write_jsonl(tarn.folder / "input.jsonl", table.rows(range(2 * KEYS)))
    (tarn.folder / "cache").write_text("not a folder")
    assert "outgrown its quarter of --memory" in tarn.run(*table.command(source), status=1).stderr
    (tarn.folder / "cache").unlink()
    full = tarn.run(*table.command(source), status=1, preexec_fn=small_files_only, restore_signals=False)
    assert "another --cache-dir" in full.stderr and "File too large" in full.stderr
    assert not table.files("*.run")
    tarn.run(*table.command(source))
    table.check()


def test_small_tables_have_no_cache_and_stale_ones_go(tarn):
    small = Table(tarn, name="db.small")
    small.put(range(100))
    assert not small.cache.exists()
    kept, manifests = [], []
    for name in ("db.dropped", "db.unused", "db.kept"):
        kept.append(filled(tarn, name=name))
        manifests += [path for path in small.files("manifest") if path not in manifests]
    shutil.rmtree(kept[0].folder)
    os.utime(manifests[1], (0, 0))
    small.put(range(100))
    assert list(small.cache.glob("keys/*/")) == [manifests[2].parent]


def test_only_what_tarn_made_is_ever_removed(tarn):
    table = filled(tarn)
    (own,) = table.cache.glob("keys/*/")
    elsewhere = tarn.folder / "elsewhere"
    foreign = [
        own / "notes.run",
        own.parent / "0123456789abcdef" / "secret.asc",
        own.parent / "00000000000000aa" / "manifest",
        elsewhere / "0123456789abcdef.run",
    ]
    for path in foreign:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
        os.utime(path, (0, 0))
    own.with_name(own.name[:-16] + "0" * 16).symlink_to(elsewhere)
    table.put(spread(0))
    shutil.rmtree(table.folder)
    Table(tarn, name="db.other").put(range(10))
    assert [path for path in foreign if not path.exists()] == []
    assert list(own.iterdir()) == foreign[:1]


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))


def test_many_tables_share_the_memory_and_few_descriptors(tarn):
    def changes(numbers, v):
        rows = ((f"t{n % 160}", {"name": f"{PADDING}{n}", "n": n, "v": v}) for n in numbers)
        return [{"database": "db", "table": t, "type": "insert", "ts": 1, "data": row} for t, row in rows]

    source = write_jsonl(tarn.folder / "input.jsonl", changes(range(6400), 0) + changes(range(0, 6400, 7), 1))
    flags = ["--decode", "maxwell", "--key", "name", "--memory", "64M", "--cache-dir", "cache"]
    tarn.run("ingest", "--from", source, *flags, "--set", "tarn.upkeep=false", preexec_fn=few_descriptors)
    assert len(list(tarn.folder.glob("cache/keys/*/*.run"))) > 64
    for t in range(0, 160, 16):
        rows = read_columns(table_folder(tarn.warehouse, f"db.t{t}"), ("n", "v")).to_pydict()
        assert sorted(zip(rows["n"], rows["v"], strict=True)) == [
            (n, n % 7 == 0) for n in range(t, 6400, 160)
        ]
