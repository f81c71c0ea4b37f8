"""Measure a model's answers, or the support check. The figures in docs/models.md come from here.

    python -m benchmarks.answers values held-out --data data/      # --sets chooses among the five
    python -m benchmarks.answers planted held-out --data data/
    python -m benchmarks.answers stances held-out --data data/ --first 12
    python -m benchmarks.answers support held-out --data data/
    python -m benchmarks.answers questions held-out

The documents at even places, counting from 0, are for tuning, and the others are held out. sets.py says what the data
folder holds; `stances` and `support` read contract-nli/dev.json in it.
"""

import argparse
from pathlib import Path

from benchmarks.answers import planted, questions, sets, stances, support, values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["values", "planted", "stances", "support", "questions"])
    parser.add_argument("part", choices=list(sets.DOCUMENTS))
    parser.add_argument("--data", type=Path, help="the folder of the public sets")
    parser.add_argument("--sets", nargs="+", choices=sets.NAMES, default=sets.NAMES)
    parser.add_argument("--model", default="local")
    parser.add_argument("--first", type=int, help="only this many documents")
    options = parser.parse_args()
    part = sets.DOCUMENTS[options.part]
    if options.measure == "questions":
        names = ["tuning", "held-out"] if options.part == "all" else [options.part]
        cases = [case for name in names for case in questions.read(Path(__file__).with_name(f"{name}.txt"))]
        questions.measure(options.model, cases[: options.first])
    elif not options.data:
        parser.error(f"{options.measure} needs --data")
    elif options.measure == "values":
        values.measure(options.model, options.sets, options.part, options.data, options.first)
    elif options.measure == "planted":
        planted.measure(options.sets, options.part, options.data, options.first)
    elif options.measure == "stances":
        stances.measure(options.model, options.data / "contract-nli" / "dev.json", part, options.first)
    else:
        support.measure(options.data / "contract-nli" / "dev.json", part, options.first)


if __name__ == "__main__":
    main()
