"""From a table to a tree: code it, run a learner, hold it to the user's limits, and finish."""

from collections.abc import Sequence
from dataclasses import replace

from treecompile.data.table import Table
from treecompile.learners import c45, cart, compact, id3
from treecompile.learners.finish import finish
from treecompile.learners.grower import Grower
from treecompile.learners.pruning import within_budget, without_thin_leaves
from treecompile.learners.settings import Settings
from treecompile.tree import Tree

LEARNERS = {"compact": compact, "id3": id3, "c45": c45, "cart": cart}


def learn_sizes(table: Table, settings: Settings, sizes: Sequence[int | None]) -> list[Tree]:
    learner = LEARNERS[settings.algorithm]
    grower = Grower(table, settings)
    sapling = learner.learn(grower, settings)
    if settings.min_leaf:
        sapling = without_thin_leaves(grower, sapling, settings.min_leaf)
    whole = finish(sapling, grower.features, table, settings, learner.RECIPE.multiway)

    def within(most: int | None) -> Tree:
        if most is None or len(whole.rules) <= most:
            return whole
        losses = sapling.entropy if settings.objective == "probability" else sapling.errors
        smaller = within_budget(grower, sapling, losses, most)
        return finish(
            smaller, grower.features, table, replace(settings, max_rules=most), learner.RECIPE.multiway
        )

    return [within(most) for most in sizes]
