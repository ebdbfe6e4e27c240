"""Random scripts of DDL, DML and queries on one table, which both tarn and Spark must take.

In the statements `{t}` stands for the table.
"""

import random
from dataclasses import dataclass

from support.sql_expressions import TYPES, UNIONS, WORDS, Expressions

WIDER = {"int": ("long", "bigint"), "float": ("double", "double"), "decimal": ("decimal", "decimal(24,2)")}
TIME_TRANSFORMS = ["years({})", "months({})", "days({})"]
TRANSFORMS = {
    "bool": ["{}"],
    "int": ["{}", "bucket(3, {})", "truncate(10, {})"],
    "long": ["bucket(4, {})", "truncate(100, {})"],
    "decimal": ["{}", "bucket(2, {})", "truncate(50, {})"],
    "string": ["{}", "bucket(3, {})", "truncate(2, {})"],
    "date": ["{}", "bucket(2, {})", *TIME_TRANSFORMS],
    "timestamp": ["hours({})", *TIME_TRANSFORMS],
    "ntz": TIME_TRANSFORMS,
}


@dataclass
class Column:
    name: str
    family: str
    is_bound: bool = False  # It is or was a source of the partitioning or the order, and stays.
    is_widened: bool = False


class Script:
    """Rows have an `id` that grows, though an UPDATE or a copy may repeat one."""

    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)
        self.columns = [Column("id", "int", is_bound=True, is_widened=True)]
        self.columns += [Column(f"c{n}", family) for n, family in enumerate(self.dice.sample(list(TYPES), 7))]
        self.dropped: list[str] = []
        self.partitioning: dict[str, str] = {}  # From a column's first name to its field.
        self.serial = 100
        self.tags: list[str] = []

    def fresh(self, prefix: str) -> str:
        self.serial += 1
        return f"{prefix}{self.serial}"

    def terms(self, prefix: str = "") -> Expressions:
        return Expressions(self.dice, {prefix + column.name: column.family for column in self.columns})

    def among(self, families: list[str]) -> Column:
        return self.dice.choice([c for c in self.columns if c.family in families] or self.columns[:1])

    def partition_field(self) -> str | None:
        free = [c for c in self.columns if c.family in TRANSFORMS and not c.is_bound]
        if not free:
            return None
        column = self.dice.choice(free)
        column.is_bound = True
        self.partitioning[column.name] = self.dice.choice(TRANSFORMS[column.family]).format(column.name)
        return self.partitioning[column.name]

    def create(self, version: int, mode: str) -> str:
        columns = ", ".join(f"{column.name} {TYPES[column.family]}" for column in self.columns)
        field = self.partition_field()
        modes = "".join(f", 'write.{kind}.mode' = '{mode}'" for kind in ("update", "delete"))
        return (
            f"create table {{t}} ({columns}) using iceberg {f'partitioned by ({field})' if field else ''} "
            f"tblproperties ('format-version' = '{version}'{modes})"
        )

    def condition(self, prefix: str = "") -> str:
        """Mostly of the kind that planning prunes by."""
        terms, column = self.terms(prefix), self.among(UNIONS["atom"])
        name, value = prefix + column.name, terms.literal(column.family)
        return self.dice.choice(
            [
                *[f"{name} {self.dice.choice(WORDS['compare'])} {value}"] * 3,
                f"{name} {self.dice.choice(WORDS['not'])}in ({value}, {terms.literal(column.family)})",
                f"({name} is null or {name} > {value})",
                f"{prefix}id % 3 = {self.dice.randrange(3)}",
                f"{prefix}id > {self.dice.randint(100, self.serial)}",
                terms.make("bool", 1),
            ]
        )

    def rows(self, columns: list[Column]) -> str:
        def value(column: Column) -> str:
            if column.name == "id":
                return self.fresh("")
            return "null" if self.dice.random() < 0.15 else self.terms().literal(column.family)

        return ", ".join(f"({', '.join(map(value, columns))})" for _ in range(self.dice.randint(2, 7)))

    def insert(self) -> str:
        some = self.dice.sample(self.columns, len(self.columns))
        return self.dice.choice(
            [
                *[f"insert into {{t}} values {self.rows(self.columns)}"] * 3,
                f"insert into {{t}} ({', '.join(c.name for c in some)}) values {self.rows(some)}",
            ]
        )

    def change(self) -> str:
        column = self.dice.choice(self.columns[1:])
        # Spark takes no expression of another struct's shape, and a wide result could overflow the column.
        value = self.terms().make(column.family, 0 if column.family in [*UNIONS["exact"], "struct"] else 1)
        return self.dice.choice(
            [
                *[f"update {{t}} set {column.name} = {value} where {self.condition()}"] * 3,
                *[f"delete from {{t}} where {self.condition()} and id % 2 = 0"] * 2,
                f"delete from {{t}} where {self.condition()}",
                f"delete from {{t}} where id in (select max(id) from {{t}} where {self.condition()})",
                f"insert into {{t}} select * from {{t}} where {self.condition()}",
                f"insert overwrite {{t}} select * from {{t}} where id % 5 <> 0 or {self.condition()}",
            ]
        )

    def add_column(self) -> str:
        """Often under the name of one that is gone."""
        column = Column(
            self.dropped.pop() if self.dropped else self.fresh("c"), self.dice.choice(list(TYPES))
        )
        at = self.dice.randint(1, len(self.columns))
        self.columns.insert(at, column)
        return f"add column {column.name} {TYPES[column.family]} after {self.columns[at - 1].name}"

    def alter_column(self) -> str:
        column = self.dice.choice(self.columns[1:])
        name, chance = column.name, self.dice.random()
        if column.family in WIDER and not column.is_widened:
            column.is_widened = True
            column.family, wider = WIDER[column.family]
            return f"alter column {name} type {wider}"
        if column.is_bound or chance < 0.2:
            self.columns.remove(column)
            self.columns.insert(1, column)
            return f"alter column {name} after id"
        self.dropped.append(name)
        if chance < 0.6 and len(self.columns) > 5:
            self.columns.remove(column)
            return f"drop column {name}"
        column.name = self.fresh("c")
        return f"rename column {name} to {column.name}"

    def alter_layout(self) -> str:
        old = (
            self.partitioning.pop(self.dice.choice(list(self.partitioning)))
            if self.partitioning and self.dice.random() < 0.5
            else None
        )
        new = self.partition_field() if not old or self.dice.random() < 0.5 else None
        if old:
            return f"replace partition field {old} with {new}" if new else f"drop partition field {old}"
        return f"add partition field {new}" if new else "write ordered by id desc"

    def alter(self) -> str:
        return (
            "alter table {t} "
            + self.dice.choice([self.add_column, self.alter_column, self.alter_column, self.alter_layout])()
        )

    def tag(self) -> str:
        self.tags.append(self.fresh("tag"))
        return f"alter table {{t}} create tag {self.tags[-1]}"

    def step(self) -> str:
        return self.dice.choices([self.insert, self.change, self.alter, self.tag], [6, 7, 6, 1])[0]()

    def query(self) -> str:
        """Sums are exact, so that they do not depend on the order of the rows."""
        key, exact = self.among(UNIONS["atom"]).name, self.among(UNIONS["exact"]).name
        kind = self.dice.choice(["inner", "left", "right", "full"])
        order = self.dice.choice(["", "desc", "nulls last", "desc nulls first"])
        operation = self.dice.choice(["union", "union all", "intersect", "except"])
        version = f"version as of '{self.dice.choice(self.tags)}'" if self.tags else ""
        return self.dice.choice(
            [
                f"select * from {{t}} where {self.condition()} or {self.condition()}",
                f"select * from {{t}} where not ({self.condition()}) and {self.condition()}",
                f"select * from {{t}} {version}",
                f"select {key}, count(*), count(distinct {exact}) d, sum({exact}), avg({exact}), max(id) top "
                f"from {{t}} where {self.condition()} group by 1 having top > 103",
                f"select min({key}) low, max({key}) high, sum({exact}) filter (where {self.condition()}) s "
                f"from {{t}}",
                f"select a.id, b.id as other from {{t}} a {kind} join {{t}} b on a.{key} = b.{key} "
                f"and {self.condition(self.dice.choice(['a.', 'b.']))} where "
                f"{self.condition(self.dice.choice(['a.', 'b.']))}",
                f"with x as (select id, {key} k from {{t}} where {self.condition()}) "
                f"select * from x {kind} join (select id, {exact} e from {{t}}) y using (id) where e is "
                f"null or id > 105",
                f"select id from {{t}} order by {key} {order}, id limit 5 offset 1",
                f"select {exact} v from {{t}} where {self.condition()} {operation} select id - 100 from "
                f"{{t}}",
                f"select distinct {key} from {{t}} where {key} not in (select {key} from {{t}} where "
                f"{self.condition()})",
                f"select id, (select count(*) from {{t}} b where b.id < a.id) n from {{t}} a "
                f"where {self.dice.choice(WORDS['not'])}exists (select 1 from {{t}} b where b.{key} = "
                f"a.{key} and b.id > a.id)",
                f"select id, rank() over (partition by {key} order by id desc) r, "
                f"sum({exact}) over (order by {key} {order}) s from {{t}}",
            ]
        )
