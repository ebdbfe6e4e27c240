"""Flags and commands: how they are spelled, and how wrong ones are refused."""

import pytest

INGEST = ["ingest", "--from", "-", "--table", "a.b"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["ingets"], 'unknown command "ingets"; did you mean ingest?'),
        (["frobnicate"], "the commands are ingest, scan, sql, maintain, verify, replay, status and generate"),
        (["--from", "x"], "expected a command"),
        (["ingest"], "ingest needs --from"),
        (["ingest", "events.jsonl"], 'unexpected argument "events.jsonl"'),
        (["ingest", "two\nlines"], "unexpected argument"),
        (["ingest", "--form", "x"], "unknown flag --form; did you mean --from?"),
        (["ingest", "-from", "x"], "unknown flag -from; did you mean --from?"),
        (["ingest", "--timezone=UTC"], "did you mean --source-timezone?"),
        (["ingest", "--order_by", "x"], "did you mean --order-by?"),
        (["ingest", "--zzzzzz"], "unknown flag --zzzzzz; see tarn ingest --help"),
        (["ingest", "-q"], "unknown flag -q"),
        (["ingest", "--where", "x"], "--where is an option of tarn scan"),
        (["ingest", "--from"], "--from: it needs a value"),
        (["ingest", "--from", "--until-end"], "--from: it needs a value"),
        (["ingest", "--warehouse="], "--warehouse: it needs a value"),
        (["scan"], "scan needs a TABLE"),
        (["scan", "a.b", "c.d"], 'unexpected argument "c.d"'),
        (["scan", "a.b", "--column", "x"], "did you mean --columns?"),
        (["scan", "a.b", "--output", "json"], "did you mean jsonl?"),
        (["scan", "a.b", "--limit", "-1"], "--limit"),
        (["scan", "a.b", "--as-of", "2024-13-45"], "neither a snapshot id nor a time"),
        (["scan", "gs://bucket/a/b"], "gs:// storage is not supported"),
    ],
)
def test_a_wrong_command_line_gets_one_line(tarn, args, message):
    assert message in tarn.fails(*args, status=2)


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--decode", "canel", "is not json, canal, debezium, debezium-flat or maxwell; did you mean canal?"),
        ("--mode", "COW", "did you mean cow?"),
        ("--format", "iceburg", "did you mean iceberg?"),
        ("--start", "beginning", "is not earliest or latest"),
        ("--on-error", "deadletter", "did you mean dead-letter?"),
        ("--on-truncate", "ignore", "is not apply or skip"),
        ("--until-end", "maybe", "is not false or true"),
        ("--commit-interval", "60", "is not a duration"),
        ("--commit-interval", "-5s", "is not a duration"),
        ("--commit-interval", "0s", "above zero"),
        ("--commit-interval", "9223372036854775807h", "too large"),
        ("--commit-messages", "0", "not a whole number from 1"),
        ("--commit-messages", "99999999999999999999", "not a whole number"),
        ("--memory", "63M", "the least is 64M"),
        ("--memory", "512", "the least is 64M"),
        ("--memory", "lots", "is not a size"),
        ("--memory", "18014398509481984G", "too large"),
        ("--threads", "0", "from 1 to 1024"),
        ("--threads", "100000", "from 1 to 1024"),
        ("--key", "a,,b", "empty item"),
        ("--table", "a/b.c", "a/b"),
        ("--column", "price money", "money"),
        ("--partition-by", "week(ts)", "week"),
        ("--sample", "absent.json", "cannot read absent.json"),
        ("--sample", "/dev/null", "is empty"),
        ("--set", "format-version", "key=value"),
        ("--set", "write.parquet.compression-codec=rar", "rar"),
        ("--warehouse", "s3:///lake", "names no bucket"),
        ("--warehouse", "abfs://box/lake", "abfs:// storage is not supported"),
        ("--catalog", "sqlite:", "give the path of a local file"),
        ("--catalog", "hive://host", "did you mean thrift://HOST:PORT?"),
        ("--catalog", "hadop", "did you mean hadoop?"),
    ],
)
def test_a_wrong_value_is_refused_before_any_work(tarn, flag, value, message):
    line = tarn.fails(*INGEST, f"{flag}={value}", stdin='{"id":1}\n', status=2)
    assert line.startswith(f"tarn: {flag}: ") and message in line
    assert list(tarn.folder.iterdir()) == []


@pytest.mark.parametrize("flags", [["-X", "hunter2"], ["-Xhunter2"], ["--kafak=sasl.password=hunter2"]])
def test_a_mistyped_kafka_setting_is_not_echoed(tarn, flags):
    assert "hunter2" not in tarn.fails(*INGEST, *flags, status=2)


def test_both_spellings_and_lists_with_spaces(tarn):
    rows = [{"a": 1, "b": 1, "v": "old"}, {"a": 1, "b": 2, "v": "other"}, {"a": 1, "b": 1, "v": "new"}]
    tarn.ingest(
        rows, "--table=x.y", "--key", "a, b", "--warehouse=my lake", "--catalog", "hadoop", "--until-end"
    )
    got = tarn.scan("x.y", "--warehouse", "my lake", "--columns=b, v")
    assert sorted(got, key=lambda row: row["b"]) == [{"b": 1, "v": "new"}, {"b": 2, "v": "other"}]


def test_a_sample_gives_the_schema(tarn):
    (tarn.folder / "sample.json").write_text('{"id": 1, "score": 0.5}')
    tarn.ingest([{"id": 7, "score": 2}], "--table", "a.b", "--sample", "sample.json")
    assert tarn.run("scan", "a.b", "--output=jsonl").stdout == '{"id":7,"score":2.0}\n'
