"""A private Ray for this process: on loopback, behind a token, and contacting nothing outside the machine.

Within a Ray job, it is the cluster of that job instead.
Import this module before anything that imports Ray, which reads some of its settings only once.
"""

import logging
import os
import re
import secrets
import shutil
import site
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from ipaddress import ip_address
from pathlib import Path
from unittest import mock

import psutil

from kinflow_streams.errors import KinflowError

PRIVATE_RAY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # selects loopback, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # or it reports that reporting is off
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",  # each report waits for a check
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",  # only the dashboard reads them
    "RAY_worker_niceness": "0",  # or any busy process starves the shards; training lowers its own priority
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
_IS_RAY_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ  # then the cluster's settings and token stand

os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # a late call from a thread must not start a Ray of its own
if not _IS_RAY_JOB:
    os.environ.update(PRIVATE_RAY)

_MOST_OBJECT_STORE_BYTES = 2 * 2**30
# They take half of Ray's start-up and serve only clusters and dashboards, and `ray.init` has no switch for them.
_UNWANTED_PROCESSES = dict.fromkeys(["start_monitor", "start_log_monitor", "start_api_server"], mock.DEFAULT)
# Its input ends when this process is killed. Ray's agents would live a minute longer, and its folder for good.
_JANITOR = 'kill -9 $(cat); sleep 2; rm -rf "$0"'


@contextmanager
def embedded_ray() -> Iterator[None]:
    """Within the block Ray is running. If it already was, it is left as it is."""
    import ray

    with nullcontext() if ray.is_initialized() else _joined_ray() if _IS_RAY_JOB else _private_ray():
        yield


@contextmanager
def _joined_ray() -> Iterator[None]:
    """Nothing is detached, so the actors and tasks end with this process, however it ends."""
    import ray

    ray.init(address=os.environ["RAY_ADDRESS"], log_to_driver=False, logging_level=logging.ERROR)
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _private_ray() -> Iterator[None]:
    import ray

    if not ip_address(ray.util.get_node_ip_address()).is_loopback:  # type: ignore[no-untyped-call]
        raise KinflowError("Ray would listen on every interface. Import kinflow.embedded_ray before importing ray.")
    # Not under TMPDIR or the home: Ray's socket paths must fit in 107 bytes.
    folder = Path(tempfile.mkdtemp(prefix="kinflow-", dir="/tmp"))
    # Ray asks cloud metadata addresses where it is, unless its home folder has this file.
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    janitor = subprocess.Popen(
        ["/bin/sh", "-c", _JANITOR, folder], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        with _private_home(folder), mock.patch.multiple("ray._private.node.Node", **_UNWANTED_PROCESSES):
            ray.init(
                address="local",
                include_dashboard=False,
                object_store_memory=min(_MOST_OBJECT_STORE_BYTES, memory // 8),
                log_to_driver=False,
                logging_level=logging.ERROR,
                _temp_dir=str(folder / "ray"),  # Ray opens its folder to all users; the one around it stays closed
            )
        assert janitor.stdin
        os.write(janitor.stdin.fileno(), " ".join(_agents()).encode())
        yield
    finally:
        ray.shutdown()
        janitor.kill()
        janitor.communicate()
        shutil.rmtree(folder, ignore_errors=True)


def _agents() -> Iterator[str]:
    """The process ids of this Ray's two helpers."""
    for raylet in (child for child in psutil.Process().children() if child.name() == "raylet"):
        for child in raylet.children():
            with suppress(psutil.Error):
                if re.search(r"^ray::\w+Agent|/agent(/main)?\.py", " ".join(child.cmdline()[:3])):
                    yield str(child.pid)


@contextmanager
def _private_home(folder: Path) -> Iterator[None]:
    """For the processes started within the block. They still find the user's packages and compiled-code cache."""
    before = dict(os.environ)
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    os.environ["HOME"] = str(folder)
    try:
        yield
    finally:
        for name in ("HOME", "PYTHONUSERBASE", "XDG_CACHE_HOME"):
            if name in before:
                os.environ[name] = before[name]
            else:
                del os.environ[name]
