"""What is particular to S3, against MinIO, with boto3 as the judge."""

import pytest

from support.aws import SECRET, Minio, environment, s3_calls
from support.proxy import Fault, HttpProxy, HttpRelay
from support.server import hold_port

MIB = 1 << 20
BUCKET = "s3://warehouse"
NAMES = ["a b", "a+b", "100%", "%41", "k=v", "a..b", "..x", "é 日本", "a&b<c>'\"", "a?b#c", "~*:@,;$"]


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as running:
        yield running


@pytest.fixture
def proxy(minio):
    with HttpProxy(minio.address) as running:
        running.variables = environment(f"http://{running.address}")
        yield running


def pattern(size):
    return (bytes(range(251)) * (size // 251 + 1))[:size]


def stored(minio, key):
    return minio.client.get_object(Bucket="warehouse", Key=key)["Body"].read()


def keys(minio, prefix):
    return [
        o["Key"] for o in minio.client.list_objects_v2(Bucket="warehouse", Prefix=prefix).get("Contents", [])
    ]


def first(fault, matches):
    """Spoils the first request that matches."""
    faults = [fault]
    return lambda request: faults.pop() if faults and matches(request) else None


def test_keys_stay_text(minio, proxy):
    folder = "s3a://warehouse/na mes+%="
    *made, listed = s3_calls(
        proxy.variables,
        *[("create", f"{folder}/{name}", name) for name in NAMES],
        *[("copy", f"{folder}/{name}", f"s3n://warehouse/na mes+%=/{name}-/{name}") for name in NAMES],
        ("list", folder),
    )
    assert set(made) == {"ok"}
    assert sorted(listed[len("ok: ") : -1].split("\t")) == sorted(NAMES + [f"{name}-/" for name in NAMES])
    assert [stored(minio, f"na mes+%=/{name}-/{name}").decode() for name in NAMES] == NAMES
    proxy.requests.clear()
    assert s3_calls(proxy.variables, ("remove", *(f"{BUCKET}/{key}" for key in keys(minio, "na mes")))) == [
        "ok"
    ]
    assert (keys(minio, "na mes"), len(proxy.requests)) == ([], 1)


@pytest.mark.parametrize(
    ("size", "methods"),
    [(0, "PUT"), (5 * MIB, "PUT"), (5 * MIB + 1, "POST PUT PUT POST"), (26 * MIB, f"POST {'PUT ' * 6}POST")],
    ids=["empty", "one whole part", "one byte more", "more parts than are in flight"],
)
def test_upload(minio, proxy, size, methods):
    assert s3_calls(proxy.variables, ("write", size, f"{BUCKET}/up/{size}")) == ["ok"]
    assert [request.method for request in proxy.requests] == methods.split()
    assert all(r.headers["x-amz-checksum-crc32"] for r in proxy.requests if r.method == "PUT")
    assert stored(minio, f"up/{size}") == pattern(size)
    assert s3_calls(proxy.variables, ("read", f"{BUCKET}/up/{size}", 0, size)) == [
        f"ok: {size} bytes, 0 wrong"
    ]


def test_abandoned_upload_is_aborted(minio, proxy):
    assert s3_calls(proxy.variables, ("abandon", 6 * MIB, f"{BUCKET}/abandoned")) == ["ok"]
    assert [request.method for request in proxy.requests] == ["POST", "PUT", "DELETE"]
    assert not minio.client.list_multipart_uploads(Bucket="warehouse", Prefix="abandoned").get("Uploads")
    assert keys(minio, "abandoned") == []


def test_open_files_share_a_little_memory(minio):
    uris = [f"{BUCKET}/many/{i}" for i in range(8)]
    written, peak = s3_calls(environment(minio.url), ("write", 6 * MIB, *uris), ("peak",), memory=64 * MIB)
    assert written == "ok"
    assert int(peak.split()[1]) < 8 * MIB
    assert all(stored(minio, f"many/{i}") == pattern(6 * MIB) for i in range(8))


@pytest.mark.parametrize(
    ("ranges", "requests"),
    [
        pytest.param([6 * MIB - 1000, 1000], 1, id="the end comes with opening"),
        pytest.param([9000, 10, 0, 100, 50, 100, 200000, 5], 2, id="near, unordered and overlapping"),
        pytest.param([0, 10, 3 * MIB, 10], 3, id="far apart"),
        pytest.param([1, 6 * MIB - 1, 5, 3 * MIB], 4, id="long ones are cut"),
    ],
)
def test_ranges(minio, proxy, ranges, requests):
    minio.client.put_object(Bucket="warehouse", Key="ranges", Body=pattern(6 * MIB))
    assert s3_calls(proxy.variables, ("read", f"{BUCKET}/ranges", *ranges)) == [
        f"ok: {6 * MIB} bytes, 0 wrong"
    ]
    assert len(proxy.requests) == requests


@pytest.mark.soak
def test_more_keys_than_a_page_or_a_batch(minio, proxy):
    uris = [f"{BUCKET}/pages/{i:04}" for i in range(1003)]
    assert set(s3_calls(environment(minio.url), *[("write", 0, uri) for uri in uris])) == {"ok"}
    listed, *rest = s3_calls(proxy.variables, ("list", f"{BUCKET}/pages"), ("remove", *uris))
    assert listed.split()[1:] == [uri[-4:] for uri in uris]
    assert (rest, keys(minio, "pages/")) == (["ok"], [])
    assert [request.method for request in proxy.requests] == ["GET", "GET", "POST", "POST"]


@pytest.mark.parametrize("fault", list(Fault), ids=lambda fault: fault.name)
@pytest.mark.parametrize("is_taken", [False, True], ids=["free", "taken by the same bytes"])
def test_a_repeated_commit_knows_its_own_file(minio, proxy, fault, is_taken):
    key = f"commits/{fault.name}/{is_taken}"
    if is_taken:
        assert s3_calls(environment(minio.url), ("create", f"{BUCKET}/{key}", "same")) == ["ok"]
    proxy.choose = first(fault, lambda request: request.path.endswith(key))
    [result] = s3_calls(proxy.variables, ("create", f"{BUCKET}/{key}", "same"))
    assert (result.split(":")[0], proxy.faults()) == ("exists" if is_taken else "ok", [fault])
    assert keys(minio, key) == [key]
    assert not any("probe" in name for name in keys(minio, "commits/"))


@pytest.mark.parametrize("fault", [Fault.LOST, Fault.TORN], ids=lambda fault: fault.name)
def test_lost_answer_to_the_end_of_an_upload(minio, proxy, fault):
    proxy.choose = first(fault, lambda request: request.method == "POST" and "uploadId" in request.path)
    assert s3_calls(proxy.variables, ("write", 6 * MIB, f"{BUCKET}/lost/{fault.name}")) == ["ok"]
    assert (proxy.faults(), stored(minio, f"lost/{fault.name}")) == ([fault], pattern(6 * MIB))


class Heedless(HttpRelay):
    def forward(self, body):
        """As a store would answer that overwrites whatever the condition."""
        status, headers, content = super().forward(body)
        return (200, [], b"") if status == 412 else (status, headers, content)


def test_a_store_that_ignores_conditions_needs_a_catalog(tarn, minio, proxy):
    proxy.RequestHandlerClass = Heedless
    ingest = ["ingest", "--from", "-", "--table", "d.t", "--warehouse", f"{BUCKET}/heedless"]
    options = {"stdin": '{"id": 1}\n', "env": proxy.variables}
    for kind in ("iceberg", "hudi"):
        assert "ignores If-None-Match" in tarn.fails(*ingest, "--format", kind, **options)
    assert not [key for key in keys(minio, "heedless/") if key.endswith((".metadata.json", ".commit"))]
    catalog = ["--catalog", f"sqlite:{tarn.folder}/catalog.db"]
    tarn.run(*ingest, *catalog, "--commit-interval", "24h", **options)
    scan = ["scan", "d.t", "--warehouse", f"{BUCKET}/heedless", "--output", "csv", *catalog]
    assert tarn.run(*scan, env=proxy.variables).stdout.split() == ["id", "1"]


@pytest.mark.parametrize(
    ("bucket", "variables", "words"),
    [
        pytest.param("nowhere", {}, ["NoSuchBucket", "nowhere"], id="bucket"),
        pytest.param(
            "warehouse", {"AWS_ACCESS_KEY_ID": "x"}, ["InvalidAccessKeyId", "AWS_ACCESS_KEY_ID"], id="key"
        ),
        pytest.param(
            "warehouse", {"AWS_SECRET_ACCESS_KEY": "hunter2"}, ["SignatureDoesNotMatch"], id="secret"
        ),
        pytest.param("warehouse", {"AWS_SESSION_TOKEN": "hunter2"}, ["InvalidToken"], id="token"),
        pytest.param("warehouse", {"AWS_ENDPOINT_URL": "127.0.0.1"}, ["must be http://HOST"], id="no scheme"),
        pytest.param(
            "warehouse", {"AWS_ENDPOINT_URL": "http://a:hunter2@127.0.0.1"}, ["no user"], id="password"
        ),
        pytest.param("warehouse", {"AWS_REGION": "EU (Paris)"}, ["not an AWS region"], id="region"),
    ],
)
def test_a_wrong_setting_is_named(minio, bucket, variables, words):
    [line] = s3_calls(environment(minio.url, **variables), ("get", f"s3://{bucket}/file"))
    assert line.startswith("failed") and all(word in line for word in words)
    assert "hunter2" not in line and SECRET not in line


def test_a_closed_port_is_named(tarn):
    address = f"127.0.0.1:{hold_port()}"
    assert address in tarn.fails("scan", "d.t", "--warehouse", BUCKET, env=environment(f"http://{address}"))


def test_a_wrong_region_is_mended(minio):
    calls = [("write", 3, f"{BUCKET}/region/file"), ("list", f"{BUCKET}/region")]
    assert s3_calls(environment(minio.url, AWS_REGION="eu-west-1"), *calls) == ["ok", "ok: file\t"]
