"""A sparse integer matrix that changes in place: the follow graph, tag pairs, and every one-to-many index."""

import numpy as np

from kinflow_streams.arrays import AHEAD, Array, Ints, Rows, inlined, kernel, prefetch, with_room

# The columns of `blocks`. A cell that has gone back to zero stays taken until its block is rebuilt.
START, CAPACITY, TAKEN, SIZE = range(4)


class SparseRows:
    """Each row is a small hash table in one shared pool, so a cell is found at once and a row is read in one sweep.

    A row's cells are `cells[start : start + capacity]`, each `(column + 1, value)`. Skip those whose value is zero.
    """

    def __init__(self) -> None:
        self.blocks = np.zeros((0, 4), np.int64)
        self.cells = np.zeros((64, 2), np.int32)
        # Slot 0 is the end of the pool in use; slot n heads the list of free blocks of capacity 2**n.
        self._pool = np.zeros(40, np.int64)
        self._pool[0] = 1

    def reserve(self, rows: int) -> None:
        self.blocks = with_room(self.blocks, rows)

    def add(self, rows: Ints, columns: Ints, amounts: Ints | int) -> tuple[Rows, Rows]:
        """Add to cells, in order. Returns their values before and after each step."""
        return self._change(rows, columns, amounts, False)

    def switch(self, rows: Ints, columns: Ints, bits: Ints | int) -> tuple[Rows, Rows]:
        """Like `add`, but set `bits`, or clear `-bits` where that is negative."""
        return self._change(rows, columns, bits, True)

    def sizes(self, rows: Ints) -> Array:
        """The number of cells that are not zero."""
        self.reserve(int(rows.max(initial=0)) + 1)
        return np.asarray(self.blocks[rows, SIZE])

    def items(self, rows: Ints) -> tuple[Rows, Rows, Rows]:
        """The row, column and value of each cell of these rows that is not zero."""
        count = int(self.sizes(rows).sum())
        found = _items(self.blocks, self.cells, rows.astype(np.int32, copy=False), count)
        return found[0, :count], found[1, :count], found[2, :count]

    def _change(self, rows: Ints, columns: Ints, operands: Ints | int, as_bits: bool) -> tuple[Rows, Rows]:
        self.reserve(int(rows.max(initial=0)) + 1)
        changes = np.empty((5, len(rows)), np.int32)
        changes[0], changes[1], changes[2] = rows, columns, operands
        done = 0
        while (done := _change(self.blocks, self.cells, self._pool, changes, as_bits, done)) < len(rows):
            self.cells = with_room(self.cells, len(self.cells) + 1)
        return changes[3], changes[4]


@inlined
def _first_slot(capacity: int, column: int) -> int:
    return (column * 0x2545F4914F6CDD1D >> 32) & (capacity - 1)


@inlined
def _locate(cells: Array, start: int, capacity: int, column: int) -> int:
    """The column's cell, or the free one where it belongs."""
    slot = _first_slot(capacity, column)
    while cells[start + slot, 0] != 0 and cells[start + slot, 0] != column + 1:
        slot = (slot + 1) & (capacity - 1)
    return start + slot


@kernel
def _rebuild(blocks: Array, cells: Array, pool: Array, row: int) -> bool:
    """Move a row to a block at most half full. False if the pool has no room."""
    order = 2
    while 1 << order < 2 * (blocks[row, SIZE] + 1):
        order += 1
    capacity, start = 1 << order, pool[order]
    if start:
        pool[order] = np.int64(cells[start, 0]) << 31 | cells[start, 1]
        cells[start : start + capacity] = 0
    elif pool[0] + capacity <= len(cells):
        start = pool[0]
        pool[0] += capacity
    else:
        return False
    old_start, old_capacity = blocks[row, START], blocks[row, CAPACITY]
    for old in range(old_start, old_start + old_capacity):
        if cells[old, 1]:
            new = _locate(cells, start, capacity, cells[old, 0] - 1)
            cells[new, 0], cells[new, 1] = cells[old, 0], cells[old, 1]
    if old_capacity:
        old_order = round(np.log2(old_capacity))
        cells[old_start, 0], cells[old_start, 1] = pool[old_order] >> 31, pool[old_order] & 0x7FFFFFFF
        pool[old_order] = old_start
    blocks[row, START], blocks[row, CAPACITY], blocks[row, TAKEN] = start, capacity, blocks[row, SIZE]
    return True


@kernel
def _change(blocks: Array, cells: Array, pool: Array, changes: Array, as_bits: bool, done: int) -> int:
    """Stops early, at the index it returns, when the pool must grow."""
    for i in range(done, changes.shape[1]):
        if i + 2 * AHEAD < changes.shape[1]:
            prefetch(blocks, changes[0, i + 2 * AHEAD])
            soon = changes[0, i + AHEAD]
            prefetch(cells, blocks[soon, START] + _first_slot(blocks[soon, CAPACITY], changes[1, i + AHEAD]))
        row, column, operand = changes[0, i], changes[1, i], changes[2, i]
        is_full = 4 * blocks[row, TAKEN] >= 3 * blocks[row, CAPACITY]
        if is_full and not _rebuild(blocks, cells, pool, row):
            return i
        cell = _locate(cells, blocks[row, START], blocks[row, CAPACITY], column)
        before = cells[cell, 1]
        after = before + operand
        if as_bits:
            after = before | operand if operand > 0 else before & ~(-operand)
        if after and not cells[cell, 0]:
            cells[cell, 0] = column + 1
            blocks[row, TAKEN] += 1
        cells[cell, 1] = after
        blocks[row, SIZE] += int(after != 0) - int(before != 0)
        changes[3, i], changes[4, i] = before, after
    return int(changes.shape[1])


@inlined
def prefetch_rows(blocks: Array, cells: Array, rows: Rows, i: int) -> None:
    """For a loop that sweeps each of these rows."""
    if i + AHEAD < len(rows):
        prefetch(blocks, rows[i + AHEAD])
        soon = rows[i + AHEAD // 2]
        for cell in range(0, min(blocks[soon, CAPACITY], 64) + 1, 8):
            prefetch(cells, blocks[soon, START] + cell)


@kernel
def _items(blocks: Array, cells: Array, rows: Rows, count: int) -> Rows:
    found = np.empty((3, count + 1), np.int32)
    n = 0
    for i, row in enumerate(rows):
        prefetch_rows(blocks, cells, rows, i)
        for cell in range(blocks[row, START], blocks[row, START] + blocks[row, CAPACITY]):
            found[0, n], found[1, n], found[2, n] = row, cells[cell, 0] - 1, cells[cell, 1]
            n += cells[cell, 1] != 0
    return found
