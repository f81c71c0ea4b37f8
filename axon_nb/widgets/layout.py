"""Places for the explorer's cards and lines, and drawings of flows."""

from __future__ import annotations

import json
from base64 import b64encode
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from typing import Any

from axon_nb.dot import render
from axon_nb.errors import AxonError
from axon_nb.widgets import protocol
from axon_nb.widgets.sketch import Sketch

SIZES = {"card": (184, 50), "pill": (184, 28), "source": (132, 30)}
PANE = (700, 470)  # a usual size of the graph pane, for choosing the direction
TRY_BOTH = 120  # cards; a larger graph is laid out left to right only
MARGIN = 14


def image(svg: str, description: str) -> str:
    """An SVG inside HTML. An untrusted notebook refuses an SVG output, but shows an image."""
    data = b64encode(svg.encode(errors="replace")).decode()
    return f'<img alt="{escape(description)}" style="max-width:100%" src="data:image/svg+xml;base64,{data}">'


@dataclass(frozen=True, repr=False)
class Drawing:
    svg: str

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        return image(self.svg, "A drawing of the flows")

    def __repr__(self) -> str:
        return "<Drawing: it shows as a picture in a notebook>"


def draw(dot: str) -> Drawing:
    """DOT source as a picture."""
    try:
        svg = render(dot, "svg")
    except ValueError as error:
        raise AxonError(f"Graphviz could not read that drawing: {error}") from None
    return Drawing(svg[svg.index("<svg") :])


def _dot(sketch: Sketch, direction: str, heads: str = "t") -> str:
    """Only numbers and sizes go to Graphviz. Text is put into the cards afterwards, and so stays text."""
    number = {id: n for n, id in enumerate(sketch.cards)}
    within: dict[str | None, list[str]] = {}
    for id, shape in sketch.cards.items():
        width, height = SIZES[shape]
        within.setdefault(sketch.inside.get(id), []).append(f"n{number[id]} [width={width / 72} height={height / 72}]")
    for n, id in reversed(list(enumerate(sketch.boxes))):
        content = " ".join(within.get(id, ()))
        box = f'subgraph cluster_{n} {{ label=" " labelloc={heads} fontsize=13 margin=11 {content} }}'
        within.setdefault(sketch.inside.get("box " + id), []).insert(0, box)
    edges = [
        f"n{number[tail]} -> n{number[head]} [id={n} weight={1 if tail[0] in '@?' else 4}]"
        for n, (tail, head) in enumerate(sketch.edges)
    ]
    gaps = "nodesep=0.24 ranksep=0.55" if direction == "LR" else "nodesep=0.22 ranksep=0.42"
    ports = "tailport=e headport=w" if direction == "LR" else "tailport=s headport=n"  # clear of the status tags
    # A dense graph gets a bounded effort: the default can take minutes.
    effort = "nslimit=2 nslimit1=2 mclimit=0.3 splines=line" if len(edges) > 2 * len(number) + 200 else ""
    head = f'digraph {{ rankdir={direction} {gaps} {effort} node [shape=box fixedsize=true label=""]'
    return "\n".join([head, f"edge [arrowsize=0.6 {ports}]", *within.get(None, ()), *edges, "}"])


@lru_cache(maxsize=64)
def _laid_out(dot: str) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(render(dot, "json0"))
    return found


def _numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def _zoom(found: dict[str, Any]) -> float:
    _, _, width, height = _numbers(found["bb"])
    return min(PANE[0] / width, PANE[1] / height, 1.0)


def _backwards(sketch: Sketch, found: dict[str, Any], direction: str) -> bool:
    """Whether most neighbours stand against the order in which they ran. Graphviz is as likely to do either."""
    places = {each["name"]: _numbers(each["pos"]) for each in found["objects"] if "pos" in each}
    latest: dict[int, float] = {}  # by rank
    forwards = 0
    for n, shape in enumerate(sketch.cards.values()):
        x, y = places[f"n{n}"]
        rank, across = (round(x), -y) if direction == "LR" else (round(y), x)
        if shape != "source":
            forwards += 0 if rank not in latest else 1 if across > latest[rank] else -1
            latest[rank] = across
    return forwards < 0


def geometry(sketch: Sketch, direction: str = "LR", *, may_turn: bool = True) -> protocol.Geometry:
    """Places for everything, in pixels from the top left. `direction` is kept unless the other fits much better."""
    if not sketch.cards:
        return {"direction": direction, "width": 0, "height": 0, "cards": [], "boxes": [], "edges": []}
    if len(sketch.cards) > TRY_BOTH:
        direction = "LR"
    found = _laid_out(_dot(sketch, direction))
    if may_turn and len(sketch.cards) <= TRY_BOTH and _zoom(found) < 0.9:
        other = "TB" if direction == "LR" else "LR"
        if _zoom(turned := _laid_out(_dot(sketch, other))) > 1.12 * _zoom(found):
            direction, found = other, turned
    mirrored = _backwards(sketch, found, direction)
    if mirrored and direction == "LR":  # the room for a box's name must end up at its top
        found = _laid_out(_dot(sketch, direction, heads="b"))
    _, _, width, height = _numbers(found["bb"])

    def at(x: float, y: float) -> tuple[int, int]:
        x = width - x if mirrored and direction == "TB" else x
        return round(x + MARGIN), round((y if mirrored and direction == "LR" else height - y) + MARGIN)

    objects = {each["name"]: each for each in found["objects"]}
    cards = []
    for n, (id, shape) in enumerate(sketch.cards.items()):
        (x, y), (w, h) = at(*_numbers(objects[f"n{n}"]["pos"])), SIZES[shape]
        cards.append(protocol.Card(id=id, shape=shape, x=x - w // 2, y=y - h // 2, w=w, h=h))
        if id in sketch.captions:
            cards[-1]["turn"] = sketch.captions[id]
    boxes: list[protocol.Place] = []
    for n, id in enumerate(sketch.boxes):
        left, bottom, right, top = _numbers(objects[f"cluster_{n}"]["bb"])
        x, y = map(min, at(left, top), at(right, bottom))
        boxes.append({"id": id, "x": x, "y": y, "w": round(right - left), "h": round(top - bottom)})
    splines = {int(edge["id"]): edge["pos"].split(";")[0].split() for edge in found.get("edges", ()) if "pos" in edge}
    edges: list[protocol.Line] = []
    for n, ((tail, head), style) in enumerate(sketch.edges.items()):
        if spline := splines.get(n):
            start, *rest = ("{} {}".format(*at(*_numbers(point))) for point in spline if point[0] not in "es")
            edges.append({"from": tail, "to": head, "style": style, "path": f"M{start}C{' '.join(rest)}"})
    width, height = round(width + 2 * MARGIN), round(height + 2 * MARGIN)
    return {"direction": direction, "width": width, "height": height, "cards": cards, "boxes": boxes, "edges": edges}
