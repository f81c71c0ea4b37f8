"""Random programs, each held against a fresh run: as cells, in a recorded function, and in a plain one.

`python -m tests.dataflow.test_random_programs 500` runs more of them.
"""

import os
import sys
import tempfile

import pytest

from tests.dataflow.notebooks import compare, ipython
from tests.dataflow.programs import Writer
from tests.dataflow.test_patterns import in_a_function

CHANGES = [("c", "withdrawn"), ("c", 1000), ("a", "withdrawn"), ("a", 2)]


def placed(cells, seed):
    recorded, call = in_a_function("\n".join(cells))
    return [cells, [recorded, call], [recorded.removeprefix("@agentic_function\n"), call]][seed % 3]


def check(shell, seed):
    compare(shell, placed(Writer(seed).cells(), seed), *CHANGES[seed % 4])


@pytest.mark.parametrize("seed", range(24))
def test_no_miss_and_no_guess(shell, seed):
    check(shell, seed)


if __name__ == "__main__":
    os.chdir(tempfile.mkdtemp())
    failed = 0
    with ipython() as running:
        for seed in range(int(sys.argv[1])):
            try:
                check(running, seed)
            except Exception as error:
                failed += 1
                print(f"Seed {seed} fails: {error!r}"[:120], flush=True)
    print(f"{failed} of {sys.argv[1]} fail.")
    sys.exit(failed > 0)
