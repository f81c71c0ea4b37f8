"""Measure the embedded model's wording. The figures in docs/models.md come from here.

Usage: python tests/models/measure.py 135M|360M tuning|held-out WORDING...
A wording is `shipped`, `no-examples` or `may-abstain`.
"""

import sys
import time

from questions import HELD_OUT, TUNING

from axon_nb.models import Request, embedded, resolve

ABSTAINING = ("The museum has 14 rooms.\n\nIt closes at 6 in the evening.\n\nHow much is a ticket?", "price", None)
SHIPPED = embedded.INSTRUCTION, embedded.EXAMPLES
WORDINGS = {
    "shipped": SHIPPED,
    "no-examples": (SHIPPED[0] + " Reply in JSON.", ()),
    "may-abstain": (
        SHIPPED[0] + " If the text does not say, answer null.",
        (SHIPPED[1][0], ABSTAINING, *SHIPPED[1][1:]),
    ),
}


def ask(model, passages, question, field, schema):
    """The value that the model gives for a bare type, or for a record with one field."""
    if field:
        schema = {"type": "object", "properties": {field: schema}, "required": [field]}
    answer = model.ask(Request("Step", "", "\n\n".join([*passages, question]), schema))
    if answer.reply.abstain:
        return None
    return answer.problem or (answer.reply.value[field] if field else answer.reply.value)


def measure(model, cases, wording):
    embedded.INSTRUCTION, embedded.EXAMPLES = WORDINGS[wording]
    abstains = wording == "may-abstain"
    tally = {"record": [], "bare": [], "abstained": []}
    started = time.monotonic()
    for passages, questions in cases:
        for question, field, expected, where in questions:
            kind = "string" if isinstance(expected, str) else "number"
            schema = {"type": [kind, "null"] if abstains else kind}
            trials = [("record", passages, field, expected), ("bare", passages, None, expected)]
            if wording != "no-examples":  # the same question without the passage that answers it
                trials.append(("abstained", passages[:where] + passages[where + 1 :], field, None))
            for form, shown, name, right in trials:
                value = ask(model, shown, question, name, schema)
                tally[form].append(value == right)
                if value != right:
                    print(f"  {form}: {question} {value!r}, not {right!r}")
    each = (time.monotonic() - started) / sum(map(len, tally.values()))
    scores = [f"{form} {sum(marks)}/{len(marks)}" for form, marks in tally.items() if marks]
    print(f"{model.name} {wording}: {', '.join(scores)}; {each:.1f} s a question", flush=True)


if __name__ == "__main__":
    size, part, *wordings = sys.argv[1:]
    for wording in wordings:
        model = resolve(f"local:HuggingFaceTB/SmolLM2-{size}-Instruct")
        measure(model, {"tuning": TUNING, "held-out": HELD_OUT}[part], wording)
