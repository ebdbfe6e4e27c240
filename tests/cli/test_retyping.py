"""Changes of type that Iceberg cannot make in metadata, within a commit, across commits and across runs."""

import pytest

from support.engines import duckdb_rows, pyiceberg_rows, pyiceberg_table, unordered
from support.messages import canal_change
from support.program import write_jsonl


@pytest.fixture(params=["one commit", "two commits", "two runs"])
def ingest_both(request, tarn):
    def ingest(first, second, *flags):
        if request.param == "two runs":
            tarn.ingest(first, *flags)
            return tarn.ingest(second, *flags)
        return tarn.ingest(
            first + second, *flags, *["--commit-messages", 1] * (request.param != "one commit")
        )

    return ingest


def assert_table(tarn, type_of_v, rows):
    assert str(pyiceberg_table(tarn.warehouse, "db.t").schema().find_type("v")) == type_of_v
    for read in (pyiceberg_rows, duckdb_rows):
        assert unordered(read(tarn.warehouse, "db.t")) == unordered(rows)


@pytest.mark.parametrize("mode", ["mor", "cow"])
def test_a_long_that_meets_a_fraction_and_keys_follow_their_rows(tarn, ingest_both, mode):
    first = [{"id": 1, "v": 1}, {"id": 2, "v": 2}, {"id": 3, "v": 3}, {"id": 1, "v": 10}]
    second = [{"id": 4, "v": 0.5}, {"id": 2, "v": 20}]
    ingest_both(first, second, "--table", "db.t", "--key", "id", "--mode", mode)
    assert_table(tarn, "double", [{"id": n, "v": v} for n, v in {1: 10.0, 2: 20.0, 3: 3.0, 4: 0.5}.items()])


def test_a_long_that_no_double_holds_stays(tarn, ingest_both):
    done = ingest_both([{"v": 2**53 + 1}], [{"v": 0.5}, {"v": 7}], "--table", "db.t")
    assert f"column v cannot change from long to double: it holds {2**53 + 1}" in done.stderr
    assert_table(tarn, "long", [{"v": 2**53 + 1}, {"v": 7}])
    assert len(pyiceberg_rows(tarn.warehouse, "tarn.rejected")) == 1


def test_an_int_that_the_source_makes_text(tarn, ingest_both):
    ingest_both(
        [canal_change("INSERT", {"id": 1, "v": 5})],
        [canal_change("INSERT", {"id": 2, "v": "x"})],
        "--decode",
        "canal",
    )
    assert_table(tarn, "string", [{"id": 1, "v": "5"}, {"id": 2, "v": "x"}])


def test_a_key_that_the_source_makes_text(tarn, ingest_both):
    first = [canal_change("INSERT", {"id": 1, "v": 1}, {"id": 2, "v": 2})]
    ingest_both(
        first, [canal_change("UPDATE", {"id": "1", "v": 3}, {"id": "x", "v": 4})], "--decode", "canal"
    )
    assert_table(tarn, "long", [{"id": "1", "v": 3}, {"id": "2", "v": 2}, {"id": "x", "v": 4}])


def test_a_list_takes_its_type_from_its_first_element(tarn, ingest_both):
    ingest_both([{"id": 1, "v": []}], [{"id": 2, "v": [7]}], "--table", "db.t")
    assert_table(tarn, "list<long>", [{"id": 1, "v": []}, {"id": 2, "v": [7]}])


@pytest.mark.parametrize(
    ("text", "declared"), [("007", "long"), ("1" * 23, "double"), ("+1", "decimal(5,2)")]
)
def test_a_declaration_does_not_alter_stored_text(tarn, text, declared):
    tarn.ingest([{"v": text}], "--table", "db.t")
    source = write_jsonl(tarn.folder / "more", [{"v": 2}])
    line = tarn.fails("ingest", "--from", source, "--table", "db.t", "--column", f"v {declared}", status=2)
    assert line.endswith(f"it holds {text}")
    assert_table(tarn, "string", [{"v": text}])


def test_a_declaration_makes_numbers_of_stored_text(tarn):
    tarn.ingest([{"v": "1.5"}, {"v": "20"}, {"v": None}], "--table", "db.t")
    tarn.ingest([{"v": "3"}], "--table", "db.t", "--column", "v decimal(5,2)")
    assert_table(tarn, "decimal(5, 2)", [{"v": v} for v in ("1.50", "20.00", None, "3.00")])
