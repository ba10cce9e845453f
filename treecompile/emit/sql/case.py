"""A tree as the lines of a CASE expression."""

from collections.abc import Iterator, Mapping, Sequence

from treecompile.emit.layout import Block
from treecompile.emit.sql.readings import both
from treecompile.emit.sql.scope import Guard, Line, Scope


def case_lines(
    block: Block, scope: Scope, results: Mapping[int, str], guards: Sequence[Guard], strict: bool
) -> list[Line]:
    """`results` has a literal for each rule's number. If `strict`, missing and unseen values give NULL."""

    labels_rules = any(result != str(number) for number, result in results.items())

    def arms(block: Block, depth: int, path: tuple[str, ...], present: frozenset[str]) -> Iterator[Line]:
        """`path` holds the tests of branches too deep for a CASE of their own."""
        for step in block.steps:
            name, reading = step.column.name, scope.readings[step.column.name]
            if strict and name not in present:
                yield Line(depth, f"WHEN {both(*path, reading.unknown())} THEN NULL", "missing or unseen")
                present |= {name}
            for arm in step.arms:
                tests = (*path, reading.test(arm.shortened, name in present))
                inside = present if arm.condition.missing else present | {name}
                if arm.body.steps and depth < scope.dialect.deepest_case:
                    yield Line(depth, f"WHEN {both(*tests)} THEN CASE")
                    yield from arms(arm.body, depth + 1, (), inside)
                    yield Line(depth, "END")
                else:
                    yield from arms(arm.body, depth, tests, inside)
            if not step.rest.missing:
                present |= {name}
        start = f"WHEN {both(*path)} THEN" if path else "ELSE"
        number = block.rule.number
        yield Line(depth, f"{start} {results[number]}", f"rule {number}" * labels_rules)

    if not block.steps:
        return [Line(0, results[block.rule.number])]
    refusals = [Line(1, f"WHEN {guard.test} THEN NULL", guard.reason) for guard in guards]
    return [Line(0, "CASE"), *refusals, *arms(block, 1, (), frozenset()), Line(0, "END")]


def guard_once(scope: Scope) -> list[Guard]:
    """The scope's guards or, where it names its values, one test of a value that holds them all."""
    guards = scope.guards()
    if not guards or scope.binding == "inline":
        return guards
    lines = [
        Line(0, "CASE"),
        *(Line(1, f"WHEN {test} THEN 1", reason) for test, reason in guards),
        Line(0, "END"),
    ]
    return [Guard(f"{scope.bind('unreadable', lines)} = 1", "a value that is not of its column's kind")]
