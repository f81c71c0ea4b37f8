"""Running heads and feet, and the numbers of pages and lines: what is at a page's edges and no part of its text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from axon_nb.evidence.formats.pdf.lines import is_lower, length
from axon_nb.evidence.formats.pdf.parts import Line, Page, Phrase, Word, words_of

_DEEPEST = 5  # lines from an edge
_NUMBER = re.compile(r"\d{1,4}")
_PAGE_NUMBER = re.compile(
    r"(?i)(?:page|p[aá]g(?:ina|\.)?|seite|p\.) ?\d+(?: ?(?:of|de|von|sur|/) ?\d+)?|[-–—] ?(?:\d{1,3}|[ivx]+) ?[-–—]"
    r"|第 ?\d+ ?页.{0,10}"
)
_BARE_NUMBER = re.compile(r"(?:[A-Z]-)?(\d{1,3})\.?(?: ?(?:of|/) ?\d+)?|[ivx]{1,5}")


def remove(pages: list[Page], lines: list[list[Line]]) -> tuple[list[list[Line]], list[Word]]:
    """Take them out of each page's lines.

    Returns the ones that each page keeps apart, since one may say "Draft", and the words that are dropped: page
    numbers, and what the pages just before have said.
    """
    numbers = _page_numbers(pages, lines)
    seen: dict[tuple[int, str], set[int]] = defaultdict(set)
    for page, own in zip(pages, lines, strict=True):
        for edge in (1, -1):
            for line in own[::edge][:_DEEPEST]:
                for key in _keys(line, page.number):
                    seen[edge, key].add(page.number)
    said: dict[str, int] = {}  # -> on which page last
    apart: list[list[Line]] = []
    dropped: list[Line] = []
    for page, own in zip(pages, lines, strict=True):
        apart.append([])
        for edge in (1, -1):
            inwards = own[::edge]
            count = _count(inwards, page, [_recurs(line, page, edge, seen) for line in inwards[:_DEEPEST]], len(pages))
            if count == len(own):
                continue  # a page that holds nothing else, such as one of several like forms, keeps its text
            own[:] = inwards[count:][::edge]
            for line in inwards[:count][::edge]:
                same = len(line) > 1 and len(seen[edge, next(_keys(line, page.number))]) > 1  # so no number counts up
                kept = [phrase for phrase in line if same or not _is_number(phrase.text)]
                # "Invoice 1002" also counts up with the pages, and is kept.
                text = _PAGE_NUMBER.sub("", _text(kept))
                if kept and said.get(text, -2) < page.number - 2:
                    apart[-1].append(kept)
                else:
                    kept = []
                said[text] = page.number
                dropped.append([phrase for phrase in line if phrase not in kept])
        if any(id(line) not in numbers for line in own):
            dropped += [line for line in own if id(line) in numbers]
            own[:] = [line for line in own if id(line) not in numbers]
        if counted := _line_numbers(own):
            apart[-1].append([Phrase(words_of([counted]))])
            own[:] = filter(None, ([phrase for phrase in line if phrase not in counted] for line in own))
    return apart, words_of(dropped)


def _line_numbers(lines: list[Line]) -> Line:
    """Numbers that count evenly down the margin, beside sentences that run on past them. A list's would not."""
    numbers = [line[0] for line in lines if line[0].text.isdecimal() and len(line[0].text) < 5]
    steps = {int(below.text) - int(above.text) for above, below in pairwise(numbers)}
    if len(numbers) < 4 or steps not in ({1}, {5}):
        return []
    beside = [line for line in lines if numbers[0].base - 1 <= line[0].base <= numbers[-1].base + 1]
    text = [rest for line in beside if (rest := [phrase for phrase in line if phrase not in numbers])]
    if not text or min(line[0].left for line in text) < max(number.right for number in numbers):
        return []
    carried = sum(len(line) == 1 and length(above) > 6 and is_lower(line[0].text) for above, line in pairwise(text))
    return numbers if carried * 4 > len(text) else []


def _page_numbers(pages: list[Page], lines: list[list[Line]]) -> set[int]:
    """The ids of centred numbers that count up far apart. A filing printed from the web has them in mid-page."""
    found = []
    every = ((page, line) for page, own in zip(pages, lines, strict=True) for line in own)
    for at, (page, line) in enumerate(every):
        if len(line) == 1 and len(line[0].words) <= 3 and _is_centred(line, page):
            number = re.fullmatch(r"[-–—]? ?(\d{1,3}) ?[-–—]?", line[0].text)
            found += [(at, int(number[1]), id(line))] if number else []
    pairs = ((one, other) for one, other in pairwise(found) if other[1] == one[1] + 1 and other[0] - one[0] > 10)
    return {line for pair in pairs for _, _, line in pair}


def _is_centred(line: Line, page: Page) -> bool:
    return abs(line[0].left + line[-1].right - page.frame.left - page.frame.right) < 8 * line[0].size


def _is_number(text: str) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(text) or _BARE_NUMBER.fullmatch(text))


def _text(line: Line) -> str:
    return " ".join(phrase.text for phrase in line)


def _keys(line: Line, page: int) -> Iterator[str]:
    """What is the same on another page: all of it, or all but a number that goes up with the pages.

    Ignoring every number would take the rows of a long table for running lines.
    """
    text = "".join(_text(line).split())
    yield text
    for number in _NUMBER.finditer(text):
        yield f"{text[: number.start()]}\0{int(number[0]) - page}\0{text[number.end() :]}"


def _recurs(line: Line, page: Page, edge: int, seen: dict[tuple[int, str], set[int]]) -> bool:
    """Whether it is also on a page nearby. Left and right pages may differ, and so may chapters."""
    near = {page.number + step for step in (-2, -1, 1, 2)}
    return any(not near.isdisjoint(seen[edge, key]) for key in _keys(line, page.number))


def _count(inwards: list[Line], page: Page, recurs: list[bool], pages: int) -> int:
    """How many lines from an edge are running lines. They stand apart, as a table's repeated header does not."""
    steps = [abs(one[0].base - other[0].base) for one, other in pairwise(inwards[: _DEEPEST + 4])]
    count = 0
    for at, line in enumerate(inwards[:_DEEPEST]):
        text, size = _text(line), line[0].size
        bare = _BARE_NUMBER.fullmatch(text)
        centred = _is_centred(line, page)
        if _PAGE_NUMBER.fullmatch(text) or (bare and recurs[at] and bare[1] and centred):
            count = at + 1
            continue
        if not recurs[at] and not (bare and at == 0 and (bare[1] == str(page.number) or (centred and pages > 1))):
            break
        following = min([*steps[at + 1 : at + 4], 2.4 * size])
        margin = min(line[0].base - page.frame.top, page.frame.bottom - line[0].base)
        # Away from the margins, what recurs may be the text of a form that is filled in once on each page.
        marginal = margin < 0.15 * (page.frame.bottom - page.frame.top) or line[0].base > inwards[-1][0].base
        if at == len(steps) or (steps[at] > max(1.3 * following, 1.5 * size) and marginal):
            count = at + 1
    return count
