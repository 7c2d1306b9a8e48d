from xml.etree import ElementTree

import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from deap_common.drawing import NEGATIVE, POSITIVE, Edge, Graph, Node

NODES = [Node("$x_$ <b>", "input"), Node("h"), Node("y", "output")]


def test_signs_flow_and_labels():
    ax = Graph(NODES, [Edge(0, 1, 2.0), Edge(1, 2, -0.5), Edge(2, 2, 1.0, True)]).draw(Figure().subplots())
    assert [to_hex(arrow.get_edgecolor()) for arrow in ax.patches] == [POSITIVE, NEGATIVE, POSITIVE]
    assert {text.get_text() for text in ax.texts} == {"$x_$ <b>", "h", "y", "2", "-0.5", "1"}
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    "graph",
    [
        Graph([], []),
        Graph(NODES, [Edge(1, 1, float("inf")), Edge(0, 1, 0.0), Edge(0, 1, 0.0)]),
        Graph([Node("a"), Node("b")], [Edge(0, 1, 1.0), Edge(1, 0, -1.0)]),
        Graph([NODES[0], *[Node("h")] * 400, NODES[2]], [Edge(i, i + 1, 1.0) for i in range(401)]),
    ],
    ids=["empty", "odd", "ring", "large"],
)
def test_a_notebook_gets_an_svg(graph):
    assert ElementTree.fromstring(graph._repr_svg_()).tag.endswith("svg")
