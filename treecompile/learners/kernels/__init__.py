"""The counting core: loops over integer codes, in the subset of Python that numba compiles.

Here are the records that the kernels take and give.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = Any  # int when run as Python, np.int64 when compiled
# What Python gives a kernel, or gets from it, is contiguous, and has its dtype and any dimensions beyond one.
Bools = Annotated[Array, np.bool_]
UInt8s = Annotated[Array, np.uint8]
UInt16s = Annotated[Array, np.uint16]
UInt32s = Annotated[Array, np.uint32]
Int64s = Annotated[Array, np.int64]
Float32s = Annotated[Array, np.float32]
Float64s = Annotated[Array, np.float64]
Counts = Annotated[Array, np.float64, 2]  # by node: the weight of each class, or a regression's figures

GAIN, GAIN_RATIO, GINI = range(3)
# Those figures: the weight, the mean, the squared error about it, the least amount and the range.
WEIGHT, MEAN, SQUARES, LOW, SPAN, FIGURES = range(6)
MISSING = 0  # the code of a missing value, in every column
LEAF = -1  # a leaf's column
# Weights are multiples of this, so that their sums are exact and the order of the rows cannot matter.
GRAIN = 2.0**-20


class CodedTable(NamedTuple):
    """A table as integer codes. A slot is one code of one column: `starts[column] + code`."""

    codes: Annotated[Array, np.uint16, 2]  # a row's codes lie together, with its class last
    starts: Int64s
    ordered: Bools  # by column: whether its codes are ranks or bins of numbers
    lows: Float64s  # by slot: the least and greatest number that it holds
    highs: Float64s
    addresses: Int64s  # by column: where the numbers of a binned column lie, else 0
    fineness: Float64s  # by column: distinct values per code
    classes: int  # two in a regression. See statistics.py
    stop: UInt8s  # one flag, which another thread raises to end the work early
    amounts: Float64s = np.zeros(0)  # by row, in a regression


class Growth(NamedTuple):
    """How to grow a tree. The four learners differ in little else."""

    criterion: int = GAIN
    multiway: bool = False  # one branch per category, instead of two subsets
    c45: bool = False  # C4.5's treatment of missing values, numeric cuts and gainless splits
    priced: bool = False  # a cut's gain is reduced by its description length
    refine: bool = True  # cuts in binned columns are moved to the best place within the bins
    min_leaf: float = 1.0
    max_depth: int = 1 << 30
    min_merit: float = -np.inf  # a split must score more than this
    min_gain: float = -np.inf  # and than this, which in a regression is first divided by the node's variance
    # A node stays a leaf if its errors, plus its entropy at this rate, come to no more than the floor.
    floor: float = 0.0
    entropy_rate: float = 0.0
    charged: bool = False  # each split is to cost the floor, so what pruning is sure to cut is not grown
    first: int = -1  # the column that the root must test, whatever its merit
    min_fragment: float = np.inf  # with c45: a lighter part of a row is not divided again


# A split's children lie side by side, after it.
NODE = np.dtype(
    [
        ("column", np.int64),
        ("child", np.int64),
        ("branches", np.int64),
        ("missing", np.int64),  # the branch that missing values take
        # Numbers: the neighbouring values below and above the cut. Infinite if only missing is split off.
        ("low", np.float64),
        ("high", np.float64),
        # Categories: a run of (code, branch) in `routes`, and the branch for all others.
        ("route", np.int64),
        ("routes", np.int64),
        ("other", np.int64),
        ("price", np.float64),  # the cut's description length, in nats
    ]
)
Nodes = Annotated[Array, NODE]

# One column's best split of one node.
CANDIDATE = np.dtype(
    [
        ("merit", np.float64),  # the fall in weighted impurity, less the price; -inf if there is no split
        ("price", np.float64),
        ("spread", np.float64),  # C4.5's split information, times the node's weight
        ("position", np.int64),  # numbers: where in the occupied slots the lower side ends
        ("missing", np.int64),  # numbers: the branch for missing values, or -1 if it is open
        ("low", np.float64),
        ("high", np.float64),
    ]
)


class Work(NamedTuple):
    """Scratch space for one node's search."""

    slots: Array  # the slots that hold rows, ascending
    firsts: Array  # by column: where its run in `slots` begins
    marks: Array  # one bit a slot
    live: Array  # the classes that the node holds
    total: Array  # by class
    left: Array
    rarities: Array
    direction: Array
    keys: Array  # for sorting categories
    order: Array
    spare: Array
    sides: Array  # by slot: the side of the best subset
    candidates: Array
    cells: Array  # by row: what `fetch` read of a column
    fetched: Array  # that column, alone, or LEAF
    halves: Array  # a regression's weight by class
