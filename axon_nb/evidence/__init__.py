"""Reading sources, splitting them into passages, and finding the passages that answer a query."""

from axon_nb.evidence.content import Content
from axon_nb.evidence.finder import Finder
from axon_nb.evidence.passages import split
from axon_nb.evidence.paths import find_files
from axon_nb.evidence.reading import read_file, read_value

__all__ = ["Content", "Finder", "find_files", "read_file", "read_value", "split"]
