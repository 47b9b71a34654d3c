"""Installs kinflow outside the checkout, as a user would. Its dependencies are borrowed from this environment."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
_PIP, _ALONE = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-build-isolation"]


def built_wheel(folder):
    subprocess.run([*_PIP, "wheel", *_ALONE, "--wheel-dir", folder, CHECKOUT], check=True)
    return next(folder.glob("kinflow-*.whl"))


def install(source, folder):
    """Returns the folder of its programs."""
    venv.create(folder)
    python, packages = folder / "bin/python", next(folder.glob("lib/*/site-packages"))
    # A folder that is named here has its own .pth files ignored, so the checkout stays out of reach.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    subprocess.run([*_PIP, "--python", python, "install", *_ALONE, "--ignore-installed", source], check=True)
    assert subprocess.check_output([python, "-c", "import kinflow; print(kinflow.__file__)"]).startswith(bytes(folder))
    assert len(list(packages.glob("kinflow*/py.typed"))) == 4
    return folder / "bin"
