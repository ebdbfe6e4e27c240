"""The build's check of the layers must catch what it is there for."""

import subprocess

import pytest

from support.paths import ROOT


@pytest.mark.parametrize(
    ("include", "allowed"),
    [
        ('"storage/storage.h"', True),
        ('"tarn/tarn.h"', True),
        ("<sys/stat.h>", True),
        ('"parquet/reader.h"', False),
        ("<parquet/reader.h>", False),
        ('"storage/../parquet/reader.h"', False),
    ],
)
def test_only_the_layers_that_are_used_may_be_included(tmp_path, include, allowed):
    for folder, name, text in (("storage", "file.c", f"#include {include}\n"), ("parquet", "reader.h", "")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text(text)
    settings = [f"-DFOLDER={tmp_path / 'storage'}", "-DALLOWED=tarn;base;storage"]
    command = ["cmake", *settings, "-P", ROOT / "cmake" / "check_includes.cmake"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "storage/file.c" in done.stderr) == ((0, False) if allowed else (1, True))
