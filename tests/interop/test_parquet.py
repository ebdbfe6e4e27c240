"""tarn reads the Parquet files of pyarrow, DuckDB and others, and pyarrow and DuckDB read tarn's."""

import csv
import itertools
import json
import math
import random
import string
import subprocess
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support.paths import SHARED_DATA, driver

ROWS = 3000
MICROS = {"s": (10**6, 1), "ms": (1000, 1), "us": (1, 1), "ns": (1, 1000)}


def attempt(name, *arguments):
    command = [driver("parquet", name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def run(name, *arguments):
    done = attempt(name, *arguments)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def copy(source, codec="zstd", row_group_rows=0, encodings="plain"):
    """Has tarn write the rows of `source` again. Returns the new file and the writer's summary."""
    target = source.with_suffix(".tarn")
    return target, run("copy", source, target, codec, row_group_rows, encodings)[0]


def from_dump(field, cell):
    """A cell that the dump driver printed, in the form that `cells` gives."""
    kind, children = field["type"], field["children"]
    if cell is None:
        return None
    if kind == "struct":
        return [from_dump(child, value) for child, value in zip(children, cell, strict=True)]
    if kind == "list":
        return [from_dump(children[0], item) for item in cell]
    if kind == "map":
        return [from_dump(field | {"type": "struct"}, pair) for pair in cell]
    if kind in ("float", "double"):
        return float.fromhex(cell).hex()
    return Decimal(cell) if kind.startswith("decimal") else cell


def tarn_rows(path):
    schema, *rows = run("dump", path)
    return [from_dump(schema, row) for row in rows]


def cells(array):
    """An Arrow array as plain values that compare exactly: -0.0 is not 0.0, and NaN is NaN."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return cells(array.storage)
    if pa.types.is_struct(kind):
        values = [list(row) for row in zip(*map(cells, array.flatten()), strict=True)]
    elif pa.types.is_nested(kind):
        items = cells(array.values)
        values = [items[start:end] for start, end in itertools.pairwise(array.offsets.to_pylist())]
    elif pa.types.is_temporal(kind):
        times, per = MICROS.get(getattr(kind, "unit", None), (1, 1))
        counts = array.view(pa.int64() if kind.bit_width == 64 else pa.int32()).to_pylist()
        values = [count and count * times // per for count in counts]
    else:
        values = [value.encode() if isinstance(value, str) else value for value in array.to_pylist()]
        values = [value.hex() if isinstance(value, bytes | float) else value for value in values]
    return [
        value if valid else None for value, valid in zip(values, array.is_valid().to_pylist(), strict=True)
    ]


def rows_of(table):
    return [row for batch in table.to_batches() for row in cells(batch.to_struct_array())]


def arrow_rows(path):
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="us", page_checksum_verification=True) as file:
        return rows_of(file.read())


def duckdb_rows(path):
    with duckdb.connect(config={"arrow_lossless_conversion": False}) as connection:
        return rows_of(pa.table(connection.read_parquet(str(path))))


def primitives(rng):
    """Each of tarn's primitive types, with a way to draw its values."""

    def number(bits):
        edge = 2 ** (bits - 1)
        return lambda: rng.choice([-edge, edge - 1, 0, rng.randrange(-edge, edge), rng.randrange(100)])

    def decimal(precision):
        return lambda: Decimal(f"{rng.randrange(1 - 10**precision, 10**precision)}e-2")

    def real():
        return rng.choice([-0.0, 0.0, math.inf, rng.uniform(-1e6, 1e6), rng.random()])

    return {
        "boolean": (pa.bool_(), lambda: rng.random() < 0.3),
        "int": (pa.int32(), number(32)),
        "long": (pa.int64(), number(64)),
        "float": (pa.float32(), real),
        "double": (pa.float64(), real),
        "small": (pa.decimal128(9, 2), decimal(9)),
        "medium": (pa.decimal128(18, 2), decimal(18)),
        "large": (pa.decimal128(25, 2), decimal(25)),
        "largest": (pa.decimal128(38, 2), decimal(38)),
        "date": (pa.date32(), lambda: rng.randrange(-30_000, 30_000)),
        "time": (pa.time64("us"), lambda: rng.randrange(86_400 * 10**6)),
        "timestamp": (pa.timestamp("us"), number(53)),
        "timestamptz": (pa.timestamp("us", "UTC"), number(53)),
        "string": (pa.string(), lambda: "".join(rng.choices("abé苏😀", k=rng.choice([0, 1, 3, 9, 60])))),
        "fixed": (pa.binary(5), lambda: rng.randbytes(5)),
        "binary": (pa.binary(), lambda: rng.randbytes(rng.randrange(12))),
    }


def field(name, kind, field_id, nullable=True):
    return pa.field(name, kind, nullable, {"PARQUET:field_id": str(field_id)})


def flat_table():
    """Every type: with distinct values, with few values and some nulls, and with only nulls."""
    rng, ids = random.Random(1), itertools.count(100, 3)
    fields, arrays = [], []
    for name, (kind, draw) in primitives(rng).items():
        few = [draw() for _ in range(9)] + [None] * 3
        variants = {
            "": [draw() for _ in range(ROWS)],
            "_few": rng.choices(few, k=ROWS),
            "_null": [None] * ROWS,
        }
        for suffix, values in variants.items():
            fields.append(field(name + suffix, kind, next(ids), nullable=bool(suffix)))
            arrays.append(pa.array(values, kind))
    return pa.table(arrays, pa.schema(fields))


def nested_table(rows=ROWS):
    rng = random.Random(2)
    point = pa.struct([field("x", pa.int32(), 11, nullable=False), field("label", pa.string(), 12)])
    tags = pa.list_(field("element", pa.string(), 22))
    inner = pa.struct([field("flag", pa.bool_(), 32), field("price", pa.decimal128(30, 2), 33)])
    lists = pa.list_(field("element", pa.int64(), 43))
    numbers = pa.list_(field("element", pa.int32(), 52, nullable=False))
    schema = pa.schema([
        field("point", point, 10),
        field("deep", pa.struct([field("tags", tags, 21), field("n", pa.float64(), 23)]), 20, nullable=False),
        field("structs", pa.list_(field("element", inner, 31)), 30),
        field("by_name", pa.map_(field("key", pa.string(), 41, False), field("value", lists, 42)), 40),
        field("matrix", pa.list_(field("element", numbers, 51)), 50),
    ])  # fmt: skip

    def draw(slot):
        kind, size = slot.type, rng.choice([0, 1, 2, 7])
        if slot.nullable and rng.random() < 0.2:
            return None
        if pa.types.is_struct(kind):
            return {child.name: draw(child) for child in kind}
        if pa.types.is_map(kind):
            return [(f"key {n}", draw(kind.item_field)) for n in range(size)]
        if pa.types.is_list(kind):
            return [draw(kind.value_field) for _ in range(size)]
        number = rng.randrange(-50, 50)
        return {pa.string(): str(number), pa.bool_(): number > 0}.get(kind, number)

    return pa.table([[draw(column) for _ in range(rows)] for column in schema], schema)


TABLES = {"flat": flat_table(), "nested": nested_table()}
EXPECTED = {name: rows_of(table) for name, table in TABLES.items()}


@pytest.fixture
def save(tmp_path):
    def write(table, **options):
        pq.write_table(table, tmp_path / "source.parquet", **options)
        return tmp_path / "source.parquet"

    return write


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    "options",
    [
        {"compression": "none", "use_dictionary": False, "store_decimal_as_integer": True},
        {"compression": "snappy", "version": "1.0", "row_group_size": 700},
        {"compression": "gzip", "data_page_version": "2.0", "data_page_size": 200, "write_batch_size": 50},
        {
            "compression": "zstd",
            "dictionary_pagesize_limit": 500,
            "data_page_size": 300,
            "write_batch_size": 30,
        },
        {"compression": "lz4", "write_page_checksum": True, "write_page_index": True},
        {"compression": "brotli", "use_deprecated_int96_timestamps": True},
    ],
    ids=lambda options: options["compression"],
)
def test_reads_pyarrow(save, name, options):
    assert tarn_rows(save(TABLES[name], **options)) == EXPECTED[name]


@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    ("encoding", "types"),
    [
        ("DELTA_BINARY_PACKED", ["int", "long", "date", "timestamp"]),
        ("DELTA_LENGTH_BYTE_ARRAY", ["string", "binary"]),
        ("DELTA_BYTE_ARRAY", ["string", "binary", "fixed", "large"]),
        ("BYTE_STREAM_SPLIT", ["int", "long", "float", "double", "fixed"]),
        ("RLE", ["boolean"]),
    ],
)
def test_reads_every_encoding(save, encoding, types, page_version):
    table = TABLES["flat"].select([name + suffix for name in types for suffix in ("", "_few", "_null")])
    path = save(
        table,
        use_dictionary=False,
        column_encoding=encoding,
        data_page_version=page_version,
        data_page_size=4000,
    )
    assert encoding in pq.read_metadata(path).row_group(0).column(0).encodings
    assert tarn_rows(path) == rows_of(table)


def test_reads_types_that_iceberg_lacks(save):
    table = pa.table({
        "i8": pa.array([-128, None, 127], pa.int8()),
        "u16": pa.array([0, None, 65535], pa.uint16()),
        "u32": pa.array([0, None, 2**32 - 1], pa.uint32()),
        "u64": pa.array([0, None, 2**64 - 1], pa.uint64()),
        "time_ms": pa.array([0, None, 86_399_999], pa.time32("ms")),
        "at_ms": pa.array([-1, None, 1_700_000_000_123], pa.timestamp("ms")),
        "at_ns": pa.array([-1, None, 1_700_000_000_123_456_789], pa.timestamp("ns", "UTC")),
    })  # fmt: skip
    path = save(table)
    types = [column["type"] for column in run("dump", path)[0]["children"]]
    assert types == ["int", "int", "long", "decimal(20, 0)", "time", "timestamp", "timestamptz"]
    assert tarn_rows(path) == rows_of(table)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    "options",
    [
        *(f"COMPRESSION {codec}" for codec in ("snappy", "lz4", "brotli")),
        *(f"COMPRESSION {codec}, PARQUET_VERSION v2" for codec in ("zstd", "gzip", "uncompressed")),
    ],
)
def test_reads_duckdb(tmp_path, name, options):
    path = tmp_path / "duckdb.parquet"
    with duckdb.connect() as connection:
        connection.register("source", TABLES[name])
        connection.execute(f"COPY source TO '{path}' (FORMAT parquet, {options})")
    # Not quite the source, since DuckDB's dictionaries merge -0.0 and 0.0.
    assert tarn_rows(path) == duckdb_rows(path)


def test_reads_rows_that_span_batches_and_pages(save):
    table = nested_table(20_000)
    assert tarn_rows(save(table, data_page_size=3000)) == rows_of(table)


def test_refuses_a_string_that_is_not_utf8(save):
    path = save(pa.table({"text": pa.array([b"fine", b"\xc3", b"\xa9"]).view(pa.string())}))
    done = attempt("dump", path)
    assert (done.returncode, done.stderr) == (1, f'read {path}: column "text": a string is not valid UTF-8\n')


@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
def test_damaged_pages_without_checksums_give_an_error_or_rows(save, page_version):
    encodings = {"boolean": "RLE", "long": "DELTA_BINARY_PACKED", "double": "BYTE_STREAM_SPLIT",
                 "string": "DELTA_BYTE_ARRAY", "binary": "DELTA_LENGTH_BYTE_ARRAY"}  # fmt: skip
    table = TABLES["flat"].select([*encodings, "int_few"]).append_column("map", TABLES["nested"]["by_name"])
    options = {"use_dictionary": ["int_few"], "column_encoding": encodings, "compression": "none"}
    path = save(table.slice(0, 6), data_page_version=page_version, write_statistics=False, **options)
    sound, rng, statuses = path.read_bytes(), random.Random(5), set()
    for at in rng.sample(range(4, len(sound) - pq.read_metadata(path).serialized_size - 8), 150):
        path.write_bytes(sound[:at] + rng.randbytes(1) + sound[at + 1 :])
        done = attempt("dump", path)
        assert done.returncode == 0 or done.stderr.startswith(f"read {path}: "), at
        statuses.add(done.returncode)
    assert statuses == {0, 1}


PUBLIC_FILES = sorted(path.name for path in SHARED_DATA.glob("parquet/*.parquet")) or ["absent"]


@pytest.mark.parametrize("name", PUBLIC_FILES)
def test_reads_and_rewrites_public_files(shared_data, tmp_path, name):
    path = tmp_path / name
    path.write_bytes((shared_data / "parquet" / name).read_bytes())
    expected = arrow_rows(path)
    if name == "int96_from_spark.parquet":
        expected[-1] = [9_089_380_393_200_000_000]  # Spark's year 290,000, which overflows in pyarrow.
    assert tarn_rows(path) == expected
    assert arrow_rows(copy(path)[0]) == expected


@pytest.mark.parametrize(
    "name", ["binary_packed", "byte_array", "encoding_optional_column", "encoding_required_column"]
)
def test_public_delta_files_have_the_values_of_their_csv(shared_data, name):
    def as_text(cell):
        return bytes.fromhex(cell).decode() if isinstance(cell, str) else "" if cell is None else str(cell)

    _, *expected = csv.reader((shared_data / f"parquet/delta_{name}_expect.csv").read_text().splitlines())
    assert [
        list(map(as_text, row)) for row in tarn_rows(shared_data / f"parquet/delta_{name}.parquet")
    ] == expected


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    ("codec", "row_group_rows"), [("zstd", 0), ("snappy", 700), ("gzip", 0), ("none", 50)]
)
def test_others_read_what_tarn_writes(save, name, codec, row_group_rows):
    path, summary = copy(save(TABLES[name]), codec, row_group_rows)
    metadata = pq.read_metadata(path)
    assert metadata.num_row_groups == math.ceil(ROWS / (row_group_rows or ROWS))
    assert metadata.row_group(0).column(0).compression == codec.upper().replace("NONE", "UNCOMPRESSED")
    assert (summary["rows"], summary["size"]) == (ROWS, path.stat().st_size)
    assert arrow_rows(path) == EXPECTED[name]
    assert duckdb_rows(path) == EXPECTED[name]


def field_ids(slot):
    """The names and ids of an Arrow field and those below it. A map's entries are no field of Iceberg's."""
    kind = slot.type
    children = (
        [kind.key_field, kind.item_field]
        if pa.types.is_map(kind)
        else map(kind.field, range(kind.num_fields))
    )
    return (
        slot.name,
        slot.nullable,
        slot.metadata[b"PARQUET:field_id"],
        [field_ids(child) for child in children],
    )


@pytest.mark.parametrize("name", TABLES)
def test_types_and_field_ids_are_kept(save, name):
    schema = pq.read_schema(copy(save(TABLES[name]))[0])
    assert schema.types == TABLES[name].schema.types
    assert list(map(field_ids, schema)) == list(map(field_ids, TABLES[name].schema))


def test_decimals_and_uuids_are_stored_as_iceberg_asks(save):
    ids = [uuid.UUID(int=n << 120) for n in range(200)]
    table = TABLES["flat"].select(["small", "medium", "large"]).slice(0, len(ids))
    path, _ = copy(
        save(table.append_column(field("id", pa.uuid(), 1), pa.array([u.bytes for u in ids], pa.uuid())))
    )
    stored = [(column.physical_type, column.length) for column in pq.ParquetFile(path).schema]
    assert stored == [("INT32", 0), ("INT64", 0), ("FIXED_LEN_BYTE_ARRAY", 11), ("FIXED_LEN_BYTE_ARRAY", 16)]
    assert duckdb.execute("SELECT list(id) FROM read_parquet(?)", [str(path)]).fetchone() == (ids,)


@pytest.mark.parametrize("name", TABLES)
def test_statistics_match_pyarrows(save, name):
    source = save(TABLES[name], row_group_size=1000, store_decimal_as_integer=True)
    path, summary = copy(source, row_group_rows=1000)
    theirs, ours = pq.read_metadata(source), pq.read_metadata(path)
    for index, metrics in enumerate(summary["columns"]):
        chunks = [ours.row_group(group).column(index) for group in range(3)]
        for group, chunk in enumerate(chunks):
            assert repr(chunk.statistics.to_dict()) == repr(
                theirs.row_group(group).column(index).statistics.to_dict()
            )
        assert metrics["size"] == sum(chunk.total_compressed_size for chunk in chunks)
        assert metrics["values"] == sum(chunk.num_values for chunk in chunks)
        assert metrics["nulls"] == sum(chunk.statistics.null_count for chunk in chunks)
        assert metrics["repeated"] == (ours.schema.column(index).max_repetition_level > 0)
    firsts = [ours.row_group(group).column(0) for group in range(3)]
    assert summary["offsets"] == [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in firsts]


def test_summary_has_the_bounds_of_the_whole_file(save):
    parsers = {"int": int, "long": int, "double": float, "small": Decimal, "largest": Decimal, "string": str,
               "fixed": bytes.fromhex, "binary": bytes.fromhex}  # fmt: skip
    table = TABLES["flat"].select([name + suffix for name in parsers for suffix in ("", "_few", "_null")])
    _, summary = copy(save(table), row_group_rows=400)
    for slot, column, metrics in zip(table.schema, table.columns, summary["columns"], strict=True):
        parse = parsers[slot.name.partition("_")[0]]
        bounds = [
            parse(bytes.fromhex(metrics[end]).decode()) if end in metrics else None
            for end in ("lower", "upper")
        ]
        assert bounds == [pc.min(column).as_py(), pc.max(column).as_py()], slot.name
        assert metrics["id"] == int(slot.metadata[b"PARQUET:field_id"])


def test_nans_are_counted_and_never_skipped(save):
    path, summary = copy(save(pa.table({"x": [1.5, math.nan, None, -2.0] * 100})))
    metrics = summary["columns"][0]
    assert (metrics["nans"], metrics["nulls"]) == (100, 100)
    assert [float(bytes.fromhex(metrics[end])) for end in ("lower", "upper")] == [-2.0, 1.5]
    assert duckdb.execute("SELECT count(*) FROM read_parquet(?) WHERE x > 9", [str(path)]).fetchone() == (
        100,
    )


def test_dictionaries_are_used_only_while_they_pay(save):
    rng, count = random.Random(3), 150_000
    unique = [f"{rng.getrandbits(64):x}" for _ in range(count)]
    few = rng.choices(["north", "south", None], k=count)
    table = pa.table({"few": few, "unique": unique, "turns": few[:90_000] + unique[90_000:]})
    path, _ = copy(save(table))
    group = pq.read_metadata(path).row_group(0)
    encodings = [set(group.column(index).encodings) - {"RLE"} for index in range(3)]
    assert encodings == [{"PLAIN_DICTIONARY"}, {"PLAIN"}, {"PLAIN_DICTIONARY", "PLAIN"}]
    assert pq.read_table(path).equals(table)
    query = "SELECT count(*) FROM read_parquet(?) WHERE turns = ?"
    assert duckdb.execute(query, [str(path), unique[-1]]).fetchone() == (1,)


@pytest.mark.parametrize("shape", TABLES)
@pytest.mark.parametrize("row_group_rows", [0, 1, 33, 130])
def test_others_read_delta_encodings(save, shape, row_group_rows):
    source = save(TABLES[shape][: row_group_rows * 3 or None])
    path, _ = copy(source, row_group_rows=row_group_rows, encodings="delta")
    assert arrow_rows(path) == tarn_rows(path) == arrow_rows(source)
    assert duckdb_rows(path) == duckdb_rows(source)


def test_delta_encodings_take_over_from_a_dictionary(save):
    rng, count = random.Random(5), 150_000
    table = pa.table(
        {
            "counter": [7] * 90_000 + list(range(2**40, 2**40 + 60_000)),
            "every_width": [rng.getrandbits(row // 500 % 64) for row in range(count)],
            "label": ["same"] * 90_000 + [f"{'order-' * (n % 12)}{n}" for n in range(60_000)],
            "late": [None] * 140_000 + [str(n) for n in range(10_000)],
        }
    )
    path, _ = copy(save(table), encodings="delta")
    group = pq.read_metadata(path).row_group(0)
    encodings = [set(group.column(index).encodings) - {"RLE", "PLAIN_DICTIONARY"} for index in range(4)]
    integers, strings = "DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY"
    assert encodings == [{integers}, {integers}, {strings}, {"PLAIN", strings}]
    assert arrow_rows(path) == duckdb_rows(path) == tarn_rows(path) == rows_of(table)


def test_a_chunks_size_tells_readers_of_long_values_that_start_alike(save):
    table = pa.table({"text": ["x" * 16_000 + str(n) for n in range(500)]})
    path, _ = copy(save(table), encodings="delta")
    assert pq.read_metadata(path).row_group(0).column(0).total_uncompressed_size > 15_000 * 500
    assert pq.read_table(path).equals(table)


def test_large_columns_of_ids_and_counters_stay_compact(save):
    rng, count = random.Random(4), 60_000
    table = pa.table(
        {
            "uuid": [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(count)],
            "code": ["".join(rng.choices(string.ascii_letters, k=5)) for _ in range(count)],
            "counter": range(10**12, 10**12 + count),
        }
    )
    source = save(table, compression="zstd", compression_level=1, use_dictionary=False)
    path, summary = copy(source)
    assert pq.read_table(path).equals(table)
    assert duckdb_rows(path) == rows_of(table)
    theirs = pq.read_metadata(source).row_group(0)
    for index, metrics in enumerate(summary["columns"]):
        assert metrics["size"] < 1.15 * theirs.column(index).total_compressed_size


def test_values_larger_than_a_page(save):
    table = pa.table({"text": ["a" * 3_000_000, None, "", "z" * 700_000] + ["short"] * 100})
    path, summary = copy(save(table))
    assert pq.read_table(path).equals(table)
    assert not pq.read_metadata(path).row_group(0).column(0).statistics.has_min_max
    assert bytes.fromhex(summary["columns"][0]["upper"]) == b"z" * 700_000


def test_a_file_without_rows(save):
    path, summary = copy(save(TABLES["nested"].slice(0, 0)))
    assert (summary["rows"], summary["offsets"]) == (0, [])
    assert pq.read_schema(path).types == TABLES["nested"].schema.types
    assert arrow_rows(path) == duckdb_rows(path) == tarn_rows(path) == []
