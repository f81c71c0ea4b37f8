"""The tables of the file: making and migrating them, and moving rows in and out."""

from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import duckdb

from axon_nb.storage import interrupts, rows
from axon_nb.storage.journal import encode_bytes

Connection = duckdb.DuckDBPyConnection

CHUNK = 20_000  # rows in one statement
LISTED = """(SELECT unnest(from_json(?, '["VARCHAR"]')))"""  # takes `encode(ids)`, far quicker than a Python list

_casts: dict[str, str] = {}


def literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def migrations() -> list[str]:
    """The scripts in order: the first brings an empty file to format 1."""
    files = (resources.files("axon_nb.storage") / "migrations").iterdir()
    return [file.read_text("utf-8") for file in sorted(files, key=lambda file: file.name) if file.name.endswith(".sql")]


def migrate(db: Connection, found: int, upto: int | None = None) -> None:
    if not found:
        db.execute("CREATE SCHEMA log; CREATE TABLE log.migrations (number INTEGER, applied TIMESTAMPTZ)")
    for number, script in enumerate(migrations()[found:upto], found + 1):
        db.execute(f"BEGIN;\n{script}\n;INSERT INTO log.migrations (number, applied) VALUES ({number}, now()); COMMIT")


def format_of(db: Connection) -> int | None:
    """None for a database that is not a store."""
    try:
        [(found,)] = db.execute("SELECT max(number) FROM log.migrations").fetchall()
        db.execute("SELECT segment, upto FROM log.folds LIMIT 0")
    except (duckdb.CatalogException, duckdb.BinderException):
        return None
    return found if isinstance(found, int) else None


def select(db: Connection, table: str, clause: str = "", parameters: Sequence[Any] = ()) -> list[Any]:
    found = db.execute(f"SELECT * EXCLUDE (batch) FROM log.{table} {clause}", parameters).fetchall()
    return rows.load_nodes(found) if table == "nodes" else [rows.load(table, values) for values in found]


def scan(db: Connection, table: str) -> Iterator[Any]:
    """Every row of a table, with only a part of them in memory at once."""
    [(last,)] = db.execute(f"SELECT coalesce(max(rowid), -1) FROM log.{table}").fetchall()
    for first in range(0, last + 1, CHUNK):
        interrupts.check()
        yield from select(db, table, "WHERE rowid BETWEEN ? AND ?", [first, first + CHUNK - 1])


def insert(db: Connection, table: str, values: Sequence[Sequence[Any]], into: str = "") -> None:
    insert_encoded(db, table, [encode_bytes(row) for row in values], into)


def insert_encoded(db: Connection, table: str, lines: Sequence[bytes], into: str = "") -> None:
    """Insert rows as one text: a hundred times faster than one by one, and with a line each, twice as fast again."""
    if lines and table not in _casts:
        types = [str(column[1]) for column in db.execute(f"FROM log.{table} LIMIT 0").description]
        # A count that a provider got wrong becomes NULL. It must not keep the journal out of the file for good.
        _casts[table] = ", ".join(
            f"r[{n}]::JSON::{kind}" if kind.endswith("]") else f"TRY_CAST(r[{n}] AS {kind})"
            for n, kind in enumerate(types, 1)
        )
    for first in range(0, len(lines), CHUNK):
        interrupts.check()
        db.execute(
            f"""INSERT INTO {into or "log." + table}
                SELECT {_casts[table]}
                FROM (SELECT from_json(line, '["VARCHAR"]') AS r FROM unnest(string_split(?, chr(10))) AS _(line))""",
            [b"\n".join(lines[first : first + CHUNK]).decode()],
        )
