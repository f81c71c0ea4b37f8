"""From PDFium to a page's words, rules and form values. Callers hold the lock."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from ctypes import c_int, c_void_p
from itertools import groupby
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from axon_nb.evidence.formats.pdf.parts import Page, Rect, Word, turned

_TOKEN = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")  # those two are a hyphen at the end of a line
_THIN = 2.5
_MOST_SEGMENTS = 20_000  # more is a drawing, not a table
_ASKEW = -1


def _quick(function: Any, result: Any, *arguments: Any) -> Callable[..., Any]:
    """For the calls that are made for each word: on plain addresses, and without letting go of Python's lock."""
    return ctypes.PYFUNCTYPE(result, *arguments)(ctypes.cast(function, c_void_p).value or 0)


_object_of = _quick(raw.FPDFText_GetTextObject, c_void_p, c_void_p, c_int)
_box_of = _quick(raw.FPDFText_GetLooseCharBox, c_int, c_void_p, c_int, c_void_p)
_origin_of = _quick(raw.FPDFText_GetCharOrigin, c_int, c_void_p, c_int, c_void_p, c_void_p)
_matrix_of = _quick(raw.FPDFText_GetMatrix, c_int, c_void_p, c_int, c_void_p)
_size_of = _quick(raw.FPDFText_GetFontSize, ctypes.c_double, c_void_p, c_int)
_is_generated = _quick(raw.FPDFText_IsGenerated, c_int, c_void_p, c_int)
_font_of = _quick(raw.FPDFTextObj_GetFont, c_void_p, c_void_p)


# What the characters of one text object share: its turns anticlockwise (or _ASKEW), x, y, size and boldness.
_Style = tuple[int, float, float, float, bool]


def read_page(page: Any, number: int) -> Page:
    with closing(page.get_textpage()) as layer:
        found = list(_Layer(layer, number).words())
    weights: Counter[int] = Counter()
    for word, _ in found:
        weights[word.turns] += len(word.text)
    del weights[_ASKEW]
    rotation = page.get_rotation() // 90
    read = Page(number, page.get_bbox(), rotation, max(weights, key=weights.__getitem__, default=rotation))
    for askew, run in groupby(found, lambda pair: pair[0].turns == _ASKEW):
        if askew:  # a watermark or a stamp
            read.asides.append([_filling(word, box, read.turns) for word, box in run])
        else:
            read.words += [word for word, _ in run]
    _add_drawings(read, page, read.turns)
    _add_annotations(read, page, read.turns)
    return read


def _filling(word: Word, box: tuple[float, ...], turns: int) -> Word:
    rect = turned(box, turns)
    word.left, word.right, word.size = rect.left, rect.right, max(rect.bottom - rect.top, 1) / 1.1
    word.base, word.turns = rect.bottom - word.size / 4, turns
    return word


class _Layer:
    def __init__(self, layer: Any, page: int) -> None:
        self._page = page
        self._address = ctypes.cast(layer.raw, ctypes.c_void_p).value
        self._styles: dict[int, _Style] = {}
        self._faces: dict[tuple[Any, ...], tuple[int, float, bool]] = {}
        self._box, self._matrix = (ctypes.c_float * 4)(), (ctypes.c_float * 6)()
        self._x, self._y = (ctypes.c_double * 1)(), (ctypes.c_double * 1)()
        count = layer.count_chars()
        self._text: str = layer.get_text_range()
        if len(self._text) != count:  # PDFium left some out, and positions go by its own count
            codes = (raw.FPDFText_GetUnicode(layer, at) for at in range(count))
            self._text = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)

    def words(self) -> Iterator[tuple[Word, tuple[float, ...]]]:
        """Each with its box in the file's own terms."""
        text, address = self._text, self._address
        last_end, last_object = 0, None
        for token in _TOKEN.finditer(text):
            start, end = token.span()
            first = _object_of(address, start)
            starts = [(start, first)]
            if end - start > 1 and _object_of(address, end - 1) != first:
                for at in range(start + 1, end):
                    if (drawn := _object_of(address, at)) != starts[-1][1]:
                        starts.append((at, drawn))
            starts.append((end, None))
            for index in range(len(starts) - 1):
                (begin, drawn), stop = starts[index], starts[index + 1][0]
                if not drawn:
                    continue
                word, box = self._word(begin, stop, drawn)
                between = text[last_end:begin]
                if index:
                    word.joined = True
                elif between.strip("\r\n"):
                    word.joined = False
                    word.tied = drawn == last_object and len(between) == 1 and not _is_generated(address, last_end)
                last_end, last_object = stop, drawn
                yield word, box

    def _word(self, start: int, end: int, drawn: int) -> tuple[Word, tuple[float, ...]]:
        _box_of(self._address, start, self._box)
        left, top, right, bottom = self._box[:]
        style = self._styles.get(drawn)
        if style is None:
            style = self._styles[drawn] = self._style(start, drawn, top - bottom, right - left)
        turns, x, y, size, bold = style
        if end - start > 1:
            _box_of(self._address, end - 1, self._box)
            left2, top2, right2, bottom2 = self._box[:]
            if turns == 0 and top2 < bottom + size / 4:  # Chinese or Japanese, written downwards
                turns, x = 3, left
            if turns == 0 and left < left2:
                right = right2
            else:
                left, top, right, bottom = min(left, left2), max(top, top2), max(right, right2), min(bottom, bottom2)
        box = left, bottom, right, top
        if turns > 0:
            left, _, right, _ = turned(box, turns)
            y = -turned((x, y, x, y), turns).top
        return Word(self._text[start:end], left, right, -y, size, self._page, start, turns, bold), box

    def _style(self, at: int, drawn: int, height: float, width: float) -> _Style:
        _origin_of(self._address, at, self._x, self._y)
        _matrix_of(self._address, at, self._matrix)
        key: tuple[Any, ...] = (*self._matrix[:4], _size_of(self._address, at), _font_of(drawn))
        if key not in self._faces:
            self._faces[key] = _face(*key)
        turns, size, bold = self._faces[key]
        across = width if turns % 2 else height
        if not across / 3 < size < across * 12:  # a font that draws in units of its own
            size = across
        return turns, self._x[0], self._y[0], max(size, 1), bold


def _face(a: float, b: float, c: float, d: float, nominal: float, font: int | None) -> tuple[int, float, bool]:
    """The angle, size and boldness of text with this matrix and font."""
    quarters = math.atan2(b, a) / (math.pi / 2) + (2 if nominal < 0 else 0)
    turns = round(quarters) % 4 if abs(quarters - round(quarters)) < 0.06 else _ASKEW
    name = ctypes.create_string_buffer(200)
    raw.FPDFFont_GetBaseFontName(ctypes.cast(c_void_p(font), raw.FPDF_FONT), name, len(name))
    return turns, abs(nominal) * math.hypot(c, d), bool(re.search(rb"(?i)bold|black|heavy|demi|cmbx", name.value))


def _add_drawings(read: Page, page: Any, turns: int) -> None:
    segments = 0
    for kind, drawn, outer in _objects(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, pdfium.PdfMatrix()):
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            read.pictures.append(turned(_matrix(drawn).multiply(outer).on_rect(0, 0, 1, 1), turns))
            continue
        segments += raw.FPDFPath_CountSegments(drawn)
        if segments <= _MOST_SEGMENTS:
            read.rules += [turned(box, turns) for box in _rules(drawn, _matrix(drawn).multiply(outer))]


def _objects(
    parent: Any, count: Callable[[Any], int], get: Callable[[Any, int], Any], outer: Any
) -> Iterator[tuple[int, Any, Any]]:
    """Each path and picture, with the matrix of the groups that it is in."""
    for index in range(count(parent)):
        drawn = get(parent, index)
        kind = raw.FPDFPageObj_GetType(drawn)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            inner = _matrix(drawn).multiply(outer)
            yield from _objects(drawn, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, inner)
        elif kind in (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE):
            yield kind, drawn, outer


def _matrix(drawn: Any) -> Any:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(drawn, matrix)
    return pdfium.PdfMatrix.from_raw(matrix)


def _rules(path: Any, matrix: Any) -> Iterator[tuple[float, ...]]:
    """A path's straight strokes, and the shapes that it fills if they are as thin as strokes."""
    filled, stroked, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    shapes: list[list[tuple[float, float]]] = []
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        kind = raw.FPDFPathSegment_GetType(segment)
        if not shapes or kind == raw.FPDF_SEGMENT_MOVETO or stroked.value:  # each stroke is a shape of its own
            shapes.append(shapes[-1][-1:] if shapes and kind == raw.FPDF_SEGMENT_LINETO else [])
        shapes[-1].append(matrix.on_point(x.value, y.value))
    for shape in shapes:
        xs, ys = zip(*shape, strict=True)
        short, long = sorted((max(xs) - min(xs), max(ys) - min(ys)))
        if short <= _THIN < long and (filled.value or stroked.value):
            yield min(xs), min(ys), max(xs), max(ys)


def _add_annotations(read: Page, page: Any, turns: int) -> None:
    """What was typed into a form or onto the page, struck out, or noted beside it."""
    size = sorted(word.size for word in read.words)[len(read.words) // 2] if read.words else 10
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            if raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW):
                continue
            kind, box = raw.FPDFAnnot_GetSubtype(annotation), raw.FS_RECTF()
            raw.FPDFAnnot_GetRect(annotation, box)
            rect = turned((box.left, box.bottom, box.right, box.top), turns)
            base = min((rect.top + rect.bottom) / 2 + 0.3 * size, rect.top + 1.5 * size)
            word = Word("", rect.left, rect.right, base, size, read.number, 10**9 + index, turns, joined=False)
            if kind == raw.FPDF_ANNOT_WIDGET:
                word.text = _field(page.formenv, annotation)
            elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
                word.text = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                read.rules += _struck(annotation, rect, turns)
            if word.text and kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT):
                word.typed = True
                read.words.append(word)
            elif word.text:
                word.text = f"Comment: {word.text}"
                read.asides.append([word])
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _field(form: Any, widget: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else raw.FPDF_FORMFIELD_UNKNOWN
    state = _string(raw.FPDFAnnot_GetStringValue, widget, b"AS")
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON) or (state and kind <= 0):
        ticked = state != "Off" if state else raw.FPDFAnnot_IsChecked(form, widget)
        return "[x]" if ticked else "[ ]"
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):  # the value may be a code for the label
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if chosen := [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at)]:
            return "; ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, at) for at in chosen)
    if kind <= 0:  # a widget that the form does not list, as after joining two files
        return _string(raw.FPDFAnnot_GetStringValue, widget, b"V")
    return _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def _struck(annotation: Any, whole: Rect, turns: int) -> list[Rect]:
    lines, quad = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        lines.append(turned((min(xs), min(ys), max(xs), max(ys)), turns))
    return [Rect(left, (top + bottom) / 2, right, (top + bottom) / 2) for left, top, right, bottom in lines or [whole]]


def _string(get: Callable[..., int], *arguments: Any) -> str:
    length = get(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(length)
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), length)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())
