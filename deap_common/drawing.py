"""A weighted, signed, labelled digraph, and its picture."""

import io
import math
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, NamedTuple

Point = tuple[float, float]

POSITIVE, NEGATIVE = "#2166ac", "#d6452f"
_FILLS = {"input": "#dcecd5", "bias": "#e8e8e8", "hidden": "#ffffff", "output": "#fde6b8"}
_MOST_WEIGHT_LABELS = 24
_MOST_ARROWS = 300
_MOST_NODE_LABELS = 150


class Node(NamedTuple):
    label: str
    role: Literal["input", "bias", "hidden", "output"] = "hidden"
    activation: str = ""
    aggregation: str = "sum"
    gain: float = 1.0
    """An output's factor on the value that it returns. Its links carry the value without it."""
    slope: float = 1.0
    """A factor on the potential, before the activation."""
    decay: float = 0.0
    """The share of the potential that outlasts a step. The links supply the rest."""
    centred: bool = False
    """Whether the links that leave it carry 2 × value − 1."""


class Edge(NamedTuple):
    """A link between two positions in `Graph.nodes`. A recurrent one carries the previous step's value."""

    source: int
    target: int
    weight: float
    recurrent: bool = False


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]

    def draw(self, ax: Any = None) -> Any:
        """Draw on matplotlib axes (new ones by default) and return them.

        Blue links are positive, red ones negative and dashed ones recurrent; width shows strength.
        Signals flow from left to right. A graph with neither inputs nor outputs is drawn as a ring.
        """
        places, size = _layout(self)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(figsize=size, layout="constrained")[1]
        ax.set(xlim=(-0.12, 1.12), ylim=(-0.06, 1.06))
        ax.set_axis_off()
        tallest = max(Counter(x for x, _ in places).values(), default=1)
        room = 72 * ax.bbox.height / ax.figure.dpi / tallest  # In points, as the radius is.
        radius = max(min(13, 0.4 * room, 78 / math.sqrt(len(places) + 1)), 1.5)
        _draw_edges(ax, self.edges, places, radius)
        _draw_nodes(ax, self.nodes, places, radius)
        return ax

    def _repr_svg_(self) -> str:
        from matplotlib.figure import Figure

        figure = Figure(figsize=_layout(self)[1], layout="constrained")
        self.draw(figure.subplots())
        text = io.StringIO()
        figure.savefig(text, format="svg")
        return text.getvalue()


def _layout(graph: Graph) -> tuple[list[Point], Point]:
    """Each node's place in the unit square, and a figure size in inches that suits them."""
    count = len(graph.nodes)
    if all(node.role == "hidden" for node in graph.nodes):
        angles = (2 * math.pi * index / count for index in range(count))
        side = min(3.5 + 0.15 * count, 10)
        return [(0.5 + 0.5 * math.sin(a), 0.5 + 0.42 * math.cos(a)) for a in angles], (side, side)

    neighbours = defaultdict(list)
    for edge in graph.edges:
        neighbours[edge.target].append(edge.source)
    columns = _columns(graph)
    places: dict[int, Point] = {}
    for number, column in enumerate(columns):
        if 0 < number < len(columns) - 1:  # Level with their sources, so that fewer links cross.
            heights = {node: [places[s][1] for s in neighbours[node] if s in places] for node in column}
            column.sort(key=lambda node: -sum(heights[node]) / max(len(heights[node]), 1))
        # Alternate columns are offset, so that a link that skips one passes beside its nodes.
        offset = 0.22 * (-1) ** number if 0 < number < len(columns) - 1 else 0
        for row, node in enumerate(column):
            places[node] = (number / max(len(columns) - 1, 1), 1 - (row + 0.5 + offset) / len(column))
    size = min(3 + 1.2 * len(columns), 14), min(max(0.6 * max(map(len, columns)), 3.6), 12)
    return [places[node] for node in range(count)], size


def _columns(graph: Graph) -> list[list[int]]:
    """Inputs first and outputs last; between them, hidden nodes by their longest chain of forward links."""
    sources: dict[int, list[int]] = {i: [] for i, node in enumerate(graph.nodes) if node.role == "hidden"}
    for edge in graph.edges:
        if not edge.recurrent and edge.target in sources and edge.source in sources:
            sources[edge.target].append(edge.source)
    level = dict.fromkeys(sources, 0)
    try:
        for node in TopologicalSorter(sources).static_order():
            level[node] = max((level[source] + 1 for source in sources[node]), default=0)
    except CycleError:  # No order exists, so fill a square.
        level = {node: rank // math.isqrt(len(sources)) for rank, node in enumerate(sources)}
    hidden: list[list[int]] = [[] for _ in range(max(level.values(), default=-1) + 1)]
    for node, number in level.items():
        hidden[number].append(node)
    first = [i for i, node in enumerate(graph.nodes) if node.role in ("input", "bias")]
    last = [i for i, node in enumerate(graph.nodes) if node.role == "output"]
    return [column for column in (first, *hidden, last) if column]


def _blocked(start: Point, end: Point, places: list[Point]) -> bool:
    """Whether a straight link would run through another node."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    length = math.hypot(dx, dy)
    for x, y in places:
        along = ((x - start[0]) * dx + (y - start[1]) * dy) / length**2
        if 0.01 < along < 0.99 and abs((x - start[0]) * dy - (y - start[1]) * dx) < 0.05 * length:
            return True
    return False


def _draw_edges(ax: Any, edges: list[Edge], places: list[Point], radius: float) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.patches import FancyArrowPatch
    from matplotlib.path import Path
    from matplotlib.transforms import Affine2D, ScaledTranslation

    strongest = max((abs(edge.weight) for edge in edges if math.isfinite(edge.weight)), default=0) or 1
    widths = [0.5 + 2.3 * math.sqrt(min(1, abs(edge.weight) / strongest)) for edge in edges]
    colours = [NEGATIVE if edge.weight < 0 else POSITIVE for edge in edges]
    if len(edges) > _MOST_ARROWS:
        lines = [(places[edge.source], places[edge.target]) for edge in edges]
        styles = ["--" if edge.recurrent else "-" for edge in edges]
        thin = [width / 4 for width in widths]
        ax.add_collection(
            LineCollection(lines, colors=colours, linewidths=thin, linestyles=styles, alpha=0.4)
        )
        return

    pairs = {(edge.source, edge.target) for edge in edges}
    drawn: dict[tuple[int, int], int] = defaultdict(int)
    for edge, width, colour in zip(edges, widths, colours, strict=True):
        start, end = places[edge.source], places[edge.target]
        repeat = drawn[edge.source, edge.target]
        drawn[edge.source, edge.target] += 1
        style: dict[str, Any] = {
            "color": colour,
            "linewidth": width,
            "linestyle": "--" if edge.recurrent else "-",
        }
        style |= {"arrowstyle": "-|>", "mutation_scale": 4 + 0.6 * radius, "alpha": 0.85}
        if edge.source == edge.target:
            reach = 3.6 + repeat
            corners = [(-0.5, 0.85), (-2.0, reach), (2.0, reach), (0.5, 0.85)]
            around = Affine2D().scale(radius / 72) + ax.figure.dpi_scale_trans
            around += ScaledTranslation(*start, ax.transData)
            loop = Path(corners, [Path.MOVETO, *[Path.CURVE4] * 3])
            ax.add_artist(FancyArrowPatch(path=loop, transform=around, clip_on=False, **style))
            anchor, shift = start, (0.0, radius * (0.75 * reach + 0.6))
        else:
            curved = edge.recurrent or (edge.target, edge.source) in pairs or _blocked(start, end, places)
            bend = 0.18 * (curved + repeat)
            shape: dict[str, Any] = {
                "connectionstyle": f"arc3,rad={bend}",
                "shrinkA": radius,
                "shrinkB": radius,
            }
            ax.add_artist(FancyArrowPatch(start, end, **shape, **style))
            along = 0.3 + 0.09 * (edge.target % 3)  # Links from one node get their labels apart.
            dx, dy = end[0] - start[0], end[1] - start[1]
            anchor = (start[0] + along * dx, start[1] + along * dy)
            run, rise = (ax.transData.transform(end) - ax.transData.transform(start)) * 72 / ax.figure.dpi
            bulge = 2 * along * (1 - along) * bend
            shift = (bulge * rise, -bulge * run)
        if len(edges) <= _MOST_WEIGHT_LABELS:
            box = {"boxstyle": "round,pad=0.1", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}
            font = {"color": colour, "fontsize": 7, "ha": "center", "va": "center", "bbox": box}
            ax.annotate(f"{edge.weight:.3g}", anchor, shift, textcoords="offset points", **font)


def _draw_nodes(ax: Any, nodes: list[Node], places: list[Point], radius: float) -> None:
    fills = [_FILLS[node.role] for node in nodes]
    xs, ys = [x for x, _ in places], [y for _, y in places]
    ax.scatter(
        xs, ys, (2 * radius) ** 2, fills, edgecolors="#444444", linewidths=0.8, zorder=3, clip_on=False
    )
    if len(nodes) > _MOST_NODE_LABELS:
        return
    mixed = len({node.activation for node in nodes if node.role in ("hidden", "output")}) > 1
    font = {
        "textcoords": "offset points",
        "fontsize": max(0.65 * radius, 5),
        "parse_math": False,
        "zorder": 4,
    }
    for node, place in zip(nodes, places, strict=True):
        side = {"input": -1, "output": 1}.get(node.role, 0) if len(node.label) > 4 else 0
        align = ("right", "center", "left")[side + 1]
        ax.annotate(node.label, place, (side * (radius + 3), 0), ha=align, va="center", **font)
        notes = [node.aggregation] if node.aggregation != "sum" else []
        notes += [node.activation] if mixed and node.activation else []
        notes += [f"×{node.gain:.3g}"] if node.gain != 1 else []
        if notes:
            ax.annotate(
                " ".join(notes), place, (0, -radius - 2), ha="center", va="top", color="#555555", **font
            )
