"""The rules file: a whole model as text that people read, edit and write. See docs/rules.md."""

from treecompile.tree.rulefile.meaning import parse

__all__ = ["parse"]
