from unittest import mock

from kinflow_features.serving.views import VIEWS
from support.homes import ScratchHome


def test_an_id_without_features_is_named(tmp_path, monkeypatch):
    queries, home = mock.Mock(), ScratchHome(tmp_path)
    queries().lookup.columns = lambda view, ids: {"followers": [{"ann": 0}.get(id) for id in ids]}
    monkeypatch.setattr("kinflow.queries.Queries", queries)
    monkeypatch.setattr("kinflow_features.serving.home_views.views_of", lambda _: {"graph": VIEWS["user_graph"]})
    alone, mixed = home.run("get", "user", "nobody"), home.run("get", "user", "ann", "nobody")
    assert (alone.stdout, alone.stderr) == ("", "Nothing is served for 'nobody'. Spell it as your events do.\n")
    assert "user_graph:followers" in mixed.stdout and mixed.stderr == alone.stderr
    assert not home.run("get", "user", "ann").stderr + home.run("get", "user", "nobody", "--json").stderr
