"""The names of files as sources: the stem, and as much of the path as tells two of one stem apart."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path


def candidates(path: Path) -> list[str]:
    """Shortest first: quote, acme/quote, offers/acme/quote and so on, then the same with the suffix."""
    *folders, file = unicodedata.normalize("NFC", Path(os.path.abspath(path)).as_posix()).strip("/").split("/")
    ends = (os.path.splitext(file)[0], file)
    return ["/".join([*folders[start:], end]) for end in ends for start in range(len(folders), -1, -1)]


def name_files(paths: Sequence[Path], settled: Mapping[Path, str], taken: Collection[str] = ()) -> list[str]:
    """A name for each path. Those in `settled` keep theirs, and no other gets one of those or of `taken`."""
    options = [candidates(path) for path in paths]
    wanted = Counter(name for names in options for name in set(names))
    reserved = {*settled.values(), *taken}
    return [
        settled.get(path) or next((name for name in names if wanted[name] == 1 and name not in reserved), names[-1])
        for path, names in zip(paths, options, strict=True)
    ]
