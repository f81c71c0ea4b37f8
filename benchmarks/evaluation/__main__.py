"""Run the eight experiments on both sides, and print a Markdown table for each.

    python -m benchmarks.evaluation dev.json

dev.json is the development split of ContractNLI (Koreeda and Manning, 2021; CC BY 4.0).
"""

import argparse
import os
import tempfile
from pathlib import Path

from axon_nb import Request, models
from benchmarks.evaluation import task
from benchmarks.evaluation.experiments import EXPERIMENTS
from benchmarks.evaluation.lab import Lab
from benchmarks.evaluation.sides import SIDES
from benchmarks.evaluation.thresholds import THRESHOLDS


def cell(measure, limit) -> str:
    count, total = measure if isinstance(measure, tuple) else (measure, None)
    text = (f"{count:.1f}" if isinstance(count, float) else f"{count:,}") + ("" if total is None else f" of {total}")
    return text if limit is None or limit.met(count, total) else f"**{text} (fails)**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--larger", default="local", help='the model of every experiment; "fake" tries the harness out')
    parser.add_argument("--smaller", default="local:HuggingFaceTB/SmolLM2-135M-Instruct", help="the one swapped in")
    parser.add_argument("--only", nargs="+", choices=list(THRESHOLDS), default=list(THRESHOLDS))
    options = parser.parse_args()
    if not options.data.is_file():
        parser.error(f"{options.data} is not a file")
    os.environ.setdefault("RAYON_NUM_THREADS", "1")
    data = task.load(options.data)
    for name in (options.larger, options.smaller):
        if name.startswith("local"):  # so that neither side's time includes loading it
            models.resolve(name).ask(Request("", "", "There are 2 doors.\n\nHow many doors?", {"type": "integer"}))

    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(data, Path(folder).resolve(), options.larger, options.smaller)
        lab.retrieve("warm up", data.texts)  # so that the side that goes first does not pay for the imports
        for experiment in (one for one in EXPERIMENTS if one.__name__ in options.only):
            results, limits = [experiment(lab, side) for side in SIDES.values()], THRESHOLDS[experiment.__name__]
            print(f"### {experiment.__doc__}\n\n| Measure | Threshold | {' | '.join(SIDES)} |\n|---|---|---|---|")
            for name in results[0]:
                cells = " | ".join(cell(result[name], limits.get(name)) for result in results)
                print(f"| {name} | {limits.get(name, '')} | {cells} |")
            print(flush=True)


if __name__ == "__main__":
    main()
