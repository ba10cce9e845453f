"""From a database URL to a connection. No password gets into a message or a traceback."""

import logging
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, unquote

from treecompile.errors import InputError

_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9]+)(?:\+\w+)?://(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
# People type @, / and # in passwords unescaped, so a password runs to the last @.
_LOGIN = re.compile(r"(?P<user>[^:/?]*)(?::(?P<password>.*))?@(?P<place>[^@]*)", re.DOTALL)
_SECRET_PARAMETER = re.compile(
    r"([?&;][\w-]*(?:password|passwd|pwd|token|secret|key)=)([^&;]*)", re.IGNORECASE
)
_AT_IN_PARAMETER = re.compile(r"[^@]*[?&;](user\w*|password|token|options|application_name)=[^&;]*@")
_PLACE = re.compile(r"(?P<host>\[.*?\]|[^:/?]*)(?::(?P<port>\d*))?(?:/(?P<name>[^?]*))?(?:\?(?P<query>.*))?")
_DIALECTS = {
    "sqlite": "sqlite",
    "duckdb": "duckdb",
    "postgres": "postgres",
    "postgresql": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sc": "spark",
}
_HIDDEN = "***"
_SECONDS_TO_CONNECT = 10


class DatabaseError(InputError):
    """What an engine or its driver said, without secrets."""


@dataclass(frozen=True)
class Database:
    """An open connection. Leaving its `with` block closes it."""

    dialect: str
    raw: Any  # the driver's own connection, or a SparkSession
    name: str  # for messages
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """Run one statement. It takes no parameters, so `%` and `?` in it are plain text."""
        return self.result(sql)[1]

    def result(self, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        """The names of a statement's columns, and its rows."""
        with self.errors():
            if self.dialect == "spark":
                frame = self.raw.sql(sql)
                return frame.columns, [tuple(row) for row in frame.collect()]
            # A DuckDB cursor is another connection, which would not see temporary tables.
            cursor = self.raw if self.dialect == "duckdb" else self.raw.cursor()
            cursor.execute(sql)
            if not cursor.description:
                return [], []
            return [column[0] for column in cursor.description], list(cursor.fetchall())

    def errors(self) -> AbstractContextManager[None]:
        """A context in which the driver's errors become DatabaseError."""
        return _reported(self.name, self.secrets)

    def close(self) -> None:
        (self.raw.stop if self.dialect == "spark" else self.raw.close)()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def is_url(source: object) -> bool:
    """Whether this is written as a URL, of a known kind or not."""
    return isinstance(source, str) and _URL.fullmatch(source) is not None


def redact(text: str) -> str:
    """The URL with its password and tokens hidden. Any other text comes back as it is."""
    start, slashes, rest = text.partition("://")
    if (login := _login(rest)) and login["password"] is not None:
        rest = f"{login['user']}:{_HIDDEN}@{login['place']}"
    return start + slashes + _SECRET_PARAMETER.sub(rf"\1{_HIDDEN}", rest)


def dialect_of(url: str) -> str:
    match = _URL.fullmatch(url)
    if not match or match["scheme"].lower() not in _DIALECTS:
        shown = repr(redact(url)) if match else "That"
        raise InputError(
            f"{shown} is not a known kind of database URL. Write sqlite:///FILE, duckdb:///FILE, "
            "postgresql://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE or, for Spark Connect, sc://HOST."
        )
    return _DIALECTS[match["scheme"].lower()]


def connect(url: str, read_only: bool = False) -> Database:
    """Open the database that a URL names. A file must exist already; `sqlite://` alone is in memory."""
    dialect, name, secrets = dialect_of(url), redact(url), _secrets(url)
    with _reported(f"Cannot open {name}", secrets):
        return Database(dialect, _OPENERS[dialect](url.partition("://")[2], read_only), name, secrets)


@contextmanager
def _reported(subject: str, secrets: tuple[str, ...]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the drivers' errors share no other base
        said = str(error).split("\nJVM stacktrace")[0].strip() or type(error).__name__
        for secret in secrets:
            said = said.replace(secret, _HIDDEN)
        raise DatabaseError(f"{subject}: {said}") from None


def _login(rest: str) -> re.Match[str] | None:
    """The user and password, unless the first @ is inside a parameter, as in `?user=ann@corp`."""
    return None if _AT_IN_PARAMETER.match(rest) else _LOGIN.fullmatch(rest)


def _secrets(url: str) -> tuple[str, ...]:
    login = _login(url.partition("://")[2])
    found = [value for _, value in _SECRET_PARAMETER.findall(url)] + [login["password"] if login else ""]
    spellings = {spelling for text in found if text for spelling in (text, unquote(text))}
    return tuple(sorted(spellings, key=len, reverse=True))


class _Server(NamedTuple):
    keywords: dict[str, Any]  # host, port, user and password, where given
    database: str | None
    parameters: dict[str, str]


def _server(rest: str) -> _Server:
    login = _login(rest)
    place = _PLACE.fullmatch(login["place"] if login else rest)
    if not place:
        raise ValueError("it does not read as USER:PASSWORD@HOST:PORT/DATABASE.")
    parts = {"host": place["host"].strip("[]"), **(login.groupdict() if login else {})}
    keywords: dict[str, Any] = {key: unquote(part) for key, part in parts.items() if part and key != "place"}
    if place["port"]:
        keywords["port"] = int(place["port"])
    return _Server(keywords, unquote(place["name"] or "") or None, dict(parse_qsl(place["query"] or "")))


def _file(rest: str) -> Path | None:
    """Three slashes start a relative path and four an absolute one, as in SQLAlchemy."""
    name = rest.removeprefix("/")
    if name in ("", ":memory:"):
        return None
    path = next((path for path in (Path(name), Path(unquote(name))) if path.is_file()), None)
    if path is None:
        hint = " An absolute path takes four slashes." if Path("/", name).is_file() else ""
        raise FileNotFoundError(f"there is no file {name!r}.{hint}")
    return path


def _driver(module: str, requirement: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f'This database needs a driver. Install it with: pip install "{requirement}"'
        ) from None


def _open_sqlite(rest: str, read_only: bool) -> Any:
    import sqlite3

    path = _file(rest)
    uri = f"{path.resolve().as_uri()}?mode={'ro' if read_only else 'rw'}" if path else ":memory:"
    return sqlite3.connect(uri, uri=True, isolation_level=None)


def _open_duckdb(rest: str, read_only: bool) -> Any:
    import duckdb

    path = _file(rest)
    connection = duckdb.connect(path, read_only=read_only) if path else duckdb.connect()
    connection.execute("SET enable_progress_bar = false")  # it would be drawn on standard output
    return connection


def _open_postgres(rest: str, read_only: bool) -> Any:
    keywords, database, parameters = _server(rest)
    defaults = {"dbname": database, "connect_timeout": _SECONDS_TO_CONNECT, "client_encoding": "utf8"}
    connection = _driver("psycopg", "psycopg[binary]").connect(
        autocommit=True, **(defaults | keywords | parameters)
    )
    if read_only:
        connection.execute("SET default_transaction_read_only = on")
    return connection


def _open_mysql(rest: str, read_only: bool) -> Any:
    keywords, database, parameters = _server(rest)
    defaults = {"database": database, "connect_timeout": _SECONDS_TO_CONNECT, "charset": "utf8mb4"}
    numbers = {key: int(text) for key, text in parameters.items() if key.endswith(("timeout", "port"))}
    given: dict[str, Any] = {**defaults, **keywords, **parameters, **numbers}
    # As bytes, since the driver would take text for Latin-1.
    given["password"] = given.get("password", os.environ.get("MYSQL_PWD", "")).encode()
    connection = _driver("pymysql", "pymysql").connect(autocommit=True, **given)
    if read_only:
        connection.cursor().execute("SET SESSION TRANSACTION READ ONLY")
    return connection


def _open_spark(rest: str, read_only: bool) -> Any:
    """Spark Connect has no read-only session."""
    # It logs every error with the server's stack trace, besides raising it, and warns about pandas.
    logging.getLogger("SQLQueryContextLogger").disabled = True
    warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")
    sessions = _driver("pyspark.sql.connect.session", "pyspark[connect]").SparkSession
    return sessions.builder.remote(f"sc://{rest}").create()


_OPENERS: dict[str, Callable[[str, bool], Any]] = {
    "sqlite": _open_sqlite,
    "duckdb": _open_duckdb,
    "postgres": _open_postgres,
    "mysql": _open_mysql,
    "spark": _open_spark,
}
