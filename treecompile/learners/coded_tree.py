"""A tree while it is being learned, and what each of its nodes would lose as a leaf."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treecompile.learners.kernels import LEAF, MEAN, NODE, SQUARES, WEIGHT, Array


@dataclass(frozen=True, eq=False)
class CodedTree:
    """Arrays over codes, which `finish` turns into a Tree."""

    nodes: Array  # of NODE records, the root first
    counts: Array  # weight by node and class
    routes: Array
    # Whether the counts are whole, unweighted rows, each split having been made for just its own rows.
    # Then they are the counts of the printed tree too.
    counted: bool = False

    @cached_property
    def splits(self) -> Array:
        """Whether each node is a split."""
        return np.asarray(self.nodes["column"] != LEAF)

    @property
    def leaves(self) -> int:
        return len(self.nodes) - int(np.count_nonzero(self.splits))

    @cached_property
    def _by_class(self) -> Array:
        """NumPy reduces long rows ten times as fast as short ones."""
        return self.counts.T.copy()

    @cached_property
    def weights(self) -> Array:
        return np.asarray(self._by_class.sum(axis=0))

    @cached_property
    def errors(self) -> Array:
        """Each node's errors, were it a leaf."""
        return np.asarray(self.weights - self._by_class.max(axis=0))

    @cached_property
    def entropy(self) -> Array:
        """Each node's entropy in nats, times its weight."""
        return entropy(self._by_class.T)

    @property
    def unknowns(self) -> Array:
        """How many figures each node, were it a leaf, would take from its rows."""
        return np.asarray((self._by_class > 0).sum(axis=0) - 1)

    @cached_property
    def parents(self) -> Array:
        """Each node's parent. The root's is itself."""
        parents, splits = np.zeros(len(self.nodes), np.int64), np.flatnonzero(self.splits)
        branches = self.nodes["branches"][splits]
        firsts = np.repeat(self.nodes["child"][splits] - branches.cumsum() + branches, branches)
        parents[firsts + np.arange(len(firsts))] = np.repeat(splits, branches)
        return parents

    @property
    def depths(self) -> Array:
        depths = np.zeros(len(self.nodes), np.int64)
        for index, parent in enumerate(self.parents[1:].tolist(), 1):
            depths[index] = depths[parent] + 1
        return depths

    def errors_on(self, counts: Array) -> Array:
        """Each node's errors, were it a leaf, on other rows with these counts."""
        return np.asarray(counts.sum(axis=1) - counts[np.arange(len(counts)), self.counts.argmax(axis=1)])

    def children(self, index: int) -> range:
        node = self.nodes[index]
        return range(0) if node["column"] == LEAF else range(node["child"], node["child"] + node["branches"])

    def below(self, index: int) -> "CodedTree":
        """The subtree of a node, among nodes that it does not reach."""
        order = np.append(index, np.arange(1, len(self.nodes)))
        return replace(self, nodes=self.nodes.take(order), counts=self.counts.take(order, axis=0))

    def grafted(self, subtrees: Mapping[int, "CodedTree"]) -> "CodedTree":
        """This tree with each of some leaves replaced by a tree of its own."""
        nodes, counts, routes = [self.nodes.copy()], [self.counts], [self.routes]
        node_count, route_count = len(self.nodes), len(self.routes)
        for leaf, subtree in subtrees.items():
            moved = subtree.nodes.copy()
            moved["child"] += node_count - 1
            moved["route"] += route_count
            nodes[0][leaf] = moved[0]
            nodes.append(moved[1:])
            counts.append(subtree.counts[1:])
            routes.append(subtree.routes)
            node_count, route_count = node_count + len(moved) - 1, route_count + len(subtree.routes)
        counted = self.counted and all(subtree.counted for subtree in subtrees.values())
        return type(self)(
            np.concatenate(nodes, dtype=NODE), np.concatenate(counts), np.concatenate(routes), counted
        )


class RegressionTree(CodedTree):
    """Its counts are a regression's figures. In a grower that prunes, the noise has a variance of about 1."""

    @cached_property
    def weights(self) -> Array:
        return self.counts[:, WEIGHT].copy()

    @cached_property
    def errors(self) -> Array:
        return self.counts[:, SQUARES].copy()

    @cached_property
    def entropy(self) -> Array:
        return self.errors / 2

    @property
    def unknowns(self) -> Array:
        return np.ones(len(self.nodes))

    def errors_on(self, counts: Array) -> Array:
        misses = counts[:, MEAN] - self.counts[:, MEAN]
        return np.asarray(counts[:, SQUARES] + counts[:, WEIGHT] * misses**2)


def entropy(counts: Array) -> Array:
    """For each row of weights by class, their entropy in nats, times their sum."""
    return np.asarray(_x_log_x(counts.sum(axis=1)) - _x_log_x(counts).sum(axis=1))


def _x_log_x(x: Array) -> Array:
    return np.asarray(x * np.log(np.where(x > 0, x, 1.0)))
