"""What `make install` installs, used from another folder. tests/package has the .deb and FetchContent."""

import os
import shlex
import sys

import pytest

from support.installed import EXAMPLES, ORDERS, assert_has_orders, build_with_cmake, run
from support.paths import BUILD, ROOT, TARN

pytestmark = pytest.mark.optimized  # A library with the sanitizers needs them in the program too.


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def flags(prefix, *options):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    return shlex.split(run("pkg-config", "--cflags", "--libs", *options, "tarn", env=environment))


def test_the_program_does_the_main_job(prefix, tmp_path):
    orders = prefix / "share/doc/tarn/examples/orders.canal.jsonl"
    run(prefix / "bin/tarn", "ingest", "--from", orders, "--decode", "canal", cwd=tmp_path)
    assert_has_orders(tmp_path)


@pytest.mark.parametrize("is_static", [False, True])
def test_pkg_config_builds_an_example(prefix, tmp_path, is_static):
    library = next(prefix.rglob("libtarn.so")).parent
    linking = [word.replace("-ltarn", "-l:libtarn.a") for word in flags(prefix, "--static")]
    linking = linking if is_static else [*flags(prefix), f"-Wl,-rpath,{library}"]
    run("cc", "-std=c99", "-pedantic", "-Wall", "-Werror", EXAMPLES / "tables.c", *linking, cwd=tmp_path)
    assert run(tmp_path / "a.out", cwd=tmp_path) == "35 pieces\n"
    assert ("[libtarn.so.0]" in run("readelf", "--dynamic", tmp_path / "a.out")) != is_static


@pytest.mark.parametrize("target", ["tarn::tarn", "tarn::static"])
def test_cmake_finds_the_package(prefix, tmp_path, target):
    app = build_with_cmake(
        tmp_path, "find_package(tarn 0.2 REQUIRED)", target, f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    assert run(app, ORDERS, cwd=tmp_path) == "shop.orders: 4 rows added\n"
    assert_has_orders(tmp_path)


def test_each_header_stands_alone(prefix):
    headers = sorted(prefix.glob("include/tarn/*.h"))
    assert len(headers) == len(list(ROOT.glob("include/tarn/*.h")))
    run("cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "-fsyntax-only", f"-I{prefix}/include", *headers)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("s", "scan sql status"),
        ("scan --expl", "--explain --explain-files"),
        ("Canal2Hudi --until", "--untilEnd"),
    ],
)
def test_bash_completes_commands_and_flags(prefix, words, expected):
    script = f"""
        . {prefix}/share/bash-completion/completions/tarn
        COMP_WORDS=(tarn {words}) COMP_CWORD={len(words.split())}
        _tarn {TARN} && echo "${{COMPREPLY[@]}}"
    """
    assert run("bash", "-c", script) == expected + "\n"


def test_the_man_page_is_current(prefix):
    made = run(sys.executable, ROOT / "scripts" / "man_page.py", TARN)
    assert (prefix / "share/man/man1/tarn.1").read_text() == made, "run make docs"
