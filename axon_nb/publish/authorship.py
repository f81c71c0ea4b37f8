"""How much of a value is a person's, so that a report does not pass it off as what a source says."""

from axon_nb.lineage.graph import is_judgment, is_junction
from axon_nb.records import Citation, Kind, Role
from axon_nb.results.views import Judgment, reader_of
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import JudgmentRow

_DATA = (Role.CITED, Role.SHOWN, Role.ASSUMED)


def citations_of(judgment: Judgment) -> tuple[list[Citation], str]:
    """What it can be footnoted with, and a sentence on a person's part in it, if there is any."""
    ledger = reader_of(judgment).ledger
    corrections = _corrections_under(ledger, judgment.id)
    # A correction inherits what was cited for the answer that it replaced.
    wrong = {cite[:4] for row in corrections for cite in row.citations if cite.how != "cited"}
    cited = [
        one
        for one in judgment.citations
        if ledger.state.stands(one.evidence.name, one.evidence.version)
        and (one.how == "cited" or (one.evidence.name, one.evidence.version, one.start, one.end) not in wrong)
    ]
    if any(row.id == judgment.id for row in corrections):
        return cited, "A person corrected this value."
    return cited, "It rests on a value that a person corrected." if corrections else ""


def _corrections_under(ledger: Ledger, judgment: str) -> list[JudgmentRow]:
    verdicts, found = ledger.state.verdicts, []
    queue, seen = [judgment] if verdicts.changes else [], {judgment}
    for id in queue:
        word = verdicts.on(id)
        if word.link and word.link.used and word.linked and word.linked.kind == "corrected":
            found.append(id)
            continue
        for on, role, _ in ledger.standing.edges(id):
            if role in _DATA and on not in seen and (is_judgment(on) or is_junction(on)):
                seen.add(on)
                queue.append(on)
    return [row for row in ledger.judgments(found) if row.kind == Kind.HUMAN]
