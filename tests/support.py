"""What many tests share."""

import re

from axon_nb import Reply, tool
from axon_nb.records import digest

SMALL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"

VET = """
type Offer { euros_per_tonne: Float }
anchor Sourced { require: source_citation }

flow ReadOffer(docs: List<Document>) -> Offer {
    step Lines { apply: Find  given: docs  ask: "price per tonne"  output: List<Passage> }
    step Price { given: Lines.output  ask: "What is the price per tonne?"  output: Offer }
}
flow Vet(docs: List<Document>) -> Boolean {
    step Offer  { apply: ReadOffer     given: docs          output: Offer }
    step Budget { apply: WithinBudget  given: Offer.output  output: Boolean }
}
"""


class Model:
    """Answers from `replies`, by step; otherwise with a hash of the prompt. It keeps what it was asked."""

    name = "fake"

    def __init__(self, **replies):
        self.replies, self.requests = replies, []

    def __call__(self, request):
        self.requests.append(request)
        if request.step in self.replies:
            reply = self.replies[request.step]
            return reply(request) if callable(reply) else reply
        if request.step == "Price":
            found = re.search(r"(\d+) euros", request.prompt)
            return Reply({"euros_per_tonne": int(found[1])}, cites=[found[0]]) if found else Reply(abstain=True)
        return f"answer {digest(request.prompt)}".translate(str.maketrans("0123456789", "ghijklmnop"))

    @property
    def asked(self):
        return [request.step for request in self.requests]

    def prompt(self, step):
        return [request.prompt for request in self.requests if request.step == step][-1]


def add(session, **texts):
    return [session.evidence.add(name, text=text) for name, text in texts.items()]


def vet(session, source=VET, /, **more):
    """Run the opening notebook. Returns the run and its documents."""

    @tool
    def WithinBudget(offer) -> bool:
        return offer.euros_per_tonne <= 900

    docs = add(session, quote="The price is 840 euros per tonne.", audit="Fire exits were in good order.", **more)
    session.define(source)
    return session.run("Vet", {"docs": docs}, anchors=["Sourced"]), docs


def run(session, body, declarations="", /, **arguments):
    """Define a flow F with this body and these parameters, and run it."""
    parameters = ", ".join(f"{name}: Any" for name in arguments)
    session.define(f"{declarations}\nflow F({parameters}) {{ {body} }}")
    return session.run("F", arguments)


def steps(judgments):
    return sorted(judgment.step for judgment in judgments)


def labels(judgments):
    return sorted(judgment.label for judgment in judgments)
