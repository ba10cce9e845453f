"""Count rows into a table of slot by class, and measure the impurity of counts.

Impurity is always times the weight of the rows, so that branches simply add up.
"""

import math

import numpy as np

from treecompile.learners.kernels import Array, CodedTable, Work
from treecompile.learners.kernels.runtime import allocating_kernel, fill, kernel, prefetch
from treecompile.learners.kernels.statistics import Frame, upper_part

# So many columns' codes fill a line of the processor's cache, and their counts stay in it.
_COLUMNS_AT_ONCE = 32
_ROWS_AHEAD = 12  # a row takes as long to come from memory as so many take to count
# A 32-bit power of two, times this de Bruijn number, has its own pattern in the top five bits.
_DE_BRUIJN = 0x077CB531
_BIT_OF_PATTERN = np.argsort([((_DE_BRUIJN << bit) & 0xFFFFFFFF) >> 27 for bit in range(32)])

# Most counts are small whole numbers, and looking one up is several times as fast as a logarithm.
_TABULATED = 4096
_LOG = np.log(np.maximum(np.arange(_TABULATED), 1))


@kernel
def count(coded: CodedTable, frame: Frame, rows: Array, weights: Array, table: Array) -> None:
    codes, amounts, classes = coded.codes, coded.amounts, np.uint64(coded.classes)
    columns = len(coded.starts) - 1
    for first in range(0, columns, _COLUMNS_AT_ONCE):
        starts = coded.starts[first : min(first + _COLUMNS_AT_ONCE, columns)]
        for i in range(len(rows)):
            coming = codes[rows[min(i + _ROWS_AHEAD, len(rows) - 1)]]
            prefetch(coming[first:])
            prefetch(coming[first + len(starts) :])
            prefetch(coming[columns:])
            own, weight = codes[rows[i], first:], np.float64(weights[i])
            if len(amounts):
                upper = upper_part(frame, amounts[rows[i]], weight)
                for column in range(len(starts)):
                    at = 2 * np.int64(starts[column] + own[column])
                    table[np.uint64(at)] += weight - upper
                    table[np.uint64(at + 1)] += upper
            else:
                of_class = table[codes[rows[i], columns] :]
                for column in range(len(starts)):
                    of_class[np.uint64(starts[column] + own[column]) * classes] += weight


@kernel
def fetch(coded: CodedTable, column: int, rows: Array, cells: Array) -> None:
    """Copy each row's code, so that later steps need not seek the row."""
    codes = coded.codes[:, column]
    for i in range(len(rows)):
        cells[i] = codes[rows[i]]


@kernel
def fetch_once(coded: CodedTable, column: int, rows: Array, work: Work) -> None:
    if work.fetched[0] != column:
        work.fetched[0] = column
        fetch(coded, column, rows, work.cells)


@kernel
def subtract(table: Array, part: Array) -> None:
    for cell in range(len(table)):
        table[cell] -= part[cell]


@kernel
def list_slots(coded: CodedTable, rows: Array, table: Array, live: Array, work: Work) -> None:
    """Fill `work.slots` and `work.firsts`, by looking at every slot or at every row, whichever is less."""
    codes, starts, slots, marks = coded.codes, coded.starts, work.slots, work.marks
    columns = len(starts) - 1
    found = 0
    if 2 * len(rows) * columns > len(table) * len(live):
        for slot in range(len(table)):
            slots[np.uint64(found)] = slot
            found += weight_of(table[slot], live) > 0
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
        while position < found and slots[np.uint64(position)] < starts[column]:
            position += 1
        work.firsts[column] = position


@allocating_kernel
def clear(table: Array, slots: Array, labels: Array) -> None:
    if 8 * len(slots) * len(labels) > table.size:  # the whole is then quicker
        fill(table.ravel(), 0, table.size, 0.0)
        return
    for slot in slots:
        for label in labels:
            table[slot, label] = 0.0


@kernel
def log_of(whole: int) -> float:
    return np.float64(_LOG[np.uint64(whole)]) if whole < _TABULATED else math.log(whole)


@kernel
def x_log_x(x: float) -> float:
    return x * (log_of(int(x)) if int(x) == x else math.log(x))


@kernel
def term(count: float, gini: bool) -> float:
    """One class's part in an impurity."""
    return count * count if gini else x_log_x(count)


@kernel
def from_terms(weight: float, terms: float, gini: bool) -> float:
    """Gini impurity, or entropy in nats. Subtracting before dividing keeps a nearly pure node's digits."""
    return (weight * weight - terms) / weight if gini else x_log_x(weight) - terms


@kernel
def weight_of(counts: Array, live: Array) -> float:
    if len(counts) == 2:
        return np.float64(counts[0] + counts[1])
    weight = 0.0
    for label in live:
        weight += counts[label]
    return weight


@kernel
def impurity(counts: Array, live: Array, gini: bool) -> float:
    terms = 0.0
    for label in live:
        terms += term(counts[label], gini)
    return from_terms(weight_of(counts, live), terms, gini)
