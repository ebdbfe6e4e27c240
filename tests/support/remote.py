"""Warehouses on MinIO and HDFS behind one face, and other engines' reading of them."""

from __future__ import annotations

import contextlib
import os
import shutil
import urllib.parse
from collections.abc import Iterator
from pathlib import Path

import pyarrow.fs
from pyiceberg.io import InputFile
from pyiceberg.io.pyarrow import PyArrowFileIO

from support.engines import hudi_rows, pyiceberg_table
from support.hdfs import Hdfs, write_site
from support.program import Row
from support.proxy import Chooser, HttpProxy
from support.server import Server

KEY, SECRET = "tarn-test", "tarn-test-secret"


class CopyIO(PyArrowFileIO):
    """Finds the files of a remote warehouse in its local copy. A path outside it is an error."""

    def __init__(self, uri: str, copy: Path) -> None:
        super().__init__()
        self.uri, self.copy = uri, copy

    def new_input(self, location: str) -> InputFile:  # type: ignore[override]
        location = location.replace("s3a://", "s3://")  # A command writes the scheme that it was given.
        assert location.startswith(f"{self.uri}/"), location
        return super().new_input(f"{self.copy}{location.removeprefix(self.uri)}")


class Remote:
    root: str
    environment: dict[str, str]

    def download(self, uri: str, into: Path) -> None:
        raise NotImplementedError

    def proxied(self, folder: Path, choose: Chooser) -> contextlib.AbstractContextManager[dict[str, str]]:
        """The environment in which every request passes `choose`."""
        raise NotImplementedError

    def rows(self, uri: str, name: str, engine: str, folder: Path) -> list[Row]:
        """Of a table in the warehouse `uri`, as PyIceberg ("iceberg") or hudi-rs reads them."""
        copy = folder / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        self.download(uri, copy)
        if engine != "iceberg":
            return hudi_rows(copy, name)
        table = pyiceberg_table(copy, name)
        table.io = CopyIO(uri, copy)
        return list(table.scan().to_arrow().to_pylist())


class RemoteS3(Remote):
    root = "s3://warehouse"

    def __init__(self, server: Server) -> None:
        self.server = server
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{server.address}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    def download(self, uri: str, into: Path) -> None:
        files = pyarrow.fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=f"http://{self.server.address}",
        )
        source = uri.partition("://")[2]
        for info in files.get_file_info(pyarrow.fs.FileSelector(source, recursive=True)):
            if info.is_file:
                target = into / Path(info.path).relative_to(source)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(files.open_input_file(info.path).read())

    @contextlib.contextmanager
    def proxied(self, folder: Path, choose: Chooser) -> Iterator[dict[str, str]]:
        with HttpProxy(self.server.address, choose) as proxy:
            yield {**self.environment, "AWS_ENDPOINT_URL": f"http://{proxy.address}"}


class NameNodeProxy(HttpProxy):
    """Sends its redirects through a second proxy."""

    data: HttpProxy

    def rewrite(self, name: str, value: str) -> str:
        if name.lower() != "location":
            return value
        url = urllib.parse.urlsplit(value)
        self.data.target = f"127.0.0.1:{url.port}"
        return url._replace(netloc=self.data.address).geturl()


class RemoteHdfs(Remote):
    root = Hdfs.uri

    def __init__(self, server: Hdfs) -> None:
        self.server = server
        self.environment = server.environment

    def download(self, uri: str, into: Path) -> None:
        self.server.download(uri.removeprefix(self.root), into)

    @contextlib.contextmanager
    def proxied(self, folder: Path, choose: Chooser) -> Iterator[dict[str, str]]:
        with NameNodeProxy(self.server.active(), choose) as names, HttpProxy("", choose) as names.data:
            settings = {
                "dfs.nameservices": "nameservice1",
                "dfs.namenode.http-address.nameservice1": names.address,
            }
            write_site(folder / "proxied" / "hdfs-site.xml", settings)
            yield {"HADOOP_CONF_DIR": str(folder / "proxied")}
