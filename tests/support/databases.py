"""Real databases, random work for them, and the Debezium connector that follows it."""

from __future__ import annotations

import datetime
import decimal
import json
import random
import subprocess
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import psycopg
import psycopg.types.hstore
import psycopg.types.string
import pymysql

from support.server import RIG, Server

Maker = Callable[[random.Random], Any]


def words(dice: random.Random) -> str:
    return "".join(dice.choices("ab \"'\\\né漢🐔", k=dice.randrange(12)))


def size(dice: random.Random) -> int:
    """Half are beyond the 2 kB from which Postgres keeps a value apart from its row."""
    return dice.choice([dice.randrange(4), 2500])


def text(dice: random.Random) -> str:
    return words(dice) + dice.randbytes(size(dice)).hex()


def moment(dice: random.Random) -> datetime.datetime:
    return datetime.datetime(1971, 1, 1) + datetime.timedelta(microseconds=dice.randrange(2 * 10**15))


def integer(bits: int) -> Maker:
    return lambda dice: dice.randrange(-(2 ** (bits - 1)), 2 ** (bits - 1))


def array(item: Maker) -> Maker:
    return lambda dice: [item(dice) for _ in range(size(dice) // 3)]


def identifier(dice: random.Random) -> uuid.UUID:
    return uuid.UUID(int=dice.getrandbits(128))


COMMON_TYPES: dict[str, Maker] = {
    "smallint": integer(16),
    "int": integer(32),
    "bigint": integer(64),
    "decimal(9,2)": lambda dice: decimal.Decimal(integer(24)(dice)).scaleb(-2),
    "decimal(24,2)": lambda dice: decimal.Decimal(integer(72)(dice)).scaleb(-2),
    "double precision": lambda dice: dice.uniform(-1e9, 1e9),
    "varchar(20)": words,
    "text": text,
    "date": lambda dice: moment(dice).date(),
}
WIDER = {"smallint": "int", "int": "bigint", "decimal(9,2)": "decimal(24,2)", "varchar(20)": "text"}


class Database(Server):
    """Its tables are in `space`."""

    types: ClassVar[dict[str, Maker]]
    space = "shop"
    retype: str
    tells_of_renames: bool
    connection: Any

    def run(self, statement: str, values: list[Any] | None = None) -> Any:
        cursor = self.connection.cursor()
        cursor.execute(statement, values)
        return cursor

    def rows(self, table: str) -> list[dict[str, Any]]:
        cursor = self.run(f"select * from {self.space}.{table}")
        return [dict(zip((c[0] for c in cursor.description), row, strict=True)) for row in cursor.fetchall()]

    def connector_settings(self) -> dict[str, object]:
        raise NotImplementedError


class Postgres(Database):
    types: ClassVar = {
        **COMMON_TYPES,
        "boolean": lambda dice: dice.random() < 0.5,
        "uuid": identifier,
        "timestamp": moment,
        "timestamptz": moment,
        "bytea": lambda dice: dice.randbytes(size(dice)),
        "json": lambda dice: json.dumps({"k": text(dice)}),
        "text[]": lambda dice: [text(dice), None],
        "bytea[]": lambda dice: [dice.randbytes(size(dice))],
        "int[]": array(integer(32)),
        "bigint[]": array(integer(64)),
        "uuid[]": array(identifier),
        "hstore": lambda dice: f"k=>v{dice.randbytes(size(dice)).hex()}",
    }
    retype = "alter column {} type {}"
    tells_of_renames = False

    def __init__(self, folder: Path) -> None:
        super().__init__("postgres", folder)

    def is_ready(self) -> bool:
        try:
            self.connection = psycopg.connect(
                host="127.0.0.1", port=self.port, user="postgres", autocommit=True
            )
        except psycopg.OperationalError:
            return False
        self.run("create extension hstore")
        hstore = psycopg.types.TypeInfo.fetch(self.connection, "hstore")
        psycopg.types.hstore.register_hstore(hstore, self.connection)
        self.connection.adapters.register_loader("json", psycopg.types.string.TextLoader)
        return True

    def connector_settings(self) -> dict[str, object]:
        return {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.user": "postgres",
            "database.dbname": "postgres",
            "plugin.name": "pgoutput",
            "hstore.handling.mode": "map",
        }


class Mysql(Database):
    types: ClassVar = {
        **COMMON_TYPES,
        "int unsigned": lambda dice: dice.getrandbits(32),
        "datetime(6)": moment,
        "blob": lambda dice: dice.randbytes(size(dice)),
        "enum('s','l')": lambda dice: dice.choice("sl"),
    }
    retype = "modify {} {}"
    tells_of_renames = True

    def __init__(self, folder: Path, row_image: str) -> None:
        super().__init__("mysql", folder, f"--binlog-row-image={row_image}")

    def is_ready(self) -> bool:
        self.connection = pymysql.connect(host="127.0.0.1", port=self.port, user="root", autocommit=True)
        return True

    def connector_settings(self) -> dict[str, object]:
        return {
            "connector.class": "io.debezium.connector.mysql.MySqlConnector",
            "database.user": "root",
            "database.server.id": 7,
            "database.include.list": self.space,
            "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
            "schema.history.internal.file.filename": self.folder / "history",
        }


class Connector:
    """Sends a database's changes to one topic, or each table's to its own. After a kill it repeats some."""

    def __init__(
        self, folder: Path, database: Database, broker: str, topic: str | None, **more: object
    ) -> None:
        self.offsets, self.log = folder / "offsets", folder / "debezium.log"
        settings = {
            "name": "test",
            "topic.prefix": "server",
            "database.hostname": "127.0.0.1",
            "database.port": database.port,
            "offset.storage.file.filename": self.offsets,
            "offset.flush.interval.ms": 2000,
            "skipped.operations": "none",
            "provide.transaction.metadata": "true",
            **database.connector_settings(),
            **more,
        }
        properties = folder / "debezium.properties"
        properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        self._command = [str(RIG / "debezium"), str(properties), broker, *filter(None, [topic])]
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.log.open("ab") as out:
            self._process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stdout=out, stderr=out)

    def check(self) -> None:
        if self._process and self._process.poll() is not None:
            raise RuntimeError(f"Debezium exited:\n{self.log.read_text(errors='replace')[-4000:]}")

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
        self._process = None


class Workload:
    """Random transactions and DDL on one table. It has few keys, so they are soon used again."""

    KEYS = 60

    def __init__(self, database: Database, table: str, seed: int) -> None:
        self.database, self.dice = database, random.Random(f"{table}{seed}")
        self.table = f"{database.space}.{table}"
        self.columns = {f"c{i}": kind for i, kind in enumerate(database.types)}
        self.names = len(self.columns)
        definitions = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        database.run(f"create table {self.table} (id int primary key, {definitions})")

    def some_values(self, share: float) -> dict[str, Any]:
        return {
            name: self.database.types[kind](self.dice) if self.dice.random() < 0.9 else None
            for name, kind in self.columns.items()
            if self.dice.random() < share
        }

    def change(self) -> None:
        run, table = self.database.run, self.table
        keys = {row[0] for row in run(f"select id from {table}").fetchall()}
        key, other, roll = self.dice.randrange(self.KEYS), self.dice.randrange(self.KEYS), self.dice.random()
        if key not in keys:
            row = {"id": key, **self.some_values(0.9)}
            run(
                f"insert into {table} ({', '.join(row)}) values ({', '.join(['%s'] * len(row))})",
                [*row.values()],
            )
        elif roll < 0.25:
            run(f"delete from {table} where id between %s and %s", [key, key + self.dice.randrange(2)])
        else:
            moves = roll < 0.6 and other not in keys
            row = self.some_values(0.15) | ({"id": other} if moves else {})
            last = key if moves else key + self.dice.randrange(3)
            sets = ", ".join(f"{name} = %s" for name in row) or "id = id"
            run(f"update {table} set {sets} where id between %s and %s", [*row.values(), key, last])

    def transact(self) -> None:
        self.database.run("begin")
        for _ in range(self.dice.randint(1, 6)):
            self.change()
        self.database.run("commit" if self.dice.random() < 0.9 else "rollback")

    def clause(self, name: str) -> str:
        kind, roll, new_name = self.columns[name], self.dice.random(), f"c{self.names}"
        self.names += 1
        if roll < 0.5 and kind in WIDER:
            self.columns[name] = WIDER[kind]
            return self.database.retype.format(name, WIDER[kind])
        if roll < 0.2:
            del self.columns[name]
            return f"drop column {name}"
        if roll < 0.7 and self.database.tells_of_renames:
            self.columns[new_name] = self.columns.pop(name)
            return self.dice.choice(
                [f"rename column {name} to {new_name}", f"change `{name}` {new_name} {kind}"]
            )
        self.columns[new_name] = self.dice.choice(list(self.database.types))
        return f"add column {new_name} {self.columns[new_name]}"

    def step(self) -> None:
        roll = self.dice.random()
        if roll < 0.004:
            self.database.run(f"truncate table {self.table}")
        elif roll < 0.04:
            names = self.dice.sample(list(self.columns), self.dice.randint(1, 3))
            self.database.run(f"alter table {self.table} {', '.join(map(self.clause, names))}")
        else:
            self.transact()
