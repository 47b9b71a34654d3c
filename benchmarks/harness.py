"""Measuring tools. The servers are those of the tests."""

import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from support.servers import RedisServer

KINFLOW = str(Path(sys.executable).with_name("kinflow"))


def report(name, value, unit):
    print(f"{name:66}{value:>12,.{0 if value >= 100 else 2}f} {unit}", flush=True)


def wait_until(condition, pause=0.05):
    while not condition():
        time.sleep(pause)


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@contextmanager
def redis_server(folder):
    server = RedisServer(folder, None, "rdbcompression no")
    try:
        yield server
    finally:
        server.stop()


def megabytes(process):
    """The proportional set size, in millions of bytes."""
    with suppress(psutil.Error):
        return process.memory_full_info().pss / 1e6
    return 0


def family(process):
    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def run_measured(*command):
    """Seconds, and the peak MB of all its processes together."""
    started, peak = time.monotonic(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    waiter = threading.Thread(target=process.wait)
    waiter.start()
    while waiter.is_alive():
        peak = max(peak, sum(map(megabytes, family(process))))
        waiter.join(3)
    if process.returncode:
        sys.exit(f"{command} exited with {process.returncode}")
    return time.monotonic() - started, peak
