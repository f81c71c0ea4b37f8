"""Small programs whose verdict from AXON 4.5's own checker is on record, each with the verdict wanted here."""

import json
from pathlib import Path

import pytest

from axon_nb.language import analyse, parse, unparse

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    analysis = analyse(case["source"])
    assert analysis.ok == (case["expect"] == "loads"), "\n".join(map(str, analysis.diagnostics))
    if analysis.ok:
        assert parse(unparse(analysis.program)) == analysis.program
