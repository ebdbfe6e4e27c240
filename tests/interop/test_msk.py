"""IAM's tokens: a real broker takes them by OAUTHBEARER and writes them down, and botocore checks them."""

import base64
import json
import subprocess
from urllib.parse import parse_qsl, urlsplit

import pytest
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.aws import KEY, SECRET, environment
from support.broker import Broker
from support.server import RIG, hold_port, wait_for

LOGIN = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required"
LISTENER = "listener.name.sasl_plaintext.oauthbearer.sasl"
URL = "https://kafka.eu-west-3.amazonaws.com/?Action=kafka-cluster%3AConnect"  # Only signed, never asked.

pytestmark = pytest.mark.soak  # It needs a broker of its own.


@pytest.fixture(scope="module")
def running_msk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("msk")
    artifacts = [
        f"org.apache.kafka:{name}:4.1.2" for name in ("kafka_2.13", "connect-runtime", "connect-json")
    ]
    jars = subprocess.check_output(
        [RIG / "jars", "kafka", *artifacts, "org.slf4j:slf4j-simple:1.7.36"], text=True
    )
    classes = ["-proc:none", "-cp", f"{jars.strip()}/*", "-d", folder / "classes"]
    subprocess.run(["javac", *classes, RIG / "TokenRecorder.java"], check=True)
    settings = {
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        f"{LISTENER}.jaas.config": f'{LOGIN} unsecuredLoginStringClaim_sub="msk" tokens="{folder}/tokens";',
        f"{LISTENER}.server.callback.handler.class": "TokenRecorder",
    }
    with Broker(folder, settings, ["SASL_PLAINTEXT"]) as broker:
        yield broker


@pytest.fixture
def msk(running_msk):
    (running_msk.folder / "tokens").write_text("")
    return running_msk


def sasl(mechanism="OAUTHBEARER"):
    return ["-X", "security.protocol=SASL_PLAINTEXT", "-X", f"sasl.mechanism={mechanism}"]


def variables(**more):
    return environment(f"http://127.0.0.1:{hold_port()}", **{"AWS_REGION": "eu-west-3", **more})


def signed_urls(msk):
    tokens = (msk.folder / "tokens").read_text().split()
    assert not any(character in token for token in tokens for character in "=+/")
    return [base64.urlsafe_b64decode(token + "==").decode() for token in tokens]


@pytest.mark.parametrize(("mechanism", "session"), [("OAUTHBEARER", None), ("AWS_MSK_IAM", "a/b+c=")])
def test_producer_and_consumer_sign_in(tarn, msk, mechanism, session):
    url, env = msk.url(mechanism, protocol="SASL_PLAINTEXT"), variables(AWS_SESSION_TOKEN=session)
    tarn.run("generate", "--kind", "log", "--to", url, "--count", 20, *sasl(mechanism), env=env)
    tarn.run("ingest", "--from", url, "--until-end", "--table", "d.t", *sasl(mechanism), env=env)
    assert len(tarn.scan("d.t")) == 20
    assert signed_urls(msk)
    for signed in signed_urls(msk):
        ours = dict(parse_qsl(urlsplit(signed).query))
        assert signed.startswith(URL) and ours.pop("User-Agent").startswith("tarn/")
        request = AWSRequest("GET", URL)
        request.context["timestamp"] = ours["X-Amz-Date"]
        auth = SigV4QueryAuth(Credentials(KEY, SECRET, session), "kafka-cluster", "eu-west-3", expires=900)
        auth._modify_request_before_signing(request)
        signature = auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)
        assert ours == {**dict(parse_qsl(urlsplit(request.url).query)), "X-Amz-Signature": signature}


def test_the_token_is_renewed_before_its_credentials_expire(tarn, msk):
    text = json.dumps({"AccessKeyId": KEY, "SecretAccessKey": SECRET, "Expiration": "%FT%TZ"})
    config, runs = tarn.folder / "config", tarn.folder / "runs"
    config.write_text(f"[default]\ncredential_process = echo >>{runs}; date -u -d +3seconds '+{text}'\n")
    runs.touch()
    msk.create_topic("quiet")
    env = variables(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None, AWS_CONFIG_FILE=config)
    url = msk.url("quiet", protocol="SASL_PLAINTEXT")
    process = tarn.start("ingest", "--from", url, "--table", "d.t", *sasl(), env=env)
    wait_for(lambda: len(runs.read_text()) >= 3, "new tokens")
    assert process.poll() is None and signed_urls(msk)


@pytest.mark.parametrize(
    ("unset", "words"),
    [(["AWS_REGION"], "AWS_REGION"), (["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "no AWS credentials")],
    ids=["region", "credentials"],
)
def test_what_is_missing_is_named(tarn, msk, unset, words):
    url, env = msk.url("any", protocol="SASL_PLAINTEXT"), variables(**dict.fromkeys(unset))
    assert words in tarn.fails("ingest", "--from", url, "--table", "d.t", *sasl(), env=env)
