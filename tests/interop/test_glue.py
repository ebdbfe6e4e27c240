"""Glue's records against moto, with boto3 as the judge, and its limits and errors against an imitation."""

import json
import subprocess

import pytest
from botocore.validate import validate_parameters

from support.aws import KEY, SECRET, Answer, Imitation, client, environment
from support.paths import driver
from support.server import Server

TABLE = {
    "Name": "t",
    "Description": "kept",
    "Retention": 7,
    "TableType": "EXTERNAL_TABLE",
    "Parameters": {"owner": "é"},
    "PartitionKeys": [{"Name": "p", "Type": "string"}],
    "StorageDescriptor": {
        "Columns": [{"Name": "id", "Type": "int", "Parameters": {"iceberg.field.id": "1"}}],
        "Location": "s3://lake/t",
        "BucketColumns": ["id"],
        "SerdeInfo": {"Name": "kept", "SerializationLibrary": "a.Serde", "Parameters": {"path": "x"}},
    },
}
READ = {"Table": {**TABLE, "PartitionKeys": [], "DatabaseName": "d", "VersionId": "41", "CreatedBy": "me"}}


def call(url, *words):
    command = [driver("metastore", "glue"), *words]
    return subprocess.check_output(command, env=environment(url), encoding="utf-8", timeout=60).splitlines()


def error(status, code, message="Refused."):
    return Answer(json.dumps({"__type": f"com.amazonaws.glue#{code}", "Message": message}), status)


def converse(words, *answers):
    """The output and the requests, which must be signed and fit botocore's model of the API."""
    rest = (a if isinstance(a, Answer) else Answer(json.dumps(a)) for a in answers)
    with Imitation(lambda _: next(rest)) as glue:
        lines = call(glue.url, *words)
    model = client("glue", glue.url.removeprefix("http://")).meta.service_model
    assert [asked.signer({KEY: SECRET}) for asked in glue.asked] == [(KEY, "us-east-1", "glue")] * len(
        answers
    )
    for asked in glue.asked:
        operation = model.operation_model(asked.headers["X-Amz-Target"].removeprefix("AWSGlue."))
        validate_parameters(json.loads(asked.body), operation.input_shape)
    return lines, [json.loads(asked.body) for asked in glue.asked]


def test_records(tmp_path):
    with Server("glue", tmp_path) as moto:
        url, glue = f"http://{moto.address}", client("glue", moto.address)
        glue.create_database(DatabaseInput={"Name": "d"})
        glue.create_table(DatabaseName="d", TableInput=TABLE)
        assert (
            call(url, "add-partitions", "D", "T", "3") == call(url, "add-partitions", "d", "t", "120") == []
        )
        assert call(url, "add-column", "d", "t", "more", "a\n" + "é" * 200) == []
        added = {"Name": "more", "Type": "int", "Comment": "a " + "é" * 126}
        storage = {**TABLE["StorageDescriptor"], "Columns": [*TABLE["StorageDescriptor"]["Columns"], added]}
        table = glue.get_table(DatabaseName="d", Name="t")["Table"]
        assert {key: table[key] for key in TABLE} == {**TABLE, "StorageDescriptor": storage}
        pages = glue.get_paginator("get_partitions").paginate(DatabaseName="d", TableName="t")
        partitions = pages.build_full_result()["Partitions"]
        assert {p["Values"][0]: p["StorageDescriptor"]["Location"] for p in partitions} == {
            f"it's {i}": f"s3://lake/t/it's {i}" for i in range(120)
        }
        assert all(p["StorageDescriptor"]["Columns"] == storage["Columns"] for p in partitions)

        glue.create_table(DatabaseName="d", TableInput={**TABLE, "Name": "flat", "PartitionKeys": []})
        assert call(url, "rename", "d", "flat", "d", "t")[0].startswith("exists")
        assert call(url, "rename", "d", "flat", "d", "moved") == []
        assert call(url, "drop-database", "d")[0].startswith("conflict")
        assert sorted(call(url, "tables", "d")) == ["moved", "t"]
        assert call(url, "tables", "nowhere")[0].startswith("not-found")


def test_pages():
    pages = [{"TableList": [{"Name": "a"}], "NextToken": "1"}, {"TableList": [], "NextToken": "2"}]
    last = [error(500, "InternalServiceException"), {"TableList": [{"Name": "b"}]}]
    lines, requests = converse(["tables", "d"], *pages, *last)
    assert (lines, [request.get("NextToken") for request in requests]) == (["a", "b"], [None, "1", "2", "2"])


def test_batches():
    def failed(code):
        return {"Errors": [{"ErrorDetail": {"ErrorCode": code, "ErrorMessage": "No."}}]}

    answers = [
        {"Table": TABLE},
        failed("AlreadyExistsException"),
        {},
        failed("ResourceNumberLimitExceededException"),
    ]
    [line], requests = converse(["add-partitions", "d", "t", "201"], *answers)
    assert [len(request["PartitionInputList"]) for request in requests[1:]] == [100, 100, 1]
    assert "ResourceNumberLimitExceededException" in line


@pytest.mark.parametrize(
    ("answers", "start"),
    [
        pytest.param([error(400, "ThrottlingException"), {}], "", id="throttled, and repeated"),
        pytest.param([error(400, "ConcurrentModificationException")], "conflict", id="another version"),
        pytest.param([error(500, "InternalServiceException")], "unknown", id="broken, and not repeated"),
        pytest.param([error(400, "OperationTimeoutException")], "unknown", id="timed out"),
        pytest.param(
            [error(400, "InvalidSignatureException", "Wrong.\n'token:hunter2'")], "failed", id="signature"
        ),
    ],
)
def test_updates_are_conditional(answers, start):
    lines, requests = converse(["add-column", "d", "t", "more", ""], READ, *answers)
    assert "".join(lines).partition(":")[0] == start and "hunter2" not in "".join(lines)
    assert requests[-1]["VersionId"] == "41"
