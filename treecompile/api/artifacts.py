"""Compile a model, and verify what was compiled."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treecompile import emit
from treecompile.api.files import FilePath, check_output
from treecompile.api.keywords import source_from, takes
from treecompile.audit.origin import Origin
from treecompile.engines import source_name
from treecompile.engines.connections import dialect_of
from treecompile.model import RuleSet
from treecompile.model.columns import by_cell
from treecompile.options import (
    COMPILING,
    OPENING,
    CompileOptions,
    EngineOptions,
    ReadOptions,
    gathered,
    given_options,
)
from treecompile.sources import CHECKED_ROWS, EngineSource, Source, source_of
from treecompile.targets import TARGETS, binary_extensions, find_target, resolve, target_of_file
from treecompile.util.errors import CheckError, InputError
from treecompile.util.files import replacing
from treecompile.util.text import enumerated
from treecompile.util.urls import refuse_url

if TYPE_CHECKING:
    from treecompile.verify import Verdict

_USUAL_TARGETS = ("python", "sql", "rules", "json")  # those that run with no other tool
_log = logging.getLogger(__name__)


class Compilable:
    """The half of `Model` that makes artifacts."""

    def __init__(self, ruleset: RuleSet, origin: Origin | None = None, pipe: Source | None = None) -> None:
        self.tree = ruleset
        self._origin = origin or Origin()
        self._pipe = pipe  # that its rows came through, for a check on the same rows

    @takes(COMPILING | OPENING)
    def compile(
        self,
        to: str = "rules",
        *,
        check: bool = False,
        data: object = None,
        db: str | None = None,
        **keywords: Any,
    ) -> str:
        """The model as the text of an artifact.

            model.compile("sql", dialect="postgres", table="loans", returns="probability")

        Args:
            to: A target, such as "rules", "python", "sql", "json", "svg" or "html".
            check: Execute the artifact on probe rows, and raise `CheckError` if it disagrees.
            data: A table for the check. A file's or a frame's first 10,000 rows are run too, and SQL in
                a database's dialect runs on that server and table.
            db: The URL of the database that has `table`. SQL is written for that table's column types.
        """
        find_target(to, gathered(CompileOptions, keywords))
        if not (check or keywords.get("cells")) and (data is not None or keywords.keys() & OPENING):
            raise InputError("In compiling, a table is read only to check the artifact. Add check=True.")
        if db is not None and not (TARGETS[to].heeds("types") and keywords.get("table")):
            raise InputError(
                "In compiling, --db reads the column types of a table. Give --to sql and --table."
            )
        live = _live(db, keywords)
        options = self._options(to, keywords, data, live)
        text = emit.compile_rules(self.tree, to, options, self._origin)
        local = [f"{name!r} ({c.notation})" for name, c in by_cell(self.tree.columns).items() if c.notation]
        if local and (options.template is not None or TARGETS[to].options):
            # Generated code reads only plain numbers and ISO dates from text.
            _log.warning(
                "These columns were written in a local form, and must reach the generated code typed, "
                "as numbers, dates or times: %s.",
                enumerated(local),
            )
        if TARGETS[to].is_code and (caveats := emit.caveats(self.tree, options)):
            _log.warning(" ".join(caveats))
        if options.cells and self.tree.inputs:
            places = [f"{name!r} in {options.rename[name]}" for name in by_cell(self.tree.inputs)]
            _log.info("The formula reads %s. Paste it into that row, and fill down.", enumerated(places))
        if check:
            self._check(to, options, text, None if data is None else source_from(data, keywords), live)
        return text

    @takes(COMPILING | OPENING)
    def save(
        self,
        path: FilePath,
        to: str | None = None,
        *,
        check: bool = False,
        data: object = None,
        db: str | None = None,
        **keywords: Any,
    ) -> None:
        """As `compile`, into a file, atomically. The extension names the target, and JSON is the default."""
        rows = None if self._origin.is_model else self._origin.name
        to = to or target_of_file(path) or "json"
        binary = binary_extensions(to, keywords.get("template"))
        check_output(path, rows, data, db, keywords.get("template"), binary=binary)
        if to == "java" and not keywords.get("name") and Path(path).stem.isidentifier():
            keywords["name"] = Path(path).stem  # javac wants a class to have its file's name
        if Path(path).suffix.lower() in binary and not (check or data is not None or db):
            find_target(to, gathered(CompileOptions, keywords))
            content = resolve(str(TARGETS[to].workbook))(
                emit.disclosed(self.tree, gathered(CompileOptions, keywords))
            )
        else:  # which refuses to check a table
            content = self.compile(to, check=check, data=data, db=db, **keywords).encode()
        with replacing(path) as file:
            file.write(content)

    @takes(COMPILING | OPENING)
    def verify(
        self,
        to: str | None = None,
        *,
        text: str | None = None,
        file: FilePath | None = None,
        data: object = None,
        db: str | None = None,
        **keywords: Any,
    ) -> "Verdict":
        """Execute an artifact on probe rows and compare it with the model. See `.passed` and `.describe()`.

        Args:
            to: The artifact's target. Default: by the extension of `file`, else "python".
            text, file: A deployed copy, or its path. Default: a fresh one, compiled with the keywords.
            data: A table whose rows are run too.
            db: The URL of a database on which to run SQL. With `table`, it runs on that table's rows too.
        """
        from treecompile.verify import verify

        name = None if file is None else os.fspath(file)
        refuse_url(name, "An artifact")
        if (to := to or ("python" if name is None else target_of_file(name))) is None:
            raise InputError(f"The extension of {name!r} does not tell its language. Name it with --to.")
        text, rows, live = _deployed(to, text, file), self._rows(data, keywords), _live(db, keywords)
        options = self._options(to, keywords, data, live, is_fresh=text is None)
        return verify(
            self.tree,
            to,
            options,
            text=text,
            rows=rows,
            url=db,
            name=name,
            table=live.opened if live else None,
        )

    @takes(COMPILING | OPENING)
    def verify_all(
        self, targets: Sequence[str] = (), *, data: object = None, db: str | None = None, **keywords: Any
    ) -> "list[Verdict]":
        """As `verify`, for a fresh artifact of each target.

        Args:
            targets: Default: those of python, sql, rules and json that take the keywords; with `db`, sql.
        """
        from treecompile.verify import Probes, verify

        given = given_options(gathered(CompileOptions, keywords))
        usual = [to for to in _USUAL_TARGETS if all(name in TARGETS[to].options for name in given)]
        named = [targets] if isinstance(targets, str) else list(dict.fromkeys(targets))
        # With no target that takes the keywords, verifying SQL names the one that does not apply.
        targets = named or (usual if usual and db is None else ["sql"])
        source = None if data is None else source_from(data, keywords)
        live, probes = _live(db, keywords), Probes()
        return [
            verify(
                self.tree,
                to,
                self._options(to, keywords, data, live),
                rows=rows,
                url=db,
                table=live.opened if live else None,
                probes=probes,
            )
            for to in targets
            for rows in [source.rows(self.tree) if source else ()]
        ]

    @takes(COMPILING | OPENING)
    def verify_script(
        self, *, text: str | None = None, file: FilePath | None = None, data: object = None, **keywords: Any
    ) -> str:
        """A self-contained query that returns no rows on a server where the SQL agrees with the model."""
        from treecompile.verify import script

        refuse_url(file, "An artifact")
        text = _deployed("sql", text, file)
        options = self._options("sql", keywords, is_fresh=text is None)
        return script(self.tree, options, text=text, rows=self._rows(data, keywords))

    def _options(
        self,
        to: str,
        keywords: Mapping[str, Any],
        data: object = None,
        live: EngineSource | None = None,
        is_fresh: bool = True,
    ) -> CompileOptions:
        """Unless told otherwise, SQL suits the model's own database, and a formula's cells its own file."""
        options, origin = gathered(CompileOptions, keywords), self._origin
        if options.cells and any(column.cell not in options.rename for column in self.tree.inputs):
            own = source_of(origin.name, origin.reading) if origin.reading and origin.stamp else None
            if sheet := own if data is None else source_from(data, keywords):
                options = replace(options, rename={**sheet.cells(self.tree), **options.rename})
        if not find_target(to).heeds("dialect"):
            return options
        if not is_fresh:  # its stamp says what it was written for
            return options if live else replace(options, dialect=options.dialect or origin.dialect)
        options = replace(options, dialect=options.dialect or (live or origin).dialect)
        return replace(options, types={**self._known_types(options, live), **options.types})

    def _known_types(self, options: CompileOptions, live: EngineSource | None) -> Mapping[str, str]:
        """Those of the live table, or else of the model's own if the SQL is for that one."""
        from treecompile.emit.sql.dialects import dialect_name
        from treecompile.emit.sql.query import columns_by_name

        origin, dialect = self._origin, dialect_name(options.dialect)
        if live:
            if dialect not in (live.dialect, None):
                raise InputError(f"--dialect is {dialect}, and --db is {live.dialect}. Leave out one.")
            return live.column_types(columns_by_name(self.tree, options))
        if origin.types and dialect == origin.dialect and options.table in (None, origin.from_table):
            return origin.types
        if options.form != "view" or origin.table is None:
            return {}
        names = [*origin.table.left_out, *by_cell(origin.table.columns)]
        return {name: "unknown" for name in names if name not in options.rename}

    def _rows(self, data: object, keywords: Mapping[str, Any]) -> Iterable[Mapping[str, object]]:
        return () if data is None else source_from(data, keywords).rows(self.tree)

    def _check(
        self, to: str, options: CompileOptions, text: str, source: Source | None, live: EngineSource | None
    ) -> None:
        from treecompile.emit.sql.dialects import dialect_name
        from treecompile.verify import verify

        if source and self._pipe and source.name == self._pipe.name:
            source = self._pipe
        rows = source.rows_to_check(self.tree) if source else None
        url = live.url if live else None
        dialect = dialect_name(options.dialect) if to == "sql" and not live else None
        if isinstance(source, EngineSource) and dialect and dialect == source.dialect:
            url = source.url
            live = (
                source if options.table in (None, source.engine.from_table) and not options.rename else None
            )
        table = live.opened if live else None
        verdict = verify(
            self.tree, to, options, text=text, rows=rows, url=url, table=table, most=CHECKED_ROWS
        )
        if not verdict.passed:
            raise CheckError(verdict.describe())
        _log.info(verdict.describe())


def _live(db: str | None, keywords: Mapping[str, Any]) -> EngineSource | None:
    """The table that --db and --table name."""
    if db is None or (table := keywords.get("table")) is None:
        return None
    engine = EngineOptions(from_table=table)
    return EngineSource(db, ReadOptions(), source_name(db, engine), db, dialect_of(db), engine)


def _deployed(to: str, text: str | None, file: FilePath | None) -> str | None:
    """A deployed copy's text. Line ends stay as they are, since they count inside a literal."""
    from treecompile.formats import decoded

    if file is None:
        return text
    if text is not None:
        raise InputError("Give an artifact's text or its file, not both.")
    name = os.fspath(file)
    try:
        content = Path(name).read_bytes()
        # A person may save these in any encoding, but a compiler or an interpreter expects UTF-8.
        return decoded(content) if to in ("sql", "rules", "json") else content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {name!r}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name!r} is not UTF-8, so it would not run. Write it with -o.") from None
