"""What a dry run has in the place of a value that only a model or a tool could give."""

from __future__ import annotations

from typing import Any


class Placeholder(str):
    """Text such as `‹Price›`, whatever the value's type. `sample` fits that type, for whoever reads the run's value."""

    sample: Any = None

    @classmethod
    def of(cls, name: str, sample: Any = None) -> Placeholder:
        made = cls(f"‹{name}›")
        made.sample = sample
        return made

    def field(self, name: str) -> Placeholder:
        return Placeholder.of(f"{self.strip('‹›')}.{name}")


def is_unknown(value: Any) -> bool:
    """Whether a placeholder is anywhere in the value, also one that was interpolated into text."""
    if isinstance(value, list | tuple):
        return any(map(is_unknown, value))
    return isinstance(value, str) and "‹" in value


def sampled(value: Any) -> Any:
    if isinstance(value, list):
        return [sampled(item) for item in value]
    return value.sample if isinstance(value, Placeholder) and value.sample is not None else value
