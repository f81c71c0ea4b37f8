import struct

import pytest
from compressed_rtf import compress

from axon_nb.evidence import read_file

NONE, END = 0xFFFFFFFF, 0xFFFFFFFE
CLASS, SUBJECT, SENDER, ADDRESS, BODY, RICH_TEXT, HTML = 0x1A, 0x37, 0xC1A, 0xC1F, 0x1000, 0x1009, 0x1013
NAME, KIND, FILE_NAME, DATA = 0x3001, 0xC15, 0x3707, 0x3701


def compound_file(root):
    """Microsoft's container, for nested dicts of short streams. The sectors hold its two tables, then the rest."""
    entries, small, links = [], bytearray(), []

    def add(name, content, sibling):
        at, child, start, size = len(entries), NONE, len(links), 0
        entries.append(None)
        if isinstance(content, dict):
            for own in content.items():
                child = add(*own, child)
        else:
            size, count = len(content), -(-len(content) // 64)
            small.extend(content.ljust(64 * count, b"\0"))
            links.extend([*range(start + 1, start + count), END])
        kind = 5 if not at else 1 if isinstance(content, dict) else 2
        entries[at] = [name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, NONE, sibling, child, start, size]
        return at

    add("Root Entry", root, NONE)
    first = 2 + -(-len(entries) // 4)
    last = first + -(-len(small) // 512)
    entries[0][-2:] = first, len(small)
    directory = b"".join(struct.pack("<64sHBB3I36xIQ", *entry) for entry in entries)
    sectors = [0xFFFFFFFD, END, *range(3, first), END, *range(first + 1, last), END]
    header = struct.pack(
        "<8s16x5H10x8I", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, 1, 2, 0, 4096, 1, 1, END, 0
    )
    tables = (struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") for table in (sectors, links))
    rest = directory.ljust(512 * (first - 2), b"\0") + small.ljust(512 * (last - first), b"\0")
    return (header + bytes(4)).ljust(512, b"\xff") + b"".join(tables) + rest


def storage(values, header=8):
    streams, table = {}, bytes(header)
    for id, value in values.items():
        kind = {int: 3, str: 0x1F, bytes: 0x102, dict: 0xD}[type(value)]
        data = value.encode("utf-16-le") if isinstance(value, str) else value
        table += struct.pack("<HHIQ", kind, id, 0, value if kind == 3 else len(data))
        if kind != 3:
            streams[f"__substg1.0_{id:04X}{kind:04X}"] = data
    return streams | {"__properties_version1.0": table}


def test_a_message_is_read_with_what_is_attached(write):
    message = storage(
        {SUBJECT: "价格", SENDER: "Núñez", ADDRESS: "n@example.org", BODY: "Yes.\r\n\r\n> Is it 840?"}, 32
    )
    message["__recip_version1.0_#00000000"] = storage({NAME: "Ann", KIND: 2})
    attached = [
        {FILE_NAME: "prices.csv", DATA: b"item,price\ntin,910"},
        {DATA: storage({SUBJECT: "Earlier", BODY: "Old words."}, 24)},
        {FILE_NAME: "plan.docx"},
    ]
    message |= {f"__attach_version1.0_#0000000{at}": storage(own) for at, own in enumerate(attached)}
    content = read_file(write("a.msg", compound_file(message)))
    assert content.text.split("\n\n") == [
        *["From: Núñez <n@example.org>", "Cc: Ann", "Subject: 价格", "Yes.", "> Is it 840?"],
        *["# Attachment: prices.csv", "item: tin | price: 910", "# Attached message", "Subject: Earlier", "Old words."],
    ]
    assert content.warnings == ("left out the attachment plan.docx: it is a link or an embedded object.",)


@pytest.mark.parametrize(
    "rich",
    [
        {HTML: b"<p><s>900</s> 840"},
        {RICH_TEXT: compress(rb"{\rtf1\ansi{\strike 900} 840}")},
        {RICH_TEXT: compress(rb"{\rtf1\fromhtml1{\*\htmltag <s>}\htmlrtf No\htmlrtf0 900{\*\htmltag </s>} 840}")},
    ],
)
def test_the_richest_form_of_the_body_is_read(write, rich):
    assert read_file(write("a.msg", compound_file(storage({BODY: "900 840"} | rich, 32)))).text == "~~900~~ 840"


def test_what_cannot_be_read_says_why(refusal):
    assert "encrypted" in refusal("a.msg", compound_file(storage({CLASS: "IPM.Note.SMIME"}, 32)))
    assert "rename it to .eml" in refusal("a.msg", "Subject: a")
    assert "damaged" in refusal("a.msg", compound_file({"WordDocument": b"a"}))
