"""Rows of several files: which sources each has, and which row of the last update it is."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from axon_nb.errors import AxonError
from axon_nb.evidence import paths
from axon_nb.evidence.naming import numbered
from axon_nb.grids.definition import Definition
from axon_nb.storage.ledger import Ledger

Members = dict[str, list[str]]  # the sources of each row
Files = Mapping[str, Path | None]  # each source's real path


def by_label(ledger: Ledger, definition: Definition, files: Files) -> Members:
    """The order within a folder is that of the record's names, so that a renamed file changes no prompt."""
    source_at = {file: name for name, file in files.items() if file}
    if not definition.groups:
        return {label: sorted(names) for label, names in _by_folder(ledger, definition, files, source_at).items()}
    found = {}
    for label, group in definition.groups.items():
        covered, _ = paths.find_files([ledger.home / path for path in group["paths"]])
        loaded = sorted(source_at[real] for real in covered.values() if real in source_at)
        found[label] = list(dict.fromkeys([*(name for name in group["sources"] if name in files), *loaded]))
    return {label: names for label, names in found.items() if names}


def _by_folder(ledger: Ledger, definition: Definition, files: Files, source_at: Mapping[Path, str]) -> Members:
    """A file that is in no subfolder has a row to itself."""
    folders: dict[str, Path] = {}
    for pattern in definition.paths:
        root, rest = paths.split_pattern(ledger.home / pattern)
        for path, real in paths.find_files([root.joinpath(*rest)])[0].items():
            if real in source_at and len(parts := path.relative_to(root).parts) > 1:
                folders[source_at[real]] = root / parts[0]
    listed = {name: file for name in definition.sources if (file := files.get(name))}
    if listed:
        root = Path(os.path.commonpath([file.parent for file in listed.values()]))
        folders |= {
            name: root / file.relative_to(root).parts[0] for name, file in listed.items() if file.parent != root
        }
    if files and not folders and definition.name not in ledger.state.grids:
        raise AxonError(
            'rows="folder" makes a row of each subfolder, and these documents are in none. '
            'To name the rows yourself, give a mapping, such as over={"acme": "deals/acme"}.'
        )
    namesakes = Counter(folder.name for folder in set(folders.values()))
    labels: dict[Path | str, str] = {}
    found: Members = {}
    for name in files:
        row = folders.get(name) or name
        if row not in labels:
            label = ledger.state.names.shown(name)
            if isinstance(row, Path):
                label = row.name if namesakes[row.name] == 1 else f"{row.parent.name}/{row.name}"
            labels[row] = numbered(label, found)
        found.setdefault(labels[row], []).append(name)
    return found


def keys(ledger: Ledger, grid: str, members: Members) -> dict[str, str]:
    """Each label's row in the record. A row goes with its files, so a renamed folder keeps its cells and verdicts."""
    listed, shown = ledger.state.grid_rows.get(grid), ledger.state.names.shown
    before: Members = listed.data.get("members", {}) if listed else {}
    rows_of: dict[str, list[str]] = {}
    for key, names in before.items():
        for name in names:
            rows_of.setdefault(name, []).append(key)
    shared = Counter((label, key) for label, names in members.items() for n in names for key in rows_of.get(n, ()))
    pairs = sorted(shared, key=lambda pair: (pair[0] != shown(pair[1]), -shared[pair]))
    pairs += [(shown(key), key) for key in before if shown(key) in members]  # all of its files were replaced
    found: dict[str, str] = {}
    taken: set[str] = set()
    for label, key in pairs:
        if label not in found and key not in taken:
            found[label] = key
            taken.add(key)
    taken.update(before)
    for label in members:
        if label not in found:
            found[label] = _new_key(grid, label, taken)
            taken.add(found[label])
    return {label: found[label] for label in members}


def _new_key(grid: str, label: str, taken: Collection[str]) -> str:
    """No source is called so, and no other grid's row. A slot puts it between square brackets."""
    key = f"{grid}/{label.replace('[', '(').replace(']', ')')}/"
    while key in taken:
        key += "/"
    return key
