"""The main job, as done by an installed tarn and by programs that link it."""

import subprocess
from pathlib import Path

from support.engines import pyiceberg_rows
from support.paths import ROOT

EXAMPLES = ROOT / "examples"
ORDERS = EXAMPLES / "orders.canal.jsonl"


def run(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_has_orders(folder: Path) -> None:
    assert sorted(row["id"] for row in pyiceberg_rows(folder / "warehouse", "shop.orders")) == [1, 2, 4, 5]


def build_with_cmake(folder: Path, finding: str, target: str, *settings: str) -> Path:
    """A project of someone else's, which gets tarn by the commands in `finding`. Returns its program."""
    (folder / "main.c").write_text((EXAMPLES / "pipeline.c").read_text())
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(app C)\n{finding}\n"
        f"add_executable(app main.c)\ntarget_link_libraries(app PRIVATE {target})\n"
    )
    run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *settings)
    run("cmake", "--build", folder / "build", "--target", "app")
    return folder / "build" / "app"
