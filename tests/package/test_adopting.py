"""The two ways to tarn that start from no checkout: the .deb in a bare system, and CMake's FetchContent."""

import os
import shutil

import pytest

from support.installed import ORDERS, assert_has_orders, build_with_cmake, run
from support.paths import BUILD, ROOT

EXAMPLES = "/usr/share/doc/tarn/examples"


@pytest.fixture(scope="module")
def within(tmp_path_factory):
    """Runs a script in a fresh system, which has nothing but the package and what that depends on."""
    folder = tmp_path_factory.mktemp("root")

    def run_within(script):
        start = "export DEBIAN_FRONTEND=noninteractive; cd $(mktemp -d)\n"
        return run(ROOT / "scripts/root", "run", folder, "bash", "-ec", start + script)

    run(ROOT / "scripts/root", "new", folder)
    shutil.copy(max(BUILD.glob("tarn_*.deb"), key=os.path.getmtime), folder / "tarn.deb")
    run_within("apt-get update; apt-get install -y --no-install-recommends /tarn.deb")
    yield run_within
    shutil.rmtree(folder)


def install(within, packages):
    within(f"apt-get install -y --no-install-recommends {packages}")


def test_the_package_brings_all_that_the_main_job_needs(within):
    ingest = (
        f"tarn ingest --from {EXAMPLES}/orders.canal.jsonl --decode canal --source-timezone Asia/Shanghai"
    )
    assert within(
        f"{ingest}; tarn sql 'SELECT sum(amount) AS total FROM shop.orders' --output csv"
    ).split() == [
        "total",
        "233.49",
    ]


def test_a_program_builds_against_it(within):
    install(within, "gcc libc6-dev pkg-config")
    assert within(f"cc {EXAMPLES}/tables.c $(pkg-config --cflags --libs tarn); ./a.out") == "35 pieces\n"


def test_man_and_the_shells_find_its_files(within):
    install(within, "man-db zsh fish")
    assert "--commit-interval" in within("man --warnings tarn 2>warnings; ! grep . warnings")
    assert within("fish -c 'complete -C \"tarn main\"'").startswith("maintain\t")
    assert within("fish -c 'complete -C \"tarn scan --wh\"'") == "--where\n"
    zsh = "autoload compinit; compinit -u; compadd() { print $@ }; "
    zsh += "words=(tarn scan -) CURRENT=3 PREFIX=-; $_comps[tarn]"
    assert "--where" in within(f"zsh -c '{zsh}'").split()


def test_systemd_takes_the_unit_and_makes_its_user(within):
    install(within, "systemd")
    within("dpkg --install /tarn.deb")  # As on a machine that had systemd first.
    assert within("systemd-analyze verify tarn@shop.service 2>&1; id -un tarn") == "tarn\n"


def test_fetch_content_builds_it_from_a_git_url(tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    finding = (
        f"include(FetchContent)\nFetchContent_Declare(tarn GIT_REPOSITORY {ROOT.as_uri()} GIT_TAG {commit})\n"
        "FetchContent_MakeAvailable(tarn)"
    )
    run(build_with_cmake(tmp_path, finding, "tarn::tarn"), shutil.copy(ORDERS, tmp_path), cwd=tmp_path)
    assert_has_orders(tmp_path)
