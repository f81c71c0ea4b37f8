"""A report as HTML: a page to hand over, and what a saved notebook shows. Only its structure becomes markup."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from axon_nb.display import PLAIN
from axon_nb.reports.markup import Block, Stretch
from axon_nb.reports.page import Page, Said

_AMBER = "background:rgba(240,170,20,.28)"
_TAGS = {"b": "strong", "i": "em"}
_PAGE = """<!doctype html>
<html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 17px/1.55 Georgia, serif; max-width: 42em; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }}
h1, h2, h3, h4, h5, h6 {{ font-family: system-ui, sans-serif; line-height: 1.2 }}
table {{ border-collapse: collapse }}
th, td {{ border: 1px solid #bbb; padding: .3em .6em; text-align: left }}
blockquote {{ margin-left: 0; padding-left: 1em; border-left: 3px solid #bbb }}
pre {{ overflow-x: auto }}
sup {{ line-height: 0 }}
sup a {{ text-decoration: none }}
</style>
<body>
{body}
</body>
</html>
"""


class _Writer:
    def __init__(self, page: Page, *, linked: bool) -> None:
        self._page, self._linked = page, linked
        self.notes: list[str] = []

    def blocks(self, blocks: Sequence[Block], *, tight: bool = False) -> str:
        return "".join(self._block(block, tight) for block in blocks)

    def _block(self, block: Block, tight: bool) -> str:
        tag = block["tag"]
        if tag == "hr":
            return "<hr>\n"
        if tag == "pre":
            return f"<pre><code>{escape(block['code'])}</code></pre>\n"
        if "sentences" in block:
            inner = self._sentences([said for at in block["sentences"] if (said := self._page["sentences"][at])])
        else:
            alone = tag == "li" and sum(child["tag"] == "p" for child in block["children"]) == 1
            inner = self.blocks(block["children"], tight=alone)
        if tag == "p" and tight:
            return inner
        start = f' start="{block["start"]}"' if tag == "ol" and block["start"] != 1 else ""
        align = f' style="text-align:{block["align"]}"' if block.get("align") else ""
        return f"<{tag}{start}{align}>{inner}</{tag}>\n"

    def _sentences(self, sentences: Sequence[Said]) -> str:
        parts = []
        for at, said in enumerate(sentences):
            words = "".join(map(self._stretch, said["stretches"]))
            if said["mark"]:
                words = f'<span style="{_AMBER}">{words}</span>'
            words += "".join(self._note(note["text"], comma=bool(n)) for n, note in enumerate(said["notes"]))
            if said["mark"]:
                words += f' <small style="{_AMBER}"><strong>[{escape(said["mark"])}]</strong></small>'
            parts += ["" if not at else "<br>" if said["breaks"] else " ", words]
        return "".join(parts)

    def _stretch(self, stretch: Stretch) -> str:
        if "note" in stretch:
            return self._note(stretch["note"])
        html = escape(stretch["text"]).replace("\n", "<br>")
        for style in stretch["styles"]:
            html = f"<{_TAGS.get(style, style)}>{html}</{_TAGS.get(style, style)}>"
        return f'<a href="{escape(stretch["link"])}">{html}</a>' if "link" in stretch else html

    def _note(self, text: str, *, comma: bool = False) -> str:
        self.notes.append(text)
        number = len(self.notes)
        mark = f'<a href="#note-{number}" id="mark-{number}">{number}</a>' if self._linked else number
        return f'<sup title="{escape(text)}">{"," * comma}{mark}</sup>'


def body(page: Page, *, linked: bool = False, most: int | None = None) -> str:
    """With the first `most` footnotes. The others still show where the pointer rests on their numbers."""
    writer = _Writer(page, linked=linked)
    notices = "".join(f'<p style="{_AMBER}"><strong>{escape(notice)}</strong></p>\n' for notice in page["notices"])
    text, notes = writer.blocks(page["blocks"]), []
    for number, note in enumerate(writer.notes[:most], 1):
        own, back = (f' id="note-{number}"', f' <a href="#mark-{number}">↩</a>') if linked else ("", "")
        notes.append(f"<li{own}>{escape(note)}{back}</li>\n")
    listed = f'<hr>\n<ol style="font-size:85%">\n{"".join(notes)}</ol>\n' if notes else ""
    return f"<article {PLAIN}>\n{notices}{text}{listed}</article>"


def render(page: Page) -> bytes:
    return _PAGE.format(title=escape(page["title"]), body=body(page, linked=True)).encode("utf-8", "replace")
