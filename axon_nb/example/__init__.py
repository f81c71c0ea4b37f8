"""`axon-nb demo`: a memo is checked, one of its sources falls, and the memo is mended. Notebook 07 has more."""

import os
from itertools import count
from pathlib import Path

from axon_nb.session import Session

HERE = Path(__file__).parent
ENDINGS = (".html", ".docx", "-changes.docx")


def unused_names() -> list[str]:
    """Without a store, it cannot tell the files of an earlier demo from the user's own."""
    stems = ("axon-demo" if n == 1 else f"axon-demo-{n}" for n in count(1))
    stem = next(stem for stem in stems if not any(os.path.lexists(stem + ending) for ending in ENDINGS))
    return [stem + ending for ending in ENDINGS]


def main(model: str | None = None) -> None:
    page, first, second = unused_names()
    # It keeps no store, so it cannot mix its sources with those of a project in this folder.
    with Session(":memory:", model) as session:
        docs = [session.evidence.add(path.stem, path.read_text("utf-8")) for path in sorted(HERE.glob("sources/*.md"))]
        print(f"Checking a memo against {', '.join(doc.name for doc in docs)}.\n", flush=True)
        memo = session.report("memo", (HERE / "memo.md").read_text("utf-8"), over=docs)
        print(memo)
        memo.export(first)
        session.export_html(page, run=memo)

        print("\nWhat if the brochure is wrong? These sentences rest on it:")
        print(*(f"  {sentence.text}" for sentence in session.what_if(off=["brochure"]).sentences), sep="\n")
        print("\nWithdrawing the brochure, and looking for other evidence.\n", flush=True)
        session.withdraw("brochure", reason="it describes the house next door")
        redone = {change.new for change in memo.update().changes}
        for sentence in memo.sentences:
            if sentence.judgment in redone:
                sources = ", ".join(dict.fromkeys(citation.evidence.name for citation in sentence.citations))
                proposed = f"Proposed: {sentence.proposal or 'strike it.'}"
                outcome = f"Now {sentence.support}: {sources}" if sentence.proposal is None else proposed
                print(f"  {sentence.text}\n      {outcome}")
                if sentence.proposal is not None:
                    memo.accept(sentence)
        memo.export(second, changes=True)
        print(f"\nOpen {page} to switch the sources off yourself.")
        print(f"{first} is the memo with its footnotes. {second} has the proposals as tracked changes.")
