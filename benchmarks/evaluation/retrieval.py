"""axon-nb's retrieval and text checks on plain strings, lent to the control so that both sides have the same."""

from pathlib import Path

from axon_nb import Evidence, Passage, Request
from axon_nb.evidence import Finder, split
from axon_nb.runtime.ask.prompts import GAP, in_context
from axon_nb.values import citations, numbers
from benchmarks.evaluation.task import K

Quote = tuple[str, str]  # a source's name, and words from it
Shown = tuple[str, str, str]  # a source's name, a passage, and that passage with its headings, lead-in and list

unsupported_numbers = numbers.unsupported


class Retriever:
    def __init__(self, folder: Path) -> None:
        self._finder = Finder(None, folder / "vectors")
        self._split: dict[Quote, list[Passage]] = {}
        self._picks: dict[str, tuple[Passage, ...]] = {}  # by how they are written

    def passages(self, query: str, texts: dict[str, str]) -> list[Passage]:
        for name, text in texts.items() - self._split.keys():
            self._split[name, text] = Evidence(name, 1, text, split(text)).passages
        return self._finder.find(query, [passage for source in texts.items() for passage in self._split[source]], K)

    def __call__(self, query: str, texts: dict[str, str]) -> list[Shown]:
        picks = self.passages(query, texts)
        shown = [(pick.evidence.name, pick.text, in_context(pick)) for pick in picks]
        self._picks[written(shown)] = tuple(picks)
        return shown

    def request(self, prompt: str, schema: dict) -> Request:
        """With the passages behind the prompt, as axon-nb sends it. The default model reads those, not the text."""
        return Request("", "", prompt, schema, self._picks.get(prompt.rpartition("\n\n")[0], ()))


def written(shown: list[Shown]) -> str:
    """The passages as a prompt holds them: each in its context, and with its source's name if there are several."""
    several = len({name for name, _, _ in shown}) > 1
    blocks = [f"{name}: {around}" if several else around for name, _, around in shown]
    if all(text == around for _, text, around in shown):
        return "\n".join(blocks)
    return f"\n{GAP}\n".join(dict.fromkeys(blocks))


def _whole(quotes: list[Quote]) -> list[Passage]:
    return [Passage(Evidence(name, n, text), 0, len(text)) for n, (name, text) in enumerate(quotes)]


def attach(value: object, shown: list[Shown]) -> list[Quote]:
    """For a model that cannot cite: the passages that hold its answer, or else all that it was shown."""
    picks = [(name, text) for name, text, _ in shown]
    return [picks[cite.version] for cite in citations.attach(value, _whole(picks))[0]]


def locate(quotations: list[str], shown: list[Shown]) -> tuple[list[Quote], list[str]]:
    """The quotations that are in the passages or their context, and those that are not."""
    quotable = [(name, text) for name, text, _ in shown] + [(name, around) for name, _, around in shown]
    found, false = citations.locate([(None, quotation) for quotation in quotations], _whole(quotable))
    return [(cite.source, quotable[cite.version][1][cite.start : cite.end]) for cite in found], false
