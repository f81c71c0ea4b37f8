"""HTML, as the text that a reader sees."""

import re
from typing import Any

import webencodings
from lxml import etree

from axon_nb.evidence.content import Content, Unreadable
from axon_nb.evidence.formats import tables
from axon_nb.evidence.formats.headers import is_number
from axon_nb.evidence.formats.plain import decode
from axon_nb.evidence.formats.styling import spell_out

_DECLARED = re.compile(rb"""<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_UNSEEN = re.compile(r"head|script|style|template|noscript|svg|iframe|nav|rt")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BLOCK = re.compile(
    r"p|div|section|article|main|header|footer|aside|blockquote|address|[uod]l|d[td]|figure|figcaption|hr|form"
    r"|fieldset|legend|details|summary|center|caption|table|t[rdh]|option"
)


def read_html(data: bytes, encoding: str | None) -> Content:
    declared = _DECLARED.search(data, 0, 4096)
    known = webencodings.lookup(declared[1].decode()) if declared else None
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    stated = known.codec_info.name if known and not known.name.startswith("utf-16") else None
    return Content(html_text(decode(data, encoding or stated)))


def html_text(html: str) -> str:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser would drop whatever follows a closing tag, which a browser shows.
    root = etree.fromstring(re.sub(r"(?i)</(?:body|html)\s*>", "", html).encode(), parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise Unreadable(f"it is not valid HTML (line {fatal[0].line}: {fatal[0].message.strip()}).")
    if root is None:
        return ""
    spell_out(root)
    return re.sub(r"(?<=[^~\s])~~~~(?=[^~\s])", "", _tidy(_text(root)))  # one word, struck in two pieces


def _tidy(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(" ".join(line.split()) for line in text.split("\n"))).strip()


def _is_seen(element: Any) -> bool:
    hidden = element.get("hidden") is not None or _HIDDEN.search(element.get("style", ""))
    return not hidden and not _UNSEEN.fullmatch(element.tag)


def _text(element: Any, marker: str = "- ") -> str:
    tag = element.tag
    if not _is_seen(element):
        return ""
    if tag == "br":
        return "\n"
    if tag == "pre":
        return f"\n\n{''.join(element.itertext())}\n\n"
    if tag == "table" and (table := _table(element)):
        return f"\n\n{table}\n\n"
    parts = [(element.text or "").replace("\n", " ")]
    number = _whole_number(element, "start", 1)
    for child in element:
        numbered = tag == "ol" and element.get("type", "1") == "1" and child.tag == "li"
        number = _whole_number(child, "value", number) if numbered else number
        parts += [_text(child, f"{number}. " if numbered else "- "), (child.tail or "").replace("\n", " ")]
        number += numbered
    inner = "".join(parts)
    bare = inner.strip()
    if bare and re.fullmatch(r"h[1-6]", tag):
        return f"\n\n{'#' * int(tag[1])} {' '.join(bare.split())}\n\n"
    if bare and tag == "li":
        return f"\n\n{element.get('data-label', marker)}{bare}\n\n"
    if bare and tag in ("del", "s", "strike"):  # or an old price would read as a current one
        return inner.replace(bare, f"~~{bare}~~")
    if tag == "sup" and re.match(r"[-−+]?\d", bare):  # or ten cubed would read as 103
        return f"^{inner.lstrip()}"
    return f"\n\n{inner}\n\n" if _BLOCK.fullmatch(tag) else inner


def _table(table: Any) -> str:
    """The rows of a table of data, or nothing for one that only lays out a page."""
    rows = [row for row in table.xpath("tr | thead/tr | tbody/tr | tfoot/tr") if _is_seen(row)]
    cells = [[cell for cell in row.xpath("td | th") if _is_seen(cell)] for row in rows]
    if len(rows) < 2 or max(map(len, cells)) < 2 or table.xpath(".//table | .//h1 | .//h2"):
        return ""
    grid = _grid(cells)
    header: bool | None = None
    if len(cells[0]) > 1 and all(cell.tag == "th" and not cell.get("colspan") for cell in cells[0]):
        header = True
    elif max(map(len, grid)) == 2 and not all(is_number(row[-1]) for row in grid[1:] if row):
        header = False  # two unmarked columns are usually a form: a label, then its value
    elif all(row[0].tag == "th" and row[-1].tag == "td" for row in cells if row):
        header = False
    return "".join(map(_text, table.xpath("caption"))) + tables.render(grid, header=header)


def _grid(cells: list[list[Any]]) -> list[list[str]]:
    """The cells' texts, each repeated in every row and column that it spans."""
    grid: list[dict[int, str]] = [{} for _ in cells]
    for top, row in enumerate(cells):
        left = 0
        for cell in row:
            while left in grid[top]:
                left += 1
            text = _text(cell).strip()
            columns = range(left, left + min(_whole_number(cell, "colspan", 1) or 1, 1000))
            for spanned in grid[top : top + (_whole_number(cell, "rowspan", 1) or 1)]:
                spanned.update(dict.fromkeys(columns, text))
    return [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]


def _whole_number(element: Any, attribute: str, default: int) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() else default
