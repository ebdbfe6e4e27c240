"""A newcomer's usual mistakes are each told what to do next."""

import pytest

from support.installed import ORDERS

CANAL = ("ingest", "--from", ORDERS, "--decode", "canal")


@pytest.mark.parametrize(("first", "second"), [("iceberg", "hudi"), ("hudi", "iceberg")])
def test_a_second_table_in_the_other_format(tarn, first, second):
    assert "warning" not in tarn.run(*CANAL, "--format", first).stderr
    assert f"to go on with the first, give --format {first}" in tarn.run(*CANAL, "--format", second).stderr


def test_a_selection_that_matches_nothing(tarn):
    advice = "no message was for a table that is selected; one was for shop.orders"
    assert advice in tarn.run(*CANAL, "--include", "orders", "--dry-run").stdout
    assert advice in tarn.run(*CANAL, "--include", "orders").stderr
    assert "selected" not in tarn.run(*CANAL, "--include", "shop.*").stderr


def test_a_dry_run_names_the_sections_that_match_nothing(tarn):
    (tarn.folder / "c.yaml").write_text("tables: {shop.order: {mode: cow}, 'shop.*': {mode: mor}}")
    printed = tarn.run(*CANAL, "-c", "c.yaml", "--dry-run").stdout
    assert printed.count("matches no db.table") == 1 and "the section shop.order matches" in printed


def test_changes_that_are_stored_as_plain_json(tarn):
    assert "drop this table and give a new --group" in tarn.run(*CANAL[:3], "--table", "db.t").stderr


@pytest.mark.parametrize(
    ("words", "status", "advice"),
    [
        ("ingest rows.csv", 2, "a source comes after --from"),
        ("ingest --from rows.csv --table db.t", 1, "no CSV"),
        ("ingest --from localhost:9092/logs --table db.t", 1, "a topic is kafka://host:port/topic"),
        ("ingest -c tight.yaml", 2, "put one after each key's colon"),
        ("scan db.t", 1, "tarn status lists"),
        ("canal2hudi", 2, "Canal2Hudi"),
    ],
)
def test_an_error_gives_the_next_step(tarn, words, status, advice):
    (tarn.folder / "rows.csv").write_text("id,name\n1,a\n")
    (tarn.folder / "tight.yaml").write_text("from: x\ndecode:canal\ntable: db.t\n")
    assert advice in tarn.fails(*words.split(), status=status)
