"""Grow a binary picture from a tree of moves: the letters KI of the CGE paper's Figure 5, or a user's."""

import functools
import io
from typing import Any

import numpy as np

from deap_cge import embryogeny
from deap_common.fitness import merit
from deap_common.search import Search
from deap_lab.problem import Map, Options, Outcome
from deap_lab.problems import cge_setup
from deap_lab.problems.image_files import read_picture

KI = [[0, 1, 0, 1, 0, 1, 0], [0, 1, 1, 0, 0, 1, 0], [0, 1, 0, 1, 0, 1, 0]]
IMAGES = embryogeny.IMAGES


class ImageProblem:
    encoding = "cge"
    budget = 300_000
    stops_when_solved = True

    def __init__(self, options: Options) -> None:
        self.paper = options.search == "paper"
        self.inputs = [] if options.data is None else [options.data]
        self.picture = embryogeny.Picture(KI if options.data is None else read_picture(options.data))

    def search(self, _: Map, /) -> Search:
        """It stays in one process: sending a tree costs more than growing it."""
        return (embryogeny.paper_search if self.paper else embryogeny.default_search)(self.picture)

    def finished(self, search: Search) -> bool:
        return _best(search).fitness.values[0] == 0

    def describe(self, individual: Any) -> dict[str, float]:
        return {"genome_length": len(individual), "devices": len(individual)}

    def deliver(self, search: Search) -> Outcome:
        from PIL import Image

        winner = _best(search)
        grown = embryogeny.develop(winner, IMAGES)
        png = io.BytesIO()
        Image.fromarray(grown == 0).save(png, "PNG")
        (wrong,) = self.picture.wrong_pixels(winner)
        return Outcome(
            solved=wrong == 0,
            metrics={
                "wrong_pixels": wrong,
                "black_pixels": int(self.picture.pixels.sum()),
                "genes": len(winner),
            },
            files={"best.cge": embryogeny.dumps(winner), "best.png": png.getvalue()},
            plots={
                "The picture (red: missing; blue: extra)": functools.partial(plot, grown, self.picture.pixels)
            },
        )


def _best(search: Search) -> Any:
    return max(search.population, key=merit)


def plot(grown: Any, wanted: Any, ax: Any) -> Any:
    """Draw the part of the canvas in use: right pixels black, missing ones red and extra ones blue."""
    colours = np.array([(255, 255, 255), (33, 102, 172), (214, 69, 47), (0, 0, 0)], np.uint8)
    height, width = np.argwhere(grown | wanted).max(axis=0, initial=0) + 2
    ax.imshow(colours[grown + 2 * wanted][:height, :width], interpolation="nearest")
    ax.set(xlabel="x", ylabel="y")
    return ax


def build(options: Options) -> ImageProblem:
    if options.encoding not in (None, "cge"):
        raise ValueError("image runs with the cge encoding")
    cge_setup.whole_settings(options)
    return ImageProblem(options)
