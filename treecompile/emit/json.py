"""`--to json`: the saved model."""

from treecompile.emit.options import Options
from treecompile.tree import Tree
from treecompile.tree.limits import warn_if_unopenable
from treecompile.tree.saved import dumps


def emit(tree: Tree, options: Options) -> str:
    text = dumps(tree)
    warn_if_unopenable(text)
    return text
