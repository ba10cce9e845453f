"""Run a rules file or a saved model, by reading it back as a tree."""

from collections.abc import Iterator, Sequence

from treecompile.emit.options import Options
from treecompile.errors import InputError
from treecompile.tree import Rule, Tree
from treecompile.tree.files import parse_model
from treecompile.verify.cases import Broken, Row, Run, expected_rules
from treecompile.verify.probes import probe_rows


def run(tree: Tree, text: str, rows: Sequence[Row], options: Options) -> Iterator[Run]:
    try:
        copy = parse_model(text)
    except InputError as error:
        raise Broken(str(error)) from None
    # An edit may have added a test that the tree's probes know nothing of, so the copy brings its own.
    usual = rows[0]
    for batch in (rows, [{**usual, **probe} for probe in probe_rows(copy)]):
        rules = expected_rules(copy, options, batch)
        yield Run(
            "the tree that it loads as",
            batch,
            [rule.label if isinstance(rule, Rule) else rule for rule in rules],
        )
