"""The command line. Each module named in `app.COMMANDS` parses, calls the library and prints."""

import atexit
import gc
import os


def main() -> None:
    """Set the process up for a short life, and run the command."""
    # Imports make many objects and no garbage, and nothing is gained by collecting at exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # We multiply no large matrices, and idle BLAS threads spin as NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from treecompile.cli.app import run

    run()
