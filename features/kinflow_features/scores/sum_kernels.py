"""The loops of the neighbour-sum operator. `passed` and `sums` are indexed by user, step and value."""

import numpy as np

from kinflow_streams.arrays import AHEAD, Array, Floats, Rows, inlined, kernel, prefetch

# Fixed point makes sums independent of order and free of drift. 64 bits hold 4 billion values of the largest size.
ONE = 2**20


@inlined
def _by_user_and_step(state: Array) -> Array:
    return state.reshape(state.shape[0] * state.shape[1], state.shape[2])


@kernel
def last_passed(passed: Array, step: int, rows: Rows, ends: Rows, signs: Array) -> tuple[Rows, Array]:
    """The ends of those links whose users have passed anything, and what each link adds or takes back."""
    flat, steps = _by_user_and_step(passed), passed.shape[1]
    reached, amounts, count = np.empty(len(rows), np.int32), np.empty((len(rows), flat.shape[1]), np.int64), 0
    for i, row in enumerate(rows):
        prefetch(flat, rows[min(i + AHEAD, len(rows) - 1)] * steps + step)
        bits = 0
        for j in range(flat.shape[1]):
            amounts[count, j] = signs[i] * flat[row * steps + step, j]
            bits |= flat[row * steps + step, j]
        reached[count] = ends[i]
        count += bits != 0
    return reached[:count], amounts[:count]


@kernel
def pass_on(passed: Array, step: int, rows: Rows, values: Array, tolerance: int) -> tuple[Rows, Array, Array]:
    """The rows whose values have moved by more than the tolerance, by how much, and every row's largest move."""
    flat, steps = _by_user_and_step(passed), passed.shape[1]
    moved, changes = np.empty(len(rows), np.int32), np.empty((len(rows), flat.shape[1]), np.int64)
    largest, count = np.empty(len(rows), np.int64), 0
    for i, row in enumerate(rows):
        prefetch(flat, rows[min(i + AHEAD, len(rows) - 1)] * steps + step)
        move = 0
        for j in range(flat.shape[1]):
            changes[count, j] = np.int64(np.rint(values[i, j] * ONE)) - flat[row * steps + step, j]
            move = max(move, abs(changes[count, j]))
        largest[i] = move
        if move > tolerance:
            for j in range(flat.shape[1]):
                flat[row * steps + step, j] += changes[count, j]
            moved[count] = row
            count += 1
    return moved[:count], changes[:count], largest


@kernel
def add(sums: Array, step: int, rows: Rows, senders: Rows, amounts: Array) -> None:
    """Each row gets its sender's amounts."""
    flat, steps = _by_user_and_step(sums), sums.shape[1]
    for i, row in enumerate(rows):
        prefetch(flat, rows[min(i + 2 * AHEAD, len(rows) - 1)] * steps + step)
        at, sender = row * steps + step, senders[i]
        for j in range(flat.shape[1]):
            flat[at, j] += amounts[sender, j]


@kernel
def gather(sums: Array, rows: Rows, steps: int) -> Floats:
    width = steps * sums.shape[2]
    flat, gathered = sums.reshape(len(sums), sums.shape[1] * sums.shape[2]), np.empty((len(rows), width))
    for i in range(len(rows) * (steps > 0)):
        prefetch(flat, rows[min(i + AHEAD, len(rows) - 1)])
        for j in range(width):
            gathered[i, j] = flat[rows[i], j] * (1 / ONE)
    return gathered.reshape(len(rows), steps, sums.shape[2])
