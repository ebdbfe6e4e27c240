"""A Hive Metastore and a HiveServer2 for tests, and Hive's own Python clients to judge with."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hive_metastore import ThriftHiveMetastore, ttypes
from pyhive import hive
from thrift.protocol import TBinaryProtocol
from thrift.transport import TSocket, TTransport

from support.server import Server

VERSION = int(os.environ.get("TARN_HIVE", "2"))  # Or 4.


class Metastore(Server):
    def __init__(
        self, folder: Path, version: int = VERSION, environment: Mapping[str, str] | None = None
    ) -> None:
        super().__init__("metastore", folder, version, environment=environment)
        self.version = version
        self.uri = f"thrift://{self.address}"

    def client(self) -> contextlib.closing[Any]:
        """Not a generator's context, which cannot pass Thrift's immutable exceptions on."""
        transport = TTransport.TBufferedTransport(TSocket.TSocket("127.0.0.1", self.port))
        transport.open()
        client = ThriftHiveMetastore.Client(TBinaryProtocol.TBinaryProtocol(transport))
        client.close = transport.close
        return contextlib.closing(client)

    def table(self, name: str) -> Any:
        """The record of "db.table"."""
        with self.client() as client:
            return client.get_table_req(ttypes.GetTableRequest(*name.split("."))).table

    def partitions(self, name: str) -> list[Any]:
        with self.client() as client:
            return list(client.get_partitions(*name.split("."), -1))


class HiveServer(Server):
    def __init__(
        self, folder: Path, metastore: Metastore, *settings: str, environment: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(
            "hiveserver", folder, metastore.port, metastore.version, *settings, environment=environment
        )
        self.url = f"jdbc:hive2://{self.address}"

    def query(self, statement: str) -> list[tuple[Any, ...]]:
        with (
            hive.connect("127.0.0.1", self.port, username="hive") as connection,
            connection.cursor() as cursor,
        ):
            cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []
