"""Photographs and scans of documents. Each is read as the PDF that has it for a page."""

import io

from PIL import Image, ImageOps, ImageSequence

from axon_nb.evidence.content import Content, Unreadable
from axon_nb.evidence.formats import pdf
from axon_nb.evidence.formats.pdf import ocr

_MOST_PAGES = 500
_LONGEST_SIDE = 2400  # pixels; OCR uses fewer


def read_picture(data: bytes, encoding: str | None) -> Content:
    if not ocr.is_installed():
        raise Unreadable("it is a picture. For OCR, run `pip install 'axon-nb[ocr]'`, and load it again.")
    return pdf.read_pdf(as_pdf(data), encoding)


def as_pdf(data: bytes) -> bytes:
    file = io.BytesIO()
    with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "TIFF"]) as picture:
        # Only a TIFF's frames are pages. The others' are an animation, or a camera's previews.
        frames = ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]
        if picture.format == "TIFF" and getattr(picture, "n_frames", 1) > _MOST_PAGES:
            raise Unreadable(f"it has more than {_MOST_PAGES} pages. Split it.")
        for number, frame in enumerate(frames):
            _on_paper(frame).save(file, "pdf", append=number > 0, resolution=200, quality=95)
    return file.getvalue()


def _on_paper(frame: Image.Image) -> Image.Image:
    upright = ImageOps.exif_transpose(frame)
    if upright.mode.startswith("I;16"):  # converting would clip all but the darkest shades to white
        upright = upright.convert("I").point(lambda shade: shade / 256)
    across, down = frame.info.get("dpi", (1, 1))
    if across and down and across != down:  # a fax, whose dots are not square
        upright = upright.resize((upright.width, round(upright.height * across / down)))
    page = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA")).convert("RGB")
    page.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return page
