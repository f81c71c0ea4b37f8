import pytest

from axon_nb.evidence import read_file

HEAD = (
    r"{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset134{\*\panose 02}SimSun;}"
    r"{\f2\fcharset2 Symbol;}{\f3\fcharset204 Arial Cyr;}}{\colortbl;\red0;}{\stylesheet{\s1\b heading 1;}}"
    r"{\info{\author Ann}}"
)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"N\'fa\u241?ez {\f1\'bc\'db} {\f3\'c4\'e0} {\f2\'a3} \uc0\u-10179\u-8704 \{a\}", ["Núñez 价 Да ≤ 😀{a}"]),
        (r"\s1 Price\par\pard {\strike 900} 840\super 1\nosupersub  net{\v No}.", ["# Price", "~~900~~ 840^1 net."]),
        (r"In {\deleted sixty\par}{\revised thirty} days.", ["In thirty days."]),
        (
            r"840{\super\chftn{\footnote\pard{\super\chftn} Net.}} now{\*\atnauthor Ann}{\*\annotation High.}.\par End",
            ["840^1 now.", "^1 Net.", "Comment by Ann: High.", "End"],
        ),
        (r"{\listtext\pard\plain 2.1\tab}Pay\par{\pntext\f2\'b7\tab}Ship\par", ["2.1 Pay", "- Ship"]),
        (
            r"{\footer Draft\tab Page {\field{\*\fldinst PAGE}{\fldrslt 1}}}{\headerf Unused}"
            r'See {\field{\*\fldinst HYPERLINK "a"}{\fldrslt this}}.',
            ["See this.", "Draft"],
        ),
        (r"{\field{\*\fldinst{FORMCHECKBOX}{\*\formfield{\fftype1\ffres1\ffdefres0}}}{\fldrslt}} Tin", ["[x] Tin"]),
        (r"A{\shp{\*\shpinst{\sp{\sn x}}{\shptxt Boxed.\par}}{\shprslt Boxed.}}{\pict\bin2 }{}.", ["A.", "Boxed."]),
        (
            r"\trowd\trhdr\cellx900\cellx1800\cellx2700\intbl item\cell low\cell high\cell\row"
            r"\trowd\clvmgf\cellx900\cellx1810\cellx2700 tin\cell\cell 2\cell\row"
            r"\trowd\clvmrg\cellx900\cellx2700\cell Not sold\cell\row\pard After.",
            ["item: tin | high: 2", "item: tin | low / high: Not sold", "After."],
        ),
    ],
)
def test_rich_text_reads_as_it_is_shown(write, body, expected):
    assert read_file(write("a.rtf", HEAD + body + "}")).text.split("\n\n") == expected


def test_what_is_missing_is_named(write, refusal):
    dropped, cut = read_file(write("a.rtf", HEAD + r"Yes{\v No}{\*\shppict{\pict 00}}{\nonshppict{\pict 00}}")).warnings
    assert dropped == "left out 1 hidden phrase, 1 picture."
    assert "cut short" in cut
    assert "not Rich Text" in refusal("a.rtf", "words")
    assert "it is a .rtf file" in refusal("a.txt", HEAD + "a}")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_letters_that_are_not_escaped_are_read_as_they_were_written(tmp_path, encoding):
    (tmp_path / "a.rtf").write_bytes((HEAD + r"Müller owes 840 € to N\'fa\u241 ñez{\v é}.}").encode(encoding))
    assert read_file(tmp_path / "a.rtf").text == "Müller owes 840 € to Núñez."
