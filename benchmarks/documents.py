"""Time loading a folder of documents and searching it for the first time, which indexes it.

    python benchmarks/documents.py kleister-nda/pdf [--times 10]

`--times` loads that many copies of each PDF. Each copy has a different note on its first page, so none is taken for
another. It uses only the public interface, so it also runs against an earlier release.
"""

import argparse
import ctypes
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pypdfium2 as pdfium

from axon_nb import Session


def copy_with_note(source: Path, target: Path, note: str) -> None:
    document = pdfium.PdfDocument(source)
    page = document[0]
    text = pdfium.raw.FPDFPageObj_NewTextObj(document, b"Helvetica", 9)
    letters = ctypes.create_string_buffer(f"{note}\0".encode("utf-16-le"))
    pdfium.raw.FPDFText_SetText(text, ctypes.cast(letters, pdfium.raw.FPDF_WIDESTRING))
    pdfium.raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, 20, page.get_height() - 12)
    pdfium.raw.FPDFPage_InsertObject(page, text)
    page.gen_content()
    document.save(target)
    document.close()


@contextmanager
def timed(name: str) -> Iterator[None]:
    began, before = time.perf_counter(), os.times()
    yield
    processor = sum(os.times()[:4]) - sum(before[:4])  # with that of the workers
    print(f"{name:10}{time.perf_counter() - began:7.1f} s, {processor:7.1f} s of processor time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--times", type=int, default=1)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(options.folder, Path(scratch, "documents")))
        for source in sorted(folder.glob("*.pdf")):
            for number in range(1, options.times):
                copy_with_note(source, source.with_stem(f"{source.stem}-{number}"), f"This is copy {number}.")
        session = Session(Path(scratch, "axon.duckdb"))
        session.evidence.find("load the model", over=session.evidence.add("warm-up", text="Ready."))
        with timed("both"):
            with timed("loading"):
                documents = session.evidence.load(folder)
            with timed("indexing"):
                session.evidence.find("Which state's law governs this agreement?", over=documents)
        with timed("refresh"):
            session.evidence.refresh()
        print(f"{len(documents)} documents, {sum(len(document.spans) for document in documents):,} passages")
        session.close()


if __name__ == "__main__":
    main()
