"""Checkpoints for your own script."""

import math
import os
import time
from pathlib import Path
from typing import Any

from deap_common.files import write_atomic
from deap_common.genome import dump_individual, load_individual
from deap_common.stored import unpacking
from deap_lab import stored


class Checkpoint:
    """Keeps the named objects, and the state of both global random generators, in one JSON file.

    An object may be a search, a list of individuals, a `HallOfFame` or `ParetoFront`, a `Logbook`, or a
    dict of plain data. Each is restored in place. `individual_class`, the class that `creator.create`
    made, is needed for lists and halls of fame.
    """

    def __init__(self, path: str | os.PathLike[str], individual_class: Any = None, **objects: Any) -> None:
        self.path = Path(path)
        self._class, self._objects = individual_class, objects
        self._kinds = {name: _kind(name, value) for name, value in objects.items()}
        if individual_class is None and {"population", "hall of fame"} & set(self._kinds.values()):
            raise TypeError("give individual_class, so that individuals can be restored")
        self._saved = -math.inf

    def save(self) -> None:
        """Replace the file atomically."""
        objects = {
            name: {"kind": self._kinds[name], "state": _dump(self._kinds[name], value)}
            for name, value in self._objects.items()
        }
        write_atomic(
            self.path, stored.CHECKPOINT.dumps({"objects": objects, "random": stored.random_state()})
        )
        self._saved = time.monotonic()

    def tick(self, seconds: float = stored.CHECKPOINT_SECONDS) -> None:
        """Save on the first call, and then whenever `seconds` have passed. Call it after each generation."""
        if time.monotonic() - self._saved >= seconds:
            self.save()

    def restore(self) -> bool:
        """Take up the file if there is one, and say whether there was."""
        if not self.path.exists():
            return False
        document = stored.CHECKPOINT.read(self.path)
        with unpacking(self.path):
            kinds = {name: entry["kind"] for name, entry in document["objects"].items()}
            if kinds != self._kinds:
                raise ValueError(f"it holds {kinds}, not {self._kinds}")
            for name, entry in document["objects"].items():
                self._load(entry["kind"], self._objects[name], entry["state"])
            stored.set_random_state(document["random"])
        return True

    def _load(self, kind: str, target: Any, state: Any) -> None:
        if kind == "search":
            target.restore(state)
        elif kind == "logbook":
            _load_logbook(target, state)
        elif kind == "dict":
            target.clear()
            target.update(state)
        elif kind == "population":
            target[:] = [self._individual(data) for data in state]
        else:
            target.clear()
            for data in reversed(state):  # Of two that are equally fit, the later insertion comes first.
                target.insert(self._individual(data))

    def _individual(self, data: dict[str, Any]) -> Any:
        individual = load_individual(self._class, data)
        if data["crowding"] is not None:
            individual.fitness.crowding_dist = data["crowding"]
        return individual


def _kind(name: str, value: Any) -> str:
    from deap import tools

    if hasattr(value, "state") and hasattr(value, "restore"):
        return "search"
    kinds = {tools.Logbook: "logbook", tools.HallOfFame: "hall of fame", list: "population", dict: "dict"}
    for cls, kind in kinds.items():
        if isinstance(value, cls):
            return kind
    raise TypeError(
        f"{name} is of type {type(value).__name__}, which cannot be restored in place: put it in a dict"
    )


def _dump(kind: str, value: Any) -> Any:
    if kind == "search":
        return value.state()
    if kind == "logbook":
        return _dump_logbook(value)
    if kind == "dict":
        _check_keys(value)
        return value
    return [_dump_individual(each) for each in value]


def _check_keys(value: Any) -> None:
    """JSON would turn other keys into strings without a word."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if not isinstance(key, str):
                raise TypeError(f"a stored dict's keys must be strings, not {key!r}")
            _check_keys(inner)


def _dump_individual(individual: Any) -> dict[str, Any]:
    # selNSGA2 leaves the distance for the next generation's selTournamentDCD.
    return dump_individual(individual) | {"crowding": getattr(individual.fitness, "crowding_dist", None)}


def _dump_logbook(logbook: Any) -> dict[str, Any]:
    chapters = {name: _dump_logbook(chapter) for name, chapter in logbook.chapters.items()}
    return {
        "records": list(logbook),
        "header": logbook.header,
        "shown": logbook.buffindex,
        "chapters": chapters,
    }


def _load_logbook(logbook: Any, state: dict[str, Any]) -> None:
    logbook[:] = state["records"]
    logbook.header, logbook.buffindex = state["header"], state["shown"]
    logbook.chapters.clear()
    for name, chapter in state["chapters"].items():
        _load_logbook(logbook.chapters[name], chapter)
