"""Each guide's `sh` blocks, run from the first in an empty folder. They must print its `text` blocks."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec

from support import aws
from support.broker import Broker
from support.databases import Connector, Postgres
from support.engines import pyiceberg_rows
from support.hdfs import Hdfs
from support.hive import Metastore
from support.paths import BUILD, ROOT
from support.server import Server, wait_for


def blocks(page, language):
    return re.findall(f"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def follow(guide, folder, servers, environment=os.environ):
    page = f"docs/guides/{guide}.md"
    script = re.sub(
        r"localhost:(\d+)", lambda port: servers[int(port[1])].address, "".join(blocks(page, "sh"))
    )
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=folder,
        env={**environment, "PATH": f"{BUILD}:{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0, done.stdout
    assert blocks(page, "text") and all(text.strip() in done.stdout for text in blocks(page, "text")), (
        done.stdout
    )


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    """A broker of their own, since the guides choose their topics' names."""
    with Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.mark.parametrize("guide", ["logs", "mysql-canal", "from-spark", "production"])
def test_with_kafka(guide, kafka, tmp_path):
    follow(guide, tmp_path, {9092: kafka})


@pytest.mark.soak
def test_postgres_through_debezium(kafka, tarn):
    page = "docs/guides/postgres-debezium.md"
    before, after = blocks(page, "sql")
    settings = dict(re.findall(r"^([\w.]+)=(.*)", blocks(page, "properties")[0], re.MULTILINE))
    topic = "pg.public.customers"

    def has_sent(count):
        connector.check()
        latest = {TopicPartition(topic, 0): OffsetSpec.latest()}
        is_there = topic in kafka.admin.list_topics().topics
        return is_there and [end.result().offset for end in kafka.admin.list_offsets(latest).values()] == [
            count
        ]

    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder)) as database:
        database.run(before)
        connector = Connector(tarn.folder, database, kafka.address, None, **settings)
        connector.start()
        try:
            wait_for(lambda: has_sent(3), "the snapshot")
            database.run(after)
            wait_for(lambda: has_sent(6), "the changes and a tombstone")
        finally:
            connector.kill()
    follow("postgres-debezium", tarn.folder, {9092: kafka})
    assert len(pyiceberg_rows(tarn.warehouse, "public.customers")) == 2


def test_s3_with_glue(tmp_path_factory, tmp_path):
    with (
        aws.Minio(tmp_path_factory.mktemp("s3")) as store,
        Server("glue", tmp_path_factory.mktemp("glue")) as glue,
    ):
        store.client.create_bucket(Bucket="lake")
        follow(
            "s3-glue",
            tmp_path,
            {},
            aws.environment(store.url, AWS_ENDPOINT_URL_GLUE=f"http://{glue.address}"),
        )
        tables = aws.client("glue", glue.address).get_tables(DatabaseName="logs")["TableList"]
    assert sorted(table["Name"] for table in tables) == ["events", "events_hudi"]


@pytest.mark.soak
def test_hdfs_with_hive(tmp_path_factory, tmp_path):
    with (
        Hdfs(tmp_path_factory.mktemp("hdfs")) as hdfs,
        Metastore(
            tmp_path_factory.mktemp("hive"), environment={"METASTORE_CONF": str(hdfs.folder)}
        ) as metastore,
    ):
        follow("hdfs-hive", tmp_path, {9083: metastore}, {**os.environ, **hdfs.environment})
        assert len(metastore.partitions("logs.events")) == 1
        assert metastore.table("logs.events_iceberg").parameters["table_type"] == "ICEBERG"


def test_every_link_of_the_manual_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            assert not anchor or anchor in anchors, (page, path, anchor)
