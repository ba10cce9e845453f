"""Choose each split by the tree that it leads to.

A small table tries its columns on all of a node's rows. A large one tries them on a sample, and only where
that is likely to pay: at the top, below a split that it has improved, and in leaves where much loss remains.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from treecompile.learners.coded_tree import CodedTree
from treecompile.learners.grower import LARGE_ROWS, Grower
from treecompile.learners.kernels import GAIN, GRAIN, LEAF, Array, Growth
from treecompile.learners.pruning import rate_costs

GROWTH = Growth(GAIN, priced=True, min_leaf=GRAIN, min_merit=0.0)
_LARGE_CELLS = 8_000_000

# In looking ahead, more candidates than this gave no better trees, unless none of them pays.
_CANDIDATES = 6
# Then more are tried, as many as this many cell counts allow: two columns may matter only together.
_WIDE_WORK = 20_000_000
_WIDE_FROM = 8  # a node's cost, in penalties
_MOST_WORK = 4_000_000_000  # once this many cells are counted, the remaining nodes stay greedy
_IN_VAIN = 15  # in a large table, work that changes nothing counts so many times

# Where a large table looks ahead: in nodes with this share of the rows, for so many levels below a split
# that it improved, and in leaves with this share of the loss.
_TOP_SHARE, _FURTHER_LEVELS, _LOSS_SHARE = 1 / 6, 2, 1 / 64
# The rows sampled at a node, just below an improved split, and at least in a leaf.
_SAMPLE_ROWS, _PROMISING_ROWS, _LEAF_ROWS = 4_000, 12_000, 500
_KEPT_ROWS = 40_000  # drawn once, so that most samples need not be drawn from all rows
_MARGIN = 0.5  # by how much of a sample's noise another column must beat the greedy one
_FAINT = 2.0  # in a sample, a split of less merit is seldom worth following
_MOST_PRICE = 30  # a sample cannot show a split that takes more nats to describe
_GAINLESS = -0.01  # a merit that lets a column of two values split, though it tells nothing yet

# The trials at nodes with this share of the rows are kept: the sizes of a menu all search there.
_KEPT_SHARE = 1 / 32
_kept: "WeakKeyDictionary[Grower, dict[bytes, dict[Growth, tuple[float, CodedTree, Array]]]]" = (
    WeakKeyDictionary()
)


class Costs(NamedTuple):
    """A tree costs the sum of its leaves' losses, its splits' prices, and a penalty for each split."""

    losses: Callable[[CodedTree], Array]
    prices: Callable[[CodedTree], Array]
    penalty: float

    def of(self, tree: CodedTree) -> float:
        return float(np.where(tree.splits, self.prices(tree) + self.penalty, self.losses(tree)).sum())

    def cheapest(self, grower: Grower, tree: CodedTree) -> tuple[float, Array]:
        """The least cost of any pruning, and which nodes are its splits."""
        return grower.cheapest(tree, self.losses(tree), self.prices(tree) + self.penalty)

    def pruned(self, grower: Grower, tree: CodedTree) -> CodedTree:
        return grower.cut(tree, self.cheapest(grower, tree)[1])


class _Trial(NamedTuple):
    cost: float
    column: int  # LEAF if the best is not to split
    work: float


class _Place(NamedTuple):
    node: int
    depth: int
    levels: int  # for how many levels from here to look ahead, even at small nodes


class _Step(NamedTuple):
    subtree: CodedTree | None  # to put in the node's place
    work: float = 0.0


class _Descent:
    """Some rows, which are sent down a tree only as far as they are asked for."""

    def __init__(self, grower: Grower, rows: Array) -> None:
        self._grower, self._rows = grower, {0: rows}

    def at(self, tree: CodedTree, node: int) -> Array:
        path = [node]
        while path[-1] not in self._rows:
            path.append(int(tree.parents[path[-1]]))
        for parent in reversed(path[1:]):
            self._rows.update(self._grower.divide(tree, parent, self._rows[parent]))
        return self._rows[node]


def is_large(grower: Grower) -> bool:
    return len(grower.rows) > LARGE_ROWS or len(grower.rows) * len(grower.features) > _LARGE_CELLS


def chance_merit(columns: int) -> float:
    """A merit that the best of so many useless columns seldom passes."""
    return float(np.log(max(columns, 1))) + 2


def in_nats(grower: Grower, penalty: float) -> Costs:
    """The length of a tree's description, and of the labels' given the tree."""
    return Costs(lambda tree: tree.entropy, lambda tree: rate_costs(grower, tree), penalty)


def search(
    grower: Grower, growth: Growth, costs: Costs, wide: bool = False, greedy: CodedTree | None = None
) -> CodedTree:
    """Go down the greedy tree, and grow it again wherever another column leads to a cheaper one."""
    tree, large, work = greedy or grower.grow_whole(growth), is_large(grower), 0.0
    every = _Descent(grower, grower.rows)
    # Rows with the same codes stand in for each other in a sample, so their numbers must not part them.
    some = _Descent(grower.by_codes(), grower.drawn(grower.rows, _KEPT_ROWS)) if large else every

    def step(place: _Place) -> _Step:
        rest, own = growth._replace(max_depth=growth.max_depth - place.depth), tree.nodes[place.node]
        if not large:
            trials = _trials(grower, rest, costs, every.at(tree, place.node), wide)
            column = min(trials, key=lambda trial: trial.cost).column
        elif own["price"] > _MOST_PRICE:
            return _Step(None)
        else:
            size, rows = _sample_size(tree, place), some.at(tree, place.node)
            sample = grower.sample(rows if len(rows) >= size else every.at(tree, place.node), size)
            column, trials = _by_sample(sample, rest, costs.penalty, tree, place.node)
        again, spent = rest._replace(first=column), sum(trial.work for trial in trials)
        if column == own["column"]:
            return _Step(None, spent)
        rows = every.at(tree, place.node)
        subtree = grower.leaf(rows) if column == LEAF else grower.grow(again, rows)[0]
        # All rows have the last word, unless greed is blind here, and so may be one level down.
        if large and not _is_blind(grower, tree, place.node):
            new, old = (costs.cheapest(grower, one)[0] for one in (subtree, tree.below(place.node)))
            return _Step(subtree if new < old else None, spent)
        return _Step(subtree, spent)

    frontier = list(_worth_a_look(grower, tree, growth, costs, [_Place(0, 0, 1)]))
    while frontier and work < _MOST_WORK:
        steps = list(zip(frontier, grower.each("Looking ahead", step, frontier), strict=True))
        tree = tree.grafted({place.node: subtree for place, (subtree, _) in steps if subtree})
        work += sum(spent * (_IN_VAIN if large and not subtree else 1) for _, (subtree, spent) in steps)
        below = [
            _Place(child, depth + 1, _FURTHER_LEVELS if subtree or not large else levels - 1)
            for (node, depth, levels), (subtree, _) in steps
            for child in tree.children(node)
        ]
        frontier = list(_worth_a_look(grower, tree, growth, costs, below))
    return grower.tidied(tree)


def _worth_a_look(
    grower: Grower, tree: CodedTree, growth: Growth, costs: Costs, places: list[_Place]
) -> Iterator[_Place]:
    """These places or, where they are not worth it, the leaves below them in which much loss remains."""
    losses, whole = costs.losses(tree), grower.tidied(tree)
    much = max(_WIDE_FROM * costs.penalty, _LOSS_SHARE * costs.losses(whole)[~whole.splits].sum())
    while places:
        node, depth, levels = place = places.pop()
        if depth >= growth.max_depth or losses[node] <= costs.penalty:
            continue
        is_stuck = losses[node] > much and not tree.splits[node]
        if levels > 0 or is_stuck or tree.weights[node] >= _TOP_SHARE * tree.weights[0]:
            yield place
        elif losses[node] > much:
            places += [_Place(child, depth + 1, 0) for child in tree.children(node)]


def _is_blind(grower: Grower, tree: CodedTree, node: int) -> bool:
    """Whether no split of the node tells more than chance might."""
    gain = tree.entropy[node] - tree.entropy[tree.children(node)].sum() - tree.nodes[node]["price"]
    return bool(not tree.splits[node] or gain < chance_merit(len(grower.features)))


def _sample_size(tree: CodedTree, place: _Place) -> int:
    size = _PROMISING_ROWS if place.levels > 1 else _SAMPLE_ROWS
    if tree.splits[place.node]:
        return size
    # Leaves are many, so a small one gets only enough rows to show a strong pattern.
    return int(np.clip(size * tree.weights[place.node] / (_TOP_SHARE * tree.weights[0]), _LEAF_ROWS, size))


def _by_sample(
    sample: Grower, growth: Growth, penalty: float, tree: CodedTree, node: int
) -> tuple[int, list[_Trial]]:
    """The node's own column, unless a sample of its rows shows that another is clearly better."""
    own, leaf = int(tree.nodes[node]["column"]), sample.leaf(sample.rows)
    chance, share = chance_merit(len(sample.features)), float(leaf.weights[0] / tree.weights[node])
    # Whatever the objective, a sample tells the most in nats. Their noise is about the root of their sum.
    nats, noise = in_nats(sample, penalty * share), np.sqrt(leaf.entropy[0])
    rough = growth._replace(
        priced=True,
        min_leaf=max(growth.min_leaf * share, GRAIN),
        min_merit=_GAINLESS if _is_blind(sample, tree, node) else _FAINT,
        min_gain=-np.inf,
        floor=nats.penalty + chance,
        entropy_rate=1.0,
    )
    trials = _trials(sample, rough, nats, sample.rows, favourite=own)
    best = min(trials, key=lambda trial: trial.cost)
    as_it_is = min(trial.cost for trial in trials if trial.column in (own, LEAF))
    return best.column if best.cost < as_it_is - _MARGIN * noise else own, trials


def _trials(
    grower: Grower, growth: Growth, costs: Costs, rows: Array, wide: bool = False, favourite: int = LEAF
) -> list[_Trial]:
    """What the node costs as a leaf, and under each candidate column. A favourite is one of them."""
    growth = growth._replace(refine=False)
    grow = _remembering(grower, rows)
    greedy, merits = grow(growth)
    as_leaf = float(costs.losses(greedy)[0])

    def trial(column: int) -> _Trial:
        is_greedy = column == greedy.nodes[0]["column"]
        tree = greedy if is_greedy else grow(growth._replace(first=column))[0]
        cost, splits = costs.cheapest(grower, tree)
        cells = len(rows) * float(tree.weights.sum() / tree.weights[0]) * len(merits)
        return _Trial(round(cost, 6) if splits[0] else as_leaf + 1, column, cells)

    by_merit = np.argsort(-merits.round(9), kind="stable").tolist()
    ranked = sorted((column for column in by_merit if merits[column] > -np.inf), key=favourite.__ne__)
    trials = [_Trial(as_leaf, LEAF, 0.0), *map(trial, ranked[:_CANDIDATES])]
    blind = merits.max(initial=-np.inf) < chance_merit(len(merits)) and as_leaf > _WIDE_FROM * costs.penalty
    if wide or blind:
        trials += map(trial, ranked[_CANDIDATES : _WIDE_WORK // (len(rows) * len(merits) + 1000)])
    return trials


def _remembering(grower: Grower, rows: Array) -> Callable[[Growth], tuple[CodedTree, Array]]:
    """Grows on these rows. The tree for a higher floor is the top of one that was grown before."""
    is_kept = len(rows) >= _KEPT_SHARE * len(grower.rows)
    grown = _kept.setdefault(grower, {}).setdefault(rows.tobytes(), {}) if is_kept else {}
    root = grower.shared_root(rows)

    def grow(growth: Growth) -> tuple[CodedTree, Array]:
        key = growth._replace(floor=0.0)
        if key not in grown or growth.floor < grown[key][0]:
            grown[key] = growth.floor, *grower.grow(growth, rows, root=root)
        floor, tree, merits = grown[key]
        if floor < growth.floor:
            tree = grower.cut(tree, tree.errors + growth.entropy_rate * tree.entropy > growth.floor)
        return tree, merits

    return grow
