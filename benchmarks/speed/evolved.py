"""Freshly evolved circuits for the paper's three problems, to test and to time solvers on."""

import random
from collections.abc import Iterator

import deap_age as age
from deap_lab.problem import Options
from deap_lab.problems.circuit import build

SWEEPS = {
    "voltage-reference": ("dc Vc 4 6 0.1", [0, 25, 50, 75, 100], "v(out)"),
    "temperature-sensor": ("dc temp 0 100 5", None, "v(out)"),
    "gaussian": ("dc Vc 2 3 0.01", None, "i(VL)"),
}
"""Each problem's analysis, temperatures and measure."""


def evolved_genomes(
    name: str, seeds: range, generations: int = 200
) -> tuple[age.circuit.Specification, list[list[str]]]:
    """Ten genomes at each of four times in a paper run, good and bad alike, for each seed."""
    problem = build(Options(name, search="paper"))

    def sample(seed: int) -> Iterator[list[str]]:
        random.seed(seed)
        search = problem.search(map)
        for generation in range(1, generations + 1):
            search.step()
            if generation % (generations // 4) == 0:
                yield from map(list, random.sample(search.population, 10))

    return problem.spec, [genome for seed in seeds for genome in sample(seed)]


def evolved_decks(name: str, seeds: range) -> list[str]:
    spec, genomes = evolved_genomes(name, seeds)
    return [age.circuit.decode(genome, spec.dset).to_spice() for genome in genomes]
