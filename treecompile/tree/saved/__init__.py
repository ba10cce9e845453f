"""The saved model: a tree as strict JSON. docs/model-format.md describes every field."""

from treecompile.tree.saved.reading import loads
from treecompile.tree.saved.writing import dumps

__all__ = ["dumps", "loads"]
