"""What a browser draws that is not in an HTML page's text: form values, list letters, and the effects of its styles.

Each is written into the tree as plain text or as the tag that means the same.
"""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from axon_nb.evidence.formats.marks import BOXES, RAISED_AS_USUAL, TICKED, UNTICKED, struck
from axon_nb.evidence.formats.numerals import numeral

_AT_RULE = re.compile(r"/\*.*?\*/|<!--|-->|@[^{};]*(?:;|\{(?:[^{}]|\{[^{}]*\})*\})", re.DOTALL)
_RULE = re.compile(r"(?<![^}])([^{}]+)\{([^{}]*)\}")
_SIMPLE = re.compile(r"[a-z\d]*(?:[.#][\w-]+)*", re.IGNORECASE)
_BEARING = ("display", "text-decoration", "text-decoration-line", "vertical-align", "list-style-type")
_LIST_TYPES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "1": "decimal"}
_LIST_TYPES |= {
    f"{case}-{css}": case + word
    for case in ("lower", "upper")
    for css, word in (("alpha", "Letter"), ("latin", "Letter"), ("roman", "Roman"))
}
_SHOWN_INPUTS = ("text", "number", "date", "email", "tel", "url", "search", "time", "month")

Style = dict[str, str]
Rule = tuple[set[str], bool, Style]  # what an element must be or have, whether that is all, and its declarations


def spell_out(root: Any) -> None:
    rules = _rules(root)
    for head in root.findall("head"):  # without a <body> tag, the parser leaves a <main> in here
        etree.strip_elements(head, "title", with_tail=False)
        head.tag = "div"
    for element in list(root.iter(etree.Element)):
        style = _style(element, rules)
        if style.get("display") == "none":
            element.set("hidden", "")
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


def _declarations(text: str) -> Style:
    pairs = (declaration.partition(":") for declaration in text.lower().replace("!important", "").split(";"))
    return {name.strip(): setting.strip() for name, _, setting in pairs if name.strip() in _BEARING}


def _rules(root: Any) -> dict[str, list[tuple[int, Rule]]]:
    """By one of the things that an element must have, with its weight. Of a selector, only the last step is kept."""
    found = [rule for sheet in root.iter("style") if sheet.get("media") != "print" for rule in _sheet(sheet.text or "")]
    rules: dict[str, list[tuple[int, Rule]]] = {}
    for order, rule in enumerate(found):
        weight = sum({"#": 10**9, ".": 10**7}.get(part[0], 10**5) for part in rule[0])
        rules.setdefault(min(rule[0]), []).append((weight + order, rule))
    return rules


def _sheet(text: str) -> Iterator[Rule]:
    for selectors, body in _RULE.findall(_AT_RULE.sub("", text)):
        for selector in selectors.split(",") if (style := _declarations(body)) else ():
            last = re.split(r"[\s>+~]", selector.strip())[-1].partition(":")[0].partition("[")[0]
            if last and _SIMPLE.fullmatch(last):
                yield set(re.findall(r"[.#]?[\w-]+", last)), last == selector.strip(), style


def _style(element: Any, rules: dict[str, list[tuple[int, Rule]]]) -> Style:
    style: Style = {}
    if rules:
        has = {element.tag, f"#{element.get('id')}", *(f".{name}" for name in element.get("class", "").split())}
        matching = sorted((entry for part in has for entry in rules.get(part, ())), key=lambda entry: entry[0])
        doubts = [own for _, (needs, certain, own) in matching if needs <= has and not certain]
        for _, (needs, certain, own) in matching:
            if needs <= has and certain:
                style |= own
        if any(own.get("display", "none") != "none" for own in doubts):  # a rule that we cannot follow may show it
            style.pop("display", None)
    return style | _declarations(element.get("style", ""))


def _strike(element: Any) -> None:
    """Piece by piece, since a struck row or list must keep its shape."""
    if element.tag in ("del", "s", "strike"):
        element.tag = "span"
    if any(outer.get("data-struck") for outer in element.iterancestors()):
        return
    element.set("data-struck", "1")
    for part in element.iter(etree.Element):
        part.text = part.text and struck(part.text.replace("\n", " "))
        if part is not element:
            part.tail = part.tail and struck(part.tail.replace("\n", " "))


def _raise(element: Any) -> None:
    text = "".join(element.itertext()).strip()
    if element.tag == "sup":
        element.tag = "span"
    if text and len(text) < 12 and not RAISED_AS_USUAL.fullmatch(text) and not text.startswith("["):
        element.text = "^" + (element.text or "").lstrip()


def _number(items: Any, style: str) -> None:
    own = items.findall("li")
    step = -1 if items.get("reversed") is not None else 1
    number = _whole(items.get("start"), len(own) if step < 0 else 1)
    for item in own:
        number = _whole(item.get("value"), number)
        item.set("data-label", f"{numeral(number, style) or number}. ")
        number += step


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and text.strip().isdecimal() else default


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
