"""A local model that answers on a cluster's workers."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace

from axon_nb.downloads import is_folder
from axon_nb.errors import ModelError
from axon_nb.models.base import Answer, Model, Request
from axon_nb.models.embedded import NOTICE, EmbeddedModel
from axon_nb.models.local import LocalModel
from axon_nb.records import Evidence, Passage, text_of
from axon_nb.workers import Cluster, Lost


def on_cluster(model: Model, cluster: Cluster) -> Model:
    """Only a model that a worker can make from its name goes there. A folder is on the user's disk."""
    from_hub = type(model) is EmbeddedModel and not is_folder(model.name.partition(":")[2])
    return Elsewhere(model, cluster) if from_hub or type(model) is LocalModel else model


class Elsewhere:
    def __init__(self, model: Model, cluster: Cluster) -> None:
        self.name, self.identity, self.cluster = model.name, model.identity, cluster
        self._here, self._introduced = model, False

    def ask(self, request: Request, on_text: Callable[[str], None] | None = None) -> Answer:
        if request.stream:  # an executor returns only whole results
            return self._here.ask(request, on_text)
        # The session's own evidence knows its store and its file.
        own = {passage.evidence: passage.evidence for passage in request.passages}
        bare = {e: Evidence(e.name, e.version, text_of(e), e.spans, e.pages, scanned=e.scanned) for e in own}
        sent = replace(request, passages=tuple(replace(p, evidence=bare[p.evidence]) for p in request.passages))
        try:
            answer = self.cluster.call(_answer, self.name, sent)
        except Lost as lost:
            raise ModelError(f"{self.name} could not answer: {lost}.") from None
        cites = [replace(c, evidence=own[c.evidence]) if isinstance(c, Passage) else c for c in answer.reply.cites]
        if "smollm" in answer.by.lower() and not self._introduced:  # the worker's own notice reaches nobody
            self._introduced = True
            print(NOTICE.format(model=answer.by.rpartition("/")[2].partition("@")[0]), file=sys.stderr)
        return replace(answer, reply=replace(answer.reply, cites=cites))


def _answer(name: str, request: Request) -> Answer:
    """A process loads the weights once, however many models of that name it makes."""
    source = name.partition(":")[2]
    return (EmbeddedModel(source) if source else LocalModel()).ask(request)
