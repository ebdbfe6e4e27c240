"""The rules of order for a key of two columns, in the plainest words."""

import random

from support.messages import Message, debezium_change

Key = tuple[str, int]


class Model:
    def __init__(self, ordered: bool) -> None:
        self.ordered = ordered
        self.rows: dict[Key, Message | None] = {}
        self.versions: dict[Key, int] = {}

    def put(self, key: Key, version: int, row: Message | None) -> None:
        if not self.ordered or version >= self.versions.get(key, 0):
            self.rows[key], self.versions[key] = row, version

    def change(self, rng: random.Random) -> Message:
        """A Debezium message, which the model has applied."""

        def some_row() -> Message:
            key: Message = {"shop": rng.choice(["a", "ab", ""]), "id": rng.randrange(40)}
            return key | {"version": rng.randrange(1, 50), "part": rng.randrange(4), "value": rng.random()}

        before, after, draw = some_row(), some_row(), rng.random()
        old_key, new_key = ((row["shop"], row["id"]) for row in (before, after))
        if draw < 0.002:
            self.rows, self.versions = {}, {}
            return debezium_change("t", None, None)
        if draw < 0.25:
            self.put(old_key, before["version"], None)
            return debezium_change("d", before, None)
        if draw < 0.35:
            self.put(old_key, after["version"], None)
        self.put(new_key, after["version"], after)
        return debezium_change("u", before, after) if draw < 0.35 else debezium_change("c", None, after)
