"""E-mail. The message and its attachments are one source."""

import mimetypes
import re
from collections import Counter
from collections.abc import Iterator
from email import message_from_bytes, policy
from itertools import groupby
from pathlib import Path
from typing import Any

import webencodings

from axon_nb.evidence.content import Content, Unreadable
from axon_nb.evidence.formats import tables
from axon_nb.evidence.formats.marks import labelled, left_out
from axon_nb.evidence.formats.plain import decode
from axon_nb.evidence.formats.web import html_text
from axon_nb.evidence.reading import PICTURES, read_bytes, unsupported
from axon_nb.evidence.sentences import paragraphs

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
SEALED = "it is encrypted, or sealed by a signature. Save a copy as plain e-mail."
_QUOTED = re.compile(r"(?:> ?)*")


def read_mail(data: bytes, encoding: str | None) -> Content:
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if not any(message[name] for name in _HEADERS):
        raise Unreadable("it is not an e-mail: it has no sender, recipient, date or subject.")
    reader = Reader(encoding)
    text = tables.join(filter(None, reader.message(message)))
    return Content(text, warnings=(*reader.warnings, *left_out(reader.dropped)))


class Reader:
    def __init__(self, encoding: str | None) -> None:
        self._encoding = encoding
        self.warnings: list[str] = []
        self.dropped: Counter[str] = Counter()

    def message(self, message: Any) -> Iterator[str]:
        yield from headers(message)
        yield from self._part(message)

    def _part(self, part: Any) -> Iterator[str]:
        kind, name = part.get_content_type(), part.get_filename()
        if kind in ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"):
            raise Unreadable(SEALED)
        if part.defects and part.get_content_maintype() == "multipart":
            self.warnings.append("it is cut short or damaged, so parts may be missing.")
        if kind == "message/rfc822":
            yield "# Attached message"
            yield from self.message(part.get_content())
        elif kind == "multipart/alternative" and part.is_multipart():
            # The same message in several forms. HTML has its tables, and what is struck out.
            forms = [form for form in part.iter_parts() if form.is_multipart() or _is_body(form)]
            yield from self._part(forms[-1]) if forms else ()
            yield from (line for other in part.iter_parts() if other.get_filename() for line in self._part(other))
        elif part.is_multipart():
            yield from (line for inner in part.get_payload() for line in self._part(inner))
        elif _is_body(part):
            text = decode(part.get_payload(decode=True), self._charset(part))
            flowed = str(part.get_param("format", "")).lower() == "flowed"
            joint = "" if str(part.get_param("delsp", "")).lower() == "yes" else " "
            yield html_text(text) if kind == "text/html" else plain(text, joint if flowed else None)
        elif not kind.endswith("-signature"):
            yield from self.attachment(name or "unnamed", kind, part.get_payload(decode=True), self._charset(part))

    def _charset(self, part: Any) -> str | None:
        declared = part.get_content_charset()
        known = webencodings.lookup(declared) if declared and declared != "us-ascii" else None
        return str(known.codec_info.name) if known else self._encoding

    def attachment(self, path: str, kind: str, data: bytes, charset: str | None) -> Iterator[str]:
        name = Path(path).name
        suffix = Path(name).suffix or mimetypes.guess_extension(kind) or ".bin"
        if kind.startswith("image/") or suffix.lower() in PICTURES:  # mostly logos
            self.dropped["picture"] += 1
            return
        try:
            if reason := unsupported(Path(f"a{suffix}")):
                raise Unreadable(reason)
            content = read_bytes(data, suffix, charset or self._encoding)
        except Unreadable as error:
            self.warnings.append(f"left out the attachment {name}: {error}")
            return
        self.warnings += [f"in the attachment {name}: {warning}" for warning in content.warnings]
        yield f"# Attachment: {' '.join(name.split())}"
        yield content.text.strip()


def _is_body(part: Any) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and not part.get_filename()


def headers(message: Any) -> list[str]:
    return [f"{name}: {' '.join(str(message[name]).split())}" for name in _HEADERS if message[name]]


def plain(text: str, joint: str | None = None) -> str:
    """Each sentence quoted from an earlier message keeps its ">", and has none in its middle."""
    blocks = []
    for depth, lines in groupby(text.split("\n"), lambda line: _QUOTED.findall(line)[0].count(">")):
        block = "\n".join(_QUOTED.sub("", line, count=1) for line in lines)
        if joint is not None:  # RFC 3676: a space at the end of a line means that it goes on
            block = re.sub(r"(?<!--) \n(?=.)", joint, block)
        if depth:
            parts = (block[start:end] for start, end, _ in paragraphs(block))
            block = "\n\n".join(line for own in parts for line in labelled(">" * depth + " ", own))
        blocks.append(block.strip())
    return "\n\n".join(filter(None, blocks))
