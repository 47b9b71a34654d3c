"""A real Ray cluster of several nodes with the Jobs API: on loopback, behind a token, contacting nothing outside.

A process of its own holds the nodes, which end when its input does. So they go even if the tests are killed.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PROGRAMS = Path(sys.executable).parent
LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
_RAYS_OWN = ("IDLE", "Agent", "JobSupervisor", "AutoscalingCoordinator")  # all jobs of a cluster share the last


class RayCluster:
    """The head offers no CPUs, as is usual with KubeRay. `environment` reaches the nodes only."""

    def __init__(self, workers=2, cpus_each=1, environment=None):
        # Not at the top: in the holder, it would replace the token.
        from kinflow.embedded_ray import PRIVATE_RAY
        from support.servers import free_port

        self._folder = Path(tempfile.mkdtemp(prefix="kinflow-", dir="/tmp"))  # Ray's socket paths must be short
        (self._folder / "ray_bootstrap_config.yaml").write_text("{}\n")  # or Ray asks cloud metadata addresses
        self.token, port = secrets.token_hex(32), free_port()
        self.address = f"http://127.0.0.1:{port}"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("KINFLOW_", "RAY_"))}
        self.client_environment = inherited | {"RAY_AUTH_TOKEN": self.token, "NO_PROXY": "*", "no_proxy": "*"}
        own = {
            "HOME": str(self._folder),
            "RAY_TMPDIR": str(self._folder),  # where a job looks for its cluster's address
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
            "DASHBOARD_METRIC_PORT": str(free_port()),
        }
        self._holder = psutil.Popen(
            [sys.executable, "-P", __file__, *map(str, (port, free_port(), workers, cpus_each))],
            env=self.client_environment | PRIVATE_RAY | own | {"RAY_AUTH_TOKEN": self.token} | (environment or {}),
            cwd=self._folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        raylets = next((line for line in self._holder.stdout if line.startswith("raylets ")), None)
        assert raylets, "the cluster did not start"
        self.head, *self.workers = (psutil.Process(int(pid)) for pid in raylets.split()[1:])

    def close(self):
        processes = self.processes()
        self._holder.stdin.close()
        _kill(psutil.wait_procs([self._holder], timeout=20)[1] + processes)
        shutil.rmtree(self._folder, ignore_errors=True)

    def lose(self, node):
        """Without warning, as when its machine fails."""
        _kill([node, *node.children(recursive=True)])
        self.workers.remove(node)

    def processes(self):
        return self._holder.children(recursive=True)

    def actors_on(self, node, name=""):
        """The titles of the processes that host an actor, or run a task, whose name starts so."""
        titles = []
        for process in node.children():
            with suppress(psutil.Error):
                titles.append(" ".join(process.cmdline()).strip())
        return [t for t in titles if t.startswith(f"ray::{name}") and not any(own in t for own in _RAYS_OWN)]

    def addresses(self):
        """That its processes listen on or talk to."""
        found = set()
        for process in self.processes():
            with suppress(psutil.Error):
                found.update(end.ip for link in process.net_connections() for end in (link.laddr, link.raddr) if end)
        return found

    def jobs(self):
        """The submitted ones, as the Jobs API shows them to any holder of the token."""
        request = urllib.request.Request(f"{self.address}/api/jobs/", headers={"Authorization": f"Bearer {self.token}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
            return sorted((j for j in json.load(response) if j["submission_id"]), key=lambda job: job["start_time"])

    @contextmanager
    def client(self, program, *args, **environment):
        """`kinflow` or `ray`, as a user outside the cluster would run it."""
        process = subprocess.Popen(
            [PROGRAMS / program, *map(str, args)],
            env=self.client_environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            yield process
        finally:
            process.kill()
            process.communicate()

    def call(self, program, *args, **environment):
        with self.client(program, *args, **environment) as process:
            output = process.communicate(timeout=800)
            return subprocess.CompletedProcess(args, process.returncode, *output)


def _kill(processes):
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _hold(port, agent_port, workers, cpus_each):
    """`ray start` refuses to add a node on loopback, so this is Ray's own class for tests."""
    import ray
    from ray.cluster_utils import Cluster

    assert ray.util.get_node_ip_address() in LOOPBACK
    cluster = Cluster()
    head = cluster.add_node(
        num_cpus=0,
        include_dashboard=True,
        dashboard_host="127.0.0.1",
        dashboard_port=port,
        dashboard_agent_listen_port=agent_port,
        no_monitor=True,
        _system_config={"health_check_period_ms": 1000, "health_check_timeout_ms": 30_000},
    )
    nodes = [head, *(cluster.add_node(num_cpus=cpus_each) for _ in range(workers))]
    print("raylets", *(node.all_processes["raylet"][0].process.pid for node in nodes), flush=True)
    sys.stdin.read()
    cluster.shutdown()


if __name__ == "__main__":
    _hold(*map(int, sys.argv[1:]))
