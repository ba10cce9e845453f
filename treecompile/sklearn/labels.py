"""scikit-learn's classes as a tree's."""

from typing import Any

from numpy.typing import NDArray

from treecompile.tree import Column, Kind, Label


def outcome(name: str, classes: NDArray[Any]) -> tuple[Column, tuple[Label, ...]]:
    """The target column and the labels, in the order of `classes_`."""
    values = classes.tolist()
    if all(isinstance(value, bool) for value in values):
        return Column(name, Kind.BOOLEAN, tuple(str(value).lower() for value in values)), tuple(values)
    whole = all(isinstance(value, int | float) and value % 1 == 0 for value in values)
    labels: tuple[Label, ...] = tuple(map(int, values)) if whole else tuple(map(str, values))
    return Column(name, Kind.CATEGORY, tuple(map(str, labels))), labels
