"""The command line. Each module named in `app.COMMANDS` parses, calls the library and prints."""

from treecompile.cli.app import main

__all__ = ["main"]
