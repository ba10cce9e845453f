"""How many threads to work on."""

import os


def thread_count() -> int:
    if (asked := os.environ.get("TREECOMPILE_THREADS", "")).isdecimal():
        return max(1, int(asked))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)
