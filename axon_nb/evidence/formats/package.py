"""What Word, Excel and PowerPoint files have in common: they are zip archives."""

import io
import zipfile

from axon_nb.evidence.content import Unreadable

MOST_UNPACKED = 100_000_000
OLE = bytes.fromhex("d0cf11e0")  # the container of the older formats, and of any encrypted Office file


def check(data: bytes, program: str) -> None:
    """Refuse what is encrypted, damaged or too large, before anything is unpacked."""
    if data.startswith(OLE):
        refuse_encrypted(data)
        raise Unreadable(f"it is encrypted, or in an older {program} format than its suffix says. Save a new copy.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            # zipfile never unpacks more than the size that a member declares.
            size = sum(member.file_size for member in package.infolist())
    except zipfile.BadZipFile:
        raise Unreadable(f"it is damaged, or was not saved by {program} in this format.") from None
    if size > MOST_UNPACKED:
        raise Unreadable(f"it unpacks to {size / 1e6:,.1f} MB, and the limit is {MOST_UNPACKED // 10**6} MB. Split it.")


def refuse_encrypted(data: bytes) -> None:
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable("it is encrypted. Save a copy without the password.")
