import random
import shutil

import pytest
import ray
from ray.util import placement_group, remove_placement_group

from kinflow.home import Home
from kinflow.monitoring.job_outcomes import failed_jobs
from kinflow.retraining import in_ray_task, with_job
from kinflow.settings import load_settings
from kinflow_streams.errors import KinflowError
from kinflow_training.ray_train import run_on_workers
from support.journals import simulated
from support.programs import FIXTURES


def test_a_papers_recipe_is_promoted_and_served_with_the_users_vectors(home):
    events = simulated(users=300, follows=3000, events=0, labelled=0.5)
    home.ingest(events)
    with pytest.raises(KinflowError, match="Choose from default, propagation"):
        home.run("train", "demographics", "--recipe", "forest")
    card = home.json("train", "--recipe", "gamma")["demographics"]
    served = home.served(events)
    assert home.json("status")["models"] == {"demographics": card["version"]}
    assert set(served["user_demographics:demographics_version"].values()) == {card["version"]}
    assert set(served["user_demographics:gender_source"].values()) == {"declared", "inferred"}
    assert {len(vector) for vector in served["user_embedding:vector"].values()} == {50}

    private, gone, kept = list(served["user_embedding:vector"])[:3]
    home.ingest([{"type": "opt_out", "user": private}, {"type": "erase", "user": gone}])
    for feature in ("user_embedding:vector", "user_demographics:p_female"):
        assert [value is None for value in home.get(feature, private, gone, kept)] == [True, True, False]
    with pytest.raises(KinflowError, match="hashtags: It needs two tags"):
        home.run("train", "hashtags")


def test_a_version_that_fails_the_gate_is_kept_out_unless_forced(home, monkeypatch):
    monkeypatch.setenv("KINFLOW_TRAINING__USER_EMBEDDING", "false")
    rng = random.Random(0)
    home.ingest(
        [{"follower": n, "followee": rng.randrange(1000)} for n in range(1000) for _ in range(4)]
        + [{"user": n, "gender": rng.choice("fm")} for n in range(1000)]
    )
    train = "train", "--recipe", "propagation"
    printed = home.run(*train, exit_code=1).stdout  # nothing serves
    assert "Did not promote demographics" in printed and "for the trivial guess, on 100 cases" in printed
    assert home.json("status")["models"] == {}
    forced, refused = (home.json(*train, *force)["demographics"] for force in (["--force"], []))
    assert (forced["promoted"], refused["promoted"]) == (True, False)
    assert home.get("user_demographics:demographics_version", "1") == [forced["version"]]
    assert home.json("models", "show", "demographics")["settings"]["user_embedding"] is False


def test_a_job_that_finds_no_free_cpu_fails_by_its_deadline_and_says_why(home, monkeypatch):
    monkeypatch.setenv("KINFLOW_TRAINING__DEADLINE_MINUTES", "0.05")
    (opened := Home(home.folder)).create()
    settings, others = load_settings(home.folder), placement_group([{"CPU": ray.cluster_resources()["CPU"]}])
    ray.get(others.ready())

    def work(job):
        return in_ray_task(lambda job: run_on_workers(job, print), job, opened, settings)

    try:
        with pytest.raises(KinflowError, match="needs 1 of Ray's CPUs, and other work leaves 0"):
            with_job(opened, settings, "test", work)
    finally:
        remove_placement_group(others)


def test_a_failed_training_leaves_the_old_model_and_is_noted(home, monkeypatch):
    shutil.copytree(FIXTURES / "format-1/home", home.folder)
    before = home.json("models")
    monkeypatch.setenv("KINFLOW_TRAINING__DEADLINE_MINUTES", "0.0001")
    with pytest.raises(KinflowError, match="deadline_minutes"):
        home.run("train", "demographics")
    assert home.json("models") == before and failed_jobs(Home(home.folder))["demographics"]
