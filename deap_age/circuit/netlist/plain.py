"""The short way to an instance, for cards that hold nothing but nodes and a number or a model."""

from functools import lru_cache

from .cards import Card
from .flat import NOTHING, Instance
from .models import FITTING, read_model, shared_model
from .names import node_name
from .numbers import read_number
from .parts import Model
from .scope import Scope
from .translation import needs_translation

_PLAIN_PINS = {"D": (2,), "Q": (3, 4), "J": (3,)}


def plain_instance(card: Card, scope: Scope) -> Instance | None:
    text, origin = card
    words = text.lower().split()
    count, name = len(words), words[0]
    kind = name[0].upper()
    if count < 4 or not (name.isidentifier() and text.isascii()) or "," in text or "(" in text or "=" in text:
        return None
    model, params = None, NOTHING
    if kind in "RCLVI":
        nodes: tuple[str, ...] = node_name(words[1]), node_name(words[2])
        rest = words[4:] if count > 4 and words[3] == "dc" and kind in "VI" else words[3:]
        if (value := read_number(rest[0])) is None or (not value and kind == "R"):
            return None
        params = {"value": value}
        if len(rest) > 1:
            if kind not in "VI" or rest[1:-1] != ["ac"] or (signal := read_number(rest[2])) is None:
                return None
            params = {"value": value, "ac": signal}
    elif count - 2 in _PLAIN_PINS.get(kind, ()) and "[" not in text:
        model = scope.plain_models.get(words[-1]) or _plain_model(words[-1], scope)
        if model is None or model.kind not in FITTING[kind]:
            return None
        nodes = tuple(map(node_name, words[1:-1]))
    else:
        return None
    return tuple.__new__(Instance, (name, kind, nodes, params, model, (), None, None, "", origin))


def _plain_model(name: str, scope: Scope) -> Model | None:
    if (home := scope.block.model_home(name)) is None or name in home.bins:
        return None
    (card, guard), *namesakes = home.model_cards(name)
    model = None if guard or namesakes else _constant_model(card.text)
    if model:
        scope.plain_models[name] = model
    return model


@lru_cache(maxsize=1024)
def _constant_model(text: str) -> Model | None:
    """The model of a card that means the same in every deck."""
    try:
        line = read_model(text)
    except ValueError:
        return None
    numbers = [
        (key, value) for key, word in line.settings.items() if (value := read_number(word)) is not None
    ]
    if needs_translation(line) or line.rest or len(numbers) < len(line.settings):
        return None
    return shared_model(line.name, line.kind, tuple(numbers), "")
