"""The one choice of simulator: the embedded one where it can, and else ngspice."""

from collections.abc import Callable
from typing import Literal, TypeVar

from deap_common.mistakes import unknown

from ..devices.kit import Design, Kit
from ..devices.terms import Unsupported
from .ngspice.simulator import Ngspice

Simulator = Literal["auto", "builtin", "ngspice"] | Ngspice
_NAMES = "auto", "builtin", "ngspice"

_Answer = TypeVar("_Answer")


def tries_embedded(simulator: Simulator) -> bool:
    """Whether the embedded simulator is asked first. Raises ValueError for what is no simulator."""
    if not (simulator in _NAMES or isinstance(simulator, Ngspice)):
        raise ValueError(unknown("simulator", str(simulator), _NAMES))
    return simulator in _NAMES[:2]


def embedded_answer(simulator: Simulator, simulate: Callable[[], _Answer]) -> _Answer | None:
    """What the embedded simulator gives, or None if the answer is to come from ngspice."""
    try:
        return simulate() if tries_embedded(simulator) else None
    except Unsupported as lack:
        if simulator == "builtin":
            raise Unsupported(f"the embedded simulator lacks {lack}; use ngspice") from None
        return None


def ngspice_of(simulator: Simulator) -> Ngspice:
    return simulator if isinstance(simulator, Ngspice) else Ngspice()


def for_deck(simulator: Simulator, kit: Kit, design: Design) -> Simulator:
    """The simulator for a design's deck. Filling a table for one candidate costs far more than ngspice."""
    return "ngspice" if simulator == "auto" and kit.lacks_tables(design) else simulator
