"""Find the command, run it, and turn its end into an exit status."""

import sys
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from treecompile.cli.groups import expanded
from treecompile.errors import InputError

COMMANDS = ("compile", "predict", "verify", "evaluate", "splits", "explain", "diff")


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        app = typer.Typer(add_completion=False)
        app.command(cmd_name)(expanded(import_module(f"treecompile.cli.{cmd_name}").command))
        return typer.main.get_command(app)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if args and args[0] in COMMANDS else ["compile", *args])


def main() -> None:
    try:
        _Commands().main(prog_name="treecompile")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
