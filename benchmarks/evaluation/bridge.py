"""The metered model as a DSPy LM.

The adapter writes the prompt that axon-nb sends, which is the one that the local models read. With a
hosted model the control would need none of this, so it does not count as the control's code.
"""

import json

import dspy
from dspy.adapters.base import Prompt, user_message
from dspy.lm15 import Message, Response, TextPart, Usage
from pydantic import TypeAdapter


class PlainAdapter(dspy.Adapter):
    def format(self, signature, demos, inputs):
        schema = TypeAdapter(signature.output_fields["answer"].annotation).json_schema()
        text = "\n\n".join(inputs[name] for name in signature.input_fields)
        return Prompt((user_message(text),), system=json.dumps(schema))

    def parse(self, signature, completion):
        return json.loads(completion)


class Engine:
    def __init__(self, model, retriever):
        self._model, self._retriever = model, retriever

    def complete(self, request):
        text = "".join(part.text for part in request.messages[-1].parts)
        answer = self._model.ask(self._retriever.request(text, json.loads(request.system)))
        value = None if answer.reply.abstain or answer.problem else answer.reply.value
        reply = json.dumps({"answer": value, "quotes": None if answer.attach else list(answer.reply.cites)})
        tokens = answer.input_tokens or 0, answer.output_tokens or 0
        return Response(
            id=None,
            model=self._model.name,
            message=Message.assistant([TextPart(reply)]),
            finish_reason="stop",
            usage=Usage(input_tokens=tokens[0], output_tokens=tokens[1], total_tokens=sum(tokens)),
        )


def settings(model, retriever):
    """For `dspy.context`."""
    return {"lm": dspy.BaseLM(model.name, engine=Engine(model, retriever), num_retries=0), "adapter": PlainAdapter()}
