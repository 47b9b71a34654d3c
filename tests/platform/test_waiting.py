"""What `kinflow run` does at its start about a part that is away, or that refuses to start."""

import threading
from unittest import mock

import pytest
from websockets.sync.server import serve

from kinflow.cli.live_sources import reachable_jetstream
from kinflow.home import Home
from kinflow.pipeline import owner, pipeline
from kinflow.pipeline.plan import Plan
from kinflow.reached import reached_store
from kinflow.settings import Settings
from kinflow_features.sharding.actors import RayActors
from kinflow_features.stores.reader import StoreUnavailableError
from kinflow_streams.errors import JetstreamUnavailableError, KinflowError
from support.servers import free_port


@pytest.fixture
def home(tmp_path):
    (home := Home(tmp_path / "home")).create()
    return home


def test_waiting_for_the_store_checks_the_journal_once_and_warns_once(home, monkeypatch):
    plan = Plan(home, Settings(redis=f"redis://127.0.0.1:{free_port()}"), is_endless=True)
    reached_store(plan).note()
    monkeypatch.setattr(pipeline, "recover", recover := mock.Mock(wraps=pipeline.recover))
    monkeypatch.setattr(owner, "log", log := mock.Mock())
    waiting = owner.Owner(plan)
    for _ in range(3):
        waiting.step()
    assert (waiting.is_store_away, recover.call_count, log.warning.call_count) == (True, 1, 1)


def test_an_actor_that_refuses_to_start_is_not_taken_for_dead(shared_ray, home, monkeypatch):
    refusals = [StoreUnavailableError("It is away."), KinflowError("That cannot be. Do this.")]

    def refuse(error):
        raise error

    def load(*_):
        actors = RayActors()
        actors.get([actors.call(actors.start(refuse, refusals.pop(0)), "anything")])

    monkeypatch.setattr(owner, "Pipeline", mock.Mock(side_effect=load))
    starting = owner.Owner(Plan(home, Settings(), is_endless=True))
    starting.step()
    assert starting.is_store_away
    with pytest.raises(KinflowError, match=r"^That cannot be\. Do this\.$"):
        starting.step()


def test_a_jetstream_that_has_answered_before_is_waited_for(home):
    def reach(address, is_endless=True):
        return reachable_jetstream(home, address, None, False, is_endless)

    with serve(lambda connection: list(connection), "127.0.0.1", port := free_port()) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        reach(address := f"ws://127.0.0.1:{port}")
    assert reach(address).outlasts_outages
    for arguments in [(address, False), (f"{address}/another",), (f"ws://s3cret@127.0.0.1:{port}",)]:
        with pytest.raises(JetstreamUnavailableError) as error:
            reach(*arguments)
        assert "s3cret" not in str(error.value)
