"""Bringing a report up to date: read its file and its sources, draft what is missing, and check what is due."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from axon_nb import threads
from axon_nb.display import plural, under_a_bar
from axon_nb.errors import AxonError
from axon_nb.grids import progress
from axon_nb.grids.supervisor import Supervisor
from axon_nb.grids.update import Update
from axon_nb.lineage.reports import Section
from axon_nb.models.base import Model
from axon_nb.records import Evidence, shorten
from axon_nb.reports import definition as definitions
from axon_nb.reports import draft, following, recording
from axon_nb.reports.definition import Definition
from axon_nb.reports.markup import references
from axon_nb.reports.snapshot import Line, Snapshot
from axon_nb.reports.values import Values
from axon_nb.reports.wording import Wording, wording_of
from axon_nb.results.views import Run
from axon_nb.review.compare import Change
from axon_nb.review.retire import retire
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.record.call import Cancelled
from axon_nb.runtime.record.job import Redo
from axon_nb.runtime.record.start import Start
from axon_nb.runtime.sources import Sources, load_rows
from axon_nb.storage.ledger import RUNNING, Ledger


def update(
    engine: Engine,
    definition: Definition,
    sections: Sequence[Section] | None,
    supervisor: Supervisor,
    replacing: bool = False,
) -> Update:
    """`sections` is its text, where that is given anew. Nothing is stored until that and the sources have been read."""
    started, ledger, name = time.monotonic(), engine.ledger, definition.name
    is_known = name in ledger.state.reports.definitions
    before = Snapshot(engine.reader, name) if is_known else None
    definition, sections = _followed(engine, definition, sections, replacing)
    if definition.questions:
        sections = _drafted(engine, definition, sections, supervisor)
    with ledger.exclusive():
        definitions.save(ledger, definition, sections)
    following.search(engine, name)
    result = check(engine, name, supervisor, before)
    result.problems[:0] = definition.problems
    result.problems += [
        f"{heading} has no draft yet: {supervisor.stopped or 'the model found nothing to say.'}"
        for heading, drafted in zip(definition.questions, sections, strict=False)
        if not drafted["question"]
    ]
    result.seconds = time.monotonic() - started
    return result


def _followed(
    engine: Engine, definition: Definition, sections: Sequence[Section] | None, replacing: bool
) -> tuple[Definition, Sequence[Section]]:
    ledger, problems, read = engine.ledger, list[str](), ""
    if definition.file:
        definition = replace(definition, file=following.moved(ledger, definition))
        if os.path.exists(path := ledger.home / definition.file) or not definition.text:
            markdown, read, problems = definitions.read_file(path)
            sections = [definitions.section(markdown)]
    if sections is None:
        sections = definitions.sections_of(ledger, definition)
    values = Values(engine.reader, definition.given)
    known = {r for one in definitions.sections_of(ledger, definition) for r in references("".join(one["pieces"]))}
    for words in (words for section in sections for words in section["pieces"][1::2]):
        for reference in references(words):
            if reference not in known or not values.is_given(reference):
                values.require(reference)  # one that held before may have lost its row since

    patterns = [ledger.home / path for path in definition.paths]
    named = list(ledger.state.versions) if definition.sources is None else definition.sources
    loaded = load_rows(Sources(engine), patterns, named, definition.encoding, replacing)
    if patterns and not loaded and not definition.text:
        raise AxonError("\n".join(loaded.problems) or f"No document is in {', '.join(definition.paths)}.")
    problems += [
        problem.replace(f"{ledger.home}{os.sep}", "") if ledger.home.name else problem for problem in loaded.problems
    ]
    return replace(definition, read=read or definition.read, problems=problems), sections


def _model(engine: Engine, definition: Definition) -> Model:
    return engine.resources.model_of(definition.model, definition.identity)


def _drafted(engine: Engine, definition: Definition, kept: Sequence[Section], supervisor: Supervisor) -> list[Section]:
    """A section is drafted once. From then on its words change only as a person decides."""
    known = {(section["heading"], section["question"]): section for section in kept}
    sections = [known.get(asked) or draft.empty(asked[0]) for asked in definition.questions.items()]
    missing = [at for at, section in enumerate(sections) if not section["question"]]
    if missing:
        model, headings = _model(engine, definition), list(definition.questions)
        sources = following.sources_of(engine, following.covered(engine.ledger, definition))

        def write(at: int) -> None:
            sections[at] = draft.draft(engine, definition, headings[at], sources, model, supervisor)

        works, limit = [partial(write, at) for at in missing], engine.resources.rows_at_once(model)
        progress.watch(engine.ledger, supervisor, definition.name, lambda: threads.concurrently(works, limit))
    return sections


def check(
    engine: Engine, name: str, supervisor: Supervisor, before: Snapshot | None, only: Collection[str] | None = None
) -> Update:
    """Check the sentences that are due, or `only` those with these keys."""
    started, ledger = time.monotonic(), engine.ledger
    now = Snapshot(engine.reader, name)
    _retire_others(ledger, name, {line.posed.key for line in now.lines})
    flagged, due, waiting = ledger.standing.stale.flagged, list[Line](), dict[str, None]()
    for line in now.lines:
        if only is not None and line.posed.key not in only:
            continue
        stale = [reference for reference, value in line.posed.values.items() if value.judgment in flagged]
        if stale and line.checked:
            waiting |= dict.fromkeys(stale)
        elif not (line.checked and line.is_checked) or line.id in flagged or _is_unfinished(line):
            due.append(line)
    try:
        if due:
            _run(engine, now, due, supervisor)
    finally:
        ledger.settle()
    if supervisor.hopeless:
        raise AxonError(f"The update of {name} was stopped. {supervisor.stopped}")

    after, judgment = Snapshot(engine.reader, name), engine.reader.judgment
    result = Update(name, unit="sentence", verdicts=_out_of_use(before.wording, after.wording) if before else [])
    old, new = ({line.posed.key: line.id for line in one.lines} if one else {} for one in (before, after))
    for key in {**old, **new}:
        if (was := old.get(key)) != (id := new.get(key)):
            result.changes.append(Change(judgment(was) if was else None, judgment(id) if id else None))
    if waiting:
        names = shorten(", ".join(f"${{{reference}}}" for reference in waiting), 200)
        result.problems.append(f"{names} must be brought up to date first: repair, or update the grid.")
    if proposals := sum(line.proposal is not None for line in after.lines):
        result.problems.append(f"{plural(proposals, 'proposal')} to accept or edit.")
    result.model_calls, result.tokens, result.cost = supervisor.calls, supervisor.tokens, supervisor.cost
    result.failed, result.stopped, result.seconds = supervisor.failed, supervisor.stopped, time.monotonic() - started
    if supervisor.signal is None:  # the caller may never look at the result
        for said in [*([f"It is not finished. {result.stopped}"] if result.stopped else []), *result.verdicts]:
            print(f"{name}: {said}", file=sys.stderr)
    return result


def _is_unfinished(line: Line) -> bool:
    return bool(line.checked and (line.checked.run.error or line.checked.proposal_fell))


def _retire_others(ledger: Ledger, name: str, keys: Collection[str]) -> None:
    runs = (ledger.runs[id] for id in list(ledger.state.active))
    own = (run for run in runs if run.kind == "sentence" and run.flow == name and run.status != RUNNING)
    retire(ledger, [run.id for run in own if run.options["sentence"]["key"] not in keys])


def _run(engine: Engine, now: Snapshot, due: list[Line], supervisor: Supervisor) -> None:
    ledger, name, model = engine.ledger, now.name, _model(engine, now.definition)
    sources = following.sources_of(engine, following.listed(ledger, name))
    due.sort(key=_is_unfinished)  # one that always fails must not hold up the others
    asking = [line.posed.key for line in due if not (line.posed.claim.exempt or _is_unfinished(line))]
    supervisor.expect(dict.fromkeys(line.posed.key for line in due), asking)

    def sentence(line: Line) -> None:
        if supervisor.admits(key := line.posed.key):
            under_a_bar.set(True)
            try:
                run = recording.record(engine, now.definition, line.posed, sources, model, Start(supervisor=supervisor))
            except Cancelled:
                supervisor.ended(key, None, retried=True)
            except BaseException:
                supervisor.stop("It was interrupted.")
                raise
            else:
                supervisor.ended(key, ledger.runs[run].error, retried=key not in asking)

    works, limit = [partial(sentence, line) for line in due], engine.resources.rows_at_once(model)
    progress.watch(ledger, supervisor, name, lambda: threads.concurrently(works, limit), len(due), "sentences")


def _out_of_use(before: Wording, after: Wording) -> list[str]:
    """A sentence that names the edits whose sentence has left the text, unless the text now has them."""
    present = set(after.words)
    lost = [
        f"“{shorten(before.document.plain(edit.data['words'] or before.document.written[at].words), 60)}”"
        for at, edit in enumerate(before.edits)
        if edit and before.keys[at] not in after.places and edit.data["words"] and edit.data["words"] not in present
    ]
    if not lost:
        return []
    listed = shorten(", ".join(lost), 600)
    return [f"{plural(len(lost), 'edit')} went out of use, since the text has changed there: {listed}."]


def again(engine: Engine, redo: Redo, model: Model | None, replaced: Mapping[str, Evidence]) -> Run:
    """A sentence's run, for a repair or a rehearsal."""
    ledger, run = engine.ledger, redo.of
    if run.kind != "sentence" or not redo.revision:
        raise AxonError(f"That run belongs to the report {run.flow}. Edit the sentence, or update the report.")
    wording = wording_of(ledger, run.flow)
    if (at := wording.places.get(run.options["sentence"]["key"])) is None or wording.words[at] is None:
        raise AxonError(f"Its sentence has left the report {run.flow}. Update the report.")
    definition = wording.definition
    posed = wording.posed(at, Values(engine.reader, definition.given, redo.follow))
    names = [replaced[name].name if name in replaced else name for name in following.listed(ledger, run.flow)]
    sources = following.sources_of(engine, list(dict.fromkeys(names)))
    start = Start(prior=redo.prior, redo=redo)
    return engine.reader.run_of(
        recording.record(engine, definition, posed, sources, model or _model(engine, definition), start)
    )
