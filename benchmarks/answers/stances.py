"""ContractNLI's hypotheses as questions, each through Find with five passages: as yes or no, and as a closed choice."""

import json
from pathlib import Path

from axon_nb import Session
from axon_nb.errors import ModelError
from benchmarks.answers.tally import Tally, Timed

FLOW = """type Stance = "supports" | "contradicts" | "silent"
flow Judge(doc: Document, claim: String) {
    step Lines  { apply: Find given: doc ask: "${claim}" output: List<Passage> }
    step Holds  { given: Lines.output ask: "Is this true? ${claim}" output: Boolean }
    step Stance { given: Lines.output ask: "Does the text support this claim: ${claim}" output: Stance }
}"""
RIGHT = {
    "Holds": {"Entailment": True, "Contradiction": False, "NotMentioned": None},
    "Stance": {"Entailment": "supports", "Contradiction": "contradicts", "NotMentioned": "silent"},
}


def measure(name: str, path: Path, part: slice, first: int | None) -> None:
    data, model, tally = json.loads(path.read_bytes()), Timed(name), Tally()
    with Session(":memory:", model) as session:
        session.define(FLOW)
        for contract in data["documents"][part][:first]:
            document = session.evidence.add(f"contract-{contract['id']}", text=contract["text"])
            for label, annotation in contract["annotation_sets"][0]["annotations"].items():
                try:
                    run = session.run("Judge", {"doc": document, "claim": data["labels"][label]["hypothesis"]})
                    values = {judgment.step: judgment.value for judgment in run.judgments}
                except ModelError:
                    values = {}
                for step, meanings in RIGHT.items():
                    value, right = values.get(step), meanings[annotation["choice"]]
                    given = value is not None
                    tally.add(step, stated=right is not None, given=given, right=given and value == right)
    print(tally, model, sep="\n")
