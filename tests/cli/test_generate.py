"""tarn generate: simulations and their functions, the built-in streams, and how a run ends."""

import json
import os
import re
import signal
import subprocess
import time
import uuid
from collections import Counter
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from support.engines import pyiceberg_rows, unordered
from support.generated import CHANGE_OF, endless, replay, simulation
from support.server import wait_for

MINUTE_MS, HOUR_MS, DAY_MS = 60_000, 3_600_000, 86_400_000
KINDS = ["log", "canal", "debezium"]


def named(cases):
    return [pytest.param(*case, id=name) for name, case in cases.items()]


def parsed(text):
    assert text.endswith("\n") or not text
    return [json.loads(line) for line in text.split("\n")[:-1]]


def events(tarn, *workflows, flags=(), zone="UTC", **entry):
    path = simulation(tarn.folder, *workflows, **entry)
    return parsed(tarn.run("generate", path, "--seed", 1, *flags, env=os.environ | {"TZ": zone}).stdout)


def values(tarn, template, count=300, **options):
    return [e["v"] for e in events(tarn, endless({"v": template}), flags=["--count", count], **options)]


def utc_ms(text):
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", text)
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def steps(*names, **settings):
    """A step for each name, with a template for each of its letters."""
    return [{"config": [{"v": letter} for letter in name], **settings} for name in names]


def letters(tarn, *workflows, **options):
    return "".join(event["v"] for event in events(tarn, *workflows, **options))


EVERY_VALUE = {
    "boolean": ("boolean()", [True, False]),
    "integer": ("integer(-1, 2)", [-1, 0, 1, 2]),
    "integer from a least": ("integer(2147483646)", [2**31 - 2, 2**31 - 1]),
    "long at its top": ("long(9223372036854775806)", [2**63 - 2, 2**63 - 1]),
    "long at its bottom": ("long(-9223372036854775808,-9223372036854775807)", [-(2**63), 1 - 2**63]),
    "double with four decimals": ("double(-0.0001, 0.0002)", [-0.0001, 0.0, 0.0001, 0.0002]),
    "whole double": ("double(3, 3)", [3.0]),
    "double between two decimals": ("double(0.00001, 0.00001)", [0.00001]),
    "random types": ("random('a', \"b\", c, 1, '1', 2.5, TRUE)", ["a", "b", "c", 1, "1", 2.5, True]),
    "random quoting": ("random('a, b', \"it's\", '')", ["a, b", "it's", ""]),
    "quoted syntax": ("random('f(x)', 'this.x')", ["f(x)", "this.x"]),
    "open quote": ("random('a', '1, 2)", ["a", "1", 2]),
    "text after a call": ("integer(4, 4)Z", [4]),
    "a function's name alone": ("now(", ["now("]),
    "merge": ("stringMerge(_, a, 'b c', 3)", ["a_b c_3"]),
    "merge by a comma": ("stringMerge(', ', é, b)", ["é, b"]),
    "empty alpha": ("alpha(0)", [""]),
    "one instant": ("date('2024/02/29T23:59:58', \"2024/02/29T23:59:58\")", ["2024-02-29T23:59:58.000Z"]),
    "one day's start": ("timestamp(1969/12/31, 1969/12/31)", [-DAY_MS]),
    "repeat": (["repeat(2)", "a", 1], [["a", 1, "a", 1]]),
    "repeat never": (["repeat(0)", "a"], [[]]),
    "repeat up to ten": (["repeat()", 7], [[7] * n for n in range(11)]),
    "random element": (["random()", "a", {"b": "integer(1,1)"}, [2]], [["a"], [{"b": 1}], [[2]]]),
    "array that starts with a call": (["random(1, 2)", "x"], [[1, "x"], [2, "x"]]),
}


@pytest.mark.parametrize(("template", "wanted"), named(EVERY_VALUE))
def test_a_function_gives_each_of_its_values_and_no_other(tarn, template, wanted):
    assert set(map(json.dumps, values(tarn, template))) == set(map(json.dumps, wanted))


SPREAD = {
    "integer": ("integer()", int, 0, 2**31 - 1),
    "long": ("long()", int, 0, 2**63 - 1),
    "every long": ("long(-9223372036854775808)", int, -(2**63), 2**63 - 1),
    "double": ("double()", float, 0, 1.7976931348623157e308),
    "double from a least": ("double(-1.7e308)", float, -1.7e308, 1.7976931348623157e308),
    "double in bounds": ("double(-90.0, 90.0)", float, -90, 90),
    "timestamp": ("timestamp('2015/03/01T00:00:00', '2015/03/02T00:00:00')", int, 1425168e6, 14252544e5),
}


@pytest.mark.parametrize(("call", "kind", "least", "most"), named(SPREAD))
def test_numbers_spread_between_their_bounds(tarn, call, kind, least, most):
    found = values(tarn, call)
    tenth = most / 10 - least / 10
    assert all(type(value) is kind and round(value, 4) == value for value in found)
    assert least <= min(found) < least + tenth and most - tenth < max(found) <= most


TEXTS = {
    "alpha": ("alpha(7)", "[A-Za-z]{7}", 52),
    "alphaNumeric": ("alphaNumeric(7)", "[A-Za-z0-9]{7}", 62),
    "firstName": ("firstName()", "[A-Z][a-z]+", 30),
    "lastName": ("lastName()", "[A-Z][a-z]+", 30),
}


@pytest.mark.parametrize(("call", "pattern", "characters"), named(TEXTS))
def test_texts_have_their_shape(tarn, call, pattern, characters):
    found = values(tarn, call)
    assert all(re.fullmatch(pattern, text) for text in found)
    assert len(set("".join(found))) >= characters


def test_uuids_are_distinct_and_of_version_4(tarn):
    found = values(tarn, "uuid()")
    assert len(set(found)) == 300 and all(str(uuid.UUID(text, version=4)) == text for text in found)


CLOCK = {
    "now": ("now()", 0, 0),
    "days ago": ("now(-5_d)", -5 * DAY_MS, -5 * DAY_MS),
    "a year on": ("now('1_y')", 365 * DAY_MS, 365 * DAY_MS),
    "nowTimestamp": ("nowTimestamp()", 0, 0),
    "hours on": ("nowTimestamp(3_h)", 3 * HOUR_MS, 3 * HOUR_MS),
    "minutes ago": ("nowTimestamp(-90_m)", -90 * MINUTE_MS, -90 * MINUTE_MS),
    "date since": ("date(-2_d)", -2 * DAY_MS, 0),
    "timestamp between": ("timestamp(-2_d, 1_d)", -2 * DAY_MS, DAY_MS),
}


@pytest.mark.parametrize(("call", "least", "most"), named(CLOCK))
def test_times_follow_the_clock(tarn, call, least, most):
    began = time.time_ns() // 1_000_000
    found = [v if "imestamp" in call else utc_ms(v) for v in values(tarn, call)]
    assert began + least <= min(found) and max(found) <= time.time_ns() // 1_000_000 + most
    assert max(found) - min(found) >= (most - least) * 0.9


def test_dates_default_to_1970_and_now(tarn):
    found = sorted(map(utc_ms, values(tarn, "date()")))
    assert (
        0 <= found[0] < 5 * 365 * DAY_MS
        and utc_ms("2020-01-01T00:00:00.000Z") < found[-1] <= time.time() * 1000
    )


@pytest.mark.parametrize(("zone", "hours"), [("CST-8", 8), ("EST5", -5)])
def test_dates_are_in_the_local_zone(tarn, zone, hours):
    noon = "'2024/06/01T12:00:00'"
    template = ["now()", "nowTimestamp()", f"date({noon},{noon})", f"timestamp({noon},{noon})"]
    ((now, now_ms, date, date_ms),) = values(tarn, template, count=1, zone=zone)
    assert utc_ms(now) == now_ms + hours * HOUR_MS
    assert date == "2024-06-01T12:00:00.000Z"
    assert date_ms == datetime(2024, 6, 1, 12 - hours, tzinfo=UTC).timestamp() * 1000


CHANGES_OF_OFFSET = {
    "before spring": ("2024/03/31T01:30:00", "2024-03-31T00:30:00.000Z"),
    "after spring": ("2024/03/31T03:30:00", "2024-03-31T01:30:00.000Z"),
    "twice in autumn": ("2024/10/27T02:30:00", "2024-10-27T00:30:00.000Z"),
    "after autumn": ("2024/10/27T03:30:00", "2024-10-27T02:30:00.000Z"),
}


@pytest.mark.parametrize(("local", "utc"), named(CHANGES_OF_OFFSET))
def test_bounds_follow_summer_time(tarn, local, utc):
    found = values(tarn, f"timestamp({local}, {local})", count=1, zone="CET-1CEST,M3.5.0,M10.5.0/3")
    assert found == [utc_ms(utc)]


def test_counters_go_by_name(tarn):
    template = ["counter(a)", "counter('b')", 'counter("a")', "randomIncrementLong(a, 100, 2, 4)"]
    found = values(tarn, template)
    assert [row[:3] for row in found] == [[2 * n, n, 2 * n + 1] for n in range(300)]
    assert found[0][3] == 100 and {b[3] - a[3] for a, b in pairwise(found)} == {2, 3, 4}


def test_all_else_is_copied(tarn):
    text = '{"z":45.33,"a":[1,null,true,[],{}],"r":2.0,"s":"Opera (X)","q\\"\\n":"苏州\\\\","f":"f(x) = 1"}'
    path = simulation(tarn.folder, '{"steps": [{"config": [' + text + "]}]}")
    assert tarn.run("generate", path).stdout == text + "\n"


def test_references_read_earlier_values(tarn):
    template = {
        "least": 5,
        "who": {"first": "firstName()", "age": "integer(this.least, 9)", "again": "cur.first"},
        "tag": "stringMerge(-, this.who.first, this.who.age)",
        "age": "this.who.age",
        "digits": "007",
        "either": "random(this.digits, this.least)",
        "trips": ["repeat(2)", {"from": "date(-5_d)", "to": "date(cur.from)", "same": "cur.from"}],
        "last": "this.trips[0].to",
        "pick": ["random()", {"a": 1}, {"b": 2}],
        "a": "this.pick[0].a",
    }
    found = events(tarn, endless(template), flags=["--count", 100], zone="CST-8")
    assert {event["either"] for event in found} == {"007", 5}
    assert {event["age"] for event in found} == {5, 6, 7, 8, 9}
    for event in found:
        who = event["who"]
        assert (who["again"], event["age"]) == (who["first"], who["age"])
        assert event["tag"] == f"{who['first']}-{who['age']}"
        assert all(trip["same"] == trip["from"] <= trip["to"] for trip in event["trips"])
        assert event["last"] == event["trips"][1]["to"]
        assert event["a"] == event["pick"][0].get("a")


ORDERS = {
    "once": ({"steps": steps("ab", "c")}, "abc"),
    "iterations without repeating": ({"steps": steps("a"), "iterations": 3}, "a"),
    "rounds": ({"steps": steps("ab", "c"), "repeatWorkflow": True, "iterations": 2}, "abcabc"),
    "step iterations": ({"steps": steps("a", "b", iterations=3)}, "aaabbb"),
    "a step switched off": ({"steps": steps("a", iterations=0) + steps("b")}, "b"),
    "duration": ({"eventFrequency": 10, "steps": steps("a", "b", duration=35)}, "aaaabbbb"),
    "duration ends first": ({"eventFrequency": 10, "steps": steps("a", duration=20, iterations=5)}, "aa"),
    "iterations end first": ({"eventFrequency": 1, "steps": steps("a", duration=99, iterations=2)}, "aa"),
    "for ever": ({"steps": steps("a", "b", duration=-1)}, "a" * 12),
    "for ever, but counted": ({"steps": steps("a", "b", duration=-1, iterations=2)}, "aabb"),
    "a number in quotes": ({"steps": steps("a", iterations="2", producerConfig={"mqtt": {}})}, "aa"),
}


@pytest.mark.parametrize(("workflow", "wanted"), named(ORDERS))
def test_steps_run_in_order(tarn, workflow, wanted):
    assert letters(tarn, workflow, flags=["--count", 12]) == wanted


def test_a_duration_without_pauses_ends_by_the_clock(tarn):
    assert re.fullmatch("a+b", letters(tarn, {"steps": steps("a", duration=20) + steps("b")}))


def test_random_steps_and_templates(tarn):
    rounds = {"steps": steps("a", "b", "c"), "repeatWorkflow": True, "iterations": 90}
    shuffled = letters(tarn, rounds | {"stepRunMode": "random"})
    assert len(shuffled) == 270
    assert set(re.findall("...", shuffled)) == {"abc", "acb", "bac", "bca", "cab", "cba"}
    for workflow in rounds | {"stepRunMode": "random-pick-one"}, {"steps": steps("abc", iterations=90)}:
        picked = letters(tarn, workflow)
        assert len(picked) == 90 and len(set(pairwise(picked))) == 9


def test_workflows_interleave_by_their_pauses(tarn):
    quick = {"eventFrequency": 10, "steps": steps("a", iterations=7)}
    slow = {"eventFrequency": 3, "timeBetweenRepeat": 19, "repeatWorkflow": True, "iterations": 3}
    # a at 0, 10 ... 60; b at 0, 25 and 50, and c 3 ms after it.
    assert letters(tarn, quick, slow | {"steps": steps("bc")}) == "abcaabcaabaca"


@pytest.mark.parametrize(
    ("pause", "vary"),
    [("eventFrequency", "varyEventFrequency"), ("timeBetweenRepeat", "varyRepeatFrequency")],
)
def test_a_varied_pause_is_from_half_to_all_of_it(tarn, pause, vary):
    ticks = endless({"v": "."}, eventFrequency=1)
    text = letters(tarn, ticks, endless({"v": "x"}, **{pause: 8, vary: True}), flags=["--count", 400])
    # An event that is due with a tick may come on either side of it.
    assert {len(gap) for gap in text.split("x")[1:-1]} <= set(range(3, 10))
    assert {4, 6, 8} <= {len(gap) for gap in text.split("x")[1:-1]}


def test_each_instance_has_its_own_counters_and_values(tarn):
    found = events(tarn, endless({"n": "counter(n)", "id": "uuid()"}, iterations=2), instances=3)
    assert [event["n"] for event in found] == [0, 0, 0, 1, 1, 1]
    assert len({event["id"] for event in found}) == 6


def test_a_workflow_without_pauses_does_not_starve_another(tarn):
    path = simulation(tarn.folder, endless({"v": "a"}), {"eventFrequency": 20, "steps": steps("bc")})
    process = tarn.start("generate", path, stdout=subprocess.PIPE)
    assert b'{"v":"c"}\n' in process.stdout


@pytest.mark.parametrize(("settings", "flags"), [({"eventFrequency": 50}, []), ({}, ["--rate", 20])])
def test_pauses_and_the_rate_hold_a_run_back(tarn, settings, flags):
    began = time.monotonic()
    assert len(events(tarn, endless({}, **settings), flags=["--count", 7, *flags])) == 7
    assert time.monotonic() - began >= 0.29


def test_every_event_goes_to_every_producer_and_no_file_is_replaced(tarn):
    files = {"type": "file", "output.directory": "out/a", "file.prefix": "e_", "file.extension": ".txt"}
    path = simulation(
        tarn.folder, endless({"id": "uuid()"}, iterations=3), producers=[files, {"type": "logger"}]
    )
    printed = parsed(tarn.run("generate", path).stdout + tarn.run("generate", path).stdout)
    written = sorted((tarn.folder / "out" / "a").glob("e_*.txt"))
    assert len(printed) == 6 and [json.loads(file.read_text()) for file in written] == printed


def test_to_replaces_the_producers(tarn):
    producers = [{"type": "file", "output.directory": "out"}, {"type": "mqtt"}]
    path = simulation(tarn.folder, {"steps": steps("ab")}, producers=producers)
    done = tarn.run("generate", path.name, "--to", "../all.jsonl", cwd=path.parent)
    assert (done.stdout, done.stderr) == ("", "generated 2 messages, 0.0 MB\n")
    assert (tarn.folder / "all.jsonl").read_text() == '{"v":"a"}\n{"v":"b"}\n'
    assert not (path.parent / "out").exists()


WRONG_TEMPLATES = {
    "unknown function": ("city()", "unknown function city; the functions are alpha, "),
    "too few arguments": ("alpha()", "write alpha(length)"),
    "too many arguments": ("uuid(4)", "write uuid()"),
    "negative length": ("alpha(-1)", '"-1" is not a whole number from 0'),
    "integer too large": ("integer(0, 2147483648)", '"2147483648" is not a whole number'),
    "long backwards": ("long(2, 1)", "the lower bound is above the upper one"),
    "double backwards": ("double(2, 1)", "the lower bound is above"),
    "date backwards": ("date(1_d)", "the lower bound is above"),
    "steps backwards": ("randomIncrementLong(a, 0, 5, 1)", '"1" is not a whole number from 5'),
    "not a number": ("double(NaN)", '"NaN" is not a number'),
    "unknown unit": ("now(5_w)", '"5_w" is not an offset'),
    "far offset": ("now(-99999999999_y)", "-99999999999_y is more than 1000 years away"),
    "no such day": ("date(2023/02/29T00:00:00)", '"2023/02/29T00:00:00" is neither a time'),
    "text after a quote": ("random('a'b)", "a comma must follow"),
    "nested call": ("random(uuid(), 1)", "a call cannot be an argument"),
    "stray repeat": ("repeat(2)", "repeat belongs at the start of an array"),
    "later field": ("this.z", "no string, number or boolean comes earlier at z"),
    "missing argument field": ("alpha(cur.n)", "no string, number or boolean comes earlier at a.n"),
    "negative repeat": (["repeat(-1)", 1], "write repeat(), or repeat(n)"),
    "nothing to choose": (["random()"], "no element follows it"),
}


@pytest.mark.parametrize(("value", "message"), named(WRONG_TEMPLATES))
def test_a_wrong_template_is_refused_with_its_place_before_any_output(tarn, value, message):
    path = simulation(
        tarn.folder, {"steps": [*steps("a"), {"config": [{}, {}, {"a": {"b": value}, "z": 1}]}]}
    )
    text = value if isinstance(value, str) else value[0]
    error = tarn.fails("generate", path, "--to", "out.jsonl", status=2)
    assert f"conf/flow0.json: steps[1]: config[2]: a.b: {text}: {message}" in error
    assert not (tarn.folder / "out.jsonl").exists()


GOOD = {"steps": steps("a")}
KAFKA = {"type": "kafka", "broker.server": "127.0.0.1"}
WRONG_FILES = {
    "remark": ('{\n"steps": [ # none\n]}', {}, "flow0.json: line 2, column 12: "),
    "repeated key": ('{"steps": [], "steps": []}', {}, "duplicate object key"),
    "not an object": ([], {}, "flow0.json: it must be a JSON object"),
    "no steps": ({}, {}, "flow0.json: steps is missing"),
    "empty config": ({"steps": [{"config": []}]}, {}, "steps[0]: config is empty"),
    "config of one object": ({"steps": [{"config": {}}]}, {}, "steps[0]: config must be an array"),
    "template of text": ({"steps": [{"config": ["a"]}]}, {}, "config[0]: it must be a JSON object"),
    "deep template": (endless({"a": json.loads("[" * 70 + "]" * 70)}), {}, "nests more than 64 deep"),
    "nothing to do": ({"steps": steps("a", iterations=0)}, {}, "every step has 0 iterations"),
    "unknown key": (GOOD | {"frequency": 1}, {}, 'flow0.json: unknown key "frequency"'),
    "negative pause": (GOOD | {"eventFrequency": -1}, {}, "eventFrequency must be a whole number from 0"),
    "flag of text": (GOOD | {"repeatWorkflow": "yes"}, {}, "repeatWorkflow must be true or false"),
    "unknown mode": (GOOD | {"stepRunMode": "all"}, {}, 'stepRunMode "all" is not sequential'),
    "missing file": (GOOD, {"workflowFilename": "x.json"}, "conf/x.json: cannot be read: No such file"),
    "folder": (GOOD, {"workflowFilename": "."}, "cannot be read: Is a directory"),
    "name of a number": (GOOD, {"workflowFilename": 1}, "workflows[0]: workflowFilename must be a string"),
    "instances": (GOOD, {"instances": 1.5}, "simulation.json: workflows[0]: instances must be a whole"),
    "Java classes": (GOOD, {"customTypeHandlers": ["a.b"]}, "workflows[0]: customTypeHandlers are Java"),
    "no producers": (GOOD, {"producers": []}, "simulation.json: producers is empty"),
    "no type": (GOOD, {"producers": [{}]}, "producers[0]: it needs a type"),
    "other producer": (
        GOOD,
        {"producers": [{"type": "logger"}, {"type": "http-post"}]},
        'simulation.json: producers[1]: tarn has no producer "http-post"',
    ),
    "no directory": (GOOD, {"producers": [{"type": "file"}]}, "producers[0]: output.directory is missing"),
    "no topic": (GOOD, {"producers": [KAFKA]}, "producers[0]: topic is missing"),
    "two topics": (GOOD, {"producers": [KAFKA | {"topic": "a,b"}]}, "must name one topic"),
    "kerberos": (GOOD, {"producers": [KAFKA | {"kerberos": {}}]}, 'unknown key "kerberos"'),
}


@pytest.mark.parametrize(("workflow", "entry", "message"), named(WRONG_FILES))
def test_a_wrong_file_is_refused(tarn, workflow, entry, message):
    assert message in tarn.fails("generate", simulation(tarn.folder, workflow, **entry), status=2)


LATE_FAULTS = {
    "bounds cross": ({"n": "counter(n)", "v": "integer(this.n, 1)"}, 2, "v: integer(this.n, 1): the lower"),
    "null argument": ({"n": None, "v": "alpha(this.n)"}, 0, "this.n has no value in this event"),
    "overflow": ({"v": "randomIncrementLong(a, 9223372036854775807, 1, 1)"}, 1, "has outgrown a long"),
    "huge event": ({"v": ["repeat(999999)", ["repeat(999999)", "x" * 9999]]}, 0, "needs more than 64 MiB"),
}


@pytest.mark.parametrize(("template", "made", "message"), named(LATE_FAULTS))
def test_a_fault_in_one_event_ends_the_run_after_those_before_it(tarn, template, made, message):
    done = tarn.run("generate", simulation(tarn.folder, endless(template)), status=1)
    assert len(parsed(done.stdout)) == made
    assert "flow0.json: steps[0]: config[0]: " in done.stderr and message in done.stderr


WRONG_FLAGS = {
    "nothing": ([], "generate needs a simulation file, or --kind"),
    "both": (["a.json", "--kind", "log"], "not both"),
    "missing simulation": (["a.json"], "a.json: cannot be read"),
    "kind": (["--kind", "canel"], "did you mean canal?"),
    "count": (["--kind", "log", "--count", "-1"], "--count"),
    "rate": (["--kind", "log", "--rate", "0"], "--rate"),
    "seed": (["--kind", "log", "--seed", "x"], "--seed"),
    "scheme": (["--kind", "log", "--to", "s3://bucket/a"], "not s3://"),
    "no topic": (["--kind", "log", "--to", "kafka://127.0.0.1"], "names no topic"),
    "pattern": (["--kind", "log", "--to", "kafka://127.0.0.1/a*"], "must name one topic"),
    "another command's": (["--warehouse", "w"], "--warehouse is an option of tarn ingest"),
}


@pytest.mark.parametrize(("flags", "message"), named(WRONG_FLAGS))
def test_a_wrong_command_line_is_refused(tarn, flags, message):
    assert message in tarn.fails("generate", *flags, status=2)


@pytest.mark.parametrize("kind", [*KINDS, "simulation"])
def test_a_seed_gives_the_same_bytes(tarn, kind):
    template = {"a": ["repeat()", "uuid()", "double()"], "b": "date(2020/01/01, 2021/01/01)"}
    paced = endless(template, eventFrequency=2, varyEventFrequency=True, stepRunMode="random")
    what = [simulation(tarn.folder, paced, instances=9)] if kind == "simulation" else ["--kind", kind]
    seeds = [["--seed", 0], ["--seed", 0, "--rate", 2000], ["--seed", -1], [], []]
    texts = [tarn.run("generate", *what, "--count", 200, *seed).stdout for seed in seeds]
    assert texts[0] == texts[1] and len(set(texts)) == 4
    assert {len(parsed(text)) for text in texts} == {200}


def test_the_log_is_ingested_as_it_was_sent(tarn):
    text = tarn.run("generate", "--kind", "log", "--count", 2000).stdout
    sent = parsed(text)
    assert "rejected" not in tarn.run("ingest", "--from", "-", "--table", "logs.events", stdin=text).stderr
    assert unordered(pyiceberg_rows(tarn.warehouse, "logs.events")) == unordered(sent)
    assert len({event["mmid"] for event in sent}) == 2000
    assert all(utc_ms(event["date"]) == event["timestamp"] for event in sent)


@pytest.mark.parametrize(("kind", "flags"), [("canal", []), ("debezium", ["--key", "id"])])
def test_changes_are_ingested_into_the_table_that_a_replay_gives(tarn, kind, flags):
    tarn.run("generate", "--kind", kind, "--count", 4000, "--seed", 3, "--to", "changes.jsonl")
    changes = [CHANGE_OF[kind](message) for message in parsed((tarn.folder / "changes.jsonl").read_text())]
    done = tarn.run("ingest", "--from", "changes.jsonl", "--decode", kind, "--commit-messages", 1500, *flags)
    rows = replay(changes)
    assert "rejected" not in done.stderr and "warning" not in done.stderr
    assert unordered(pyiceberg_rows(tarn.warehouse, "shop.orders")) == unordered(rows)
    mix = Counter((bool(before), bool(after)) for before, after in changes)
    assert [round(mix[op] / 200) * 5 for op in [(False, True), (True, True), (True, False)]] == [70, 25, 5]
    assert len({row["create_time"][:7] for row in rows}) == 12


def test_changes_stay_true_once_there_are_more_rows_than_are_remembered(tarn):
    process = tarn.start(
        "generate", "--kind", "canal", "--count", 105_000, "--seed", 1, stdout=subprocess.PIPE
    )
    head = re.compile(rb'\{"id":"(\d+)","rev":"(\d+)".*"old":(?:null|\[\{"rev":"(\d+)").*"type":"(.)')
    revisions = {}
    for line in process.stdout:
        key, revision, old, operation = head.search(line).groups()
        assert revisions.pop(key, None) == (revision if operation == b"D" else old)
        if operation != b"D":
            revisions[key] = revision
    assert process.wait() == 0 and len(revisions) > 2**16


def test_an_existing_file_is_left_alone(tarn):
    (tarn.folder / "mine").write_text("precious")
    (tarn.folder / "link").symlink_to("mine")
    for name in "mine", "link":
        assert f"{name} exists" in tarn.fails("generate", "--kind", "log", "--count", 1, "--to", name)
    assert (tarn.folder / "mine").read_text() == "precious"


def test_a_failed_write_is_an_error(tarn):
    log = ["generate", "--kind", "log", "--count", 1]
    assert "cannot create no/file: No such file" in tarn.fails(*log, "--to", "no/file")
    assert "cannot write /dev/full: No space left" in tarn.fails(*log, "--to", "/dev/full")
    with open("/dev/full", "wb") as full:
        assert "No space left" in tarn.fails(*log, stdout=full)


def test_a_closed_pipe_ends_the_run(tarn):
    process = tarn.start("generate", "--kind", "log", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert "mmid" in json.loads(process.stdout.readline())
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("pause_ms", [0, DAY_MS])
def test_a_signal_ends_the_run_with_every_message_written(tarn, number, pause_ms):
    out = tarn.folder / "out.jsonl"
    path = simulation(tarn.folder, endless({"n": "counter(n)"}, eventFrequency=pause_ms))
    process = tarn.start("generate", path, "--to", out, stderr=subprocess.PIPE)
    wait_for(lambda: out.exists() and out.stat().st_size, "the first message")
    process.send_signal(number)
    count = int(process.communicate(timeout=60)[1].split()[1])
    assert process.returncode == 0
    assert parsed(out.read_text()) == [{"n": n} for n in range(count)]


def test_a_stalled_reader_does_not_hold_up_a_stop(tarn):
    process = tarn.start("generate", "--kind", "log", stdout=subprocess.PIPE, pipesize=4096, bufsize=0)
    assert process.stdout.read(1) == b"{"
    process.terminate()
    assert process.wait(60) == 0
