"""A run that was given a loaded folder follows it. A file that arrives or leaves flags it, and a repair mends that."""

from __future__ import annotations

import glob
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from axon_nb.evidence import intake, paths, tracking
from axon_nb.lineage.graph import is_junction
from axon_nb.lineage.slot import Slot, element, without_repeat
from axon_nb.records import Evidence, digest
from axon_nb.runtime.record.admit import identity
from axon_nb.runtime.record.start import Start
from axon_nb.storage.ledger import RUNNING, Ledger
from axon_nb.storage.rows import Row, RunRow
from axon_nb.values import codec


class Folder(list[Evidence]):
    """Sources that are all that some folders or globs hold. A slice, a copy or a list that was changed is not."""

    _patterns: Sequence[str] = ()
    _loaded: Sequence[Evidence] = ()

    def is_all_of(self, ledger: Ledger, patterns: intake.Patterns) -> None:
        split = [paths.split_pattern(pattern) for pattern in patterns]
        if any(root.is_dir() for root, _ in split):
            self._patterns = [tracking.stored_path(ledger, root.joinpath(*rest)) for root, rest in split]
            self._loaded = list(self)


def members(ledger: Ledger, patterns: Sequence[str]) -> list[str]:
    """The sources that have been read, and whose files these now cover."""
    files = intake.survey(ledger, [ledger.home / pattern for pattern in patterns]).files
    return [file.name for file in files if file.state in ("same", "changed")]


def given(ledger: Ledger, values: Sequence[tuple[str, Any]]) -> dict[str, list[str]]:
    """The patterns of each argument that is a folder. Like an old version, an old listing stands for the latest."""
    found = {}
    for name, value in values:
        if not (isinstance(value, Folder) and value._patterns and value == value._loaded):
            continue
        if not all((one.name, one.version) in ledger.sources for one in value):  # of another store
            continue
        found[name] = list(value._patterns)
        now = members(ledger, value._patterns)
        if now and set(now) != {one.name for one in value}:
            value[:] = value._loaded = [ledger.evidence(source) for source in now]
    return found


def start_of(
    ledger: Ledger, start: Start, folders: Mapping[str, list[str]], call: str, values: Mapping[str, Any]
) -> Start:
    """It takes the place of the same `call` on the same folders, whatever they held then."""
    if not folders or start.key or start.redo:
        return start
    steady = {name: folders.get(name, value) for name, value in values.items()}
    listing = digest(call + identity(ledger, steady, codec.encode(steady)))
    earlier = [run for id in list(ledger.state.active) if (run := ledger.runs[id]).options.get("listing") == listing]
    key = max(earlier, key=lambda run: run.started).key if earlier else None
    return replace(start, key=key, options={**start.options, "folders": dict(folders), "listing": listing})


def follow(ledger: Ledger) -> None:
    """Flag the runs whose folders hold other sources than they were given, and clear those that no longer do."""
    runs = [run for id in list(ledger.state.active) if "folders" in (run := ledger.runs[id]).options]
    listing = cache(lambda *patterns: members(ledger, patterns))
    rows: list[Row] = []
    for run in runs:
        if run.status == RUNNING:
            continue
        arguments = codec.decode(ledger.unpiece(run.arguments), ledger.evidence)
        changed, had = {}, set[str]()
        for name, patterns in run.options["folders"].items():
            own = {source.name for source in arguments[name]}
            now = listing(*(_present(ledger, pattern, own) for pattern in patterns))
            if now and set(now) != own:  # one that is empty may be a disk that is not there
                changed[name] = now
                had |= own
        if changed != now_given(ledger, run):
            flagged = _on_the_whole(ledger, run, had) if changed else []
            rows.append(ledger.event("outgrown", run.id, given=changed, judgments=flagged))
    if rows:
        with ledger.exclusive():
            ledger.append(rows)


def _present(ledger: Ledger, pattern: str, sources: set[str]) -> str:
    """The pattern, or if its folder has been renamed or moved, the same one in the new place."""
    parts = Path(pattern).parts
    fixed = len(list(takewhile(lambda part: not glob.has_magic(part), parts)))
    folder = ledger.home.joinpath(*parts[:fixed])
    if (ledger.home / pattern).exists() or folder.exists():
        return pattern
    place = _moved_to(ledger, folder, sources)
    return tracking.stored_path(ledger, place.joinpath(*parts[fixed:])) if place else pattern


def _moved_to(ledger: Ledger, folder: Path, sources: set[str]) -> Path | None:
    """Where most of these sources are now. None if they have only joined the sources of another folder."""
    history = tracking.past_files(ledger)
    inside = {name: file for _, name, file in history if file.is_relative_to(folder)}
    files = {name: file for name in list(ledger.state.versions) if (file := tracking.file_of(ledger, name))}
    places: Counter[Path] = Counter()
    for name in sorted(sources & inside.keys() & files.keys()):
        if files[name].exists():
            depth = len(inside[name].relative_to(folder).parts)
            places.update(files[name].parents[depth - 1 : depth])
    if not places:
        return None
    [(place, _)] = places.most_common(1)
    last_inside = max(time for time, _, file in history if file.is_relative_to(folder))
    left = next((time for time, name, _ in history if time > last_inside and name in inside), last_inside)
    others = {name for time, name, _ in history if time <= left and name in files and name not in inside}
    return None if any(files[name].is_relative_to(place) for name in others) else place


def now_given(ledger: Ledger, run: RunRow) -> dict[str, list[str]]:
    """The arguments that a repair must give it anew, each as the names of its sources."""
    event = ledger.state.outgrown.get(run.id)
    return event.data["given"] if event else {}


def _on_the_whole(ledger: Ledger, run: RunRow, sources: set[str]) -> list[str]:
    """All of its judgments but those of a turn over one of these, which rest on that one alone."""
    found = [run.result]
    for node in ledger.nodes(run.id):
        turns = Slot.of(node.slot, sources).turns
        if not any(element(without_repeat(turn), sources)[0] in sources for turn in turns):
            found.append(node.judgment)
    return list(dict.fromkeys(id for id in found if id and not is_junction(id)))
