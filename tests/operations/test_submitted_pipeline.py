"""What the pipeline's pod relies on, against a real Ray cluster."""

import pytest

from kinflow.home import Home
from kinflow.monitoring.pulse import read_pulse
from support.ray_cluster import RayCluster
from support.servers import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster():
    cluster = RayCluster(workers=1, environment={"KINFLOW_HTTP__ENABLED": "false", "KINFLOW_SHARDS": "1"})
    yield cluster
    cluster.close()


def test_it_waits_for_its_workers_and_a_new_submitter_replaces_the_job_of_a_killed_one(cluster, tmp_path):
    run = "kinflow", "run", "--address", cluster.address, "--replace", "--home"
    for name in ("home", "other"):
        with cluster.client(*run, tmp_path / name, KINFLOW_MIN_RAY_WORKERS="2") as killed:
            assert any("Waiting for 2 Ray workers" in line for line in killed.stdout)
    assert [job["status"] for job in cluster.jobs()] == ["RUNNING", "RUNNING"]
    assert read_pulse(Home(tmp_path / "home")).phase == "waiting"

    with cluster.client(*run, tmp_path / "home", KINFLOW_MIN_RAY_WORKERS="1") as submitter:
        assert any("Running. Features are served" in line for line in submitter.stdout)
        assert [job["status"] for job in cluster.jobs()] == ["STOPPED", "RUNNING", "RUNNING"]
        wait_until(lambda: read_pulse(Home(tmp_path / "home")).shards)
        submitter.terminate()
        submitter.communicate(timeout=200)
    assert read_pulse(Home(tmp_path / "home")).phase == "stopped"
