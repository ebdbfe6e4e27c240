"""The status page in Chromium, the metrics and alerts in promtool, and the unit in systemd-analyze."""

import json
import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

from support.broker import Broker
from support.monitor import Monitored
from support.paths import ROOT, TARN
from support.program import TIMEOUT_SECONDS, Tarn
from support.server import wait_for

pytestmark = pytest.mark.soak

MARKUP = "<img src=x onerror=document.body.remove()>"
CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --enable-logging=stderr"
).split()


def run_tool(name: str, *args: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
    program = shutil.which(name) or shutil.which(name, path=ROOT / "build/tools")
    if not program:
        pytest.skip(f"{name} is not installed")
    command = [program, *map(str, args)]
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


class Page(HTMLParser):
    """As Chromium has it after a few refreshes."""

    def __init__(self, url: str, profile: Path) -> None:
        super().__init__()
        self.elements: list[tuple[str, dict[str, str | None]]] = []
        self.texts: dict[str | None, str] = {}  # The first in each element that has an id.
        self.rows: list[list[str]] = []
        flags = [*CHROMIUM_FLAGS, *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={profile}"]
        done = run_tool("chromium", *flags, "--virtual-time-budget=5000", "--dump-dom", url)
        self.console = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
        self.feed(done.stdout)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, data: str) -> None:
        if not data.strip():
            return
        tag, attributes = self.elements[-1]
        self.texts.setdefault(attributes.get("id"), data)
        if tag == "td" or (self.rows and "data-is" in attributes):
            self.rows[-1].append(data)


def test_the_page_in_chromium(tarn: Tarn, tmp_path: Path) -> None:
    flags = ("--table", f"db.{MARKUP}", "--group", f"</script>{MARKUP}", "--commit-interval", "20ms")
    run = Monitored(tarn, "--listen", "PORT", *flags)
    run.send([{"n": n} for n in range(1234)])
    run.send([{"n": f"</script>{MARKUP}"}])
    wait_for(lambda: len(run.status()["history"]) > 3, "some history")
    (tmp_path / "saved.html").write_text(run.ask("/")[1])

    live = Page(f"http://127.0.0.1:{run.port}/", tmp_path / "profile")
    saved = Page((tmp_path / "saved.html").as_uri(), tmp_path / "profile")
    assert (live.texts["state"], saved.texts["state"]) == ("running", "unreachable")
    assert live.console == []
    for page in (live, saved):
        assert (page.texts["group"], page.texts["read"]) == (f"</script>{MARKUP}", "1,235 read")
        table, letters, reject = filter(None, page.rows)
        assert table[:5] == [f"db.{MARKUP}", "rejecting", "1,234", "0", "1"]
        assert letters[:3] == ["tarn.rejected", "healthy", "1"]
        assert reject[2:] == [f"db.{MARKUP}", tarn.scan("tarn.rejected")[0]["reason"]]
        assert not [tag for tag, attributes in page.elements if "src" in attributes]
        rate, lag = (
            [float(point.split(",")[1]) for point in str(attributes["points"]).split()]
            for tag, attributes in page.elements
            if tag == "polyline"
        )
        assert len(set(lag)) == 1
        assert min(rate) < max(rate) == lag[0]  # It rose, and fell back to the axis.


def test_lag_is_the_brokers_and_ends_at_zero(tarn: Tarn, broker: Broker) -> None:
    """A transaction's marker takes an offset, but must not leave an idle pipeline lagging."""
    broker.create_topic("monitored")
    producer = broker.producer({"transactional.id": "monitored"})
    producer.init_transactions()
    producer.begin_transaction()
    for n in range(300):
        producer.produce("monitored", json.dumps({"n": n}).encode())
    producer.commit_transaction()
    flags = ("--table", "db.t", "--commit-messages", "1", "--commit-interval", "20ms")
    run = Monitored(tarn, "--listen", "PORT", *flags, source=broker.url("monitored"))
    seen = []

    def is_idle() -> bool:
        metrics = run.metrics()
        seen.append((metrics["tarn_messages_total"], metrics["tarn_lag_messages"]))
        return seen[-1] == (300, 0) and metrics["tarn_uncommitted_messages"] == 0

    wait_for(is_idle, "an idle pipeline")
    assert all(read + lag in (300, 301) for read, lag in seen if read > 0)
    assert run.metrics()["tarn_commit_overdue_seconds"] == 0


def test_a_run_without_its_broker_is_not_ready(tarn: Tarn, tmp_path: Path) -> None:
    with Broker(tmp_path / "kafka") as broker:
        broker.create_topic("lost")
        run = Monitored(tarn, "--listen", "PORT", "--table", "db.t", source=broker.url("lost"))
        wait_for(lambda: run.ask("/readyz")[0] == 200, "a ready run")
        broker.stop()
        wait_for(lambda: run.metrics()["tarn_disconnected"] == 1, "the loss to show")
        assert run.ask("/readyz")[:2] == (503, "disconnected\n")
        broker.start()
        wait_for(lambda: run.ask("/readyz")[0] == 200, "a ready run again")
        assert run.metrics()["tarn_disconnected"] == 0


def test_promtool_finds_no_fault_in_the_metrics(tarn: Tarn) -> None:
    run = Monitored(tarn, "--listen", "PORT", "--table", 'db.a"b\\c', "--commit-interval", "20ms")
    run.send([{"n": 1}, "broken"])
    run_tool("promtool", "check", "metrics", stdin=run.ask("/metrics")[1])


IDLE = {
    "up": "1x60",
    "tarn_start_time_seconds": "1x60",
    "tarn_lag_messages": "0x60",
    "tarn_commit_overdue_seconds": "0x60",
    "tarn_silence_seconds": "0.2x60",
    "tarn_rejected_total": "7x60",
}
# A sample a minute, and the one alert that must be firing after half an hour.
STORIES = {
    "idle": ({}, None),
    "catching up": ({"tarn_lag_messages": "9000000-1000x60"}, None),
    "a burst": ({"tarn_lag_messages": "0x25 0+90000x35"}, None),
    "one slow commit": ({"tarn_commit_overdue_seconds": "0x26 0+60x34"}, None),
    "one restart": ({"tarn_start_time_seconds": "1x25 2x35"}, None),
    "falling behind": ({"tarn_lag_messages": "0+5000x60"}, "TarnLagging"),
    "stuck behind": ({"tarn_lag_messages": "50000x60"}, "TarnLagging"),
    "a hung commit": (
        {"tarn_commit_overdue_seconds": "0+60x60", "tarn_silence_seconds": "0+60x60"},
        "TarnCommitsStalled",
    ),
    "a hung poll": ({"tarn_silence_seconds": "0+60x60"}, "TarnNotPolling"),
    "a broker's restart": ({"tarn_disconnected": "0x27 1x33"}, None),
    "no brokers": ({"tarn_disconnected": "0x10 1x50"}, "TarnDisconnected"),
    "failing commits": ({"tarn_start_time_seconds": "0+60x60"}, "TarnRestarting"),
    "gone": ({"up": "1x10 0x50"}, "TarnDown"),
    "rejects": ({"tarn_rejected_total": "0x25 3x35"}, "TarnRejecting"),
}


@pytest.mark.parametrize("story", STORIES)
def test_alerts(tmp_path: Path, story: str) -> None:
    series, alert = STORIES[story]
    check = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "30m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    inputs = [{"series": name + '{job="tarn"}', "values": values} for name, values in (IDLE | series).items()]
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [check]}
    path = tmp_path / "test.json"
    path.write_text(json.dumps({"rule_files": [str(ROOT / "packaging/alerts.yml")], "tests": [test]}))
    run_tool("promtool", "test", "rules", path)


def test_systemd_takes_the_unit(tmp_path: Path) -> None:
    unit = tmp_path / "tarn@shop.service"
    unit.write_text(
        (ROOT / "packaging/tarn@.service").read_text().replace("ExecStart=tarn", f"ExecStart={TARN}")
    )
    assert unit.name not in run_tool("systemd-analyze", "verify", unit).stderr
