"""Random transactions and DDL on real databases, through Debezium and Kafka. Debezium and tarn are killed."""

import contextlib
import functools
import os
import random
import tempfile
import time
from pathlib import Path

import pytest

from cases import plain
from support.databases import Connector, Mysql, Postgres, Workload
from support.engines import pyiceberg_rows, unordered
from support.server import START_SECONDS, WAIT_SECONDS, wait_for

SEED = int(os.environ.get("TARN_SEED", "1"))
TABLES = ["a", "b"]
# The database, and the topic's partitions.
SETUPS = {
    "postgres": (Postgres, 1),
    "mysql": (functools.partial(Mysql, row_image="FULL"), 1),
    "mysql-noblob": (functools.partial(Mysql, row_image="NOBLOB"), 1),
    "postgres-spread": (Postgres, 3),
    "mysql-noblob-spread": (functools.partial(Mysql, row_image="NOBLOB"), 3),
    "mysql-spread": (functools.partial(Mysql, row_image="FULL"), 3),
}


@pytest.mark.soak
@pytest.mark.parametrize("setup", SETUPS)
def test_the_table_equals_the_database(tarn, broker, scale, setup):
    kind, partitions = SETUPS[setup]
    dice, topic = random.Random(SEED), f"real-{setup}"
    broker.create_topic(topic, partitions)
    ingest = ["ingest", "--from", broker.url(topic), "--decode", "debezium", "--commit-interval", "300ms"]

    with contextlib.ExitStack() as stack:
        # Not under tmp_path, which Postgres's own account cannot reach.
        database = stack.enter_context(kind(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        log = stack.enter_context((tarn.folder / "tarn.log").open("ab"))
        database.run("create schema shop")
        database.run("create table shop.progress (id int primary key, n int)")
        database.run("insert into shop.progress values (1, 0)")
        workloads = [Workload(database, table, SEED) for table in TABLES]
        connector = Connector(tarn.folder, database, broker.address, topic)
        stack.callback(connector.kill)
        running = tarn.start(*ingest, stderr=log)

        def work(steps):
            for _ in range(steps):
                dice.choice(workloads).step()

        def catch_up(number):
            def has_arrived():
                connector.check()
                assert running.poll() is None, (tarn.folder / "tarn.log").read_text()[-4000:]
                time.sleep(0.5)
                exists = (tarn.warehouse / "shop/progress/metadata/version-hint.text").exists()
                return exists and tarn.scan("shop.progress") == [{"id": 1, "n": number}]

            database.run("update shop.progress set n = %s", [number])
            wait_for(has_arrived, f"change {number} to arrive", WAIT_SECONDS * 3 if number else START_SECONDS)

        work(40)
        connector.start()
        catch_up(0)
        # A connector that is killed before it has noted its snapshot takes another, and loses deletes.
        catch_up(1)
        wait_for(lambda: connector.offsets.exists() and connector.offsets.stat().st_size, "its offsets")
        rounds = max(2, round(8 * scale))
        for number in range(2, rounds + 2):
            for _ in range(4):
                work(dice.randrange(10, 50))
                assert running.poll() is None, (tarn.folder / "tarn.log").read_text()[-4000:]
                running.kill()
                running.wait()
                running = tarn.start(*ingest, "--commit-messages", dice.choice([7, 50, 5000]), stderr=log)
            connector.kill()
            work(20)
            connector.start()
            catch_up(number)
        connector.kill()
        running.kill()
        running.wait()
        tarn.run(*ingest, "--until-end")

        for table in TABLES:
            wanted = [plain(row) for row in database.rows(table)]
            # A column that was dropped stays, and one that was added shows with the next row.
            found = pyiceberg_rows(tarn.warehouse, f"shop.{table}")
            assert wanted and sorted(row["id"] for row in found) == sorted(row["id"] for row in wanted)
            by_id = {row["id"]: row for row in found}
            differing = [
                (table, row["id"], name)
                for row in wanted
                for name, value in row.items()
                if unordered([{name: value}]) != unordered([{name: by_id[row["id"]].get(name)}])
            ]
            assert not differing
    tarn.run("verify", *ingest[1:])
    if (tarn.warehouse / "tarn").exists():
        assert not {row["reason"] for row in tarn.scan("tarn.rejected", "--columns", "reason")}
