"""Each source of credentials, against an imitation of S3, STS, a container's agent and an instance."""

import json
import subprocess
import time
from datetime import datetime, timedelta, timezone
from urllib.parse import parse_qsl

import pytest

from support.aws import Answer, Imitation, environment, s3_calls, s3_error
from support.paths import driver

GET = ("get", "s3://lake/file")
ROLES = "/latest/meta-data/iam/security-credentials/"
PROOF = "hunter2-proof"


class Secrets(dict):
    def get(self, key, _=None):
        return f"hunter2/{key}+="


def key(name):
    return f"aws_access_key_id = {name}\naws_secret_access_key = {Secrets().get(name)}\n"


class Aws:
    """S3 answers with the key that signed. Temporary keys tell who gave them, and on what grounds."""

    lifetime_s = 3600
    is_down = False
    issued = 0

    def issue(self, name):
        self.issued += 1
        name += f"#{self.issued}" if self.lifetime_s < 60 else ""
        expiry = datetime.now(timezone(timedelta(hours=-7))) + timedelta(seconds=self.lifetime_s)
        return {"AccessKeyId": name, "SecretAccessKey": Secrets().get(name), "Expiration": expiry.isoformat()}

    def as_json(self, name):
        return Answer(json.dumps({**self.issue(name), "Token": "hunter2-token"}))

    def sts(self, form, signer):
        grounds = (
            signer[0] if signer and signer[2] == "sts" else form.get("WebIdentityToken") == PROOF and "web"
        )
        if not grounds or form["RoleArn"] == "forbidden":
            message = f"Not with {form.get('WebIdentityToken')}"
            error = f"<Error><Code>AccessDenied</Code><Message>{message}</Message></Error>"
            return Answer(f"<ErrorResponse>{error}</ErrorResponse>", 403)
        fields = self.issue(f"{form['RoleArn']}{form.get('ExternalId', '')}:{grounds}")
        text = "".join(f"<{k}>{v}</{k}>" for k, v in {**fields, "SessionToken": "hunter2-token"}.items())
        result = f"<{form['Action']}Result><Credentials>{text}</Credentials></{form['Action']}Result>"
        return Answer(f'<Response xmlns="https://sts.amazonaws.com/doc/2011-06-15/">{result}</Response>')

    def __call__(self, asked):
        signer = asked.signer(Secrets())
        if asked.path == "/lake/file":
            token = " with a token" * (asked.headers["X-Amz-Security-Token"] == "hunter2-token")
            return Answer(signer[0] + token) if signer else s3_error(403, "SignatureDoesNotMatch")
        if asked.method == "POST":
            return self.sts(dict(parse_qsl(asked.body.decode())), signer)
        if asked.path == "/agent" and asked.headers["Authorization"] == PROOF and not self.is_down:
            return self.as_json("container")
        if (asked.method, asked.path) == ("PUT", "/latest/api/token"):
            return Answer(PROOF if asked.headers["X-aws-ec2-metadata-token-ttl-seconds"] else "")
        if asked.headers["X-aws-ec2-metadata-token"] == PROOF:
            return Answer("worker") if asked.path == ROLES else self.as_json(asked.path[len(ROLES) :])
        return Answer(status=401)


@pytest.fixture
def aws(tmp_path):
    def set_up(variables, config="", credentials=""):
        (tmp_path / ".aws").mkdir()
        (tmp_path / ".aws" / "config").write_text(config.replace("URL", server.url))
        (tmp_path / ".aws" / "credentials").write_text(credentials)
        (tmp_path / "token").write_text(PROOF + "\n")
        unset = [
            "AWS_ACCESS_KEY_ID",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_CONFIG_FILE",
            "AWS_SHARED_CREDENTIALS_FILE",
        ]
        filled = {
            k: v.replace("URL", server.url).replace("HOME", str(tmp_path)) for k, v in variables.items()
        }
        return environment(server.url, **{**dict.fromkeys(unset), "HOME": tmp_path, **filled})

    with Imitation(Aws()) as server:
        server.set_up = set_up
        yield server


INSTANCE = {"AWS_EC2_METADATA_DISABLED": "false", "AWS_EC2_METADATA_SERVICE_ENDPOINT": "URL/"}
AGENT = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "URL/agent"}
CONTAINER = {**INSTANCE, **AGENT, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "HOME/token"}
WEB = {**CONTAINER, "AWS_WEB_IDENTITY_TOKEN_FILE": "HOME/token", "AWS_ROLE_ARN": "pod"}
VARIABLES = {"AWS_ACCESS_KEY_ID": "env", "AWS_SECRET_ACCESS_KEY": Secrets().get("env")}
PROCESS = json.dumps({"Version": 1, "AccessKeyId": "run", "SecretAccessKey": Secrets().get("run")})
SAVED = '\ufeff; x\r\n[ default ] # y\r\n  AWS_ACCESS_KEY_ID=a # z\r\n  aws_secret_access_key: "hunter2/a+="'
CHAINED = f"""[default]
role_arn = last
source_profile = middle one
external_id = -7
[profile "middle one"]
role_arn = middle
source_profile = base
[profile base]
s3 =
  aws_access_key_id = nested
{key("base")}"""


@pytest.mark.parametrize(
    ("variables", "config", "credentials", "signer"),
    [
        pytest.param({**WEB, **VARIABLES}, "", "[default]\n" + key("a"), "env", id="variables first"),
        pytest.param(WEB, "[default]\n" + key("a"), "[default]\n" + key("b"), "b", id="then the files"),
        pytest.param(
            WEB, "[default]\nregion = eu-west-3", "", "pod:web with a token", id="then web identity"
        ),
        pytest.param(CONTAINER, "", "", "container with a token", id="then the container"),
        pytest.param(INSTANCE, "", "", "worker with a token", id="then the instance"),
        pytest.param(
            {"AWS_PROFILE": "p"}, "[profile p]\n" + key("a"), "[default]\n" + key("b"), "a", id="named"
        ),
        pytest.param({}, "", SAVED, "a", id="as people save it"),
        pytest.param({}, CHAINED, "", "last-7:middle:base with a token", id="roles in a chain"),
        pytest.param(
            {},
            "[default]\nrole_arn = r\nsource_profile = default",
            "[default]\n" + key("a"),
            "r:a with a token",
            id="its own source",
        ),
        pytest.param(
            INSTANCE,
            "[default]\nrole_arn = r\ncredential_source = Ec2InstanceMetadata",
            "",
            "r:worker with a token",
            id="a role from the instance",
        ),
        pytest.param({}, f"[default]\ncredential_process = cat; echo '{PROCESS}'", "", "run", id="a process"),
    ],
)
def test_sources(aws, variables, config, credentials, signer):
    assert s3_calls(aws.set_up(variables, config, credentials), GET, GET) == [f"ok: {signer}"] * 2
    assert [asked.path for asked in aws.asked[-2:]] == ["/lake/file"] * 2


@pytest.mark.parametrize(
    ("variables", "config", "words"),
    [
        pytest.param({}, "", "found no AWS credentials", id="none"),
        pytest.param({"AWS_ACCESS_KEY_ID": "a"}, "", "AWS_SECRET_ACCESS_KEY is not set", id="half a key"),
        pytest.param({**WEB, "AWS_PROFILE": "typo"}, "", "profile typo", id="a missing profile"),
        pytest.param({}, "[default]\nsso_session = work", "aws configure export-credentials", id="SSO"),
        pytest.param({}, "[default]\nrole_arn = r\nsource_profile = default", "circle", id="a circle"),
        pytest.param({}, "[default]\nhunter2", "config, line 2", id="a stray line"),
        pytest.param({}, "[default]\ncredential_process = exit 3", "status 3", id="a process fails"),
        pytest.param(
            {}, "[default]\ncredential_process = echo hunter2", "no JSON", id="a process prints text"
        ),
        pytest.param({**WEB, "AWS_ROLE_ARN": "forbidden"}, "", "role forbidden", id="a role is refused"),
        pytest.param({**WEB, "AWS_WEB_IDENTITY_TOKEN_FILE": "HOME/gone"}, "", "/gone", id="no token file"),
        pytest.param(AGENT, "", "status 401", id="the agent refuses"),
    ],
)
def test_failures_name_the_source_and_no_secret(aws, variables, config, words):
    [line] = s3_calls(aws.set_up(variables, config), GET)
    assert line.startswith("failed") and words in line and "hunter2" not in line


@pytest.mark.parametrize(
    ("is_down", "second"), [(False, 2), (True, 1)], ids=["renewed", "kept while they last"]
)
def test_before_credentials_expire(aws, is_down, second):
    aws.answer.lifetime_s = 6
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(
        [driver("storage", "s3"), str(1 << 29)], env=aws.set_up(CONTAINER), **options
    ) as s3:
        print(*GET, sep="\t", file=s3.stdin)
        assert s3.stdout.readline() == "ok: container#1 with a token\n"
        aws.answer.is_down = is_down
        time.sleep(3.1)
        print(*GET, sep="\t", file=s3.stdin)
        assert s3.stdout.readline() == f"ok: container#{second} with a token\n"
    assert [asked.path for asked in aws.asked] == ["/agent", "/lake/file"] * 2
