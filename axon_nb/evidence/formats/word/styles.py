"""A paragraph's or a run's formatting, through the styles that it is based on."""

import re
from typing import Any

from axon_nb.evidence.formats.word.xml import W, child, tag_of, value

Format = dict[str, str]


class Styles:
    def __init__(self, part: Any) -> None:
        self._styles = {style.get(W + "styleId"): style for style in part.iter(W + "style")}
        self._formats: dict[str | None, Format] = {}

    def chain(self, id: str | None) -> list[Any]:
        """A style, then those that it is based on."""
        chain: list[Any] = []
        while id in self._styles and self._styles[id] not in chain:
            chain.append(self._styles[id])
            id = value(chain[-1], "basedOn")
        return chain

    def setting(self, paragraph: Any, *path: str) -> str | None:
        holders = [paragraph, *self.chain(value(paragraph, "pPr", "pStyle"))]
        return next((found for holder in holders if (found := value(holder, "pPr", *path)) is not None), None)

    def heading(self, paragraph: Any) -> int:
        """Its level, or 0."""
        for style in self.chain(value(paragraph, "pPr", "pStyle"))[:1]:
            if found := re.fullmatch(r"(?i)title|heading ([1-6])", value(style, "name") or ""):
                return int(found[1] or 1)
        return 0

    def format(self, run: Any, paragraph_style: str | None) -> Format:
        own = _settings(child(run, "rPr"))
        return self._of_style(paragraph_style) | self._of_style(own.get("rStyle")) | own

    def _of_style(self, id: str | None) -> Format:
        if id not in self._formats:
            settings = [_settings(child(style, "rPr")) for style in reversed(self.chain(id))]
            self._formats[id] = {key: setting for own in settings for key, setting in own.items()}
        return self._formats[id]


def _settings(properties: Any) -> Format:
    if properties is None:
        return {}
    return {tag_of(setting): setting.get(W + "val") or setting.get(W + "ascii") or "true" for setting in properties}
