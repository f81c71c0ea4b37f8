"""`axon-nb demo`: the example of the first notebook, from the installed package."""

from pathlib import Path
from typing import Any

from axon_nb.records import Outcome
from axon_nb.runtime.decorators import tool
from axon_nb.session import Session

HERE = Path(__file__).parent
PAGE = "axon-demo.html"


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
        session.export_html(PAGE)
        print(f"\nOpen {PAGE} to switch the sources off yourself.\n\nWithdrawing the quote, and repairing.", flush=True)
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
