"""Servers on loopback, and measuring tools."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import redis

KINFLOW = str(Path(sys.executable).with_name("kinflow"))


def report(name, value, unit):
    print(f"{name:62}{value:>12,.{0 if value >= 100 else 2}f} {unit}", flush=True)


def wait_until(condition, pause=0.05):
    while not condition():
        time.sleep(pause)


@contextmanager
def redis_server(folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", str(folder)]
    server = subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL)

    def answers():
        with suppress(redis.ConnectionError):
            return redis.Redis("127.0.0.1", port).ping()

    try:
        wait_until(answers)
        yield port
    finally:
        server.kill()
        server.wait()


def memory_of(process):
    """Proportional set sizes in MB: of the process and its actors, and of all that it started."""
    own = total = 0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            size = each.memory_full_info().pss / 2**20
            total += size
            own += size * (each == process or "_Host" in " ".join(each.cmdline()))
    return own, total


def run_measured(*command):
    """Seconds, and the peak MB of all its processes together."""
    started, peak = time.monotonic(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    waiter = threading.Thread(target=process.wait)
    waiter.start()
    while waiter.is_alive():
        with suppress(psutil.Error):
            peak = max(peak, memory_of(process)[1])
        waiter.join(2)
    if process.returncode:
        sys.exit(f"{command} exited with {process.returncode}")
    return time.monotonic() - started, peak
