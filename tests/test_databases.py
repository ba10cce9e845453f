"""URLs, read-only connections, and passwords that stay hidden."""

import sqlite3
import sys
import traceback

import duckdb
import pytest

from treecompile.databases import DatabaseError, connect, dialect_of, is_url, redact
from treecompile.errors import InputError

PASSWORDS = ["hunter2", "p@ss/w:rd#1", "a%40b", "sé?cret=1", "12/x?y=z"]


@pytest.mark.parametrize("password", PASSWORDS)
def test_a_password_is_hidden_however_it_is_typed(password):
    assert redact(f"postgresql://ann:{password}@host:5432/db") == "postgresql://ann:***@host:5432/db"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        (
            "postgresql://host/db?user=a@b&password=x@y&sslmode=require",
            "postgresql://host/db?user=a@b&password=***&sslmode=require",
        ),
        ("sc://host:443/;token=abc;use_ssl=true", "sc://host:443/;token=***;use_ssl=true"),
        ("mysql://ann@corp:x@host/db", "mysql://ann@corp:***@host/db"),
        ("mysql://ann@host:3306/db", "mysql://ann@host:3306/db"),
        ("sqlite:///C:/me@home/a.db", "sqlite:///C:/me@home/a.db"),
        ("loans.csv", "loans.csv"),
    ],
)
def test_only_secrets_are_hidden(url, shown):
    assert redact(url) == shown


def test_urls_are_told_from_paths():
    assert is_url("postgresql+psycopg://h/d") and not is_url("C://data/a.csv") and not is_url("a.csv")
    assert dialect_of("MariaDB://h/d") == "mysql"


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:{password}@/db?host={folder}",
        "postgresql://ann:{password}@localhost:port/db",
        "mysql://ann:{password}@localhost/db?unix_socket={folder}/none",
        "oracle://ann:{password}@localhost/db",
    ],
)
def test_a_failure_to_connect_shows_no_password(url, password, tmp_path):
    url = url.format(password=password, folder=tmp_path)
    with pytest.raises(InputError) as caught:
        connect(url)
    assert password not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("password", ["p@ss/w:rd#1", "sé?cret"])
def test_logging_in_by_url_or_environment(mariadb_url, monkeypatch, password):
    with connect(mariadb_url) as admin:
        admin.query(f"CREATE OR REPLACE USER ann@localhost IDENTIFIED BY '{password}'")
        admin.query("GRANT SELECT ON tests.* TO ann@localhost")
    with connect(mariadb_url.replace("root@", f"ann:{password}@")) as database:
        with pytest.raises(DatabaseError) as caught:
            database.query(f"SELECT `{password}`")
        assert password not in f"{caught.value} {database!r}"
    monkeypatch.setenv("MYSQL_PWD", password)
    connect(mariadb_url.replace("root@", "ann@")).close()


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgres", "mariadb"])
def test_a_read_only_connection_cannot_write(request, kind, tmp_path):
    if kind in ("sqlite", "duckdb"):
        path = tmp_path / "a b#1?.db"
        (sqlite3 if kind == "sqlite" else duckdb).connect(path).execute("CREATE TABLE t (x INT)").close()
    url = f"{kind}:///{path}" if kind in ("sqlite", "duckdb") else request.getfixturevalue(f"{kind}_url")
    with connect(url, read_only=True) as database:
        assert database.query("SELECT '100%?'") == [("100%?",)]
        with pytest.raises(DatabaseError, match=r"(?i)read.?only"):
            database.query("CREATE TABLE written (x INT)")


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_file_is_never_created(kind, tmp_path):
    with pytest.raises(InputError, match="no file"):
        connect(f"{kind}:///{tmp_path}/typo.db")
    assert not list(tmp_path.iterdir())


def test_a_missing_driver_names_its_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r'pip install "psycopg\[binary\]"'):
        connect(f"postgresql:///db?host={tmp_path}")
