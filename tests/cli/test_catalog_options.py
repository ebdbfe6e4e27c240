"""--catalog and --catalog-property, as far as no real server is needed."""

import json

import pytest

from support.aws import Answer, Imitation

REST = "--catalog=http://127.0.0.1:1"
HANDLER = "'org.apache.iceberg.mr.hive.HiveIcebergStorageHandler'"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--catalog=http://me:hush@127.0.0.1:1"], "no user, password or query"),
        (["--catalog=http://127.0.0.1:1?token=hush"], "no user, password or query"),
        (["--catalog=postgresql://me:hush@127.0.0.1:1"], "a catalog is hadoop, sqlite:PATH"),
        (["--catalog=thrift://"], "names no host"),
        ([REST, "--catalog-property=credentail=hush"], "did you mean credential?"),
        ([REST, "--catalog-property=hush+hush+hush=="], "unknown property"),
        ([REST, "--catalog-property=rest.sigv4-enabled=hush"], "true or false"),
        (["--catalog=sqlite:c.db", "--catalog-property=token=hush"], "another kind of catalog"),
        (["--catalog-property=token=hush"], "give --catalog too"),
    ],
)
def test_a_wrong_setting_is_named_without_its_secret(tarn, flags, cause):
    line = tarn.fails("scan", "db.t", *flags, status=2)
    assert cause in line and "hush" not in line


@pytest.mark.parametrize(("key", "header"), [("token", "Authorization"), ("header.X-Key", "X-Key")])
def test_a_refusal_that_quotes_a_secret_is_not_repeated(tarn, key, header):
    with Imitation(lambda asked: Answer(json.dumps({"message": asked.headers[header]}), 403)) as server:
        line = tarn.fails("scan", "db.t", "--catalog", server.url, f"--catalog-property={key}=hush")
    assert f"{server.url} answers HTTP 403" in line and "hush" not in line


def test_reading_creates_no_catalog(tarn):
    assert "c.db" in tarn.fails("scan", "db.t", "--catalog=sqlite:c.db")
    assert not list(tarn.folder.iterdir())


def test_catalogs_that_share_a_warehouse_keep_their_tables_apart(tarn):
    catalogs = ["hadoop", "sqlite:a.db", "sqlite:b.db"]
    for catalog in catalogs:
        done = tarn.ingest([{"in": catalog}], "--table=db.t", "--warehouse=lake", "--catalog", catalog)
        assert "warning" not in done.stderr
    for catalog in catalogs:
        assert tarn.scan("db.t", "--warehouse=lake", "--catalog", catalog) == [{"in": catalog}]
    assert len(list(tarn.folder.glob("lake/db/*"))) == len(catalogs)


def test_the_hint_on_dead_letters_names_the_catalog(tarn):
    done = tarn.ingest([{"a": 1}, {"a": "x"}], "--table=db.t", "--catalog=sqlite:c.db")
    assert "tarn scan tarn.rejected --catalog sqlite:c.db" in done.stderr.replace("'", "")


@pytest.mark.parametrize(
    ("catalog", "rest", "cause"),
    [
        ("hadoop", f"stored by {HANDLER} location 'warehouse/db/t'", "give another --catalog"),
        ("sqlite:c.db", f"stored by {HANDLER} location 'nowhere'", "holds no Iceberg table"),
        ("sqlite:c.db", "stored by 'other' location 'warehouse/db/t'", "the only storage handler"),
        ("sqlite:c.db", "stored as parquet location 'warehouse/db/t'", "anything but STORED BY"),
    ],
)
def test_what_cannot_be_registered_is_refused(tarn, catalog, rest, cause):
    tarn.ingest([{"a": 1}], "--table=db.t")
    status = 2 if "'other'" in rest else 1
    assert cause in tarn.fails("sql", "--catalog", catalog, f"create external table u {rest}", status=status)
