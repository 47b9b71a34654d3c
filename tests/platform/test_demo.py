"""`kinflow demo`, from a wheel to its console."""

import os
import pty
import re
import signal
import subprocess

import pytest

from support.http import call
from support.installing import built_wheel, install
from support.servers import wait_until


@pytest.mark.slow
def test_on_a_terminal_it_streams_and_serves_the_console_until_ctrl_c(monkeypatch, tmp_path):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    programs = install(built_wheel(tmp_path), tmp_path / "environment")
    monkeypatch.setenv("KINFLOW_HTTP__PORT", "0")
    ours, theirs = pty.openpty()
    with subprocess.Popen([programs / "kinflow", "demo"], stdout=theirs) as demo, os.fdopen(ours) as screen:
        os.close(theirs)
        try:
            url, user = next(
                filter(None, (re.search(r"(http://\S+)/console/#user\?id=(\w+)", s) for s in screen))
            ).groups()
            assert call(url, "/console/").status == 200
            assert call(url, "/console/api/home").body == {"simulated": True}
            found = call(url, f"/console/api/user?id={user}").body
            assert found["reasons"].keys() == {"gender", "age"} and found["paradox"]["measures"]
            (trained,) = call(url, "/console/api/models").body[0]["versions"]
            assert trained["curves"]["roc"].keys() == trained["curves"]["calibration"].keys() == {"female", "minor"}
            assert len(call(url, "/console/api/map").body["points"]) == 150
            before = call(url, "/console/api/journal").body["events"]
            wait_until(lambda: call(url, "/console/api/journal").body["events"] > before + 100, 300)
            demo.send_signal(signal.SIGINT)
            assert any("kinflow serve --home .kinflow-demo" in line for line in screen)
            assert demo.wait(120) == 0
        finally:
            demo.kill()
