"""The client of a Hive Metastore, against a real one."""

import subprocess
from collections.abc import Iterator

import pytest

from support.hive import Metastore
from support.paths import BUILD
from support.proxy import Fault, Request, TcpProxy

pytestmark = pytest.mark.soak  # Without it, the tests of the Hive catalog and of the sync cover most of this.


@pytest.fixture(scope="module")
def metastore(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Metastore]:
    with Metastore(tmp_path_factory.mktemp("metastore")) as running:
        yield running


def check(uris: str, steps: list[tuple[str, str]]) -> None:
    calls = "".join(f"{call}\n" for call, _ in steps)
    command = [BUILD / "tests/drivers_metastore_hive", uris]
    lines = subprocess.run(
        command, input=calls, capture_output=True, text=True, check=True, timeout=200
    ).stdout
    answers = [line.partition(":")[0] for line in lines.splitlines()]
    assert list(zip(calls.splitlines(), answers, strict=True)) == steps, lines


def test_each_call_gives_its_status(metastore: Metastore) -> None:
    check(
        metastore.uri,
        [
            ("create a t", "not-found"),
            ("tables a", "not-found"),
            ("create-database a", "ok"),
            ("create-database a", "exists"),
            ("describe-database a words", "ok"),
            ("describe-database b words", "not-found"),
            ("databases", "ok a default"),
            ("create a t", "ok"),
            ("create a t", "exists"),
            ("create a u", "ok"),
            ("set a t kind Blue", "ok"),
            ("set a t kind green red", "conflict" if metastore.version == 4 else "ok"),
            ("set a t kind Blue", "ok"),
            ("set a v kind Blue", "not-found"),
            ("tables a", "ok t u"),
            ("tables a kind BLUE", "ok t"),
            ("rename a t a u", "exists"),
            ("rename a t b t", "not-found"),
            ("rename a t a v", "ok"),
            ("lock a v", "ok"),
            ("lock a v", "conflict"),
            ("heartbeat", "ok"),
            ("unlock", "ok"),
            ("heartbeat", "conflict"),
            ("unlock", "ok"),
            ("lock a v", "ok"),
            ("drop-database a", "conflict"),
            ("drop a u", "ok"),
            ("drop a u", "not-found"),
            ("drop a v", "ok"),
            ("drop-database a", "ok"),
            ("drop-database a", "not-found"),
        ],
    )


def test_only_a_change_whose_answer_is_lost_is_left_open(metastore: Metastore) -> None:
    spoiled = {b"\x0fcreate_database", b"\x0eget_all_tables", b"\x04lock"}

    def once(request: Request) -> Fault | None:
        method = next((method for method in spoiled if method in request.body), b"")
        spoiled.discard(method)
        return Fault.LOST if method else None

    with TcpProxy(metastore.address, once) as proxy:
        steps = [("create-database c", "unknown"), ("tables c", "ok"), ("lock c t", "ok"), ("unlock", "ok")]
        check(f"thrift://{proxy.address}", [*steps, ("lock c t", "ok"), ("drop-database c", "ok")])
    assert not spoiled
