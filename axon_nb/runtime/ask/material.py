"""What a grid's question is shown: its row's documents or passages, and then those of the sources that it names."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from axon_nb.evidence import parts
from axon_nb.evidence.context import in_order
from axon_nb.evidence.parts import Part
from axon_nb.records import Evidence
from axon_nb.runtime.ask import prompts
from axon_nb.values import codec
from axon_nb.values.traced import Traced

SEVERAL_FILES = (
    "The files {names} belong together. Where they answer a question differently, give the answer that they say "
    "prevails, as an amendment does over what it amends. If nothing says which prevails, give no value, and quote both."
)


class Material(NamedTuple):
    own: Part
    named: Part  # shown in full with every part of its own
    whole: bool  # documents, and not passages
    one_by_one: bool  # the model cannot weigh one file against another

    @staticmethod
    def of(given: Sequence[Traced], row: Collection[str], *, one_by_one: bool) -> Material:
        leaves = [leaf for traced in given for leaf in codec.leaves(traced.value)]
        shown = list(dict.fromkeys(passage for traced in given for passage in codec.quoted(traced.value)))
        own = [passage for passage in shown if passage.evidence.name in row] or shown
        named = [passage for passage in shown if passage not in own]
        return Material(tuple(own), tuple(named), all(isinstance(leaf, Evidence) for leaf in leaves), one_by_one)

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(passage.evidence.name for passage in self.own))

    @property
    def instruction(self) -> str:
        if self.one_by_one or len(self.files) == 1:
            return ""
        return SEVERAL_FILES.format(names=", ".join(self.files))

    def divide(self, size: int) -> list[Part]:
        if not (self.one_by_one and self.files[1:]):
            return parts.divide(self.own, size) if self.whole else [self.own]
        files = [tuple(own) for _, own in groupby(in_order(self.own), lambda passage: passage.evidence)]
        return [part for file in files for part in parts.divide(file, size)] if self.whole else files

    def show(self, part: Part) -> list[str]:
        return prompts.part([*part, *self.named]) if self.whole else prompts.excerpt([*part, *self.named])
