"""The limits of docs/limits.md, from just within and just past, under caps on memory and CPU time."""

import csv
import io
import json
import re
import struct
import uuid
import zlib

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from readers import read_columns, table_folder
from support.aws import Answer, Imitation, environment
from support.hudi import HUDI, WRITE, log_files, sets
from support.messages import canal_change
from support.program import write_jsonl
from support.resources import MB, Capped

pytestmark = pytest.mark.optimized

TABLE = ("--table", "db.t")
FORMATS = {"iceberg": (), "hudi": (*HUDI, "--mode", "mor"), "both": ("--format", "both")}
TOO_LARGE = "the message is larger than the limit of 64 MiB"


@pytest.fixture
def tarn(tmp_path):
    return Capped(tmp_path)


def column(tarn, name, table="db.t"):
    """As PyIceberg or hudi-rs reads it."""
    return read_columns(table_folder(tarn.warehouse, table), (name,))[name].to_pylist()


def ids(tarn):
    return sorted(row["id"] for row in tarn.scan("db.t", "--columns", "id"))


def reasons(tarn):
    return [letter["reason"] for letter in tarn.scan("tarn.rejected", "--columns", "reason")]


def message_of(size, number):
    return b'{"id":%d,"text":"' % number + b"x" * (size - len('{"id":0,"text":""}')) + b'"}'


def nested(depth, opening='{"a":', closing="}"):
    return opening * depth + "1" + closing * depth


def varint(number):
    """Zigzag, as Avro and Thrift have it."""
    number, out = number << 1, b""
    while number > 127:
        number, out = number >> 7, out + bytes([number & 127 | 128])
    return out + bytes([number])


# Messages


def test_the_largest_message(tarn):
    tarn.memory_bytes = 1024 * MB
    message = message_of(64 * MB, 1)
    (tarn.folder / "in").write_bytes(message + b'\n{"id":2}\n')
    tarn.run("ingest", "--from", "in", *TABLE)
    assert column(tarn, "text") == [json.loads(message)["text"], None]


@pytest.mark.parametrize("source", ["in", "-"])
def test_a_larger_message_stops_the_run_after_committing_those_before_it(tarn, source):
    text = b'{"id":1}\n' + message_of(64 * MB + 1, 2) + b'\n{"id":3}\n'
    (tarn.folder / "in").write_bytes(text)
    done = tarn.run("ingest", "--from", source, *TABLE, stdin=text.decode() * (source == "-"), status=1)
    assert f"line 2: {TOO_LARGE}" in done.stderr
    assert column(tarn, "id") == [1]

    (tarn.folder / "in").write_bytes(b'{"id":1}\n' * (source == "in") + b'{"id":3}\n')
    tarn.run("ingest", "--from", "in", *TABLE)
    assert ids(tarn) == [1, 3]


def test_a_larger_message_in_kafka_is_a_whole_dead_letter(tarn, broker):
    tarn.memory_bytes = 1536 * MB
    topic, large = f"large-{uuid.uuid4().hex}", message_of(64 * MB + 1, 2)
    broker.create_topic(topic)
    broker.produce(topic, [b'{"id":1}', large, b'{"id":3}'], settings={"message.max.bytes": 256 * MB})
    tarn.run("ingest", "--from", broker.url(topic), "--until-end", *TABLE)
    assert (ids(tarn), reasons(tarn)) == ([1, 3], [TOO_LARGE])
    assert column(tarn, "value", "tarn.rejected") == [large]
    broker.delete_topic(topic)


@pytest.mark.soak
def test_a_message_too_large_for_a_dead_letter_stops_the_run(tarn, broker):
    tarn.memory_bytes = 1536 * MB
    broker.create_topic(topic := f"large-{uuid.uuid4().hex}")
    broker.produce(topic, [message_of(128 * MB + 1, 1)], settings={"message.max.bytes": 256 * MB})
    command = ("ingest", "--from", broker.url(topic), "--until-end", *TABLE)
    assert "offset 0: the message is larger than the limit of 128 MiB" in tarn.run(*command, status=1).stderr
    broker.delete_topic(topic)


def test_empty_objects_in_a_list_cannot_fill_the_memory(tarn):
    tarn.memory_bytes = 512 * MB
    fields = {f"c{n}": True for n in range(400)}
    rows = [
        {"id": 1, "list": [fields]},
        {"id": 2, "list": [{}] * 3_000_000},
        {"id": 3, "list": [{}] * 40_000},
    ]
    tarn.ingest(rows, *TABLE)
    assert ids(tarn) == [1, 3]
    assert "more than 16000000 fields" in reasons(tarn)[0]


# Nesting


@pytest.mark.parametrize("brackets", [('{"a":', "}"), ("[", "]")], ids=["structs", "lists"])
@pytest.mark.parametrize("name", FORMATS)
def test_nesting_of_rows(tarn, name, brackets):
    def row(number, depth):
        return f'{{"id":{number},"c{depth}":{nested(depth - 1, *brackets)}}}'

    flags = (*TABLE, "--key", "id", *FORMATS[name])
    tarn.ingest([row(1, 64), row(2, 65), row(3, 1_000_000), {"id": 4}], *flags)
    tarn.ingest([row(4, 64)], *flags)
    assert sorted(tarn.scan("db.t"), key=lambda r: r["id"]) == [json.loads(row(n, 64)) for n in (1, 4)]
    assert sorted(re.search(r"more than \d+ deep", reason)[0] for reason in reasons(tarn)) == [
        "more than 256 deep",
        "more than 64 deep",
    ]


def test_deeper_json_is_kept_as_text(tarn):
    tarn.ingest([f'{{"id":{n},"c":{nested(n)}}}' for n in (255, 257)], *TABLE, "--column", "c string")
    assert column(tarn, "c") == [nested(255)]
    assert "nested more than 256 deep" in reasons(tarn)[0]


def test_nesting_of_avro_schemas(tarn):
    def schema(path):
        kind = "int"
        for level in range(int(re.search(r"\d+", path)[0])):
            kind = {"type": "record", "name": f"r{level}", "fields": [{"name": "a", "type": kind}]}
        return Answer(json.dumps({"schema": json.dumps(kind)}))

    depths = (63, 64, 201)
    # A frame is a zero and the id of its schema.
    (tarn.folder / "in").write_bytes(b"".join(struct.pack(">bib", 0, n, 2) + b"\n" for n in depths))
    with Imitation(lambda asked: schema(asked.path)) as registry:
        tarn.run("ingest", "--from", "in", *TABLE, "--schema-registry", registry.url)
    assert tarn.scan("db.t") == [json.loads(nested(63))]
    assert [re.search(r"(\d+) deep", reason)[1] for reason in reasons(tarn)] == ["64", "200"]


def test_nesting_of_parquet_schemas(tarn):
    for depth in (64, 65):
        kind = pa.int64()
        for _ in range(depth - 1):
            kind = pa.struct({"a": kind})
        rows = pa.Table.from_pylist([json.loads(nested(depth))], pa.schema({"a": kind}))
        pq.write_table(rows, tarn.folder / f"{depth}.parquet", store_schema=False)
    assert "nest more than 64 deep" in tarn.fails("ingest", "--from", "65.parquet", *TABLE)
    tarn.run("ingest", "--from", "64.parquet", *TABLE)
    assert tarn.scan("db.t") == [json.loads(nested(64))]


def test_nesting_in_sql(tarn):
    tarn.memory_bytes = 512 * MB
    assert tarn.run("sql", "--output=csv", f"select {nested(198, '(', ')')} n").stdout == "n\r\n1\r\n"
    assert "more than 200 deep" in tarn.fails("sql", stdin=f"select {nested(10**6, '(', ')')}", status=2)
    tarn.run("sql", f"create table db.t (a {'array<' * 63}int{'>' * 63})")
    deeper = f"create table db.u (a {'array<' * 64}int{'>' * 64})"
    assert "more than 64 deep" in tarn.fails("sql", deeper, status=2)

    assert tarn.scan("db.t", "--where", "(" * 63 + "a is null" + ")" * 63) == []
    assert "64" in tarn.fails("scan", "db.t", "--where", "(" * 50_000 + "a is null", status=2)


# Columns and tables


@pytest.mark.parametrize("name", ["iceberg", pytest.param("hudi", marks=pytest.mark.soak)])
def test_number_of_columns(tarn, name):
    def wide(number, count):
        return {"id": number} | {f"c{n}": n for n in range(1, count)}

    rows = [{"id": 1}, *[wide(2, 10_001)] * 100, wide(3, 10_000), {"id": 4, "more": 1}, {"id": 5}]
    tarn.ingest(rows, *TABLE, *FORMATS[name])
    assert tarn.scan("db.t", "--where", "id = 3") == [wide(3, 10_000)]
    assert ids(tarn) == [1, 3, 5]
    assert ["more than 10000 fields" in reason for reason in reasons(tarn)] == [True] * 101


def insert(table="t", database="db", **row):
    return {"database": database, "table": table, "type": "insert", "data": row}


def test_too_many_tables_stop_the_run(tarn):
    source = write_jsonl(tarn.folder / "in", (insert(f"t{n}", id=n) for n in range(1, 3000)))
    flags = ("ingest", "--from", source, "--decode", "maxwell", "--memory", "64M")
    assert "db.t2049 is past the limit of 2048 tables in a run; give more --memory" in tarn.fails(*flags)
    tarn.run(*flags, "--include", "db.t2999")
    assert column(tarn, "id", "db.t2999") == [2999]


@pytest.mark.soak
def test_the_most_tables(tarn):
    tarn.ingest((insert(f"t{n}", id=n) for n in range(2048)), "--decode", "maxwell", "--memory", "64M")
    assert [column(tarn, "id", f"db.t{n}") for n in range(2048)] == [[n] for n in range(2048)]


@pytest.mark.parametrize("name", FORMATS)
def test_length_of_names(tarn, name):
    longest, key = "é" * 127 + "t", "k" * 4096
    rows = [insert(longest, longest, id=1, **{key: 1}), insert(longest, longest, id=2, **{key + "k": 1})]
    rows += [insert(longest + "t", id=3), insert("t", longest + "t", id=4)]
    tarn.ingest(rows, "--decode", "maxwell", *FORMATS[name])
    assert tarn.scan(f"{longest}.{longest}") == [{"id": 1, key: 1}]
    assert [re.search(r"longer than (\d+) bytes", r)[1] for r in reasons(tarn)] == ["4096", "255", "255"]


@pytest.mark.parametrize(
    "name, partitioning, longest",
    [("p", "p", "x" * 253), ("p", "p", "é:" * 50 + "xxx"), ("城", "truncate(300,`城`)", "x" * 242)],
)
@pytest.mark.parametrize("key", [(), ("--key", "id")], ids=["appends", "upserts"])
def test_length_of_hudis_partition_values(tarn, key, name, partitioning, longest):
    rows = [{"id": n, name: value} for n, value in enumerate([longest + "x", longest, longest * 1000, "a"])]
    flags = (*TABLE, *HUDI, *key, "--partition-by", partitioning)
    tarn.ingest(rows, *flags)
    assert ids(tarn) == [1, 3]
    assert (
        reasons(tarn)
        == [f"column {name}: the name of the partition's folder would be longer than 255 bytes"] * 2
    )
    assert max(len(path.name.encode()) for path in table_folder(tarn.warehouse, "db.t").iterdir()) == 255
    tarn.run("verify", "--from", "input.jsonl", *flags)


# Compressed input


@pytest.mark.parametrize("codec", ["gzip", pytest.param("zstd", marks=pytest.mark.soak)])
def test_a_compressed_file_may_hold_more_than_the_memory_but_no_larger_message(tarn, codec):
    def compress(text):
        return pa.compress(text, codec, asbytes=True)

    blanks, letters = compress(b" " * (MB - 1) + b"\n"), compress(b"x" * MB)
    parts = [compress(b'{"id":1}\n'), blanks * 300, compress(b'{"id":2}\n{"text":"'), letters * 10_000]
    (tarn.folder / "in").write_bytes(b"".join(parts))
    assert f"line 303: {TOO_LARGE}" in tarn.run("ingest", "--from", "in", *TABLE, status=1).stderr
    assert ids(tarn) == [1, 2]


def test_the_window_of_a_zstd_file(tarn):
    def write(window_bits, text=b'{"id":1}\n'):
        header = b"\x28\xb5\x2f\xfd\0" + bytes([window_bits - 10 << 3])
        (tarn.folder / "in").write_bytes(header + (len(text) << 3 | 1).to_bytes(3, "little") + text)

    write(28)
    assert "window is larger than the limit of 128 MiB" in tarn.fails("ingest", "--from", "in", *TABLE)
    write(27)
    tarn.run("ingest", "--from", "in", *TABLE)
    assert ids(tarn) == [1]


def with_page_size(content, size):
    """Makes the first page of the Parquet file within `content` claim that size, in the same bytes."""
    at = content.index(b"PAR1") + len(b"PAR1\x15\0\x15")
    claim = varint(size) + b"\x15\2\0"
    return content[:at] + claim + content[at + len(claim) :]


def test_a_parquet_page_past_the_limit(tarn):
    pq.write_table(pa.table({"id": range(100)}), path := tarn.folder / "in.parquet", compression="zstd")
    path.write_bytes(with_page_size(path.read_bytes(), 1024 * MB + 1))
    assert "a page is larger than the limit of 1024 MiB" in tarn.fails("ingest", "--from", path, *TABLE)


@pytest.mark.soak
def test_a_parquet_page_within_the_limit(tarn):
    tarn.memory_bytes = 2048 * MB
    rows = pa.table({"text": pa.repeat("x" * (MB - 4), 1024)}, pa.schema([("text", pa.string(), False)]))
    options = {"use_dictionary": False, "data_page_size": 1 << 31, "write_statistics": False}
    pq.write_table(rows, tarn.folder / "in.parquet", compression="zstd", **options)
    tarn.run("ingest", "--from", "in.parquet", *TABLE)
    total = tarn.run("sql", "--output=csv", "select sum(length(text)) n from db.t").stdout
    assert total.split() == ["n", str(1024 * (MB - 4))]


def test_a_page_in_a_hudi_log_block_has_the_same_limit(tarn):
    for value in "ab":
        tarn.ingest([{"id": 1, "v": value}], *TABLE, "--key", "id", *FORMATS["hudi"])
    assert column(tarn, "v") == ["b"]
    (log,) = log_files(tarn)
    log.write_bytes(with_page_size(log.read_bytes(), 1024 * MB + 1))
    error = tarn.fails("scan", "db.t", "--output=jsonl", "--columns", "_hoodie_commit_time")
    assert "a page is larger than the limit of 1024 MiB" in error


PACKERS = {
    "deflate": lambda block: zlib.compress(block, 1)[2:-4],
    "zstandard": lambda block: pa.compress(block, "zstd", asbytes=True),
    "snappy": lambda block: pa.compress(block, "snappy", asbytes=True) + struct.pack(">I", zlib.crc32(block)),
}


@pytest.mark.parametrize(
    "codec", ["zstandard", *(pytest.param(c, marks=pytest.mark.soak) for c in ("deflate", "snappy"))]
)
def test_size_of_an_avro_block(tarn, codec):
    tarn.memory_bytes = 768 * MB
    tarn.ingest([{"id": 1}], *TABLE)
    (path,) = tarn.warehouse.glob("db/t/metadata/snap-*.avro")
    reader = fastavro.block_reader(io.BytesIO(path.read_bytes()))
    record, schema = next(reader).bytes_.getvalue(), json.loads(reader.metadata["avro.schema"])
    schema["fields"].append({"name": "padding", "type": "bytes", "field-id": 9999})

    def pad(size):
        header, sync = io.BytesIO(), bytes(16)
        properties = {"avro.schema": json.dumps(schema), "avro.codec": codec}
        fastavro.schemaless_writer(header, {"type": "map", "values": "string"}, properties)
        padding = size - len(record) - len(varint(size))
        block = PACKERS[codec](record + varint(padding) + bytes(padding))
        path.write_bytes(b"Obj\1" + header.getvalue() + sync + varint(1) + varint(len(block)) + block + sync)

    pad(256 * MB)
    assert ids(tarn) == [1]
    pad(256 * MB + 1)
    assert "holds more than 256 MiB" in tarn.fails("scan", "db.t", "--output=jsonl")


# Answers of servers


class Flood(Imitation):
    """Answers with blanks for as long as they are taken, and states no length."""

    def finish_request(self, request, client_address):
        request.recv(65536)
        request.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
        while True:
            request.sendall(b" " * MB)

    def handle_error(self, request, client_address):
        """The client has hung up."""


def ask_catalog(tarn, server):
    with server:
        return tarn.fails("scan", "db.t", "--catalog", server.url)


def test_an_endless_answer(tarn):
    tarn.memory_bytes = 768 * MB
    assert "the answer is larger than the limit of 256 MiB" in ask_catalog(tarn, Flood(None))


@pytest.mark.parametrize(
    "headers, cause",
    [
        ({"Content-Length": str(256 * MB + 1)}, "the answer is larger than the limit of 256 MiB"),
        ({f"X-{n}": "x" * 60_000 for n in range(18)}, "headers are larger than the limit of 256 KiB"),
    ],
    ids=["body", "headers"],
)
def test_an_answer_past_the_limit_is_not_asked_for_again(tarn, headers, cause):
    server = Imitation(lambda _: Answer(headers=headers))
    assert cause in ask_catalog(tarn, server)
    assert len(server.asked) == 1


@pytest.mark.soak
def test_an_answer_within_the_limit(tarn):
    tarn.memory_bytes = 768 * MB
    body = '{"error":{"message":"It was read.","type":"Refused","code":400}}'
    assert "It was read." in ask_catalog(tarn, Imitation(lambda _: Answer(body.rjust(256 * MB), 400)))


def test_a_stored_file_past_the_limit(tarn):
    def answer(asked):
        if "?" in asked.path:
            entry = "<Key>db/t/metadata/v1.metadata.json</Key><Size>1</Size>"
            entry += "<LastModified>2024-01-01T00:00:00Z</LastModified>"
            return Answer(f"<ListBucketResult><Contents>{entry}</Contents></ListBucketResult>")
        return Answer(headers={"Content-Length": str(4096 * MB + 1)})

    with Imitation(answer) as store:
        error = tarn.fails("scan", "s3://lake/db/t", env=environment(store.url))
    assert "the answer is larger than the limit of 4096 MiB" in error


# Names and values from the data

REFUSED = ["..", ".", "../up", "a/b", "../../../up", "nul\0", "two\nlines", "_tarn", ".hoodie", "x" * 5000]
ODD = ["%2e%2e", "%2E%2E%2Fup", "..\\up", "...", ".. ", "．．", "~", "a:b", "a#b?c", "metadata", "$HOME"]
LAYOUTS = FORMATS | {
    f"{name} {'hive' if is_hive else 'bare'} {'encoded' if is_encoded else 'plain'}": (
        *FORMATS[name],
        *sets(f"{WRITE}.hive_style_partitioning={is_hive}".lower()),
        *sets(f"{WRITE}.partitionpath.urlencode={is_encoded}".lower()),
    )
    for name in ("hudi", "both")
    for is_hive, is_encoded in [(True, False), (False, True), (False, False)]
}


@pytest.fixture
def inner(tmp_path):
    """The program so far down in `tmp_path` that no name of these tests could climb out of that."""
    (folder := tmp_path.joinpath(*"abcd")).mkdir(parents=True)
    return Capped(folder)


def strays(tarn, *tables):
    """All that is neither within nor above the tables' folders and the pipeline's own."""
    homes = [tarn.warehouse / name for name in (*tables, "tarn/rejected", "_tarn")]
    homes.append(tarn.folder / "input.jsonl")
    found = (path for path in tarn.folder.parents[3].rglob("*"))
    return [p for p in found if not any(p.is_relative_to(home) or home.is_relative_to(p) for home in homes)]


@pytest.mark.parametrize("name, scheme", [("iceberg", "file://"), ("hudi", ""), ("both", "file://")])
def test_names_of_tables_stay_in_the_warehouse(inner, name, scheme):
    refused = [*REFUSED, str(inner.folder / "absolute")]
    rows = [row for text in ODD + refused for row in (insert(text, id=1), insert("t", text, id=2))]
    rows += [insert("", id=3), insert("t", "", id=4)]
    inner.ingest(rows, "--decode", "maxwell", *FORMATS[name], "--warehouse", scheme + str(inner.warehouse))

    homes = {f"db/{text}": 1 for text in ODD} | {f"{text}/t": 2 for text in ODD} | {"default/t": 4}
    assert strays(inner, *homes) == []
    assert {home: inner.scan(inner.warehouse / home)[0]["id"] for home in homes} == homes
    causes = [re.search("cannot name a|names no table", reason)[0] for reason in reasons(inner)]
    assert causes == ["cannot name a"] * 2 * len(refused) + ["names no table"]


def test_a_rename_at_the_source_stays_in_the_warehouse(inner):
    targets = ["`..`.up", "db.`../../up`", "_tarn.t", "db.u"]
    renames = [canal_change("RENAME", sql=f"RENAME TABLE t TO {target}") for target in targets]
    inner.ingest([canal_change("INSERT", {"id": 1}), *renames], "--decode", "canal")
    assert strays(inner, "db/t", "db/u") == []
    assert not (inner.warehouse / "_tarn/t").exists()
    assert column(inner, "id") == column(inner, "id", "db.u") == [1]


@pytest.mark.parametrize("name", LAYOUTS)
def test_partition_values_stay_in_their_table(inner, name):
    values = [*REFUSED[:-1], *ODD, "", "/", "a/../../../up", "a//b", "a/.hoodie/b", "a/" * 60 + "b"]
    values.append(str(inner.folder / "absolute"))
    rows = [{"id": n, "../p": value, "v": 1} for n, value in enumerate(values)]
    flags = (*TABLE, "--key", "id", "--partition-by", "`../p`", *LAYOUTS[name])
    inner.ingest(rows, *flags)
    rows = [row | {"v": 2} for row in rows]
    inner.ingest([*rows, {"id": -1, "../p": "../" * 3 + "x" * 5000}], *flags)
    inner.run("maintain", "db.t")

    assert strays(inner, "db/t") == []
    assert not list(inner.warehouse.glob("db/t/.hoodie/**/*.parquet"))
    stored = sorted(list(row.values()) for row in inner.scan("db.t"))
    # Only Iceberg can shorten a folder's name.
    assert stored[name == "iceberg" :] == [list(row.values()) for row in rows]


# CSV


def test_no_cell_or_heading_is_a_formula_and_numbers_stay_numbers(tarn):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", "-1+cmd|' /C calc'!A0", "\t=1", "\n=1", "\ufeff=1", '=","']
    numbers = {"long": -1, "double": -1.5e-7, "decimal": "-0.10", "text": "-12.5"}
    tarn.ingest([{text: text for text in formulas} | numbers], *TABLE, "--column", "decimal decimal(3,2)")
    for command in [("scan", "db.t"), ("sql", "select * from db.t")]:
        heading, row = csv.reader(io.StringIO(tarn.run(*command, "--output=csv").stdout, newline=""))
        assert heading == [*(f"'{text}" for text in formulas), *numbers]
        assert row[: len(formulas)] == heading[: len(formulas)]
        assert [float(cell) for cell in row[len(formulas) :]] == [-1, -1.5e-7, -0.1, -12.5]
    made = tarn.run("sql", "--output=csv", "select -long, concat('=', 'A1') `@a` from db.t").stdout
    assert not re.search('(^|,|\n)"?[-=@+]', made)
    assert '"\'=1+1"' in tarn.run("sql", "--output=csv", "describe db.t").stdout
