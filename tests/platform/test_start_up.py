"""A command starts as fast as its imports allow, so these tests hold the imports."""

import subprocess
import sys

SLOW = {"feast", "numba", "pandas", "polars", "pydantic_settings", "ray", "scipy", "torch"}


def imported_by(program):
    script = f"import sys\n{program}\nprint(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    )


def command(*arguments):
    return f"from kinflow.cli.app import app\napp({list(map(str, arguments))}, standalone_mode=False)"


def test_status_imports_no_arrays(tmp_path):
    assert not imported_by(command("status", "--home", tmp_path)) & {*SLOW, "numpy", "pyarrow", "rich"}


def test_lookups_import_little(filled_home):
    client = f"import kinflow\nkinflow.Client({str(filled_home.folder)!r}).get_online_features('user_graph', [])"
    assert not imported_by(f"{command('get', 'user', 7, '--home', filled_home.folder)}\n{client}") & SLOW


def test_the_server_imports_no_model():
    assert imported_by("import kinflow.api.server") & SLOW == {"pydantic_settings"}
