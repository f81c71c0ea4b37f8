"""The one way to a model, for both sides. It counts what they ask."""

import json
import os
import re
import signal
import time
from pathlib import Path

from axon_nb import Reply, Request, models
from axon_nb.models import Answer
from axon_nb.records import digest

BUDGET = 100  # model calls for one side in one scenario


def stand_in(request: Request):
    """Takes a model's place when the harness itself is tried out."""
    if request.schema.get("type") == "boolean":
        return True
    number = request.schema.get("type") == "integer"
    found = re.search(r"(\d+)\)?\]? (?:years?|days)" if number else r"(?:laws?|courts) of ([^,.\n]+)", request.prompt)
    return Reply(int(found[1]) if number else found[1], cites=[found[0]]) if found else Reply(abstain=True)


class Meter:
    """Unless `live`, a request that the model has answered before is counted and answered from the tape."""

    def __init__(self, name: str, tape: Path, *, live: bool = False, kill_after: int | None = None) -> None:
        self.name = self.identity = name
        self._model = models.resolve(stand_in if name.startswith("fake") else name)
        self._tape, self._live, self._kill_after = tape, live, kill_after
        self.calls = self.tokens = 0
        self.seconds = 0.0
        self.asked: set[str] = set()  # a digest of each request

    def ask(self, request: Request, on_text=None) -> Answer:
        if self.calls == self._kill_after:
            os.kill(os.getpid(), signal.SIGKILL)
        if self.calls == BUDGET:
            raise RuntimeError(f"More than {BUDGET} model calls in one scenario.")
        picks = [passage.text for passage in request.passages]
        key = digest(json.dumps([self.name, request.prompt, request.schema, picks], sort_keys=True))
        self.asked.add(key)
        file = self._tape / key
        if self._live or not file.exists():
            began = time.perf_counter()
            answer = self._model.ask(request)
            self.seconds += time.perf_counter() - began
            self._tape.mkdir(exist_ok=True)
            quotes = [cite if isinstance(cite, str) else cite.text for cite in answer.reply.cites]
            file.write_text(json.dumps(vars(answer) | {"reply": vars(answer.reply) | {"cites": quotes}}))
        stored = json.loads(file.read_text())
        answer = Answer(**stored | {"reply": Reply(**stored["reply"])})
        self.calls += 1
        self.tokens += (answer.input_tokens or 0) + (answer.output_tokens or 0)
        return answer


class Scripted:
    """Gives one prepared reply, so that a known fault reaches the checks."""

    def __init__(self, reply: Reply) -> None:
        self.name = self.identity = f"scripted-{digest(repr(reply))}"
        self._reply = reply

    def ask(self, request: Request, on_text=None) -> Answer:
        return Answer(self._reply)
