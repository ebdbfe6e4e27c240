"""Run Kafka Connect with Iceberg's sink until the table holds so many rows.

Usage: connect.py CLASS_PATH BROKER TOPIC ROWS WAREHOUSE
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

JAVA = ["java", "-Xmx2g", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
LIMIT_S = 1800


def stored_rows(warehouse: str) -> int:
    hint = Path(warehouse, "logs/events/metadata/version-hint.text")
    try:
        snapshots = json.loads(hint.with_name(f"v{hint.read_text()}.metadata.json").read_text())["snapshots"]
    except FileNotFoundError:
        return 0
    return int(snapshots[-1]["summary"]["total-records"]) if snapshots else 0


def write_settings(folder: Path, broker: str, topic: str, warehouse: str) -> list[Path]:
    name = f"sink{os.getpid()}"
    worker = {
        "bootstrap.servers": broker,
        "listeners": "http://127.0.0.1:0",
        "offset.storage.file.filename": folder / "offsets",
        "plugin.discovery": "service_load",
        "key.converter": "org.apache.kafka.connect.storage.StringConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": "false",
        "consumer.max.poll.records": 10_000,
    }
    sink = {
        "name": name,
        "connector.class": "org.apache.iceberg.connect.IcebergSinkConnector",
        "topics": topic,
        "tasks.max": len(os.sched_getaffinity(0)),
        "iceberg.tables": "logs.events",
        "iceberg.tables.auto-create-enabled": "true",
        "iceberg.catalog.type": "hadoop",
        "iceberg.catalog.warehouse": warehouse,
        "iceberg.control.topic": f"control-{name}",
        "iceberg.control.commit.interval-ms": 10_000,
    }
    files = {folder / "worker.properties": worker, folder / "sink.properties": sink}
    for path, settings in files.items():
        path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    return list(files)


def main(class_path: str, broker: str, topic: str, rows: str, warehouse: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = write_settings(Path(folder), broker, topic, warehouse)
        command = [*JAVA, "-cp", class_path, "org.apache.kafka.connect.cli.ConnectStandalone"]
        with subprocess.Popen([*command, *map(str, settings)]) as worker:
            deadline = time.monotonic() + LIMIT_S
            while (
                stored_rows(warehouse) < int(rows) and worker.poll() is None and time.monotonic() < deadline
            ):
                time.sleep(0.5)
            worker.kill()
    sys.exit(stored_rows(warehouse) < int(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
