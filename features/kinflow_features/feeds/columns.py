"""Arrow columns from NumPy arrays."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from kinflow_features.serving.views import TEXT
from kinflow_streams.arrays import Array, Floats, Ints, Mask, offsets_of

Columns = dict[str, pa.Array | Array]


def scalars(values: Array, known: Mask) -> pa.Array:
    return pa.array(values, mask=~known)


def lists(values: pa.Array | Array, lengths: Ints) -> pa.Array:
    return pa.LargeListArray.from_arrays(offsets_of(lengths), values)


def vectors(matrix: Floats, known: Mask) -> pa.Array:
    values = matrix[known].astype(np.float32).ravel()
    return pa.LargeListArray.from_arrays(offsets_of(known * matrix.shape[1]), values, mask=pa.array(~known))


def words(vocabulary: Sequence[str | None], choices: Array) -> pa.Array:
    return pa.array(vocabulary, TEXT).take(choices.astype(np.int32))
