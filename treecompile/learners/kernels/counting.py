"""Count a node's rows into a table of slot by class, and list the slots that hold any."""

import numpy as np

from treecompile.learners.kernels.records import Array, Coded, Work
from treecompile.learners.kernels.runtime import kernel

BLOCK = 128
# A 32-bit power of two, times this de Bruijn number, has its own pattern in the top five bits.
_DE_BRUIJN = 0x077CB531
_BIT_OF_PATTERN = np.argsort([((_DE_BRUIJN << bit) & 0xFFFFFFFF) >> 27 for bit in range(32)])


@kernel
def count(coded: Coded, rows: Array, weights: Array, table: Array, labels: Array) -> None:
    codes, starts = coded.codes, coded.starts
    columns = len(starts) - 1
    for block in range(0, len(rows), BLOCK):
        size = min(BLOCK, len(rows) - block)
        # Reading a block's labels first fetches its rows from memory side by side instead of in turn.
        for i in range(size):
            labels[i] = codes[rows[block + i], columns]
        for i in range(size):
            row, label, weight = rows[block + i], np.uint64(labels[i]), np.float64(weights[block + i])
            for column in range(columns):
                table[np.uint64(starts[column] + codes[row, column]), label] += weight


@kernel
def fetch(coded: Coded, column: int, rows: Array, cells: Array) -> None:
    """Copy each row's class (high half) and code (low half), so that later steps need not seek the row."""
    codes, last = coded.codes, len(coded.starts) - 1
    for i in range(len(rows)):
        cells[i] = np.uint32(codes[rows[i], last]) << 16 | codes[rows[i], np.uint64(column)]


@kernel
def subtract(table: Array, part: Array) -> None:
    for slot in range(table.shape[0]):
        for label in range(table.shape[1]):
            table[slot, label] -= part[slot, label]


@kernel
def list_slots(coded: Coded, rows: Array, table: Array, work: Work) -> None:
    """Fill `work.slots` and `work.firsts`, by looking at every slot or at every row, whichever is less."""
    codes, starts, slots, marks = coded.codes, coded.starts, work.slots, work.marks
    columns = len(starts) - 1
    found = 0
    if 2 * len(rows) * columns > table.size:
        for slot in range(len(table)):
            weight = 0.0
            for label in range(table.shape[1]):
                weight += table[slot, label]
            slots[found] = slot
            found += weight > 0
    else:
        for row in rows:
            for column in range(columns):
                slot = starts[column] + codes[row, column]
                marks[np.uint64(slot >> 5)] |= 1 << (slot & 31)
        for index in range(len(marks)):
            word, marks[index] = marks[index], 0
            while word:
                slots[found] = 32 * index + _BIT_OF_PATTERN[((word & -word) * _DE_BRUIJN & 0xFFFFFFFF) >> 27]
                found += 1
                word &= word - 1
    position = 0
    for column in range(columns + 1):
        while position < found and slots[position] < starts[column]:
            position += 1
        work.firsts[column] = position


@kernel
def clear(table: Array, slots: Array, labels: Array) -> None:
    for slot in slots:
        for label in labels:
            table[slot, label] = 0.0
