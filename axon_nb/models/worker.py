"""The program that holds an embedded model: one JSON request a line in, JSON events out.

It is run as a script and imports nothing from the package, so that it starts quickly.
"""

import json
import os
import sys
from collections.abc import Iterator
from typing import Any


def generate(runner: Any, job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    from mistralrs import ChatCompletionRequest

    request = ChatCompletionRequest(model="default", stream=True, **job)
    for chunk in runner.send_chat_completion_request(request):
        choice = chunk.choices[0]
        if choice.delta.content:
            yield {"text": choice.delta.content}
        if choice.finish_reason:
            usage = chunk.usage
            yield {"finish": choice.finish_reason, "input": usage.prompt_tokens, "output": usage.completion_tokens}
            return
    yield {"error": "the reply stopped before its end"}


def main(folder: str) -> None:
    # Whatever the engine prints joins its log, so that only our events reach the pipe.
    events = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def send(event: dict[str, Any]) -> None:
        print(json.dumps(event), file=events)

    try:
        from mistralrs import ModelDType, Runner, Which

        which: Any = Which.Plain(model_id=folder, dtype=ModelDType.F32)
        runner = Runner(which=which, token_source="none")
    except Exception as error:
        send({"error": str(error)})
        return
    send({"ready": True})
    for line in sys.stdin:  # ends when the parent does
        try:
            for event in generate(runner, json.loads(line)):
                send(event)
        except ValueError as error:
            send({"error": str(error)})


if __name__ == "__main__":
    main(sys.argv[1])
