"""Long runs. `make soak` sets TARN_SOAK_SCALE to 1; without it each test runs a small version of itself."""

import os

import pytest


@pytest.fixture(scope="session")
def scale() -> float:
    """The fraction of the full size to run at, or 0 for the small version."""
    return float(os.environ.get("TARN_SOAK_SCALE", "0"))
