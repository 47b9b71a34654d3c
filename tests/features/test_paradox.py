from statistics import mean, median

import networkx as nx
import polars as pl
import pytest

from kinflow_features.paradox.comparison import compare
from kinflow_features.paradox.summary import summarise
from kinflow_features.snapshot import Snapshot
from support.homes import shared_file
from support.journals import journal_of


def test_a_small_graph_worked_out_by_hand(home):
    """a, b and c follow the hub; it follows a; b follows c. Followers: hub 3, a 1, c 1, b 0."""
    follows = [{"follower": a, "followee": b} for a, b in ["ah", "bh", "ch", "ha", "bc"]]
    posts = [{"user": "h", "tags": "x y"}, {"user": "h", "tags": "x"}, {"user": "a", "tags": "x"}]
    home.ingest(follows + posts)
    report = home.json("paradox")
    found = {(f["measure"], f["side"], f["statistic"]): (f["users"], f["share"]) for f in report["paradox"]}
    assert found["followers", "followees", "mean"] == (4, 3 / 4)
    assert found["followers", "followers", "median"] == (3, 1 / 3)
    assert found["hashtags_per_post", "followees", "mean"] == (2, 1 / 2)
    assert found["likes_given", "followees", "mean"] == (4, 0)
    assert report["network"] == pytest.approx(
        {
            "users": 4,
            "links": 5,
            "mean_degree": 1.25,
            "assortativity": -5 / 7,
            "clustering": 7 / 12,
            "path_length": 4 / 3,
        }
    )
    assert home.get("user_paradox:followers_mean_of_followers", "h", "b") == [pytest.approx(2 / 3), None]
    assert home.get("user_paradox:followers_median_of_followers", "h") == [1]
    assert home.get("user_paradox:unique_hashtags_per_post_mean_of_followees", "b") == [1]
    home.ingest([{"type": "erase", "user": "b"}])
    assert home.get("user_paradox:followers_mean_of_followees", "b") == [None]


def test_against_networkx_on_pokec(tmp_path):
    follows = pl.read_csv(shared_file("data/pokec/follows.csv.gz")).filter(pl.col("follower") != pl.col("followee"))
    snapshot, graph = Snapshot.load(journal_of(tmp_path, follows.to_dicts())), nx.DiGraph(follows.rows())
    found = {(f.measure, f.side, f.statistic): f.share for f in compare(snapshot)[0]}
    for measure, own in (("followers", dict(graph.in_degree)), ("followees", dict(graph.out_degree))):
        for side, others in (("followers", graph.pred), ("followees", graph.succ)):
            for statistic in (mean, median):
                below = [
                    own[user] < statistic(own[other] for other in theirs) for user, theirs in others.items() if theirs
                ]
                assert found[measure, side, statistic.__name__] == pytest.approx(sum(below) / len(below))

    summary, undirected = summarise(snapshot.graph), nx.Graph(follows.rows())
    assert (summary.users, summary.links) == (len(graph), graph.size())
    assert summary.assortativity == pytest.approx(nx.degree_assortativity_coefficient(undirected))
    assert summary.clustering == pytest.approx(nx.average_clustering(undirected), abs=0.01)
    lengths = [nx.single_source_shortest_path_length(undirected, user).values() for user in list(undirected)[::3000]]
    assert summary.path_length == pytest.approx(
        sum(map(sum, lengths)) / sum(len(each) - 1 for each in lengths), rel=0.06
    )
