"""Keys, order and deletes, against a model and by example. PyIceberg reads the results."""

import random

import pytest

from support.engines import pyiceberg_rows, pyiceberg_table, unordered
from support.messages import canal_change, debezium_change
from support.model import Model
from support.program import write_jsonl

each_mode = pytest.mark.parametrize("mode", ["mor", "cow"])


def rows(tarn, table="db.t"):
    return sorted(pyiceberg_rows(tarn.warehouse, table), key=lambda row: row["id"])


def reasons(tarn):
    return [letter["reason"] for letter in pyiceberg_rows(tarn.warehouse, "tarn.rejected")]


@each_mode
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_random_changes_over_many_runs(tarn, mode, ordered, seed):
    rng, model = random.Random(seed), Model(ordered)
    flags = ["--decode", "debezium", "--key", "shop,id", "--partition-by", "part", "--mode", mode]
    flags += ["--order-by", "version"] * ordered
    for _ in range(6):
        changes = [model.change(rng) for _ in range(300)]
        tarn.ingest(changes, *flags, "--commit-messages", rng.choice([17, 100, 1000]))
        assert unordered(rows(tarn)) == unordered(filter(None, model.rows.values()))
    contents = {
        file["content"] for file in pyiceberg_table(tarn.warehouse, "db.t").inspect.files().to_pylist()
    }
    assert contents <= ({0, 1} if mode == "mor" else {0})


@each_mode
def test_rows_written_before_the_commit_are_replaced_too(tarn, mode):
    """More rows than the least memory buffers, so that later versions meet earlier ones in files."""
    messages = [{"id": n % 30_000, "n": n, "pad": f"{n:0600}"} for n in range(70_000)]
    tarn.ingest(messages, "--table", "db.t", "--key", "id", "--memory", "64M", "--mode", mode)
    table = pyiceberg_table(tarn.warehouse, "db.t")
    assert len(table.snapshots()) == 1
    assert sorted(table.scan(selected_fields=("n",)).to_arrow()["n"].to_pylist()) == list(
        range(40_000, 70_000)
    )


def test_an_upsert_replaces_every_row_of_an_inherited_key(tarn):
    tarn.ingest([{"id": 1, "v": "a"}, {"id": 1, "v": "b"}, {"id": 2, "v": "c"}], "--table", "db.t")
    tarn.ingest([{"id": 1, "v": "new"}], "--table", "db.t", "--key", "id")
    assert rows(tarn) == [{"id": 1, "v": "new"}, {"id": 2, "v": "c"}]


@pytest.mark.parametrize(("remember_ms", "wanted"), [(10**9, []), (0, [{"id": 1, "v": 4}])])
def test_a_delete_is_remembered_as_long_as_asked(tarn, remember_ms, wanted):
    flags = ["--decode", "canal", "--order-by", "v", "--set", f"tarn.remember-deletes-ms={remember_ms}"]
    tarn.ingest(
        [canal_change("INSERT", {"id": 1, "v": 5}), canal_change("DELETE", {"id": 1, "v": 5})], *flags
    )
    tarn.ingest([canal_change("INSERT", {"id": 1, "v": 4})], *flags)
    assert rows(tarn) == wanted


def test_keys_survive_the_widening_of_their_type(tarn):
    narrow = canal_change("INSERT", {"id": 1, "v": "old"}, mysqlType={"id": "int", "v": "text"})
    tarn.ingest(
        [narrow, canal_change("UPDATE", {"id": 1, "v": "new"})], "--decode", "canal", "--commit-messages", 1
    )
    assert rows(tarn) == [{"id": 1, "v": "new"}]
    assert str(pyiceberg_table(tarn.warehouse, "db.t").schema().find_type("id")) == "long"


def test_changes_that_cannot_find_their_row_are_rejected(tarn):
    row = {"id": 1, "v": "a"}
    changes = [
        debezium_change("c", None, row),
        debezium_change("u", row, row),
        debezium_change("d", row, None),
    ]
    tarn.ingest(changes, "--decode", "debezium")
    assert rows(tarn) == [row]
    assert len(reasons(tarn)) == 2 and all("--key" in reason for reason in reasons(tarn))


def test_a_row_without_its_key_spares_its_neighbours(tarn):
    tarn.ingest([canal_change("INSERT", {"id": 1}, {"id": None}, {"id": 3})], "--decode", "canal")
    assert rows(tarn) == [{"id": 1}, {"id": 3}]
    [letter] = pyiceberg_rows(tarn.warehouse, "tarn.rejected")
    assert (letter["target"], letter["row"]) == ("db.t", 1)
    assert letter["reason"] == "the key column id is null or missing"


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ([], ["a", "b", "tmp_c"]),
        (["--include", "db.a,db.tmp_*"], ["a", "tmp_c"]),
        (["--exclude", "*.tmp_*"], ["a", "b"]),
        (["--include", "db.?", "--exclude", "db.b"], ["a"]),
    ],
)
def test_tables_are_chosen_by_glob(tarn, flags, wanted):
    tarn.ingest(
        [canal_change("INSERT", {"id": 1}, table=t) for t in ("a", "b", "tmp_c")], "--decode", "canal", *flags
    )
    assert sorted(path.name for path in (tarn.warehouse / "db").iterdir()) == wanted


def test_a_dropped_table_keeps_its_rows(tarn):
    done = tarn.ingest(
        [canal_change("INSERT", {"id": 1}), canal_change("ERASE", sql="DROP TABLE t")], "--decode", "canal"
    )
    assert "db.t was dropped at the source" in done.stderr
    assert rows(tarn) == [{"id": 1}]


def test_two_servers_do_not_share_a_table_unless_told_to(tarn):
    changes = [debezium_change("c", None, {"id": n}) for n in (1, 2)]
    for change, server in zip(changes, ("east", "west"), strict=True):
        change["source"]["name"] = server
    command = ["ingest", "--from", write_jsonl(tarn.folder / "two.jsonl", changes), "--decode", "debezium"]
    assert "--set tarn.origin=any" in tarn.fails(*command)
    tarn.run(*command, "--set", "tarn.origin=any")
    assert rows(tarn) == [{"id": 1}, {"id": 2}]


def test_flags_follow_renames_in_later_runs_too(tarn):
    flags = ["--decode", "canal", "--key", "id", "--order-by", "v", "--column", "v decimal(4,1)"]
    rename = canal_change("ALTER", sql="alter table t rename column v to w, change id k bigint")
    tarn.ingest([canal_change("INSERT", {"id": 1, "v": 5}), rename], *flags)
    for version in (7, 6):
        tarn.ingest([canal_change("UPDATE", {"k": 1, "w": version})], *flags)
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"k": 1, "w": "7.0"}]


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ([], "last written with a key"),
        (["--key", "id"], "last written with --order-by"),
        (["--key", "id", "--order-by", "v", "--partition-by", "v"], "keeps its own partitioning"),
    ],
)
def test_flags_that_differ_from_the_last_run_get_a_warning(tarn, flags, warning):
    first = ["--table", "db.t", "--key", "id", "--order-by", "v", "--partition-by", "bucket(2,id)"]
    for version in (1, 2):
        assert "warning" not in tarn.ingest([{"id": 1, "v": version}], *first).stderr
    assert warning in tarn.ingest([{"id": 1, "v": 3}], "--table", "db.t", *flags).stderr


def test_a_new_type_of_the_ordering_column_warns_of_forgotten_deletes(tarn):
    changes = [debezium_change("c", None, {"id": 1, "v": 5}), debezium_change("d", {"id": 1, "v": 6}, None)]
    changes.append(debezium_change("c", None, {"id": 2, "v": 6.5}))
    done = tarn.ingest(changes, "--decode", "debezium", "--key", "id", "--order-by", "v")
    assert "earlier deletes are no longer remembered" in done.stderr


def test_a_truncated_partition_gets_a_warning(tarn):
    changes = [
        canal_change("INSERT", {"id": 1}),
        canal_change("ALTER", sql="alter table t truncate partition p0"),
    ]
    assert "lost a partition at the source" in tarn.ingest(changes, "--decode", "canal").stderr
