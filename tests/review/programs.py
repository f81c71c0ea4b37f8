"""Random flows made from every construct, and random Python pipelines."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from axon_nb import Insufficient, Reply, agentic_function, tool
from axon_nb.records import digest
from axon_nb.values.codec import as_text

TOPICS = ["price of steel", "delivery by ship", "defects in welds"]


@tool
def Mix(value):
    return "mixed " + digest(as_text(value))


class HashModel:
    """Answers with a hash of its prompt, so that a changed question shows in every answer after it."""

    name = "hash"

    def __init__(self, abstains):
        """It abstains on one question in `abstains`, or on none."""
        self.abstains, self.questions = abstains, []

    def __call__(self, request):
        self.questions.append((request.prompt, str(request.schema)))
        hashed = digest(request.prompt)
        number = int(hashed, 16)
        if self.abstains and number % self.abstains == 0:
            return Reply(abstain=True)
        match request.schema.get("type"):
            case "boolean":
                return number % 2 == 0
            case "integer":
                return number % 1000
            case "array":
                return [f"item {n} {hashed}" for n in range(number % 3)]
            case "object":
                return {"passed": number % 2 == 0, "confidence": number % 1000 / 1000}
        return f"answer {hashed}"


class FlowWriter:
    """Without `branching` it keeps to constructs whose dependence can be exact."""

    def __init__(self, random, branching):
        self.random, self.branching, self.numbers, self.flows = random, branching, count(), []

    def program(self):
        main = self.flow("Main", "docs: List<Document>, lead: Document", ["lead"], ["docs"], depth=0)
        later = self.flow("Later", "docs: List<Document>, earlier: Any?", ["earlier"], ["docs"], depth=1)
        return "\n".join(["memory Notes { store: persistent }", *self.flows, main, later])

    def flow(self, name, parameters, texts, lists, depth, returns_list=False):
        outer, self.variables = getattr(self, "variables", None), [f"v{next(self.numbers)}" for _ in range(2)]
        texts, lists = [*texts], [*lists]
        lines = [f'let {name} = "start"' for name in self.variables]
        texts += self.variables
        lines += self.block(texts, lists, depth, None, self.random.randint(2, 4))
        if returns_list:
            lines += [self.loop(texts, lists, 2, None), f"return {lists[-1]}"]
        elif self.random.random() < 0.5:
            lines.append(f"return {self.random.choice(texts)}")
        self.variables = outer
        return f"flow {name}({parameters}) {{\n" + "\n".join(lines) + "\n}"

    def block(self, texts, lists, depth, loop, size):
        return [self.statement(texts, lists, depth, loop) for _ in range(size)]

    def name(self, prefix="S"):
        return f"{prefix}{next(self.numbers)}"

    def step(self, texts, lists, output="String"):
        name, pick = self.name(), self.random.choice
        given = pick([pick(texts), texts[-1], pick(lists), f"[{pick(texts)}, {pick(texts + lists)}]", None])
        ask = name + pick(["", "", f" about ${{{pick(texts)}}}"])
        return name, f'step {name} {{ {f"given: {given}" if given else ""} ask: "{ask}" output: {output} }}'

    def statement(self, texts, lists, depth, loop):
        random, pick = self.random, self.random.choice
        kinds = ["step", "step", "let", "tool", "find", "operation", "remember", "recall"]
        kinds += ["for", "for", "par", "apply", "run"] * (depth < 2)
        kinds += ["if", "if", "if", "index", "listing", "validate"] * (self.branching and depth < 3)
        match pick(kinds):
            case "step":
                name, text = self.step(texts, lists)
            case "listing":
                name, text = self.step(texts, lists, "List<String>")
                lists.append(name)
                return text
            case "let":
                name = pick(self.variables)
                kept = name if loop or random.random() < 0.5 else "x"
                return f'let {name} = "${{{kept}}} ${{{texts[-1] if loop else pick(texts)}}}"'
            case "index":
                value = pick([f"{pick(lists)}[0]", f"{pick(lists)}[-1]", f"{pick(lists)}.length"])
                return f"let {pick(self.variables)} = {value}"
            case "tool":
                name = self.name()
                text = f"step {name} {{ apply: Mix given: {pick(texts + lists)} }}"
                if random.random() < 0.3:
                    name, text = "Mix_result", f"use Mix(value = {pick(texts)})"
            case "find":
                name, over = self.name("L"), pick(lists) if self.branching else "docs"
                lists.append(name)
                return f'use Find(over = {over}, query = "{pick(TOPICS)}", k = 2)\nlet {name} = Find_result'
            case "operation":
                name, variable = self.name("W"), pick(self.variables)
                text = f"weave [{pick(texts)}, {pick(lists)}] into {name} {{ style: {name} }}"
                if random.random() < 0.5:
                    return pick([f"refine {variable}", f"probe {variable}", f'reason {variable} {{ ask: "{name}" }}'])
            case "validate":
                variable = pick(self.variables)
                return f"validate {variable}\nif {variable}.passed {{ {self.step(texts, lists)[1]} }}"
            case "remember":
                value = texts[-1] if loop else pick(texts)
                return f"remember {value} in Notes" if self.branching or not loop else self.step(texts, lists)[1]
            case "recall":
                name = self.name("r")
                text = f"recall {name} from Notes"
            case "for":
                return self.loop(texts, lists, depth, loop)
            case "par":
                branches = [self.step(texts, lists) for _ in range(2)]
                texts += [name for name, _ in branches]
                return "par {\n" + "\n".join(text for _, text in branches) + "\n}"
            case "apply" | "run" as kind:
                flow, name, as_list = self.name("Sub"), self.name(), random.random() < 0.5
                parameters = f"docs: List<Document>, x: Any{pick(['', '?'])}"
                self.flows.append(self.flow(flow, parameters, ["x"], ["docs"], depth + 1, as_list))
                text = f"step {name} {{ apply: {flow} given: [docs, {pick(texts)}] }}"
                if kind == "run":
                    name, text = f"{flow}_result", f"run {flow}(docs, {pick(texts)})"
                (lists if as_list and not self.branching else texts).append(name)
                return text
            case _:
                return self.branch(texts, lists, depth, loop)
        texts.append(name)
        return text

    def loop(self, texts, lists, depth, loop):
        variable, over = self.name("e"), self.random.choice(lists)
        inner_texts, inner_lists = [*texts, variable], [*lists]
        name = self.name()
        body = [f'step {name} {{ given: {variable} ask: "{name}" }}']
        inner_texts.append(name)
        more = self.block(inner_texts, inner_lists, depth + 1, variable, self.random.randint(0, 2))
        if self.branching and self.random.random() < 0.3:
            body.insert(0, self.branch([*texts, variable], [*lists], depth + 1, variable))
        lists.append(name)
        text = f"for {variable} in {over} {{\n" + "\n".join(body + more) + "\n}"
        return f"par {{ {text} }}" if len(text) % 2 else text

    def branch(self, texts, lists, depth, loop):
        pick, text = self.random.choice, self.random.choice([texts[-1], self.random.choice(texts)])
        name, asked = self.step(texts, lists, "Boolean")
        before, condition = pick(
            [
                (asked, f"{name}.output"),
                ("", f'{text}.contains("{pick("abcdef")}{pick("0123456789 ")}") or {text}.length % 2 == 0'),
                ("", f"{pick(lists)}.length > {pick([1, 2])}"),
                ("", f"{text}.is_null"),
            ]
        )
        arms = []
        for _ in range(pick([1, 2])):
            inside = [*texts]
            lines = self.block(inside, [*lists], depth + 1, loop, pick([0, 1, 2]))
            exits = ["break", "continue"] * 2 * bool(loop) + [f"return {pick(inside)}", "", "", ""]
            arms.append("{\n" + "\n".join([*lines, pick(exits)]) + "\n}")
        if self.random.random() < 0.3:  # a name that only one arm binds
            texts.append(inside[-1])
        return f"{before}\nif {condition} " + " else ".join(arms)


def pipeline(random):
    """A Python function over `docs`. Each question starts with a tag that says which call it is."""

    @agentic_function
    def read(tag, doc, runtime=None):
        return runtime.exec(f"{tag} {doc.name}: {doc.text}")

    @agentic_function
    def read_exactly(doc, runtime=None):
        return runtime.exec([f"exactly {doc.name}:", doc])

    @agentic_function
    async def read_later(doc, runtime=None):
        return await runtime.async_exec(f"later {doc.name}: {doc.text}")

    @agentic_function
    def think(text, runtime=None):
        return runtime.exec(text)

    @agentic_function
    def hand_on(text):
        return think(text)

    @agentic_function
    async def gather(docs):
        return await asyncio.gather(*map(read_later, docs))

    @agentic_function
    def fail(doc):
        raise ValueError(doc.text)

    plan = [(n, random.randrange(9), random.random()) for n in range(random.randint(2, 6))]

    @agentic_function
    def main(docs, runtime=None):
        notes = []
        for n, kind, where in plan:
            earlier = notes[int(where * len(notes))] if notes else "nothing"
            if kind == 0:
                notes += [read(f"op{n}", doc) for doc in docs]
            elif kind == 1:
                with ThreadPoolExecutor(3) as pool:
                    notes += pool.map(read_exactly, docs)
            elif kind == 2:
                notes += asyncio.run(gather(docs))
            elif kind == 3:
                notes.append(hand_on(f"op{n}: {earlier.upper()}"))
            elif kind == 4:
                notes += [runtime.exec(f"op{n} {doc.name}: {doc.text}", given=[doc]) for doc in docs]
            elif kind == 5 and len(earlier) % 2 + int(digest(earlier), 16) % 2:
                notes.append(runtime.exec(f"op{n}: {' '.join(notes)}"))
            elif kind == 6:
                notes.append(Mix(earlier))
            elif kind == 7:
                for doc in docs[:1]:
                    try:
                        fail(doc)
                    except ValueError as error:
                        notes.append(think(f"op{n}: {error}"))
        return think("last: " + " ".join(notes))

    @agentic_function
    def follow_up(text, runtime=None):
        return runtime.exec(f"next cell: {text}")

    def notebook(docs):
        """Two top-level calls, with a plain value between them. tests/dataflow has those that Python computes with."""
        try:
            return follow_up(main(docs))
        except Insufficient:
            return None

    return notebook
