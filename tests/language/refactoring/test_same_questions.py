"""Anchors aside, the model is asked the same questions before and after `lift` and `inline`."""

from itertools import count
from random import Random
from zlib import crc32

import pytest

from axon_nb import AxonError, Session
from axon_nb.language import analyse, inline, lift
from axon_nb.language.queries import steps

PRELUDE = 'persona Clerk { tone: formal } type Note { text: String } let top = "constant"\n'
ARGUMENTS = {"doc": "the text", "items": ["one", "two"], "n": 2}


class Writer:
    """Writes random flows. The two flows of a program draw on the same names, so that they clash."""

    def __init__(self, random, sub_flow=False):
        self.random = random
        self.numbers = count()
        self.sub_flow = sub_flow

    def block(self, texts, depth=0):
        texts = list(texts)
        lines = [self.statement(texts, depth) for _ in range(self.random.randint(0, 3 - depth))]
        return "\n".join([*lines, self.step(texts)])

    def statement(self, texts, depth):
        pick = self.random.choice
        kind = pick(["step", "step", "step", "let", "operation", *(["if", "for", "par"] if depth < 2 else [])])
        if kind == "let":
            name, value = pick(["a", "b"]), pick([pick(texts), f'"<${{{pick(texts)}}}>"'])
            texts.append(name)
            return f"let {name} = {value}"
        if kind == "operation":
            return pick([f"reason {{ given: {pick(texts)} }}", f"weave [{pick(texts)}, n]", "refine doc", "reason { }"])
        if kind == "if":
            return f"if n > {pick([1, 5])} {{ {self.block(texts, depth + 1)} }}"
        if kind == "for":
            return f"for item in items {{ {self.block([*texts, 'item'], depth + 1)} }}"
        if kind == "par":
            left, right = list(texts), list(texts)
            text = f"par {{ {self.step(left)}\n{self.step(right)}\n}}"
            texts += [left[-1], right[-1]]
            return text
        return self.step(texts)

    def step(self, texts):
        pick, name = self.random.choice, f"S{next(self.numbers)}"
        if self.sub_flow and self.random.random() < 0.3:
            text = f"step {name} {{ apply: Sub given: [{pick(texts)}, items, {pick(['n', 'n + 1'])}] }}"
            texts.append(f"{name}.as_string")
            return text
        given = pick(["", "", f"given: {pick(texts)}", f"given: [{pick(texts)}, n]"])
        ask = pick(["", "$n", f"${{{pick(texts)}}}", "$nothing"])
        output, path = pick([("", ""), ("output: String", ".output"), ("output: Note", ".output.text")])
        body = pick(["", "", "", f"probe {pick(texts)}"])
        texts.append(name + path)
        return f'step {name} {pick(["", "use Clerk"])} {{ {given} ask: "Q{name} {ask}" {output} {body} }} // {name}\n'

    def flow(self, name, mode=None):
        text = f"flow {name}(doc: String, items: List<String>, n: Integer) {{\n{self.block(['doc', 'top'])}\n}}\n"
        return f"{mode} {{ {text} }}\n" if mode else text


def questions(*cells):
    """Every prompt of a run of Main, and its value. Each answer depends on its whole prompt."""
    prompts = []

    def model(request):
        prompts.append(request.prompt)
        answer = f"answer {crc32(request.prompt.encode())}"
        return {"text": answer} if "text" in request.schema.get("properties", ()) else answer

    with Session(":memory:", model=model) as session:
        for cell in cells:
            session.define(cell)
        run = session.run("Main", ARGUMENTS, persona="Clerk")
        return sorted(set(prompts)), run.status, repr(run.value)


def lifts(random):
    source = PRELUDE + Writer(random).flow("Main", random.choice([None, "doubt"]))
    definitions = analyse(source).definitions
    names = [step.name for step in steps(definitions["Main"])]
    first = random.randrange(len(names))
    return source, lambda: lift("Main", names[first : first + random.randint(1, 4)], "New", definitions)


def inlines(random):
    source = PRELUDE + Writer(random).flow("Sub") + Writer(random, True).flow("Main", random.choice([None, "doubt"]))
    definitions = analyse(source).definitions
    names = [step.name for step in steps(definitions["Main"]) if step.apply]
    return source, lambda: inline("Main", random.choice(names or ["S0"]), definitions)


@pytest.mark.parametrize("case", [lifts, inlines])
def test_the_same_questions_are_asked(case):
    seeds, compared = range(200), 0
    for seed in seeds:
        source, rewrite = case(Random(seed))
        try:
            after = rewrite().after
        except AxonError as refusal:
            assert "would not check" not in str(refusal), source
            continue
        before = questions(source)
        assert before[0]
        assert questions(source, after) == before, f"seed {seed}\n{source}\n{after}"
        compared += 1
    assert compared >= len(seeds) // 4
