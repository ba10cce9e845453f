"""Load and render our own templates."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

SETTINGS: Mapping[str, Any] = {
    "autoescape": select_autoescape(["html.j2", "svg.j2"], default_for_string=False),
    "undefined": StrictUndefined,
    "trim_blocks": True,
    "lstrip_blocks": True,
    "keep_trailing_newline": True,
}

# While a user's template extends one of ours: that one's name, and what renders in its place.
replacement: ContextVar[tuple[str, Callable[[Mapping[str, object]], str]] | None] = ContextVar(
    "replacement", default=None
)


@cache
def environment() -> Environment:
    # The templates lie inside an installed package, and beside it in a checkout.
    package = Path(__file__).parents[1]
    folder = package / "templates" if (package / "templates").is_dir() else package.parent / "templates"
    return Environment(loader=FileSystemLoader(folder), **SETTINGS)


def render(template: str, /, **context: object) -> str:
    if (replaced := replacement.get()) is not None and replaced[0] == template:
        return replaced[1](context)
    return environment().get_template(template).render(context)
