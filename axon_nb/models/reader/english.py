"""As much English grammar as it takes to turn a question into a statement, which is all that entailment can judge."""

import re
from itertools import takewhile


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


BE = _set("is are was were")
DO = _set("do does did")
AUXILIARIES = BE | DO | _set("has have had can could may might must shall should will would")
QUESTION_WORDS = _set("what which who whom whose when where why how")
PREPOSITIONS = _set(
    "about above after against among at before below between by during for from in into near of on over per through to "
    "under until with within without"
)
_ARTICLES = _set("a an the")
_DETERMINERS = _ARTICLES | _set(
    "this that these those each every either any all both some his her its their our my your"
)
SMALL_WORDS = AUXILIARIES | PREPOSITIONS | _DETERMINERS | _set("not be and or which than as s even other")
_PRONOUNS = _set("there it he she they we you i anyone anything someone something everyone everything")
_ADVERBS = _set("also still ever always never not already only too very more less fewer")
_VERBS = _set(
    "accept acquire add agree allow appear apply arrive ask assign attend be become begin bring build buy cancel carry "
    "cause change charge choose claim close collect come comply compete contain continue copy cost cover create "
    "decrease define delete deliver depend describe destroy develop disclose discuss do employ end exceed exclude "
    "exist expire fail fall find follow get give go govern grant grow happen have help hire hold improve include "
    "increase keep know last lead leave let limit live lose make meet mention modify need notify occur offer open "
    "operate order own pass pay permit produce prohibit protect provide reach receive recommend reduce refuse remain "
    "renew repay report request require restrict retain return rise run say see sell send share ship show sign "
    "solicit specify spend start state stay stop store support survive take terminate transfer use want weigh win work"
)
_STATES = _set(
    "been born bought broken built chosen done due found free given good bad held high kept known late early left "
    "long lost low made met open paid public private read ready right safe seen sent set shown sold spent taken true "
    "false void won written wrong"
)
_STATE_ENDINGS = ("ed", "ible", "able", "ive", "ous", "ful", "less")
_DENIAL = re.compile(
    r"\b(?:not(?! only| limited)|no(?![.:])|never|neither|nor|none|nothing|nobody|cannot|except\w*|exclu[ds]\w+"
    r"|prohibit\w*|forbid\w*|ban(?:s|ned)?|barred|disallow\w*|refrain\w*|avoid|ineligible|unacceptable|restrict\w*)\b"
    r"|n['’]t\b",
    re.IGNORECASE,
)
_LIFTED = re.compile(r"\b(?:restriction|prohibition|ban|obligation)s?\b[^.;:]{0,80} not (?:apply|extend)\b", re.I)
_EXCEPTION = re.compile(r"\b(?:(?:shall|will|may|must) not|[Nn]ot to),? ([^.;:]{1,400}?),? \(?(?:except|other than) ")


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def denies(text: str) -> bool:
    return bool(_DENIAL.search(text))


def lifts_a_ban(text: str) -> bool:
    """ "These restrictions do not apply to:" allows what follows."""
    return bool(_LIFTED.search(text))


def after_denial(text: str) -> str:
    return _DENIAL.split(text)[-1]


def as_permission(text: str) -> str:
    """ "may not keep pets, except fish" as "may keep pets, but only fish". The network overlooks an exception."""
    return _EXCEPTION.sub(lambda match: match[0] if denies(match[1]) else f"may {match[1]}, but only ", text)


def situated(text: str, claim: str) -> str:
    """ "This lease" in a claim is the document, which its own sentences seldom name."""
    itself = re.search(r"\b[Tt]his ([a-z]+)", claim)
    if not itself or itself[1] in text.lower() or itself[1] in SMALL_WORDS or itself[1].endswith("s"):
        return text
    return f"About this {itself[1]}: {text}"


def is_yes_or_no(question: str) -> bool:
    return bool(AUXILIARIES.intersection(words_of(question)[:1]))


def asked_for(question: str) -> list[str]:
    """ "notice period" in "What is the notice period for leaving?". Empty for a question of another form."""
    words = words_of(question)
    if len(words) < 4 or words[0] not in ("what", "who") or words[1] not in BE or words[2] != "the":
        return []
    return list(takewhile(lambda word: word not in PREPOSITIONS, words[3:]))


def only_echoes(question: str, answer: str) -> bool:
    """ "Both parties" does not say who the parties are."""
    head = {word[:4] for word in asked_for(question)[-1:] if len(word) > 3}
    words = re.findall(r"\w+", answer)
    others = [word for word in words if word[:4].lower() not in head]
    news = [word for word in others if word.lower() not in SMALL_WORDS and (word[0].isupper() or word[0].isdigit())]
    return len(others) < len(words) and not news


def claim(question: str) -> str:
    """What a yes would mean: "Is the rent due?" gives "The rent is due." A statement stays as it is."""
    words = question.strip().rstrip("?.").split()
    return _sentence(_uninvert(words) if is_yes_or_no(question) else words)


def statement(question: str, answer: str) -> str | None:
    """The answer as a sentence: "What is the rent?" and "900 euros" give "The rent is 900 euros."."""
    words = question.strip().rstrip("?.").split()
    first = next((n for n, word in enumerate(words) if word.lower() in QUESTION_WORDS), None)
    if first is None:
        return None
    if first and (words[0].lower() not in PREPOSITIONS or first == len(words) - 1):  # "Billed to whom?"
        return _sentence([*words[:first], answer, *words[first + 1 :]])
    lead, words = [word.lower() for word in words[:first]], words[first:]
    if len(words) < 2:
        return None
    asks = words[0].lower()
    at = next((n for n, word in enumerate(words) if word.lower() in AUXILIARIES), None)
    if asks == "how":
        # "How many shops" keeps its noun, unless the answer has one.
        noun = words[2:at] if words[1] in ("many", "much") and (at is None or not words_of(answer)) else []
        if at is None and words_of(answer):
            noun = noun[1:]
    elif at is None:
        noun = words[3:] if words[2:3] == ["or"] and words[4:] else words[1:]  # "Which state's or country's law"
        if asks in ("what", "which") and len(noun) > 2 and not noun[0].endswith("s"):
            noun = noun[1:]  # "Which service failed": the answer is the service
        elif noun[0].endswith(("'s", "’s")):
            noun = noun[1:]
    else:
        noun = []
    if at is None:
        return _sentence([answer, *noun])
    verb, rest = words[at].lower(), words[at + 1 :]
    if asks in ("what", "which") and at > 1 and rest and not lead and re.search(r"\d", answer):
        # A figure does not say what it is: "779 is charged" would be true of any charge.
        said = [verb, *rest] if _is_predicate(rest[0], verb) else _uninvert([verb, *rest])
        return _sentence(["The", *words[1:at], "that", *said, "is", answer])
    if not rest or (asks not in ("when", "where") and _is_predicate(rest[0], verb)):  # the answer is the subject
        return _sentence([answer, *noun, verb, *rest])
    if words[1] == "many" and not lead and _goes_on_from_subject(verb, rest):
        return _sentence([answer, *noun, verb, *rest])
    if words[1] == "many" and lead and verb in BE and rest[1:] and _is_state(rest[-1]):
        return _sentence([*rest[:-1], verb, rest[-1], *lead, answer, *noun])
    link = lead or {"when": ["on"], "where": ["in"], "why": ["because"]}.get(asks, [])
    if verb in BE and not (link or _is_state(rest[-1]) or rest[-1] in PREPOSITIONS):
        return _sentence([*rest, verb, answer, *noun])
    if verb in BE and not any(map(_is_state, rest[1:])) and rest[-1] not in PREPOSITIONS:
        return _sentence([*rest, verb, *link, answer, *noun])
    if words[:2] == ["How", "long"] and verb in BE:
        link = ["for"]
    if link and PREPOSITIONS.intersection(words_of(answer)[:1]):
        link = []
    return _sentence([*_uninvert([verb, *rest]), *link, answer, *noun])


def _goes_on_from_subject(verb: str, rest: list[str]) -> bool:
    """ "How many were in the room?" and "How many had a fever?", but not "How many has the firm sold?"."""
    if verb in BE:
        return rest[0] in PREPOSITIONS
    return verb in ("have", "had") and rest[0].islower() and rest[0] not in {"the", *_PRONOUNS}


def _sentence(words: list[str]) -> str:
    text = " ".join(words)
    return f"{text[:1].upper()}{text[1:]}."


def _uninvert(words: list[str]) -> list[str]:
    verb, rest = words[0].lower(), words[1:]
    at = _subject_length(rest, verb)
    subject, predicate = rest[:at], rest[at:]
    if verb == "do":
        return rest
    if verb == "does" and predicate and predicate[0] in _VERBS:
        return [*subject, _third_person(predicate[0]), *predicate[1:]]
    return [*subject, verb, *predicate]


def _subject_length(words: list[str], verb: str) -> int:
    """Without a parser: the subject ends where something first looks like what is said of it."""
    if len(words) < 2 or words[0].lower() in _PRONOUNS or (words[0] in ("this", "that") and words[1] in _ARTICLES):
        return 1
    least = min(2, len(words) - 1) if words[0].lower() in _DETERMINERS else 1
    # A word after "the" or "of" still belongs to the subject.
    places = [at for at in range(least, len(words)) if words[at - 1] not in _DETERMINERS | PREPOSITIONS]
    for at in places:
        # In "the purchase order include", the verb is the last of those that could be one.
        verb_follows = verb not in BE and words[at] != "be" and _VERBS.intersection(words[at + 1 : at + 2])
        if _is_predicate(words[at], verb) and not (verb_follows and at + 2 < len(words)):
            return at
        if verb in BE and (words[at] in _ARTICLES or words[at][0].isdigit() or words[at + 1 : at + 2] == ["than"]):
            return at
    if verb in BE:
        ends = [at for at in places if words[at] in PREPOSITIONS - {"of", "per"}]
        return ends[0] if ends else len(words) - 1
    capitalised = next((at for at in range(least, len(words)) if not words[at][0].isupper()), least)
    return capitalised


def _is_predicate(word: str, verb: str) -> bool:
    if word in _ADVERBS - {"more", "less", "fewer"}:
        return True
    if verb in BE or verb in ("has", "have", "had"):
        return _is_state(word)
    return word in _VERBS


def _is_state(word: str) -> bool:
    return word in _STATES or (word.islower() and len(word) > 3 and word.endswith(_STATE_ENDINGS))


def _third_person(verb: str) -> str:
    if verb == "have":
        return "has"
    if re.search("[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s")


def what_is(thing: str) -> str:
    thing = thing.strip().rstrip(".?:")
    words = thing.split() or [""]
    if words[-1] in PREPOSITIONS:
        return f"{thing} what?"
    if not words[0].isupper() and not (words[1:] and words[1].istitle()):
        thing = thing[:1].lower() + thing[1:]
    head = re.split(r" (?:of|in|to|for|per|that) ", thing)[0]
    verb = "are" if re.search(r"[^sui]s$", head) else "is"
    return f"What {verb} {thing}?" if words[0].lower() in _DETERMINERS else f"What {verb} the {thing}?"
