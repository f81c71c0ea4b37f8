"""A model that takes sentences literally, and the documents that the tests of reports share."""

import re

from axon_nb import Reply

SOURCES = {
    "quote": "The price is 840 euros per tonne.\n\nDelivery takes six weeks.",
    "audit": "The defect rate was 1.2 percent.\n\nFire exits were in good order.\n\nThe boiler was replaced in 2019.",
    "brochure": "The mill employs 310 people.\n\nDelivery takes six weeks.",
}
MEMO = """# Vetting

The price is **840 euros** per tonne. The defect rate was 1.2 percent.

## Terms

- Delivery takes six weeks.
- The mill employs 310 people.
"""


def parts(sentence):
    return [part.lower() for part in sentence.rstrip(".").split(", and ")]


class Clerk:
    """A clause is supported where a passage has its words, and contradicted where only the figures differ."""

    name = "clerk"

    def __init__(self):
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        texts = [passage._text for passage in request.passages]
        if request.step == "draft":
            values = re.findall(r"^(\$\{.*?\}) = ", request.content, re.MULTILINE)
            wanted = [text for text in texts if request.content.split()[-1].strip("?") in text]
            return " ".join([*wanted, *(f"The value is {value}." for value in values)]) or Reply(abstain=True)
        sentence = request.content.rpartition("Sentence: ")[2]
        held = {part: [text for text in texts if part in text.lower()] for part in parts(sentence)}
        if request.step == "proposal":
            kept = ", and ".join(part for part in held if held[part])
            return f"{kept.capitalize()}." if kept else Reply(abstain=True)
        if sentence.startswith("We recommend"):
            return "no claim"
        if given := re.search("and are right: (.*)", request.content):
            held = {part: found for part, found in held.items() if not any(v in part for v in given[1].split("; "))}
        if all(held.values()):
            return Reply("supported", cites=[found[0] for found in held.values()])
        for part in (part for part in held if not held[part]):
            for text in texts:
                if re.sub(r"[\d.]+", "", part) in re.sub(r"[\d.]+", "", text.lower()):
                    return Reply("contradicted", cites=[text])
        return "not found"

    def take(self):
        """The calls since the last time, in order of their sentences: the step, the sentence and the sources shown."""
        taken, self.requests = self.requests, []
        return sorted(
            (one.step, one.content.rpartition("Sentence: ")[2], *sorted({p.evidence.name for p in one.passages}))
            for one in taken
        )


def add(session, **texts):
    return [session.evidence.add(name, text) for name, text in (texts or SOURCES).items()]


def facts(report):
    return [
        (one.text, one.support, sorted({citation.evidence.name for citation in one.citations}))
        for one in report.sentences
    ]


def flagged(report):
    return [one.text for one in report.sentences if one.status == "needs_review"]
