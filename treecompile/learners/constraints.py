"""What --first, --monotone and --policy ask of any learner's table and model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treecompile.data.names import find_column
from treecompile.data.table import RuleCounts, Table, tally_rules
from treecompile.learners.finish import settle, with_values
from treecompile.model import Column, Kind, Rule, RuleList, RuleSet, Scope, Split, Tree
from treecompile.model.counting import recounted, with_counts
from treecompile.model.routing import route
from treecompile.model.rule_list import chained
from treecompile.model.valuing import tidied
from treecompile.options import LearnOptions, as_flags
from treecompile.util.errors import InputError
from treecompile.util.text import find_name


class Task(NamedTuple):
    """What is left for a learner to do."""

    table: Table  # the rows that the policy leaves
    options: LearnOptions  # with the table's own names for columns, and the class that --monotone is about
    policy: RuleList  # counted. It ends with an ELSE for those rows, and may have no other rule

    @property
    def kept(self) -> int:
        return len(self.policy.rules) - 1

    def room(self, most: int | None) -> int | None:
        """How many of so many rules are the learner's."""
        return most and max(most - self.kept, 1)

    def completed(self, learned: RuleSet) -> RuleSet:
        """The learned rules, checked, in place of the policy's ELSE."""
        _check_first(learned, self.options)
        if not self.kept:
            return learned
        own = learned.tried if isinstance(learned, RuleList) else learned.rules
        settings = {name: self.kept + v if name == "max_rules" else v for name, v in learned.settings.items()}
        both = RuleList(learned.outcome, _in_a_chain([*self.policy.rules[:-1], *own]), settings=settings)
        # A flag is worded as 0 or 1, which the policy's own tests need not be.
        tested = {column.name for column in self.policy.columns}
        return both.with_columns(
            {c.name: replace(c, flag=False) for c in learned.columns if c.name in tested}
        )

    def recounted(self, learned: RuleSet, count: Callable[[RuleSet], RuleCounts]) -> RuleSet:
        """As `completed`, with the labels and counts of all the rows of which the table is a sample."""
        from treecompile.learners.lists.finish import by_falling_rate, event_of

        found, kept = count(self.completed(learned)), self.kept
        options = replace(self.options, objective=learned.settings["objective"])
        if (
            in_order := by_falling_rate(learned, found.weights[kept:], event_of(self.table, options))
        ) != learned:
            learned, found = in_order, count(self.completed(in_order))
        counts, weights = (
            np.vstack([own[:kept], own[kept:].sum(axis=0)]) for own in (found.counts, found.weights)
        )
        spreads = found.measures.spreads if found.measures else ()
        if spreads:
            assert isinstance(learned, Tree)
            counted = with_counts(learned, found.counts[kept:], found.weights[kept:], spreads[kept:])
            settled: RuleSet = with_values(counted, options)
        else:
            settled = settle(learned, found.counts[kept:], found.weights[kept:], options)
        policy = with_counts(self.policy, counts, weights, spreads and [*spreads[:kept], None])
        return self._replace(policy=tidied(policy)).completed(settled)


def task_of(table: Table, options: LearnOptions) -> Task:
    if options.first is not None:
        options = replace(options, first=_column(table, options.first, "--first").name)
    if options.monotone:
        directions = _directions(table, options.monotone)
        event = table.rarest if options.class_ is None else options.class_
        options = replace(options, monotone=directions, class_=event)
        # A later timestamp may have an earlier time of day, so testing that would break the order.
        table = replace(table, columns=tuple(c for c in table.columns if c.source not in directions))
    policy = _policy(table)
    if table.policy:
        left = route(policy, table.values, len(table)) == len(policy.rules) - 1
        if not (left if table.weights is None else table.weights[left]).any():
            raise InputError("The rules of --policy take every row, so there is nothing to learn from.")
        policy = recounted(policy, table.target, table.classes, *tally_rules(policy, table))
        table = replace(table.take(left), policy=None, event=table.rarest)
    return Task(table, options, policy)


def _directions(table: Table, given: Mapping[str, str]) -> dict[str, str]:
    directions: dict[str, str] = {}
    for name, direction in given.items():
        column = _column(table, name, "--monotone")
        if not (column.kind.is_ordered or column.ordinal or column.kind is Kind.BOOLEAN):
            raise InputError(
                f"--monotone needs a column with an order, and {column.name!r} is a category. "
                "List its values from lowest to highest with --order."
            )
        if directions.setdefault(column.name, direction) != direction:
            raise InputError(f"--monotone names {column.name!r} twice.")
    return directions


def _column(table: Table, name: str, flag: str) -> Column:
    columns = {column.name: column for column in table.columns}
    if name not in columns and find_name(name, [table.target.name]):
        raise InputError(f"{flag} names the target, {name!r}. Name a column that the rules may test.")
    name = find_column(name, [*columns, *table.left_out], f"{flag} names")
    if name not in columns:
        raise InputError(f"{flag} cannot use {name!r}: {table.left_out[name]}.")
    return columns[name]


def _check_first(learned: RuleSet, options: LearnOptions) -> None:
    root = learned.nodes[0] if isinstance(learned, Tree) else None
    if options.first is not None and not (isinstance(root, Split) and root.column.name == options.first):
        limits = {name: getattr(options, name) for name in ("monotone", "min_leaf", "max_depth")}
        flags = " ".join(as_flags({name: value for name, value in limits.items() if value is not None}))
        reason = f"keeps to {flags}" if flags else "is possible"
        raise InputError(f"--first cannot be met: no split of these rows on {options.first!r} {reason}.")


def _policy(table: Table) -> RuleList:
    outcome, (target, rules) = table.outcome, table.policy or (None, ())
    if target is not None and not find_name(target, [outcome.name]):
        raise InputError(f"--policy decides {target!r}, but the target is {outcome.name!r}.")
    labelled = [replace(rule, label=outcome.answer(rule.label, "--policy")) for rule in rules]
    return RuleList(outcome, _in_a_chain([*labelled, Rule(0, (), table.classes[0])]))


def _in_a_chain(rules: list[Rule]) -> tuple[Rule, ...]:
    return chained([replace(rule, number=number, scope=Scope.PLAIN) for number, rule in enumerate(rules, 1)])
