"""The same few verbs on either application, for the experiments to call. A key is such as "Term [nda12]"."""

import os
from functools import partial
from pathlib import Path

from axon_nb.publish.accept import acceptances
from axon_nb.runtime import launch
from axon_nb.runtime.flow.modifiers import Modifiers
from benchmarks.evaluation import task
from benchmarks.evaluation.ours import base, clauses, review
from benchmarks.evaluation.retrieval import Retriever

# Retrieval is a judgment on one side only, so it is counted on neither.
STEPS = {*task.QUESTIONS, "Short", "Longest"}


def _keyed(judgments):
    return {judgment.label: judgment for judgment in judgments if judgment.step in STEPS}


class Trial:
    """A session whose runs stand alone. Python's data flow would tie each to all that this driver has read before."""

    def __init__(self, session):
        self._session = session

    def define(self, source):
        self._session.define(source)

    def run(self, flow, arguments):
        return launch.run_flow(self._session._engine, flow, list(arguments.items()), Modifiers())


class Ours:
    name, package = "axon-nb", "ours"

    def __init__(self, folder: Path, model):
        self.folder, self.model, self._session = folder, model, base.open_session(folder, model)

    def close(self):
        self._session.close()

    def add(self, name, text):
        self._session.evidence.add(name, text=text)

    def screen(self):
        """Returns how many sources a person had to judge. The person allows them."""
        screening = self._session.screen(self._session.evidence, base.SOURCES)
        undecided = screening.undecided
        for source in undecided:
            screening.answer(source, True)
        return len(undecided)

    def review(self):
        review.review(self._session, self._session.screen(self._session.evidence, base.SOURCES).allowed)

    def values(self):
        return {key: judgment.value for key, judgment in _keyed(self._session.judgments("current")).items()}

    def preview(self, name):
        return set(_keyed(self._session.what_if(name).needs_review))

    def flagged(self):
        return set(_keyed(self._session.judgments("needs_review")))

    def withdraw(self, name):
        self._session.withdraw(name)

    def repair(self):
        """Returns how many results rest on new grounds, for a person to look at."""
        return sum(change.new_grounds for change in self._session.repair().apply().changes if change.step in STEPS)

    def accept(self):
        for judgment in _keyed(self._session.judgments("current")).values():
            self._session.accept(judgment, base.GROUNDED)

    def _accepted(self):
        current = _keyed(self._session.judgments("current"))
        return {
            key: one for key, one in sorted(current.items()) if any(acceptances(self._session._engine.reader, one.id))
        }

    def accepted(self):
        return set(self._accepted())

    def prepare(self, path, overwrite=False):
        """Returns the commit, as a function of the permission."""
        change = self._session.prepare(list(self._accepted().values()), path)
        return lambda allowed=True: str(change.commit(lambda change: allowed, overwrite=overwrite).outcome)

    def claim(self, name, topic, model, judge=None):
        """Whether the second workflow's answer is accepted. With a `judge`, `checks.supported` takes its place."""
        session = self._session
        session.model = model
        run = clauses.clauses(Trial(session), [session.evidence[name]], topic)
        [judgment] = [judgment for judgment in run.judgments if judgment.step == "Clause"]
        return bool(session.accept(judgment, base.SUPPORTED if judge else base.GROUNDED))


class Control:
    name, package = "control", "control"

    def __init__(self, folder: Path, model):
        # DSPy would otherwise fetch a price list.
        os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
        from benchmarks.evaluation import bridge
        from benchmarks.evaluation.control import base, clauses, publishing, review

        retriever = Retriever(folder)
        self.folder, self.model, self._lm = folder, model, partial(bridge.settings, retriever=retriever)
        self._app = base.App(folder, self._lm(model), retriever, [review.review, clauses.clauses])
        self._publisher = publishing.Publisher(self._app)
        self.close, self.add, self.withdraw = self._app.close, self._app.add, self._app.withdraw
        self.preview = self._app.affected

    def screen(self):
        undecided = [name for name in self._app.texts() if self._app.allowed(name) is None]
        for name in undecided:
            self._app.answer(name, True)
        return len(undecided)

    def review(self):
        self._app.run("review", names=[name for name in self._app.texts() if self._app.allowed(name)])

    def values(self):
        return {key: record.value for key, record in self._app.records("NOT stale").items()}

    def flagged(self):
        return set(self._app.records("stale"))

    def repair(self):
        return len(self._app.repair())

    def accept(self):
        for key in self.values():
            self._publisher.accept(key)

    def accepted(self):
        return {record.key for record in self._publisher.accepted()}

    def prepare(self, path, overwrite=False):
        """It replaces a file of the user's own without being asked."""
        change, _ = self._publisher.prepare(path)
        return lambda allowed=True: self._publisher.commit(change, path, lambda: allowed)

    def claim(self, name, topic, model, judge=None):
        self._app.lm = self._lm(model)
        [key] = self._app.run("clauses", names=[name], topic=topic)
        return self._publisher.accept(key, judge and self._lm(judge))


SIDES = {side.name: side for side in (Ours, Control)}
