"""From a file or a Python value to its text."""

import os
import stat
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path, PurePath

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.evidence.content import MOST_BYTES, MOST_CHARACTERS, Content, Unreadable, too_much_text
from axon_nb.records import digest, shorten

PICTURES = (".png", ".jpg", ".jpeg", ".tiff", ".tif")
# Suffixes, and the module and function in formats/ that read them.
_FORMATS = {
    (".txt", ".text", ".log", ".rst", ""): ("plain", "read_text"),
    (".md", ".markdown"): ("plain", "read_markdown"),
    (".pdf",): ("pdf", "read_pdf"),
    PICTURES: ("pictures", "read_picture"),
    (".docx",): ("word", "read_word"),
    (".odt",): ("opendocument", "read_text"),
    (".rtf",): ("rtf", "read_rtf"),
    (".pptx",): ("slides", "read_slides"),
    (".eml",): ("mail", "read_mail"),
    (".msg",): ("outlook", "read_outlook"),
    (".html", ".htm", ".xhtml"): ("web", "read_html"),
    (".csv", ".tsv"): ("delimited", "read_csv"),
    (".xlsx", ".xlsm"): ("excel", "read_excel"),
    (".xls",): ("excel", "read_old_excel"),
    (".ods",): ("opendocument", "read_spreadsheet"),
    (".xml", ".nxml"): ("xml", "read_xml"),
    (".json",): ("structured", "read_json"),
    (".jsonl", ".ndjson"): ("structured", "read_json_lines"),
}
_READERS = {suffix: reader for suffixes, reader in _FORMATS.items() for suffix in suffixes}
_BINARY = {"pdf", "pictures", "word", "excel", "slides", "opendocument"}
_SAVE_AS = {".doc": ".docx", ".xlsb": ".xlsx", ".ppt": ".pptx", ".odp": ".pptx"}
# Formats that can pass for text, and would then be quoted as their own markup.
_SIGNATURES = {b"%PDF-": ".pdf", b"{\\rtf": ".rtf"}


def read_file(path: str | os.PathLike[str], *, encoding: str | None = None) -> Content:
    """The text of a file, read as its suffix says. `encoding` is for text formats that are not in UTF-8."""
    with _opened(path, encoding) as (data, suffix):
        return read_whole(data, suffix, encoding)


def read_whole(data: bytes, suffix: str, encoding: str | None) -> Content:
    """Of a file's bytes, wherever the file is."""
    return replace(read_bytes(data, suffix, encoding), file=digest(data))


def read_cells(path: str | os.PathLike[str], *, encoding: str | None = None) -> list[list[list[str]]]:
    """The rows of each sheet of a workbook, or else of a CSV file, as the reader of its text sees them."""
    from axon_nb.evidence.formats import delimited, excel, opendocument, sheets

    books = {".xlsx": excel.load, ".xlsm": excel.load, ".xls": excel.load_old, ".ods": opendocument.load}
    with _opened(path, encoding) as (data, suffix), _parsing(data, suffix):
        if suffix.lower() in books:
            found = list(map(sheets.rows, books[suffix.lower()](data).sheets))
        else:
            found = [delimited.rows(data, encoding)]
    return [[[unicodedata.normalize("NFC", " ".join(cell.split())) for cell in row] for row in rows] for rows in found]


@contextmanager
def _opened(path: str | os.PathLike[str], encoding: str | None) -> Iterator[tuple[bytes, str]]:
    file = Path(os.path.expanduser(path))
    try:
        yield bytes_of(file, encoding), file.suffix
    except (Unreadable, AxonError) as error:
        raise AxonError(f"Cannot read {file}: {error}") from None


def is_text_format(path: Path) -> bool:
    """Whether an encoding bears on how it is read."""
    return _READERS.get(path.suffix.lower(), ("", ""))[0] not in _BINARY


def read_value(value: object) -> Content:
    """A string exactly as it is, or a DataFrame as one line for each row."""
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    try:
        if isinstance(value, str):
            return _checked(Content(value))
        if pandas and isinstance(value, pandas.DataFrame):
            from axon_nb.evidence.formats.structured import read_frame

            return _checked(read_frame(value))
    except Unreadable as error:
        raise AxonError(f"Cannot read the {'text' if isinstance(value, str) else 'DataFrame'}: {error}") from None
    hint = " Give a file as path=." if isinstance(value, os.PathLike) else ""
    raise AxonError(f"The text of a source is a string or a pandas DataFrame, not {type(value).__name__}.{hint}")


def unsupported(path: PurePath) -> str | None:
    """Why this kind of file cannot be read, if it cannot."""
    suffix = path.suffix.lower()
    if suffix in _READERS:
        return None
    if suffix in _SAVE_AS:
        return f"{suffix} files are not supported. Save it as {_SAVE_AS[suffix]}."
    return f"{suffix} files are not supported. These are: {', '.join(suffixes[0] for suffixes in _FORMATS)}."


def check_encoding(encoding: str | None) -> None:
    if encoding is not None:
        try:
            "a".encode(encoding)
        except (LookupError, TypeError, ValueError):
            raise AxonError(f'{encoding!r} is not an encoding. Examples are "utf-8", "cp1252" and "gb18030".') from None


def read_bytes(data: bytes, suffix: str, encoding: str | None = None) -> Content:
    module, function = _READERS[suffix.lower()]
    reader = getattr(import_module(f"axon_nb.evidence.formats.{module}"), function)
    with _parsing(data, suffix):
        content: Content = reader(data, encoding)
    return _checked(_normalised(content))


@contextmanager
def _parsing(data: bytes, suffix: str) -> Iterator[None]:
    for signature, real in _SIGNATURES.items():
        if data.startswith(signature) and real != suffix.lower():
            raise Unreadable(f"despite its name it is a {real} file. Rename it.")
    try:
        yield
    except Unreadable:
        raise
    except RecursionError:
        raise Unreadable("it is nested too deeply.") from None
    except Exception as error:  # a parser that meets a damaged file may raise anything
        raise Unreadable(f"it is damaged, or not a {suffix} file ({shorten(str(error), 120)}).") from error


def bytes_of(file: Path, encoding: str | None) -> bytes:
    check_encoding(encoding)
    try:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("it is a folder, not a file." if file.is_dir() else "it is not a regular file.")
        if reason := unsupported(file):
            raise Unreadable(reason)
        if status.st_size > MOST_BYTES:
            size = status.st_size / 1e6
            raise Unreadable(f"it is too large: {size:,.1f} MB, and the limit is {MOST_BYTES // 10**6} MB. Split it.")
        data = file.read_bytes()
    except FileNotFoundError:
        siblings = (path.name for path in file.parent.glob("*") if path != file)
        raise Unreadable(f"there is no such file.{did_you_mean(file.name, siblings)}") from None
    except (OSError, ValueError) as error:
        raise Unreadable(f"{str(getattr(error, 'strerror', None) or error).lower()}.") from None
    if not data:
        raise Unreadable("it is empty.")
    return data


def _normalised(content: Content) -> Content:
    """With each accented letter as one character, however the program that saved it chose to write them."""
    if content.boxes:  # already so, and the boxes hold offsets
        return content
    return replace(content, text=unicodedata.normalize("NFC", content.text))


def _checked(content: Content) -> Content:
    if len(content.text) > MOST_CHARACTERS:
        raise too_much_text()
    if not content.text.strip():
        raise Unreadable(" Also: ".join(["it is empty: there is no text in it.", *content.warnings]))
    try:
        content.text.encode()
    except UnicodeEncodeError as error:
        raise Unreadable(f"character {error.start:,} is half of a surrogate pair, which is not text.") from None
    return content
