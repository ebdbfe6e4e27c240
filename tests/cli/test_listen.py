"""--listen: metrics, probes, and what the status page is drawn from."""

import json
import re
import socket
from pathlib import Path

import pytest

from support.monitor import Monitored
from support.paths import ROOT
from support.program import Tarn
from support.server import hold_port, listening_addresses, wait_for

QUICK = ("--listen", "PORT", "--commit-interval", "20ms")
AWKWARD = 'a"b\\n<i>é{x="y"}'


def change(table: str, kind: str = "insert", **row: object) -> dict[str, object]:
    return {"database": "db", "table": table, "type": kind, "data": row, "primary_key_columns": ["id"]}


@pytest.mark.parametrize("table_format", ["iceberg", "hudi"])
def test_metrics_agree_with_the_tables(tarn: Tarn, table_format: str) -> None:
    run = Monitored(tarn, *QUICK, "--decode", "maxwell", "--format", table_format, "--mode", "mor")
    run.send([change("t", id=n) for n in range(50)])
    run.send([change("t", "delete", id=3), change("t", id="three"), "not JSON"])
    stored = json.loads(tarn.run("status", "db.t", "--json").stdout)["tables"][0]
    wait_for(lambda: run.metrics().get(("tarn_table_size_bytes", "db.t")) == stored["bytes"], "a survey")

    metrics = run.metrics()
    expected = {
        "tarn_ready": 1,
        "tarn_messages_total": 53,
        "tarn_changes_total": 51,
        "tarn_rejected_total": 2,
        "tarn_uncommitted_messages": 0,
        "tarn_commit_overdue_seconds": 0,
        ("tarn_table_rows_added_total", "db.t"): 50,
        ("tarn_table_rows_removed_total", "db.t"): 1,
        ("tarn_table_rejected_total", "db.t"): 1,
        ("tarn_table_rows_added_total", "tarn.rejected"): 2,
        ("tarn_table_commits_total", "db.t"): stored["snapshots"],
        ("tarn_table_data_files", "db.t"): stored["files"],
        ("tarn_table_change_files", "db.t"): stored["change_files"],
        ("tarn_commit_duration_seconds_bucket", "+Inf"): metrics["tarn_commit_duration_seconds_count"],
    }
    assert {name: metrics[name] for name in expected} == expected
    assert metrics["tarn_commit_duration_seconds_count"] >= 2

    status = run.status()
    health = {table["table"]: table["health"] for table in status["tables"]}
    assert health == {"db.t": "rejecting", "tarn.rejected": "healthy"}
    letters = tarn.scan("tarn.rejected")
    assert {(r["table"], r["reason"]) for r in status["rejects"]} == {
        (letter["target"] or "", letter["reason"]) for letter in letters
    }
    assert [reject["place"].split()[-1] for reject in status["rejects"]] == ["53", "52"]


def test_a_failed_compaction_shows_in_the_tables_health(tarn: Tarn) -> None:
    run = Monitored(tarn, "--listen", "PORT", "--table", "db.t", "--commit-messages", "1")
    run.send([{"n": 0}])
    (first,) = tarn.warehouse.rglob("*.parquet")
    first.unlink()
    run.send([{"n": n} for n in range(20)])
    wait_for(lambda: run.metrics()["tarn_table_upkeep_failures_total", "db.t"] > 0, "a failed compaction")
    assert run.status()["tables"][0]["health"] == "upkeep failing"
    assert run.metrics()["tarn_warnings_total"] > 0


def test_a_flood_of_rejects_is_counted_whole(tarn: Tarn) -> None:
    run = Monitored(tarn, *QUICK, "--table", "db.t")
    run.send([{"n": 1}, *[{"n": "word"}] * 5000])
    metrics = run.metrics()
    assert metrics["tarn_rejected_total"] == metrics["tarn_table_rejected_total", "db.t"] == 5000
    assert len(run.status()["rejects"]) == 20


def test_text_stays_text(tarn: Tarn) -> None:
    group = 'two\nlines "\\ </script>'
    run = Monitored(tarn, *QUICK, "--decode", "maxwell", "--group", group)
    run.send([change(AWKWARD, id=1), change(AWKWARD, id="</script><!--"), change("new\nline", id=1)])

    metrics = run.metrics()
    assert metrics["tarn_table_rows_added_total", f"db.{AWKWARD}"] == 1
    assert [name[2] for name in metrics if name[0] == "tarn_info"] == [group]
    page = run.ask("/")[1]
    held = page.partition('id="status">')[2].removesuffix("</script>\n")
    assert "<" not in held
    assert json.loads(held)["group"] == group
    assert "</script><!--" in json.loads(held)["rejects"][1]["reason"]
    assert not re.search(r"https?:|src=|@import|url\(", page)


def test_probes_and_refusals(tarn: Tarn) -> None:
    run = Monitored(tarn, "--listen", "PORT", "--table", "db.t", "--commit-interval", "1h")
    assert [str(address) for address in listening_addresses(run.process.pid)] == ["127.0.0.1"]
    assert run.ask("/healthz") == (200, "ok\n")
    assert run.ask("/readyz?verbose") == (200, "running\n")
    assert run.ask("/metrics", "HEAD") == (200, "")
    assert run.ask("/nothing")[0] == 404
    assert [run.ask("/", method)[0] for method in ("POST", "PUT", "DELETE")] == [405] * 3
    hosts = {"localhost:1": 200, "[::1]:1": 200, "tarn.test": 403, "localhost.test:1": 403}
    assert {host: run.ask("/status.json", Host=host)[0] for host in hosts} == hosts
    assert run.ask("/metrics", Host="tarn.test")[0] == 200

    run.send([{"n": 1}] * 3, is_committed=False)
    metrics = run.metrics()
    assert (metrics["tarn_uncommitted_messages"], metrics["tarn_commit_overdue_seconds"]) == (3, 0)
    with socket.create_connection((run.host, run.port)):  # A silent client holds nothing up.
        run.process.terminate()
        assert run.process.wait(60) == 0
    assert len(tarn.scan("db.t")) == 3
    Monitored(tarn, "--listen", "localhost:PORT", "--table", "db.t", port=run.port)


def test_the_manual_and_the_alerts_name_real_metrics(tarn: Tarn) -> None:
    served = set(re.findall(r"# TYPE (\w+)", Monitored(tarn, *QUICK).ask("/metrics")[1]))
    assert set(re.findall(r"\btarn_\w+", (ROOT / "docs/operations.md").read_text())) == served
    assert set(re.findall(r"\btarn_\w+", (ROOT / "packaging/alerts.yml").read_text())) <= served


def test_ipv6(tarn: Tarn) -> None:
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    run = Monitored(tarn, "--listen", "[::1]:PORT", host="::1")
    assert run.status()["state"] == "running"


def test_yaml_serves_ingest_and_does_not_trouble_other_commands(tarn: Tarn, tmp_path: Path) -> None:
    port = hold_port()
    (tmp_path / "p.yaml").write_text(f"listen: {port}\nlog-format: json\ntable: db.t\n")
    Monitored(tarn, "-c", "p.yaml", port=port)
    tarn.ingest([{"n": 1}], "-c", "p.yaml", "--dry-run")
    tarn.ingest([{"n": 1}], "--table", "db.t")
    tarn.run("verify", "-c", "p.yaml", "--from", "input.jsonl")


def test_a_taken_port_stops_the_run_before_it_writes(tarn: Tarn) -> None:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        line = tarn.fails("ingest", "--from", "-", "--table", "db.t", "--listen", port, stdin="{}")
    assert f"--listen: cannot listen on 127.0.0.1:{port}: the port is taken" in line
    assert not tarn.warehouse.exists()
    assert "--listen: the port must be" in tarn.fails("ingest", "--from", "-", "--listen", 65536, status=2)
