"""What reading a source yields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Content:
    """A source's text, the offset at which each page starts, and what the user should know was left out."""

    text: str
    pages: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()


class Unreadable(Exception):
    """Why a source cannot be read, worded to follow "Cannot read <file>: "."""
