"""`kinflow tags` on one home: first with no model, then with one. The pipeline is down for every query."""

import json
import time
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors

from kinflow.queries import Queries
from kinflow_streams.errors import KinflowError
from support.homes import ScratchHome
from support.journals import simulated


def posts(tags, authors, each=1, days_ago=0):
    ts = time.time() - days_ago * 86_400
    return [
        {"user": user, "post": f"{tags} {days_ago} {n}", "tags": tags, "ts": ts}
        for user in authors
        for n in range(each)
    ]


def names(home, *args):
    return [item["tag"] for item in home.json("tags", *args)]


@pytest.fixture(scope="module")
def untrained(tmp_path_factory, shared_ray):
    home = ScratchHome(tmp_path_factory.mktemp("untrained") / "home")
    events = (
        posts("sun beach", "abcd") + posts("sun sand", "abc") + posts("sun spam", "xy", 50) + posts("knitting", "kbc")
    )
    events += [post for days in range(30) for post in posts("steady", "abc", 3, days)] + posts("burst", "abcde", 3)
    home.ingest(events)
    return home


@pytest.fixture(scope="module")
def trained(tmp_path_factory, shared_ray):
    home = ScratchHome(tmp_path_factory.mktemp("trained") / "home")
    home.ingest(
        simulated(users=500, events=8000, tags=300)
        + posts(["travel", "new york", "$^$"], "abc")
        + posts("travel spam", "x", 40)
    )
    home.run("train", "hashtags", "--dimensions", 24)
    return home


def test_recommendations_before_any_training(untrained):
    assert names(untrained, "recommend", "#SUN", "--top", 3) == ["beach", "sand", "steady"]
    assert names(untrained, "recommend", "sun", "beach", "--top", 1) == ["sand"]
    assert (
        names(untrained, "recommend", "unheard-of", "--top", 2)
        == names(untrained, "recommend", "--top", 2)
        == ["steady", "sun"]
    )
    assert names(untrained, "recommend", "sun", "--prefix", "S") == ["sand", "steady"]
    assert names(untrained, "recommend", "--user", "k", "--top", 1) == ["knitting"]
    answers = untrained.run("tags", "recommend", "-", "--top", 1, "--json", stdin="sun\n\nbeach\n").stdout.splitlines()
    assert [json.loads(line)[0]["tag"] for line in answers] == ["beach", "steady", "sun"]
    with pytest.raises(KinflowError, match="kinflow train hashtags"):
        untrained.run("tags", "similar", "sun")


def test_trending_ranks_by_rise_and_needs_three_authors(untrained):
    trending = names(untrained, "trending")
    assert trending[:2] == ["sun", "burst"]  # "spam" rose more than "burst", but has two authors
    assert "spam" not in trending


def test_an_answer_that_rests_on_nothing_says_so(untrained):
    assert "No post has 'unheard-of', so" in untrained.run("tags", "recommend", "#Sun", "unheard-of").stderr
    assert not untrained.run("tags", "recommend", "#Sun").stderr
    (denied := untrained.folder / "deny.txt").write_text("\n".join(names(untrained, "trending", "--top", 1000)))
    answer = untrained.run("tags", "trending").stdout
    denied.unlink()
    assert "No tag is trending" in answer
    with pytest.raises(KinflowError, match="Did you mean hashtag_stats"):
        untrained.run("export", "hashtag_stat", "--count")


def test_the_deny_list_applies_without_a_restart(untrained):
    queries, deny_list = Queries(untrained.folder), untrained.folder / "deny.txt"
    assert queries.recommender.recommend(["sun"], 1)[0][0] == "beach"
    deny_list.write_text("\ufeff#Beach\r\nburst\r\n")
    try:
        assert queries.recommender.recommend(["sun"], 1)[0][0] == "sand"
        assert "burst" not in dict(queries.explorer.trending())
    finally:
        deny_list.unlink()


@pytest.mark.parametrize("method", ["default", "co-occurrence", "mean-vector"])
def test_recommendations_from_the_model(trained, method):
    answer = trained.json("tags", "recommend", "travel", "beach", "--top", 300, "--method", method)
    tags, scores = [item["tag"] for item in answer], [item["score"] for item in answer]
    assert {"wanderlust", "sunset", "mountains", "roadtrip"} & set(tags[:5])
    assert not {"travel", "beach", "spam"} & set(tags)
    assert (scores, len(tags)) == (sorted(scores, reverse=True), len(set(tags)))
    assert {tag[:3] for tag in names(trained, "recommend", "travel", "--prefix", "gui", "--method", method)} == {"gui"}
    assert len(names(trained, "recommend", "unheard-of", "--method", method)) == 10


def test_vector_operations_agree_with_gensim_on_the_export(trained):
    trained.run("tags", "export", "vectors.txt")
    keyed = KeyedVectors.load_word2vec_format("vectors.txt")
    np.testing.assert_allclose(keyed["new%20york"], trained.get("hashtag_embedding:vector", "new york")[0], atol=1e-6)
    assert trained.json("tags", "similarity", "#Dog", "cat")["similarity"] == pytest.approx(
        keyed.similarity("dog", "cat"), abs=1e-5
    )
    assert names(trained, "similar", "dog", "--top", 3) == [tag for tag, _ in keyed.most_similar("dog", topn=3)]
    assert names(trained, "analogy", "dog", "pets", "music")[0] == keyed.most_similar(["dog", "music"], ["pets"])[0][0]
    assert "spam" not in names(trained, "similar", "travel", "--top", 1000)
    near, far = (
        trained.json("tags", "distance", "dog cat unheard-of", other)["distance"] for other in ("puppy", "jazz")
    )
    assert near == pytest.approx(keyed.wmdistance(["dog", "cat"], ["puppy"]), abs=1e-5)
    assert near < far
    with pytest.raises(KinflowError, match="'unheard-of' has no vector"):
        trained.run("tags", "similarity", "dog", "unheard-of")


def test_clusters_follow_the_topics(trained):
    groups = trained.json("tags", "cluster", "dog", "jazz", "cat", "guitar", "$^$", "--groups", 3)
    assert sorted(map(sorted, groups)) == [["$^$"], ["cat", "dog"], ["guitar", "jazz"]]
    assert Path("dendrogram.png").read_bytes().startswith(b"\x89PNG")


def test_a_new_tag_is_suggested_at_once_and_a_retrain_stays_aligned(trained, monkeypatch):
    queries, before = Queries(trained.folder), np.array(trained.get("hashtag_embedding:vector", "dog", "jazz"))
    assert queries.recommender.recommend(["dog"])
    trained.ingest(posts("dog dogshow2027", "abcde", 8))
    assert "dogshow2027" in dict(queries.recommender.recommend(["dog"]))
    assert queries.recommender.recommend(["dogshow2027"])[0][0] == "dog"

    monkeypatch.setenv("KINFLOW_TRAINING__WORKERS", "2")
    version = trained.json("train", "hashtags", "--recipe", "pairs", "--dimensions", 24, "--force")["hashtags"][
        "version"
    ]
    after = np.array(trained.get("hashtag_embedding:vector", "dog", "jazz"))
    assert trained.get("hashtag_embedding:embedding_version", "dogshow2027") == [version]
    assert ((before * after).sum(axis=1) / np.linalg.norm(before, axis=1) / np.linalg.norm(after, axis=1)).min() > 0.8
    assert queries.explorer.similarity("dog", "dogshow2027") > queries.explorer.similarity("jazz", "dogshow2027")
