"""Tables follow MySQL's statements, in each producer's messages, wherever commits and runs end."""

import pytest

from support.engines import hudi_rows, pyiceberg_rows, pyiceberg_table, unordered
from support.messages import canal_change

A, B = {"id": 1, "a": "A", "b": "B"}, {"id": 2, "a": "a2", "b": "b2"}
SWAP = "alter table t change a b text, change b a text"

# A str is a statement, and a dict a row of db.t, or with a name before it of that table. A step that is given
# twice, as the same object, is the producer's repeat. Each story starts with the row A.
STORIES = {
    "a chain": (
        ["ALTER TABLE `db`.`T` CHANGE a b TEXT, RENAME COLUMN b TO c"],
        [{"id": 1, "b": "A", "c": "B"}],
    ),
    "several statements": (
        ["alter table t change a x text; alter table u drop b; alter table t change x c text;"],
        [{"id": 1, "c": "A", "b": "B"}],
    ),
    "drop, then add": (
        ["alter table t drop a", "alter table t add column A int", {"id": 2, "A": 5, "b": "b2"}],
        [{"id": 1, "a_dropped": "A", "b": "B", "A": None}, {"id": 2, "a_dropped": None, "b": "b2", "A": 5}],
    ),
    "drop and add at once, twice": (
        ["alter table t add a text, drop a", B, "alter table t drop a, add (a text)"],
        [
            {"id": 1, "a_dropped": "A", "b": "B", "a_dropped_2": None},
            {"id": 2, "a_dropped": None, "b": "b2", "a_dropped_2": "a2"},
        ],
    ),
    "a column takes a dropped one's name": (
        ["alter table t drop column b", "alter table t change a b text"],
        [{"id": 1, "b": "A", "b_dropped": "B"}],
    ),
    "a new column takes a renamed one's name": (
        ["alter table t change a c text", "alter table t add a text", B],
        [{"id": 1, "c": "A", "b": "B", "a": None}, {**B, "c": None}],
    ),
    "a repeated rename, with the rows before it": (
        [B, rename := "alter table t change a c text", B, rename],
        [{"id": 1, "c": "A", "b": "B"}, {"id": 2, "c": "a2", "b": "b2"}],
    ),
    "a repeated chain of renames, with rows between": (
        [
            B,
            first := "alter table t change a x text",
            row := {"id": 3, "x": "a3", "b": "b3"},
            second := "alter table t add n int, rename column x to c",
            *(B, first, row, second),
            {"id": 4, "c": "a4", "b": "b4"},
        ],
        [{"id": 1, "c": "A", "b": "B"}, *({"id": n, "c": f"a{n}", "b": f"b{n}"} for n in (2, 3, 4))],
    ),
    "a repeated swap": ([SWAP, SWAP], [{"id": 1, "b": "A", "a": "B"}]),
    "a swap, and back": ([SWAP, SWAP + ";"], [A]),
    "numbers become text": (
        [{**A, "n": 5}, "alter table t modify n varchar(9)", {**B, "n": "x"}],
        [{**A, "n": "5"}, {**B, "n": "x"}],
    ),
    "text becomes numbers": (["alter table t modify a int", {**B, "a": 7}], [A, {**B, "a": "7"}]),
    "gh-ost": (
        [
            "create /* gh-ost */ table `db`.`_t_gho` like `db`.`t`",
            "alter /* gh-ost */ table `db`.`_t_gho` change a c text",
            B,
            "rename /* gh-ost */ table `db`.`t` to `db`.`_t_del`, `db`.`_t_gho` to `db`.`t`",
            "drop table `_t_del`",
        ],
        [{"id": 1, "c": "A", "b": "B"}, {"id": 2, "c": "a2", "b": "b2"}],
    ),
    "pt-online-schema-change, at its second try": (
        [
            "ALTER TABLE `db`.`_t_new` CHANGE b x text",
            "DROP TABLE IF EXISTS `_t_new`",
            "ALTER TABLE `db`.`_t_new` CHANGE a c text",
            "RENAME TABLE `db`.`t` TO `db`.`_t_old`",
            "RENAME TABLE `db`.`_t_new` TO `db`.`t`",
        ],
        [{"id": 1, "c": "A", "b": "B"}],
    ),
    "a renamed table": (
        [B, "alter table t change a c text", "rename table t to u", ("u", {"id": 2, "c": "new", "b": "b2"})],
        [{"id": 1, "c": "A", "b": "B"}, {"id": 2, "c": "new", "b": "b2"}],
    ),
    "a table that is altered and renamed": (
        ["alter table t rename to u, change a c text"],
        [{"id": 1, "c": "A", "b": "B"}],
    ),
}


def message(dialect, step, second):
    table, step = step if isinstance(step, tuple) else ("t", step)
    is_ddl = isinstance(step, str)
    if is_ddl:
        table = next((name for name in ("_t_gho", "_t_new", "_t_del") if name in step), table)
    if dialect == "canal":
        more = {"table": table, "es": second * 1000}
        return canal_change("ALTER", sql=step, **more) if is_ddl else canal_change("INSERT", step, **more)
    if dialect == "maxwell":
        body = {"type": "table-alter", "sql": step} if is_ddl else {"type": "insert", "data": step}
        return {"database": "db", "table": table, "ts": second, **body}
    body = {"ddl": step} if is_ddl else {"op": "c", "after": step}
    return {"source": {"db": "db", "table": table, "ts_ms": second * 1000}, **body}


@pytest.mark.parametrize(
    ("dialect", "cut", "flags"),
    [
        ("canal", "runs", ""),
        ("debezium", "whole", "--set format-version=3 --exclude db._*"),
        ("maxwell", "whole", "--format hudi"),
        pytest.param("maxwell", "whole", "--mode cow --commit-messages 1", marks=pytest.mark.soak),
        pytest.param("maxwell", "runs", "--format hudi --mode mor", marks=pytest.mark.soak),
        pytest.param("debezium", "runs", "--format both", marks=pytest.mark.soak),
    ],
)
@pytest.mark.parametrize("name", STORIES)
def test_story(tarn, name, dialect, cut, flags):
    steps, wanted = [A, *STORIES[name][0]], STORIES[name][1]
    messages = [message(dialect, step, 1_700_000_000 + steps.index(step)) for step in steps]
    for end in range(1 if cut == "runs" else len(messages), len(messages) + 1):
        tarn.ingest(messages[:end], "--decode", dialect, "--key", "id", *flags.split())

    table = "db.u" if "table" in name else "db.t"
    read = hudi_rows if "hudi" in flags else pyiceberg_rows
    assert unordered(read(tarn.warehouse, table)) == unordered(wanted)
    assert {path.name for path in tarn.warehouse.glob("[dt]*/*")} == {"t", table[3:]}
    if "c" in wanted[0] and wanted[0]["c"] == "A" and read is pyiceberg_rows and "both" not in flags:
        assert pyiceberg_table(tarn.warehouse, table).schema().find_field("c").field_id == 2


@pytest.mark.parametrize(
    ("statements", "warns"),
    [
        ([SWAP], True),
        (["alter table t drop a", "alter table t add a text"], True),
        (["alter table t change a c text", "alter table t add a text", B], True),
        (["alter table t drop a"], False),
        (["alter table t change a c text", "alter table t change b b tinytext"], False),
    ],
)
def test_repeats_from_before_a_name_was_used_again_get_a_warning(tarn, statements, warns):
    steps = [A, *statements, {"id": 3, "a": "a3"}] if warns else [A, *statements]
    messages = [message("debezium", step, 1_700_000_000 + n) for n, step in enumerate(steps)]
    done = tarn.ingest(messages * 2, "--decode", "debezium", "--key", "id")
    assert ("before another column took the name a" in done.stderr) == warns
    assert "the name b" not in done.stderr


def test_a_key_passes_to_the_column_that_takes_its_name(tarn):
    messages = [
        canal_change("INSERT", {"id": 1, "wide": 11, "v": 1}),
        canal_change("ALTER", sql="alter table t drop id, change wide id bigint"),
        canal_change("UPDATE", {"id": 11, "v": 2}),
    ]
    tarn.ingest(messages, "--decode", "canal")
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"id_dropped": None, "id": 11, "v": 2}]


def test_a_table_that_takes_anothers_place_gets_a_warning(tarn):
    messages = [canal_change("INSERT", A), canal_change("RENAME", sql="rename table t to x, staging to t")]
    assert "load the table afresh" in tarn.ingest(messages, "--decode", "canal").stderr
    assert pyiceberg_rows(tarn.warehouse, "db.t") == pyiceberg_rows(tarn.warehouse, "db.x") == [A]


@pytest.mark.parametrize(
    ("old", "first", "new", "second"),
    [("int", "20240506", "date", "2024-05-06"), ("time", "07:08:09", "datetime", "2024-05-06 07:08:09")],
)
def test_a_type_that_cannot_be_followed_loses_no_row_and_names_the_flag(tarn, old, first, new, second):
    def insert(number, value, kind):
        return canal_change("INSERT", {"id": number, "v": value}, mysqlType={"id": "int", "v": kind})

    done = tarn.ingest([insert(1, first, old), insert(2, second, new)], "--decode", "canal")
    [letter] = pyiceberg_rows(tarn.warehouse, "tarn.rejected")
    assert "--column 'v string'" in done.stderr and "--column 'v string'" in letter["reason"]
    tarn.ingest([bytes.fromhex(letter["value"]).decode()], "--decode", "canal", "--column", "v string")
    assert len(pyiceberg_rows(tarn.warehouse, "db.t")) == 2


@pytest.mark.parametrize(
    ("partitioning", "statements", "name"),
    [
        ("a", ["alter table t change a c text", "alter table t add a text"], "a"),
        ("a", ["alter table t change a c text, change b a text"], "a"),
        ("bucket(2,id)", [], "id_bucket"),
    ],
)
def test_no_column_takes_the_name_of_another_ones_partition_field(tarn, partitioning, statements, name):
    """Iceberg's Java library refuses to load a table in which one has."""
    steps = [A, *statements, {"id": 2, name: "first"}, {"id": 3, name: "after a restart"}]
    messages = [message("canal", step, second + 1) for second, step in enumerate(steps)]
    flags = ["--decode", "canal", "--partition-by", partitioning]
    assert f"is stored as {name}_column" in tarn.ingest(messages[:-1], *flags).stderr
    assert "warning" not in tarn.ingest(messages, *flags).stderr

    table = pyiceberg_table(tarn.warehouse, "db.t")
    assert [field.name for field in table.spec().fields] == [name]
    assert name not in table.schema().column_names
    values = {row["id"]: row[f"{name}_column"] for row in pyiceberg_rows(tarn.warehouse, "db.t")}
    assert (values[2], values[3]) == ("first", "after a restart")


def test_a_renamed_table_is_partitioned_by_the_column_that_was_renamed(tarn):
    steps = [A, "alter table t change a c text, change b a text", "rename table t to u"]
    messages = [message("canal", step, second + 1) for second, step in enumerate(steps)]
    for end in (2, 3):
        tarn.ingest(messages[:end], "--decode", "canal", "--partition-by", "truncate(1,a)")
    assert [field.source_id for field in pyiceberg_table(tarn.warehouse, "db.u").spec().fields] == [2]
    assert pyiceberg_rows(tarn.warehouse, "db.u") == [{"id": 1, "c": "A", "a": "B"}]


@pytest.mark.parametrize("mode", ["cow", "mor"])
def test_a_value_that_an_update_left_out_outlasts_hudis_rewrite_for_a_rename(tarn, mode):
    messages = [
        canal_change("INSERT", A),
        canal_change("UPDATE", {"id": 1, "b": "new"}, old=[{"b": "B"}]),
        canal_change("ALTER", sql="alter table t change a c text"),
    ]
    for end in (1, 3):
        tarn.ingest(messages[:end], "--decode", "canal", "--format", "hudi", "--mode", mode)
    assert hudi_rows(tarn.warehouse, "db.t") == [{"id": 1, "c": "A", "b": "new"}]


RENAME = "alter table db.t rename column a to c, algorithm=instant"


@pytest.mark.parametrize(
    ("dialect", "statement"),
    [
        ("canal", canal_change("QUERY", table="", isDdl=False, sql=RENAME)),
        ("debezium", {"source": {"db": "", "table": "t"}, "ddl": RENAME}),
    ],
)
def test_a_statement_that_its_message_does_not_describe_is_followed(tarn, dialect, statement):
    tarn.ingest([message(dialect, A, 1), statement], "--decode", dialect, "--key", "id")
    assert pyiceberg_rows(tarn.warehouse, "db.t") == [{"id": 1, "c": "A", "b": "B"}]


@pytest.mark.parametrize(
    ("dialect", "last", "warning"),
    [
        ("debezium", message("debezium", "TRUNCATE `t`", 2), "skipped.operations=none"),
        ("canal", message("canal", "rename table t to t_2024, t_new to t", 2), "table t_new in this one's"),
        ("canal", canal_change("INSERT", {**B, "n": 1}, pkNames=["id", "n"]), "the key has the new column n"),
    ],
)
def test_rows_that_may_have_become_stale_get_a_warning(tarn, dialect, last, warning):
    assert warning in tarn.ingest([message(dialect, A, 1), last], "--decode", dialect).stderr
    assert 1 in [row["id"] for row in pyiceberg_rows(tarn.warehouse, "db.t")]
