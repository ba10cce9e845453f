import os
import subprocess
import sys

import pytest

NOTICE = "Compiling the learner"


def notices_of_two_runs(**environment):
    command = [sys.executable, "-c", "from treecompile.learners import warm_up; warm_up()"]
    runs = [
        subprocess.run(command, capture_output=True, text=True, env=os.environ | environment) for _ in "12"
    ]
    assert [run.returncode for run in runs] == [0, 0]
    return [NOTICE in run.stderr for run in runs]


def test_compiling_is_announced_and_happens_once(tmp_path):
    assert notices_of_two_runs(NUMBA_CACHE_DIR=str(tmp_path)) == [True, False]


def test_the_cache_is_kept_outside_the_package(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    assert notices_of_two_runs(HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path)) == [True, False]
    assert list(tmp_path.rglob("*assign_bins*.nbi"))


@pytest.mark.skipif(os.name != "posix", reason="needs a folder that cannot be made")
def test_with_nowhere_to_cache_each_process_compiles():
    nowhere = {
        "NUMBA_CACHE_DIR": "/dev/null/cache",
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    assert notices_of_two_runs(**nowhere) == [True, True]
