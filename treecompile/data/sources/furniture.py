"""Rows of a file or a sheet that are no data: empty ones, repeats of the header, and totals."""

import re

import numpy as np
import polars as pl

from treecompile.data.kinds.numbers import PLAIN, parse_numbers
from treecompile.data.sources.header import is_figure
from treecompile.data.sources.source import Batch, Places, Source

_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|итого|合计|总计|合計)\W*", re.I)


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
    if share == 1 and last > 0 and _holds_totals(frame, last):
        drop[last] = True
        source.notice(f"{source.unit.capitalize()} {places[last]} holds totals, and is left out.")
    if drop.any():
        frame, places = frame.filter(~drop), np.asarray(places)[~drop]
    return Batch(lambda name: frame.to_series(source.positions[name]), places, share)


def _header_repeats(source: Source, frame: pl.DataFrame) -> pl.Series:
    final = frame[:, -1]
    if frame.width == 1 or final.dtype != pl.String or not (final == source.header[-1]).any():
        return pl.Series()
    same = (
        cells.cast(pl.String).fill_null("") == name for cells, name in zip(frame, source.header, strict=True)
    )
    return pl.select(pl.all_horizontal(same)).to_series().arg_true()


def _holds_totals(frame: pl.DataFrame, last: int) -> bool:
    """Whether the row is figures that either are marked as totals or add up."""
    cells = {
        name: str(cell).strip() for name, cell in frame.row(last, named=True).items() if cell is not None
    }
    figures = [name for name, text in cells.items() if is_figure(text)]
    words = [name for name, text in cells.items() if text and name not in figures]
    if not figures or len(words) > 1:
        return False
    if words and not (_TOTAL.fullmatch(cells[words[0]]) and cells[words[0]] not in frame[words[0]][:last]):
        return False
    has_gaps = len(figures) + len(words) < frame.width
    sums = (_stands_out(frame[name][: last + 1], by_sum=not words) for name in figures)
    if words:
        return has_gaps or any(sums)
    return last >= 5 and (has_gaps or len(figures) > 1) and all(sums)


def _stands_out(cells: pl.Series, by_sum: bool) -> bool:
    """Whether the last number exceeds all above it and, if asked, is their sum."""
    numbers = parse_numbers(cells.cast(pl.String), PLAIN).to_numpy()
    above, final = numbers[:-1][np.isfinite(numbers[:-1])], numbers[-1]
    return bool(final > above.max(initial=0) and (not by_sum or np.isclose(final, above.sum(), rtol=1e-6)))
