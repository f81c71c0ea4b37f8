"""Where a passage stands on the pages of its PDF, and pictures of those pages."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from axon_nb.evidence import tracking
from axon_nb.evidence.content import Box
from axon_nb.evidence.reading import PICTURES
from axon_nb.records import Evidence, Passage, digest, text_of
from axon_nb.storage.ledger import Ledger

_SCALE = 10_000  # edges are stored as whole ten-thousandths of the page


class Area(NamedTuple):
    """A rectangle on a page, counted from 1. Edges are fractions of the page as it is shown, from its top left."""

    page: int
    left: float
    top: float
    right: float
    bottom: float


def pack(boxes: Sequence[Box]) -> str:
    rows = [[box.start, box.end - box.start, box.page, *(round(edge * _SCALE) for edge in box[3:])] for box in boxes]
    return json.dumps(rows, separators=(",", ":"))


def _unpack(packed: str) -> list[Box]:
    return [
        Box(start, start + length, page, left / _SCALE, top / _SCALE, right / _SCALE, bottom / _SCALE)
        for start, length, page, left, top, right, bottom in json.loads(packed)
    ]


def areas(ledger: Ledger, passage: Passage) -> list[Area]:
    """One for each line or printed cell of the passage, or for its row of a ruled table, if the places were kept."""
    layouts = tracking.reading_of(ledger, passage.evidence.name, passage.evidence.version).get("texts", [])
    found: list[Area] = []
    for box in _unpack(ledger.text(layouts[0])) if layouts else ():
        if box.start < passage.end and passage.start < box.end:
            area = _part(box, passage)
            if found and _adjoins(found[-1], area):
                before = found.pop()
                area = Area(
                    area.page, before.left, min(before.top, area.top), area.right, max(before.bottom, area.bottom)
                )
            found.append(area)
    return found


def _part(box: Box, passage: Passage) -> Area:
    """A box of prose holds a few words, among which the passage's ends are estimated."""
    length, width = box.end - box.start, box.right - box.left
    if " | " in text_of(passage.evidence)[box.start : box.end] or width < box.bottom - box.top:  # a row, or sideways
        return Area(box.page, box.left, box.top, box.right, box.bottom)
    before, after = max(passage.start - box.start, 0) / length, max(box.end - passage.end, 0) / length
    return Area(box.page, box.left + before * width, box.top, box.right - after * width, box.bottom)


def _adjoins(one: Area, other: Area) -> bool:
    level = abs(one.bottom - other.bottom) < (other.bottom - other.top) / 2
    return one.page == other.page and level and -0.005 < other.left - one.right < 0.04


def has_pictures(path: str) -> bool:
    """Whether the pages of this kind of file can be shown."""
    return path.lower().endswith((".pdf", *PICTURES))


def picture(ledger: Ledger, evidence: Evidence, page: int, width: int = 900) -> bytes | None:
    """A page as a PNG. None unless the file on disk is still the one that this version was read from."""
    file = tracking.file_of(ledger, evidence.name, evidence.version)
    if not file or not 0 < page <= len(evidence.pages) or not has_pictures(file.name):
        return None
    known = tracking.reading_of(ledger, evidence.name, evidence.version).get("file")
    if not known and evidence.version == ledger.state.versions[evidence.name]:
        known = tracking.fingerprint(file) if tracking.holds(ledger, file, evidence.name) else None
    try:
        data = file.read_bytes() if known and tracking.fingerprint(file) == known else b""
    except OSError:
        return None
    from axon_nb.evidence.formats import pdf, pictures

    if digest(data) != known:
        return None
    return pdf.picture(pictures.as_pdf(data) if file.suffix.lower() in PICTURES else data, page, width)
