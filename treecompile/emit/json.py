"""`--to json`: the saved model."""

from treecompile.emit.options import Options
from treecompile.tree import Tree
from treecompile.tree.saved import dumps


def emit(tree: Tree, options: Options) -> str:
    return dumps(tree)
