"""Rows made from a model itself, on which any slip in an artifact shows."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice, takewhile
from typing import TypeVar

from treecompile.model import (
    HIGHEST,
    LOWEST,
    Among,
    Column,
    Condition,
    Cut,
    Range,
    Row,
    RuleList,
    RuleSet,
    Split,
    Test,
    Tree,
    Value,
)
from treecompile.model.columns import twins
from treecompile.model.regions import Box, boxes_of
from treecompile.options import CompileOptions
from treecompile.util.errors import InputError
from treecompile.verify.distinguishing import Conditions, ListSearch, TreeSearch, intersection, narrowed
from treecompile.verify.probe_values import (
    ANY_DAY,
    MALFORMED,
    AddedLiterals,
    Place,
    beside,
    gaps,
    spellings,
    timestamp,
    unseen,
    value_meeting,
    variants,
)
from treecompile.verify.reference import is_unreadable
from treecompile.verify.rows import Rows

Probe = dict[str, object]
T = TypeVar("T")

# Every test gets the values that it names. The rest are dealt out among the tests in turn.
_THOROUGH_TESTS = 2  # per column: these get every variant
_VARIANTS = 2  # at each other test
_UNLISTED_CATEGORIES, _UNLISTED_IN_ALL = 40, 8_000  # at each test, and at all but those of an edited tree
_MALFORMED_TESTS = 25  # per column: an engine that raises needs a query for each such row
_FURTHER_CUTS = 64
_RIVAL_BRANCHES, _RIVAL_RULES = 5, 40
_ADDED_ROWS = 20_000
_BAD_COLUMNS = 50  # of a list: these get a bad value on and off each path
_STEPS, _STEPS_A_RULE = 3_000_000, 2_000  # of searching a list
_PLACES: tuple[Place, ...] = ("middle", "low", "high")


class Probes:
    """All the rows for an artifact. Those of one model that give the same answers share them."""

    def __init__(self) -> None:
        self._made: dict[object, Rows] = {}

    def rows(self, ruleset: RuleSet, options: CompileOptions, added: AddedLiterals | None = None) -> Rows:
        answers = ruleset.answers(options.outputs[0], options.class_)
        literals = [added.values(column) for column in ruleset.columns] if added and added.is_edited else None
        key = tuple(answers.values()), options.unknown, repr(literals)
        if key not in self._made:
            rows = probe_rows(ruleset, options, added=added)
            self._made[key] = Rows.of([*rows, *without_a_column(rows)])
        return self._made[key]


def probe_rows(
    ruleset: RuleSet,
    options: CompileOptions | None = None,
    *,
    invalid: bool = True,
    added: AddedLiterals | None = None,
) -> list[Probe]:
    """Rows for every rule and every test, each with all of the model's columns.

    `options` say what the artifact returns, and so which rules it can tell apart. Without `invalid`, every
    value is of its column's kind. What is `added` is tried at every test, and at rules while there is room.
    """
    settings = (ruleset, options or CompileOptions(), invalid, added or AddedLiterals())
    in_cells = partial(_in_cells, ruleset, invalid)
    if isinstance(ruleset, Tree):
        return list(in_cells(_TreeProber(*settings).rows(ruleset)))
    assert isinstance(ruleset, RuleList)
    # Rules overlap, so many of them ask for the same row. As text, 1, 1.0 and True stay apart.
    return list({repr(row): row for row in in_cells(_ListProber(*settings).rows(ruleset))}.values())


def _in_cells(ruleset: RuleSet, invalid: bool, probes: Iterator[Probe]) -> Iterator[Probe]:
    """Probes are made with a value for each column. A timestamp's day and time then go into one cell."""
    times = [column for column in ruleset.columns if column.source]
    stamped = [*times, *(day for day, _ in twins(ruleset.columns))]
    for probe in probes:
        row = dict(probe) if times else probe
        for time in times:
            row[time.source] = timestamp(row.get(time.source, ANY_DAY), row.pop(time.name))
        if invalid or not any(is_unreadable(column, row[column.cell]) for column in stamped):
            yield row


def without_a_column(rows: Sequence[Row]) -> list[Probe]:
    """Some of the rows, each less one column. That is an error exactly where the path needs the column."""
    names = list(rows[0])
    spread = rows[:: max(len(rows) // 20, 1)]
    return [{name: row[name] for name in names if name != gone} for row in spread for gone in names[:20]]


class _Prober:
    """Which values to try at a test. The rows that carry them there depend on the model's structure."""

    def __init__(
        self, ruleset: RuleSet, options: CompileOptions, invalid: bool, added: AddedLiterals
    ) -> None:
        self._invalid = invalid
        self._strict = options.unknown == "error"
        self._answers = ruleset.answers(options.outputs[0], options.class_)
        columns = {column.name: column for column in ruleset.columns}
        self._value = cache(lambda name, condition, place: value_meeting(columns[name], condition, place))
        self._spellings = cache(spellings)
        self._known = {name: _known_values(column) for name, column in columns.items()}
        self._usual = {name: self._value(name, known, "middle") for name, known in self._known.items()}
        self._added = {name: added.values(column) for name, column in columns.items()}
        self._room, self._unlisted = _ADDED_ROWS, _UNLISTED_CATEGORIES
        if not (added.is_edited and isinstance(ruleset, Tree)):
            lists = sum(isinstance(condition, Among) for _, condition in ruleset.tests())
            self._unlisted = min(self._unlisted, 1 + _UNLISTED_IN_ALL // (1 + lists))
        self._visits: Counter[str] = Counter()
        self._first_reads: Counter[str] = Counter()

    def _row(self, region: Conditions, place: Place = "middle") -> Probe:
        return self._usual | {name: self._value(name, condition, place) for name, condition in region.items()}

    def _at_rule(self, corners: Sequence[Probe]) -> Iterator[Probe]:
        yield from _distinct(corners)
        if self._room > 0:
            rows = [corners[0] | {name: raw} for name, added in self._added.items() for raw in added]
            self._room -= len(rows)
            yield from rows

    def _at_test(
        self,
        column: Column,
        conditions: Sequence[Condition],
        first_read: Probe | None,
        carriers: Callable[[Value], list[Probe]],
    ) -> Iterator[Probe]:
        """`carriers` gives the rows for a value, and `first_read` is one that has not read the column yet."""
        carriers = cache(carriers)
        for raw in self._values(column, conditions, first_read is not None, carriers):
            try:
                rows = carriers(column.read(raw))
            except InputError:
                rows = [first_read] if self._invalid and first_read else []
            yield from (row | {column.name: raw} for row in rows)

    def _values(
        self,
        column: Column,
        conditions: Sequence[Condition],
        first_read: bool,
        arrives: Callable[[Value], object],
    ) -> Iterator[object]:
        turn = self._visits[column.name]
        self._visits[column.name] += 1
        yield from gaps(column)
        yield from self._added[column.name]
        if column.kind.is_ordered:
            plain = [raw for cut in _cuts(conditions) for raw in beside(column, cut)]
            yield from plain
        else:
            listed = {text for among in conditions if isinstance(among, Among) for text in among.values}
            others = (text for text in _from(column.categories, turn * self._unlisted) if text not in listed)
            for category in [*sorted(listed), *islice(others, self._unlisted)]:
                yield from self._spellings(column).get(category, [category])
            yield unseen(column)
            plain = [text for text in sorted(listed) if arrives(text)]
        if not plain and (usual := self._usual[column.name]) is not None:
            plain = [usual]
            yield usual
        for base in islice(_from(plain, turn), 2 if turn < _THOROUGH_TESTS else 1):
            forms = variants(column, base)
            yield from forms if turn < _THOROUGH_TESTS else islice(_from(forms, turn * _VARIANTS), _VARIANTS)
        if first_read and (reads := self._first_reads[column.name]) < _MALFORMED_TESTS:
            self._first_reads[column.name] += 1
            yield from islice(_from(MALFORMED.get(column.kind, ()), reads), 1 if reads else None)


class _TreeProber(_Prober):
    def rows(self, tree: Tree) -> Iterator[Probe]:
        self._tree, self._search = tree, TreeSearch(tree, self._answers, self._strict)
        cuts: dict[str, set[Cut]] = defaultdict(set)
        for column, condition in tree.tests():
            cuts[column.name].update(_cuts([condition]))
        self._all_cuts = {name: sorted(found) for name, found in cuts.items()}
        # Under --unknown error, only rows of known values get far enough to show anything.
        pending: list[tuple[int, Conditions, set[str]]] = [(0, self._known if self._strict else {}, set())]
        while pending:
            index, region, read = pending.pop()
            if not isinstance(split := tree.nodes[index], Split):
                yield from self._at_rule([self._row(region, place) for place in _PLACES])
                continue
            name, conditions = split.column.name, [branch.condition for branch in split.branches]
            first_read = None if name in read else self._row(region)
            carriers = self._carriers(split, region, name in read)
            yield from self._at_test(split.column, conditions, first_read, carriers)
            for cut in _cuts(conditions):
                yield from self._beyond(split, region, cut)
            for condition, child in reversed(split.branches):
                if (part := narrowed(region, name, condition)) is not None:
                    pending.append((child, part, read | {name}))

    def _carriers(self, split: Split, region: Conditions, was_read: bool) -> Callable[[Value], list[Probe]]:
        """Gives rows whose answer would change if a value took another branch: one for each such branch."""
        name, found = split.column.name, dict[object, list[Probe]]()
        is_tested_again = any(name in self._search.columns[child] for _, child in split.branches)
        plain = self._row(region)

        def row_in(part: Conditions) -> Probe:
            narrower = (
                (own, condition) for own, condition in part.items() if condition is not region.get(own)
            )
            return plain | {own: self._value(own, condition, "middle") for own, condition in narrower}

        def carriers(value: Value) -> list[Probe]:
            if was_read and not region[name].matches(value):
                return []
            own = split.branch_for(value).child
            # Unless the column is tested again, the values of one branch all need the same rows.
            if (key := value if is_tested_again else own) not in found:
                difference = partial(self._search.difference, own, region=region, name=name, value=value)
                parts = map(difference, self._rivals(split, own))
                found[key] = _distinct([row_in(part) for part in parts if part is not None]) or [plain]
            return found[key]

        return carriers

    def _rivals(self, split: Split, own: int) -> set[int]:
        """Where a value may stray. Among many branches: to a neighbour, a catch-all or the largest."""
        children = [branch.child for branch in split.branches]
        if len(children) > _RIVAL_BRANCHES:
            place = children.index(own)
            catch_alls = [
                child for c, child in split.branches if c.missing or (isinstance(c, Among) and c.negated)
            ]
            largest = sorted(children, key=self._tree.leaf_counts.__getitem__)[-1]
            children = [*children[max(place - 1, 0) : place + 2], *catch_alls, largest]
        return set(children) - {own}

    def _beyond(self, split: Split, region: Conditions, cut: Cut) -> Iterator[Probe]:
        """Where both sides of a cut agree beside it, the nearest rows on each side where they do not."""
        column, name = split.column, split.column.name
        sides = [column.read(raw) for raw in beside(column, cut)]
        children = [split.branch_for(value).child for value in sides]
        cuts = self._all_cuts[name]
        place = bisect_left(cuts, cut)
        outward = (cuts[: place + 1][::-1][:_FURTHER_CUTS], cuts[place : place + _FURTHER_CUTS])
        for side, (own, rival) in enumerate((children, children[::-1])):
            for further in outward[side] if name in self._search.columns[own] else ():
                raw = beside(column, further)[side]
                value = column.read(raw)
                if split.branch_for(value).child != own or (
                    name in region and not region[name].matches(value)
                ):
                    break
                if (part := self._search.difference(own, rival, region, name, value)) is not None:
                    if further != cut:
                        yield self._row(part) | {name: raw}
                    break


class _ListProber(_Prober):
    def rows(self, rules: RuleList) -> Iterator[Probe]:
        *tested, last = rules.tried
        known = tuple(Test(column, self._known[column.name]) for column in rules.columns)
        self._axes, (*boxes, known_box) = boxes_of([*tested, replace(last, tests=known)])
        self._piece = cache(lambda name, bit: self._axes[name].condition(1 << bit - 1))
        # Under --unknown error, only rows of known values get far enough to show anything.
        self._within = partial(intersection, known_box if self._strict else {})
        listed = list(zip([*boxes, {}], (self._answers[rule.number] for rule in rules.tried), strict=True))
        steps = _STEPS + _STEPS_A_RULE * len(listed)
        self._search = search = ListSearch(listed, self._axes, steps)
        # To a row with a bad value, the model is another list: a rule that gets to that column answers None.
        failing = [c for c in rules.inputs if self._strict or (self._invalid and c.kind in MALFORMED)]
        self._bad = {c.name: None if self._strict else MALFORMED[c.kind][0] for c in failing[:_BAD_COLUMNS]}
        self._failing: dict[str, ListSearch] = {}
        for name in self._bad:
            cut_short = [(_before(box, name), None if name in box else answer) for box, answer in listed]
            self._failing[name] = ListSearch(cut_short, self._axes, steps // len(self._bad))
        for place, box in enumerate(search.boxes):
            if (found := search.reaching(place, self._within(box))) is not None:
                yield from self._at_rule([self._row_in(found, corner) for corner in _PLACES])
                yield from self._in_order(search, place)
        for name, bad in self._bad.items():
            yield from (row | {name: bad} for row in self._short_circuits(name))
        for place, rule in enumerate(tested):
            for column, condition in rule.tests:
                yield from self._at_list_test(place, column, condition)

    def _row_in(self, box: Box, place: Place = "middle") -> Probe:
        """A row from each mask's lowest piece or its highest, and with a missing value only if it must."""
        masks = {name: mask & self._axes[name].values or mask for name, mask in box.items() if mask}
        bits = {name: (m if place == "high" else m & -m).bit_length() for name, m in masks.items()}
        return self._row({name: self._piece(name, bit) for name, bit in bits.items()}, place)

    def _reaching(self, search: ListSearch, place: int, box: Box) -> list[Probe]:
        return [] if (found := search.reaching(place, self._within(box))) is None else [self._row_in(found)]

    def _in_order(self, search: ListSearch, place: int) -> Iterator[Probe]:
        """Rows for which later rules hold too, so that a rule that is moved or deleted shows."""
        for shared, next_in in islice(search.rivals(place, self._within(search.boxes[place])), _RIVAL_RULES):
            yield from self._reaching(search, place, shared) if next_in is None else [self._row_in(next_in)]

    def _short_circuits(self, name: str) -> Iterator[Probe]:
        """Rows on which it shows whether this column is read before or after each other test and rule."""
        search = self._failing[name]
        for place, box in enumerate(self._search.boxes):
            if search.is_spent or not self._reaching(search, place, {}):
                return
            yield from self._in_order(search, place)
            if name in box:
                yield from self._reaching(search, place, box)
                for other in (other for other in box if other != name):
                    fails = _before(box, name) | {other: self._axes[other].everything & ~box[other]}
                    if found := search.difference(place, self._within(fails)):
                        yield self._row_in(found)

    def _at_list_test(self, place: int, column: Column, condition: Condition) -> Iterator[Probe]:
        name, axis, box = column.name, self._axes[column.name], self._search.boxes[place]
        unread = self._reaching(self._failing[name], place, _before(box, name)) if name in self._bad else []
        if name not in self._bad and (self._strict or column.kind in MALFORMED):
            unread = [self._row_in(box)]

        def carriers(value: Value) -> list[Probe]:
            if self._strict and not column.is_known(value):
                return unread
            piece = axis.piece(value)
            return self._deciding(place, name, piece) or self._reaching(
                self._search, place, box | {name: piece}
            )

        yield from self._at_test(column, [condition], next(iter(unread), None), carriers)
        for cut in _cuts([condition]):
            above = axis.mask(Range(low=cut))
            yield from self._nearest(place, name, axis.values & ~above, "high")
            yield from self._nearest(place, name, above, "low")

    def _deciding(self, place: int, name: str, piece: int) -> list[Probe]:
        """A row whose answer this test decides. Failing that, one on which it decides what else is read."""
        for other, search in [(None, self._search), *self._failing.items()]:
            box = search.boxes[place]
            if name in box and (found := search.difference(place, self._within(box) | {name: piece})):
                return [self._row_in(found) | ({} if other is None else {other: self._bad[other]})]
        return []

    def _nearest(self, place: int, name: str, side: int, edge: Place) -> Iterator[Probe]:
        """Other rules may hide the values beside a cut. This is the nearest on one side that they leave."""
        for _ in range(min(side.bit_count(), _FURTHER_CUTS)):
            piece = side & -side if edge == "low" else 1 << side.bit_length() - 1
            if rows := self._deciding(place, name, piece):
                yield rows[0] | {name: self._row_in({name: piece}, edge)[name]}
                return
            side ^= piece


def _before(box: Box, name: str) -> Box:
    """The tests that a rule makes before it reads this column."""
    return dict(takewhile(lambda test: test[0] != name, box.items()))


def _known_values(column: Column) -> Condition:
    return Range() if column.kind.is_ordered else Among(frozenset(column.categories))


def _cuts(conditions: Sequence[Condition]) -> list[Cut]:
    spans = (span for span in conditions if isinstance(span, Range) and span.has_values)
    return sorted({cut for span in spans for cut in (span.low, span.high)} - {LOWEST, HIGHEST})


def _distinct(rows: Sequence[Probe]) -> list[Probe]:
    return [row for i, row in enumerate(rows) if row not in rows[:i]]


def _from(items: Sequence[T], start: int) -> Iterator[T]:
    """Every item once, from this place round."""
    return (items[(start + i) % len(items)] for i in range(len(items)))
