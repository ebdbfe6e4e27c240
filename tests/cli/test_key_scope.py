"""Keys that are unique only within a partition, and ordering that holds only within a commit."""

import pytest

from support.engines import unordered
from support.hudi import HUDI
from support.messages import canal_change, debezium_change

LOCAL = (*HUDI, "--set", "hoodie.index.type=SIMPLE")


def row(p, v=0):
    return {"id": 1, "p": p, "v": v}


@pytest.mark.parametrize(
    ("index", "is_local"),
    [("BLOOM", True), ("simple", True), ("BUCKET", True), ("GLOBAL_BLOOM", False), ("GLOBAL_SIMPLE", False)],
)
def test_the_index_decides_and_the_table_remembers_it(tarn, index, is_local):
    flags = ["--table", "db.t", "--key", "id", "--partition-by", "truncate(1,p)", *HUDI]
    tarn.ingest([row("a"), row("b"), row(None)], *flags, "--set", f"hoodie.index.type={index}")
    later = [row("ax", 1), row("", 1), row("c", 1)]
    tarn.ingest(later, *flags)
    rows = tarn.scan("db.t", "--columns", "id,p,v")
    assert unordered(rows) == unordered([row("b"), *later] if is_local else later[-1:])


def test_an_iceberg_table_ignores_hudis_index(tarn):
    tarn.ingest([row("a"), row("b")], "--table", "db.t", "--key", "id", "--partition-by", "p", *LOCAL[2:])
    assert tarn.scan("db.t") == [row("b")]


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        pytest.param(canal_change("DELETE", row("a")), [row("b"), row(None)], id="delete"),
        pytest.param(canal_change("DELETE", row(None)), [row("a"), row("b")], id="delete in null"),
        pytest.param(
            canal_change("UPDATE", row("c"), old=[{"p": "a"}]), [row("c"), row("b"), row(None)], id="move"
        ),
        pytest.param(
            canal_change("UPDATE", row("c"), old=[{"p": None}]),
            [row("a"), row("b"), row("c")],
            id="move from null",
        ),
        pytest.param(
            canal_change("UPDATE", row("a", 1), old=[{"v": 0}]), [row("a", 1), row("b"), row(None)], id="stay"
        ),
        pytest.param(
            canal_change("UPDATE", row("a") | {"id": 2}, old=[{"id": 1}]),
            [row("a") | {"id": 2}, row("b"), row(None)],
            id="new key",
        ),
    ],
)
def test_a_change_finds_its_partitions_row(tarn, change, wanted):
    inserts = canal_change("INSERT", row("a"), row("b"), row(None))
    tarn.ingest([inserts, change], "--decode", "canal", "--partition-by", "p", *LOCAL)
    assert unordered(tarn.scan("db.t")) == unordered(wanted)


def test_a_delete_that_names_no_partition_is_rejected(tarn):
    messages = [debezium_change("c", None, row("a")), debezium_change("d", {"id": 1}, None)]
    done = tarn.ingest(messages, "--decode", "debezium", "--key", "id", "--partition-by", "p", *LOCAL)
    assert "does not tell its row's p" in done.stderr
    assert tarn.scan("db.t") == [row("a")]


def test_the_overwriting_payload_orders_only_within_a_commit(tarn):
    payload = (
        "hoodie.datasource.write.payload.class=org.apache.hudi.common.model.OverwriteWithLatestAvroPayload"
    )
    flags = ["--table", "db.t", "--key", "id", "--order-by", "v", "--set", payload, "--commit-messages", 2]
    tarn.ingest([row("a", 9), row("b", 8), row("c", 2), row("d", 1)], *flags, *HUDI)
    assert tarn.scan("db.t") == [row("c", 2)]
