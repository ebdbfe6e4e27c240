"""The five catalogs for tests, each with PyIceberg's view of it, and fronts for REST and Glue."""

from __future__ import annotations

import contextlib
import hashlib
import hmac
import json
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from hive_metastore import ThriftHiveMetastore, ttypes
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.table import StaticTable, Table

from support.hive import Metastore
from support.proxy import HttpProxy, HttpRelay, Proxy, Request, TcpProxy
from support.server import Server

KINDS = ("hadoop", "sql", "rest", "hive", "glue")
KEY_ID, SECRET_KEY, REGION = "tarn-test", "tarn-test-secret", "us-east-1"


def get_table(client: Any, dbname: str, tbl_name: str) -> Any:
    return client.get_table_req(ttypes.GetTableRequest(dbname, tbl_name)).table


ThriftHiveMetastore.Client.get_table = get_table  # PyIceberg makes this call, which Hive 4.0.1 lacks.


@dataclass
class Counterpart:
    """One catalog. `address` is its server's, if it has one."""

    kind: str
    folder: Path
    address: str = ""
    server: Server | None = None

    def flags(self, address: str = "") -> list[str]:
        """With `address`, through a proxy."""
        address = address or self.address
        warehouse = ["--warehouse", str(self.folder / "tables")]
        return {
            "hadoop": warehouse,
            "sql": ["--catalog", f"sqlite:{self.folder}/catalog.db", *warehouse],
            "rest": ["--catalog", f"http://{address}"],
            "hive": ["--catalog", f"thrift://{address}"],
            "glue": ["--catalog=glue:", f"--catalog-property=glue.endpoint=http://{address}", *warehouse],
        }[self.kind]

    def python(self) -> Catalog:
        glue = {"endpoint": f"http://{self.address}", "region": REGION}
        glue |= {"access-key-id": KEY_ID, "secret-access-key": SECRET_KEY}
        properties = {
            "sql": {"uri": f"sqlite:///{self.folder}/catalog.db"},
            "rest": {"uri": f"http://{self.address}"},
            "hive": {"uri": f"thrift://{self.address}", "hive.hive2-compatible": "true"},
            "glue": {f"glue.{key}": value for key, value in glue.items()},
        }[self.kind]
        if self.kind != "rest":
            properties["warehouse"] = f"file://{self.folder}/tables"
        return load_catalog("default", type=self.kind, **properties)

    def table(self, name: str) -> Table:
        if self.kind == "hadoop":
            return StaticTable.from_metadata(str(self.folder.joinpath("tables", *name.split("."))))
        return self.python().load_table(name)

    def rows(self, name: str) -> list[dict[str, Any]]:
        return sorted(self.table(name).scan().to_arrow().to_pylist(), key=lambda row: str(row.get("id")))

    def proxy(self) -> Proxy:
        return (TcpProxy if self.kind == "hive" else HttpProxy)(self.address)

    def is_commit(self, request: Request) -> bool:
        """Whether it creates or changes a table."""
        if self.kind == "rest":
            return request.method == "POST" and b'"updates"' in request.body
        if self.kind == "hive":
            return bool(re.search(rb"(alter|create)_table", request.body[:64]))
        return bool(request.headers and re.search("(Update|Create)Table", request.headers["X-Amz-Target"]))


@contextlib.contextmanager
def counterparts(folder: Path) -> Iterator[Callable[[str], Counterpart]]:
    """Gives a catalog by its kind, or "hive4", and starts each server when it is first asked for."""
    known: dict[str, Counterpart] = {}

    def get(kind: str) -> Counterpart:
        if kind not in known:
            home = folder / kind
            home.mkdir()
            launcher = {"rest": "rest-catalog", "glue": "glue"}.get(kind)
            version = {"hive": 2, "hive4": 4}.get(kind)
            server = Metastore(home, version) if version else Server(launcher, home) if launcher else None
            address = servers.enter_context(server).address if server else ""
            if kind == "glue":
                address = servers.enter_context(GlueFront(address)).address
            known[kind] = Counterpart(kind.removesuffix("4"), home, address, server)
        return known[kind]

    with contextlib.ExitStack() as servers:
        yield get


Answer = tuple[int, list[tuple[str, str]], bytes]


def as_json(status: int, body: object) -> Answer:
    return status, [("Content-Type", "application/json")], json.dumps(body).encode()


class VersionRelay(HttpRelay):
    turn = threading.Lock()

    def forward(self, body: bytes) -> Answer:
        with self.turn:
            if self.headers["X-Amz-Target"] == "AWSGlue.UpdateTable" and self.is_stale(json.loads(body)):
                return as_json(400, {"__type": "ConcurrentModificationException", "Message": "Changed."})
            return super().forward(body)

    def is_stale(self, update: dict[str, Any]) -> bool:
        name = {"DatabaseName": update["DatabaseName"], "Name": update["TableInput"]["Name"]}
        headers = {key: self.headers[key] for key in ("Authorization", "Content-Type")}
        with contextlib.closing(HTTPConnection(self.server.target)) as moto:
            moto.request("POST", "/", json.dumps(name), headers | {"X-Amz-Target": "AWSGlue.GetTable"})
            now = json.load(moto.getresponse())["Table"]["VersionId"]
        return bool(update.get("VersionId", now) != now)


class GlueFront(HttpProxy):
    """Adds what moto lacks: an update of a table fails if it names a version that is not the newest."""

    handler = VersionRelay


class FrontRelay(HttpRelay):
    server: RestFront

    def forward(self, body: bytes) -> Answer:
        front, url = self.server, urlsplit(self.path)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        if url.path.endswith("/tokens"):
            return front.issue(dict(parse_qsl(body.decode())))
        if front.wants_signature and not self.is_signed(body):
            return as_json(403, {"message": "the signature does not match"})
        token = self.headers.get("Original-Authorization" if front.wants_signature else "Authorization", "")
        if front.credential and not front.spend(token.removeprefix("Bearer ")):
            return as_json(401, {"error": {"message": f"{token} is not valid", "code": 401}})
        if url.path == "/v1/config":
            if query.get("warehouse", "lake one") != "lake one":
                return as_json(404, {"error": {"message": "no such warehouse", "code": 404}})
            return as_json(200, {"defaults": {"prefix": "unused"}, "overrides": {"prefix": "ws/1"}})
        if not url.path.startswith("/v1/ws/1/"):
            return as_json(400, {"error": {"message": "the prefix is missing", "code": 400}})
        self.path = url.path.replace("/ws/1", "", 1)
        status, headers, content = super().forward(body)
        if status != 200:
            return status, headers, content
        answer = json.loads(content)
        for key in {"namespaces", "identifiers"} & answer.keys():
            at = int(query["pageToken"].removeprefix("at &") or 0)
            token = f"at &{at + 1}" if at + 1 < len(answer[key]) else ""
            answer = {key: answer[key][at : at + 1], "next-page-token": token or None}
        if "metadata" in answer and "vended" in self.headers.get("X-Iceberg-Access-Delegation", ""):
            answer |= front.vend()
        return as_json(status, answer)

    def is_signed(self, body: bytes) -> bool:
        pattern = rf"AWS4-HMAC-SHA256 Credential={KEY_ID}/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)"
        if not (given := re.fullmatch(pattern, self.headers.get("Authorization", ""))):
            return False
        scope, names, signature = given.groups()
        url = urlsplit(self.path)
        headers = "".join(f"{name}:{self.headers[name]}\n" for name in names.split(";"))
        query = "&".join(sorted(url.query.split("&")))
        request = [self.command, quote(url.path), query, headers, names, hashlib.sha256(body).hexdigest()]
        digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
        key = f"AWS4{SECRET_KEY}".encode()
        for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{self.headers['X-Amz-Date']}\n{scope}\n{digest}"):
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex() == signature and scope.endswith(f"/{REGION}/glue/aws4_request")


class RestFront(HttpProxy):
    """Adds what Iceberg's servlet lacks: a prefix, pages of one name, and on request sign-in and vending."""

    handler = FrontRelay

    def __init__(self, target: str) -> None:
        super().__init__(target)
        self.credential = ""
        self.wants_signature = False
        self.uses_per_token = 1000
        self.token_life_s = 3600
        self.tokens: dict[str, int] = {}  # The uses that each has left.
        self.refusals = 0
        self.vend: Callable[[], dict[str, Any]] = dict

    def issue(self, form: dict[str, str]) -> Answer:
        given = f"{form.get('client_id')}:{form.get('client_secret')}"
        if (given, form["grant_type"], form["scope"]) != (self.credential, "client_credentials", "all of it"):
            return as_json(401, {"error": "invalid_client", "error_description": f"not {given}"})
        token = f"hush-{len(self.tokens)}"
        self.tokens[token] = self.uses_per_token
        return as_json(200, {"access_token": token, "token_type": "bearer", "expires_in": self.token_life_s})

    def spend(self, token: str) -> bool:
        if self.tokens.get(token, 0) <= 0:
            self.refusals += 1
            return False
        self.tokens[token] -= 1
        return True
