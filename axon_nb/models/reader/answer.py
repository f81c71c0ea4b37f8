"""A value of the step's type, read from the task's texts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from axon_nb.models import schemas
from axon_nb.models.reader import english, judge
from axon_nb.models.reader.amounts import UNITS
from axon_nb.models.reader.extract import extract
from axon_nb.models.reader.question import Question, Sort, sort_asked
from axon_nb.models.reader.task import Task
from axon_nb.models.reader.texts import CannotTell, Found, NotFound, Text, name_in_words, of_input
from axon_nb.models.schemas import Schema

_DEPTH = 4  # records inside records
_ABOUT_A_CLAIM = re.compile(
    r"\b((support|contradict|entail|hold|follow|say|agree)(s|ed)?|true|correct|stance"
    r"|(?<!which )(?<!what )states?(?!['’]))\b",
    re.IGNORECASE,
)
_CLAIM = re.compile(r"[“\"](.{12,})[”\"]|[:?]\s+(?!Answer|Reply)(\S.*\s.*)|\b(?:true|claim|says?|states?) that (.+)")


class Reading:
    def __init__(self, task: Task, root: Schema, texts: Sequence[Text]) -> None:
        self._task, self._root, self._texts = task, root, texts

    def answer(self) -> Found:
        return self._read(self._root, self._task.question or self._task.sentence, "", self._texts, 0)

    def _read(self, schema: Schema, question: str, name: str, texts: Sequence[Text], depth: int) -> Found:
        schema = schemas.plain(schema, self._root)
        kind = schema.get("type")
        if choices := schemas.choices(schema):
            return self._choice(question, choices, texts)
        if kind == "boolean":
            return self.yes_or_no(question, texts)
        if kind == "object" and schema.get("properties") and depth < _DEPTH:
            return self._record(schema, question, name, texts, depth)
        if kind == "array" and depth < _DEPTH:
            return self._list(schema.get("items", {}), question, name, texts, depth)
        if kind in ("number", "integer"):
            return self._number(schema, question, name, texts)
        if schema.get("format") == "date":
            return extract(Question.of(question, Sort.DAY), texts)
        if kind not in ("string", None):
            raise CannotTell("The reader cannot fill this type.")
        if english.is_yes_or_no(question) and " or " not in question:
            found = self.yes_or_no(question, texts)
            return found._replace(value="yes" if found.value else "no")
        return extract(Question.of(question, sort_asked(question)), texts, as_written=True)

    def _number(self, schema: Schema, question: str, name: str, texts: Sequence[Text]) -> Found:
        sort = Sort.INTEGER if schema["type"] == "integer" else Sort.NUMBER
        found = extract(Question.of(question, sort, unit_hint(self._task, name)), texts)
        low, high = schema.get("minimum", found.value), schema.get("maximum", found.value)
        if not low <= found.value <= high:
            raise CannotTell(f"It reads {found.value}, which is outside the type's range.")
        return found

    def yes_or_no(self, question: str, texts: Sequence[Text]) -> Found:
        claim = None
        if question in (self._task.question, self._task.sentence):
            claim = claim_of(self._task)
            if question == english.what_is(self._task.sentence):  # a terse one, as in "Pets allowed?"
                question = self._task.sentence
        if claim:
            grounds = [text for text in texts if text not in of_input(claim[1])]
            if not grounds:
                raise NotFound("")
            return judge.decide(claim[0], grounds)
        question = re.sub(r"^\w+ (?:whether|if) ", "", question)
        if english.QUESTION_WORDS.intersection(english.words_of(question)[:1]):
            raise CannotTell("That is no question of yes or no.")
        return judge.compare(question, texts) or judge.decide(english.claim(question), texts)

    def _choice(self, question: str, choices: list[Any], texts: Sequence[Text]) -> Found:
        meanings = {meaning: choice for choice in choices for meaning in judge.stance_of(choice)}
        try:
            if True in meanings and False in meanings:
                found = self.yes_or_no(question, texts)
                return found._replace(value=meanings[found.value])
            return judge.choose(question, choices, texts)
        except NotFound as nothing:
            if isinstance(nothing, CannotTell) or None not in meanings:
                raise
            return Found(meanings[None], None, [], [], ["No other choice is entailed."])

    def _record(self, schema: Schema, question: str, name: str, texts: Sequence[Text], depth: int) -> Found:
        fields = schema["properties"]
        parts: dict[str, Found] = {}
        for key, field in fields.items():
            words = f"{name} {name_in_words(key)}".strip()
            # A record of one field only names the answer to the step's own question.
            alone = len(fields) == 1 and not depth and self._task.question
            asked = question if alone else question_for(words, field, schemas.plain(field, self._root))
            try:
                parts[key] = self._read(field, asked, words, texts, depth + 1)
            except NotFound as nothing:
                if key in schema.get("required", ()) and not schemas.admits_null(field, self._root.get("$defs", {})):
                    if alone:
                        raise
                    raise type(nothing)(f"Nothing was found for {key}. {nothing}".strip()) from None
        if not parts:
            raise NotFound("")
        absent = dict.fromkeys(schema.get("required", ()))
        return _together({**absent, **{key: found.value for key, found in parts.items()}}, list(parts.values()))

    def _list(self, item: Schema, question: str, name: str, texts: Sequence[Text], depth: int) -> Found:
        plain = schemas.plain(item, self._root)
        found: list[Found] = []
        if choices := schemas.choices(plain):
            for choice in choices:
                with suppress(NotFound):
                    found.append(judge.choose(question, [choice], texts))
        elif plain.get("type") == "object":
            for text in texts:  # one record a sentence, or a table's row
                with suppress(NotFound):
                    found.append(self._read(item, question, "", [text], depth + 1))
        else:
            found = _items(question, texts, plain)
        unique = list({repr(one.value): one for one in found}.values())
        if not unique:
            raise NotFound("")
        return _together([one.value for one in unique], unique)


def claim_of(task: Task) -> tuple[str, str] | None:
    """Where a task asks whether a claim holds: the claim, and the input that it is, if it is one."""
    ask = " ".join(task.ask.split())
    if labelled := re.search(r"\b(?:Claim|Hypothesis|Statement): (.+?[.!])(?: |$)", ask):
        return labelled[1], ""
    inline = _CLAIM.search(ask)
    if inline and _ABOUT_A_CLAIM.search(ask[: inline.start(inline.lastindex or 0)]):
        return english.claim(inline[inline.lastindex or 0].strip('“”" ')), ""
    points_at_one = re.search(
        r"\b(claim|hypothesis|statement|assertion)\b|\b(it|this|that)( true| correct| hold| follow)?[?.]", ask
    )
    if task.inputs and points_at_one and _ABOUT_A_CLAIM.search(ask):
        return re.sub(r"^\w+( \(\w+\))?: ", "", " ".join(task.inputs[-1].split())), task.inputs[-1]
    return None


def unit_hint(task: Task, name: str) -> str:
    """What a field's name says of the unit, or else what the whole paragraph does, as in "Answer in days."."""
    units = [word for word in name.partition(" per ")[0].split() if word in UNITS]
    return f"in {units[0]} {name}" if units else name or task.ask


def question_for(name: str, field: Schema, plain: Schema) -> str:
    """From a field's description, or else its name."""
    description = str(field.get("description", "")).strip()
    if description.endswith("?"):
        return description
    if plain.get("type") == "boolean":
        verb, _, rest = (said := re.sub(r"^(Whether|True if) ", "", description) or name).partition(" ")
        if description:
            return said
        return f"It {verb} {rest}" if verb in english.AUXILIARIES or verb.endswith("s") else f"It is {name}"
    if description and len(description.split()) <= 10:
        return english.what_is(description)
    words = name.split() or [name]
    if plain.get("format") == "date" and "date" not in words:
        return english.what_is(f"{re.sub(' (on|at)$', '', name)} date")
    if plain.get("type") in ("number", "integer"):
        if words[0] in UNITS:
            return f"How many {name}?" if len(words) > 1 else f"How many {name} is it?"
        if words[-1] in UNITS and "per" not in words:
            return english.what_is(" ".join(word for word in words[:-1] if word != "in"))
        if len(words) == 1 and re.search(r"[^sui]s$", name):
            return f"How many {name} are there?"
    return english.what_is(name)


def _items(question: str, texts: Sequence[Text], item: Schema) -> list[Found]:
    """The reader marks one span. An enumeration in it is taken apart, and the other sentences are read again."""
    sort = {"number": Sort.NUMBER, "integer": Sort.INTEGER}.get(item.get("type", ""))
    sort = Sort.DAY if item.get("format") == "date" else sort
    found: list[Found] = []
    left = list(texts)
    with suppress(NotFound):
        while left:
            one = extract(Question.of(question, sort or Sort.LIST), left, several=True)
            left = [text for text in left if one.grounds[0] not in (text, *text.cells)]
            found += [one._replace(value=part) for part in ([one.value] if sort else _enumerated(one.value))]
    return found


def _enumerated(words: str) -> list[str]:
    parts = re.split(
        r"(?:[;,] (?:and |or )?| and | or )(?!(?:Inc|Ltd|LLC|L\.P|\d{4})\b)", re.sub(r" \([^()]*\)", "", words)
    )
    parts = [part.strip() for part in parts if part.strip()]
    if parts and parts[0][0].isupper() and re.search(r", an? ", words):
        # In "Acme, a Delaware corporation, and Borealis", the second part only describes the first.
        return [part for part in parts if not re.match(r"an? ", part)]
    return parts


def _together(value: Any, parts: list[Found]) -> Found:
    return Found(
        value,
        min((part.confidence for part in parts if part.confidence is not None), default=None),
        list(dict.fromkeys(cite for part in parts for cite in part.cites)),
        list(dict.fromkeys(text for part in parts for text in part.grounds)),
        list(dict.fromkeys(score for part in parts for score in part.scores)),
    )
