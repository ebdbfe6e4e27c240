"""What programs may rely on, against tests/interface.txt, whose lines may be added but never removed."""

import re

from support.installed import run
from support.paths import BUILD, ROOT


def symbols(*options):
    return {
        line.split()[2] for line in run("nm", "--defined-only", *options).splitlines() if line.count(" ") == 2
    }


def flags(tarn):
    listing = tarn.run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    for command in re.findall(r"^  (\S+)", listing, re.MULTILINE):
        text = tarn.run("help", command).stdout
        assert "\nExamples:\n  # " in text, command
        for letter, name in re.findall(r"^  (?:(-.), )?(--\S+)", text, re.MULTILINE):
            yield f"flag {command} {name} {letter}".strip()


def keys(tarn):
    """A key that the file does not take at some place is refused before its value is looked at."""
    for name in re.findall(r"^  (?:-., )?--(\S+)", tarn.run("help", "ingest").stdout, re.MULTILINE):
        for path, text in ((name, f"{name}: x"), (f"tables.GLOB.{name}", f"tables: {{db.t: {{{name}: x}}}}")):
            (tarn.folder / "c.yaml").write_text(text + "\nthe-end: x\n")
            if "unknown key the-end" in tarn.fails("ingest", "-c", "c.yaml", status=2):
                yield f"key {path}"


def test_nothing_vanishes_and_nothing_is_added_unnoticed(tarn):
    exported = {name for name in symbols("--dynamic", BUILD / "libtarn.so") if not name.startswith("__")}
    assert all(name.startswith("tarn_") for name in exported)
    actual = {*(f"symbol {name}" for name in exported), *flags(tarn), *keys(tarn)}
    listed = set((ROOT / "tests" / "interface.txt").read_text().splitlines())
    assert not listed - actual, "these have vanished"
    assert not actual - listed, "add these to tests/interface.txt:\n" + "\n".join(sorted(actual - listed))


def test_the_static_library_takes_no_other_names():
    names = symbols("--extern-only", BUILD / "libtarn.a")
    assert names and all(name.startswith(("tarn_", "__")) for name in names)
