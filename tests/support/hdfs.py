"""A real HDFS on loopback: two NameNodes under "nameservice1", and a DataNode."""

from __future__ import annotations

import getpass
import json
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

from support.server import Server, wait_for

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def write_site(path: Path, settings: dict[str, str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        f"<property><name>{name}</name><value>{value}</value></property>" for name, value in settings.items()
    ]
    path.write_text("\n".join(["<configuration>", *lines, "</configuration>\n"]))


class Hdfs(Server):
    """`settings` are the servers' own, each as NAME=VALUE."""

    uri = "hdfs://nameservice1"

    def __init__(self, folder: Path, *settings: str) -> None:
        super().__init__("hdfs", folder, *settings, ports=4)
        self.environment = {"HADOOP_CONF_DIR": str(self.folder)}

    def is_ready(self) -> bool:
        return (self.folder / "active").exists() and not (self.folder / "failover").exists()

    def active(self) -> str:
        """The address of the active NameNode's web server."""
        return f"127.0.0.1:{(self.folder / 'active').read_text().strip()}"

    def fail_over(self) -> None:
        (self.folder / "failover").touch()
        wait_for(self.is_ready, "the other NameNode to take over")

    def call(self, method: str, path: str, operation: str, **parameters: str) -> bytes:
        query = urllib.parse.urlencode({"op": operation, "user.name": getpass.getuser(), **parameters})
        url = f"http://{self.active()}/webhdfs/v1{urllib.parse.quote(path)}?{query}"
        with OPENER.open(urllib.request.Request(url, method=method)) as answer:
            return bytes(answer.read())

    def entries(self, path: str) -> list[dict[str, Any]]:
        return list(json.loads(self.call("GET", path, "LISTSTATUS"))["FileStatuses"]["FileStatus"])

    def upload(self, folder: Path, path: str) -> None:
        for file in filter(Path.is_file, folder.rglob("*")):
            answer = self.call("PUT", f"{path}/{file.relative_to(folder)}", "CREATE", noredirect="true")
            request = urllib.request.Request(json.loads(answer)["Location"], file.read_bytes(), method="PUT")
            OPENER.open(request).close()

    def download(self, path: str, into: Path) -> None:
        """Copies a folder, for engines that cannot reach HDFS."""
        into.mkdir(parents=True, exist_ok=True)
        for entry in self.entries(path):
            name = entry["pathSuffix"]
            if entry["type"] == "DIRECTORY":
                self.download(f"{path}/{name}", into / name)
            else:
                (into / name).write_bytes(self.call("GET", f"{path}/{name}", "OPEN"))
