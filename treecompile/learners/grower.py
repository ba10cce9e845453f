"""The learners' handle on the kernels: one coded table, and the trees that grow from sets of its rows."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from treecompile.data.table import Table
from treecompile.data.target_numbers import ordinary_range
from treecompile.learners.binning import MOST_CODES, coarsened, coded_from, encode
from treecompile.learners.coded_tree import CodedTree, RegressionTree
from treecompile.learners.folds import deal_folds, distinct_share, evenly_drawn, mixed, row_hashes
from treecompile.learners.kernels import (
    FIGURES,
    GAIN,
    GAIN_RATIO,
    GINI,
    GRAIN,
    LEAF,
    NODE,
    Array,
    Growth,
    growing,
    partitioning,
    pruning,
)
from treecompile.learners.kernels.runtime import run_all
from treecompile.learners.weights import as_rows
from treecompile.model.routing import parted
from treecompile.options import LearnOptions
from treecompile.util.threads import Item, Result, thread_count

# Up to this many rows, every number gets its own code. Above, or in a `coarse` grower, numbers share
# bins and cuts are refined.
LARGE_ROWS = MOST_CODES
_BINS = 255
_COPIES_SOUGHT_IN = 16_000  # rows of a large table
_MOST_COUNTS = 1 << 24  # slots times classes
_COARSE_COUNTS = 1 << 21  # of one column's categories, which each trial of a search has to clear
_THREADED_CELLS = 20_000
_THREADED_COUNTS = 1 << 20  # each thread needs a table of its own
_MOST_TASKS = 256
FEWEST_TO_VALIDATE = 30  # with fewer rows, those held back cannot tell one pruning from another
_MANY_COPIES = 0.75  # with a smaller share of distinct records, rows overstate the evidence enough to matter
# A regression's noise: what a greedy tree leaves on so many rows, but at least this share of the variance.
_NOISE_ROWS, _LEAST_NOISE = 4_000, 1e-8
_RANGE_BITS = 20  # before that is known, amounts span about 2 to this power, so that no square overflows
_ROUGH = Growth(priced=True, min_leaf=GRAIN, min_merit=2.0)
_UNSHARED = np.zeros(0)
_CRITERIA = {"gain": GAIN, "gain-ratio": GAIN_RATIO, "gini": GINI}


class Grower:
    def __init__(self, table: Table, options: LearnOptions, coarse: bool = False) -> None:
        """A `coarse` grower bins numbers, and discounts uneven weights and copies."""
        self.table, self.options = table, options
        self._cells = len(table) * max(len(table.columns), 1)
        exact = not coarse and len(table) <= LARGE_ROWS and self._cells * len(table.classes) <= _MOST_COUNTS
        categories = min(MOST_CODES, _COARSE_COUNTS // len(table.classes)) if coarse else MOST_CODES
        bins, stop = MOST_CODES if exact else _BINS, np.zeros(1, np.uint8)
        self.features, self.coded = encode(table, bins, categories, stop)
        self._weigh(effective=coarse)
        if table.amounts is not None:
            self._scale(table.amounts)

    def _scale(self, amounts: Array) -> None:
        """To prune, wild amounts are clipped, and the unit is the noise. Else no digit may change."""
        own = amounts[self.rows]
        low, high = ordinary_range(own) if self.options.prune else (own.min(), own.max())
        self._unit = np.ldexp(1.0, max(np.frexp(high - low or high)[1] - _RANGE_BITS, -1000))
        self.coded = self.coded._replace(classes=2, amounts=amounts.clip(low, high) / self._unit)
        if self.options.prune:
            self._unit *= np.sqrt(self._noise())
            self.coded = self.coded._replace(amounts=amounts.clip(low, high) / self._unit)

    def unclipped(self) -> "Grower":
        """A regression's twin that has the wild amounts too, as far as their squares can be added."""
        assert self.table.amounts is not None
        most = min(float(self._unit) * 1e100, 1e300)
        return self.with_amounts(self.table.amounts.clip(-most, most) / self._unit)

    def with_amounts(self, amounts: Array) -> "Grower":
        twin = copy(self)
        twin.coded = self.coded._replace(amounts=amounts)
        return twin

    @property
    def regresses(self) -> bool:
        return self.table.amounts is not None

    @cached_property
    def shares(self) -> Array:
        """Where each row's amount lies in the range of all, from 0 to 1."""
        amounts = self.coded.amounts
        return np.asarray((amounts - amounts.min()) / (np.ptp(amounts) or 1))

    def _noise(self) -> float:
        sample = self.sample(self.rows, _NOISE_ROWS)
        tree, _ = sample.grow(_ROUGH, sample.rows)
        least = _LEAST_NOISE * self.root.errors[0] / self.weight
        return float(max(tree.errors[~tree.splits].sum() / tree.weights[0], least)) or 1.0

    def _weigh(self, effective: bool) -> None:
        weights = as_rows(self.table, self.options, effective)
        if effective and (share := self._distinct_share) < _MANY_COPIES:
            weights = np.full(len(self.table), share) if weights is None else weights * share
        self._weights: Array | None = None
        self.rows: Array = np.arange(len(self.table), dtype=np.uint32)
        self.lightest = 1.0
        if weights is not None:
            self._weights = np.maximum(np.rint(weights / GRAIN) * GRAIN, GRAIN).astype(np.float32)
            self.rows = self.rows[weights > 0]
            self.lightest = float(self._weights[self.rows].min())

    @cached_property
    def _hashes(self) -> Array:
        return row_hashes(self.coded.codes)

    @cached_property
    def _distinct_share(self) -> float:
        """Copies have one hash, so a large table can be judged by the rows of some hashes."""
        rows = len(self.table)
        if rows <= LARGE_ROWS:
            return distinct_share(self.table, rows)
        some = np.flatnonzero(self._hashes < np.uint64(2**64 // rows * _COPIES_SOUGHT_IN))
        return distinct_share(self.table.take(some), rows) if 0 < len(some) <= LARGE_ROWS else 1.0

    def drawn(self, rows: Array, size: int) -> Array:
        """So many of these rows, by their codes, weights and amounts."""
        hashes = self._hashes.take(rows)
        if self._weights is not None:
            hashes = hashes + self._weights[rows].view(np.uint32)
        if self.regresses:
            hashes = mixed(hashes + self.coded.amounts.take(rows).view(np.uint64))
        return np.asarray(rows[evenly_drawn(hashes, size)])

    def by_codes(self) -> "Grower":
        """A twin that sends all the numbers of a bin one way."""
        twin = copy(self)
        twin.coded = self.coded._replace(lows=self.coded.highs)
        return twin

    def sample(self, rows: Array, size: int) -> "Grower":
        """A twin that has only so many of these rows, in few bins. It is quick to try columns on."""
        drawn, twin = self.drawn(rows, size), copy(self)
        twin.coded = coarsened(self.coded, drawn)
        twin.rows, twin._weights = np.arange(len(drawn), dtype=np.uint32), self.weights_of(drawn)
        return twin

    def relabelled(self, label_of: Array) -> "Grower":
        """A twin with a new label for each class. A sampled row counts as one, whatever it weighs."""
        twin = copy(self)
        twin.coded = self.coded._replace(codes=self.coded.codes.copy())
        twin.coded.codes[:, -1] = label_of[self.coded.codes[:, -1]]
        if self.table.sampled_from:
            twin._weights, twin.lightest = None, 1.0
        return twin

    def softened(self, shares: Array) -> "Grower":
        """A twin in which each row is divided among the classes. `shares` is by class and row."""
        twin, (classes, size) = copy(self), shares.shape
        every, labels = np.tile(np.arange(size), classes), np.arange(classes, dtype=np.uint16).repeat(size)
        twin.features = [
            f if f.numbers is None else replace(f, numbers=f.numbers[every]) for f in self.features
        ]
        twin.coded = coded_from(twin.features, self.coded.codes[every], classes, self.coded.stop)
        twin.coded.codes[:, -1] = labels
        twin._weights = (np.rint(shares.ravel() * self.weights_of(every) / GRAIN) * GRAIN).astype(np.float32)
        twin.rows = np.flatnonzero(twin._weights).astype(np.uint32)
        twin.options = replace(self.options, min_leaf=self.min_leaf)
        return twin

    def for_rates(self) -> "Grower":
        """A coarse grower's twin that learns for probabilities, and so gives classes no weights."""
        twin = copy(self)
        twin.options = replace(self.options, objective="probability", min_leaf=self.min_leaf)
        twin._weigh(effective=True)
        return twin

    def within(self, rows: Array, depth: int | None) -> "Grower":
        """A twin that learns a subtree of at most this depth from some of the rows."""
        twin = copy(self)
        twin.rows, twin.options = (
            rows,
            replace(self.options, max_depth=depth, min_leaf=self.min_leaf, first=None),
        )
        return twin

    def on_column(self, index: int) -> "Grower":
        """A twin that sees one column, since the kernels count all that they are given."""
        twin = copy(self)
        twin.features, codes = [self.features[index]], self.coded.codes.take([index, -1], axis=1)
        coded = coded_from(twin.features, codes, self.coded.classes, self.coded.stop)
        twin.coded = coded._replace(amounts=self.coded.amounts)
        return twin

    def rooted(self, growth: Growth, learn: Callable[["Grower"], CodedTree]) -> CodedTree:
        """What `learn` gives or, with --first, that column's best split and what it gives in each branch."""
        if self.options.first is None:
            return learn(self)
        column = [feature.column.name for feature in self.features].index(self.options.first)
        growth = self.limited(growth)
        root, _ = self.grow(growth._replace(first=column, max_depth=min(growth.max_depth, 1)), self.rows)
        depth = self.options.max_depth and self.options.max_depth - 1
        parts = self.divide(root, 0, self.rows).items()
        return root.grafted({child: learn(self.within(rows, depth)) for child, rows in parts if len(rows)})

    @property
    def min_leaf(self) -> int | None:
        return self.options.least_rows(len(self.rows))

    def limited(self, growth: Growth) -> Growth:
        """A learner's own way of growing, under the options that every learner shares."""
        criterion, depth, leaf = self.options.criterion, self.options.max_depth, self.min_leaf
        return growth._replace(
            criterion=growth.criterion if criterion is None else _CRITERIA[criterion],
            max_depth=growth.max_depth if depth is None else depth,
            min_leaf=growth.min_leaf if leaf is None else leaf * self.lightest,
        )

    def losses(self, tree: CodedTree) -> Array:
        """What each node, were it a leaf, loses by the objective."""
        return tree.entropy if self.options.objective == "probability" else tree.errors

    @property
    def root(self) -> CodedTree:
        return self.leaf(self.rows)

    @property
    def weight(self) -> float:
        return float(self.weights_of(self.rows).sum(dtype=float))

    def standard_error(self, errors: float) -> float:
        """By how much chance moves so many errors on as many new rows. A regression's are taken as normal."""
        rate = errors / self.weight
        return float(np.sqrt(errors * (2 * rate if self.regresses else max(1 - rate, 0))))

    def weights_of(self, rows: Array) -> Array:
        return np.ones(len(rows), np.float32) if self._weights is None else self._weights[rows]

    def folds(self, count: int) -> list[tuple[Array, Array]]:
        """For each fold, the rows to learn from and the rows to test on."""
        fold_of = deal_folds(self.table, count)[self.rows]
        return [(self.rows[fold_of != fold], self.rows[fold_of == fold]) for fold in range(count)]

    def each(self, description: str, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        large = self._cells >= _THREADED_CELLS
        return run_all(description, task, items, large=large, stop=self.coded.stop)

    def grow(
        self, growth: Growth, rows: Array, weights: Array | None = None, root: Array = _UNSHARED
    ) -> tuple[CodedTree, Array]:
        """A greedy tree on this thread, and each column's merit at its root."""
        if not self.features or not len(rows):
            return self.leaf(rows), np.full(len(self.features), -np.inf)
        weights = self.weights_of(rows) if weights is None else weights
        growth = growth._replace(criterion=GINI) if self.regresses else growth
        nodes, counts, routes, merits = growing.grow(self.coded, growth, rows, weights, root)
        return self._tree(nodes, counts, routes, whole_rows=growth.min_fragment == np.inf), merits

    def shared_root(self, rows: Array) -> Array:
        """What lets the trees of these rows count them only once, where copying the counts is quicker."""
        cells = self.coded.starts[-1] * self.coded.classes
        return np.full(cells, np.nan) if cells < len(rows) * len(self.features) else _UNSHARED

    def _tree(self, nodes: Array, counts: Array, routes: Array, whole_rows: bool = True) -> CodedTree:
        kind, counted = RegressionTree if self.regresses else CodedTree, whole_rows and self._weights is None
        return kind(nodes, counts.reshape(len(nodes), -1), routes, counted)

    def grow_whole(self, growth: Growth) -> CodedTree:
        """A greedy tree of all the rows. The branches of a large one are grown side by side."""
        if len(self.rows) > LARGE_ROWS and growth.max_depth > 1 and growth.min_fragment == np.inf:
            root = self._counted(self.rows)
            top, _ = self.grow(growth._replace(max_depth=1), self.rows, root=root)
            if top.leaves <= _MOST_TASKS:
                below = growth._replace(max_depth=growth.max_depth - 1, first=LEAF)
                parts = self.divide(top, 0, self.rows)
                roots = dict.fromkeys(parts, _UNSHARED)
                if len(parts) == 2:
                    smaller, larger = sorted(parts, key=lambda child: len(parts[child]))
                    roots[smaller] = self._counted(parts[smaller])
                    roots[larger] = root - roots[smaller]
                grown = self.each("Growing", lambda at: self.grow(below, parts[at], root=roots[at])[0], parts)
                return top.grafted(dict(zip(parts, grown, strict=True)))
        return self.each("Growing", lambda rows: self.grow(growth, rows)[0], [self.rows])[0]

    def _counted(self, rows: Array) -> Array:
        """The rows' table of counts, by all threads at once. A regression's parts would not add up."""
        if self.regresses or self.coded.starts[-1] * self.coded.classes > _THREADED_COUNTS:
            return _UNSHARED
        parts = np.array_split(rows, thread_count())
        tables = self.each("Growing", lambda r: growing.tabulate(self.coded, r, self.weights_of(r)), parts)
        return np.asarray(sum(tables))

    def grown_on(self, tree: CodedTree, growth: Growth) -> CodedTree:
        """The tree with its leaves grown further, greedily."""

        def below(leaf: tuple[int, Array, int]) -> tuple[int, CodedTree]:
            index, rows, depth = leaf
            return index, self.grow(growth._replace(max_depth=growth.max_depth - depth), rows)[0]

        leaves = self.leaves(tree, self.losses(tree) > growth.floor)
        return tree.grafted(dict(self.each("Growing", below, leaves)))

    def leaf(self, rows: Array) -> CodedTree:
        nodes = np.zeros(1, NODE)
        nodes["column"] = LEAF
        tree = self._tree(
            nodes, np.zeros(FIGURES if self.regresses else self.coded.classes), np.zeros(0, np.uint32)
        )
        return replace(tree, counts=self.tally(tree, rows))

    def divide(self, tree: CodedTree, index: int, rows: Array) -> dict[int, Array]:
        """The rows of each child of a node."""
        children = tree.children(index)
        if not children:
            return {}
        taken = partitioning.branches_taken(self.coded, tree.nodes, tree.routes, index, rows)
        return dict(zip(children, parted(rows, taken, len(children)), strict=True))

    def leaves(self, tree: CodedTree, wanted: Array) -> Iterator[tuple[int, Array, int]]:
        """Each leaf that lies down a path of wanted nodes, with its rows and its depth."""
        pending = [(0, self.rows, 0)]
        while pending:
            index, rows, depth = pending.pop()
            if wanted[index] and tree.splits[index]:
                pending += [(child, own, depth + 1) for child, own in self.divide(tree, index, rows).items()]
            elif wanted[index]:
                yield index, rows, depth

    def tally(self, tree: CodedTree, rows: Array, weighted: bool = True) -> Array:
        """The statistics of any rows at each node."""
        counts = np.zeros_like(tree.counts)
        weights = self.weights_of(rows) if weighted else np.ones(len(rows), np.float32)
        pruning.tally(self.coded, tree.nodes, tree.routes, rows, weights, counts)
        return counts

    def recounted(self, tree: CodedTree) -> CodedTree:
        return replace(tree, counts=self.tally(tree, self.rows), counted=False)

    def cheapest(self, tree: CodedTree, leaf_costs: Array, split_costs: Array | float) -> tuple[float, Array]:
        """The least cost of any pruning, and which nodes are its splits."""
        return pruning.cheapest(tree.nodes, leaf_costs, np.zeros(len(leaf_costs)) + split_costs)

    def pruned(self, tree: CodedTree, leaf_costs: Array, split_costs: Array | float) -> CodedTree:
        """The pruning of least cost."""
        return self.cut(tree, self.cheapest(tree, leaf_costs, split_costs)[1])

    def cut(self, tree: CodedTree, splits: Array) -> CodedTree:
        """The tree with only these splits."""
        nodes = tree.nodes.copy()
        nodes["column"][~splits] = LEAF
        return self.tidied(replace(tree, nodes=nodes))

    def pruned_and_raised(self, tree: CodedTree, penalty: float, min_fragment: float = np.inf) -> CodedTree:
        nodes, counts, rows = tree.nodes.copy(), tree.counts.copy(), self.rows
        pruning.prune_and_raise(
            self.coded, nodes, tree.routes, rows, self.weights_of(rows), counts, min_fragment, penalty
        )
        return self.tidied(type(tree)(nodes, counts, tree.routes))

    def tidied(self, tree: CodedTree) -> CodedTree:
        """The tree without the nodes that cannot be reached."""
        order = pruning.reachable(tree.nodes)
        nodes, new_index = tree.nodes.take(order), np.zeros(len(tree.nodes), np.int64)
        new_index[order] = np.arange(len(order))
        splits = nodes["column"] != LEAF
        nodes["child"][splits] = new_index[nodes["child"][splits]]
        return replace(tree, nodes=nodes, counts=tree.counts.take(order, axis=0))
