"""The text that the first release made of a file.

A store of format 1 kept no digest of a source's file. Reading the file this way, and comparing the texts, is how to
tell that it has not changed. Nothing read here is ever stored, so none of it is to be improved. The readers that are
shared with today's skip their later additions while `as_first_format` is set.
"""

import io
import re
from contextlib import closing
from typing import Any

from axon_nb.evidence.content import Content
from axon_nb.evidence.formats import tables

_UNMAPPED = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<!\[)([$€£¥])")


def read_pdf(data: bytes, encoding: str | None) -> Content:
    from axon_nb.evidence.formats.pdf import opened

    pages = []
    with opened(data) as document:
        for number in range(len(document)):
            if document.formenv:
                with closing(document[number]) as page:
                    page.flatten()
            with closing(document[number]) as page, closing(page.get_textpage()) as layer:
                text = layer.get_text_range()
            text = text.replace("\r\n", "\n").replace("\r", "").replace("\x02", "\ufffe").translate(_LIGATURES)
            text = _UNMAPPED.sub("\ufffd", re.sub(r"(?m)^[\ue000-\uf8ff](?= )", "•", text)).strip()
            pages.append("" if text.count("\ufffd") * 4 > len(text) else text)
    text = "\n\n".join(pages)
    words = set(re.findall(r"[^\W\d]+", text.lower()))

    def mend(broken: re.Match[str]) -> str:
        whole = broken[0].replace("\ufffe", "")
        return whole if whole.lower() in words else broken[0]

    return Content(re.sub("\\b\\w+\ufffe\\w+", mend, text).replace("\ufffe", "-"))


def read_word(data: bytes, encoding: str | None) -> Content:
    import mammoth

    from axon_nb.evidence.formats import package, web

    package.check(data, "Word")
    result = mammoth.convert_to_html(
        io.BytesIO(data),
        convert_image=lambda image: [],
        include_embedded_style_map=False,
        style_map="p[style-name='Title'] => h1:fresh",
    )
    return Content(web.html_text(re.sub(r"<(/?)ol\b", r"<\1ul", result.value)))


def read_excel(data: bytes, encoding: str | None) -> Content:
    from axon_nb.evidence.formats import excel

    sheets = [sheet for sheet in excel.workbook(data).worksheets if sheet.sheet_state == "visible"]
    texts = {}
    for sheet in sheets:
        cells = {at: _shown(cell) for at, cell in excel.filled_cells(sheet).items()}
        texts[sheet.title] = tables.render(excel.grid(excel.spread(cells, excel.merged_ranges(sheet)), set()))
    return Content(excel.joined(texts))


def read_old_excel(data: bytes, encoding: str | None) -> Content:
    from axon_nb.evidence.formats import excel

    if data.startswith(b"PK"):
        return read_excel(data, encoding)
    book, texts = excel.old_workbook(data), {}
    for sheet in book.sheets():
        if not sheet.visibility:
            cells = {at: tables.show(value) for at, value, _ in excel.old_values(book, sheet)}
            texts[sheet.name] = tables.render(excel.grid(cells, set()))
    return Content(excel.joined(texts))


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return tables.show(value)
    form = cell.number_format.split(";")[0]
    if "%" in re.sub(r'"[^"]*"|\\.', "", form):
        return f"{tables.show(value * 100.0)}%"
    if currency := _CURRENCY.search(form):
        return f"{tables.show(value)} {currency[1]}" if currency[1] else f"{currency[2]}{tables.show(value)}"
    if unit := re.search(r'[0#][ \\]*"([^"]+)"$', form):
        return f"{tables.show(value)} {unit[1].strip()}"
    return tables.show(value).zfill(0 if form.strip("0") else len(form))
