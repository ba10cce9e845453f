"""A tree while it is being learned: arrays over codes, which `finish` turns into a Tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treecompile.learners.kernels.records import LEAF, NODE, Array


@dataclass(frozen=True)
class Sapling:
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
    def weights(self) -> Array:
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def errors(self) -> Array:
        """Each node's errors, were it a leaf."""
        return np.asarray(self.weights - self.counts.max(axis=1))

    @cached_property
    def entropy(self) -> Array:
        """Each node's entropy in nats, times its weight."""
        return np.asarray(_x_log_x(self.weights) - _x_log_x(self.counts).sum(axis=1))

    def errors_on(self, counts: Array) -> Array:
        """Each node's errors, were it a leaf, on other rows with these counts."""
        return np.asarray(counts.sum(axis=1) - counts[np.arange(len(counts)), self.counts.argmax(axis=1)])

    def children(self, index: int) -> range:
        node = self.nodes[index]
        return range(0) if node["column"] == LEAF else range(node["child"], node["child"] + node["branches"])

    def leaves_under(self, splits: Array) -> Array:
        """The nodes that are leaves if only these, which hang together from the root, are splits."""
        reached = np.zeros(len(self.nodes) + 1, np.int64)
        first, branches = self.nodes["child"][splits], self.nodes["branches"][splits]
        reached[first] += 1
        reached[first + branches] -= 1
        inside = np.cumsum(reached[:-1]) > 0
        inside[0] = True
        return np.asarray(inside & ~splits)

    def grafted(self, scions: Mapping[int, "Sapling"]) -> "Sapling":
        """This tree with each of some leaves replaced by a tree of its own."""
        nodes, counts, routes = [self.nodes.copy()], [self.counts], [self.routes]
        node_count, route_count = len(self.nodes), len(self.routes)
        for leaf, scion in scions.items():
            moved = scion.nodes.copy()
            moved["child"] += node_count - 1
            moved["route"] += route_count
            nodes[0][leaf] = moved[0]
            nodes.append(moved[1:])
            counts.append(scion.counts[1:])
            routes.append(scion.routes)
            node_count, route_count = node_count + len(moved) - 1, route_count + len(scion.routes)
        counted = self.counted and all(scion.counted for scion in scions.values())
        return Sapling(
            np.concatenate(nodes, dtype=NODE), np.concatenate(counts), np.concatenate(routes), counted
        )


def _x_log_x(x: Array) -> Array:
    return np.asarray(x * np.log(np.where(x > 0, x, 1.0)))
