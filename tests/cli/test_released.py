"""Whatever a release has stored opens whole, and an ingest goes on from it."""

import json
import os

import pytest

from support.engines import hudi_rows, pyiceberg_rows
from support.installed import run
from support.paths import TARN
from support.released import CACHED_KEYS, FIXTURES, HERE, KINDS, ingest, write_keys

RELEASES = sorted(path.name.removesuffix(".tar.xz") for path in FIXTURES.glob("*.tar.xz"))


@pytest.fixture(params=RELEASES)
def folder(request, tmp_path, monkeypatch):
    run("tar", "--touch", "-xf", FIXTURES / f"{request.param}.tar.xz", "-C", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_this_release_has_a_fixture(tarn):
    assert tarn.run("--version").stdout.split()[1] in RELEASES


@pytest.mark.parametrize("kind", KINDS)
def test_tables_keep_their_rows_positions_and_dead_letters(folder, tarn, kind):
    warehouse = ("--warehouse", f"{HERE}/{kind}")
    stored = {1: "paid", 2: "new", 4: "paid", 5: "new"}
    assert {row["id"]: row["status"] for row in tarn.scan("shop.orders", *warehouse)} == stored

    change = json.loads((folder / "orders.jsonl").read_text().splitlines()[1])
    change["data"][0]["status"] = stored[2] = "sent"
    with (folder / "orders.jsonl").open("a") as source:
        source.write(json.dumps(change) + "\n")
    assert "1 change in 1 commit" in ingest(TARN, folder, kind, "orders.jsonl")
    tarn.run("maintain", "shop.orders", *warehouse)

    read = hudi_rows if kind.startswith("hudi") else pyiceberg_rows
    assert sorted((row["id"], row["status"]) for row in read(folder / kind, "shop.orders")) == list(
        stored.items()
    )
    assert len(tarn.scan("tarn.rejected", *warehouse)) == 1


def test_a_key_cache_is_used_as_it_is(folder):
    runs = {
        path: path.read_bytes() for path in folder.glob("cache/keys/*/*") if os.path.getsize(path) > 10**6
    }
    ingest(TARN, folder, "cached", write_keys(folder, range(CACHED_KEYS - 5, CACHED_KEYS + 5), 2))
    assert runs and all(path.read_bytes() == content for path, content in runs.items())
    values = [row["value"] for row in pyiceberg_rows(folder / "cached", "db.t")]
    assert (values.count(1), values.count(2)) == (CACHED_KEYS - 5, 10)
