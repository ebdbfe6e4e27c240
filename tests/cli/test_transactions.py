"""No commit splits a source's transaction in a file or a pipe."""

import json
import subprocess

import pytest

from support.engines import pyiceberg_table
from support.server import wait_for
from support.transactions import committed_counts, transaction

FLAGS = ["--decode", "debezium", "--key", "id"]
WHOLES = [transaction(0, range(4)), transaction(1, [4]), transaction(2, range(5, 12))]


def counts(tarn):
    exists = (tarn.warehouse / "db/t/metadata/version-hint.text").exists()
    return committed_counts(pyiceberg_table(tarn.warehouse, "db.t")) if exists else []


@pytest.mark.parametrize(
    ("has_markers", "size", "wanted"), [(True, 1, [4, 5, 12]), (False, 1, [4, 5, 12]), (False, 5, [5, 12])]
)
def test_commits_fall_between_transactions(tarn, has_markers, size, wanted):
    messages = [each for whole in WHOLES for each in whole if has_markers or "op" in each]
    messages[2:2] = [None, {"ts_ms": 1}]
    tarn.ingest(messages, *FLAGS, "--commit-messages", size + 2 * (size > 1))
    assert counts(tarn) == wanted


def test_a_transaction_without_its_end_is_left_for_the_next_run(tarn):
    messages = [each for whole in WHOLES for each in whole]
    assert "left for the next run" in tarn.ingest(messages[:-2], *FLAGS).stderr
    tarn.ingest(messages, *FLAGS)
    assert counts(tarn) == [5, 12]


def test_a_pipe_waits_for_an_end_until_it_closes(tarn):
    command = ["ingest", "--from", "-", *FLAGS, "--commit-interval", "50ms"]
    process = tarn.start(*command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
    for messages, wanted in ((WHOLES[0][1:-1], [4]), (WHOLES[1] + WHOLES[2][:3], [4, 5])):
        process.stdin.write("".join(json.dumps(each) + "\n" for each in messages).encode())
        wait_for(lambda wanted=wanted: counts(tarn) == wanted, "the whole transactions")
    assert b"part of it is committed" in process.communicate()[1]
    assert counts(tarn) == [4, 5, 7]


@pytest.mark.parametrize(
    ("count", "is_split"), [(9000, False), pytest.param(600_000, True, marks=pytest.mark.soak)]
)
def test_a_large_transaction_is_split_only_if_its_keys_fill_the_memory(tarn, count, is_split):
    messages = WHOLES[0] + transaction(1, range(4, count), padding=0 if is_split else 900)
    done = tarn.ingest(messages, *FLAGS, "--memory", "64M", "--commit-messages", 100)
    assert ("part of a transaction is committed" in done.stderr) == is_split
    assert counts(tarn)[-1] == count and (counts(tarn) == [4, count]) != is_split
