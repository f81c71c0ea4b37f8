"""Excel counts a cell's length in UTF-16 units, and will not open a workbook with more than 32,767 in one."""

import openpyxl
import pytest

from tests.support import add


@pytest.mark.parametrize("text", ["🙂" * 20_000, "a" + "𠮷" * 20_000, "é" * 40_000], ids=["even", "odd", "plain"])
def test_a_long_value_is_cut_to_fit_a_cell_between_two_characters(m, fake, tmp_path, text):
    fake.replies["note"] = text
    grid = m.grid("notes", over=add(m, quote="The price is 840 euros."), ask={"note": "What does it say?"})
    grid.export(tmp_path / "notes.xlsx")
    book = openpyxl.load_workbook(tmp_path / "notes.xlsx")
    cells = [str(value) for sheet in book for row in sheet.values for value in row]
    assert 31_000 < max(len(cell.encode("utf-16-le")) // 2 for cell in cells) <= 32_767
    assert text.startswith(book["Table"]["B2"].value.removesuffix("…"))
