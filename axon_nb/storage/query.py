"""A user's SQL. It runs in a database of its own, which can read the store and nothing else."""

import threading

import duckdb

from axon_nb.display import Parameters, Table
from axon_nb.errors import AxonError
from axon_nb.storage import interrupts
from axon_nb.storage.schema import Connection

_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_READ_ONLY = "The store is read-only to SQL: give one SELECT statement."


def run(db: Connection, query: str, parameters: Parameters) -> Table:
    """`db` has the store attached read-only, and is good for nothing else afterwards."""
    if not isinstance(query, str):
        raise AxonError(f"A query is text, not {type(query).__name__}.")
    # The kind of a statement proves nothing: a SELECT can hold a COPY, or switch on logging to a file.
    db.execute("SET enable_external_access = false; SET lock_configuration = true")
    stopped = threading.Event()

    def stop() -> None:
        stopped.set()
        db.interrupt()

    try:
        # Left to itself, DuckDB notices Ctrl-C and then waits for any of its threads that is in a long task.
        with interrupts.allowed(stop):
            return _answer(db, query, parameters)
    except duckdb.PermissionException as error:
        raise AxonError(f"SQL can read the store, and no other file.\n{error}") from None
    except duckdb.CatalogException as error:
        listed = "SELECT view_name FROM duckdb_views() WHERE NOT internal AND schema_name = 'main' ORDER BY 1"
        views = ", ".join(name for (name,) in db.execute(listed).fetchall())
        raise AxonError(f"{error}\n\nThe store's views are {views}.") from None
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        if isinstance(error, duckdb.IOException | duckdb.SerializationException | duckdb.FatalException):
            raise
        raise AxonError(str(error)) from None
    except RuntimeError as error:  # how DuckDB reports Ctrl-C
        if stopped.is_set() or isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


def _answer(db: Connection, query: str, parameters: Parameters) -> Table:
    statements = db.extract_statements(query)
    # DuckDB makes a PIVOT into several statements, and gives that a kind of its own.
    if len(statements) != 1 or not (statements[0].type in _READING or statements[0].type.name == "MULTI"):
        raise AxonError(_READ_ONLY)
    result = db.execute(query, parameters)
    columns = [column[0] for column in result.description]
    try:
        return Table(columns, result.fetchall())
    except (duckdb.ConversionException, duckdb.InvalidInputException, ArithmeticError, LookupError, ValueError):
        # A value that Python has no form for, such as a very long interval: show everything as text.
        return Table(columns, db.sql(query, params=parameters).project("COLUMNS(*)::VARCHAR").fetchall())
