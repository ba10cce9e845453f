"""Find rows on which the choice between two branches shows in the answer.

A wrong turn at a split goes unnoticed if both ways end in the same answer. So a probe of a split must have
its other columns set to values on which the two subtrees differ.
"""

from collections.abc import Iterator, Mapping

from treecompile.tree import Condition, Leaf, Split, Tree, Value

# A set of rows: a condition on each column that is constrained at all.
Region = Mapping[str, Condition]

# Pairs of nodes to try before two subtrees are taken to agree, which bounds the work on edited trees.
_PATIENCE = 2000


class Witnesses:
    def __init__(self, tree: Tree, answers: Mapping[int, object]) -> None:
        self._tree = tree
        # For each node: its leaves, the columns tested from it down, and its answer if it has only one.
        self.leaves = [1] * len(tree.nodes)
        self.columns: list[frozenset[str]] = [frozenset()] * len(tree.nodes)
        self._only: list[object] = [None] * len(tree.nodes)
        for index in reversed(range(len(tree.nodes))):
            node = tree.nodes[index]
            if isinstance(node, Leaf):
                self._only[index] = answers[tree.rules[node.rule].number]
                continue
            children = [branch.child for branch in node.branches]
            self.leaves[index] = sum(self.leaves[child] for child in children)
            self.columns[index] = frozenset([node.column.name]).union(*(self.columns[c] for c in children))
            if len({self._only[child] for child in children}) == 1:
                self._only[index] = self._only[children[0]]

    def difference(self, first: int, second: int, region: Region, name: str, value: Value) -> Region | None:
        """A part of the region where two nodes answer differently, given this value in one column."""
        pending = [(first, second, region)]
        for _ in range(_PATIENCE):
            if not pending:
                break
            one, other, region = pending.pop()
            if self._only[one] is not None:
                one, other = other, one
            if self._only[one] is None:
                pending += [(child, other, part) for child, part in self._parts(one, region, name, value)]
            elif self._only[one] != self._only[other]:
                return region
        return None

    def _parts(self, index: int, region: Region, name: str, value: Value) -> Iterator[tuple[int, Region]]:
        """The children that the region reaches, in reverse order of trial: small ones end the search soon."""
        split = self._tree.nodes[index]
        assert isinstance(split, Split)
        if split.column.name == name:
            yield split.branch_for(value).child, region
            return
        # Missing values come last, since under --unknown error no row with one gets an answer.
        for condition, child in sorted(
            split.branches, key=lambda branch: (branch.condition.has_values, -self.leaves[branch.child])
        ):
            if (part := narrowed(region, split.column.name, condition)) is not None:
                yield child, part


def narrowed(region: Region, name: str, condition: Condition) -> Region | None:
    """The part of a region that meets a condition, or None if it is empty."""
    both = region[name] & condition if name in region else condition
    return {**region, name: both} if both.has_values or both.missing else None
