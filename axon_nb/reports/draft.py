"""A model's draft of one section. It becomes the report's text, and is then checked like anyone's."""

from __future__ import annotations

from contextlib import suppress

from axon_nb.errors import AxonError
from axon_nb.evidence.context import in_order
from axon_nb.grids.questions import PART_SIZE
from axon_nb.lineage import explain
from axon_nb.lineage.reports import Section
from axon_nb.models.base import Model
from axon_nb.records import Edge, Passage, digest, text_of
from axon_nb.reports import questions
from axon_nb.reports.definition import Definition, section
from axon_nb.reports.markup import escaped, within_line
from axon_nb.reports.recording import question
from axon_nb.reports.search import Sources
from axon_nb.reports.values import Values
from axon_nb.review.retire import retire
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.record.call import Cancelled
from axon_nb.runtime.record.job import Job
from axon_nb.runtime.record.start import Start, Supervisor
from axon_nb.values import codec
from axon_nb.values.traced import SHOWN, Traced

SMALL_ROOM = 6000  # characters that a model on this machine is shown
_PER_PASSAGE = 1000  # characters, with its context


def empty(heading: str) -> Section:
    """A section that waits for its draft."""
    return section(f"## {escaped(heading)}\n")


def draft(
    engine: Engine, definition: Definition, heading: str, sources: Sources, model: Model, supervisor: Supervisor
) -> Section:
    ledger, asked = engine.ledger, definition.questions[heading]
    room = SMALL_ROOM if model.name.startswith("local") else PART_SIZE
    values, offered, ids = Values(engine.reader, definition.given), dict[str, str](), list[str]()
    for reference in values.offered():
        value = values[reference]
        if value.judgment not in ledger.standing.now.flagged and value.judgment not in ledger.standing.tainted:
            offered[reference] = value.text
            ids += filter(None, [value.judgment])
    left = room - sum(len(reference) + len(text) for reference, text in offered.items())
    if left < 0:
        raise AxonError(f"The values given to {definition.name} have more than {room:,} characters. Give fewer.")
    passages = _material(sources, asked, left)
    read = sorted({*(passage.evidence.name for passage in passages), *explain.sources_under(ledger.standing, ids)})

    key, said = digest(f"draft\0{definition.name}\0{heading}"), None
    start = Start(key, supervisor=supervisor, name=heading, always_counts=True)
    job = Job(
        engine.reader, engine.resources, engine.notebook, definition.name, "draft", key, "{}", model, {}, start=start
    )
    try:
        with suppress(Cancelled), job, job.recorder.start(None, "ask", "draft") as call:
            call.detail["edges"] = [Edge(id, SHOWN) for id in dict.fromkeys(ids)]
            pieces = questions.section(asked, passages, offered)
            if passages or offered:
                said = question(job, call, model, questions.DRAFTING, pieces, questions.TEXT, passages)
            job.result = Traced(None)
    finally:
        retire(ledger, [job.recorder.id])  # it has no judgment, and nothing is to repair it
    if not (said and said.traced and said.traced.value):
        return empty(heading)
    lines = filter(str.strip, codec.as_text(said.traced.value).splitlines())
    paragraphs = [within_line(escaped(line, offered.__contains__)) for line in lines]
    return section("\n\n".join([f"## {escaped(heading)}", *paragraphs]) + "\n", heading, asked, read)


def _material(sources: Sources, asked: str, room: int) -> list[Passage]:
    """The sources whole if they fit, or else the passages that best answer the question."""
    wholes = [Passage(evidence, 0, len(text_of(evidence))) for evidence in sources.standing if evidence.spans]
    if sum(whole.end for whole in wholes) <= room:
        return wholes
    every = [passage for evidence in sources.standing for passage in evidence.passages]
    return in_order(sources.finder.find(asked, every, room // _PER_PASSAGE)) if room >= _PER_PASSAGE else []
