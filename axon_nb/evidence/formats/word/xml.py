"""The XML parts of a Word file, or of another Office file."""

import io
import posixpath
import zipfile
from typing import Any

from lxml import etree

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"

# "Strict Open XML" differs only in these names.
_STRICT = {b"wordprocessingml/main": W, b"officeDocument/relationships": R}


class Parts:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        main = next(path for kind, path in self._related("").values() if kind == "officeDocument")
        self.document = self._parse(main)
        self._links = self._related(main)

    def of_kind(self, kind: str) -> Any:
        """An empty element where the file has no such part."""
        path = next((path for own, path in self._links.values() if own == kind), None)
        return self._parse(path) if path else etree.Element("absent")

    def by_id(self, id: str) -> Any:
        return self._parse(self._links[id][1])

    def linked(self, id: str, kind: str) -> list[Any]:
        """The parts of this kind that belong to the part with that id."""
        return [self._parse(path) for own, path in self._related(self._links[id][1]).values() if own == kind]

    def _related(self, part: str) -> dict[str, tuple[str, str]]:
        folder, name = posixpath.split(part)
        path = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            link.get("Id"): (
                link.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/"),
            )
            for link in (self._parse(path) if path in self._archive.namelist() else ())
        }

    def _parse(self, path: str) -> Any:
        data = self._archive.read(path)
        for strict, usual in _STRICT.items():
            data = data.replace(b'"http://purl.oclc.org/ooxml/%s"' % strict, b'"%s"' % usual[1:-1].encode())
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True)
        return etree.fromstring(data, parser)


def tag_of(element: Any) -> str:
    """Without its namespace."""
    return str(element.tag).rpartition("}")[2]


def child(element: Any, *path: str) -> Any:
    for name in path:
        element = None if element is None else element.find(W + name)
    return element


def value(element: Any, *path: str) -> str | None:
    found = child(element, *path)
    return None if found is None else str(found.get(W + "val", "true"))


def is_on(setting: str | None) -> bool:
    return setting in ("1", "true", "on")
