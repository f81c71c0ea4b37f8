"""A fork puts another question to a Python function's `exec`."""

from collections.abc import Mapping, Sequence

from axon_nb.values.traced import Traced


def reworded(
    ask: str, instruction: str, content: Sequence[Traced], arguments: Mapping[str, Traced]
) -> tuple[str, list[Traced]]:
    """The instruction and the content, with `ask` in the place of whichever held the question."""
    texts = [n for n, block in enumerate(content) if isinstance(block.value, str)]
    passed_on = [n for n in texts if any(content[n].value == given.value for given in arguments.values())]
    own = [n for n in texts if n not in passed_on]
    if own and len(content) == 1:  # one text holds both data and question, so the data is shown afresh
        return instruction, [*arguments.values(), Traced(ask)]
    if not own and (instruction or not texts):
        return ask, list(content)
    return instruction, [Traced(ask) if n == (own or texts)[-1] else block for n, block in enumerate(content)]
