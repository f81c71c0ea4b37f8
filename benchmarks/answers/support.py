"""`checks.supported` on a split of ContractNLI (Koreeda and Manning, 2021; CC BY 4.0).

Each hypothesis is a claim. It cites the gold spans where there are some, and Find's best passage where there are none.
"""

import json
from collections import Counter
from pathlib import Path

from axon_nb import Reply, Session, checks
from axon_nb.evidence import Finder
from axon_nb.records import Passage
from benchmarks.answers.tally import share

FLOW = 'flow Claim(doc: Document) { step Says { given: doc ask: "State one thing that the agreement provides." } }'


def measure(path: Path, part: slice, first: int | None) -> None:
    data, finder = json.loads(path.read_bytes()), Finder()
    verdicts = Counter[tuple[str, bool | None]]()
    with Session(":memory:") as session:
        session.define(FLOW)
        for contract in data["documents"][part][:first]:
            document = session.evidence.add(f"contract-{contract['id']}", text=contract["text"])
            for label, annotation in contract["annotation_sets"][0]["annotations"].items():
                claim = data["labels"][label]["hypothesis"]
                spans = [contract["spans"][at] for at in annotation["spans"]]
                cites = [contract["text"][start:end] for start, end in spans]
                best: list[Passage] = [] if cites else finder.find(claim, document.passages, k=1, floor=0)
                reply = Reply(claim, cites or best)
                run = session.run("Claim", {"doc": document}, model=lambda _, reply=reply: reply)
                verdicts[annotation["choice"], checks.supported(run.result)] += 1
    groups = {name: [name] for name in ("Entailment", "Contradiction", "NotMentioned")}
    for title, choices in {**groups, "all unsupported": ["Contradiction", "NotMentioned"]}.items():
        yes, no, unsure = (sum(verdicts[choice, said] for choice in choices) for said in (True, False, None))
        print(f"{title:16} accepted {share(yes, yes + no + unsure)}; could not tell for {unsure}")
