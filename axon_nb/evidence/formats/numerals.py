"""A list's numbers, in the ways that Word, PowerPoint and HTML write them."""

from collections.abc import Callable

_ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40}
_ROMAN |= {"X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}
_CARDINALS = (
    "One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve Thirteen Fourteen Fifteen Sixteen Seventeen "
    "Eighteen Nineteen Twenty"
)
_ORDINALS = (
    "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth Eleventh Twelfth Thirteenth Fourteenth Fifteenth "
    "Sixteenth Seventeenth Eighteenth Nineteenth Twentieth"
)


def roman(number: int) -> str:
    text = ""
    for letters, worth in _ROMAN.items():
        count, number = divmod(number, worth)
        text += letters * count
    return text


def _letters(number: int) -> str:
    """After Z come AA, BB and so on."""
    return chr(ord("A") + (number - 1) % 26) * ((number + 25) // 26)


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _chinese(number: int) -> str | None:
    digits = ["", *"一二三四五六七八九"]
    tens, units = divmod(number, 10)
    if tens > 9:
        return None
    return (digits[tens] if tens > 1 else "") + ("十" if tens else "") + digits[units]


def _among(names: list[str]) -> Callable[[int], str | None]:
    return lambda number: names[number - 1] if number <= len(names) else None


_STYLES: dict[str, Callable[[int], str | None]] = {
    "upperRoman": roman,
    "lowerRoman": lambda number: roman(number).lower(),
    "upperLetter": _letters,
    "lowerLetter": lambda number: _letters(number).lower(),
    "ordinal": _ordinal,
    "cardinalText": _among(_CARDINALS.split()),
    "ordinalText": _among(_ORDINALS.split()),
    "ideographTraditional": _among(list("甲乙丙丁戊己庚辛壬癸")),
    **dict.fromkeys(["decimalEnclosedCircle", "decimalEnclosedCircleChinese"], _among(list("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"))),
    **dict.fromkeys(
        ["chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCountingThousand"], _chinese
    ),
}


def numeral(number: int, style: str) -> str | None:
    """`style` is Word's name for it. None where it is not known how that style writes the number."""
    if style == "none":
        return ""
    if style == "decimalZero":
        return f"{number:02}"
    if style in ("decimal", "decimalFullWidth", "decimalHalfWidth"):
        return str(number)
    return _STYLES[style](number) if style in _STYLES and 0 < number < 4000 else None
