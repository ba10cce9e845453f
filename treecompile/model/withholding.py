"""Keep a column's many values, which may be people's names, out of what is passed on."""

from dataclasses import replace

from treecompile.model.columns import Column
from treecompile.model.conditions import Among
from treecompile.model.ruleset import RuleSet
from treecompile.model.tree import Branch, Split
from treecompile.model.wording import Wording
from treecompile.util.errors import InputError
from treecompile.util.text import enumerated


def withhold(ruleset: RuleSet) -> RuleSet:
    """The model without those of a column's many values that no rule names.

    They take the route of unseen values already, so every row reaches the same rule.
    """
    if not (many := [column for column in ruleset.columns if column.has_many_values]):
        return ruleset
    if "withheld" not in (kept := vars(ruleset)):  # as by `cached_property`, since each artifact asks
        named = Wording(ruleset).named
        for column, condition in ruleset.tests():
            if column.has_many_values and isinstance(condition, Among):
                named[column.name] |= condition.values
        fewer = {c.name: own for c in many if (own := _with_only(c, named[c.name])) is not c}
        kept["withheld"] = ruleset.with_columns(fewer) if fewer else None
    return kept["withheld"] or ruleset


def _with_only(column: Column, named: set[str]) -> Column:
    """How a text is read depends on all the values, so what they implied is now stated."""
    # The name is no secret, and SQL must know whether it is a value, to tell that the column is absent.
    if isinstance(own := column.read(column.name), str) and own in column.vocabulary:
        named = named | {own}
    if len(named) == len(column.categories):
        return column
    readings = column.vocabulary if column.is_coded else column.readings
    gaps = [text for text, value in readings.items() if value is None and text not in ("", *column.markers)]
    return replace(
        column,
        categories=tuple(text for text in column.categories if text in named),
        spellings={
            text: value for text, value in readings.items() if value and value in named and value != text
        },
        markers=(*column.markers, *gaps),
        stand_in=column.stand_in if column.stand_in in named else None,
        withheld=column.withheld + len(column.categories) - len(named),
        coded=column.is_coded,
    )


def naming_fewest(split: Split) -> Split:
    """Of a column's many values, the branch with the most lists none, and so takes the unseen ones too."""
    if not split.column.has_many_values:
        return split
    known = frozenset(split.column.categories)
    lists = [condition for condition, _ in split.branches if isinstance(condition, Among)]
    taken = [known - among.values if among.negated else among.values for among in lists]
    widest = max(range(len(lists)), key=lambda i: (len(taken[i]), lists[i].negated))
    if lists[widest].negated or not all(values or a.missing for values, a in zip(taken, lists, strict=True)):
        return split
    taken[widest] = known - taken[widest]
    branches = (
        Branch(Among(taken[i], i == widest, condition.missing), child)
        for i, (condition, child) in enumerate(split.branches)
    )
    return Split(split.column, tuple(branches))


def require_all_values(ruleset: RuleSet) -> None:
    """--unknown error has to tell a withheld value from an unseen one."""
    if names := [repr(column.name) for column in ruleset.columns if column.withheld]:
        raise InputError(
            f"--unknown error needs every value of {enumerated(names)}, and this model holds only those "
            "that its rules name. Learn it again and save it with that option, which keeps them all."
        )
