"""MinIO, moto's Glue, and small imitations of AWS's other services. botocore judges signatures."""

from __future__ import annotations

import os
import re
import subprocess
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import boto3
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.paths import driver
from support.server import Server

KEY, SECRET = "tarn-test", "tarn-test-secret"
AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(.+)/\d{8}/(.+)/(.+)/aws4_request, SignedHeaders=(.+), Signature=(.+)"
)


def environment(endpoint: str, **variables: object) -> dict[str, str]:
    """Sends every service to `endpoint`, and keeps the user's own settings out. None unsets a variable."""
    own = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        **variables,
    }
    others = {name: value for name, value in os.environ.items() if not re.search("(?i)^AWS_|_proxy$", name)}
    return others | {name: str(value) for name, value in own.items() if value is not None}


def client(service: str, address: str) -> Any:
    session = boto3.Session(KEY, SECRET, region_name="us-east-1")
    return session.client(service, endpoint_url=f"http://{address}")


class Minio(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__("s3", folder)
        self.url = f"http://{self.address}"
        self.client = client("s3", self.address)

    def is_ready(self) -> bool:
        try:
            return bool(self.client.list_buckets()["Buckets"])
        except self.client.exceptions.ClientError:
            return False


@dataclass
class Asked:
    method: str
    path: str
    headers: Message
    body: bytes

    def signer(self, secrets: Mapping[str, str]) -> tuple[str, str, str] | None:
        """The key, region and service, if botocore comes to the same signature."""
        if not (parts := AUTHORIZATION.fullmatch(self.headers.get("Authorization", ""))):
            return None
        key, region, service, names, signature = parts.groups()
        headers = {name: self.headers[name] for name in names.split(";")}
        request = AWSRequest(self.method, f"http://{headers['host']}{self.path}", headers, self.body)
        request.context["timestamp"] = self.headers["X-Amz-Date"]
        auth = (S3SigV4Auth if service == "s3" else SigV4Auth)(
            Credentials(key, secrets.get(key, "")), service, region
        )
        expected = auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)
        return (key, region, service) if signature == expected else None


@dataclass
class Answer:
    body: str = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def s3_error(status: int, code: str, more: str = "", **headers: str) -> Answer:
    body = f"<Error><Code>{code}</Code><Message>Refused.</Message>{more}</Error>"
    return Answer(body, status, {name.replace("_", "-"): value for name, value in headers.items()})


class Respondent(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Imitation

    def respond(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(asked := Asked(self.command, self.path, self.headers, body))
        answer = self.server.answer(asked)
        self.send_response_only(answer.status)
        for name, value in {"Content-Length": str(len(answer.body.encode())), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else answer.body.encode())

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond


class Imitation(ThreadingHTTPServer):
    """Answers with a function inside a `with` block, and keeps what it was `asked`."""

    block_on_close = False

    def __init__(self, answer: Callable[[Asked], Answer]) -> None:
        super().__init__(("127.0.0.1", 0), Respondent)
        self.answer = answer
        self.asked: list[Asked] = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Imitation:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


def s3_calls(variables: Mapping[str, str], *calls: tuple[object, ...], memory: int = 512 << 20) -> list[str]:
    """What tests/drivers/storage/s3.c prints for each."""
    lines = "".join("\t".join(map(str, call)) + "\n" for call in calls)
    command = [str(driver("storage", "s3")), str(memory)]
    done = subprocess.run(
        command, input=lines, env=variables, capture_output=True, encoding="utf-8", timeout=60, check=True
    )
    return done.stdout.splitlines()
