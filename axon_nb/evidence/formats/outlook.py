"""Outlook's .msg, read as the e-mail that it holds."""

import io
from dataclasses import replace
from email import policy
from email.utils import format_datetime
from typing import Any

from compressed_rtf import decompress
from olefile import OleFileIO
from oxmsg import Message
from oxmsg.attachment import Attachment
from oxmsg.storage import Storage, Stream

from axon_nb.evidence.content import Content, Unreadable
from axon_nb.evidence.formats import mail, package, tables
from axon_nb.evidence.formats.marks import left_out
from axon_nb.evidence.formats.rtf import read_rtf
from axon_nb.evidence.formats.web import html_text

# The numbers of properties, from Microsoft's MS-OXPROPS.
_RICH_TEXT, _RECIPIENT_TYPE, _DELIVERED, _SHORT_NAME = 0x1009, 0x0C15, 0x0E06, 0x3704
_ATTACHED_MESSAGE = "__substg1.0_3701000D"


def read_outlook(data: bytes, encoding: str | None) -> Content:
    if not data.startswith(package.OLE):
        raise Unreadable("it was not saved by Outlook. If it is an e-mail in plain text, rename it to .eml.")
    with OleFileIO(io.BytesIO(data)) as file:
        root = Storage.from_ole(file)
    reader = mail.Reader(encoding)
    text = tables.join(filter(None, _message(root, reader)))
    return Content(text, warnings=(*reader.warnings, *left_out(reader.dropped)))


def _message(storage: Any, reader: mail.Reader) -> list[str]:
    message = Message(storage)
    if message.message_class.upper().endswith(".SMIME"):
        raise Unreadable(mail.SEALED)
    date = message.sent_date or message.properties.date_prop_value(_DELIVERED)
    lines = mail.headers(
        {
            "From": policy.default.header_factory("From", message.sender or ""),
            "To": _recipients(message, 1),
            "Cc": _recipients(message, 2),
            "Date": message.message_headers.get("Date") or (format_datetime(date) if date else ""),
            "Subject": message.subject,
        }
    )
    lines.append(_body(message))
    for part in storage.iter_attachment_storages():
        attachment = Attachment(part)
        name = attachment.file_name or attachment.properties.str_prop_value(_SHORT_NAME) or "unnamed"
        inner = next((own for own in part.storages if own.name == _ATTACHED_MESSAGE), None)
        if inner and any(stream.name.startswith("__properties") for stream in inner.streams):
            lines += ["# Attached message", *_message(_as_file(inner), reader)]
        elif attachment.file_bytes is None:
            reader.warnings.append(f"left out the attachment {name}: it is a link or an embedded object.")
        else:
            lines += reader.attachment(name, attachment.mime_type or "", attachment.file_bytes, None)
    return [line.replace("\0", "") for line in lines]


def _body(message: Any) -> str:
    """The richest of its forms, which has its tables and what is struck out."""
    if html := message.html_body:
        return html_text(html.rstrip("\0"))
    if rich := message.properties.binary_prop_value(_RICH_TEXT):
        data = decompress(rich)
        if b"\\fromtext" not in data[:1000] or not message.body:
            return read_rtf(data, None).text
    return mail.plain((message.body or "").replace("\r\n", "\n"))


def _recipients(message: Any, kind: int) -> str:
    people = (one for one in message.recipients if (one.properties.int_prop_value(_RECIPIENT_TYPE) or 1) & 3 == kind)
    return ", ".join(_person(one.name.strip("\0"), one.email_address.strip("\0")) for one in people)


def _person(name: str, address: str) -> str:
    """An address within Exchange, such as "/O=ACME/OU=…", tells a reader nothing."""
    if "@" not in address or not name or address in name:
        return name or address
    return f"{name} <{address}>"


def _as_file(storage: Any) -> Any:
    """An attached message's properties have a header that is eight bytes shorter, which oxmsg does not expect."""
    header = storage.properties_stream_bytes
    longer = Stream("__properties_version1.0", header[:24] + bytes(8) + header[24:])
    return replace(storage, streams=(*storage.streams, longer))
