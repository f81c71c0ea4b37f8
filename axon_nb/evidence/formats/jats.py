"""JATS, the XML of journal articles in PubMed Central: a whole article, or fragments of one."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from axon_nb.evidence.formats import spanned, tables
from axon_nb.evidence.formats.marks import raised, struck
from axon_nb.evidence.formats.numerals import numeral
from axon_nb.evidence.sentences import CELL

_TOPS = {"pmc-articleset", "article", "front", "body", "back", "abstract", "sec", "table-wrap", "fig", "p"}
_SIGNS = {"article-meta", "sec", "table-wrap"}
# With the heading that one has where it has no title.
_SECTIONS = {
    "sec": "",
    "app": "Appendix",
    "abstract": "Abstract",
    "trans-abstract": "Abstract",
    "ack": "Acknowledgements",
    "ref-list": "References",
    "fn-group": "Notes",
    "author-notes": "Author notes",
    "notes": "Notes",
    "glossary": "Glossary",
    "floats-group": "Tables and figures",
    "sub-article": "Related article",
}
_CAPTIONED = {"table-wrap", "table-wrap-group", "fig", "fig-group", "boxed-text", "supplementary-material", "media"}
_BLOCKS = {*_SECTIONS, *_CAPTIONED, "p", "list", "def-list", "table", "array", "disp-quote", "disp-formula", "fn"}
_LINES = {"ref", "def-item", "aff", "contrib", "corresp", "kwd-group", "award-group"}  # whose parts read as one line
_STYLES = {"italic", "bold", "sc", "underline", "monospace", "roman", "sub", "sup", "styled-content", "named-content"}
_UNSEEN = {"object-id", "processing-meta", "counts", "custom-meta-group", "annotation", "col", "colgroup"}
_LIST_TYPES = {
    "order": "decimal",
    "alpha-lower": "lowerLetter",
    "alpha-upper": "upperLetter",
    "roman-lower": "lowerRoman",
    "roman-upper": "upperRoman",
}
_MATHS = {"mfrac": "({})/({})", "msup": "{}^{}", "msub": "{}_{}", "msubsup": "{}_{}^{}", "mroot": "({})^(1/{})"}


def is_article(root: Element) -> bool:
    if not all(top.tag in _TOPS for top in root):
        return any(element.tag == "article-meta" for element in root.iter())  # inside a service's envelope
    return any(top.tag == "abstract" for top in root) or any(element.tag in _SIGNS for element in root.iter())


def text_of(root: Element) -> str:
    titled = root.find(".//article-meta/title-group/article-title") is not None
    return tables.join(filter(None, _contents(root, 2 if titled else 1)))


def _blocks(element: Element, level: int) -> Iterator[str]:
    """`level` is that of the next heading."""
    tag = element.tag
    if tag in _UNSEEN:
        return
    if tag in _SECTIONS:
        title = _joined(element.find("label"), element.find("title")) or _SECTIONS[tag]
        yield title and f"{'#' * min(level, 6)} {title}"
        yield from _contents(element, level + bool(title), skip=("label", "title"))
    elif tag == "front":
        yield from _front(element, level)
    elif tag in _CAPTIONED:
        label, caption = _joined(element.find("label")), _joined(*element.findall("caption"))
        yield f"{label.rstrip('.:')}: {caption}" if label and caption else label or caption
        yield from _contents(element, level, skip=("label", "caption"))
    elif tag in ("table", "array"):
        yield from _table(element)
    elif tag == "list":
        yield from _list(element, level)
    elif tag == "alternatives":
        yield from _blocks(_chosen(element), level)
    elif tag == "fn":
        yield from _behind(_joined(element.find("label")), _contents(element, level, skip=("label",)))
    elif tag in _LINES or tag == "disp-formula":
        yield _joined(element)
    else:
        yield from _contents(element, level)


def _contents(element: Element, level: int, skip: tuple[str, ...] = ()) -> Iterator[str]:
    """An element's running text and the blocks within it, since a table may stand in the middle of a paragraph."""
    prose = element.tag in ("p", "title", "td", "th") or _has_text(element)
    text = element.text or ""
    for child in element:
        if child.tag in skip:
            pass
        elif prose and child.tag not in _BLOCKS:
            text += _inline(child, text)
        elif prose and child.tag == "fn":
            text += f" [Footnote: {_joined(child)}]"
        else:
            yield " ".join(text.split())
            yield from _blocks(child, level)
            text = ""
        text += child.tail or ""
    yield " ".join(text.split())


def _front(front: Element, level: int) -> Iterator[str]:
    """The title, then what is known of the article under the names that JATS gives it, then the abstract."""
    title = front.find("article-meta/title-group/article-title")
    if title is not None:
        yield f"# {_joined(title)}"
    parts = [part for meta in front for part in (meta if meta.tag.endswith("-meta") else [meta])]
    for part in parts:
        if part.tag not in _SECTIONS:
            yield from _facts(part, title)
    for part in parts:
        if part.tag in _SECTIONS:
            yield from _blocks(part, level)


def _facts(element: Element, title: Element | None) -> Iterator[str]:
    if element is title or element.tag in _UNSEEN:
        return
    kinds = [value for name, value in element.items() if name.endswith("-type")]
    name = f"{element.tag} ({kinds[0]})" if kinds else element.tag
    if element.find("year") is not None:
        parts = (_joined(element.find(part)) for part in ("year", "season", "month", "day"))
        yield f"{name}: {'-'.join(part.zfill(2) for part in parts if part)}"
    elif element.tag in _LINES or not len(element) or _has_text(element) or element[0].tag in _STYLES:
        text = _joined(element)
        yield text and f"{name}: {text}"
    else:
        for child in element:
            yield from _facts(child, title)


def _list(items: Element, level: int) -> Iterator[str]:
    style = _LIST_TYPES.get(items.get("list-type", ""))
    yield from _contents(items, level, skip=("list-item",))
    for number, item in enumerate(items.findall("list-item"), 1):
        marker = _joined(item.find("label")) or (f"{numeral(number, style)}." if style else "-")
        yield from _behind(marker, _contents(item, level, skip=("label",)))


def _behind(label: str, blocks: Iterator[str]) -> Iterator[str]:
    yield f"{label} {next(filter(None, blocks), '')}".strip()
    yield from blocks


def _table(table: Element) -> Iterator[str]:
    def rows(*paths: str) -> list[Element]:
        return [row for path in paths for row in table.findall(path)]

    # Some publishers use the OASIS model, whose spans are by column name. Its cells are kept in order, unnamed.
    for row in rows("tgroup/*/row"):
        yield CELL.join(_joined(entry) for entry in row).strip()
    head, body = rows("thead/tr"), rows("tr", "tbody/tr", "tfoot/tr")
    while body and not rows("thead") and all(cell.tag == "th" for cell in body[0]):
        head.append(body.pop(0))
    grid = spanned.placed([[spanned.cell_of(cell, _joined(cell)) for cell in row] for row in head + body])
    yield _joined(table.find("caption"))
    yield from spanned.lines(grid[: len(head)], grid[len(head) :])


def _chosen(alternatives: Element) -> Element:
    """One of several forms of the same thing."""
    order = ["table", "math", "textual-form", "tex-math"]
    return min(alternatives, key=lambda form: [*order, form.tag].index(form.tag), default=Element("p"))


def _has_text(element: Element) -> bool:
    return any(text and text.strip() for text in (element.text, *(child.tail for child in element)))


def _joined(*elements: Element | None) -> str:
    return " ".join(" ".join(_inside(element) for element in elements if element is not None).split())


def _inside(element: Element) -> str:
    text = element.text or ""
    previous = None
    for child in element:
        # Parts with nothing between them, such as a surname and a given name, are separate words.
        if previous is not None and not previous.tail and not {previous.tag, child.tag} & {*_STYLES, "xref"}:
            text += "; " if child.tag == previous.tag == "kwd" else " "
        text += _inline(child, text) + (child.tail or "")
        previous = child
    return text


def _inline(element: Element, before: str) -> str:
    tag = element.tag
    if tag in _UNSEEN:
        return ""
    if tag == "alternatives":
        return _inline(_chosen(element), before)
    if tag == "math":
        return _formula(element)
    text = _inside(element)
    if tag == "tex-math":
        return re.sub(r"(?s).*\\begin\{document\}|\\end\{document\}", "", text, count=2)
    if tag == "strike":
        return struck(text)
    # A note's mark that follows a number at once would read as one more digit.
    is_mark = tag == "xref" and before[-1:].strip() and before[-1] not in "([,–-" and len(text) < 4
    if (tag == "sup" or is_mark) and not text.startswith(("^", "[", "(")):
        return raised(text)
    if tag == "sub" and before[-1:].isdigit():
        return f"_{text}"
    return f" {text} " if tag in _BLOCKS or tag in ("break", "hr", "title", "label", "list-item") else text


def _formula(element: Element) -> str:
    """MathML on one line."""
    parts = [_formula(child) for child in element if not child.tag.startswith("annotation")]
    form = _MATHS.get(element.tag, "")
    if form and form.count("{}") == len(parts):
        return form.format(*parts)
    if element.tag in ("msqrt", "mfenced"):
        return f"√({''.join(parts)})" if element.tag == "msqrt" else f"({', '.join(parts)})"
    return (element.text or "").strip() + (" " if element.tag in ("mtable", "mtr") else "").join(parts)
