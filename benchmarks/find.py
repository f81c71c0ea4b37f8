"""Measure Find on a split of ContractNLI (Koreeda and Manning, 2021; CC BY 4.0).

    python benchmarks/find.py dev.json

For each contract and hypothesis that have gold spans, the hypothesis is the query and the contract's passages are
searched. A hit is any overlap between one of the five passages returned and a gold span.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

from axon_nb.evidence import Finder, split
from axon_nb.records import Evidence, Passage

# No non-disclosure agreement answers these, so they show what the floor keeps out.
OFF_TOPIC = [
    "price per tonne",
    "How many people work at the plant?",
    "carbon emissions",
    "What is the recommended dose for children?",
    "battery life",
    "Who won the match?",
    "annual rainfall",
    "What share of the aluminium is recycled?",
]


def hit(found: list[Passage], gold: list[list[int]]) -> bool:
    return any(passage.start < end and start < passage.end for passage in found for start, end in gold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a split of ContractNLI, such as dev.json")
    parser.add_argument("--model", help="a Hub id, a folder, or multilingual")
    parser.add_argument("--floor", type=float, help="in place of the default relevance floor")
    parser.add_argument("--cache", type=Path, help="a folder that keeps vectors between runs")
    options = parser.parse_args()

    data = json.loads(options.data.read_bytes())
    finder = Finder(options.model, options.cache)
    finder.find("load the model", Evidence("warm-up", 0, "Ready.", split("Ready.")).passages)
    results: dict[str, list[bool]] = defaultdict(list)
    lengths, indexing, searching = [], 0.0, []
    for number, document in enumerate(data["documents"]):
        passages = Evidence(str(number), 1, document["text"], split(document["text"])).passages
        lengths += [passage.end - passage.start for passage in passages]
        began = time.perf_counter()
        finder.find("index the contract", passages)
        indexing += time.perf_counter() - began
        for label, annotation in document["annotation_sets"][0]["annotations"].items():
            if gold := [document["spans"][span] for span in annotation["spans"]]:
                query = data["labels"][label]["hypothesis"]
                began = time.perf_counter()
                found = finder.find(query, passages, k=5, floor=options.floor)
                searching.append(time.perf_counter() - began)
                results["hit@5"].append(hit(found, gold))
                results[f"hit@5, {'odd' if number % 2 else 'even'} contracts"].append(hit(found, gold))
                results["hit@5 without the floor"].append(hit(finder.find(query, passages, k=5, floor=0), gold))
                results["hit@1"].append(hit(found[:1], gold))
        for query in OFF_TOPIC:
            results["off-topic queries that find nothing"].append(not finder.find(query, passages, floor=options.floor))

    print(finder.name)
    for name, outcomes in sorted(results.items()):
        print(f"{name:38}{mean(outcomes):6.1%}  ({sum(outcomes)} of {len(outcomes)})")
    print(f"{len(lengths):,} passages of {mean(lengths):.0f} characters on average, {max(lengths)} at most")
    print(f"{len(lengths) / indexing:,.0f} passages indexed a second; {mean(searching) * 1000:.1f} ms a search")


if __name__ == "__main__":
    main()
