"""Help, the version, and the reference page that comes from the same table."""

import re
import subprocess

import pytest

from support.paths import ROOT, driver

PAGE = ROOT / "docs" / "options.md"


def test_the_version_is_the_projects(tarn):
    version = re.search(r"project\(tarn VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert tarn.run("--version").stdout == f"tarn {version}\n"


def test_the_overview_lists_the_commands(tarn):
    overview = tarn.run("--help").stdout
    assert "\n  ingest " in overview and "\n  scan " in overview
    assert tarn.run("help").stdout == tarn.run("-h").stdout == tarn.run(status=2).stderr == overview


@pytest.mark.parametrize("command", ["ingest", "scan", "sql", "maintain", "status", "generate"])
def test_help_gives_purpose_flags_and_examples(tarn, command):
    text = tarn.run(command, "--help").stdout
    assert text == tarn.run("help", command).stdout == tarn.run(command, "--wrong", "-h").stdout
    flags, examples = re.fullmatch(r".+\nUsage: .+\nFlags:\n(.+)\nExamples:\n(.+)", text, re.DOTALL).groups()
    section = PAGE.read_text().split(f"## tarn {command}\n")[1].split("##")[0]
    listed = re.findall(r"^  (?:-., )?(--[a-z-]+)", flags, re.MULTILINE)
    assert listed == re.findall(r"`(--[a-z-]+)", section)
    assert set(re.findall(r"--[a-z-]+", examples)) <= set(listed)
    assert ("Default: ./warehouse" in flags) == (command != "generate")
    assert max(map(len, flags.splitlines())) <= 100


def test_help_that_cannot_be_written_is_an_error(tarn):
    with open("/dev/full", "wb") as full:
        assert "No space left on device" in tarn.fails("--help", stdout=full)


def test_the_reference_page_is_current():
    generated = subprocess.run([driver("api", "options_page")], capture_output=True, text=True, check=True)
    assert PAGE.read_text() == generated.stdout, "run make docs"
