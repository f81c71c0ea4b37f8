"""Runs that the explorer's tests look at, here and inside kernels. None needs a real model."""

import re

from axon_nb import Reply, Session, tool

VET = """
type Offer { euros_per_tonne: Float }
flow ReadOffer(docs: List<Document>) -> Offer {
    step Price { given: docs  ask: "What is the price per tonne?"  output: Offer }
}
flow Vet(docs: List<Document>, audit: Document) {
    step Offer  { apply: ReadOffer  given: docs  output: Offer }
    step Budget { apply: WithinBudget  given: Offer.output  output: Boolean }
    step Safety { given: audit  ask: "Is it safe?" }
    step Advice { given: Budget.output, Safety.output  ask: "Advise." }
}
flow Survey(docs: List<Document>) {
    for doc in docs {
        step Claim { given: doc  ask: "What does it claim?" }
        step Doubt { given: Claim.output  ask: "What speaks against that?" }
    }
    step Digest { given: Doubt.output  ask: "Sum up." }
}
"""
TEXTS = {
    "quote": "Dear customer. The price is 840 euros per tonne. Delivery takes six weeks.",
    "brochure": "Shipping costs 950 euros a load.",
    "audit": "Fire exits were in good order.",
}
AWKWARD = [
    '<img src=x onerror="window.ran=1">',
    "</script><script>window.ran=1</script>",
    'a "quoted" \\N back\\slash & {brace} $x$',
    "供应商的报价单",
    "__proto__",
    "long" * 80,
]


def model(request):
    if request.step != "Price":
        return f"{request.step} of {len(request.prompt)} characters"
    found = re.search(r"(\d+) euros", request.prompt)
    return Reply({"euros_per_tonne": int(found[1])}, cites=[found[0]]) if found else Reply(abstain=True)


model.name = "example"


def opened(store="axon.duckdb", **options):
    @tool
    def WithinBudget(offer) -> bool:
        return offer.euros_per_tonne <= 900

    session = Session(store, options.pop("model", model), **options)
    session.define(VET)
    return session


def vet(session):
    quote, brochure, audit = (session.evidence.add(name, text=text) for name, text in TEXTS.items())
    return session.run("Vet", {"docs": [quote, brochure], "audit": audit})


def survey(session, count, first=0):
    """A run of 3 * count + 3 nodes, with 2 * count + 1 judgments."""
    docs = [session.evidence.add(f"paper {n}", text=f"Finding number {n}.") for n in range(first, first + count)]
    return session.run("Survey", {"docs": docs})


def awkward(session):
    """Each of these texts as a source's name, as its text, and as a model's answer."""
    docs = [session.evidence.add(text, text=text) for text in AWKWARD]
    session.define('flow Echo(docs: List<Document>) { for doc in docs { step Said { given: doc ask: "Echo." } } }')

    def echo(request):
        text = next(text for text in AWKWARD if text in request.prompt or text[-12:] in request.prompt)
        return Reply(text + "\x07", cites=[text])

    return session.run("Echo", {"docs": docs}, model=echo)
