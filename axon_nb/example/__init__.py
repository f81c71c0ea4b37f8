"""`axon-nb demo`: the example of the first notebook, from the installed package."""

import os
from itertools import count
from pathlib import Path
from typing import Any

from axon_nb.records import Outcome
from axon_nb.runtime.decorators import tool
from axon_nb.session import Session

HERE = Path(__file__).parent


def unused_page() -> str:
    """Without a store, it cannot tell the page of an earlier demo from a file of the user's."""
    pages = ("axon-demo.html" if n == 1 else f"axon-demo-{n}.html" for n in count(1))
    return next(page for page in pages if not os.path.lexists(page))


def main(model: str | None = None) -> None:
    @tool
    def WithinBudget(offer: Any) -> bool:
        return bool(offer.euros_per_tonne <= 900)

    @tool
    def FewDefects(quality: Any) -> bool:
        return bool(quality.defect_rate_percent < 2)

    # It keeps no store, so it cannot mix its sources with those of a project in this folder.
    with Session(":memory:", model) as session:
        docs = [session.evidence.add(path.stem, path.read_text("utf-8")) for path in sorted(HERE.glob("supplier/*.md"))]
        session.define((HERE / "vet.axon").read_text("utf-8"))
        print(f"Vetting a supplier from {', '.join(doc.name for doc in docs)}, with {session.model}.\n", flush=True)
        run = session.run("Vet", {"docs": docs}, anchors=["Sourced"])
        print(run.tree(), f"\nApproved: {run.value}", sep="\n")
        print("\nWhat if the quote was wrong?", session.what_if(off=["quote"]), sep="\n")
        session.export_html(page := unused_page())
        print(f"\nOpen {page} to switch the sources off yourself.\n\nWithdrawing the quote, and repairing.", flush=True)
        session.withdraw("quote", reason="it was meant for another customer")
        repair = session.repair().apply()
        print(repair, end="\n\n")
        (price,) = (judgment for judgment in run.latest.judgments if judgment.step == "Price")
        if price.outcome == Outcome.INSUFFICIENT:
            print("Without the quote, the supplier cannot be approved: no price is stated.")
        else:
            print(
                f"Without the quote, {session.model} still gives a price. Read its passage above before you trust it."
            )
