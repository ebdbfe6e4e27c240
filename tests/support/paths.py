"""Where the repository, the build under test and the public test files are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TARN_BUILD", ROOT / "build")).resolve()
TARN = BUILD / "tarn"
SOAK_SCALE = float(os.environ.get("TARN_SOAK_SCALE", "0"))
SHARED_DATA = ROOT.parent / "shared" / "data"


def driver(layer: str, name: str) -> Path:
    """The program built from tests/drivers/LAYER/NAME.c."""
    return BUILD / "tests" / f"drivers_{layer}_{name}"
