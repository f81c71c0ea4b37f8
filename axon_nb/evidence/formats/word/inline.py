"""What one paragraph holds: its runs of text, and the notes, comments and text boxes that hang from it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from axon_nb.evidence.formats.marks import PAGE, SYMBOL_FONTS, TICKED, UNTICKED, Run, symbol
from axon_nb.evidence.formats.numerals import roman
from axon_nb.evidence.formats.word.styles import Styles
from axon_nb.evidence.formats.word.xml import W, child, is_on, tag_of, value

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSEEN = {"pPr", "rPr", "sdtPr", "sdtEndPr", "del", "moveFrom", "rt", "Fallback"}
_GRAPHICS = {
    "chart": "chart",
    "relIds": "diagram",
    "OLEObject": "embedded object",
    "blip": "picture",
    "imagedata": "picture",
}
_PAGE_FIELDS = ("PAGE", "NUMPAGES", "SECTIONPAGES")


@dataclass
class _Field:
    instruction: str = ""
    showing: bool = False  # past its instruction, and in its result


@dataclass
class Inline:
    """Reads the paragraphs of one part in order, since a field may span several."""

    styles: Styles
    dropped: Counter[str]
    notes: dict[str, list[str]]  # footnote or endnote -> the ids met so far
    running: bool = False  # in a header or a footer
    runs: list[Run] = field(default_factory=list)
    attached: list[tuple[str, Any]] = field(default_factory=list)  # a kind, with an id or an element
    _fields: list[_Field] = field(default_factory=list)

    def read(self, element: Any, style: str | None) -> None:
        for part in element:
            tag = tag_of(part)
            if part.tag == W + "r":
                self._run(part, style)
            elif tag in ("oMath", "oMathPara"):
                self.dropped["equation"] += 1
                self.runs.append(Run("[equation]"))
            elif tag == "sdt" and (box := part.find(f"{W}sdtPr/{{*}}checkbox")) is not None:
                self.runs.append(Run(_box(_checked(box.find("{*}checked")))))
            elif tag == "fldSimple" and self._is_page(part.get(W + "instr", "")):
                self.runs.append(Run(PAGE))
            elif tag not in _UNSEEN:
                self.read(part, style)

    def _is_page(self, instruction: str) -> bool:
        return self.running and _field_name(instruction) in _PAGE_FIELDS

    def _run(self, run: Any, style: str | None) -> None:
        form = self.styles.format(run, style)
        struck = is_on(form.get("strike")) or is_on(form.get("dstrike"))
        raised = form.get("vertAlign") == "superscript"
        for part in run:
            tag = tag_of(part)
            if tag in ("fldChar", "instrText"):
                self._field(part, hidden=is_on(form.get("vanish")))
            elif tag == "commentReference":
                self.attached.append(("comment", part.get(W + "id")))
            elif any(not each.showing or self._is_page(each.instruction) for each in self._fields):
                continue
            elif is_on(form.get("vanish")):
                if tag == "t" and (part.text or "").strip():
                    self.dropped["hidden phrase"] += 1
            elif tag in ("footnoteReference", "endnoteReference"):
                self._note(tag.removesuffix("Reference"), part)
            elif tag == "t":
                self.runs.append(Run(self._in_font(part.text or "", form.get("rFonts", "")), struck, raised))
            elif tag == "sym":
                text = self._in_font(chr(int(part.get(W + "char", "20"), 16)), part.get(W + "font", ""))
                self.runs.append(Run(text, struck, raised))
            elif tag in _CHARACTERS:
                self.runs.append(Run(_CHARACTERS[tag], struck))
            elif tag == "ruby":
                self.read(part, style)
            elif tag not in _UNSEEN:
                self._drawing(part)

    def _in_font(self, text: str, font: str) -> str:
        if font not in SYMBOL_FONTS:
            return text
        shown = [symbol(font, char) if char < "\u0100" or char >= "\uf000" else char for char in text]
        self.dropped["unknown symbol"] += shown.count(None)
        return "".join("\ufffd" if char is None else char for char in shown)

    def _note(self, kind: str, reference: Any) -> None:
        self.attached.append((kind, reference.get(W + "id")))
        if not is_on(reference.get(W + "customMarkFollows")):
            self.notes[kind].append(reference.get(W + "id"))
            mark = note_mark(kind, len(self.notes[kind]))
            self.runs.append(Run(f"^{mark}"))

    def _field(self, part: Any, *, hidden: bool) -> None:
        kind = part.get(W + "fldCharType")
        if kind == "begin":
            self._fields.append(_Field())
            if not hidden and (chosen := _form_value(child(part, "ffData"))):
                self.runs.append(Run(chosen))
        elif not self._fields:
            return
        elif kind == "separate":
            self._fields[-1].showing = True
        elif kind == "end":
            ended = self._fields.pop()
            if self._is_page(ended.instruction):
                self.runs.append(Run(PAGE))
            elif _field_name(ended.instruction).startswith(("LISTNUM", "AUTONUM")) and not ended.showing:
                self.dropped["numbering field"] += 1
        else:
            self._fields[-1].instruction += part.text or ""

    def _drawing(self, element: Any) -> None:
        tag = tag_of(element)
        if tag == "txbxContent":
            self.attached.append(("box", element))
        elif tag == "textpath" and element.get("string"):  # a watermark
            self.attached.append(("text", element.get("string")))
        elif tag == "object":
            self.dropped["embedded object"] += 1
        elif tag in _GRAPHICS:
            if not self.running:  # a letterhead's logo
                self.dropped[_GRAPHICS[tag]] += 1
        elif tag != "Fallback":  # which repeats the drawing for older programs
            for part in element:
                self._drawing(part)


def note_mark(kind: str, number: int) -> str:
    return str(number) if kind == "footnote" else roman(number).lower()


def _field_name(instruction: str) -> str:
    return instruction.strip().partition(" ")[0].upper()


def _checked(state: Any) -> bool:
    return state is not None and is_on(next(iter(state.attrib.values()), "true"))


def _box(ticked: bool) -> str:
    return TICKED if ticked else UNTICKED


def _form_value(form: Any) -> str:
    """Of the older kind of checkbox and drop-down list, which have no text of their own."""
    if (box := child(form, "checkBox")) is not None:
        return _box(is_on(value(box, "checked") or value(box, "default")))
    if (choices := child(form, "ddList")) is not None:
        entries = [entry.get(W + "val", "") for entry in choices.iter(W + "listEntry")]
        at = int(value(choices, "result") or value(choices, "default") or 0)
        return entries[at] if at < len(entries) else ""
    return ""
