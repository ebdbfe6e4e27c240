"""Answers that S3 documents and MinIO does not give, from an imitation."""

import ssl
import subprocess

import pytest

from support.aws import KEY, SECRET, Answer, Imitation, environment, s3_calls, s3_error

GET = ("get", "s3://lake/file")
PROBE = [Answer(), s3_error(412, "PreconditionFailed"), Answer(status=204)]
UPLOAD = [
    Answer("<InitiateMultipartUploadResult><UploadId>a+b/c</UploadId></InitiateMultipartUploadResult>"),
    *[Answer(headers={"ETag": '"1"'})] * 2,
]
WRITE = ("write", (5 << 20) + 1, "s3://lake/file")
CREATE = ("create", "s3://lake/file", "text")
REMOVE = ("remove", "s3://lake/a", "s3://lake/b")
KEPT = "<DeleteResult><Error><Key>b</Key><Code>AccessDenied</Code></Error></DeleteResult>"


def script(*answers):
    rest = iter(answers)
    return Imitation(lambda _: next(rest))


@pytest.mark.parametrize(
    ("call", "answers", "start", "words"),
    [
        pytest.param(GET, [s3_error(503, "SlowDown"), Answer("text")], "ok", "text", id="slow down"),
        pytest.param(GET, [s3_error(403, "AccessDenied")], "failed", "AccessDenied", id="permission"),
        pytest.param(GET, [s3_error(404, "NoSuchKey")], "not-found", "s3://lake/file", id="missing"),
        pytest.param(GET, [Answer("<html/>", 404)], "failed", "an S3 endpoint?", id="a web server's 404"),
        pytest.param(
            ("list", "s3://lake"), [Answer("<html/>")], "failed", "an S3 endpoint?", id="a web page"
        ),
        pytest.param(
            GET,
            [
                Answer(text, headers={"x-amz-checksum-crc32": "y/Q5Jg=="})
                for text in ("123456780", "123456789")
            ],
            "ok",
            "123456789",
            id="damaged on the way",
        ),
        pytest.param(
            CREATE,
            [*PROBE, s3_error(409, "ConditionalRequestConflict"), Answer()],
            "ok",
            "",
            id="a race, won",
        ),
        pytest.param(
            CREATE,
            [*PROBE, s3_error(409, "ConditionalRequestConflict"), PROBE[1], Answer()],
            "exists",
            "",
            id="a race, lost",
        ),
        pytest.param(
            CREATE,
            [*PROBE, s3_error(500, "InternalError"), s3_error(403, "AccessDenied")],
            "unknown",
            "AccessDenied",
            id="refused after a try that may have landed",
        ),
        pytest.param(
            CREATE, [s3_error(501, "NotImplemented")], "failed", "If-None-Match", id="no conditions"
        ),
        pytest.param(
            WRITE,
            [*UPLOAD, s3_error(200, "InternalError"), Answer("<CompleteMultipartUploadResult/>")],
            "ok",
            "",
            id="a passing error inside a 200",
        ),
        pytest.param(
            WRITE,
            [*UPLOAD, s3_error(200, "InvalidPart"), Answer(status=204)],
            "failed",
            "InvalidPart",
            id="a lasting error inside a 200",
        ),
        pytest.param(
            REMOVE,
            [Answer(KEPT), Answer(status=204), s3_error(403, "AccessDenied")],
            "failed",
            "s3://lake/b",
            id="one key of a batch stays",
        ),
        pytest.param(
            REMOVE, [s3_error(501, "NotImplemented"), *[Answer(status=204)] * 2], "ok", "", id="no batches"
        ),
    ],
)
def test_answers(call, answers, start, words):
    with script(*answers) as s3:
        [line] = s3_calls(environment(s3.url), call)
    assert line.startswith(start) and words in line
    assert [asked.signer({KEY: SECRET}) for asked in s3.asked] == [(KEY, "us-east-1", "s3")] * len(answers)


@pytest.mark.parametrize(
    "redirect",
    [
        s3_error(301, "PermanentRedirect", x_amz_bucket_region="eu-west-3"),
        s3_error(400, "AuthorizationHeaderMalformed", "<Region>eu-west-3</Region>"),
    ],
    ids=["header", "body"],
)
def test_the_region_of_a_bucket_is_learnt_once(redirect):
    with script(redirect, Answer("a"), Answer("b")) as s3:
        assert s3_calls(environment(s3.url, AWS_REGION=None), GET, GET) == ["ok: a", "ok: b"]
    assert [asked.signer({KEY: SECRET})[1] for asked in s3.asked] == ["us-east-1", "eu-west-3", "eu-west-3"]


def test_pages_and_batches():
    def page(token, items):
        more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{token}</NextContinuationToken>"
        return Answer(
            f"<ListBucketResult><EncodingType>url</EncodingType>{token and more}{items}</ListBucketResult>"
        )

    files = "<Contents><Key>t/</Key></Contents><Contents><Key>t/a+b%2B</Key></Contents>"
    pages = [
        page("1/+=", files),
        page("2", ""),
        page("", "<CommonPrefixes><Prefix>t/c/</Prefix></CommonPrefixes>"),
    ]
    remove = ("remove", *(f"s3://lake/{i}" for i in range(1002)))
    with script(*pages, *[Answer("<DeleteResult/>")] * 2) as s3:
        assert s3_calls(environment(s3.url), ("list", "s3://lake/t"), remove) == ["ok: a b+\tc/\t", "ok"]
    assert s3.asked[1].path.endswith("&continuation-token=1%2F%2B%3D")
    assert [asked.body.count(b"<Key>") for asked in s3.asked[3:]] == [1000, 2]


def test_dots_in_a_key_are_sent_as_they_are():
    with script(Answer("a")) as s3:
        assert s3_calls(environment(s3.url), ("get", "s3://lake/a/../b//./c")) == ["ok: a"]
    assert s3.asked[0].path == "/lake/a/../b//./c" and s3.asked[0].signer({KEY: SECRET})


def test_grants_serve_their_prefix_and_are_renewed():
    secrets = {KEY: SECRET, "vended": "vended-secret", "renewed": "renewed-secret"}
    vended = ("s3.access-key-id", "vended", "s3.secret-access-key", "vended-secret")
    with (
        script(Answer(), Answer(), s3_error(400, "ExpiredToken"), Answer(), Answer()) as s3,
        script() as other,
    ):
        lines = s3_calls(
            environment(other.url),
            ("grant", "s3", "s3.endpoint", s3.url, "client.region", "eu-west-3"),
            ("grant", "s3://lake/t/", *vended),
            ("grant", "s3://lake/old", *vended, "s3.session-token-expires-at-ms", 1000),
            *[("get", f"s3a://lake/{table}/file") for table in ("t", "t2", "t", "old")],
        )
    assert set(lines) == {"ok"}
    signers = [asked.signer(secrets)[:2] for asked in s3.asked]
    assert signers == [(key, "eu-west-3") for key in ("vended", KEY, "vended", "renewed", "renewed")]


def test_a_private_authority(tmp_path):
    certificate, key = tmp_path / "s3.crt", tmp_path / "s3.key"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    s3 = script(Answer("text"))
    s3.socket = context.wrap_socket(s3.socket, server_side=True)
    url = s3.url.replace("http", "https")
    with s3:
        assert "certificate" in s3_calls(environment(url), GET)[0]
        assert s3_calls(environment(url, AWS_CA_BUNDLE=certificate), GET) == ["ok: text"]
