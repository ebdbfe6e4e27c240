"""The Spark jobs' four examples, whole: Kafka, S3, a metastore and HiveServer2, read by Hive and Spark."""

import contextlib
import json
import os
import subprocess

import pytest

from support.engines import SPARK_SECONDS
from support.hive import HiveServer, Metastore
from support.jobs import table_info
from support.messages import canal_change, debezium_change
from support.paths import ROOT
from support.server import Server

BUCKETS = (
    "hoodie.index.type=BUCKET,hoodie.parquet.small.file.limit=0,hoodie.keep.min.commits=5,"
    "hoodie.keep.max.commits=6,hoodie.upsert.shuffle.parallelism=40,"
    "hoodie.storage.layout.partitioner.class=org.apache.hudi.table.action.commit.SparkBucketIndexPartitioner,"
    "hoodie.datasource.write.payload.class=org.apache.hudi.common.model.OverwriteWithLatestAvroPayload"
)
ROWS = [("1", "2", "202106"), ("2", "1", "202107")]


def changes(envelope, *tables):
    """An insert, its update, and an insert into another month."""
    rows = [(1, 1, "2021-06-30 23:59:59"), (1, 2, "2021-06-30 23:59:59"), (2, 1, "2021-07-01 00:00:00")]
    return [
        envelope(dict(zip(("id", "modified", "created"), row, strict=True)), table)
        for table in tables
        for row in rows
    ]


def canal(row, table):
    return canal_change("INSERT" if row["modified"] == 1 else "UPDATE", row, table=table)


def debezium(row, table):
    row = row | {"created": row["created"].replace(" ", "T") + "Z"}
    return debezium_change("c" if row["modified"] == 1 else "u", None, row, table=table)


def examples(metastore):
    """Each one's job, topic, group, own flags and messages."""
    hms = ["-s", "hms", "-z", metastore.uri]
    events = [{"mmid": key, "timestamp": time} for key, time in (("a", 1), ("a", 2), ("b", 1))]
    return [
        (
            "Debezium2Hudi",
            "cdc_topic_001",
            "emr-cdc-group-02",
            ["-o", "earliest", "-p", 10, *hms, "--concurrent", "false", "-m", table_info("d1", "d2", "d3")],
            changes(debezium, "d1", "d2", "d3"),
        ),
        (
            "Debezium2Hudi",
            "cdc_topic_001",
            "emr-cdc-group-opti-06",
            ["-o", "latest", "-p", 40, *hms, "--concurrent", "true", "-m", table_info("d4"), "-x", BUCKETS],
            changes(debezium, "d4"),
        ),
        (
            "Canal2Hudi",
            "cdc-01",
            "cdc-group-01",
            ["-o", "latest", "-p", 10, "--concurrent", "false", "-m", table_info("c1", "c2")],
            changes(canal, "c1", "c2"),
        ),
        (
            "Log2Hudi",
            "adx-01",
            "hudi-consumer-test-group-01",
            [
                "-o",
                "latest",
                "-p",
                10,
                "-s",
                "news",
                "-u",
                "event_insert_dup_01",
                "-z",
                "mmid,timestamp",
                "-q",
                "logday,hm",
                "-j",
                json.dumps(events[0]),
            ],
            events,
        ),
    ]


@pytest.mark.soak
@pytest.mark.spark
def test_hive_and_spark_find_the_examples_tables(tarn, broker, tmp_path, monkeypatch):
    minio = Server("s3", tmp_path / "s3")
    for name, value in {
        "ENDPOINT_URL": f"http://{minio.address}",
        "ACCESS_KEY_ID": "tarn-test",
        "SECRET_ACCESS_KEY": "tarn-test-secret",
        "REGION": "us-east-1",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    with contextlib.ExitStack() as servers:
        servers.enter_context(minio)
        metastore = servers.enter_context(Metastore(tmp_path / "metastore"))
        hiveserver = servers.enter_context(HiveServer(tmp_path / "hiveserver", metastore))
        for topic in {example[1] for example in examples(metastore)}:
            broker.create_topic(topic)
        for job, topic, group, flags, messages in examples(metastore):
            words = [
                job,
                "-e",
                "prod",
                "-b",
                broker.address,
                "-t",
                topic,
                "-p",
                group,
                "-s",
                "true",
                "-i",
                60,
            ]
            words += [
                "-y",
                "cow",
                "-c",
                f"s3://warehouse/checkpoints/{group}/",
                "-g",
                f"s3://warehouse/{group}/",
            ]
            words += ["-r", hiveserver.url, "-n", "hadoop", "-w", "upsert", *flags, "--untilEnd", "true"]
            tarn.run(*words)  # Fixes where "latest" is.
            broker.produce(topic, map(json.dumps, messages))
            tarn.run(*words)

        wanted = {
            f"select id, modified, `month` from db.{table}": ROWS
            for table in ("d1", "d2", "d3", "d4", "c1", "c2")
        }
        wanted["select mmid, `timestamp`, length(hm) from news.event_insert_dup_01"] = [
            ("a", 2, 4),
            ("b", 1, 4),
        ]
        # Unlike the jobs' tables, this one has delta encodings.
        sync = ("--format", "hudi", "--warehouse", "s3://warehouse/own", "--hive-sync", metastore.uri)
        tarn.ingest([{"id": n * n, "name": f"name-{n}"} for n in range(1000)], "--table", "db.deltas", *sync)
        wanted["select id, name from db.deltas where id between 998000 and 999000"] = [(998001, "name-999")]
        assert {query: sorted(hiveserver.query(query)) for query in wanted} == wanted
        hiveserver.stop()
        spark = subprocess.run(
            [ROOT / "tests/rig/spark-sql", "hudi", tmp_path / "spark"],
            input=";".join(f"{query} order by 1" for query in wanted),
            env={**os.environ, "SPARK_METASTORE": metastore.uri},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=SPARK_SECONDS,
            check=False,
        )
    assert spark.returncode == 0, spark.stderr[-4000:]
    found = [tuple(json.loads(line).values()) for line in spark.stdout.splitlines()]
    assert found == [row for rows in wanted.values() for row in rows]
