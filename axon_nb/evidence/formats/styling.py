"""What a browser draws that is not in an HTML page's text: form values, list letters, and the effects of its styles.

Each is written into the tree as plain text, or as an attribute.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import cssselect2
import tinycss2
from lxml import etree

from axon_nb.evidence.formats.marks import BOXES, RAISED_AS_USUAL, TICKED, UNTICKED, struck
from axon_nb.evidence.formats.numerals import numeral
from axon_nb.evidence.formats.spanned import whole_number

_INHERITED = ("visibility", "font-size", "font-weight")
_BEARING = {*_INHERITED, "display", "opacity", "overflow", "height", "max-height", "width", "max-width"}
_BEARING |= {"text-decoration", "text-decoration-line", "vertical-align", "list-style-type"}
_ZERO = re.compile(r"0*\.?0+[a-z%]*")
_BOLD = re.compile(r"bold(?:er)?|[6-9]00")
_BOLD_TAGS = ("b", "strong", "th")
# The page is read as a wide screen shows it, so a rule for print or for a telephone does not apply.
_WIDE_SCREEN = re.compile(r"(?:only|screen|all|and|\(\s*min-width[^)]*\)|\s)*", re.IGNORECASE)
_LIST_TYPES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "1": "decimal"}
_LIST_TYPES |= {
    f"{case}-{css}": case + word
    for case in ("lower", "upper")
    for css, word in (("alpha", "Letter"), ("latin", "Letter"), ("roman", "Roman"))
}
_SHOWN_INPUTS = ("text", "number", "date", "email", "tel", "url", "search", "time", "month")

Style = dict[str, str]
Declarations = tuple[tuple[bool, str, str], ...]  # whether it is important, a property and its value


def spell_out(root: Any) -> None:
    styles = _styles(root)
    for head in root.findall("head"):  # without a <body> tag, the parser leaves a <main> in here
        etree.strip_elements(head, "title", with_tail=False)
        head.tag = "div"
    for element, style in styles.items():
        if _is_hidden(style):
            element.set("hidden", "")
        elif style.get("visibility") in ("hidden", "collapse") or _is_zero(style, "font-size"):
            element.text = None  # what it holds may be shown again
            for child in element:
                child.tail = None
        elif not _BOLD.fullmatch(style.get("font-weight", "")) and _has_text(element):
            element.set("data-plain", "")
    for element, style in styles.items():
        decoration = style.get("text-decoration", "") + style.get("text-decoration-line", "")
        if "line-through" in decoration or element.tag in ("del", "s", "strike"):
            _strike(element)
        if style.get("vertical-align") == "super" or element.tag == "sup":
            _raise(element)
        if element.tag == "ol":
            _number(element, _LIST_TYPES.get(style.get("list-style-type") or element.get("type", "1"), "decimal"))
        elif element.tag in ("input", "select"):
            _fill(element)
    for element in root.iter(etree.Element):
        element.text, element.tail = (text and text.translate(BOXES) for text in (element.text, element.tail))


def _is_hidden(style: Style) -> bool:
    flat = any(_is_zero(style, side) for side in ("height", "max-height", "width", "max-width"))
    return style.get("display") == "none" or _is_zero(style, "opacity") or (flat and style.get("overflow") == "hidden")


def _is_zero(style: Style, name: str) -> bool:
    return name in style and bool(_ZERO.fullmatch(style[name]))


def _has_text(element: Any) -> bool:
    return any(text and text.strip() for text in (element.text, *(child.tail for child in element)))


def _styles(root: Any) -> dict[Any, Style]:
    """Each element's, after the cascade."""
    matcher = cssselect2.Matcher()
    for sheet in root.iter("style"):
        if _applies(sheet.get("media", "")) and not sheet.xpath("ancestor::noscript | ancestor::template"):
            for selector, declarations in _rules(tinycss2.parse_stylesheet(sheet.text or "")):
                matcher.add_selector(selector, declarations)
    styles: dict[Any, Style] = {}
    for wrapped in cssselect2.ElementWrapper.from_html_root(root).iter_subtree():
        element = wrapped.etree_element
        outer = styles.get(element.getparent(), {})
        style = styles[element] = {name: outer[name] for name in _INHERITED if name in outer}
        if element.tag in _BOLD_TAGS:
            style["font-weight"] = "bold"
        matched = [own for _, _, pseudo, own in matcher.match(wrapped) if not pseudo] if matcher.order else []
        declared = [one for own in (*matched, _declarations(element.get("style", ""))) for one in own]
        style |= {name: value for _, name, value in sorted(declared, key=lambda one: one[0]) if value != "inherit"}
    return styles


def _applies(media: str) -> bool:
    return any(map(_WIDE_SCREEN.fullmatch, media.split(",")))


def _rules(rules: list[Any]) -> Iterator[tuple[Any, Declarations]]:
    for rule in rules:
        if rule.type == "qualified-rule" and (declarations := _declarations(tinycss2.serialize(rule.content))):
            with suppress(cssselect2.SelectorError):  # a browser drops such a rule too
                yield from ((selector, declarations) for selector in cssselect2.compile_selector_list(rule.prelude))
        elif rule.type == "at-rule" and rule.content:
            applies = rule.lower_at_keyword == "media" and _applies(tinycss2.serialize(rule.prelude))
            if applies or rule.lower_at_keyword == "layer":
                yield from _rules(tinycss2.parse_rule_list(rule.content))


@lru_cache(maxsize=4096)  # a filing repeats a few hundred styles on all its cells
def _declarations(text: str) -> Declarations:
    found = []
    for one in tinycss2.parse_blocks_contents(text, skip_comments=True):
        if one.type == "declaration" and (one.lower_name in _BEARING or one.lower_name == "font"):
            value = tinycss2.serialize(one.value).strip().lower()
            if one.lower_name == "font":  # the shorthand sets both
                found.append((one.important, "font-size", "0" if re.match(r"0(?:px)?[/ ]", value) else "medium"))
                found.append((one.important, "font-weight", "bold" if "bold" in value.split() else "normal"))
            else:
                found.append((one.important, one.lower_name, value))
    return tuple(found)


def _strike(element: Any) -> None:
    """Piece by piece, since a struck row or list must keep its shape."""
    if any(outer.get("data-struck") for outer in element.iterancestors()):
        return
    element.set("data-struck", "1")
    for part in element.iter(etree.Element):
        part.text = part.text and struck(part.text.replace("\n", " "))
        if part is not element:
            part.tail = part.tail and struck(part.tail.replace("\n", " "))


def _raise(element: Any) -> None:
    text = "".join(element.itertext()).strip()
    if text and len(text) < 12 and not RAISED_AS_USUAL.fullmatch(text) and not text.startswith("["):
        element.text = "^" + (element.text or "").lstrip()


def _number(items: Any, style: str) -> None:
    own = items.xpath("li[not(@hidden)]")
    step = -1 if items.get("reversed") is not None else 1
    number = whole_number(items, "start", len(own) if step < 0 else 1)
    for item in own:
        number = whole_number(item, "value", number)
        item.set("data-label", f"{numeral(number, style) or number}. ")
        number += step


def _fill(control: Any) -> None:
    kind = control.get("type", "text").lower()
    if control.tag == "select":
        options = control.xpath(".//option[@selected]") or control.xpath(".//option")[:1]
        text = "; ".join("".join(option.itertext()).strip() for option in options)
        del control[:]
    elif kind in ("checkbox", "radio"):
        text = UNTICKED if control.get("checked") is None else TICKED
    else:
        text = control.get("value", "") if kind in _SHOWN_INPUTS else ""
    control.text = f" {text} "
