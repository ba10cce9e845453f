"""The typed table that every source becomes and every learner reads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treecompile.model import Amounts, Classes, Column, Label, Outcome, Rule, RuleSet
from treecompile.model.counting import Measures, spreads_of, totals, with_counts
from treecompile.model.routing import Values, route
from treecompile.model.ruleset import Structure

if TYPE_CHECKING:
    from treecompile.formats.rules.policy import Policy

ONE_CLASS = (0.0,)  # the classes of a numeric target, whose rows are all counted together
Tallied = tuple[NDArray[Any], NDArray[Any], Measures | None]  # as in `RuleCounts`


class Groups(NamedTuple):
    """The groups of rows that --by makes."""

    column: Column
    names: tuple[str, ...]  # in the column's own order, with the missing value last
    codes: NDArray[Any]  # each row's index into `names`

    def take(self, rows: NDArray[Any]) -> "Groups":
        return self._replace(codes=self.codes[rows])

    def rows(self) -> Iterator[tuple[str, NDArray[np.intp]]]:
        """Each group's name, with the indices of its rows."""
        ends = np.bincount(self.codes, minlength=len(self.names)).cumsum()
        return zip(self.names, np.split(np.argsort(self.codes, kind="stable"), ends[:-1]), strict=True)


@dataclass(frozen=True)
class Table:
    """Labelled rows, held column by column."""

    columns: tuple[Column, ...]  # those to learn from, in the source's order
    values: Mapping[str, Values]  # by column name
    target: Column
    classes: tuple[Label, ...]  # sorted
    labels: NDArray[np.unsignedinteger]  # each row's index into classes
    weights: NDArray[np.float64] | None = None  # finite and not negative
    # For the summary and the report: columns left out, each with the reason; rows left out for having
    # no label; and whatever else a user should know about how the source was read.
    left_out: Mapping[str, str] = field(default_factory=dict)
    unlabelled: int = 0
    notices: tuple[str, ...] = ()
    # For each column that was left out, the rows of each class that have no value in it.
    left_out_gaps: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    sampled_from: int = 0  # the labelled rows of the whole table, if this is a sample
    policy: "Policy | None" = None  # `values` has its columns, even those that are not learned from
    event: Label | None = None  # the rarest class of a larger table, if these rows are to go by that
    groups: Groups | None = None
    amounts: NDArray[np.float64] | None = None  # of a numeric target, all finite. See `ONE_CLASS`

    @cached_property
    def gaps(self) -> Mapping[str, NDArray[Any]]:
        """For each column that has missing values, how many rows of each class have one."""
        found = {}
        for column in self.columns:
            values = self.values[column.name]
            if not column.kind.is_ordered:
                found[column.name] = self.by_class(values == len(column.categories))
            elif values.dtype.kind == "f":
                found[column.name] = self.by_class(np.isnan(values))
        return {name: counts for name, counts in found.items() if counts.any()}

    def by_class(self, mask: NDArray[np.bool_]) -> NDArray[Any]:
        return totals(self.labels.compress(mask), None, len(self.classes))

    @property
    def outcome(self) -> Outcome:
        return Classes(self.target, self.classes) if self.amounts is None else Amounts(self.target)

    @property
    def rarest(self) -> Label | None:
        """The class that matters unless a user names one."""
        weights = tuple(totals(self.labels, self.weights, len(self.classes)).tolist())
        whole = Rule(1, (), self.classes[0], weights=weights)
        return Classes(self.target, self.classes).mattering([whole]) if self.event is None else self.event

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: NDArray[Any]) -> "Table":
        """The rows at these indices, or where this mask is true."""
        return replace(
            self,
            values={name: values[rows] for name, values in self.values.items()},
            labels=self.labels[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=self.groups and self.groups.take(rows),
            amounts=None if self.amounts is None else self.amounts[rows],
        )


def count_rules(
    ruleset: RuleSet, table: Table, weights: NDArray[np.float64] | None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The table's rows by rule and class, and their weights."""
    shape = len(ruleset.rules), len(table.classes)
    cells = route(ruleset, table.values, len(table)).astype(np.intp) * shape[1] + table.labels.astype(np.intp)
    counts = totals(cells, None, shape[0] * shape[1]).reshape(shape)
    return counts, counts if weights is None else totals(cells, weights, counts.size).reshape(shape)


def measured(ruleset: Structure, table: Table, reached: NDArray[Any] | None = None) -> Structure:
    """A regression's rules, with the counts and spreads of the table's rows. `reached` saves routing them."""
    assert table.amounts is not None
    size = len(ruleset.rules)
    rules = (route(ruleset, table.values, len(table)) if reached is None else reached).astype(np.intp)
    counts, weights = (totals(rules, weights, size)[:, None] for weights in (None, table.weights))
    return with_counts(ruleset, counts, weights, spreads_of(rules, table.amounts, table.weights, size))


def tally_rules(ruleset: RuleSet, table: Table) -> Tallied:
    """All that scoring needs to know of the table's rows."""
    if table.amounts is None or not isinstance(ruleset.outcome, Amounts):
        return *count_rules(ruleset, table, table.weights), None
    reached = route(ruleset, table.values, len(table)).astype(np.intp)
    answers = np.array([rule.label for rule in ruleset.rules])[reached], ruleset.outcome.guess(ruleset.rules)
    size = len(ruleset.rules)
    counts, weights = (totals(reached, weights, size)[:, None] for weights in (None, table.weights))
    spreads, *errors = (
        spreads_of(reached, numbers, table.weights, size)
        for numbers in (table.amounts, *(np.abs(table.amounts - answer) for answer in answers))
    )
    means = [[own.mean if own else 0.0 for own in pair] for pair in zip(*errors, strict=True)]
    return counts, weights, Measures(spreads, means)


def count_groups(ruleset: RuleSet, table: Table) -> dict[str, Tallied]:
    """As `tally_rules`, for each of the table's groups."""
    parts = table.groups.rows() if table.groups else ()
    return {name: tally_rules(ruleset, table.take(rows)) for name, rows in parts}


class RuleCounts(NamedTuple):
    """A source's labelled rows, by rule and class."""

    target: Column  # with the classes as text
    classes: tuple[Label, ...]  # as `labels_by_model` gives them
    counts: NDArray[Any]
    weights: NDArray[Any]  # the counts again, where rows have no weights
    measures: Measures | None = None  # of a numeric target
    unlabelled: int = 0
    notices: tuple[str, ...] = ()
    table: Table | None = None  # the rows themselves, if they were held in memory
    by: Column | None = None
    groups: Mapping[str, Tallied] = {}  # for each of its values

    @classmethod
    def of(cls, ruleset: RuleSet, table: Table) -> "RuleCounts":
        tallied = tally_rules(ruleset, table)
        by, groups = table.groups and table.groups.column, count_groups(ruleset, table)
        return cls(table.target, table.classes, *tallied, table.unlabelled, table.notices, table, by, groups)

    @property
    def truth(self) -> Outcome:
        return Amounts(self.target) if self.measures else Classes(self.target, self.classes)
