"""Execute an artifact, and compare its answers with the tree's."""

from treecompile.verify.compare import EXECUTABLE, script, verify
from treecompile.verify.verdict import Disagreement, Verdict

__all__ = ["EXECUTABLE", "Disagreement", "Verdict", "script", "verify"]
