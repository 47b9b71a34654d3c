import random
from functools import partial

import numpy as np
import pytest
from gensim.models import Word2Vec

from kinflow_training.hashtags.bag import word2vec_vectors
from kinflow_training.hashtags.evaluation import evaluate
from kinflow_training.hashtags.past_statistics import PastStatistics
from kinflow_training.hashtags.queries import hide_latest, hide_uses, recalls
from kinflow_training.hashtags.rankings import by_mean_vector
from kinflow_training.hashtags.reranking.past_posts import PastPosts
from kinflow_training.hashtags.reranking.spelling import shared_letters
from kinflow_training.hashtags.skip_gram import pair_vectors, random_vectors
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import TagVectors
from support.histories import random_history
from support.journals import journal_of, simulated
from support.naive import NaiveNetwork


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    return journal_of(tmp_path_factory.mktemp("tags"), simulated(users=500, events=8000, tags=400))


@pytest.mark.parametrize("seed", range(5))
def test_training_sees_the_statistics_that_the_store_serves(tmp_path, seed):
    events = random_history(random.Random(seed), 200, types=("post", "delete_post", "erase"))
    expected, sets = NaiveNetwork(events).counts(), TagSets.load(journal_of(tmp_path, events))
    statistics = PastStatistics(sets)
    assert sets.tags == sorted(expected["hashtag_stats:posts"])
    for tag, row, allowed in zip(
        sets.tags, statistics.related(sets.tags), statistics.posts_if_allowed(sets.tags), strict=True
    ):
        assert row == tuple(
            expected[f"hashtag_stats:{name}"].get(tag, []) for name in ("posts", "related", "related_posts")
        )
        assert allowed == row.posts * (expected["hashtag_stats:authors"][tag] >= 3)


@pytest.mark.parametrize("seed", range(5))
def test_votes_against_a_naive_count(journal, seed):
    sets, rng = TagSets.load(journal), np.random.default_rng(seed)
    posts = [set(sets.of(post).tolist()) for post in range(len(sets))]
    given = set(rng.permutation(list(rng.choice([post for post in posts if len(post) > 2])))[:2].tolist())
    rows, _, votes = PastPosts.of(sets.matrix).votes(np.array(list(given)))
    for tag in set(range(len(sets.tags))) - given:
        assert votes[rows[tag], 4] == sum(post >= given | {tag} for post in posts)
        assert votes[rows[tag], 5] == sum(post == given | {tag} for post in posts)


def test_shared_letters():
    np.testing.assert_allclose(
        shared_letters(["disneyland", "ab"], ["x", "mydisney"]), [[6 / 8, 6 / 10, 6 / 8], [0, 0, 0]]
    )


def test_no_query_is_answered_by_its_own_post(journal):
    sets, rng = TagSets.load(journal), np.random.default_rng(0)
    training, queries = hide_uses(sets, rng)
    assert len(queries) <= sets.matrix.nnz - training.matrix.nnz == pytest.approx(0.1 * sets.matrix.nnz, rel=0.15)
    training, later = hide_latest(sets, rng)
    assert len(later) <= len(sets) - len(training) == round(0.1 * len(sets))
    assert not any(hidden in given for given, hidden in queries + later)


def test_pair_vectors_recall_as_much_as_gensims_skip_gram(journal, monkeypatch):
    monkeypatch.setattr("gensim.models.Word2Vec", partial(Word2Vec, sg=1))  # the paper's own way to train pairs
    training, queries = hide_uses(TagSets.load(journal), np.random.default_rng(0))
    known = training.take_tags(np.flatnonzero(training.posts >= 3))
    theirs = word2vec_vectors(known, random_vectors(len(known.tags), 32, 0), 0)

    def recall(vectors):
        return recalls(
            lambda given: by_mean_vector(TagVectors(known.tags, known.keys, known.posts, vectors), given), queries
        )[-1]

    assert recall(pair_vectors(known, 32, 0)) >= recall(theirs) > 0.1


def test_evaluation_gives_table_6_under_both_splits(journal):
    tables = evaluate(journal, [8, 16], epochs=5, seed=0)
    assert np.float32(1e-30) * np.float32(1e-10) > 0  # training has not left subnormal floats switched off
    for table in tables:
        recall = {row[0]: row[1:] for row in table.rows}
        assert len(recall) == 7
        assert all(row == sorted(row) for row in recall.values())
        assert (
            min(recall["default"][-1], recall["co-occurrence"][-1], recall["hashtag pairs, 16"][-1])
            > recall["popularity"][-1]
        )
