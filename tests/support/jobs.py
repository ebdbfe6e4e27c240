"""Command lines of the three Spark jobs, and the checkpoints that Spark leaves."""

import json
from pathlib import Path

Offsets = dict[str, dict[int, int]]


def table_info(*tables: str, **members: object) -> str:
    """What -m takes for these tables of the database db. Like a pasted one, it holds newlines."""
    entry = {
        "database": "db",
        "recordKey": "id",
        "precombineKey": "modified",
        "partitionTimeColumn": "created",
        "hudiPartitionField": "month",
    }
    return json.dumps({"tableInfo": [{**entry, "table": table, **members} for table in tables]}, indent=1)


def required_flags(broker: str = "127.0.0.1:9", topic: str = "events") -> list[str]:
    """With the checkpoint in ./checkpoint, and the topic's name as the group's."""
    return ["-e", "prod", "-b", broker, "-t", topic, "-p", topic, "-c", "checkpoint"]


def write_checkpoint(folder: Path, start: Offsets | None, ends: dict[int, Offsets], last_done: int) -> None:
    """`ends` has each batch that was begun, and those up to `last_done` were finished."""
    files = {"metadata": '{"id":"0"}', "commits/.99.crc": "", "offsets/.99.0.tmp": ""}
    if start:
        files["sources/0/0"] = "\0v1\n" + json.dumps(start)
    for batch, end in ends.items():
        files[f"offsets/{batch}"] = 'v1\n{"batchWatermarkMs":0}\n' + json.dumps(end)
        if batch <= last_done:
            files[f"commits/{batch}"] = 'v1\n{"nextBatchWatermarkMs":0}'
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
