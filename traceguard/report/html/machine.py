"""Draw a state diagram as SVG: states around an ellipse, and one arrow for arcs that look alike."""

from __future__ import annotations

import cmath
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from traceguard.report.diagram import Diagram, Edge, Mark
from traceguard.report.html.markup import Html, clipped, joined, left_out, tag

MOST_STATES = 12
_MOST_ARROWS = 60
_MOST_LABEL_LINES = 4
_LETTER, _LINE = 6.8, 14  # of a label, in pixels
_NO_STATE = "(no state)"
_GRAVITY: tuple[Mark, ...] = ("faulty", "actual", "plain", "untaken")


class _Box(NamedTuple):
    """A rectangle. Points are complex numbers, with y as the imaginary part."""

    centre: complex
    width: float
    height: float

    def overlap(self, other: _Box) -> float:
        apart = other.centre - self.centre
        across = (self.width + other.width) / 2 - abs(apart.real)
        down = (self.height + other.height) / 2 - abs(apart.imag)
        return max(across, 0) * max(down, 0)

    def border_towards(self, point: complex) -> complex:
        way = point - self.centre
        return self.centre + way / max(abs(way.real) / (self.width / 2), abs(way.imag) / (self.height / 2))

    @property
    def corner(self) -> complex:
        return self.centre - complex(self.width, self.height) / 2


class _Curve(NamedTuple):
    """A cubic Bézier curve."""

    start: complex
    first: complex
    second: complex
    end: complex

    def at(self, t: float) -> complex:
        weights = ((1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3)
        return sum(weight * point for weight, point in zip(weights, self, strict=True))


def picture(diagram: Diagram) -> Html:
    """Draw a diagram as SVG. Of a large machine, only the states nearest to its faults are drawn."""
    edges = [edge._replace(target=edge.target or _NO_STATE) for edge in diagram.edges]
    edges.sort(key=lambda edge: _GRAVITY.index(edge.mark))
    names = _worth_drawing(diagram.states, edges)
    boxes = dict(_placed(names))
    arrows: dict[tuple[str | None, str, Mark], list[str]] = {}
    for source, target, label, mark in edges:
        if target in boxes and (source is None or source in boxes):
            arrows.setdefault((source, target, mark), []).append(label)
    curves: dict[tuple[str | None, str, Mark], _Curve] = {}
    for source, target, mark in itertools.islice(arrows, _MOST_ARROWS):
        parallel = sum(key[:2] == (source, target) for key in curves)
        curves[source, target, mark] = _curve(boxes[source] if source else None, boxes[target], parallel)
    dots = {key: [_Box(curve.at(step / 24), 5, 5) for step in range(25)] for key, curve in curves.items()}
    taken, lines, labels = list(boxes.values()), [], []
    for key, curve in curves.items():
        source, target, mark = key
        texts = arrows[key] if source else [f"reset {text}".strip() for text in arrows[key]]
        others = [dot for other in dots if other != key for dot in dots[other]]
        lines.append(tag(f"g.arc.{mark}", _arrow(curve)))
        labels.append(tag(f"g.arc.{mark}", _label(texts, curve, taken, others, source not in (None, target))))
    taken += itertools.chain(*dots.values())
    states = [_state(name, box) for name, box in boxes.items()]
    svg = tag("svg.machine", lines[::-1], states, labels[::-1], role="img", **_frame(taken))
    undrawn = sum(name not in boxes for name in diagram.states)
    return joined([svg, left_out(undrawn, "state"), left_out(max(0, len(arrows) - _MOST_ARROWS), "arrow")])


def _worth_drawing(states: Sequence[str], edges: Sequence[Edge]) -> list[str]:
    every = [*states, *{_NO_STATE} & {edge.target for edge in edges} - set(states)]
    faults = [edge for edge in edges if edge.mark in ("faulty", "actual")]
    core = dict.fromkeys(end for edge in faults for end in edge[:2] if end)
    near = [end for edge in edges if edge.source in core or edge.target in core for end in edge[:2] if end]
    ranked = dict.fromkeys([*core, *near, *(every if len(every) <= MOST_STATES or not core else ())])
    chosen = set(itertools.islice(ranked, MOST_STATES))
    return [name for name in every if name in chosen]


def _placed(names: Sequence[str]) -> Iterator[tuple[str, _Box]]:
    radius = 110 + 22 * len(names)
    for place, name in enumerate(names):
        way = cmath.rect(radius, math.pi + math.tau * place / len(names))
        yield name, _Box(complex(1.6 * way.real, way.imag), max(56, 9 * len(clipped(name, 24)) + 20), 34)


def _curve(source: _Box | None, target: _Box, parallel: int) -> _Curve:
    """An arrow's path. Loops and the reset lie outside the ring; others bend left, clear of the way back."""
    outwards = target.centre / abs(target.centre)
    if source is None:
        way = outwards * cmath.rect(1, 1.3 + 0.5 * parallel)
        end = target.border_towards(target.centre + way)
        return _Curve(end + 45 * way, end + 30 * way, end + 15 * way, end)
    if source is target:
        rim = target.border_towards(target.centre + outwards)
        first, second = (rim + outwards * cmath.rect(55 + 50 * parallel, turn) for turn in (-0.6, 0.6))
        return _Curve(target.border_towards(first), first, second, target.border_towards(second))
    chord = target.centre - source.centre
    bend = chord / abs(chord) * -1j * (40 + 44 * parallel)
    first, second = source.centre + chord / 3 + bend, source.centre + 2 * chord / 3 + bend
    return _Curve(source.border_towards(first), first, second, target.border_towards(second))


def _arrow(curve: _Curve) -> list[Html]:
    back = (curve.second - curve.end) / abs(curve.second - curve.end)
    head = [curve.end, *(curve.end + back * cmath.rect(12, turn) for turn in (-0.35, 0.35))]
    line = "M{} C{} {} {}".format(*map(_pair, curve._replace(end=curve.end + 8 * back)))
    return [tag("path", d=line), tag("polygon", points=" ".join(map(_pair, head)))]


def _label(
    texts: Sequence[str], curve: _Curve, taken: list[_Box], arrows: Sequence[_Box], is_between: bool
) -> list[Html]:
    """Put a label where it covers least of other arrows and of what is `taken`, and add it to `taken`."""
    lines = [clipped(text, 40) for text in texts if text]
    if len(lines) > _MOST_LABEL_LINES:
        lines[_MOST_LABEL_LINES - 1 :] = [f"and {len(lines) - _MOST_LABEL_LINES + 1} more"]
    if not lines:
        return []
    size = _LETTER * max(map(len, lines)) + 6, _LINE * len(lines) + 2
    if is_between:
        spots = [curve.at(0.5 + side * step / 20) for step in range(7) for side in (-1, 1)]
    else:
        tip = max(curve.start, curve.at(0.5), key=lambda point: abs(point - curve.end))
        way = tip - (curve.start + curve.end) / 2
        clear = _Box(tip, size[0] + 6, size[1] + 6)
        turns = (0, 1, -1, 2, -2, 3, -3)
        spots = [clear.border_towards(tip + way * cmath.rect(1, turn / 3)) for turn in turns]
    box = min(
        (_Box(spot, *size) for spot in spots),
        key=lambda box: 4 * sum(map(box.overlap, taken)) + sum(map(box.overlap, arrows)),
    )
    taken.append(box)
    top = complex(box.centre.real, box.corner.imag + 1 + _LINE / 2)
    return [_rectangle(box), *(_text(line, top + 1j * _LINE * place) for place, line in enumerate(lines))]


def _state(name: str, box: _Box) -> Html:
    return tag("g.state", _rectangle(box), _text(clipped(name, 24), box.centre))


def _rectangle(box: _Box) -> Html:
    x, y = round(box.corner.real), round(box.corner.imag)
    return tag("rect", x=x, y=y, width=round(box.width), height=round(box.height), rx=6)


def _text(text: str, centre: complex) -> Html:
    return tag("text", text, x=round(centre.real), y=round(centre.imag))


def _frame(boxes: Sequence[_Box]) -> dict[str, object]:
    corners = [corner for box in boxes for corner in (box.corner, 2 * box.centre - box.corner)]
    left, top = min(c.real for c in corners) - 16, min(c.imag for c in corners) - 16
    width, height = max(c.real for c in corners) + 16 - left, max(c.imag for c in corners) + 16 - top
    return {"viewBox": f"{left:.0f} {top:.0f} {width:.0f} {height:.0f}", "width": round(width)}


def _pair(point: complex) -> str:
    return f"{point.real:.0f},{point.imag:.0f}"
