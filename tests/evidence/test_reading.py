import subprocess
import sys

import pytest

from axon_nb.errors import AxonError
from axon_nb.evidence import read_file, read_value

TEXT = "Núñez asks 840 € a tonne.\nIt’s final.\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        ("\ufeff" + TEXT).encode("utf-16-be"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("ñ", "n\u0303"),
        TEXT.replace("840", "\x1b[32m840\x1b[0m"),
    ],
)
def test_text_reads_the_same_however_it_was_saved(write, data):
    assert read_file(write("quote.txt", data)).text == TEXT


def test_another_encoding_is_never_guessed(write, refusal):
    assert 'encoding="cp1252"' in refusal("quote.txt", TEXT.encode("cp1252"))
    assert "utf-16-le" in refusal("quote.txt", TEXT.encode("utf-16-le"))
    assert "'klingon' is not an encoding" in refusal("quote.txt", TEXT, encoding="klingon")
    for encoding in ("cp1252", "utf-16-le", "utf-16", "gb18030"):
        assert read_file(write("quote.txt", TEXT.encode(encoding)), encoding=encoding).text == TEXT


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", b"", "empty"),
        ("a.md", "\ufeff \n", "empty"),
        ("a.html", "<script>let a = 1</script>", "empty"),
        ("a.json", "[]", "empty"),
        ("a.csv", ",,\n,,\n", "empty"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        ("a.txt", "%PDF-1.4\n1 0 obj", "it is a .pdf file"),
        ("a.pdf", "%PDF-1.4\nnothing", "damaged"),
        ("a.docx", "words", "damaged"),
        ("a.xlsx", "a,b", "damaged"),
        ("a.xls", "a,b", "damaged"),
        ("a.json", '{"a": 1,\n"b"}', "line 2"),
        ("a.json", "{}\n{}", ".jsonl"),
        ("a.json", '"\\ud83d"', "surrogate"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("a.jsonl", '{"a": 1}\n\n{a}', "line 3"),
        ("a.csv", 'a,b\n1,2\n"3,4\n', "row 3 is not valid CSV"),
        ("a.csv", "item,price\nzinc,90\nsteel,1,840\n", "row 3 has 3 cells"),
        ("a.gif", "x", "not supported"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(refusal, name, data, cause):
    assert cause in refusal(name, data)


def test_a_missing_file_and_a_folder_are_refused(write, tmp_path):
    write("quote.md", "text")
    with pytest.raises(AxonError, match=r"no such file\. Did you mean 'quote\.md'"):
        read_file(tmp_path / "qoute.md")
    with pytest.raises(AxonError, match="folder"):
        read_file(tmp_path)


def test_size_limits(tmp_path, refusal):
    with open(tmp_path / "big.txt", "wb") as file:
        file.truncate(51_000_000)
    with pytest.raises(AxonError, match="limit is 50 MB"):
        read_file(tmp_path / "big.txt")
    assert "10,000,000 characters" in refusal("long.txt", "a" * 10_000_001)


def test_a_string_is_kept_exactly():
    text = "\ufeff  n\u0303\r\n| a | b |\n|---|---|\n| 1 | 2 |\n"
    assert read_value(text).text == text


@pytest.mark.parametrize(("value", "cause"), [(" ", "empty"), (b"text", "not bytes"), (None, "not NoneType")])
def test_other_values_are_refused(value, cause):
    with pytest.raises(AxonError, match=cause):
        read_value(value)


def test_importing_loads_no_heavy_library():
    code = "import sys; from axon_nb.evidence import Finder; Finder(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "axon_nb.evidence" in loaded
    assert not {"numpy", "pandas", "onnxruntime", "tokenizers", "lxml", "openpyxl", "pypdfium2"} & set(loaded)
