"""Machine code is called safely, and is run only if it is whole and was made for this source and machine."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from treecompile.learners.kernels import loading
from treecompile.learners.kernels.coding import assign_bins

NOTICE = "Compiling the learner"
SAMPLE = """
import numpy as np
from treecompile.learners.kernels import Counts, Float64s
from treecompile.learners.kernels.runtime import entry

@entry
def multiply_add(a: float, b: float, c: float) -> float:
    return a * b + c

@entry
def folded(numbers: Float64s, rows: int) -> tuple[bool, Counts, float]:
    own = np.empty(rows * 2, np.float64)
    for i in range(len(numbers)):
        own[i] = multiply_add(numbers[i], 2.0, 0.0)
    table = own.reshape((rows, 2))
    return rows > 1, table, table[1][0]
"""
PRELUDE = "import numpy as np; from treecompile.learners.kernels import loading, sample\n"


class Install:
    """A copy of the package whose only file of entries is a small one, and a user's empty cache folder."""

    def __init__(self, folder):
        self.folder, self.kernels = folder, folder / "treecompile/learners/kernels"
        self.environment = os.environ | {"HOME": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}

    def run(self, script, **environment):
        command = [sys.executable, "-c", PRELUDE + script]
        environment = self.environment | environment
        return subprocess.run(command, capture_output=True, text=True, cwd=self.folder, env=environment)

    def compiles(self, answer=7, **environment):
        done = self.run(f"assert sample.multiply_add(2, 3, 1) == {answer}", **environment)
        assert done.returncode == 0, done.stderr
        return NOTICE in done.stderr


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    install = Install(tmp_path_factory.mktemp("built"))
    shutil.copytree(loading.SOURCES.parents[1], install.folder / "treecompile")
    for path in install.kernels.glob("*.py"):
        if "\n@entry" in path.read_text("utf-8"):
            path.unlink()
    (install.kernels / "sample.py").write_text(SAMPLE)
    assert install.run("loading.build(loading.BUILT)").stderr == ""
    return install


@pytest.fixture
def install(built, tmp_path):
    shutil.copytree(built.folder / "treecompile", tmp_path / "treecompile")
    return Install(tmp_path)


def test_built_code_runs_without_numba_and_writes_nothing(built):
    done = built.run(
        "several, table, third = sample.folded(np.arange(4.0), 2); import sys\n"
        "print(several, table.tolist(), third, table.flags.writeable, 'numba' in sys.modules)"
    )
    assert (done.stdout, done.stderr) == ("True [[0.0, 2.0], [4.0, 6.0]] 4.0 True False\n", "")
    assert not (built.folder / "cache").exists()


def test_a_product_is_rounded_before_it_is_added(built):
    assert built.run("print(sample.multiply_add(1 + 2**-30, 1 - 2**-30, -1))").stdout == "0.0\n"


def test_a_lack_of_memory_is_an_exception(built):
    assert "\nMemoryError: " in built.run("sample.folded(np.zeros(0), 2**55)").stderr


@pytest.mark.parametrize("numbers", [np.zeros(2, np.float32), np.zeros(4)[::2], np.zeros((2, 1))])
def test_an_array_of_another_type_is_refused(numbers):
    with pytest.raises(TypeError, match="needs a contiguous"):
        assign_bins(numbers, np.ones(1), np.zeros(2, np.uint16))


def test_an_edited_kernel_is_compiled_once(install):
    edited = SAMPLE.replace("b + c", "b - c") + "print('This is no machine code.', flush=True)"
    (install.kernels / "sample.py").write_text(edited)
    assert [install.compiles(answer=5) for _ in "12"] == [True, False]


def test_an_edit_after_the_import_is_not_kept_as_the_old_source(install):
    shutil.rmtree(install.kernels / "compiled")
    done = install.run("open(sample.__file__, 'a').write('# new'); sample.multiply_add(2, 3, 1)")
    assert "changed since it was imported" in done.stderr
    assert not list(install.folder.rglob("*.gz"))


@pytest.mark.parametrize("other", ["processor", "numba", "llvmlite"])
def test_code_from_another_toolchain_is_not_found(other, monkeypatch):
    monkeypatch.setattr(loading, "_toolchain", loading._toolchain.__wrapped__)
    own = loading._file_name("sample", "")
    if other == "processor":
        monkeypatch.setattr("llvmlite.binding.get_process_triple", lambda: "riscv64-unknown-linux-gnu")
    else:
        real = loading.version
        monkeypatch.setattr(loading, "version", lambda name: "0.1" if name == other else real(name))
    assert loading._file_name("sample", "") != own


def test_damage_is_noticed(tmp_path):
    code = np.random.default_rng(0).bytes(300)
    loading._keep(path := tmp_path / "code", code)
    assert loading._read(path) == code
    whole = path.read_bytes()
    for damaged in b"", whole[:-1], bytes(len(whole)), whole[:100] + b"\xf4" * 8 + whole[108:]:
        path.write_bytes(damaged)
        assert loading._read(path) is None


@pytest.mark.skipif(sys.platform != "linux", reason="names the cache folder")
def test_damaged_code_is_compiled_again_even_with_nowhere_to_keep_it(install):
    for path in install.kernels.glob("compiled/*"):
        path.write_bytes(path.read_bytes()[:-1])
    done = install.run("print(sample.multiply_add(2, 3, 1))", XDG_CACHE_HOME=os.devnull)
    assert done.stdout == "7.0\n"
    assert NOTICE in done.stderr and "cannot be kept" in done.stderr


def test_a_kernel_that_needs_numba_at_run_time_is_refused(install):
    (install.kernels / "sample.py").write_text(SAMPLE.replace("b + c", "b + np.random.random()"))
    assert "only numba's own process has" in install.run("sample.multiply_add(2, 3, 1)").stderr


def test_with_numba_switched_off_the_source_runs(install):
    shutil.rmtree(install.kernels / "compiled")
    assert not install.compiles(NUMBA_DISABLE_JIT="1")
