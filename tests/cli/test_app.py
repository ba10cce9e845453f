"""The command's habits. Those that concern the process itself run in one of their own."""

import ast
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import treecompile
from tests.command import run
from tests.random_trees import random_tree
from treecompile.cli.commands import COMMANDS

WEATHER = "examples/weather.csv"
COMMAND = [sys.executable, "-m", "treecompile"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


def imports_of(*arguments):
    """With their packages, since Python does not list one that `import_module` loads, but only its parts."""
    process = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, check=True
    )
    modules = {line.rpartition("|")[2].strip() for line in process.stderr.decode().splitlines()}
    return modules | {module.partition(".")[0] for module in modules}


def on_terminal(program, **environment):
    """What a program shows on a terminal."""
    import pty

    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", **environment}
    shown = b""
    with subprocess.Popen(program, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as screen, suppress(OSError):
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode()


def with_slow_predict(body):
    """The command line, with `predict` replaced by work that takes as long as a test needs."""
    return [sys.executable, "-c", f"""
import sys, time
from treecompile.cli import main
from treecompile.cli.commands import COMMANDS
from treecompile.util import files, progress

def slow(output, **_):
    {body}

COMMANDS["predict"] = COMMANDS["predict"]._replace(run=slow)
main()
""", "predict", "model", "data"]  # fmt: skip


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits an order to ignore it


def test_the_command_line_uses_nothing_below_the_public_library():
    used = set()
    for path in Path(treecompile.cli.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.Attribute):
                assert node.attr != "tree" and not re.fullmatch(r"_[a-z]\w*", node.attr), ast.unparse(node)
                used.add(ast.unparse(node))
    parts = {found[1] for name in used if (found := re.match(r"treecompile\.(\w+)", name))}
    assert (
        {"learn", "options"}
        <= parts
        <= {*treecompile.__all__, "cli", "options", "option_kinds", "targets", "util"}
    )


def test_version():
    assert run("--version") == (0, f"treecompile {treecompile.__version__}\n", "")


@pytest.mark.parametrize("arguments", [[], ["-h"], ["--help"], ["help"]])
def test_the_first_help_shows_options_and_commands(arguments):
    status, out, _ = run(*arguments)
    assert status == 0
    assert all(word in out for word in ["SOURCE", "--to", "--max-rules", "--version", *COMMANDS])


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example(name):
    status, out, _ = run(name, "--help")
    assert status == 0
    assert "Example" in out and "--quiet" in out


def test_help_imports_no_table_library():
    imported = imports_of("--help")
    assert "typer" in imported
    assert not imported & {"polars", "numpy", "numba", "duckdb", "pandas", "pyarrow", "jinja2"}


def test_a_small_table_imports_only_what_it_needs():
    imported = imports_of(
        WEATHER, "--to", "python", "--max-depth", "3", "--ignore", "windy", "-o", os.devnull
    )
    assert "jinja2" in imported
    assert not imported & {"rich", "pydantic", "numba", "duckdb", "pandas", "pyarrow", "sklearn", "scipy"}


def test_the_core_needs_no_extra(tmp_path):
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["pandas", "pyarrow", "sklearn", "scipy", "psycopg", "pymysql", "pyspark"]))
import polars, treecompile
polars.read_csv("examples/churn.csv").write_parquet(parquet := {str(tmp_path / "churn.parquet")!r})
for source in ["examples/churn.csv", parquet, polars.read_csv("examples/churn.csv")]:
    model = treecompile.learn(source, max_rules=3)
    assert len(model.predict(source)) == 2000 and model.evaluate(source).accuracy > 0.7
model.compile("html")
model.compile("sql", check=True)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_mistyped_command_or_option_suggests_the_nearest():
    for arguments, wanted in (
        (["predcit", "a", "b"], "'predict'"),
        ([WEATHER, "--max-rule", "2"], "--max-rules"),
    ):
        status, out, err = run(*arguments)
        assert (status, out) == (2, "")
        assert wanted in err


def test_options_may_come_first():
    assert run("--to", "sql", "-q", WEATHER) == run("-q", "compile", WEATHER, "--to", "sql")


def test_quiet_leaves_only_errors():
    assert run("examples/churn.csv").err
    assert run("examples/churn.csv", "--quiet").err == ""
    assert "absent.csv" in run("absent.csv", "--quiet").err


def test_a_usage_error_hides_passwords():
    url = "postgresql://ann:hunter2@localhost/bank"
    for arguments in ([WEATHER, url], [WEATHER, f"--max-depth={url}"], ["explain", url]):
        status, _, err = run(*arguments)
        assert status == 2
        assert "hunter2" not in err


@pytest.mark.parametrize(
    "typed, offered",
    [
        ("pre", "predict"),
        ("a.csv --max-r", "--max-rules"),
        ("a.csv --to py", "python"),
        ("splits a.csv --algorithm ca", "cart"),
    ],
)
def test_the_shell_completes(monkeypatch, typed, offered):
    monkeypatch.setenv("_TREECOMPILE_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"treecompile {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert run().out.split() == [offered]


def test_output_is_utf8_in_any_locale(tmp_path):
    (tmp_path / "menu.csv").write_text("菜,好\n" + "café,是\n茶,否\n" * 5, "utf-8")
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process = subprocess.run(
        [*COMMAND, tmp_path / "menu.csv"], capture_output=True, env=ascii_only, check=True
    )
    assert "café" in process.stdout.decode() and "菜" in process.stderr.decode()


@posix
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_it_quietly(tmp_path, unbuffered):
    treecompile.Model(random_tree(0, leaves=1000)).save(tmp_path / "large.json")
    environment = {**os.environ, "PYTHONUNBUFFERED": unbuffered}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, tmp_path / "large.json"], env=environment, **pipes) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_the_old_file_and_no_other(tmp_path, stop):
    (tmp_path / "scores.csv").write_text("old")
    body = "with files.replacing(output) as file: file.write(b'new'); print(flush=True); time.sleep(60)"
    program = [*with_slow_predict(body), "-o", tmp_path / "scores.csv"]
    with subprocess.Popen(
        program,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=heed_ctrl_c,
    ) as process:
        process.stdout.readline()
        process.send_signal(stop)
        assert process.stderr.read() == b""
    assert process.returncode in (-stop, 128 + stop)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"scores.csv": "old"}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize("redirection, status", [(">/dev/full", 2), ("2>&-", 0), (">&-", 0)])
def test_full_and_closed_streams(redirection, status):
    process = subprocess.run(
        ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, WEATHER], capture_output=True
    )
    assert process.returncode == status
    assert b"Traceback" not in process.stderr and b"Exception" not in process.stderr
    assert b"Accuracy" not in process.stdout


@posix
def test_ctrl_c_ends_a_wait_for_input():
    with subprocess.Popen([*COMMAND, "-"], stdin=subprocess.PIPE, preexec_fn=heed_ctrl_c) as process:
        process.stdin.write(b"a,b\n" * 2**18)  # more than a pipe holds, so it is being read when this ends
        process.stdin.flush()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=20) == -signal.SIGINT


@posix
def test_long_work_shows_a_bar_only_on_a_terminal():
    tasks = "progress.task('Counting [b]', 4) as advance, progress.task('Waiting')"
    program = with_slow_predict(f"with {tasks}: advance(1); time.sleep(1)")
    shown = on_terminal(program)
    assert all(text in shown for text in ("Counting [b]", "25%", "Waiting"))
    assert on_terminal([*program, "--quiet"]) == ""
    assert subprocess.run(program, capture_output=True).stderr == b""


@posix
def test_a_terminal_ends_with_the_rules_and_a_pipe_gets_the_whole_model():
    model, whole = treecompile.learn(WEATHER), run(WEATHER).out
    readable, block, _ = whole.partition("\n[treecompile rules")
    assert block and whole == f"{model}\n"
    assert on_terminal([*COMMAND, WEATHER]).replace("\r", "") == f"{model.summary()}\n\n{readable}"


@posix
@pytest.mark.parametrize("arguments", [[WEATHER, "--to", "text"], ["--help"]])
def test_no_color_is_heeded(arguments):
    colour = re.compile(r"\x1b\[(\d+;)*[349]\d[;m]")
    assert colour.search(on_terminal([*COMMAND, *arguments]))
    assert not colour.search(on_terminal([*COMMAND, *arguments], NO_COLOR="1"))
