"""Proxies that stand between tarn and a server of the test's, and delay, spoil and count what passes."""

from __future__ import annotations

import contextlib
import enum
import http.client
import random
import select
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import TypeVar

Started = TypeVar("Started", bound="Proxy")


class Fault(enum.Enum):
    ERROR = "a 500, and the server hears nothing"
    BUSY = "a 503, and the server hears nothing"
    CUT = "the connection closes, and the server hears nothing"
    LOST = "the server acts, and the connection closes"
    LOST_AS_ERROR = "the server acts, and the client gets a 500"
    TORN = "the server acts, and half of its answer arrives"


@dataclass
class Request:
    """Of TCP, only the `body` is set."""

    body: bytes
    method: str = ""
    path: str = ""
    headers: http.client.HTTPMessage | None = None
    fault: Fault | None = None


Chooser = Callable[[Request], Fault | None]


def at_random(seed: int, share: float, faults: tuple[Fault, ...] = tuple(Fault)) -> Chooser:
    """Spoils that share of the requests."""
    dice = random.Random(seed)
    return lambda _: dice.choice(faults) if dice.random() < share else None


class Proxy(socketserver.ThreadingTCPServer):
    """Listens at `address` inside a `with` block. `choose` and `delay_s` may be changed meanwhile."""

    daemon_threads = True
    block_on_close = False
    request_queue_size = 128
    handler: type[socketserver.BaseRequestHandler]

    def __init__(self, target: str, choose: Chooser = lambda _: None, delay_s: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), self.handler)
        self.target = target
        self.choose = choose
        self.delay_s = delay_s
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.requests: list[Request] = []  # Without their bodies.
        self._lock = threading.Lock()

    def __enter__(self: Started) -> Started:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def admit(self, request: Request) -> Fault | None:
        with self._lock:
            request.fault = self.choose(request)
            request.body = b""
            self.requests.append(request)
        time.sleep(self.delay_s)
        return request.fault

    def faults(self) -> list[Fault]:
        return [request.fault for request in self.requests if request.fault]


class HttpRelay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: HttpProxy

    def handle(self) -> None:
        self.upstream = http.client.HTTPConnection(self.server.target)
        with contextlib.closing(self.upstream), contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def relay(self) -> None:
        size = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(size)) < size:
            raise ConnectionAbortedError
        assert isinstance(self.headers, http.client.HTTPMessage)
        fault = self.server.admit(Request(body, self.command, self.path, self.headers))
        if fault in (Fault.ERROR, Fault.BUSY):
            return self.answer(500 if fault is Fault.ERROR else 503, [], b"")
        if fault is Fault.CUT:
            raise ConnectionAbortedError
        status, headers, content = self.forward(body)
        if fault is Fault.LOST_AS_ERROR:
            return self.answer(500, [], b"")
        if fault is Fault.TORN and content:
            self.answer(status, headers, content, len(content) // 2)
        if fault:
            raise ConnectionAbortedError
        return self.answer(status, headers, content)

    def forward(self, body: bytes) -> tuple[int, list[tuple[str, str]], bytes]:
        """With its own Host header, which a signature covers."""
        if self.upstream.sock and select.select([self.upstream.sock], [], [], 0)[0]:
            self.upstream.close()  # The server has.
        self.upstream.putrequest(self.command, self.path, skip_host=True, skip_accept_encoding=True)
        for name, value in self.headers.items():
            if name.lower() != "expect":
                self.upstream.putheader(name, value)
        self.upstream.endheaders(body)
        response = self.upstream.getresponse()
        headers = [(name, self.server.rewrite(name, value)) for name, value in response.getheaders()]
        return response.status, headers, response.read()

    def answer(
        self, status: int, headers: list[tuple[str, str]], body: bytes, cut: int | None = None
    ) -> None:
        fields = {name.title(): value for name, value in headers}
        fields.pop("Transfer-Encoding", None)
        if self.command != "HEAD" or "Content-Length" not in fields:
            fields["Content-Length"] = str(len(body))
        self.send_response_only(status)
        for name, value in fields.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


class Repeater(HttpRelay):
    """Sends each request that may change something twice, as an impatient gateway might."""

    def forward(self, body: bytes) -> tuple[int, list[tuple[str, str]], bytes]:
        if self.command in ("PUT", "POST"):
            super().forward(body)
        return super().forward(body)


class HttpProxy(Proxy):
    handler = HttpRelay

    def rewrite(self, name: str, value: str) -> str:
        """One header of an answer. A subclass can send a redirect through another proxy."""
        return value


class TcpRelay(socketserver.BaseRequestHandler):
    server: TcpProxy

    def handle(self) -> None:
        host, _, port = self.server.target.partition(":")
        fault = None
        with contextlib.suppress(OSError), socket.create_connection((host, int(port))) as upstream:
            while True:
                source = select.select([self.request, upstream], [], [])[0][0]
                if not (data := source.recv(1 << 20)):
                    return
                if source is self.request:
                    fault = fault or self.server.admit(Request(data))
                    if fault in (Fault.ERROR, Fault.BUSY, Fault.CUT):
                        return
                    upstream.sendall(data)
                elif fault:
                    self.request.sendall(data[: len(data) // 2] if fault is Fault.TORN else b"")
                    return
                else:
                    self.request.sendall(data)


class TcpProxy(Proxy):
    """Takes what a client sends in one go for a request. Where HTTP would get an error, it closes."""

    handler = TcpRelay
