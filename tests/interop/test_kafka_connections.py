"""TLS, SASL and outages, against a broker of these tests' own."""

import subprocess

import pytest

from support.broker import Broker
from support.drain import drain, draining, failure, finish

PLAIN_LOGIN = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_alice="sesame";'


def flags(**settings):
    return [f"-X{key.replace('_', '.')}={value}" for key, value in settings.items()]


def self_signed(folder, name):
    key, certificate = folder / f"{name}.key", folder / f"{name}.crt"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=127.0.0.1"
    command = [
        *request.split(),
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run(command, check=True, capture_output=True)
    return key, certificate


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    key, certificate = self_signed(folder, "broker")
    (folder / "keystore.pem").write_text(key.read_text() + certificate.read_text())
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "keystore.pem"),
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": PLAIN_LOGIN,
    }
    with Broker(folder, settings, ["SSL", "SASL_SSL"]) as running:
        running.create_topic("logs")
        running.produce("logs", [b"one", b"two"])
        yield running


def tls(broker, certificate=None):
    trusted = certificate or broker.folder / "broker.crt"
    return [*flags(security_protocol="ssl", ssl_ca_location=trusted), broker.url("logs", protocol="SSL")]


def sasl(broker, password, mechanism="PLAIN"):
    login = flags(sasl_mechanism=mechanism, sasl_username="alice", sasl_password=password)
    transport = flags(security_protocol="sasl_ssl", ssl_ca_location=broker.folder / "broker.crt")
    return [*login, *transport, broker.url("logs", protocol="SASL_SSL")]


def test_tls(secured):
    assert drain("-e", *tls(secured)).values == [b"one", b"two"]


def test_a_certificate_that_is_not_trusted(secured, tmp_path):
    _, other = self_signed(tmp_path, "other")
    assert "certificate verify failed" in failure("-e", *tls(secured, other))


def test_sasl(secured):
    assert drain("-e", *sasl(secured, "sesame")).values == [b"one", b"two"]


def test_a_wrong_password_is_named_but_not_shown(secured):
    line = failure("-e", *sasl(secured, "hunter2"))
    assert "Invalid username or password" in line and "hunter2" not in line


def test_scram_gets_a_warning_where_librdkafka_has_it_wrong(secured):
    version = subprocess.check_output(["pkg-config", "--modversion", "rdkafka"], text=True)
    is_old = [int(part) for part in version.split(".")] < [2, 6, 1]
    *warnings, error = drain("-e", *sasl(secured, "sesame", "SCRAM-SHA-256"), status=1).stderr.splitlines()
    assert ["fails against Kafka 4" in line for line in warnings] == [True] * is_old
    assert "Unsupported SASL mechanism" in error


def test_reading_goes_on_after_an_outage(secured):
    secured.create_topic("outage")
    secured.produce("outage", [b"before"])
    with draining("-n2", secured.url("outage")) as process:
        secured.restart()
        secured.produce("outage", [b"after"])
        got = finish(process)
    assert got.values == [b"before", b"after"]
    assert got.stderr.startswith(f"warning: waiting for Kafka at {secured.address}: ")
    assert got.stderr.count("\n") <= 2
