"""The XML parts of an OpenDocument file, and its styles. Names are used without their namespaces."""

import io
import zipfile
from typing import Any

from lxml import etree

from axon_nb.evidence.content import Unreadable
from axon_nb.evidence.formats import package
from axon_nb.evidence.formats.word.xml import tag_of

Form = dict[str, str]


class Document:
    def __init__(self, data: bytes, kind: str) -> None:
        package.check(data, "LibreOffice")
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = {name: archive.read(name) for name in archive.namelist() if name.endswith(".xml")}
        if b"encryption-data" in parts.get("META-INF/manifest.xml", b""):
            raise Unreadable("it is encrypted. Save a copy without the password.")
        self.content, self.styles = _parse(parts["content.xml"]), _parse(parts.get("styles.xml", b"<none/>"))
        self.formulas = {name.partition("/")[0] for name, part in parts.items() if b"<math " in part[:200]}
        self.body = self.content.find(f"body/{kind}")
        if self.body is None:
            raise Unreadable(f"despite its name it is not an OpenDocument {kind}.")
        self._named = {
            (style.get("family", "list" if style.tag == "list-style" else "other"), style.get("name")): style
            for root in (self.styles, self.content)
            for style in root.xpath("styles/* | automatic-styles/*")
        }
        self._forms: dict[tuple[str, str | None], Form] = {}

    def style(self, family: str, name: str | None) -> Any:
        return self._named.get((family, name))

    def form(self, family: str, name: str | None) -> Form:
        """The settings of a style and of its text, with those that it inherits."""
        if (family, name) not in self._forms:
            form = self._forms[family, name] = {}
            if name and (style := self.style(family, name)) is not None:
                form |= self.form(family, style.get("parent-style-name"))
                for part in style.xpath(". | text-properties | table-properties"):
                    form.update(part.attrib)
        return self._forms[family, name]


def _parse(data: bytes) -> Any:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(data, parser)
    for element in root.iter(etree.Element):
        settings = {name.rpartition("}")[2]: value for name, value in reversed(element.items())}
        element.attrib.clear()
        element.attrib.update(settings)
        element.tag = tag_of(element)
    return root
