"""The names of files as sources: the stem, and as much of the path as tells two of one stem apart."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path


def candidates(path: Path) -> list[str]:
    """Shortest first: quote, acme/quote, offers/acme/quote and so on, then the same with the suffix."""
    *folders, file = unicodedata.normalize("NFC", Path(os.path.abspath(path)).as_posix()).strip("/").split("/")
    ends = (os.path.splitext(file)[0], file)
    return ["/".join([*folders[start:], end]) for end in ends for start in range(len(folders), -1, -1)]


def fits(name: str, path: Path) -> bool:
    """Whether it is one of the file's candidates."""
    last = name.rpartition("/")[2]
    if last not in (unicodedata.normalize("NFC", end) for end in (path.stem, path.name)):
        return False
    return last == name or name in candidates(path)


def name_files(paths: Sequence[Path], taken: Collection[str] = ()) -> list[str]:
    """A name for each path, and none of `taken`."""
    options = [candidates(path) for path in paths]
    wanted = Counter(name for names in options for name in set(names))
    return [
        next((name for name in names if wanted[name] == 1 and name not in taken), None) or numbered(names[-1], taken)
        for names in options
    ]


def unused(path: Path, taken: Collection[str]) -> str:
    """Without the folders further up, which say nothing of the file."""
    return next((name for name in candidates(path)[:2] if name not in taken), None) or numbered(path.stem, taken)


def numbered(name: str, taken: Collection[str]) -> str:
    return next(one for n in count(1) if (one := name if n == 1 else f"{name} ({n})") not in taken)
