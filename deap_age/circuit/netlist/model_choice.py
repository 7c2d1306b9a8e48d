"""Which card stands for an element's model, and its values in a scope."""

import re
from collections.abc import Mapping
from functools import lru_cache

from .cards import Card
from .lines import Line
from .models import shared_model
from .numbers import read_number
from .parts import Model
from .scope import Scope

_BOUND = re.compile(r"\b([lw]m(?:in|ax))\s*=\s*([^\s)]+)", re.IGNORECASE)
_BOUNDS = ("lmin", "lmax", "wmin", "wmax")
_BIN_MARGIN = 1e-9
"""Metres by which ngspice lets a size lie outside a bin."""


def model_of(name: str, home: Scope) -> Model:
    """The model of this name in the scope whose block defines it."""
    if name not in home.models:
        cards = [card for card, guard in home.block.model_cards(name) if home.holds(guard)]
        if not cards:
            raise ValueError(f"the model {name} stands in an .if block that does not apply")
        card = cards[0]
        for later in cards[1:] if card.origin else ():
            if later.text.lower().split() != card.text.lower().split():
                later.warn(f"this model is passed over for its namesake at {card.origin}")
        home.models[name] = _evaluated_model(card, home)
    return home.models[name]


def _evaluated_model(card: Card, scope: Scope) -> Model:
    line = scope.translation.model(card)
    version = line.settings.get("version", "")
    rest = f"{line.rest} version={version}".strip() if version and read_number(version) is None else line.rest
    with card.blamed():
        settings = [
            (key, scope.number(text, card))
            for key, text in line.settings.items()
            if key != "version" or rest == line.rest
        ]
    return shared_model(line.name, line.kind, tuple(settings), rest)


@lru_cache(maxsize=8192)
def _plain_bounds(text: str) -> tuple[float, ...] | None:
    """A bin's sizes, found without reading its hundreds of other settings."""
    found = {name.lower(): read_number(value) for name, value in _BOUND.findall(text)}
    bounds = tuple(value for name in _BOUNDS if (value := found.get(name)) is not None)
    return bounds if len(bounds) == len(_BOUNDS) else None


def _bounds(card: Card, home: Scope) -> tuple[float, ...]:
    settings = home.translation.model(card).settings
    with card.blamed():
        return tuple(home.number(settings.get(name, "-1"), card) for name in _BOUNDS)


def fitting_bins(
    line: Line, params: Mapping[str, float], home: Scope, options: Mapping[str, float]
) -> list[str]:
    """The bins that a transistor's size lies in or on the edge of, with the one that counts first."""
    if "l" not in params or "w" not in params:
        raise ValueError(f"{line.name} needs l and w, by which one of the models {line.model}.N is chosen")
    hspice = home.translation.dialect == "hspice"
    by_finger = params.get("wnflag", options.get("wnflag", hspice))
    length, width = params["l"], params["w"] / (params.get("nf", 1) or 1 if by_finger else 1)
    fitting = {}
    for name in home.block.bins[line.model.lower()]:
        card, guard = home.block.models[name][0]
        lmin, lmax, wmin, wmax = _plain_bounds(card.text) or _bounds(card, home)
        inside = (
            lmin - _BIN_MARGIN < length < lmax + _BIN_MARGIN
            and wmin - _BIN_MARGIN < width < wmax + _BIN_MARGIN
        )
        if inside and home.holds(guard):
            # On an edge, HSPICE takes the bin of the larger sizes, and ngspice the first.
            fitting[name] = hspice * ((length < lmax * (1 - 1e-9)) + (width < wmax * (1 - 1e-9)))
    if not fitting:
        raise ValueError(f"no bin of the model {line.model} covers l={length:g} m and w={width:g} m")
    return sorted(fitting, key=fitting.__getitem__, reverse=True)
