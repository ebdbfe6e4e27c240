"""How the Spark jobs' flags are bound and checked, as --print-config shows it."""

import json

import pytest

from support.jobs import required_flags, table_info, write_checkpoint

CANAL = ["Canal2Hudi", *required_flags(), "-g", "lake/", "-m", table_info("t")]
LOG = [
    "Log2Hudi",
    *required_flags(),
    "-g",
    "lake",
    "-z",
    "id,ts",
    "-q",
    "logday,hm",
    "-j",
    '{"id":"a","ts":1}',
]
WRITE = "hoodie.datasource.write."


def config(tarn, *words):
    lines = [line.strip() for line in tarn.run(*words, "--print-config").stdout.splitlines()]
    assert list(tarn.folder.iterdir()) == []
    return lines


def changed(words, flag, value):
    at = words.index(flag) + 1
    return [*words[:at], value, *words[at + 1 :]]


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        pytest.param(
            CANAL,
            [
                "changes: append",
                "mode: cow",
                "start: latest",
                "commit-interval: 300s",
                "hoodie.index.type: SIMPLE",
            ],
            id="defaults",
        ),
        pytest.param(
            [*CANAL, "-y", "mor", "-t", "false", "-m", "7", "-p", "40", "-s", "FALSE", "-s", "hms"],
            [
                "mode: mor",
                "hoodie.compact.inline: false",
                "hoodie.compact.inline.max.delta.commits: 7",
                "group: events",
            ],
            id="second uses",
        ),
        pytest.param(
            ["Canal2Hudi", "--sourceTopic", "a,b", *changed(CANAL[1:], "-t", "false"), "-y", "MOR"],
            ["- kafka://127.0.0.1:9/a,b", "hoodie.compact.inline: false"],
            id="a long name uses up its letter",
        ),
        pytest.param(
            [
                *LOG,
                "-s",
                "false",
                "-s",
                "news",
                "-s",
                "hms",
                "-u",
                "events",
                "-z",
                "thrift://x:1",
                "-x",
                "no pair",
            ],
            ["table: news.events", "- id", "hoodie.index.type: GLOBAL_BLOOM", "hoodie.keep.max.commits: 4"],
            id="Log2Hudi's letters",
        ),
        pytest.param(
            [*CANAL, "-i=5", "-k:9", "--startPos=EARLIEST", "--hudiWriteOperation:upsert", "-n", "--help"],
            [
                "commit-interval: 5s",
                "commit-messages: 9",
                "start: earliest",
                "changes: upsert",
                "order-by: modified",
            ],
            id="spellings",
        ),
        pytest.param(
            changed(CANAL, "-b", "PLAINTEXT://127.0.0.1:9, 127.0.0.1:7"),
            ["- kafka://127.0.0.1:9,127.0.0.1:7/events"],
            id="a listener's name",
        ),
        pytest.param(
            [*CANAL, "-x", "hoodie.datasource.meta.sync.enable=false"], ["mode: cow"], id="sync is off"
        ),
        pytest.param([*CANAL, "-y", "other"], ["mode: cow"], id="an unknown type"),
        pytest.param(changed(CANAL, "-g", "lake/x_"), ["location: lake/x_db/t"], id="no slash is added"),
        pytest.param(changed(CANAL, "-g", "${A}"), ["location: $${A}db/t"], id="no variable"),
        pytest.param([*CANAL, "-u", "true"], ["spark-replay: true"], id="concurrent"),
        pytest.param([*CANAL, "-w", "upsert", "--applyDeletes", "true"], ["changes: mirror"], id="deletes"),
        pytest.param(
            [
                *CANAL,
                "-x",
                f"hoodie.keep.max.commits=9=8, {WRITE}operation=upsert,{WRITE}precombine.field=v,",
            ],
            ["hoodie.keep.max.commits: 9", "changes: upsert", "order-by: v"],
            id="-x overrides",
        ),
        pytest.param(
            changed(CANAL, "-m", table_info("t*", recordKey="a, b", partitionTimeColumn="made at")),
            [
                "- db.t[*]",
                "- a,b",
                f"{WRITE}recordkey.field: a,b",
                "- month = date_format(`made at`, yyyyMM)",
            ],
            id="awkward names",
        ),
        pytest.param(
            changed(LOG, "-z", "id,hm,ts"), ["- id,hm", f"{WRITE}precombine.field: ts"], id="composite"
        ),
    ],
)
def test_binding(tarn, words, wanted):
    assert set(wanted) <= set(config(tarn, *words))


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        ("1.0", "double"),
        ("true", "boolean"),
        ("null", "string"),
        ('"2021-06-24"', "string"),
        ("9223372036854775807", "long"),
        ("123456789012345678901", "decimal(21,0)"),
        ("[]", "list<string>"),
        ("[1, null, 0.5]", "list<double>"),
        ('[1, "a"]', "list<string>"),
        ('[{"b": 1}, {"a": null, "B c": {}}]', "list<struct<a: string, b: long>>"),
        ('{"x": {}}', None),
    ],
)
def test_the_samples_columns_are_those_that_spark_infers(tarn, value, wanted):
    lines = config(tarn, *changed(LOG, "-j", f'{{"ts": 1,\r\n "Z": {value}, "id": "a"}}'))
    columns = [
        line[2:].strip("'") for line in lines[lines.index("column:") + 1 : lines.index("schema: fixed")]
    ]
    assert [c.replace(", 0)", ",0)") for c in columns] == [f"Z {wanted}"] * bool(wanted) + [
        "id string",
        "ts long",
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([*CANAL, "-i", "1", "-i", "2"], "-i is given too often"),
        ([*CANAL, "--sourceTopic", "b"], "--sourceTopic is given too often"),
        ([*CANAL, "-j", "{}"], "unknown flag -j"),
        ([*LOG, "--applyDeletes", "true"], "unknown flag --applyDeletes"),
        ([*CANAL, "-i5"], "unknown flag -i5"),
        ([*CANAL, "upsert"], "unexpected argument upsert"),
        ([*CANAL, "-w"], "-w needs a value"),
        (LOG[:-2], "-j (jsonMetaSample) is missing"),
        (["Debezium2Hudi"], "-e (env) is missing"),
    ],
)
def test_a_wrong_word_gives_the_usage_and_255(tarn, words, cause):
    assert tarn.run(*words, status=255).stderr == f"tarn: {cause}\n\n" + tarn.run(words[0], "--help").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([*CANAL, "-s", "True"], "-r (syncJDBCUrl): the sync mode jdbc needs a URL"),
        ([*CANAL, "-x", "hoodie.datasource.hive_sync.enable=true"], "-r (syncJDBCUrl): the sync mode"),
        ([*CANAL, "-x", "hoodie.datasource.meta.sync.enable=true"], "-r (syncJDBCUrl): the sync mode"),
        ([*CANAL, "-s", "true", "-s", "other"], '-s (syncMode): the sync mode "other" is not'),
        ([*CANAL, "-u", "yes"], '-u (concurrent): "yes" is neither true nor false'),
        (changed(CANAL, "-g", "gs://bucket/"), "-g (hudiEventBasePath): gs:// storage is not"),
        (changed(LOG, "-g", "s3a:///a"), "-g (hudiEventBasePath): s3a:///a names no bucket"),
        (changed(LOG, "-c", "oss://b/c"), "-c (checkpointDir): oss:// storage is not"),
        (changed(LOG, "-c", ""), "-c (checkpointDir): it needs a value"),
        (changed(LOG, "-e", "test"), "neither prod nor dev"),
        ([*CANAL, "-i", "soon"], "-i (trigger)"),
        ([*CANAL, "-k", "0"], "-k (maxOffset)"),
        ([*CANAL, "-o", '{"events":[1]}'], "-o (startPos): expected Kafka offsets"),
        ([*CANAL, "-w", "delete"], "is not insert, bulk_insert or upsert"),
        ([*CANAL, "--applyDeletes", "true"], "deletes need -w upsert"),
        ([*CANAL, "-x", "a=1,b"], "-x (hudiConf): settings are written as key=value"),
        ([*CANAL, "-x", "hoodie.unheard.of=1"], "-x (hudiConf): hoodie.unheard.of is not supported"),
        (CANAL[:-2], "-m (tableInfoJson): list the tables"),
        (changed(CANAL, "-m", "{tableInfo:[]}"), "not valid JSON"),
        (changed(CANAL, "-m", table_info("t", "t")), "db.t is listed twice"),
        (changed(CANAL, "-m", table_info("t", recordKey=None)), 'table 1 needs "recordKey"'),
        (changed(CANAL, "-m", table_info("../t")), "cannot name a table"),
        (changed(CANAL, "-m", table_info("t ")), "a space around a name"),
        (changed(LOG, "-j", "sample.json"), "-j (jsonMetaSample): not valid JSON"),
        (changed(LOG, "-j", "[1]"), "must be a JSON object"),
        (changed(LOG, "-j", '{"id":1,"ID":2}'), "id and ID would be one column"),
        (changed(LOG, "-z", "id"), "and then the precombine column"),
        (changed(LOG, "-z", "mmid,ts"), "-z (hudiKeyField): the sample has no field mmid"),
        (changed(LOG, "-q", "day"), "-q (hudiPartition): the sample has no field day"),
    ],
)
def test_a_wrong_value_is_refused_before_any_work(tarn, words, cause):
    assert cause in tarn.fails(*words, status=2)
    assert cause in tarn.fails(*words, "--print-config", status=2)
    assert list(tarn.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("v2\n{}\n{}", "its first line is not v1"),
        ("", "its first line is not v1"),
        ('v1\n{}\n{"events":{"0":', "expected Kafka offsets"),
        ('v1\n{}\n{"logOffset":3}', "expected Kafka offsets"),
        ("v1\n{}\n" + json.dumps({"events": {"0": 1.5}}), "expected Kafka offsets"),
        ("v1\n{}\n{}\n{}", "more than one source"),
        (None, "No such file"),
    ],
)
def test_a_checkpoint_that_cannot_be_read_is_refused(tarn, text, cause):
    write_checkpoint(tarn.folder / "checkpoint", None, {3: {"events": {0: 1}}}, 3)
    path = tarn.folder / "checkpoint" / "offsets" / "3"
    path.unlink() if text is None else path.write_text(text)
    line = tarn.fails(*CANAL)
    assert cause in line and str(path) in line
