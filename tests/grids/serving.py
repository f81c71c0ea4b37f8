"""A provider's model on the stub, which reads "The fee is 900." and lists, and notes what each request held."""

import re
from typing import NamedTuple

from tests.models.stub import Fails, Says


class Asked(NamedTuple):
    text: str  # the whole prompt
    topics: list[str]


def question(topic):
    return f"What is the {topic}?"


def columns(*topics):
    return {topic: (question(topic), int) for topic in topics}


def texts_in(body):
    if isinstance(body, dict):
        found = [body[key] for key in ("text", "content") if isinstance(body.get(key), str)]
        return found + [text for part in body.values() for text in texts_in(part)]
    return [text for part in body for text in texts_in(part)] if isinstance(body, list) else []


def read(topic, text):
    if topic == "guests":
        found = list(re.finditer(r"(\w+) is a guest\.", text))
        return {"quotes": [one[0] for one in found], "value": [one[1] for one in found]}
    if topic == "alarm":
        found = re.search(r"There is (an|no) alarm\.", text)
        return {"quotes": [found[0]] if found else [], "value": bool(found) and found[1] == "an"}
    found = re.search(rf"The {topic} is (\d+)\.", text)
    return {"quotes": [found[0]], "value": int(found[1])} if found else {"quotes": [], "value": None}


class Reader:
    """`window` is in characters. `spoil` may change one question's answer, and `reply` the whole."""

    def __init__(self, stub):
        self.requests, self.window = [], 10**9
        self.spoil = lambda topic, answer, shared: answer
        self.reply = lambda says, asked: says
        stub.script = [self]

    def __call__(self, body):
        text = max(filter(lambda text: "What is the" in text, texts_in(body)), key=len)
        named = re.findall(r"^(\w+): What is the (\w+)\?", text, re.MULTILINE)
        asked = Asked(text, [topic for _, topic in named] or re.findall(r"What is the (\w+)\?", text)[-1:])
        if len(text) > self.window:
            return Fails(400, "the request exceeds the available context size")
        self.requests.append(asked)
        answers = [self.spoil(topic, read(topic, text), bool(named)) for topic in asked.topics]
        if not named:
            return self.reply(Says(answers[0], input_tokens=len(text)), asked)
        fields = {name: answer for (name, _), answer in zip(named, answers, strict=True) if answer is not None}
        return self.reply(Says(fields, input_tokens=len(text)), asked)

    def asked(self):
        """Since the last look."""
        requests, self.requests = self.requests, []
        return [request.topics for request in requests]


def chapters(count, **facts):
    """Chapters of 900 characters. A fact such as `c2="The fee is 5."` opens that chapter."""
    filler = "Nothing of note happens on this page at all. " * 19
    return "\n\n".join(f"## Chapter {n}\n\n{facts.get(f'c{n}', '')} {filler}".rstrip() for n in range(count))
