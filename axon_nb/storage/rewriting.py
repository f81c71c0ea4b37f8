"""Removing and changing rows. They are copied to a new file, because DuckDB leaves deleted bytes in the old one."""

import re
from collections.abc import Iterable
from typing import Any

from axon_nb.storage import interrupts, schema
from axon_nb.storage.journal import encode
from axon_nb.storage.rows import TABLES, TYPES, Row
from axon_nb.storage.schema import LISTED, Connection

JUDGMENT_ID = re.compile(r"~?\b[0-9a-f]{16}\b")

_ORDER = {"nodes": "started", "runs": "started"}
_IN_USE = """
    SELECT text FROM log.sources
    UNION SELECT value_text FROM log.judgments
    UNION SELECT program FROM log.runs
    UNION SELECT piece[2:] FROM (
        SELECT unnest([raw, answer] || prompt) AS piece FROM log.replies UNION ALL SELECT arguments FROM log.runs
    ) WHERE piece LIKE '#%'
    UNION SELECT unnest(regexp_extract_all(json, '"#([0-9a-f]{16})"', 1)) FROM (
        SELECT detail AS json FROM log.nodes UNION ALL SELECT data FROM log.events
    )
    UNION SELECT unnest(data ->> '$.texts[*]') FROM log.events
"""


def mentioned(*values: Any) -> list[str]:
    """Whatever looks like a judgment's id in them."""
    return JUDGMENT_ID.findall(encode(values))


class Rewrite:
    """What is to differ in the new file. A text that nothing refers to any more is left behind."""

    def __init__(self) -> None:
        self.dropped: dict[str, set[str]] = {table: set() for table in TYPES}
        self._put: dict[str, dict[str, Row]] = {table: {} for table in TYPES}

    def drop(self, row: Row) -> None:
        self.dropped[TABLES[type(row)]].add(row.id)

    def put(self, *rows: Row) -> None:
        """Each takes the place of the row with its id, if there is one."""
        for row in rows:
            self._put[TABLES[type(row)]][row.id] = row

    def changed(self, table: str) -> Iterable[str]:
        return self._put[table].keys()

    def fill(self, db: Connection) -> None:
        schema.migrate(db, 0)
        for table in sorted(TYPES, key=lambda table: table == "texts"):
            interrupts.check()
            db.execute(f"CREATE TEMP TABLE changed AS FROM log.{table} LIMIT 0")
            schema.insert(db, table, [(*row, 0) for row in self._put[table].values()], into="changed")
            ending = f"WHERE id IN ({_IN_USE})" if table == "texts" else f"ORDER BY {_ORDER.get(table, 'time')}, id"
            db.execute(
                f"""INSERT INTO log.{table}
                    FROM (FROM old.log.{table} WHERE id NOT IN {LISTED} UNION ALL FROM changed) {ending}""",
                [encode([*self.dropped[table], *self._put[table]])],
            )
            db.execute("DROP TABLE changed")
