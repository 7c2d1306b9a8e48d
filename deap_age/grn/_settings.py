"""The constants of the search for a gene network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Voting:
    """The constants of `VotingSearch`."""

    cycle: int = 200
    """Generations for each gene between two heatings, which let a run leave one explanation for another."""
    hottest: float = 6.0
    """The temperature at the start of a cycle. At 1, networks are met as often as they are probable."""
    cooling: float = 0.15
    """The share of a cycle in which the temperature falls back to 1."""
    settling: float = 0.25
    """The share of a cycle before votes count in full, since a run that was hot lately is no fair sample."""
    early_vote: float = 1e-3
    """The weight of a vote before that. It tells only if a run ends before there are others."""
    work: int = 1_000_000
    """Generations × genes × samples for each run in a step, so that a step takes seconds at most."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value > 0:
                raise ValueError(f"{name} must be above 0, not {value!r}")
