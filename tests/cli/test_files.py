"""Compressed files, folders and patterns in --from."""

import gzip
import io
import json
import tarfile

import pyarrow as pa
import pytest

from support.engines import pyiceberg_rows


def zstd(text):
    return pa.compress(text, "zstd", asbytes=True)


PACKERS = pytest.mark.parametrize("pack", [gzip.compress, zstd], ids=["gzip", "zstd"])


def lines(*numbers):
    return b"".join(json.dumps({"n": n, "pad": f"{n * n:>90}"}).encode() + b"\n" for n in numbers)


def ingest(tarn, *sources):
    tarn.run("ingest", *(f"--from={source}" for source in sources), "--table", "db.t")
    return sorted(row["n"] for row in pyiceberg_rows(tarn.warehouse, "db.t"))


@PACKERS
@pytest.mark.parametrize("before", [3, 60_000], ids=["a position nearby", "a position far ahead"])
def test_a_log_that_is_rotated_and_compressed_adds_its_tail(tarn, pack, before):
    (tarn.folder / "log").write_bytes(lines(*range(before)))
    ingest(tarn, "log")
    text = lines(*range(before + 5000))
    (tarn.folder / "log.1").write_bytes(pack(text[:1001]) + pack(b"") + pack(text[1001:]))
    assert ingest(tarn, "log.1") == ingest(tarn, "log.1") == list(range(before + 5000))


@PACKERS
@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda packed: packed[:-3], id="cut short"),
        pytest.param(lambda packed: packed[:5], id="cut in the header"),
        pytest.param(lambda packed: packed[:4] + bytes(20) + b"\xff" * 20 + packed[44:], id="overwritten"),
        pytest.param(lambda packed: packed + lines(7), id="text follows"),
    ],
)
def test_a_damaged_file_stops_the_run_until_it_is_mended(tarn, pack, spoil):
    packed = pack(lines(*range(100)))
    (tarn.folder / "in").write_bytes(spoil(packed))
    kind = "zstd" if pack is zstd else "gzip"
    assert f"read in: {kind}: " in tarn.fails("ingest", "--from", "in", "--table", "db.t")
    (tarn.folder / "in").write_bytes(packed)
    assert ingest(tarn, "in") == list(range(100))


def test_a_tar_archive_is_refused(tarn):
    with tarfile.open(tarn.folder / "in.tgz", "w:gz") as archive:
        member = tarfile.TarInfo("a.jsonl")
        member.size = len(text := lines(1, 2))
        archive.addfile(member, io.BytesIO(text))
    assert "tar -xf" in tarn.fails("ingest", "--from", "in.tgz", "--table", "db.t")


@pytest.fixture
def logs(tarn):
    files = {
        "part-2.json": lines(2),
        "part-10.json": lines(10),
        "empty.json": b"",
        "[1].json": lines(1),
        "_day=3/a.json.gz": gzip.compress(lines(3)),
        "_temporary/a.json": lines(4),
        ".part-2.json.crc": b"crc\0",
        "_SUCCESS": b"done",
    }
    for name, content in files.items():
        path = tarn.folder / "logs" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return tarn.folder / "logs"


@pytest.mark.parametrize(
    ("sources", "numbers"),
    [
        pytest.param(["logs"], [1, 2, 3, 10], id="a folder"),
        pytest.param(["logs/*.json"], [1, 2, 10], id="a pattern"),
        pytest.param(["logs/*"], [1, 2, 3, 10], id="a pattern passes over hidden names"),
        pytest.param(["logs/_t*"], [4], id="unless it asks for them"),
        pytest.param(["logs/_day=*"], [3], id="a pattern of folders"),
        pytest.param(["logs/part-{2,10}.json"], [2, 10], id="braces"),
        pytest.param(["logs/[1].json"], [1], id="a name like a pattern"),
        pytest.param(["logs/", "logs/part-*"], [1, 2, 3, 10], id="files that are named twice"),
    ],
)
def test_which_files_are_read(tarn, logs, sources, numbers):
    assert ingest(tarn, *sources) == numbers
    assert not (tarn.warehouse / "tarn").exists()


def test_a_second_run_adds_what_is_new(tarn, logs):
    ingest(tarn, "logs")
    (logs / "part-2.json").write_bytes(lines(2, 20))
    (logs / "part-3.json").write_bytes(lines(30))
    assert ingest(tarn, "logs") == [1, 2, 3, 10, 20, 30]


def test_numbers_in_names_set_the_order(tarn):
    for number in (9, 10, 1):
        (tarn.folder / f"part-{number}").write_text(json.dumps({"id": 1, "n": number}))
    tarn.run("ingest", "--from", "part-*", "--table", "db.t", "--key", "id")
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"id": 1, "n": 10}]


def test_the_warehouse_is_not_a_source(tarn, logs):
    ingest(tarn, "logs")
    assert "includes the warehouse" in tarn.fails("ingest", "--from", ".", "--table", "db.t", status=2)
