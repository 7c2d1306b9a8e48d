"""The embedded solvers beside libngspice: speed at its default tolerances, answers at tight ones."""

from collections.abc import Iterator

import numpy as np
from evolved import PROBLEMS, evolved_genomes
from libngspice import Library
from timing import Row, best_times

from deap_age import circuit

COMMANDS = {
    "voltage-reference": ("dc vc 4 6.001 0.1 temp 0 100 25", "out"),
    "temperature-sensor": ("dc temp 0 100 5", "out"),
    "gaussian": ("dc vc 2 3.0001 0.01", "vl#branch"),
    "filter": ("ac dec 25 10 100k", "out"),
}


def agreement(spec: circuit.Specification, circuits: list[circuit.Circuit]) -> str:
    agreed = compared = 0
    for each in circuits:
        ours, theirs = spec.observe(each, "builtin"), spec.observe(each, "ngspice")
        if theirs is not None:
            limit = np.maximum(1e-3 * np.abs(theirs), 1e-11) if spec.goals[0].measure.kind == "i" else 1e-3
            compared += 1
            agreed += ours is not None and bool((np.abs(ours - theirs) <= limit).all())
    return f"{agreed} of {compared} agree; ngspice cannot solve {len(circuits) - compared} more"


def ladder(stages: int) -> circuit.Circuit:
    cards = ["ladder", "Vc n0 0 5", circuit.BC846B.to_spice(), f"Rout n{stages} out 1k", "RL out 0 10k"]
    for at in range(stages):
        cards += [
            f"R{at} n{at} n{at + 1} 100",
            f"Q{at} n{at + 1} n{at + 1} e{at} BC846B",
            f"Re{at} e{at} 0 1meg",
        ]
    return circuit.Circuit.from_spice("\n".join(cards))


def lc_filter(sections: int) -> circuit.Circuit:
    cards = ["filter", "V1 in 0 AC 1", "Rs in n0 50", f"Rout n{sections} out 1", "RL out 0 50"]
    for at in range(sections):
        cards += [f"L{at} n{at} n{at + 1} 5m", f"C{at} n{at + 1} 0 2u"]
    return circuit.Circuit.from_spice("\n".join(cards))


def _row(
    work: str,
    library: Library,
    name: str,
    goal: circuit.Goal,
    circuits: list,
    target: float | None,
    note: str = "",
) -> Row:
    decks = [each.to_spice().encode().splitlines() for each in circuits]
    ours, theirs = best_times(
        lambda: [goal.observe(each, "builtin") for each in circuits],
        lambda: [library.run(deck, *COMMANDS[name]) for deck in decks],
        rounds=3,
    )
    return Row(work, ours / len(circuits), "libngspice", theirs / len(circuits), target, note)


def rows() -> Iterator[Row]:
    library = Library()
    for sections in (4, 40):
        goal = circuit.Goal("ac dec 25 10 100k", "v(out)", 1)
        work = f"AC at 101 frequencies, a filter of {2 * sections} parts"
        yield _row(work, library, "filter", goal, [lc_filter(sections)], 10)
    for name in PROBLEMS:
        spec, genomes = evolved_genomes(name, range(21, 26))
        circuits = [circuit.decode(genome, spec.dset) for genome in genomes]
        yield _row(
            f"Sweep of an evolved `{name}` circuit",
            library,
            name,
            spec.goals[0],
            circuits,
            10,
            agreement(spec, circuits),
        )
        if name == "voltage-reference":
            for stages in (100, 900):
                yield _row(
                    f"The same sweep of a ladder of {stages} transistors",
                    library,
                    name,
                    spec.goals[0],
                    [ladder(stages)],
                    None,
                )
