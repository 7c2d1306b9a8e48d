"""The list that both genome types extend."""

from copy import deepcopy
from typing import Any, Self, TypeVar

Item = TypeVar("Item")

PENALTY = 1e12
"""The cost that the project's own problems give a failed candidate. Their real costs stay below it."""


class ListGenome(list[Item]):
    """A list of immutable items, so that a clone can share them."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = list.__new__(type(self))
        twin.extend(self)
        for name, value in self.__dict__.items():
            twin.__dict__[name] = value.__deepcopy__(memo) if name == "fitness" else deepcopy(value, memo)
        return twin

    def to_json(self) -> Any:
        """The items as plain data that `json` can write."""
        return list(self)

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Reverse `to_json`."""
        return cls(data)


def dump_individual(individual: Any) -> dict[str, Any]:
    """An individual's genome and fitness, as plain data. A genome without `to_json` is its items."""
    genome = individual.to_json() if hasattr(individual, "to_json") else list(individual)
    return {"genome": genome, "fitness": [float(value) for value in individual.fitness.values]}


def load_individual(individual_class: Any, data: dict[str, Any]) -> Any:
    """Reverse `dump_individual`, given the class that `creator.create` made."""
    individual = getattr(individual_class, "from_json", individual_class)(data["genome"])
    if data["fitness"]:
        individual.fitness.values = tuple(data["fitness"])
    return individual
