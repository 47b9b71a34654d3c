"""A sparse matrix of counts or bits that changes in place: the follow graph, tag pairs, and each user's tags."""

import numpy as np

from kinflow_streams.arrays import AHEAD, Array, Ints, Rows, inlined, kernel, prefetch, with_room

# The columns of `_blocks`. A cell that has gone back to zero stays taken until its block is rebuilt.
_START, _CAPACITY, _TAKEN, _SIZE = range(4)
_LEAST_CAPACITY = 4  # starts are counted in these, so that 32 bits reach 8 billion cells


class SparseRows:
    """Each row is a small hash table in one shared pool, so a cell is found at once and a row is read in one sweep.

    A cell is one word: its column plus one, and below that its value. With `two_bits`, the word is half as long, values
    are at most 3, and there are at most 2**30 - 1 columns.
    """

    def __init__(self, two_bits: bool = False) -> None:
        self._blocks = np.zeros((0, 4), np.int32)
        self._cells = np.zeros(64, np.uint32 if two_bits else np.int64)
        self._shift = 2 if two_bits else 32
        # Slot 0 is the end of the pool in use; slot n heads the list of free blocks of capacity 2**n.
        self._pool = np.zeros(40, np.int64)
        self._pool[0] = 1

    def reserve(self, rows: int) -> None:
        """Reading these rows then changes nothing, so threads may do it at once."""
        self._blocks = with_room(self._blocks, rows)

    def add(self, rows: Ints, columns: Ints, amounts: Ints | int) -> tuple[Rows, Rows]:
        """Add to cells, in order; none may fall below zero. Returns their values before and after each step."""
        return self._change(rows, columns, amounts, False)

    def switch(self, rows: Ints, columns: Ints, bits: Ints | int) -> tuple[Rows, Rows]:
        """Like `add`, but set `bits`, or clear `-bits` where that is negative."""
        return self._change(rows, columns, bits, True)

    def sizes(self, rows: Ints) -> Array:
        """The number of cells that are not zero."""
        self._reserve(rows)
        return np.asarray(self._blocks[rows, _SIZE], np.int64)

    def items(self, rows: Ints) -> tuple[Rows, Rows, Rows]:
        """The row, column and value of each cell of these rows that is not zero."""
        rows = rows.astype(np.int32, copy=False)
        places, columns, values = self.sweep(rows)
        return rows[places], columns, values

    def sweep(self, rows: Rows, bits: int = 2**31 - 1) -> tuple[Rows, Rows, Rows]:
        """Like `items`, for the cells that have one of these bits, and with each row as its place in `rows`."""
        self._reserve(rows)
        return _sweep(self._blocks, self._cells, self._shift, rows, bits & (2**self._shift - 1))

    def _reserve(self, rows: Ints) -> None:
        self.reserve(int(rows.max(initial=0)) + 1)

    def _change(self, rows: Ints, columns: Ints, operands: Ints | int, as_bits: bool) -> tuple[Rows, Rows]:
        self._reserve(rows)
        changes = np.empty((5, len(rows)), np.int32)
        changes[0], changes[1], changes[2] = rows, columns, operands
        done = 0
        while (done := _change(self._blocks, self._cells, self._shift, self._pool, changes, as_bits, done)) < len(rows):
            self._cells = with_room(self._cells, len(self._cells) + 1)
        return changes[3], changes[4]


@inlined
def _first_slot(capacity: int, column: int) -> int:
    return (column * 0x2545F4914F6CDD1D >> 32) & (capacity - 1)


@inlined
def _locate(cells: Array, shift: int, start: int, capacity: int, column: int) -> int:
    """The column's cell, or the free one where it belongs."""
    slot = _first_slot(capacity, column)
    while cells[start + slot] != 0 and cells[start + slot] >> shift != column + 1:
        slot = (slot + 1) & (capacity - 1)
    return start + slot


@kernel
def _rebuild(blocks: Array, cells: Array, shift: int, pool: Array, row: int) -> bool:
    """Move a row to a block at most half full. False if the pool has no room."""
    order = 2
    while 1 << order < 2 * blocks[row, _SIZE]:
        order += 1
    capacity, start = 1 << order, pool[order] * _LEAST_CAPACITY
    if start:
        pool[order] = cells[start]
        cells[start : start + capacity] = 0
    elif pool[0] * _LEAST_CAPACITY + capacity <= len(cells):
        start = pool[0] * _LEAST_CAPACITY
        pool[0] += capacity // _LEAST_CAPACITY
    else:
        return False
    old_start, old_capacity = blocks[row, _START] * _LEAST_CAPACITY, blocks[row, _CAPACITY]
    for old in range(old_start, old_start + old_capacity):
        if cells[old] & ((1 << shift) - 1):
            cells[_locate(cells, shift, start, capacity, (cells[old] >> shift) - 1)] = cells[old]
    if old_capacity:
        old_order = round(np.log2(old_capacity))
        cells[old_start], pool[old_order] = pool[old_order], blocks[row, _START]
    blocks[row, _START], blocks[row, _CAPACITY] = start // _LEAST_CAPACITY, capacity
    blocks[row, _TAKEN] = blocks[row, _SIZE]
    return True


@kernel
def _change(blocks: Array, cells: Array, shift: int, pool: Array, changes: Array, as_bits: bool, done: int) -> int:
    """Stops early, at the index it returns, when the pool must grow."""
    for i in range(done, changes.shape[1]):
        if i + 2 * AHEAD < changes.shape[1]:
            prefetch(blocks, changes[0, i + 2 * AHEAD])
            soon = changes[0, i + AHEAD]
            slot = _first_slot(blocks[soon, _CAPACITY], changes[1, i + AHEAD])
            prefetch(cells, blocks[soon, _START] * _LEAST_CAPACITY + slot)
        row, column, operand = changes[0, i], changes[1, i], changes[2, i]
        is_full = 8 * blocks[row, _TAKEN] >= 7 * blocks[row, _CAPACITY]
        if is_full and not _rebuild(blocks, cells, shift, pool, row):
            return i
        cell = _locate(cells, shift, blocks[row, _START] * _LEAST_CAPACITY, blocks[row, _CAPACITY], column)
        before = cells[cell] & ((1 << shift) - 1)
        after = before + operand
        if as_bits:
            after = before | operand if operand > 0 else before & ~(-operand)
        if after or before:
            blocks[row, _TAKEN] += cells[cell] == 0
            cells[cell] = (column + 1) << shift | after
        blocks[row, _SIZE] += int(after != 0) - int(before != 0)
        changes[3, i], changes[4, i] = before, after
    return int(changes.shape[1])


@kernel
def _sweep(blocks: Array, cells: Array, shift: int, rows: Rows, bits: int) -> tuple[Rows, Rows, Rows]:
    room = 1
    for row in rows:
        room += blocks[row, _SIZE]
    places, columns, values = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int32)
    count = 0
    for i, row in enumerate(rows):
        soon = rows[min(i + AHEAD // 2, len(rows) - 1)]
        for cell in range(0, min(blocks[soon, _CAPACITY], 64) + 1, 8):
            prefetch(cells, blocks[soon, _START] * _LEAST_CAPACITY + cell)
        start = blocks[row, _START] * _LEAST_CAPACITY
        for cell in range(start, start + blocks[row, _CAPACITY]):  # with no branch, since it could not be predicted
            places[count], columns[count], values[count] = i, (cells[cell] >> shift) - 1, cells[cell] & bits
            count += (cells[cell] & bits) != 0
    return places[:count], columns[:count], values[:count]
