"""tarn ingest -c FILE."""

import os
import re

import pytest

from support.engines import pyiceberg_table
from support.paths import ROOT
from support.program import write_jsonl


def configure(tarn, text):
    (tarn.folder / "p.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "ingest", "-c", "p.yaml"


def maxwell(table, **data):
    return {"database": "shop", "table": table, "type": "insert", "ts": 1, "data": data}


def test_a_section_overrides_flags_and_flags_the_top_level(tarn):
    rows = [{"id": 1, "sku": "x", "price": 1}, {"id": 2, "sku": "x", "price": 2}]
    write_jsonl(tarn.folder / "in.jsonl", [maxwell(table, **row) for table in "abc" for row in rows])
    command = configure(
        tarn,
        """
        from: [in.jsonl]
        decode: maxwell
        exclude: shop.c
        key: price
        set: {owner: file, team: lake}
        tables:
          shop.b*:
            key: [sku]
            column: ["price decimal(6,2)"]
            partition-by: sku
            set:
              - owner=section
        """,
    )
    tarn.run(*command, "--key", "id", "--set", "owner=flag")

    assert sorted(row["id"] for row in tarn.scan("shop.a")) == [1, 2]
    assert tarn.scan("shop.b", "--columns", "id,price") == [{"id": 2, "price": "2.00"}]
    assert not (tarn.warehouse / "shop" / "c").exists()
    a, b = (pyiceberg_table(tarn.warehouse, name) for name in ("shop.a", "shop.b"))
    assert [(t.properties["owner"], t.properties["team"]) for t in (a, b)] == [
        ("flag", "lake"),
        ("section", "lake"),
    ]
    assert [len(table.spec().fields) for table in (a, b)] == [0, 1]


def test_variables_bom_and_crlf(tarn):
    command = configure(
        tarn, '\ufefffrom: "-"\r\ntable: a.b\r\nwarehouse: ${LAKE}/1\r\nkafka:\r\ntables:\r\n'
    )
    tarn.run(*command, stdin='{"id":1}\n', env=os.environ | {"LAKE": "x: #[y"})
    assert tarn.scan("a.b", "--warehouse", "x: #[y/1") == [{"id": 1}]


def test_an_empty_file_sets_nothing(tarn):
    assert "ingest needs --from" in tarn.fails(*configure(tarn, ""), status=2)


def test_the_documented_example_runs(tarn):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "options.md").read_text(), re.DOTALL)[1]
    source = ROOT / "examples" / "orders.canal.jsonl"
    tarn.run(*configure(tarn, example), "--from", source, env=os.environ | {"BROKERS": "unused"})
    table = pyiceberg_table(tarn.warehouse, "shop.orders")
    assert str(table.schema().find_type("amount")) == "decimal(12, 2)"
    assert [str(field.transform) for field in table.spec().fields] == ["month"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from: x\ndecod: canal\n", "line 2: unknown key decod; did you mean decode?"),
        ("tabels:\n  a.b: {}\n", "line 1: unknown key tabels; did you mean tables?"),
        ("tables:\n  a.b:\n    kye: id\n", "line 3: unknown key kye; did you mean key?"),
        ("tables:\n  a.b:\n    decode: canal\n", "line 3: decode is for all tables"),
        ("config: other.yaml\n", "line 1: unknown key config"),
        ("from: x\n\ndecode: canel\n", 'line 3: decode: "canel" is not json'),
        ("tables:\n  a.b:\n    column:\n      - a int\n      - b money\n", "line 5: column: "),
        ("from: x\ndecode: json\nfrom: y\n", "line 3: from was already given on line 1"),
        ("kafka:\n  a: 1\n  a: 2\n", "line 3: a was already given on line 2"),
        ("tables:\n  a.b: {}\n  a.b: {}\n", "line 3: a.b was already given"),
        ("group: ${TARN_UNSET}\n", "line 1: group: the environment variable TARN_UNSET is not set"),
        ("group: ${NAME:-x}\n", "line 1: group: write a variable as ${NAME}"),
        ("from: x\ngroup:\n", "line 2: group: it needs a value"),
        ("tables:\n  a.b: {key: []}\n", "line 2: key: it needs a value"),
        ("decode: [json, canal]\n", "line 1: decode: expected a single value"),
        ("from: &self [*self]\n", "line 1: from: expected a single value"),
        ('group: "a\\0b"\n', "line 1: group: expected a single value"),
        ("tables: [a.b]\n", 'line 1: expected lines of "key: value"'),
        ("just text\n", 'line 1: expected lines of "key: value"'),
        ("[a]: b\n", "line 1: a key must be text"),
        ("from: x\n\tdecode: canal\n", "line 2: not valid YAML"),
        (b"from: x\ngroup: \xff\n", "line 2: not valid YAML"),
        ("from: x\n---\nfrom: y\n", "line 3: the file must hold only one YAML document"),
    ],
)
def test_a_mistake_gives_the_file_and_line(tarn, text, message):
    assert tarn.fails(*configure(tarn, text), status=2).startswith(f"tarn: p.yaml {message}")


def test_a_missing_or_second_file_is_refused(tarn):
    assert "cannot read absent.yaml: No such file" in tarn.fails("ingest", "-c", "absent.yaml", status=2)
    assert "only one" in tarn.fails(*configure(tarn, ""), "--config=p.yaml", status=2)
