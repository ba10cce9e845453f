"""`--to html`: one page, with nothing outside it, that tells an auditor all there is to know of a tree."""

from treecompile.audit.report.page import report

__all__ = ["report"]
