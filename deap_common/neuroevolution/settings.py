"""The constants of the search."""

import dataclasses
import numbers
from typing import Any, Self

from deap_common.mistakes import unknown


@dataclasses.dataclass(frozen=True)
class NeuroSettings:
    """The constants of the neural search. Each is also a keyword of the loops and of `mutTune`."""

    size: int = 10
    """The most structures that survive."""
    effort: int = 1000
    """About the most evaluations that a generation gives one structure."""
    width: int = 4
    """The most structures that are tuned side by side, after failures."""
    lambda_: int | None = None
    """Candidates that are scored together. The default follows the number of weights."""
    neurons: int = 12
    """The most hidden neurons that a network first gains, at two for each input."""
    bound: float = 100.0
    """No weight is tuned beyond ± this, or beyond its first value if that is larger."""
    tolerance: float = 0.01
    """Fitnesses within this share of each other count as equal."""
    patience: float = 1.0
    """Scales how long tuning may go without gain."""
    first_effort: int = 100
    """Early generations are about this short, so that an easy problem ends early."""
    restart_share: float = 0.3
    """The evaluations for restarts, beside 1 for each kind of child. Recurrent sets get five times it."""
    most_covariance: int = 160
    """The most weights that CMA-ES tunes, since it takes cubic time."""
    costly_seconds: float = 5e-4
    """An evaluation this slow is a task of its own. Quicker ones travel as whole epochs."""
    noisy_neurons: int = 8
    """The hidden neurons that a network first gains under noise."""
    most_episodes: int = 32
    """The most seeds on which a noisy fitness scores a candidate."""
    low_agreement: float = 0.1
    high_agreement: float = 0.4
    """Outside these correlations between two halves of a generation's seeds, it takes more or fewer."""
    window: int = 100
    """The most seeds on which a noisy fitness scores a survivor."""
    validation_seeds: int = 20
    """The seeds on which `validate` scores a network, if it takes one."""

    def __post_init__(self) -> None:
        least = {"size": 2, "lambda_": 4, "most_episodes": 2, "most_covariance": 0}
        for field in dataclasses.fields(self):
            name, value = field.name, getattr(self, field.name)
            if field.type is float:
                if not (isinstance(value, numbers.Real) and float(value) > 0):
                    raise ValueError(f"{name} must be a number above 0, not {value!r}")
            elif value is not field.default and not (
                isinstance(value, numbers.Integral) and int(value) >= least.get(name, 1)
            ):
                raise ValueError(
                    f"{name} must be a whole number, at least {least.get(name, 1)}, not {value!r}"
                )

    def replace(self, **changes: Any) -> Self:
        """These settings with some changed."""
        names = [field.name for field in dataclasses.fields(self)]
        if strangers := [name for name in changes if name not in names]:
            raise TypeError(unknown("setting", strangers[0], names))
        return dataclasses.replace(self, **changes)
