"""Merge-on-read tables, buckets and partition transforms, judged by hudi-rs."""

import base64
import json
import random
import re
import struct
import subprocess
from collections import Counter

import pyarrow.parquet as pq
import pytest

from readers import open_hudi
from support.engines import hudi_rows, unordered
from support.hudi import BUCKET, HUDI, WRITE, actions, base_files, by_id, folder, log_files, sets
from support.hudi_samples import inherit
from support.messages import canal_change, debezium_change
from support.program import write_jsonl

MOR = ("--mode", "mor", *HUDI)
CANAL = ("--decode", "canal", *MOR)
NEVER_COMPACT = sets("hoodie.compact.inline=false")


def read_both_ways(tarn):
    rows = hudi_rows(tarn.warehouse, "db.t")
    assert unordered(rows) == unordered(tarn.scan("db.t"))
    return rows


def groups_by_key(tarn):
    rows = open_hudi(folder(tarn)).to_pylist()
    return {row["_hoodie_record_key"]: row["_hoodie_file_name"].partition("_")[0] for row in rows}


def change(kind, *rows):
    return canal_change(kind, *rows, mysqlType={"id": "int", "v": "int"})


def test_changes_go_to_the_log_of_the_group_that_holds_their_key(tarn):
    """Spark's indexes look only in base files, and would double a key that had moved."""
    for start in (0, 10):
        tarn.ingest(
            [change("INSERT", *({"id": start + n, "v": 0} for n in range(3)))], *CANAL, *NEVER_COMPACT
        )
    homes, bases = groups_by_key(tarn), base_files(tarn)
    first = [change("UPDATE", {"id": 1, "v": 1}), change("DELETE", {"id": 11, "v": 0}, {"id": 12, "v": 0})]
    tarn.ingest([*first, change("INSERT", {"id": 11, "v": 2})], *CANAL, "--commit-messages", 2)
    tarn.ingest([change("INSERT", {"id": 12, "v": 3})], *CANAL)
    assert {row["id"]: row["v"] for row in read_both_ways(tarn)} == {0: 0, 1: 1, 2: 0, 10: 0, 11: 2, 12: 3}
    assert (groups_by_key(tarn), base_files(tarn)) == (homes, bases) and len(set(homes.values())) == 2
    assert actions(tarn) == ["deltacommit"] * 5 and len(log_files(tarn)) == 4
    assert {row["v"] for row in tarn.scan("db.t", "--read-optimized")} == {0}


def test_compaction_comes_every_few_commits_though_fewer_stay_on_the_timeline(tarn):
    flags = sets(
        "hoodie.compact.inline.max.delta.commits=8",
        "hoodie.cleaner.commits.retained=1",
        "hoodie.keep.min.commits=2",
        "hoodie.keep.max.commits=3",
    )
    rows = {}
    for n in range(1, 19):
        rows |= {0: {"id": 0, "v": n}, n: {"id": n, "v": n}}
        tarn.ingest([change("UPDATE", rows[0], rows[n])], *CANAL, *flags)
        assert by_id(read_both_ways(tarn)) == by_id(rows.values())
        assert (actions(tarn)[-1] == "replacecommit") == (n % 8 == 0)
        if n % 8 == 0:
            assert by_id(tarn.scan("db.t", "--read-optimized")) == by_id(rows.values())
    assert (len(base_files(tarn)), len(log_files(tarn))) == (3, 2)
    assert len({path.name.partition("_")[0] for path in base_files(tarn)}) == 3


def test_compaction_keeps_the_times_of_rows(tarn):
    flags = ["--table", "db.t", "--key", "id", *MOR, *sets("hoodie.compact.inline.max.delta.commits=2")]
    tarn.ingest([{"id": 1, "v": 1}, {"id": 2, "v": 1}], *flags)
    [first] = folder(tarn).glob(".hoodie/*.deltacommit")
    tarn.ingest([{"id": 2, "v": 2}], *flags)
    assert actions(tarn)[-1] == "replacecommit"
    assert tarn.scan("db.t", "--since", first.stem) == [{"id": 2, "v": 2}]


def test_rows_written_before_the_commit_are_replaced_too(tarn):
    flags = ["--table", "db.t", "--key", "id", "--memory", "64M", *MOR]
    tarn.ingest([{"id": n, "n": n, "pad": ""} for n in range(20_000)], *flags)
    later = [{"id": n % 30_000, "n": n, "pad": f"{n:0600}"} for n in range(70_000)]
    later[45_000]["late"] = True
    tarn.ingest(later, *flags)
    assert actions(tarn) == ["deltacommit"] * 2 and len(log_files(tarn)) == 1
    rows = hudi_rows(tarn.warehouse, "db.t")
    assert sorted(row["n"] for row in rows) == list(range(40_000, 70_000))
    assert [row["n"] for row in rows if row["late"]] == [45_000]


@pytest.mark.parametrize(
    ("key", "before", "flags", "after", "wanted"),
    [
        pytest.param(
            "id",
            [{"id": 1, "v": 5}],
            ["--key=id", "--order-by=v"],
            [{"id": 1, "v": 4}],
            None,
            id="order falls",
        ),
        pytest.param(
            "id",
            [{"id": 1, "v": 5}],
            ["--key=id", "--order-by=v"],
            [{"id": 1, "v": None}],
            None,
            id="null order",
        ),
        pytest.param(
            "id",
            [{"id": 1, "v": 1}, {"id": 1, "v": 2}],
            sets(f"{WRITE}.recordkey.field=id"),
            [{"id": 1, "v": 3}],
            None,
            id="key stored twice",
        ),
        pytest.param(
            "id,b",
            [{"id": "x,b:y", "b": "z", "v": 1}, {"id": "x", "b": "y,b:z", "v": 2}],
            ["--key=id,b"],
            [{"id": "x", "b": "y,b:z", "v": 3}],
            [{"id": "x,b:y", "b": "z", "v": 1}, {"id": "x", "b": "y,b:z", "v": 3}],
            id="two keys of one text",
        ),
    ],
)
def test_what_readers_would_merge_wrongly_is_rewritten(tarn, key, before, flags, after, wanted):
    tarn.ingest(before, "--table", "db.t", *flags, *MOR)
    tarn.ingest(after, "--table", "db.t", "--key", key, *MOR)
    assert unordered(read_both_ways(tarn)) == unordered(wanted or after)
    assert actions(tarn) == ["deltacommit", "replacecommit"] and not log_files(tarn)


@pytest.mark.parametrize("runs", [[2], [1, 1]])
def test_a_deleted_key_comes_back_with_a_lower_ordering_value(tarn, runs):
    tarn.ingest([change("INSERT", {"id": 1, "v": 5}, {"id": 2, "v": 5})], *CANAL, "--order-by", "v")
    later = [change("DELETE", {"id": 1, "v": 5}), change("INSERT", {"id": 1, "v": 1})]
    for count in runs:
        tarn.ingest([later.pop(0) for _ in range(count)], *CANAL, "--commit-messages", 1)
    assert by_id(read_both_ways(tarn)) == [{"id": 1, "v": 1}, {"id": 2, "v": 5}]


@pytest.mark.parametrize("kept_bytes", [0, 40, 10**9])
@pytest.mark.parametrize("index", [[], sets("hoodie.index.type=BUCKET", "hoodie.bucket.index.num.buckets=1")])
def test_a_failed_writes_log_is_rolled_back(tarn, index, kept_bytes):
    """The next rows come through a pipe, which cannot be read again."""
    flags = ["--table", "db.t", "--key", "id", *index, *MOR]
    for rows in ([{"id": 1, "v": 1}, {"id": 2, "v": 1}], [{"id": 1, "v": 2}]):
        tarn.ingest(rows, *flags)
    [log], last = log_files(tarn), max(folder(tarn).glob(".hoodie/*.deltacommit"))
    last.unlink()
    log.write_bytes(log.read_bytes()[:kept_bytes])
    marker = last.parent / ".temp" / last.stem / f"{log.name}.marker.APPEND"
    marker.parent.mkdir()
    marker.touch()
    assert "warning" not in tarn.run("ingest", "--from", "-", *flags, stdin='{"id": 2, "v": 3}\n').stderr
    assert [row["v"] for row in by_id(read_both_ways(tarn))] == [1, 3]
    assert not any(last.stem.encode() in path.read_bytes() for path in log_files(tarn))
    assert len(log_files(tarn)) == 1 and not list(last.parent.glob(f"{last.stem}.*"))


def test_an_idle_writer_goes_on_after_another_has_cleaned_its_files(tarn):
    flags = ["--table", "db.t", "--key", "id", "--commit-messages", 1, *MOR]
    idle = tarn.start("ingest", "--from", "-", *flags, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    idle.stdin.write(b'{"id": 1, "v": 0}\n')
    idle.stdin.flush()
    assert b"committed" in idle.stderr.readline()
    tarn.ingest([{"id": 1, "v": v} for v in range(20)], *flags)
    idle.communicate(b'{"id": 1, "v": 99}\n')
    assert idle.returncode == 0 and read_both_ways(tarn) == [{"id": 1, "v": 99}]


def test_no_log_outlives_a_change_within_a_column(tarn):
    rows = [{"id": n, "s": {"a": 1}} for n in (1, 2)]
    for run in (rows, rows[:1], [{"id": 3, "s": {"a": 1, "b": "x"}}]):
        tarn.ingest(run, "--table", "db.t", "--key", "id", *MOR)
    assert [row["s"]["b"] for row in by_id(read_both_ways(tarn))] == [None, None, "x"]


@pytest.mark.parametrize(("kind", "is_taken"), [("decimal(12,2)", False), ("varchar(9)", True)])
def test_a_hashed_key_keeps_its_text(tarn, kind, is_taken):
    tarn.ingest([change("INSERT", *({"id": n, "v": 0} for n in range(8)))], *CANAL, *BUCKET)
    for v in (1, 2):
        done = tarn.ingest(
            [canal_change("UPDATE", {"id": 2, "v": v}, mysqlType={"id": kind, "v": "int"})], *CANAL
        )
        assert ("buckets go by its text" in done.stderr) != is_taken
    assert sorted(row["v"] for row in read_both_ways(tarn)) == [0] * 7 + [2]


@pytest.mark.parametrize(
    ("one", "other", "wanted"), [("a/", "a%2F", [1, 3]), (None, "__HIVE_DEFAULT_PARTITION__", [3])]
)
def test_partition_values_that_share_a_folder(tarn, one, other, wanted):
    flags = ["--table", "db.t", "--key", "id", "--partition-by", "p", "--column", "p string", *MOR]
    flags += sets("hoodie.index.type=SIMPLE", f"{WRITE}.partitionpath.urlencode=false")
    tarn.ingest([{"id": 1, "p": one, "v": 1}, {"id": 1, "p": other, "v": 2}], *flags)
    tarn.ingest([{"id": 1, "p": other, "v": 3}], *flags)
    assert sorted(row["v"] for row in read_both_ways(tarn)) == wanted


def java_hash(text):
    units = text.encode("utf-16-be")
    result = 0
    for at in range(0, len(units), 2):
        result = (result * 31 + int.from_bytes(units[at : at + 2], "big")) % 2**32
    return result


@pytest.mark.parametrize(
    ("key", "hashed", "row", "bucket"),
    [
        ("id", "", {"id": 1}, 80),
        ("id,name", "", {"id": 1, "name": "Alice"}, 16),
        ("id,name", "id", {"id": 1, "name": "Alice"}, 80),
        ("name", "", {"name": "é😀"}, (31 + java_hash("é😀")) % 256),
    ],
)
def test_a_key_goes_to_the_bucket_that_java_gives_it(tarn, key, hashed, row, bucket):
    flags = sets("hoodie.index.type=BUCKET", f"hoodie.bucket.index.hash.field={hashed}")
    tarn.ingest([row], "--table", "db.t", "--key", key, *flags, *HUDI)
    assert [path.name[:9] for path in base_files(tarn)] == [f"{bucket:08}-"]


@pytest.mark.parametrize("mode", ["cow", "mor"])
def test_random_changes_keep_one_group_in_each_bucket(tarn, mode):
    rng, rows = random.Random(1), {}
    flags = ["--decode", "debezium", "--key", "id", "--partition-by", "part", "--mode", mode, *HUDI]
    for run in range(5):
        messages = []
        for _ in range(200):
            row = {"id": rng.randrange(30), "part": rng.randrange(3), "value": rng.random()}
            rows[row["id"], row["part"]] = None if rng.random() < 0.3 else row
            messages.append(
                debezium_change("c", None, row)
                if rows[row["id"], row["part"]]
                else debezium_change("d", row, None)
            )
        tarn.ingest(messages, *flags, *(BUCKET if run == 0 else []), "--commit-messages", 53)
        assert unordered(read_both_ways(tarn)) == unordered(filter(None, rows.values()))
        stored = open_hudi(folder(tarn)).to_pylist()
        groups = {(row["part"], row["_hoodie_file_name"].partition("_")[0]) for row in stored}
        assert set(Counter((part, name[:8]) for part, name in groups).values()) == {1}
        assert all(
            int(row["_hoodie_file_name"][:8]) == (31 + java_hash(str(row["id"]))) % 4 for row in stored
        )
    assert bool(log_files(tarn)) == (mode == "mor")


def test_appends_to_a_bucket_keep_every_row(tarn):
    for v in (1, 2):
        tarn.ingest(
            [{"id": 1, "v": v}], "--table", "db.t", *sets(f"{WRITE}.recordkey.field=id"), *BUCKET, *MOR
        )
    assert sorted(row["v"] for row in read_both_ways(tarn)) == [1, 2]


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (BUCKET, sets("hoodie.index.type=BLOOM"), "has the bucket index; give --set"),
        (BUCKET, sets("hoodie.bucket.index.num.buckets=2"), "num.buckets cannot be 2"),
        (BUCKET, sets("hoodie.bucket.index.num.buckets=5"), "not where 5 buckets would put them"),
        (BUCKET, sets("hoodie.bucket.index.hash.field=v"), "not part of the key"),
        ([], BUCKET, "written without the bucket index"),
    ],
)
def test_buckets_cannot_change(tarn, first, second, cause):
    flags = ["--table", "db.t", "--key", "id", *HUDI]
    tarn.ingest([{"id": n, "v": 0} for n in range(20)], *flags, *first)
    source = write_jsonl(tarn.folder / "in", [{"id": 1, "v": 1}])
    assert cause in tarn.fails("ingest", "--from", source, *flags, *second, status=2)
    assert actions(tarn) == ["commit"]


@pytest.mark.parametrize("mode", ["cow", "mor"])
@pytest.mark.parametrize(
    ("transform", "column", "text"),
    [
        ("year(at)", "at_year", "1969"),
        ("month(at)", "at_month", "1969-12"),
        ("day(at)", "at_day", "1969-12-31"),
        ("hour(at)", "at_hour", "1969-12-31-07"),
        ("bucket(16,id)", "id_bucket", "3"),
        ("truncate(2,name)", "name_trunc", "Ad"),
    ],
)
def test_a_transform_is_stored_as_a_column(tarn, mode, transform, column, text):
    flags = ["--table", "db.t", "--key", "id", "--partition-by", transform, "--mode", mode, *HUDI]
    row = {"id": 34, "at": "1969-12-31T07:08:09.000000+00:00", "name": "Ada"}
    tarn.ingest([row], *flags)
    done = tarn.ingest([row | {column: "the source's"}], *flags)
    assert "warning" not in done.stderr
    assert read_both_ways(tarn) == [row | {column: text, f"{column}_2": "the source's"}]
    assert {path.parent.name for path in base_files(tarn)} == {f"{column}={text}"}


def test_a_null_has_no_transformed_value(tarn):
    rows = [{"id": 1, "at": "2024-05-06T07:08:09Z"}, {"id": 2, "at": None}]
    tarn.ingest(rows, "--table", "db.t", "--partition-by", "month(at)", *HUDI)
    assert [row["at_month"] for row in by_id(read_both_ways(tarn))] == ["2024-05", None]


def chunk_bytes(path, row_group, column):
    metadata = pq.ParquetFile(path).metadata
    chunk = metadata.row_group(row_group).column(metadata.schema.names.index(column))
    return path.read_bytes()[chunk.dictionary_page_offset or chunk.data_page_offset :][
        : chunk.total_compressed_size
    ]


def murmur(key, seed):
    def times(value):
        return value * 0x5BD1E995 % 2**32

    result, whole = seed ^ len(key), len(key) // 4 * 4
    for (word,) in struct.iter_unpack("<I", key[:whole]):
        result = times(result) ^ times(times(word) ^ times(word) >> 24)
    if key[whole:]:
        result = times(result ^ int.from_bytes(key[whole:], "big"))
    result = times(result ^ result >> 13)
    return result ^ result >> 15


def filters_with(file, key):
    """The numbers of the simple filters that have an ASCII key."""
    rest, found = base64.b64decode(file.metadata.metadata[b"org.apache.hudi.bloomfilter"]), []
    (count,), rest = struct.unpack_from(">i", rest, 21), rest[25:]
    for number in range(count):
        _, rounds, _, size = struct.unpack_from(">iiBi", rest)
        bits, rest, hashes = rest[13 : 13 + size // 8], rest[13 + size // 8 :], [0]
        while len(hashes) <= rounds:
            hashes.append(murmur(key.encode(), hashes[-1]))
        places = [min(value, 2**32 - value) % size for value in hashes[1:]]
        found += [number] * all(bits[place // 8] >> place % 8 & 1 for place in places)
    assert not rest
    return found


def test_untouched_row_groups_are_copied(tarn):
    flags = ["--table", "db.t", "--key", "id", "--commit-messages", 20_000, *HUDI]
    flags += sets(f"hoodie.parquet.small.file.limit={100 << 20}")
    tarn.ingest([{"id": n, "text": f"row {n}", "tags": [n, None]} for n in range(60_000)], *flags)
    before = max(base_files(tarn), key=lambda path: path.stem[-17:])
    # A rewrite that decoded the first row group would fail on this.
    damaged = bytearray(chunk_bytes(before, 0, "text"))
    damaged[-1] ^= 1
    before.write_bytes(before.read_bytes().replace(chunk_bytes(before, 0, "text"), damaged))
    tarn.ingest([{"id": 30_000, "text": "new"}], *flags)
    after = max(base_files(tarn), key=lambda path: path.stem[-17:])
    assert chunk_bytes(after, 0, "text") == damaged
    file = pq.ParquetFile(after)
    assert [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)] == [
        20_000,
        19_999,
        20_000,
        1,
    ]
    copied = file.read_row_group(2)
    assert copied["tags"].to_pylist() == [[n, None] for n in range(40_000, 60_000)]
    assert set(copied["_hoodie_file_name"].to_pylist()) == {after.name}
    assert murmur(b"id:12", 0) == 599406925
    keys = (0, 19_999, 20_000, 40_000, 59_999, 30_000)
    assert [filters_with(file, str(key)) for key in keys] == [[0], [0], [1], [2], [2], [3]]


@pytest.mark.parametrize("version", [1, 2])
def test_the_oldest_versions_are_continued_as_the_settings_say(tarn, version):
    """Made as Hudi 0.7 and 0.9 leave them: with times of 14 digits, and properties that say little."""
    layout = sets(f"{WRITE}.keygenerator.class=org.apache.hudi.keygen.ComplexKeyGenerator")
    flags = ["--table", "db.t", "--key", "id", *HUDI]
    rows = [{"id": 1, "p": "a", "v": 1}, {"id": 2, "p": "a", "v": 1}]
    tarn.ingest(rows, *flags, "--partition-by", "p", *layout, *sets(f"{WRITE}.hive_style_partitioning=false"))
    [commit], [base] = folder(tarn).glob(".hoodie/*.commit"), base_files(tarn)
    schema = json.loads(commit.read_text())["extraMetadata"]["schema"]
    for path in [*commit.parent.glob(f"{commit.stem}.*"), commit.parent / "tarn" / "ledger.json"]:
        path.unlink()
    commit.with_stem("20210101000000").write_text(json.dumps({"extraMetadata": {"schema": schema}}))
    base.rename(base.with_name(base.name.replace(commit.stem, "20210101000000")))
    stated = "hoodie.table.recordkey.fields=id\nhoodie.table.partition.fields=p\n" * (version == 2)
    properties = (
        f"hoodie.table.name=t\nhoodie.table.type=COPY_ON_WRITE\nhoodie.table.version={version}\n{stated}"
    )
    (commit.parent / "hoodie.properties").write_text(properties)

    source = write_jsonl(tarn.folder / "in", [{"id": 2, "p": "a", "v": 2}])
    layout += sets(f"{WRITE}.partitionpath.field=p")
    assert "does not say how its keys are made" in tarn.fails("ingest", "--from", source, *flags, status=2)
    wrong = sets(f"{WRITE}.hive_style_partitioning=true")
    assert '"p=a", and it has "a"' in tarn.fails(
        "ingest", "--from", source, *flags, *layout, *wrong, status=2
    )
    tarn.run("ingest", "--from", source, *flags, *layout)
    tarn.ingest([{"id": 3, "p": None, "v": 3}], *flags)
    assert tarn.scan("db.t", "--columns", "_hoodie_record_key,_hoodie_partition_path,v") == [
        {"_hoodie_record_key": f"id:{n}", "_hoodie_partition_path": path, "v": n}
        for n, path in ((1, "a"), (2, "a"), (3, "default"))
    ]
    assert [bool(re.fullmatch(r"\d{14}", path.stem)) for path in commit.parent.glob("*.commit")] == [True] * 3
    assert (commit.parent / "hoodie.properties").read_text() == properties


@pytest.mark.parametrize(
    ("name", "key", "column"),
    [
        ("v6_trips_8i1u", "uuid", "fare"),
        ("v8_trips_8i3u1d", "uuid", "fare"),
    ],
)
def test_sparks_logs_are_continued_and_compacted(tarn, shared_data, name, key, column):
    inherit(tarn, shared_data, f"mor/{name}")
    rows = hudi_rows(tarn.warehouse, "db.t")
    flags = ["--table", "db.t", "--key", key, *HUDI, *sets("hoodie.compact.inline.max.delta.commits=2")]
    for row, action in zip(rows, ("deltacommit", "replacecommit"), strict=False):
        row[column] = 0.5
        tarn.ingest([row], *flags)
        assert unordered(read_both_ways(tarn)) == unordered(rows)
        assert actions(tarn)[-1] == action
