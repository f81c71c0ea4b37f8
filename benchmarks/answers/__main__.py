"""Measure a model's answers, or the support check. The figures in docs/models.md come from here.

    python -m benchmarks.answers questions held-out
    python -m benchmarks.answers kleister held-out --data kleister-nda/
    python -m benchmarks.answers stances held-out --data contract-nli/dev.json --first 12
    python -m benchmarks.answers support held-out --data contract-nli/dev.json

Of a public set, the documents at even places, counting from 0, are for tuning, and the others are held out.
"""

import argparse
from pathlib import Path

from benchmarks.answers import kleister, questions, stances, support

PARTS = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2), "all": slice(None)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["questions", "kleister", "stances", "support"])
    parser.add_argument("part", choices=list(PARTS))
    parser.add_argument("--data", type=Path, help="the public set")
    parser.add_argument("--model", default="local")
    parser.add_argument("--first", type=int, help="only this many documents")
    options = parser.parse_args()
    if options.measure == "questions":
        names = ["tuning", "held-out"] if options.part == "all" else [options.part]
        cases = [case for name in names for case in questions.read(Path(__file__).with_name(f"{name}.txt"))]
        questions.measure(options.model, cases[: options.first])
    elif not options.data:
        parser.error(f"{options.measure} needs --data")
    elif options.measure == "kleister":
        kleister.measure(options.model, options.data, kleister.rows(options.data)[PARTS[options.part]][: options.first])
    elif options.measure == "stances":
        stances.measure(options.model, options.data, PARTS[options.part], options.first)
    else:
        support.measure(options.data, PARTS[options.part], options.first)


if __name__ == "__main__":
    main()
