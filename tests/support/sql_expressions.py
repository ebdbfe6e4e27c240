"""Random Spark SQL expressions, over values that sit on the edges of their types."""

import random
import re
from collections.abc import Mapping

# Literals of each family of types. A column of the family can take any of them.
LITERALS = {
    "bool": ["true", "false"],
    "int": ["0", "1", "2", "3", "-1", "-7", "10", "12", "100", "-250", "40000"],
    "long": ["0L", "5L", "-3L", "1000L", "3000000000", "-9007199254740993"],
    "float": ["0.1F", "-2.5F", "1.0E7F", "0F", "16777216F", "float('NaN')"],
    "double": [
        "0.1D",
        "2.5D",
        "-0.5D",
        "1e7",
        "1.5e-4",
        "0D",
        "-123.456D",
        "1e15",
        "double('NaN')",
        "double('inf')",
    ],
    "decimal": ["0.00", "1.5", "-2.50", "0.05", "12.35", "-0.01", "99999.99", "7.", "2.005", "0.3333"],
    "string": [
        *[
            "''",
            "'a'",
            "'Ab'",
            "'abc'",
            '"B c "',
            "'特离谱'",
            "'é😀'",
            "'a%'",
            "'it\\'s'",
            "'_'",
            "'12'",
            "' -3.7 '",
        ],
        *["'1e2'", "'true'", "'2020-02-29'", "'1969-7-4 5:06:07.5'", "'abcdefghijklmnopqrstuvwxyz'", "'NaN'"],
    ],
    "date": [
        f"date'{day}'"
        for day in ["1969-12-31", "1970-01-01", "2008-12-31", "2009-01-03", "2020-02-29", "1900-01-31"]
    ],
    "timestamp": [
        f"timestamp'{time}'"
        for time in [
            "1969-12-31 23:59:59.999999",
            "1970-01-01",
            "2008-12-31 23:00:00.5",
            "2009-01-03T04:05:06.000007+08:00",
            "2020-02-29 12:30:00",
        ]
    ],
    "ntz": [
        "timestamp_ntz'1969-12-31 23:59:59.25'",
        "timestamp_ntz'2009-01-03 00:00:00'",
        "timestamp_ntz'2024-12-30 01:02:03.000004'",
    ],
    "binary": ["X''", "X'00'", "X'6162'", "X'610062'", "X'7f'"],
    "array": ["array(1, 2, 3)", "array(3, null)", "array(0)", "cast(array() as array<int>)"],
    "map": ["map('a', 1, 'Ab', 2)", "map('', cast(null as int))"],
    "struct": ["named_struct('x', 1, 'y', 'a')", "named_struct('x', -7, 'y', cast(null as string))"],
}
TYPES = {
    "bool": "boolean",
    "int": "int",
    "long": "bigint",
    "float": "float",
    "double": "double",
    "decimal": "decimal(9,2)",
    "string": "string",
    "date": "date",
    "timestamp": "timestamp",
    "ntz": "timestamp_ntz",
    "binary": "binary",
    "array": "array<int>",
    "map": "map<string,int>",
    "struct": "struct<x:int,y:string>",
}
# What may stand for a word in angle brackets, beside the families themselves.
UNIONS = {
    "whole": ["int", "int", "long"],
    "exact": ["int", "long", "decimal", "decimal"],
    "number": ["int", "long", "float", "double", "decimal", "decimal"],
    "loose": ["int", "long", "float", "double", "decimal", "string"],
    "moment": ["date", "timestamp", "ntz"],
    "atom": ["bool", "int", "long", "float", "double", "decimal", "string", "date", "timestamp", "ntz"],
}
WORDS = {
    "compare": ["=", "<>", "<", "<=", ">", ">=", "<=>", "!=", "=="],
    "plus": ["+", "-", "*", "%"],
    "small": ["0", "1", "2", "3", "-1", "-2", "5"],
    "pattern": ["'a%'", "'%B%'", "'_b_'", "'%'", "'a\\\\%'", "'特_谱'", "'%c_'", "''", "'A%'", "'%a%c%'"],
    "unit": ["'year'", "'QUARTER'", "'mm'", "'week'", "'day'", "'hour'", "'minute'", "'second'", "'x'"],
    "span": ["1 day", "-13 months", "'2' year", "3 weeks", "'1 year 2 months'"],
    "clock": ["36 hours", "1 day 1 microsecond", "'90' minute"],
    "part": [
        "year",
        "quarter",
        "month",
        "day",
        "dayofweek",
        "dayofyear",
        "weekofyear",
        "hour",
        "minute",
        "second",
    ],
    "not": ["", "not "],
}
# <same> is the family that is asked for, and <one> is a family that a form picks for itself.
ANY = [
    "coalesce(<same>, <same>)",
    "if(<bool>, <same>, <same>)",
    "case when <bool> then <same> when <bool> then <same> end",
    "case <int> when <number> then <same> else <same> end",
]
ORDERED = ["nullif(<same>, <same>)", "greatest(<same>, <same>)", "least(<same>, <same>, <same>)"]
FORMS = {
    "bool": [
        *["(<number> <compare> <loose>)", "(<string> <compare> <atom>)", "(<moment> <compare> <moment>)"] * 2,
        *["(<one> <compare> <one>)", "(<one> <not>in (<one>, <one>, <one>))"] * 3,
        *["(<bool> and <bool>)", "(<bool> or <bool>)", "(not <bool>)", "(<bool> or <bool> and not <bool>)"],
        *["(<atom> is <not>null)", "(<bool> is <not>true)", "(<one> is <not>distinct from <one>)"],
        *["(<loose> <not>in (<loose>, <loose>))", "(<number> <not>between <number> and <number>)"],
        *[
            "(<string> <not>like <pattern>)",
            "(<string> ilike <pattern>)",
            "cast(<loose> as boolean)",
            "isnan(<double>)",
        ],
        *["startswith(<string>, <string>)", "endswith(<string>, <string>)", "contains(<string>, <string>)"],
        *[
            "array_contains(<array>, <whole>)",
            "(<array> <compare> <array>)",
            "(<struct> <compare> <struct>)",
            "(<binary> <compare> <binary>)",
        ],
    ],
    "int": [
        *[
            "(<int> <plus> <int>)",
            "(- <int>)",
            "abs(<int>)",
            "pmod(<int>, <int>)",
            "(<int> & <int> | ~<int>)",
        ],
        *["cast(<loose> as int)", "try_cast(<loose> as int)", "cast(<bool> as int)", "round(<int>, <small>)"],
        *["length(<atom>)", "octet_length(<string>)", "instr(<string>, <string>)", "length(<binary>)"],
        *[
            "<part>(<moment>)",
            "<part>(<string>)",
            "extract(week from <moment>)",
            "datediff(<moment>, <moment>)",
        ],
        *[
            "<array>[<small>]",
            "element_at(<array>, <small>)",
            "<map>[<string>]",
            "size(<array>)",
            "size(<map>)",
            "(<struct>).x",
        ],
    ],
    "long": [
        *["(<long> <plus> <whole>)", "(<whole> div <whole>)", "(<long> ^ <int>)", "cast(<loose> as bigint)"],
        *["floor(<double>)", "ceil(<float>)", "floor(<whole>)", "cast(<timestamp> as bigint)"],
        *["unix_micros(<timestamp>)", "unix_millis(<timestamp>)", "unix_timestamp(<moment>)"],
    ],
    "float": [
        "(<float> <plus> <whole>)",
        "(<float> <plus> <float>)",
        "cast(<loose> as float)",
        "round(<float>, <small>)",
        "abs(<float>)",
    ],
    "double": [
        *[
            "(<whole> / <whole>)",
            "(<double> <plus> <loose>)",
            "(<string> <plus> <number>)",
            "(<float> / <loose>)",
        ],
        *[
            "(<decimal> <plus> <float>)",
            "cast(<loose> as double)",
            "round(<double>, <small>)",
            "(- <double>)",
        ],
        *["sqrt(<loose>)", "sign(<number>)", "pmod(<double>, <double>)", "coalesce(<double>, <number>)"],
    ],
    "decimal": [
        *[
            "(<decimal> <plus> <exact>)",
            "(<exact> <plus> <decimal>)",
            "(<decimal> / <exact>)",
            "(<exact> / <decimal>)",
        ]
        * 2,
        *[
            "cast(<loose> as decimal(20,3))",
            "try_cast(<loose> as decimal(4,1))",
            "cast(<decimal> as decimal(38,18))",
        ],
        *[
            "round(<decimal>, <small>)",
            "round(<decimal>)",
            "floor(<decimal>)",
            "ceil(<decimal>)",
            "(- <decimal>)",
        ],
        *["coalesce(<decimal>, <exact>)", "if(<bool>, <exact>, <decimal>)"],
    ],
    "string": [
        *["cast(<atom> as string)", "(<string> || <atom>)", "concat_ws(<string>, <string>, <atom>)"] * 2,
        *[
            "upper(<string>)",
            "lower(<string>)",
            "trim(<string>)",
            "rtrim(<string>)",
            "reverse(<string>)",
            "hex(<string>)",
        ],
        *[
            "substr(<string>, <small>)",
            "substring(<atom>, <small>, <small>)",
            "left(<string>, <small>)",
            "right(<string>, <small>)",
        ],
        *[
            "replace(<string>, <string>, <string>)",
            "repeat(<string>, <small>)",
            "lpad(<string>, <small>, <string>)",
            "rpad(<int>, <small>)",
        ],
        *["coalesce(<string>, <number>)", "typeof(<number> <plus> <number>)", "hex(<whole>)", "(<struct>).y"],
        *["cast(<array> as string)", "cast(<struct> as string)", "cast(<map> as string)"],
        *["date_format(<moment>, 'yyyy-MM-dd HH:mm:ss.SSS')", "from_unixtime(<int>)"],
    ],
    "date": [
        *[
            "cast(<moment> as date)",
            "to_date(<string>)",
            "(<date> + <small>)",
            "date_sub(<moment>, <int>)",
            "last_day(<moment>)",
        ],
        *["add_months(<date>, <small>)", "trunc(<moment>, <unit>)", "(<date> - interval <span>)"],
    ],
    "timestamp": [
        *[
            "cast(<moment> as timestamp)",
            "cast(<string> as timestamp)",
            "date_trunc(<unit>, <moment>)",
            "timestamp_millis(<int>)",
        ],
        *[
            "(<timestamp> + interval <span>)",
            "(<timestamp> - interval <clock>)",
            "(<date> + interval <clock>)",
            "coalesce(<timestamp>, <moment>)",
        ],
    ],
    "ntz": [
        "cast(<moment> as timestamp_ntz)",
        "cast(<string> as timestamp_ntz)",
        "(<ntz> + interval <clock>)",
    ],
    "binary": [
        "cast(<string> as binary)",
        "concat(<binary>, <binary>)",
        "substr(<binary>, <small>, <small>)",
    ],
    "array": ["array(<int>, <int>)", "map_values(<map>)", "cast(array(<double>, <int>) as array<int>)"],
    "map": ["map('a', <int>, 'b', <int>)"],
    "struct": ["named_struct('x', <int>, 'y', <string>)"],
}


class Expressions:
    """`columns` maps the text of each column that may be used to its family."""

    def __init__(self, dice: random.Random, columns: Mapping[str, str]) -> None:
        self.dice = dice
        self.columns = columns

    def literal(self, family: str) -> str:
        return self.dice.choice(LITERALS[family])

    def leaf(self, family: str) -> str:
        columns = [name for name, its in self.columns.items() if its == family]
        return self.dice.choice(columns) if columns and self.dice.random() < 0.65 else self.literal(family)

    def make(self, family: str, depth: int) -> str:
        if family in UNIONS:
            family = self.dice.choice(UNIONS[family])
        if depth <= 0:
            return self.leaf(family)
        general = ANY + (ORDERED if family != "map" else [])
        form = self.dice.choice(general if self.dice.random() < 0.12 else FORMS[family])
        named = {"same": family, "one": self.dice.choice(UNIONS["atom"])}

        def fill(hole: re.Match[str]) -> str:
            if hole[1] in WORDS:
                return self.dice.choice(WORDS[hole[1]])
            return self.make(named.get(hole[1], hole[1]), depth - self.dice.choice([1, 1, 2]))

        return re.sub(r"(?<!array)<([a-z]+)>", fill, form)
