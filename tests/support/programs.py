"""Programs that some tests need."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures"


def program(*names):
    """The first that is installed."""
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{' or '.join(names)} is not on PATH; the Makefile shows how to install it")
    return path


def output_of(name, *args, **options):
    done = subprocess.run([program(name), *map(str, args)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
