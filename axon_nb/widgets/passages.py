"""A cited passage, in the text around it and on a picture of its page."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Sequence

from axon_nb.errors import AxonError
from axon_nb.evidence import places
from axon_nb.records import Citation, Passage, text_of
from axon_nb.storage.ledger import Ledger
from axon_nb.values.citations import widen
from axon_nb.widgets import protocol

LONGEST = 100_000  # characters of one text
CONTEXT = 160  # characters on each side of a cited span
PAGES = 4  # of one passage; a citation may be a whole source
PAGE_WIDTH = 1100  # pixels


def clip(text: str) -> str:
    return text if len(text) <= LONGEST else f"{text[:LONGEST]}\n… and {len(text) - LONGEST:,} more characters"


def _flowed(text: str) -> str:
    """A line for each paragraph. Rows that were kept as printed keep their lines."""
    if re.search(r"\S {3,}\S", text):
        return re.sub(r"\n\s*\n", "\n", text)
    return re.sub(r"\s*\n\s*", lambda gap: "\n" if gap[0].count("\n") > 1 else " ", text)


def described(citation: Citation) -> protocol.Passage:
    source, start, end = citation.evidence, citation.start, citation.end
    text = text_of(source)
    before, after = _flowed(text[max(0, start - CONTEXT) : start]).lstrip(), _flowed(text[end : end + CONTEXT]).rstrip()
    return {
        "source": source.name,
        "version": source.version,
        "start": start,
        "end": end,
        "pages": list(citation.pages[:PAGES]) if places.has_pictures(source.path or "") else [],
        "place": citation.place,
        "how": citation.how,
        "before": f"…{before}" if start > CONTEXT else before,
        "text": clip(text[start:end]),
        "after": f"{after}…" if end + CONTEXT < len(text) else after,
    }


def on_page(ledger: Ledger, passage: Passage, page: int) -> protocol.PagePicture:
    png = places.picture(ledger, passage.evidence, page, PAGE_WIDTH)
    if png is None:
        raise AxonError("The page cannot be shown, since its file is gone or has changed.")
    marked = [_around([area]) for area in places.areas(ledger, passage) if area.page == page]
    sentences = [area for whole in widen([passage]) for area in places.areas(ledger, whole) if area.page == page]
    return {
        "image": f"data:image/png;base64,{b64encode(png).decode()}",
        "areas": marked,
        "around": _around(sentences) if sentences else None,
    }


def _around(areas: Sequence[places.Area]) -> protocol.Area:
    return {
        "left": min(area.left for area in areas),
        "top": min(area.top for area in areas),
        "right": max(area.right for area in areas),
        "bottom": max(area.bottom for area in areas),
    }
