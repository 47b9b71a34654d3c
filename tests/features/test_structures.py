import logging
import os
import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinflow_features.sharding.routing import named
from kinflow_features.state.top_related import TopRelated
from kinflow_features.structures.names import Named, Names
from kinflow_features.structures.row_queue import RowQueue
from kinflow_features.structures.sparse_rows import SparseRows
from kinflow_features.structures.table import MappedTable, Table
from kinflow_streams import key_index
from kinflow_streams.errors import KinflowError
from kinflow_streams.key_index import KeyIndex

seeds = st.integers(0, 2**32)


@given(seeds, st.booleans())
def test_sparse_rows_against_a_dense_matrix(seed, two_bits):
    rng, matrix, dense = np.random.default_rng(seed), SparseRows(two_bits), np.zeros((20, 300), int)
    for _ in range(10):
        rows, columns = (rng.random((2, rng.integers(600))) ** 3 * np.array([dense.shape]).T).astype(int)
        amounts, before = rng.choice([-1, 1], len(rows)), []
        for n, cell in enumerate(zip(rows, columns, strict=True)):
            amounts[n] *= 1 if 0 <= dense[cell] + amounts[n] <= (3 if two_bits else 1000) else -1
            before.append(dense[cell])
            dense[cell] += amounts[n]
        assert matrix.add(rows, columns, amounts)[0].tolist() == before
        found = set(zip(*matrix.items(np.arange(20)), strict=True))
        assert found == set(zip(*dense.nonzero(), dense[dense.nonzero()], strict=True))


@given(seeds)
def test_top_related_against_sorting_as_counts_rise_and_fall(seed):
    rng, names, pairs, dense = np.random.default_rng(seed), Names(), SparseRows(), np.zeros((3, 10), int)
    names.add(named(pl.Series(list("abcdefghij")), 0))
    related = TopRelated(names, pairs, 4)
    for _ in range(60):
        for _ in range(rng.integers(1, 4)):
            tag, other = (rng.integers(size, size=1, dtype=np.int32) for size in dense.shape)
            amount = -1 if dense[tag, other] and rng.random() < 0.55 else 1
            dense[tag, other] += amount
            related.update(tag, other, *pairs.add(tag, other, amount))
        for counts, (others, found) in zip(dense, related.get(np.arange(3)), strict=True):
            best = np.argsort(-counts, kind="stable")[:4]
            assert found.tolist() == counts[best].tolist()
            assert others[found > 0].tolist() == best[found > 0].tolist()


def test_an_index_refuses_more_rows_than_it_can_number(monkeypatch):
    monkeypatch.setattr(key_index, "_MOST_ROWS", 3)
    (index := KeyIndex()).add(np.arange(3))
    with pytest.raises(KinflowError, match="raise `shards`"):
        index.add(np.array([7]))
    assert len(index) == 3


def test_churn_does_not_grow_the_pool():
    matrix = SparseRows()
    for column in range(2000):
        matrix.add(np.array([0, 0]), np.array([column, column]), np.array([1, -1]))
    assert len(matrix._cells) == 64


@given(st.lists(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(0, 50).map(lambda n: n << 40), max_size=60)))
def test_key_index_against_a_dict(batches):
    index, rows = KeyIndex(), {}
    for batch in batches:
        keys = np.array(batch, np.int64)
        assert index.find(keys).tolist() == [rows.get(key, -1) for key in batch]
        assert index.add(keys).tolist() == [rows.setdefault(key, len(rows)) for key in batch]


def test_a_queued_row_keeps_its_place():
    queue = RowQueue()
    queue.add(np.array([5, 2, 5, 9]))
    assert queue.take(1).tolist() == [5]
    queue.add(np.array([5, 2, 1]))
    assert (len(queue), queue.take().tolist()) == (4, [2, 9, 5, 1])


def test_two_ids_with_one_key_are_reported(caplog):
    names, ids = Names(), named(pl.Series(["one", "one", "two"]), 1)
    names.add(ids)
    assert not caplog.records
    with caplog.at_level(logging.ERROR):
        names.add(Named(ids.keys[[0, 0, 0]], ids.texts))
    assert "'one' and 'two'" in caplog.text


def test_an_id_has_one_shard_in_every_process():
    script = (
        "import polars as pl; from kinflow_features.sharding.routing import named, shard_of;"
        "print(shard_of(named(pl.Series(list(map(str, range(30)))), 7).keys, 5))"
    )
    runs = (os.environ | {"PYTHONHASHSEED": seed} for seed in "12")
    (shards,) = {subprocess.check_output([sys.executable, "-c", script], env=env, text=True) for env in runs}
    assert set("01234") <= set(shards)


def test_a_mapped_table_gives_what_was_saved_and_travels_as_a_path(tmp_path):
    keys, values = np.arange(1000) * 7919, np.random.default_rng(0).random((1000, 5), np.float32)
    Table.of(keys, values).save(tmp_path / "table")
    sent = pickle.dumps(MappedTable(tmp_path / "table"))
    assert len(sent) < 1000
    np.testing.assert_equal(pickle.loads(sent).get(np.array([7919, 1])), [values[1], np.zeros(5)])
