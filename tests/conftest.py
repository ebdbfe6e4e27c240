"""Fixtures for all Python tests. TARN_BUILD names the build folder under test; the default is build/."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.broker import Broker  # noqa: E402
from support.paths import ROOT, SHARED_DATA, SOAK_SCALE  # noqa: E402
from support.program import Tarn  # noqa: E402

SANITIZER_STATUS = 86  # Their own is 1, which would pass for one of tarn's failures.

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """For several workers: only one sets up a module's fixtures, and the longest tests go first."""
    for item in items:
        if item.path.parent.name == "soak":
            item.add_marker(pytest.mark.optimized)
        if item.get_closest_marker("soak") and not SOAK_SCALE:
            item.add_marker(pytest.mark.skip("only `make soak` runs it"))
        fixtures = item._fixtureinfo.name2fixturedefs.values()
        if any(definitions[-1].scope == "module" for definitions in fixtures):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(key=lambda item: not item.get_closest_marker("spark"))


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The folder in which every sanitized program that the tests start leaves its report."""
    folder = tmp_path_factory.mktemp("sanitizers")
    os.environ["ASAN_OPTIONS"] = f"exitcode={SANITIZER_STATUS}:log_path={folder}/report:handle_abort=1"
    # GCC's UBSan ignores log_path beside ASan. By aborting, it makes ASan write a report.
    os.environ["UBSAN_OPTIONS"] = f"abort_on_error=1:log_path={folder}/report:print_stacktrace=1"
    os.environ["TSAN_OPTIONS"] = (
        f"exitcode={SANITIZER_STATUS}:log_path={folder}/report:suppressions={ROOT}/tests/tsan.supp"
    )
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_caches(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Keeps the caches of the programs that tests start out of the user's."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("caches"))


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_reports: Path) -> Iterator[None]:
    """Fails a test that left a report, even if it never looked at an exit status."""
    yield
    reports = []
    for path in list(sanitizer_reports.iterdir()):
        reports.append(path.read_text(errors="replace"))
        path.unlink()
    if reports:
        pytest.fail("\n".join(reports), pytrace=False)


@pytest.fixture
def tarn(tmp_path: Path) -> Iterator[Tarn]:
    """The program, working in `tmp_path`, with an empty warehouse."""
    program = Tarn(tmp_path)
    yield program
    program.close()


@pytest.fixture(scope="session")
def scale() -> float:
    """The fraction of its full size that a long test runs at, or 0 for its small version."""
    return SOAK_SCALE


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """Other projects' public test files, which are not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the public test files in ../shared/data are absent")
    return SHARED_DATA


@pytest.fixture(scope="session")
def broker(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Broker]:
    """One Kafka broker for all of a worker's tests, so each test must name its own topics."""
    with Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running
