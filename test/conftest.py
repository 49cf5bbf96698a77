from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party data beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the third-party data in ../shared, which is not part of the project")
    return SHARED


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command line in an empty folder."""
    from io_support import Command  # here, so that the tests that need no model do not load one

    monkeypatch.chdir(tmp_path)
    return Command(capsys)
