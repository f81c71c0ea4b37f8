"""How many true sentences the default model supports, and how many planted faults.

    python -m benchmarks.memos.checks DATA [--half tuning|held-out] [--show]

DATA holds `trials/` (Yun and others, 2024) and `contract-nli/dev.json` (Koreeda and Manning, 2021). The memos beside
this file were written and labelled by a model. What follows `||` in a line is the same sentence with a fault planted.
The peer takes Find's three best passages, and asks the same network whether one of them entails the sentence.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from axon_nb import Session
from axon_nb.models.reader import networks

HERE = Path(__file__).parent
PAPERS = ["2363753", "3309311", "3508963", "4173437", "4357072", "4830045"]
CONTRACTS = [14, 15, 39, 71, 82, 456, 482, 488]
BARS = (0.5, 0.8, 0.9, 0.95, 0.99)  # of entailment; the peer is given the one that suits it best


def sources(session, data, kind):
    """Each memo is over all the documents of its kind, so that most of them are beside the point."""
    if kind == "trials":
        papers = [data / "trials" / "papers" / f"PMC{number}.xml" for number in PAPERS]
        return list(session.evidence.load(*papers, data / "trials" / "remdesivir"))
    contracts = json.loads((data / "contract-nli" / "dev.json").read_text("utf-8"))["documents"]
    return [session.evidence.add(f"nda-{one['id']}", one["text"]) for one in contracts if one["id"] in CONTRACTS]


def versions(path):
    """The true memo, the faulty one, and each faulty sentence's kind."""
    true, faulty, kinds = [], [], {}
    for line in path.read_text("utf-8").splitlines():
        right, _, planted = line.partition(" || ")
        kind, _, wrong = planted.partition(": ")
        true.append(right)
        faulty.append(wrong or right)
        kinds |= {wrong: kind} if wrong else {}
    return "\n".join(true), "\n".join(faulty), kinds


def checked(session, data, half):
    """Each sentence, with its kind and its documents."""
    for kind in ("trials", "contracts"):
        docs, (true, faulty, kinds) = sources(session, data, kind), versions(HERE / f"{half}-{kind}.md")
        headings = {line.lstrip("# ") for line in true.splitlines() if line.startswith("#")}
        for sentence in session.report(kind, true, over=docs).sentences:
            if sentence.text not in headings:
                yield sentence, "true", docs
        planted = [one for one in session.report(kind, faulty).sentences if one.text in kinds]
        assert len(planted) == len(kinds)
        yield from ((sentence, kinds[sentence.text], docs) for sentence in planted)


def peer(session, sentence, docs):
    passages = session.evidence.find(sentence, over=docs, k=3)
    return max((networks.weigh(passage.text, sentence).entailment for passage in passages), default=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--show", action="store_true", help="print each sentence that is judged wrongly")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    findings, entailed = {}, []
    with Session(":memory:", "local") as session:
        for sentence, kind, docs in checked(session, options.data, options.half):
            findings.setdefault(kind, Counter())[str(sentence.support)] += 1
            if not options.no_peer:
                entailed.append((kind == "true", peer(session, sentence.text, docs)))
            if options.show and (sentence.support == "supported") != (kind == "true"):
                print(f"{kind}, {sentence.support}: {sentence.text} ({sentence.note})")
                print(*(f"    {one.evidence.name}: {one.text!r}" for one in sentence.citations), sep="\n")
    for kind, counts in findings.items():
        print(f"{kind}: {counts['supported']} of {counts.total()} supported; {dict(counts)}")
    faults = sum((counts for kind, counts in findings.items() if kind != "true"), Counter())
    print(f"all faults: {faults['supported']} of {faults.total()} supported")
    for bar in BARS if entailed else ():
        passed = Counter(is_true for is_true, odds in entailed if odds >= bar)
        print(f"peer at {bar}: {passed[True]} true sentences and {passed[False]} faults supported")


if __name__ == "__main__":
    main()
