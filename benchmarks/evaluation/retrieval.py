"""axon-nb's retrieval and text checks on plain strings, lent to the control so that both sides have the same."""

from pathlib import Path

from axon_nb import Evidence, Passage
from axon_nb.evidence import Finder, split
from axon_nb.values import citations, numbers
from benchmarks.evaluation.task import K

Quote = tuple[str, str]  # a source's name, and words from it

unsupported_numbers = numbers.unsupported


class Retriever:
    def __init__(self, folder: Path) -> None:
        self._finder = Finder(None, folder / "vectors")
        self._split: dict[Quote, list[Passage]] = {}

    def passages(self, query: str, texts: dict[str, str]) -> list[Passage]:
        for name, text in texts.items() - self._split.keys():
            self._split[name, text] = Evidence(name, 1, text, split(text)).passages
        return self._finder.find(query, [passage for source in texts.items() for passage in self._split[source]], K)

    def __call__(self, query: str, texts: dict[str, str]) -> list[Quote]:
        return [(passage.evidence.name, passage.text) for passage in self.passages(query, texts)]


def written(shown: list[Quote]) -> str:
    """The passages as a prompt holds them: with their sources' names, if those are several."""
    several = len({name for name, _ in shown}) > 1
    return "\n".join(f"{name}: {text}" if several else text for name, text in shown)


def _whole(quotes: list[Quote]) -> list[Passage]:
    return [Passage(Evidence(name, n, text), 0, len(text)) for n, (name, text) in enumerate(quotes)]


def attach(value: object, shown: list[Quote]) -> list[Quote]:
    """For a model that cannot cite: the passages that hold its answer, or else all that it was shown."""
    return [shown[cite.version] for cite in citations.attach(value, _whole(shown))[0]]


def locate(quotations: list[str], shown: list[Quote]) -> tuple[list[Quote], list[str]]:
    """The quotations that are in what was shown, and those that are not."""
    found, false = citations.locate([(None, quotation) for quotation in quotations], _whole(shown))
    return [(cite.source, shown[cite.version][1][cite.start : cite.end]) for cite in found], false
