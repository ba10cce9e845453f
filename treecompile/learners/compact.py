"""The default learner."""

import numpy as np

from treecompile.learners.grower import Grower
from treecompile.learners.kernels.records import GAIN, GRAIN, Recipe
from treecompile.learners.recipes import steered
from treecompile.learners.sapling import Sapling
from treecompile.learners.settings import Settings

RECIPE = Recipe(GAIN, priced=True, min_leaf=GRAIN, min_merit=0.0)


def learn(grower: Grower, settings: Settings) -> Sapling:
    recipe = steered(RECIPE, settings)
    if not settings.prune or len(grower.rows) < 30:
        return grower.grow_whole(recipe._replace(min_merit=-np.inf))
    tree = grower.grow_whole(recipe)
    return grower.pruned_and_raised(tree, grower.rows, max(0.9, 0.3 * tree.errors[~tree.splits].sum() ** 0.5))
