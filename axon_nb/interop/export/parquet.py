"""The whole store as Parquet: the views for other programs, and in `log/` the tables that restore it."""

import os
import shutil
from pathlib import Path

import duckdb

from axon_nb import files
from axon_nb.errors import AxonError
from axon_nb.evidence.tracking import standing_on_disk
from axon_nb.storage import interrupts, schema
from axon_nb.storage.ledger import new_id
from axon_nb.storage.schema import Connection, literal
from axon_nb.store import Store

_DERIVED = ("migrations", "folds", "statuses")


def _names(db: Connection, kind: str, schema_name: str) -> list[str]:
    query = f"SELECT {kind}_name FROM duckdb_{kind}s() WHERE database_name = 'store' AND schema_name = ?"
    return [name for (name,) in db.execute(query + " AND NOT internal ORDER BY 1", [schema_name]).fetchall()]


def _judgments(store: Store) -> str:
    """The view, in which what rests on a file that has changed or gone needs review too."""
    behind = standing_on_disk(store).now.flagged.keys() - store.standing.now.flagged.keys()
    status = f"if(id IN ({', '.join(map(literal, ['', *behind]))}), 'needs_review', status)"
    return f"SELECT * REPLACE ({status} AS status) FROM main.judgments"


def export(store: Store, folder: str | os.PathLike[str]) -> Path:
    """The folder appears whole or not at all."""
    target = Path(folder).expanduser().resolve()
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise AxonError(f"{target} is in the way. Name a new or empty folder.")
    draft = target.with_name(f".{target.name}.{new_id()}")
    try:
        (draft / "log").mkdir(parents=True)
        with store.exclusive():
            files.note(store, target, {"file": "", "sources": sorted(store.state.versions)})
        judgments = _judgments(store)
        with store.whole(), store.database.open(patience=2.0) as db:
            tables = (name for name in _names(db, "table", "log") if name not in _DERIVED)
            queries = {
                **{name: f"FROM main.{name}" for name in _names(db, "view", "main")},
                **{f"log/{name}": f"SELECT * EXCLUDE (batch) FROM log.{name}" for name in tables},
                "log/migrations": "FROM log.migrations",
                "judgments": judgments,
            }
            for name, query in queries.items():
                interrupts.check()
                try:
                    db.execute(f"COPY ({query}) TO {literal(draft / f'{name}.parquet')} (COMPRESSION zstd)")
                except duckdb.IOException as error:
                    raise AxonError(f"Cannot write {target}.\n{error}") from None
        if target.exists():
            target.rmdir()
        draft.rename(target)
    except OSError as error:
        raise AxonError(f"Cannot write {target}: {error.strerror}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return target


def load(store: Store, folder: str | os.PathLike[str]) -> None:
    """An export of an older format is loaded as that format, and then migrated."""
    source = Path(folder).expanduser().resolve()
    if not (source / "log" / "migrations.parquet").is_file():
        raise AxonError(f"{source} is not an export of a store: it has no log/migrations.parquet.")

    def read(table: str) -> str:
        # DuckDB would take a `[` or `*` in the path for a pattern, and a folder `a=b` for a column.
        path = "".join(f"[{c}]" if c in "[*?" else c for c in str(source / "log" / f"{table}.parquet"))
        return f"read_parquet({literal(path)}, hive_partitioning = false)"

    def fill(db: Connection) -> None:
        try:
            [(found,)] = db.execute(f"SELECT max(number) FROM {read('migrations')}").fetchall()
            if not isinstance(found, int) or not 1 <= found <= len(schema.migrations()):
                raise AxonError(f"{source} was exported by a newer axon-nb (format {found}). Upgrade to import it.")
            schema.migrate(db, 0, found)
            for table in _names(db, "table", "log"):
                if table not in _DERIVED:
                    interrupts.check()
                    described = db.execute(f"SELECT * EXCLUDE (batch) FROM log.{table} LIMIT 0").description
                    columns = ", ".join(f'"{column[0]}"' for column in described)
                    db.execute(f"INSERT INTO log.{table} SELECT {columns}, 0 FROM {read(table)}")
        except duckdb.Error as error:
            raise AxonError(f"Cannot import {source}. The store is as it was.\n{error}") from None
        schema.migrate(db, found)

    with store.whole():
        if store.events or store.runs:
            raise AxonError(f"{store.path} is not empty. Import into a new store.")
        store.rebuild(fill)
