"""Knowing that a browser no longer hears its widget.

If anywidget has not loaded the script two seconds after the widget opens, as on a busy machine, it drops all that the
kernel sends from then on. The browser can still send, and calls until it is answered.
"""

import time

LATE = 1.5  # seconds after the first answer, by when that should have arrived
MOST = 3  # times that a widget is opened again


class Calls:
    def __init__(self) -> None:
        self._answered: dict[str, float] = {}  # by view
        self._late: set[str] = set()
        self._given_up = 0

    def is_deaf(self, view: str) -> bool:
        """One late call may have crossed its answer. Calls that waited for a busy kernel arrive together."""
        now = time.monotonic()
        if now - self._answered.setdefault(view, now) < LATE or self._given_up >= MOST:
            return False
        if view not in self._late:
            self._late.add(view)
            return False
        self._given_up += 1
        self._answered.clear()
        return True
