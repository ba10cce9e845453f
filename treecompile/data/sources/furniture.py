"""Rows of a file or a sheet that are no data: empty ones, repeats of the header, and totals."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treecompile.data.kinds.numbers import PLAIN, parse_numbers
from treecompile.data.sources.header import is_figure
from treecompile.data.sources.source import Batch, Places, Source
from treecompile.tree.columns import cell_text

_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|average|avg|mean|count|итого|合计|总计|合計)\W*",
    re.I,
)
_MOST_SUMMARY_ROWS = 4


def without_furniture(
    source: Source, frame: pl.DataFrame, places: Places, share: float, empty_rows: bool
) -> Batch:
    """The batch of the frame's data rows. It is the last one if its share is 1."""
    drop = np.zeros(len(frame), bool)
    if frame[:, -1].has_nulls():
        drop |= frame.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
    last = len(frame) - 1 - int(drop[::-1].argmin()) if len(frame) else 0
    drop &= not empty_rows
    if len(repeats := _header_repeats(source, frame)):
        drop[repeats] = True
        source.notice("Rows that repeat the header are left out.")
    if share == 1 and last > 0 and (summary := _summary_rows(frame, last)):
        drop[summary] = True
        for row in summary:
            source.notice(f"{source.unit.capitalize()} {places[row]} holds totals, and is left out.")
    if drop.any():
        frame, places = frame.filter(~drop), np.asarray(places)[~drop]
    return Batch(lambda name: frame.to_series(source.positions[name]), places, share)


def _header_repeats(source: Source, frame: pl.DataFrame) -> NDArray[np.intp]:
    """Rows that equal the header, as in joined files, unless each of their cells is also data."""
    final = frame[:, -1]
    if frame.width == 1 or final.dtype != pl.String or not (final == source.header[-1]).any():
        return np.flatnonzero([])
    named = zip(frame, source.header, strict=True)
    same = np.array([(cells.cast(pl.String).fill_null("") == name).to_numpy() for cells, name in named])
    repeats = np.flatnonzero(same.all(axis=0))
    return repeats if same.sum(axis=1).min() == len(repeats) else repeats[:0]


def _summary_rows(frame: pl.DataFrame, last: int) -> range:
    """The rows of totals and the like that end the table."""
    first = last + 1
    while first > max(last - _MOST_SUMMARY_ROWS, 1) and _is_marked(frame, first - 1):
        first -= 1
    top = min(first, last)
    figures, words = _figures_and_words(frame, top)
    has_gaps = len(figures) + len(words) < frame.width
    columns = (_last_and_above(frame[name][: top + 1]) for name in figures)
    if first <= last:
        found = has_gaps or any(
            len(above) and (final > above.max() or _is_mean(final, above)) for final, above in columns
        )
    else:
        is_bare = bool(figures) and not words and last >= 5 and (has_gaps or len(figures) > 1)
        found = is_bare and all(
            final > above.max(initial=0) and np.isclose(final, above.sum(), rtol=1e-6)
            for final, above in columns
        )
    return range(top, last + 1) if found else range(0)


def _figures_and_words(frame: pl.DataFrame, row: int) -> tuple[list[str], list[str]]:
    """The columns in which the row has a figure, and those in which it has another text."""
    cells = {name: cell_text(cell) for name, cell in frame.row(row, named=True).items()}
    figures = [name for name, text in cells.items() if is_figure(text)]
    return figures, [name for name, text in cells.items() if text and not is_figure(text)]


def _is_marked(frame: pl.DataFrame, row: int) -> bool:
    """Whether the row has figures and one word, such as Total, that no row above has."""
    figures, words = _figures_and_words(frame, row)
    if not figures or len(words) != 1:
        return False
    word = frame[words[0]][row]
    return bool(_SUMMARY.fullmatch(str(word).strip())) and word not in frame[words[0]][:row]


def _is_mean(number: float, numbers: NDArray[np.float64]) -> bool:
    """A whole number may be the mean by chance."""
    return bool(number % 1 and abs(number - numbers.mean()) <= 0.005)


def _last_and_above(cells: pl.Series) -> tuple[float, NDArray[np.float64]]:
    numbers = parse_numbers(cells.cast(pl.String), PLAIN).to_numpy()
    return numbers[-1], numbers[:-1][np.isfinite(numbers[:-1])]
