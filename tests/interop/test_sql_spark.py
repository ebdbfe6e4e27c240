"""Seeded random SQL gives the same rows in tarn and in Spark. TARN_SQL_SEEDS=10-50 tries other seeds."""

import contextlib
import json
import os
import random
import subprocess

import pytest

from support.engines import unordered
from support.paths import TARN
from support.spark_dialogue import Spark, SparkError
from support.sql_expressions import LITERALS, TYPES, Expressions
from support.sql_scripts import Script

pytestmark = pytest.mark.spark

FIRST, LAST = map(int, os.environ.get("TARN_SQL_SEEDS", "0-3").split("-"))
SEEDS = range(FIRST, LAST + 1)
LAYOUTS = [(2, "merge-on-read"), (3, "merge-on-read"), (2, "copy-on-write"), (3, "copy-on-write")]
STEPS = 16
EXPRESSIONS = 150
# All that tarn may refuse of these statements, where Spark 3 has an answer.
REFUSALS = (
    "overflow: ",
    "cannot be sure to read",
    "not UTF-8",
    "element_at counts from 1",
    "cannot format with",
)


class RefusalError(Exception):
    pass


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with Spark(tmp_path_factory.mktemp("sql") / "warehouse") as running:
        yield running


def ask_tarn(warehouse, statement):
    command = [TARN, "sql", "--warehouse", warehouse, "--output", "jsonl", statement]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60, check=False)
    if done.returncode == 1 and any(reason in done.stderr for reason in REFUSALS):
        raise RefusalError(done.stderr)
    assert done.returncode == 0, f"{statement}\n{done.stderr}"
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


@pytest.fixture(scope="module")
def edges(spark):
    """A table that Spark fills with every literal of each family, and nulls."""
    dice = random.Random(0)
    height = max(map(len, LITERALS.values())) + 2
    columns = [dice.sample(([*values, "null"] * height)[:height], height) for values in LITERALS.values()]
    rows = ", ".join(f"({n}, {', '.join(row)})" for n, row in enumerate(zip(*columns, strict=True)))
    declared = ", ".join(f"a_{family} {TYPES[family]}" for family in LITERALS)
    spark.ask(f"create table db.edges (n int, {declared}) using iceberg")
    spark.ask(f"insert into db.edges values {rows}")
    return {f"a_{family}": family for family in LITERALS}


def select(expressions):
    items = ", ".join(f"{text} as v{i}, typeof({text}) as t{i}" for i, text in enumerate(expressions))
    return f"select {items} from db.edges order by n"


def typed_columns(rows, count):
    return [
        json.dumps([rows[0][f"t{i}"], *(row[f"v{i}"] for row in rows)], ensure_ascii=False)
        for i in range(count)
    ]


def spark_columns(spark, expressions):
    """An expression that Spark refuses gives the reason."""
    try:
        return typed_columns(spark.ask(select(expressions)), len(expressions))
    except SparkError as error:
        if len(expressions) == 1:
            return [str(error).split("\n", 1)[1].strip()[:300]]
    half = len(expressions) // 2
    return spark_columns(spark, expressions[:half]) + spark_columns(spark, expressions[half:])


@pytest.mark.parametrize("seed", SEEDS)
def test_expressions_have_sparks_values_and_types(spark, edges, seed):
    dice = random.Random(seed)
    terms = Expressions(dice, edges)
    ours = {}
    for _ in range(EXPRESSIONS):
        text = terms.make(
            dice.choice([*LITERALS, *["bool", "int", "decimal", "string"] * 3]), dice.randint(1, 3)
        )
        with contextlib.suppress(RefusalError):
            ours[text] = typed_columns(ask_tarn(spark.warehouse, select([text])), 1)[0]
    assert len(ours) > EXPRESSIONS * 0.75
    texts = list(ours)
    theirs = [
        column for at in range(0, len(texts), 25) for column in spark_columns(spark, texts[at : at + 25])
    ]
    differences = [
        f"{text}\n  tarn:  {ours[text]}\n  Spark: {want}"
        for text, want in zip(texts, theirs, strict=True)
        if ours[text] != want
    ]
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.soak
def test_scripts_give_sparks_rows_alone_and_taking_turns(spark, seed):
    """tarn alone writes one table and Spark another. They toss a coin for each statement on a third."""
    script, coin = Script(seed), random.Random(seed)
    ours, theirs, shared = (f"db.{owner}{seed}" for owner in ("ours", "theirs", "shared"))
    history = []

    def in_tarn(statement, table):
        return ask_tarn(spark.warehouse, statement.replace("{t}", table))

    def in_spark(statement, table):
        return spark.ask(statement.replace("{t}", table))

    def run(statement):
        with contextlib.suppress(RefusalError):
            in_tarn(statement, ours)
            in_spark(statement, theirs)
            engine = coin.choice([in_tarn, in_spark])
            history.append(f"{statement}; -- {engine.__name__}")
            engine(statement, shared)

    def compare(query, readings):
        want = unordered(in_spark(query, theirs))
        for engine, table in readings:
            with contextlib.suppress(RefusalError):
                assert unordered(engine(query, table)) == want, "\n".join(
                    [*history, f"{query}; -- {engine.__name__} {table}"]
                )

    by_tarn = [(in_tarn, table) for table in (ours, theirs, shared)]
    run(script.create(*LAYOUTS[seed % len(LAYOUTS)]))
    run(script.insert())
    for _ in range(STEPS):
        run(script.step())
        compare(script.query(), by_tarn)
    assert len(history) > STEPS * 0.75
    run(script.insert())
    compare("select * from {t}", [*by_tarn, (in_spark, ours), (in_spark, shared)])
