"""The layer check of `make lint` must catch what it is there for."""

import subprocess
import sys

import pytest

from support.paths import ROOT


@pytest.mark.parametrize(
    ("folder", "include", "allowed"),
    [
        ("parquet", '"storage/storage.h"', True),
        ("cli", '"tarn/tarn.h"', True),
        ("base", "<sys/stat.h>", True),
        ("storage", '"parquet/reader.h"', False),
        ("storage", "<parquet/reader.h>", False),
        ("storage", '"storage/../parquet/reader.h"', False),
        ("json", '"model/type.h"', False),
        ("cli", '"base/buf.h"', False),
        ("stray", '"base/buf.h"', False),
    ],
)
def test_only_lower_layers_may_be_included(tmp_path, folder, include, allowed):
    (tmp_path / "src" / folder).mkdir(parents=True)
    (tmp_path / "src" / folder / "file.c").write_text(f"#include {include}\n")
    command = [sys.executable, ROOT / "scripts" / "layers.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, f"src/{folder}/file.c" in done.stderr) == ((0, False) if allowed else (1, True))
