"""Impurity, always times the weight of the rows, so that branches simply add up."""

import math

import numpy as np

from treecompile.learners.kernels.records import Array
from treecompile.learners.kernels.runtime import kernel

# Most counts are small whole numbers, and looking one up is several times as fast as a logarithm.
_TABULATED = 4096
_X_LOG_X = np.arange(_TABULATED) * np.log(np.maximum(np.arange(_TABULATED), 1))


@kernel
def x_log_x(x: float) -> float:
    whole = int(x)
    if whole == x and whole < _TABULATED:
        return np.float64(_X_LOG_X[np.uint64(whole)])
    return x * math.log(x)


@kernel
def term(count: float, gini: bool) -> float:
    """One class's part in an impurity."""
    return count * count if gini else x_log_x(count)


@kernel
def from_terms(weight: float, terms: float, gini: bool) -> float:
    """Gini impurity, or entropy in nats. Subtracting before dividing keeps a nearly pure node's digits."""
    return (weight * weight - terms) / weight if gini else x_log_x(weight) - terms


@kernel
def weight_of(counts: Array, live: Array) -> float:
    weight = 0.0
    for label in live:
        weight += counts[label]
    return weight


@kernel
def impurity(counts: Array, live: Array, gini: bool) -> float:
    terms = 0.0
    for label in live:
        terms += term(counts[label], gini)
    return from_terms(weight_of(counts, live), terms, gini)


@kernel
def errors(counts: Array) -> float:
    """The weight outside the heaviest class."""
    weight = heaviest = 0.0
    for count in counts:
        weight += count
        heaviest = max(heaviest, count)
    return weight - heaviest
