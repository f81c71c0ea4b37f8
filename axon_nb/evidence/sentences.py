"""Where paragraphs and sentences end, in English, Spanish and Chinese. Every pass is linear in the text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

Span = tuple[int, int]

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
CELL = " | "  # between the cells of a table row, in Markdown and in the text made from other formats

_LINE = re.compile(r"[^\r\n\f\v\x85\u2028\u2029]*(?:\r\n|[\r\n\f\v\x85\u2028\u2029]|\Z)")
_HEADING = re.compile(r"#{1,6}\s")
_RULE = re.compile(r"[-=_*|:+~`\s]{3,}")
_NUMBERING = r"\d{1,3}(?:\.\d{1,3})+\.?|\(?(?:\d{1,3}|[a-zA-Z]|[ivxIVX]{2,5})[.)]"
_ITEM = re.compile(
    rf"(?:[-*+•◦▪●·–]|\[[x ]\]|{_NUMBERING})\s"
    r"|[（(][\d一二三四五六七八九十]{1,3}[）)]|[\d一二三四五六七八九十]{1,3}、"
)
_COLUMN_GAP = re.compile(r"[^\s.] {3,}\S|\. {3,}[\W\d]+\Z")
_LABEL = re.compile(rf"(?:[#>*_-]+\s*)?(?:(?:article|section|clause|art[ií]culo)\s+)?(?:{_NUMBERING})", re.IGNORECASE)
_AMOUNT = re.compile(r"\d[\d.]*\d\)?\s+[a-z€%]")
_FIELD = re.compile(r"[^\W\d][\w ()/'-]{0,30}(?::\**\s|：)")
_CLOSERS = "\"'”’»)]*_」』）》"
_NOTE = r"\^\w{1,3}(?:,\d{1,3})*"  # a footnote's mark
_STOP = re.compile(rf"(?:[.!?…]+|(?P<wide>[。！？]+))[{re.escape(_CLOSERS)}~]*(?:{_NOTE})?(?P<gap>\s*)")
_LAST_WORD = re.compile(r"[\w.]*\Z")
_INITIALS = re.compile(r"(?:[^\W\d]{1,2}\.)+[^\W\d]{1,2}|[A-ZÁÉÍÓÚÑ]")
_CHINESE = re.compile(f"[{CJK}]")

# Never the last word of a sentence.
_TITLES = re.compile(
    r"mrs?|ms|messrs|dra?|prof|sra?|sres|srta|dña|lic|ing|st|mt|vs|cf|viz|approx|aprox|incl|excl|attn|avda|av|ee|ej"
    r"|e\.g|i\.e|p\.ej"
)
# The last word of a sentence only when no number or bracket follows.
_SHORT_FORMS = re.compile(
    r"nos?|nr|n[uú]m|arts?|secs?|para|cl|ch|cap|figs?|vol|pp?|p[aá]gs?|ref|tel|ext|ca|est|min|max|m[aá]x|m[ií]n|rs"
    r"|inc|ltd|co|corp|llc|plc|cía|etc|dept|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|ene|abr|ago|dic|\w*str"
)
# After "S.A." or "U.S." these words open a new sentence; any other capital goes on with the name.
_OPENER = re.compile(r"(?:The|This|It|Its|We|Our|They|He|She|In|If|An?|El|La|Los|Las|Sus?|Est[ae]|En|Una?)\s")


class Paragraph(NamedTuple):
    start: int
    end: int
    kind: str  # heading | item | row | rule | text


def paragraphs(text: str) -> Iterator[Paragraph]:
    """The text's paragraphs, list items, headings and table rows, with hard-wrapped lines joined."""
    current: Paragraph | None = None
    previous = ""
    for match in _LINE.finditer(text):
        line = match[0].strip()
        kind = _kind(line)
        start = match.end() - len(match[0].lstrip())
        if current and current.kind in ("text", "item") and line and _continues(previous, line, kind):
            current = current._replace(end=start + len(line))
        else:
            if current:
                underlined = current.kind == "text" and kind == "rule" and not line.strip("=-")
                yield current._replace(kind="heading") if underlined else current
            current = Paragraph(start, start + len(line), kind) if line else None
        previous = line
    if current:
        yield current


def _kind(line: str) -> str:
    if _HEADING.match(line):
        return "heading"
    if _RULE.fullmatch(line):
        return "rule"
    if CELL in line or line.startswith("|") or ("   " in line and _is_printed_row(line)):
        return "row"
    return "item" if _ITEM.match(line) else "text"


def _is_printed_row(line: str) -> bool:
    """Whether its wide gaps part columns. Typed prose has them after a number or a stop, or among double spaces."""
    item = _ITEM.match(line)
    rest = line[item.end() :].lstrip() if item else line
    return bool(_COLUMN_GAP.search(rest)) and not re.search(r"\S  \S", rest)


def _continues(previous: str, line: str, kind: str) -> bool:
    """Whether the break between two lines is only where the page or the editor wrapped them."""
    if kind != "text" and not (kind == "item" and _wrapped_before_number(previous, line)):
        return False
    if _FIELD.match(line) and (_FIELD.match(previous) or not line[0].islower()):
        return False
    if previous.endswith((":", "：")):
        return False
    if line[0].islower() or previous.endswith((",", "，", "、")):
        return True
    # A short line ended on purpose. A Chinese character is two columns wide.
    return len(previous) + len(_CHINESE.findall(previous[:45])) >= 45


def _wrapped_before_number(previous: str, line: str) -> bool:
    """Whether a line such as "12.50 euros a tonne" only looks like a numbered item."""
    return not _ITEM.match(previous) and len(previous) >= 45 and previous[-1].isalpha() and bool(_AMOUNT.match(line))


def sentences(text: str, start: int, end: int) -> Iterator[Span]:
    """The sentences of the paragraph `text[start:end]`."""
    for stop in _STOP.finditer(text, start, end):
        if stop.end() < end and _ends_sentence(text, start, stop):
            yield start, stop.start("gap")
            start = stop.end()
    yield start, end


def _ends_sentence(text: str, start: int, stop: re.Match[str]) -> bool:
    following = text[stop.end()]
    if stop["wide"] or (stop[0][0] in "!?" and _CHINESE.match(following)):
        return True
    if not stop["gap"] or following.islower():
        return False
    if following == "." or text.endswith(". ", start, stop.start()):  # the dots in a table of contents
        return False
    if stop[0].rstrip() != ".":
        return True
    at = stop.start()
    if at - start < 24 and _LABEL.fullmatch(text, start, at + 1):
        return False
    last = _LAST_WORD.search(text, max(start, at - 12), at)
    word = last[0] if last else ""
    if _TITLES.fullmatch(word.lower()):
        return False
    if _INITIALS.fullmatch(word) or word == "UU":
        return bool(_OPENER.match(text, stop.end()))
    return not _SHORT_FORMS.fullmatch(word.lower()) or following.isalpha() or following in "¿¡"
