"""Columns that the built-in labels and the owner's have in common."""

import numpy as np
import polars as pl

from kinflow_streams.arrays import Floats, Mask

SETTLED_ERROR = 0.002


def is_close_call(shares: Floats) -> Mask:
    """Whether a score's error could change which class leads.

    >>> is_close_call(np.array([[0.5, 0.499], [0.6, 0.4]])).tolist()
    [True, False]
    """
    ranked = np.sort(shares, axis=1)
    return ranked[:, -1] - ranked[:, -2] < SETTLED_ERROR


def sources(is_declared: Mask) -> pl.Series:
    return pl.Series(np.where(is_declared, "declared", "inferred"))


def as_lists(rows: Floats) -> pl.Series:
    return pl.Series(rows).arr.to_list() if rows.size else pl.Series(dtype=pl.List(pl.Float32))
