"""A gene network, and the integration of its equations."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from deap_common.drawing import Edge, Graph, Node
from deap_common.kernels import kernel
from deap_common.stored import Format, unpacking

from ._data import Floats, Knockouts, checked_names, checked_times, gene_index, marked, shares
from ._hill import LN2, hill

_STEPS_PER_HALF_LIFE = 3
_MAX_STEPS = 10**8
_SETTLING_ROUNDS = 12
_FORMAT = Format("gene network")


class Link(NamedTuple):
    """The effect of one gene on another's transcription."""

    regulator: str
    target: str
    strength: float
    """The change in the target's level when the regulator saturates: above 0 activates, below represses."""
    threshold: float
    """The regulator's level that gives half of the effect."""
    steepness: float
    """The Hill coefficient."""
    delay: float
    """The half-life with which the regulator's protein follows its mRNA."""


@kernel
def _integrate(
    state: Any,
    times: Any,
    drives: Any,
    kept: Any,
    held: Any,
    rates: Any,
    ends: Any,
    kinetics: Any,
    longest: float,
) -> Any:
    """Advance `state` (each gene's mRNA, then each link's protein) by the classical Runge-Kutta method.

    `drives[i]` acts from `times[i]` on. The rows of `kinetics` are strength, 1 / threshold and steepness.
    The genes that are `held` are inducers, which take the level of their drive at once.
    """
    genes, links = len(kept), len(ends)
    levels, effects = np.empty((len(times), genes)), np.empty(links)
    goal, probe, total = np.empty(len(state)), np.empty(len(state)), np.empty(len(state))
    proteins, protein_goals = probe[genes:], goal[genes:]
    for sample in range(len(times)):
        span = times[sample] - times[sample - 1] if sample else 0.0
        steps = math.ceil(span / longest)
        for at in range(len(state) if steps else 0):
            source = at if at < genes else np.int64(ends[at - genes, 0])
            if held[source]:
                state[at] = drives[sample - 1, source]
        for _ in range(steps):
            step = span / steps
            for at in range(len(state)):
                probe[at] = total[at] = state[at]
            for weight, reach in ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0)):
                for link in range(links):
                    effects[link] = kinetics[0, link] * hill(
                        proteins[link] * kinetics[1, link], kinetics[2, link]
                    )
                for gene in range(genes):
                    goal[gene] = drives[sample - 1, gene]
                for link in range(links):
                    goal[ends[link, 1]] += effects[link]
                    protein_goals[link] = probe[ends[link, 0]]
                for gene in range(genes):
                    goal[gene] = kept[gene] * max(goal[gene], 0.0)
                for at in range(len(state)):
                    change = step * rates[at] * (goal[at] - probe[at])
                    total[at] += weight * change
                    probe[at] = state[at] + reach * change
            for at in range(len(state)):
                state[at] = total[at]
        for gene in range(genes):
            levels[sample, gene] = state[gene]
    return levels


class GeneNetwork:
    """Genes whose mRNA m is made at a regulated rate and decays, in the units of the data:

        dm/dt = ln 2 / half_life × (max(0, basal + Σ strength × pⁿ / (pⁿ + thresholdⁿ)) − m)
        dp/dt = ln 2 / delay × (the regulator's m − p)

    The sum is over a gene's incoming links, each with its own protein level p and steepness n.
    """

    def __init__(
        self, genes: Iterable[str], basal: ArrayLike, half_lives: ArrayLike, links: Iterable[Link] = ()
    ) -> None:
        self.genes, self.links = checked_names(genes), tuple(links)
        self.basal, self.half_lives = self._by_gene(basal, "basal"), self._by_gene(half_lives, "half_lives")
        ends = [[gene_index(name, self.genes) for name in link[:2]] for link in self.links]
        self._ends = np.array(ends, np.uint32).reshape(-1, 2)
        kinetics = np.array([link[2:] for link in self.links], np.float64).reshape(-1, 4).T
        positive = np.concatenate([self.half_lives, *kinetics[1:]])
        if not (np.isfinite(kinetics).all() and (positive > 0).all()):
            raise ValueError("half-lives, thresholds, steepnesses and delays must be finite and above 0")
        self._rates = LN2 / np.concatenate([self.half_lives, kinetics[3]])
        self._kinetics = np.array([kinetics[0], 1 / kinetics[1], kinetics[2]])
        self._longest_step = LN2 / self._rates.max() / _STEPS_PER_HALF_LIFE

    def __repr__(self) -> str:
        return f"<GeneNetwork of {len(self.genes)} genes and {len(self.links)} links>"

    @property
    def strengths(self) -> Floats:
        """The summed strength of the links [regulator, target]."""
        matrix = np.zeros((len(self.genes), len(self.genes)))
        np.add.at(matrix, (self._ends[:, 0], self._ends[:, 1]), self._kinetics[0])
        return matrix

    def simulate(
        self,
        times: ArrayLike,
        initial: ArrayLike | None = None,
        *,
        knockouts: Knockouts = (),
        shifts: ArrayLike = 0.0,
        until: float = math.inf,
        inducers: Mapping[str, ArrayLike] | None = None,
    ) -> Floats:
        """Levels [time, gene], from `initial` at the first time (by default, the steady state).

        `shifts[gene]` is added to the basal transcription until the time `until`. `inducers` gives each
        inducer a level, or one for each time, which holds until the next.
        """
        wanted = checked_times(times, least=1)
        state = self._state(self.steady_state() if initial is None else initial)
        after = int(np.searchsorted(wanted, until))
        between = 0 < after < len(wanted) and wanted[after] != until
        grid = np.insert(wanted, after, until) if between else wanted
        drives = self.basal + (grid < until)[:, None] * self._by_gene(shifts, "shifts")
        held = self._induce(drives, inducers, np.searchsorted(wanted, grid, "right") - 1)
        levels = self._run(state, grid, drives, shares(knockouts, self.genes), held)
        return np.delete(levels, after, axis=0) if between else levels

    def steady_state(
        self,
        initial: ArrayLike | None = None,
        *,
        knockouts: Knockouts = (),
        shifts: ArrayLike = 0.0,
        inducers: Mapping[str, ArrayLike] | None = None,
    ) -> Floats:
        """The levels that the network settles at from `initial` (by default, the basal levels).

        For a network that keeps oscillating, they are its mean levels.
        """
        state = self._state(np.maximum(self.basal, 0) if initial is None else initial)
        times = np.linspace(0, 40 / self._rates.min(), 64)
        drives = np.tile(self.basal + self._by_gene(shifts, "shifts"), (len(times), 1))
        held = self._induce(drives, inducers, np.zeros(len(times), int))
        kept, rounds = shares(knockouts, self.genes), []
        for _ in range(_SETTLING_ROUNDS):
            rounds.append(levels := self._run(state, times, drives, kept, held))
            if (np.ptp(levels[32:], axis=0) <= 1e-7 * np.abs(rounds[0]).max(axis=0)).all():
                return levels[-1]
        return np.mean(rounds[1:], axis=(0, 1))

    def to_json(self) -> str:
        """The network as versioned text."""
        genes = {"genes": self.genes, "basal": self.basal.tolist(), "half_lives": self.half_lives.tolist()}
        return _FORMAT.dumps(genes | {"links": [link._asdict() for link in self.links]}, indent=1)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Reverse `to_json`."""
        data = _FORMAT.loads(text)
        with unpacking("the gene network"):
            return cls(data["genes"], data["basal"], data["half_lives"], [Link(**x) for x in data["links"]])

    def graph(self) -> Graph:
        """The genes, and the summed strength of the links between each pair."""
        return signed_graph(self.genes, self.strengths)

    def draw(self, ax: Any = None) -> Any:
        """Draw on matplotlib axes (new ones by default) and return them."""
        return self.graph().draw(ax)

    def _repr_svg_(self) -> str:
        return self.graph()._repr_svg_()

    def _by_gene(self, values: ArrayLike, name: str) -> Floats:
        array = np.array(values, np.float64)
        if array.shape not in ((), (len(self.genes),)) or not np.isfinite(array).all():
            raise ValueError(f"{name} needs a finite number for each of the {len(self.genes)} genes")
        return array if array.ndim else np.full(len(self.genes), array)

    def _induce(self, drives: Floats, inducers: Mapping[str, ArrayLike] | None, rows: Any) -> Any:
        """Write the inducers' levels, as `rows` picks them, into the drives. Returns which genes they are."""
        for name, given in (inducers or {}).items():
            levels = np.array(given, np.float64)
            if levels.shape not in ((), (rows[-1] + 1,)) or not np.isfinite(levels).all():
                raise ValueError(f"inducer {name!r} needs a finite level, or in a series one for each time")
            drives[:, gene_index(name, self.genes)] = levels[rows] if levels.ndim else levels
        return marked(inducers, self.genes) if inducers else np.zeros(len(self.genes), bool)

    def _state(self, initial: ArrayLike) -> Floats:
        levels = self._by_gene(initial, "initial")
        return np.concatenate([levels, levels[self._ends[:, 0]]])

    def _run(self, state: Floats, times: Floats, drives: Floats, kept: Floats, held: Any) -> Floats:
        if (times[-1] - times[0]) / self._longest_step > _MAX_STEPS:
            raise ValueError(f"the times span more than {_MAX_STEPS:.0e} steps of {self._longest_step:.3g}")
        return _integrate(
            state, times, drives, kept, held, self._rates, self._ends, self._kinetics, self._longest_step
        )


def signed_graph(genes: Iterable[str], weights: Floats) -> Graph:
    """The graph of a matrix [regulator, target]."""
    edges = [Edge(i, j, float(weights[i, j])) for i, j in np.argwhere(weights).tolist()]
    return Graph([Node(gene) for gene in genes], edges)
