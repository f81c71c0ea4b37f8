"""HTML, as the text that a reader sees."""

import re
from typing import Any

import webencodings
from lxml import etree

from axon_nb.evidence.content import Content, Unreadable
from axon_nb.evidence.formats import drawn, spanned
from axon_nb.evidence.formats.plain import decode
from axon_nb.evidence.formats.styling import spell_out

_DECLARED = re.compile(rb"""<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_UNSEEN = re.compile(r"head|script|style|template|noscript|svg|iframe|nav|rt|datalist")
_BLOCK = re.compile(
    r"p|div|section|article|main|header|footer|aside|blockquote|address|[uod]l|d[td]|figure|figcaption|hr|form"
    r"|fieldset|legend|details|summary|center|caption|table|t[rdh]|option|pre"
)
_STRAY_TEXT = (
    "(. | thead | tbody | tfoot | tr | */tr)/node()[normalize-space()]"
    "[not(self::caption | self::thead | self::tbody | self::tfoot | self::tr | self::td | self::th)]"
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
    closed = element.tag == "dialog" and element.get("open") is None
    return element.get("hidden") is None and not closed and not _UNSEEN.fullmatch(element.tag)


def _text(element: Any) -> str:
    tag = element.tag
    if not _is_seen(element):
        return ""
    if tag == "br":
        return "\n"
    if tag == "table" and (table := _table(element)):
        return f"\n\n{table}\n\n"
    wrap = "\n" if tag == "pre" or next(element.iterancestors("pre"), None) is not None else " "
    parts = [(element.text or "").replace("\n", wrap)]
    for child in element:
        parts += [_text(child), (child.tail or "").replace("\n", wrap)]
    inner = "".join(parts)
    bare = inner.strip()
    if bare and re.fullmatch(r"h[1-6]", tag):
        return f"\n\n{'#' * int(tag[1])} {' '.join(bare.split())}\n\n"
    if bare and tag == "li":
        return f"\n\n{element.get('data-label', '- ')}{bare}\n\n"
    return f"\n\n{inner}\n\n" if _BLOCK.fullmatch(tag) else inner


def _table(table: Any) -> str:
    """Nothing if it has text outside its cells, which is then read as it comes."""
    if table.xpath(_STRAY_TEXT):
        return ""
    rows = table.xpath("thead/tr") + table.xpath("tr | tbody/tr") + table.xpath("tfoot/tr")
    rows = [row for row in rows if _is_seen(row) and _is_seen(row.getparent())]
    cells = [[_cell(cell) for cell in row.xpath("td | th") if _is_seen(cell)] for row in rows]
    marked = next((at for at, row in enumerate(rows) if not _is_header(row)), len(rows))
    lays_out = table.get("role") in ("presentation", "none") or bool(table.xpath(".//table | .//h1 | .//h2"))
    lays_out &= not marked or table.get("role") is not None
    return "".join(map(_text, table.xpath("caption"))) + drawn.table(cells, marked, lays_out=lays_out)


def _is_header(row: Any) -> bool:
    only_names = row.find("th") is not None and not any("".join(cell.itertext()).strip() for cell in row.findall("td"))
    return bool(row.getparent().tag == "thead" or only_names)


def _cell(element: Any) -> spanned.Cell:
    cell = spanned.cell_of(element, "")
    cell.text = _tidy(_text(element)).strip("\u200b ")  # which filings put in empty cells
    cell.bold = not element.xpath("descendant-or-self::*[@data-plain]")
    return cell
