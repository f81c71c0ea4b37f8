"""What the default model finds of plain sentences, on the demo's sources."""

import pytest

from axon_nb import Session
from axon_nb.example import HERE

FINDINGS = {
    "Weir House has 2,400 square metres of floor space.": "supported",  # the survey names it only in its title
    "The building has a gas boiler.": "supported",
    "It was replaced in 2019.": "supported",
    "A bakery rents the ground floor until 2035.": "contradicted",  # by several passages, and by none alone
    "The seller asks 1.7 million euros, and the offer is open until 30 June 2025.": "contradicted",
    "The yard has 40 parking spaces.": "not found",
}


@pytest.mark.slow
def test_findings():
    with Session(":memory:", "local") as s:
        docs = [s.evidence.load(HERE / f"sources/{name}.md")[0] for name in ("survey", "leases", "offer")]
        memo = s.report("memo", " ".join(FINDINGS), over=docs)
        assert {one.text: one.support for one in memo.sentences} == FINDINGS
        assert memo["seller"].proposal == "The offer is open until 30 June 2025."
