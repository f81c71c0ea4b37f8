"""The static picture, for a reopened notebook, nbconvert and GitHub."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Sequence
from html import escape
from itertools import accumulate
from unicodedata import east_asian_width

from axon_nb.display import plural
from axon_nb.widgets import scene as scenes
from axon_nb.widgets.layout import image
from axon_nb.widgets.outline import Outline
from axon_nb.widgets.preview import Preview as Previewer
from axon_nb.widgets.protocol import Card, Counts, Place, Preview, Row, Scene, View

WIDEST = 960  # pixels on the page; a wider graph is scaled down
TALLEST = 1800
READABLE = 0.75  # a graph that fits only below this scale is folded, and then cut
HEAD = 34
_WORDS = {"set": "by a person", "confirmed": "confirmed", "rejected": "rejected"}

_STYLE = """text{font:12px system-ui,-apple-system,'Segoe UI',Helvetica,Arial,sans-serif;fill:#1c2330}
.b{font-weight:600}.m{fill:#5b6577}.s{font-size:10px;font-weight:600}
rect{fill:#fff;stroke:#c5ccd8}.box{fill:#5b657708;stroke:#d9dee7}.source{fill:#eaf1ff;stroke:#9db9f2}
.off{fill:#fff;stroke-dasharray:4 3}.flag{fill:#fff4dc;stroke:#c77700}.error{fill:#fdecec;stroke:#cf3030}
.tag{fill:#ffdf9e;stroke:#c77700}path{fill:none;stroke:#98a2b3;stroke-width:1.2;marker-end:url(#a)}
.assumed{stroke-dasharray:6 4}.control,.range,.order,.verdict{stroke-dasharray:2 3}""".replace("\n", "")
_DARK = """text{fill:#e6eaf2}.m{fill:#a0abbe}rect{fill:#1b1f27;stroke:#465063}.box{fill:#aab4c60d;stroke:#2e3542}
.source{fill:#1e2b48;stroke:#4d6fb8}.off{fill:#1b1f27}.flag,.tag{fill:#523a12;stroke:#f0a838}
.error{fill:#3d1f23;stroke:#ff9191}""".replace("\n", "")
# To an SVG in an image, the preferred scheme is that of the element around it.
_THEME = (
    "<style>.axon-picture>img{color-scheme:light}"
    ":is([data-jp-theme-light=false],.vscode-dark,html[theme=dark]) .axon-picture>img{color-scheme:dark}</style>"
)

# The picture follows the widget's output. While the widget is mounted it hides the picture, and a dead widget is
# hidden in its turn. An untrusted notebook drops this, but does not try to show widgets either.
_DEAD = "<style>.jp-OutputArea-child:has(+ * .axon-picture-{key}):not(:has(.axon)){{display:none}}</style>"


def headline(scene: Scene, counts: Counts, off: Collection[str]) -> str:
    total = counts["total"] + counts["already"]
    if off:
        return f"Preview without {', '.join(off)}: {counts['flagged'] + counts['again']:,} of {total:,} need review"
    facts = [plural(total, "judgment"), plural(len(scene["sources"]), "source")]
    if counts["already"]:
        facts.append(plural(counts["already"], "needs review", "need review"))
    if scene["running"]:
        facts.append("running")
    if scene["failed"]:
        facts.append(f"{scene['failed']:,} failed")
    return f"{scene['title'] or 'No run yet'}: {', '.join(facts)}"


def _scale(view: View) -> float:
    return min(1, (WIDEST - 2) / max(view["width"], 1), TALLEST / max(view["height"], 1))


def _readable(outline: Outline, view: View) -> View:
    """A picture cannot be zoomed, so its innermost groups are folded until it can be read."""
    while _scale(view) < READABLE:
        deepest = max((row["depth"] for row in view["rows"] if row.get("open")), default=0)
        kept = {outline.items[row["id"]] for row in view["rows"] if row.get("open") and row["depth"] < deepest}
        folded = scenes.view(outline, {outline.root, *kept}, view["direction"])
        if len(folded["rows"]) in (1, len(view["rows"])):
            break
        view = folded
    return view


class Still:
    """A picture of one moment. Once its judgments have moved on, it says so."""

    def __init__(self, outline: Outline, scene: Scene, off: Sequence[str], *, after_widget: bool) -> None:
        """Make it under the ledger's lock."""
        scene = scene | {"view": _readable(outline, scene["view"])}
        self._outline, self._scene, self._after_widget = outline, scene, after_widget
        self._preview = Previewer(outline, off).of(scene["view"]["rows"])
        versions = outline.ledger.state.versions
        self._off = [name if name in versions else outline.reader.judgment(name).label for name in off]
        self._then = self._statuses()

    def _statuses(self) -> object:
        ledger, here = self._outline.ledger, self._outline.places.keys()
        with ledger.lock:
            state, flagged = ledger.state, ledger.standing.now.flagged
            return state.active.intersection(self._outline.runs), here & flagged.keys(), here & state.verdicts.corrected

    def bundle(self) -> dict[str, str]:
        line = headline(self._scene, self._preview["counts"], self._off)
        if self._statuses() != self._then:
            line = f"OUT OF DATE. As it was before: {line}"
        return _bundle(self._scene, self._preview, self._off, line, after_widget=self._after_widget)


def framed(html: str, key: str, *, after_widget: bool) -> str:
    return (
        _DEAD.format(key=key) if after_widget else ""
    ) + f'<div class="axon-picture axon-picture-{key}">{html}</div>'


def _bundle(scene: Scene, preview: Preview, off: Collection[str], line: str, *, after_widget: bool) -> dict[str, str]:
    svg = _svg(scene, preview, off, line)
    dark = svg.replace("</style>", f"@media(prefers-color-scheme:dark){{{_scoped(_DARK)}}}</style>", 1)
    html = _THEME + framed(image(dark, line), scene["key"], after_widget=after_widget)
    return {"text/html": html, "image/svg+xml": svg, "text/plain": line.encode(errors="replace").decode()}


def _width(char: str) -> float:
    return 12.0 if east_asian_width(char) in "WF" else 10.5 if char in "mwMW@" else 8.4 if char.isupper() else 6.4


def _fitting(text: str, room: float, style: str) -> int:
    """How many of its characters fit."""
    scale = 1.08 if style == "b" else 0.9 if style == "s" else 1
    return bisect_right(list(accumulate(_width(char) * scale for char in text)), room)


def _text(x: float, y: float, text: str, room: float, style: str = "", *, name: bool = False) -> str:
    """A `name` that is too long loses its middle, since names that begin alike differ near their ends."""
    if _fitting(text, room, style) < len(text):
        end = text[len(text) - _fitting(text[::-1], room * 0.6, style) :] if name else ""
        text = text[: _fitting(text, (room * 0.4 if name else room) - 8, style)] + "…" + end
    shown = "".join(char if char.isprintable() else " " for char in text)  # XML has no way to write some characters
    return f'<text x="{x:g}" y="{y:g}" class="{style}">{escape(shown)}</text>'


def _rect(place: Place, style: str, radius: int = 8) -> str:
    return '<rect x="{x}" y="{y}" width="{w}" height="{h}" rx="{r}" class="{s}"/>'.format(**place, r=radius, s=style)


def _source(card: Card, scene: Scene, off: Collection[str]) -> str:
    name = card["id"][1:]
    gone = name in off or any(source["name"] == name and "withdrawn" in source for source in scene["sources"])
    shown = next((source.get("shown") for source in scene["sources"] if source["name"] == name), None)
    label = "unknown origin" if card["id"] == "?" else shown or name or f"{len(scene['sources']):,} sources"
    shape = _rect(card, "source off" if gone else "source", 15)
    return shape + _text(
        card["x"] + 13, card["y"] + 19, f"⊘ {label}" if gone else label, card["w"] - 22, "b", name=True
    )


def _card(card: Card, rows: dict[str, Row], preview: Preview) -> str:
    row, x, y, room = rows[card["id"]], card["x"], card["y"], card["w"] - 18
    if card["shape"] == "pill":
        return _rect(card, "", 14) + _text(x + 10, y + 18, f"{row['title']} → {row['text']}", room, "m")
    folded = row.get("group") and not row.get("open")
    mark = preview["marks"].get(row.get("judgment") or row.get("shares", ""))
    count = preview["tallies"].get(row["id"]) if folded else None
    tag = f"▲ {count:,} to review" if count else f"▲ {mark['rank']}" if mark and "rank" in mark else ""
    title = row["title"] + (f" · {rows[card['turn']]['title']}" if "turn" in card else "")
    text = row["text"] or (plural(row["last"] - row["first"], "judgment") if folded else "")
    if "person" in row:
        text = f"{text} ({_WORDS[row['person']]})"
    parts = [
        _rect(Place(id="", x=x + 3, y=y + 3, w=card["w"], h=card["h"]), "") if folded else "",
        _rect(card, "error" if row["outcome"] == "error" else "flag" if tag else ""),
        _text(x + 10, y + 21, f"{title} (chosen)" if "chosen" in row else title, room, "b", name=True),
        _text(x + 10, y + 38, text, room, "m"),
    ]
    if tag:
        width = len(tag) * 7 + 12
        place = Place(id="", x=x + card["w"] - width + 5, y=y - 8, w=width, h=16)
        parts += [_rect(place, "tag"), _text(place["x"] + 7, y + 3.5, tag, 200, "s")]
    return "".join(parts)


def _svg(scene: Scene, preview: Preview, off: Collection[str], line: str) -> str:
    view = scene["view"]
    rows = {row["id"]: row for row in view["rows"]}
    scale = max(_scale(view), READABLE)
    if _scale(view) < READABLE:
        line += " (only a part is drawn)"
    width = min(max(round(view["width"] * scale), 440), WIDEST)
    height = min(round(view["height"] * scale), TALLEST) + HEAD
    parts = []
    for box in view["boxes"]:
        parts += [
            _rect(box, "box", 12),
            _text(box["x"] + 11, box["y"] + 17, rows[box["id"]]["title"], box["w"] - 20, "m"),
        ]
    parts += [f'<path d="{edge["path"]}" class="{edge["style"]}"/>' for edge in view["edges"]]
    for card in view["cards"]:
        parts.append(_source(card, scene, off) if card["shape"] == "source" else _card(card, rows, preview))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="axon-still" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}"><style>{_scoped(_STYLE)}</style>'
        '<marker id="a" viewBox="0 0 6 6" refX="0" refY="3" markerWidth="6" markerHeight="6" orient="auto" '
        'markerUnits="userSpaceOnUse"><polygon points="0,0 6,3 0,6" fill="#98a2b3"/></marker>'
        f'<rect x=".5" y=".5" width="{width - 1}" height="{height - 1}" rx="10"/>'
        f'{_text(14, 22, line, width - 24, "b")}<g transform="translate(0 {HEAD}) scale({scale:.4f})">'
        f"{''.join(parts)}</g></svg>"
    )


def _scoped(style: str) -> str:
    """Some front ends put the SVG into the page itself, where bare selectors would restyle other pictures."""
    rules = (rule.partition("{") for rule in style.split("}") if rule)
    return "".join(
        ",".join(f".axon-still {selector}" for selector in selectors.split(",")) + "{" + body + "}"
        for selectors, _, body in rules
    )
