"""Where an event is too rare for any rule to predict it, its rates may still tell the rows apart."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from treecompile.data.table import Table, count_rules
from treecompile.learners.binning import coded_once
from treecompile.learners.finish import settle
from treecompile.learners.weights import as_rows
from treecompile.model import RuleSet
from treecompile.options import LearnOptions

Sizes = Sequence[int | None]
Learn = Callable[[Table, LearnOptions, Sizes], list[RuleSet]]

_MARGIN = 3  # nats: the rates must be 20 times as likely as what chance and the choice of tests can give


def for_one_class(learn: Learn, table: Table, options: LearnOptions, sizes: Sizes) -> list[RuleSet]:
    """Where labels are to be replaced, or tell nothing, no rule is spent on telling other classes apart."""
    if not options.relabels and not all(map(_has_one_label, models := learn(table, options, sizes))):
        return models
    classes = table.outcome.classes()
    event = classes.index(classes.find(table.rarest if options.class_ is None else options.class_))
    pooled = np.where(table.labels == event, event, int(event == 0)).astype(table.labels.dtype)
    models = learn(replace(table, labels=pooled), options, sizes)
    return [settle(model, *count_rules(model, table, table.weights), options) for model in models]


def for_labels_or_rates(learn: Learn, table: Table, options: LearnOptions, sizes: Sizes) -> list[RuleSet]:
    """The model of each size or, if that gives one label and rates clearly differ, one learned for rates."""
    with coded_once(table):
        by_size = dict(zip(sizes, learn(table, options, sizes), strict=True))
        single = [size for size, model in by_size.items() if _has_one_label(model) and size != 1]
        if single and len(table.classes) > 1:
            options = replace(options, objective="probability")
            for size, rates in zip(single, learn(table, options, single), strict=True):
                if _clearly_differ(rates, table, options):
                    by_size[size] = rates
    return [by_size[size] for size in sizes]


def _has_one_label(model: RuleSet) -> bool:
    return len({rule.label for rule in model.rules}) == 1


def _clearly_differ(ruleset: RuleSet, table: Table, options: LearnOptions) -> bool:
    """Whether the rates tell more of the labels than it takes to name a column and a cut for each rule."""
    repeats = as_rows(table, options, effective=True) is table.weights  # other weights are no evidence
    amounts = np.array([rule.own_weights if repeats else rule.counts for rule in ruleset.rules], float)
    rows, seen = amounts.sum(), amounts > 0
    expected = np.outer(amounts.sum(axis=1), amounts.sum(axis=0)) / rows
    gain = (amounts[seen] * np.log(amounts[seen] / expected[seen])).sum()
    return bool(gain > _MARGIN + (len(amounts) - 1) * math.log(max(len(table.columns), 1) * rows))
