"""A stored source's file: where it is, and whether it has changed since it was read."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from axon_nb.errors import AxonError
from axon_nb.evidence import paths
from axon_nb.evidence.content import MOST_BYTES, listed
from axon_nb.evidence.reading import is_text_format, read_file
from axon_nb.lineage import explain
from axon_nb.lineage.events import EventData
from axon_nb.lineage.standing import CHANGED, GONE, Standing
from axon_nb.records import digest
from axon_nb.storage.ledger import Ledger

_SETTLED = 2 * 10**9  # nanoseconds; some file systems cannot tell two writes apart that are closer than this


def stored_path(ledger: Ledger, file: Path) -> str:
    """Beside the store, a path is relative, so that a project can be moved or shared."""
    return (file.relative_to(ledger.home) if file.is_relative_to(ledger.home) else file).as_posix()


def file_of(ledger: Ledger, name: str, version: int | None = None) -> Path | None:
    key = (name, version or ledger.state.versions[name])
    stored = ledger.state.moved.get(key, ledger.sources[key].path)
    return ledger.home / stored if stored else None


def past_files(ledger: Ledger) -> list[tuple[int, str, Path]]:
    """Each time that a source's file was found somewhere, in order."""
    read = [(row.time, row.name, row.path) for row in list(ledger.sources.values())]
    moved = [(one.time, one.subject, one.data["path"]) for one in list(ledger.events.values()) if one.kind == "moved"]
    return sorted((time, name, ledger.home / path) for time, name, path in (*read, *moved) if path)


def reading_of(ledger: Ledger, name: str, version: int | None = None) -> EventData:
    """What was noted when its file was last read."""
    return ledger.state.readings.get((name, version or ledger.state.versions[name]), {})


def encoding_of(ledger: Ledger, name: str) -> str | None:
    return reading_of(ledger, name).get("encoding") or ledger.sources[name, ledger.state.versions[name]].encoding


def fingerprint(file: Path | str) -> str | None:
    """A digest of its bytes, or None if they cannot be read."""
    try:
        status = os.stat(file)
        if status.st_size > MOST_BYTES or not stat.S_ISREG(status.st_mode):
            return None
        if time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) < _SETTLED:
            return digest(Path(file).read_bytes())
        return _remembered(os.fspath(file), (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=100_000)
def _remembered(file: str, stamp: tuple[int, ...]) -> str:
    with open(file, "rb", buffering=0) as opened:
        return digest(opened.read())


def as_read(ledger: Ledger, names: Iterable[str]) -> dict[str, str]:
    """Those whose files still have the very bytes that were read, with their paths.

    It is the usual case of `holds`, for thousands at once: making a `Path` takes longer than looking at a file.
    """
    state, home, found = ledger.state, os.path.join(ledger.home, ""), {}
    for name in names:
        key = name, state.versions.get(name, 0)
        known = state.readings.get(key, {}).get("file")
        if known and name not in state.displaced and (stored := state.moved.get(key, ledger.sources[key].path)):
            file = stored if os.path.isabs(stored) else home + stored
            if fingerprint(file) == known:
                found[name] = file.replace("/", os.sep)
    return found


def holds(ledger: Ledger, file: Path, name: str, encoding: str | None = None) -> bool:
    """Whether the file is what the source's latest version was read from, however it would be read today."""
    if name not in ledger.state.versions or not (found := fingerprint(file)):
        return False
    if encoding and encoding != encoding_of(ledger, name) and is_text_format(file):
        return False
    if known := reading_of(ledger, name).get("file"):
        return found == known
    row = ledger.sources[name, ledger.state.versions[name]]
    # Format 1 kept no digest. Its file has not changed if it is older than the source, or still reads the same.
    own = file_of(ledger, name)
    if file == own and file.stat().st_mtime_ns // 1000 < row.time:
        return True
    return own is not None and row.text == _text_id(file, found, row.encoding)


@lru_cache(maxsize=100_000)
def _text_id(file: Path, fingerprint: str, encoding: str | None) -> str | None:
    try:
        return digest(read_file(file, encoding=encoding).text)
    except AxonError:
        return None


def is_gone(ledger: Ledger, name: str) -> bool:
    """Whether it had a file, which is no longer there or has become another source's."""
    file = file_of(ledger, name)
    return file is not None and (name in ledger.state.displaced or not os.path.exists(file))


def has_changed(ledger: Ledger, name: str) -> bool:
    """Whether a refresh would find other text in its file. A file that is gone has not changed."""
    file = file_of(ledger, name)
    if not file or name in ledger.state.displaced or holds(ledger, file, name) or not (found := fingerprint(file)):
        return False
    text = ledger.sources[name, ledger.state.versions[name]].text
    return text != _text_id(file, found, encoding_of(ledger, name))


def drift(ledger: Ledger, names: Iterable[str]) -> dict[str, str]:
    """Those of these sources that stand, and are no longer what their files hold."""
    state, found, names = ledger.state, {}, list(names)
    same = as_read(ledger, names)
    for name in names:
        if name in same or name not in state.versions or name in state.withdrawn:
            continue
        if is_gone(ledger, name):
            found[name] = GONE
        elif has_changed(ledger, name):
            found[name] = CHANGED
    if gone := [name for name, fate in found.items() if fate == GONE]:
        followed, _ = paths.find_files([ledger.home / pattern for pattern in state.followed], may_be_empty=True)
        moved = set(map(fingerprint, unclaimed(ledger, [*followed.values(), *neighbours(ledger, gone)])))
        for name in gone:
            if reading_of(ledger, name).get("file", "") in moved:
                del found[name]  # it was only renamed, which the next refresh or update follows
    return found


def neighbours(ledger: Ledger, names: Iterable[str]) -> list[Path]:
    """The files of the same kind beside theirs. A file that was loaded by itself may have been renamed to one."""
    files = filter(None, (file_of(ledger, name) for name in names))
    kinds = sorted({(file.parent, file.suffix) for file in files})
    patterns = [folder / f"*{suffix}" for folder, suffix in kinds if suffix and folder.is_dir()]
    return list(paths.find_files(patterns, may_be_empty=True)[0].values())


def unclaimed(ledger: Ledger, files: Iterable[Path]) -> list[Path]:
    """Those that are no source's."""
    owned = {file_of(ledger, name) for name in list(ledger.state.versions)}
    return [file for file in files if file not in owned]


def standing_on_disk(ledger: Ledger, names: Iterable[str] | None = None) -> Standing:
    """The statuses to show or hand over: what rests on a file that has changed or gone needs review too.

    Only the files of `names` are looked at, by default all. Nothing is recorded, since another kernel may have them.
    """
    return ledger.standing.with_drift(drift(ledger, list(ledger.state.versions) if names is None else names))


def standing_of(ledger: Ledger, judgments: Iterable[str]) -> Standing:
    """The same, as far as it concerns these judgments."""
    return standing_on_disk(ledger, explain.sources_under(ledger.standing, judgments))


def unread_changes(ledger: Ledger) -> list[str]:
    """What to say beside statuses that are the record's alone, as in SQL and in a repair."""
    drifted, shown, said = drift(ledger, list(ledger.state.versions)), ledger.state.names.shown, []
    advice = {
        CHANGED: "`%axon refresh` or s.evidence.refresh() reads the new text.",
        GONE: "Put it back, or withdraw the source.",
    }
    for fate in (CHANGED, GONE):
        if some := [repr(shown(name)) for name in drifted if drifted[name] == fate]:
            said.append(
                f"The {'file has' if len(some) == 1 else 'files have'} {fate} for the {listed('source', some)}, "
                f"and this does not take that into account. {advice[fate]}"
            )
    return said


def run_warnings(ledger: Ledger, names: Iterable[str]) -> Iterator[str]:
    """What a run that used these sources should say about them."""
    versions, withdrawn, shown = ledger.state.versions, ledger.state.withdrawn, ledger.state.names.shown
    used = sorted(name for name in names if name in versions and name not in withdrawn)
    drifted = drift(ledger, used)
    for fate in (CHANGED, GONE):
        if some := [repr(shown(name)) for name in drifted if drifted[name] == fate]:
            yield (
                f"The {'file has' if len(some) == 1 else 'files have'} {fate} for the {listed('source', some)}, "
                "and this run used the earlier text. `%axon refresh` follows what has changed."
            )
    for name, policy in _unscreened(ledger, used):
        yield (
            f"This run used version {versions[name]} of {shown(name)!r}, and policy {policy!r} allowed only an earlier "
            "one. Screen it again."
        )
    fallen = {ledger.sources[name, versions[name]].text: name for name in withdrawn} if used else {}
    for name in used if fallen else ():
        if original := fallen.get(ledger.sources[name, versions[name]].text):
            yield f"This run used {shown(name)!r}, which is a copy of the withdrawn source {shown(original)!r}."


def _allowed(ledger: Ledger) -> list[tuple[str, int, str]]:
    """Each source and version that a screening allowed, with its policy."""
    return [key for key, event in list(ledger.state.book.screenings.items()) if event.data["outcome"] == "accepted"]


def require_unrefused(ledger: Ledger, given: Iterable[tuple[str, int]]) -> None:
    """A run reads a source's latest version, which a policy that allowed the given one may have refused."""
    state, given = ledger.state, set(given)
    for name, version, policy in _allowed(ledger):
        if (name, version) in given and name not in state.withdrawn:
            latest = state.book.screenings.get((name, state.versions[name], policy))
            if latest and latest.data["outcome"] == "rejected":
                raise AxonError(
                    f"{state.names.shown(name)!r} has been revised, and policy {policy!r} refused version "
                    f"{state.versions[name]}. Give the run `screening.allowed` afresh, or withdraw the source."
                )


def _unscreened(ledger: Ledger, names: list[str]) -> list[tuple[str, str]]:
    """Each with the policy that allowed an earlier version of it, and has not seen the latest."""
    screenings, versions, used = ledger.state.book.screenings, ledger.state.versions, set(names)
    allowed = {(name, policy) for name, _, policy in _allowed(ledger)}
    return sorted(
        (name, policy) for name, policy in allowed if name in used and (name, versions[name], policy) not in screenings
    )
