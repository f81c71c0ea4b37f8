"""From files, folders and globs to the files that they cover."""

import glob
import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from axon_nb.errors import did_you_mean
from axon_nb.evidence.reading import unsupported
from axon_nb.storage.journal import belongs_to_store

_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}


def find_files(
    patterns: Sequence[str | os.PathLike[str]], *, may_be_empty: bool = False
) -> tuple[dict[Path, Path], list[str]]:
    """Every readable kind of file that the patterns cover, with its real path, and a message for each problem.

    Patterns keep their order, and each one's files are sorted.
    """
    found: dict[Path, Path] = {}
    seen: set[str] = set()
    problems: list[str] = []
    for pattern in patterns:
        for path in _files(os.fspath(pattern), problems, may_be_empty):
            real = os.path.realpath(path)
            if real in seen:
                continue
            seen.add(real)
            if reason := unsupported(path):
                problems.append(f"Cannot read {path}: {reason}")
            else:
                found[path] = Path(real)
    return found, problems


def names_in(folder: Path) -> set[str]:
    """The paths of all that is no clutter, quickly: neither sorted, nor resolved, nor tested for being readable."""
    found: set[str] = set()
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not _is_clutter(name)]
        found.update(parent + os.sep + name for name in files if not _is_clutter(name))
    return found


def split_pattern(pattern: str | os.PathLike[str]) -> tuple[Path, tuple[str, ...]]:
    """The real path of the file or folder that it starts with, and the parts of the glob after that."""
    root, rest = _existing_root(Path(os.path.expanduser(pattern)))
    return root.resolve(), rest


def _files(pattern: str, problems: list[str], may_be_empty: bool) -> list[Path]:
    pattern = os.path.expanduser(pattern)
    # The literal reading comes first, since "report [final].md" is a file name and also a glob.
    if os.path.isfile(pattern):
        return [Path(pattern)]
    matches = [Path(pattern)] if os.path.isdir(pattern) else _glob(pattern)
    if not matches and not may_be_empty:
        problems.append(_no_match(pattern))
        return []
    before = len(problems)
    files = [file for match in matches for file in (_walk(match, problems) if match.is_dir() else [match])]
    files = [file for file in files if not belongs_to_store(file)]
    if not files and len(problems) == before and not may_be_empty:
        problems.append(f"There are no files in {pattern}.")
    return sorted(files, key=lambda path: [unicodedata.normalize("NFC", part) for part in path.parts])


def _glob(pattern: str) -> list[Path]:
    if not pattern:
        return []
    root, rest = _existing_root(Path(pattern))
    if not rest:
        return [root]  # neither a file nor a folder; reading it says so
    found = map(Path, glob.glob(os.path.join(*rest), root_dir=root, recursive=True))
    return [root / path for path in found if not any(map(_is_clutter, path.parts))]


def _existing_root(path: Path) -> tuple[Path, tuple[str, ...]]:
    """The longest leading part that exists as written, and the parts after it."""
    root = next((part for part in (path, *path.parents) if os.path.exists(part)), Path(path.anchor))
    return root, path.parts[len(root.parts) :]


def _walk(folder: Path, problems: list[str]) -> Iterator[Path]:
    def report(error: OSError) -> None:
        problems.append(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, folders, files in os.walk(folder, onerror=report):
        folders[:] = [name for name in folders if not _is_clutter(name)]
        yield from (Path(parent, name) for name in files if not _is_clutter(name))


def _is_clutter(name: str) -> bool:
    return name in _CLUTTER or name.startswith("~$") or (name.startswith(".") and name != "..")


def _no_match(pattern: str) -> str:
    root, rest = _existing_root(Path(pattern))
    try:
        names = [name for name in os.listdir(root) if not _is_clutter(name)]
    except OSError:
        names = []
    where = "" if os.path.isabs(pattern) else f" in {Path.cwd()}"
    hint = did_you_mean(rest[0], names) if rest else ""
    return f"No file matches {pattern!r}{where}.{hint}"
