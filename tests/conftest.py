import os

import pytest
from hypothesis import HealthCheck, settings

# Before any test can import Ray: this keeps it on loopback.
import kinflow.embedded_ray  # noqa: F401
from kinflow_streams.journal.journal import Journal

pytest.register_assert_rewrite("support", "chaos")
pytest_plugins = ["support.certificates", "support.homes", "support.servers", "support.stores"]

settings.register_profile(
    "kinflow", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("kinflow")


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    """No test sees the developer's settings or home."""
    for name in os.environ:
        if name.startswith("KINFLOW_") and not name.startswith("KINFLOW_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def journal(tmp_path):
    return Journal(tmp_path / "journal")


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and parallel workers must agree on the tests' ids."""
    return argname if isinstance(val, bytes) else None
