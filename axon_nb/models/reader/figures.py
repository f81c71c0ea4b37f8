"""The numbers and days in a text, and whether one of them can be what a question asks for. No network runs here."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from axon_nb.models.reader import english
from axon_nb.models.reader.amounts import MEASURE, UNITS, Amount, amounts_in, period_in, scale_in, unit_in
from axon_nb.models.reader.question import Question, Sort, terms_of
from axon_nb.models.reader.texts import CannotTell, NotFound, Text
from axon_nb.values.dates import Written, dates_in

Figure = Amount | Written

UNSCALED = "may be in a scale that its source names elsewhere"
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_PART_OF_A_YEAR = re.compile(r"\b(?:quarters?|q[1-4]|h[12]|half|(?:three|six|nine|[369]) months)\b", re.IGNORECASE)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WHEN = re.compile(rf"{_MONTH} ?\d\d?\b|\b\d\d? {_MONTH}|\b(?:5[23] weeks|(?:twelve|12) months)", re.IGNORECASE)
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\^\w+|,? (?:n|no\.?)(?= \(|$)", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[;:.] |, | (?:but|and|while|whereas) ")


def pieces(texts: Iterable[Text]) -> list[Text]:
    """With each row taken apart into its cells."""
    return [piece for text in texts for piece in text.cells or [text]]


def days_of(text: Text) -> list[Written]:
    return [date for date in dates_in(text.words) if date.start >= text.start]


def amounts_of(text: Text) -> Iterator[Amount]:
    """Each with the unit and the scale that its table gives it."""
    cell = text.cell
    label = " ".join([*cell.row[:1], cell.column]) if cell else ""
    heads = [*text.above, cell.row_header, label] if cell else text.above
    scale, said_by = next(((found, head) for head in reversed(heads) if (found := scale_in(head)) is not None), (1, ""))
    for amount in amounts_in(cell.value if cell else text.words, alone=bool(cell)):
        amount = amount._replace(start=amount.start + text.start, end=amount.end + text.start)
        if cell:
            unit = amount.unit or unit_in(cell.column) or unit_in(" ".join(cell.row[:1])) or unit_in(said_by)
            lost = amount.number > 0 and bool(re.search(r"\b(loss|deficit)", _ASIDE.sub("", label), re.IGNORECASE))
            amount = amount._replace(unit=unit, per=amount.per or period_in(label), lost=amount.lost or lost)
            if cell.among > 1 and not cell.column:
                amount = amount._replace(doubt="is in a column whose header the reader cannot find")
            elif amount.start > text.start and not amount.unit and text.words[amount.start - 1] in "( ±":
                amount = amount._replace(doubt=amount.doubt or "stands beside another figure, for a reason not given")
        if scale != 1 and amount.scale == 1 and MEASURE.get(amount.unit or "") in ("money", None):
            # Such a table may also hold prices of shares, ratios and counts, as they are.
            excepted = re.search(r"\b(per|shares?|ratio|rate|number|price|employees|headcount)\b", label, re.I)
            if cell and scale and (said_by == label or not excepted):
                amount = amount.times(scale)
            elif cell or amount.unit:
                amount = amount._replace(doubt="may or may not be in the scale that is named above it")
        elif amount.scale == 1 and not amount.per and _may_lack_its_scale(text, amount, label):
            amount = amount._replace(doubt=amount.doubt or UNSCALED)
        yield amount


def _may_lack_its_scale(text: Text, amount: Amount, label: str) -> bool:
    """A report may say once, pages before, that its amounts are in millions."""
    if not text.has_scale_note or re.search(r"\bper\b", label, re.IGNORECASE):
        return False
    if amount.unit:
        return MEASURE[amount.unit] == "money"
    return bool(text.cell and text.cell.among > 1)


def fitting(question: Question, text: Text) -> list[Figure]:
    """Those of the right sort."""
    if question.sort is Sort.DAY:
        return list(days_of(text))
    measures = question.measures
    return [
        amount
        for amount in amounts_of(text)
        if (measures is None or MEASURE.get(amount.unit or "") in measures)
        and not (question.counts and not question.unit and question.scale == 1 and amount.number % 1)
        and not (amount.may_be_year and not question.is_of_a_year and _dates_something(text, amount))
    ]


def _dates_something(text: Text, amount: Amount) -> bool:
    before = text.words[text.start : amount.start]
    return bool(re.search(rf"\b(in|since|until|for|from|to|by|of|and|the|fiscal|year|{_MONTH}),? $|\($", before, re.I))


def is_labelled(question: Question, text: Text) -> bool:
    """Whether a cell's labels say all that the question does, and no more."""
    cell = text.cell
    if cell is None or not question.terms:
        return False
    rows = [terms_of(_ASIDE.sub(" ", row)) for row in cell.row]
    column = terms_of(_WHEN.sub(" ", _ASIDE.sub(" ", cell.column)))
    if cell.row and _YEAR.search(cell.column) and not _YEAR.search(question.text):
        column = frozenset(term for term in column if not _YEAR.fullmatch(term))  # its rivals are the other years
    labels = column.union(*rows)
    named = [row for row in rows if row and row <= question.terms]
    # A row's total is what the row's label means, and a header may add a quantity, as in "Aspirin 75 mg".
    extra = column - question.terms - {"total", *UNITS}
    if any(not term.isdigit() or _YEAR.fullmatch(term) for term in extra) or not (named or (column and not rows)):
        return False
    if not any(map(_YEAR.fullmatch, labels)):
        labels |= set(_YEAR.findall(" ".join([*text.above, *cell.row, cell.column])))
    return question.terms <= labels | terms_of(cell.row_header) and not is_of_another(question, text)


def is_of_another(question: Question, text: Text) -> str:
    """What shows that a text is about another year, group or item. Empty if nothing does."""
    own = text.words[: text.start] + " ".join(text.cell.row[1:]) if text.cell else text.words
    wanted, around = set(_YEAR.findall(question.text)), " ".join(text.above)
    if wanted:
        nearest = next((years for line in (own, *reversed(text.above)) if (years := _YEAR.findall(line))), [])
        if not wanted <= set(nearest):
            return "year"
        partial = _PART_OF_A_YEAR.search(f"{own} {' '.join(text.above[-2:]) if text.cell else ''}")
        if partial and not _PART_OF_A_YEAR.search(question.text):
            return "period"
    if not question.numbers <= {*re.findall(r"\d+", f"{text.words} {around}")} | {
        str(amount.number) for amount in amounts_in(text.words)
    }:
        return "group"
    return ""


def is_denied(question: Question, text: Text, start: int) -> bool:
    """Whether a negation governs what starts here, and the question has none."""
    if english.denies(question.text) or question.is_of_a_limit:
        return False
    if text.cell:
        return english.denies(text.words[: text.start]) and not is_labelled(question, text)
    clause = _CLAUSE_END.split(text.words[len(text.lead) : start])[-1]
    return english.denies(" ".join(clause.split()[-4:])) or (start >= len(text.lead) and english.denies(text.lead))


def check_period(question: Question, amount: Amount, words: str) -> None:
    per = question.per
    if per and amount.per not in (None, per) and (amount.per != "each" or per in MEASURE):
        raise NotFound(f"The nearest is “{words}”, which is not per {per.removesuffix('s')}.")


def number_for(question: Question, amount: Amount, text: Text) -> Decimal:
    """The amount as the question wants it. Raises unless all of it is understood."""
    words = text.words[amount.start : amount.end]
    check_period(question, amount, words)
    if amount.doubt:
        raise CannotTell(f"“{words}” {amount.doubt}.")
    if amount.bound and not question.is_of_a_limit:
        raise CannotTell(f"“{words}” is only a bound.")
    if amount.bracketed and not question.may_be_negative:
        raise CannotTell(f"“{words}” is in brackets, which may or may not make it negative.")
    if amount.lost and not question.is_of_a_loss:
        raise CannotTell(f"“{words}” is called a loss, and the question does not ask for one.")
    if question.unit and amount.unit != question.unit and (amount.unit or not text.cell):
        raise CannotTell(f"It is stated as “{words}”, not in {question.unit}, and the reader does not convert.")
    if question.scale > 1 and amount.scale == 1 and (text.cell or abs(amount.number) < question.scale / 100):
        raise CannotTell(f"The reader does not see in which scale “{words}” is.")
    number = amount.number / question.scale
    if question.sort is Sort.INTEGER and number % 1:
        raise CannotTell(f"“{words}” is not a whole number.")
    return number


def day_of(date: Written, words: str, texts: Iterable[Text]) -> str:
    """5/6/2014 is read as the other dates around it are."""
    if len(date.readings) == 1:
        return date.readings[0]
    around = " ".join(text.words for text in texts)
    month_first = bool(re.search(r"\b(0?\d|1[0-2])[/-](1[3-9]|[23]\d)[/-]\d\d", around))
    day_first = bool(re.search(r"\b(1[3-9]|[23]\d)[/-](0?\d|1[0-2])[/-]\d\d", around))
    if month_first == day_first:
        raise CannotTell(f"“{words}” may be {' or '.join(date.readings)}.")
    return date.readings[day_first]


def agree(one: Figure, other: Figure) -> bool:
    """Whether two figures say the same, though one may be rounded, as "$32.8 billion" is."""
    if isinstance(one, Amount) and isinstance(other, Amount):
        step = max(amount.step if amount.scale > 1 else 0 for amount in (one, other))
        same_unit = one.unit == other.unit or not (one.unit and other.unit)
        return same_unit and abs(one.number - other.number) * 2 <= step
    return isinstance(one, Written) and isinstance(other, Written) and bool({*one.readings} & {*other.readings})
