"""Reading one element's line, in the dialects of ngspice, LTspice, KiCad and PSpice."""

import math
import re
from collections.abc import Container
from dataclasses import replace

from .cards import Card
from .netlist import Element, node_name
from .numbers import write_number
from .scope import EXPRESSION, WORD, Scope, tight

_PINS = {
    letter: count
    for count, letters in {0: "AKX", 2: "BCDFHILRVW", 3: "JMQUZ", 4: "EGOSTY"}.items()
    for letter in letters
}
_CONTROLS = {"F": 1, "H": 1, "W": 1, "K": 2}
_MODELLED = "ADJMOQSUWXYZ"
_BEHAVIOURAL = re.compile(r"(poly|value|vol|cur|table|laplace|freq)\b", re.IGNORECASE)
_WAVEFORMS = ("sin", "pulse", "pwl", "exp", "sffm", "am")
_RATINGS = ("v", "irms", "ipk", "tol", "pwr", "mfg", "pn", "type")
_FIELD = re.compile(rf"(?:{EXPRESSION.pattern}|[^\s,])+")


def read_element(card: Card, scope: Scope, models: Container[str]) -> list[Element]:
    """The element on a card, followed by any parasitic parts that LTspice writes into its line."""
    name, *fields = _FIELD.findall(tight(card.text)) or [card.text]
    kind = name[0].upper()
    if kind not in _PINS:
        raise ValueError(f"{name!r} is not a SPICE element; a comment starts with *")
    plain = next(
        (i for i, text in enumerate(fields) if "=" in text or text.lower() == "params:"), len(fields)
    )
    pins, controls = _PINS[kind], _CONTROLS.get(kind, 0)
    if kind in "EFGH" and len(fields) > 2 and _BEHAVIOURAL.match(fields[2]):
        nodes = tuple(map(node_name, fields[:2]))
        rest = card.text.split(maxsplit=3)[-1]
        rest = re.sub(r"^value\s*(?=\{)", "value=", rest, flags=re.IGNORECASE)
        return [Element(name, nodes, extra=scope.verbatim(rest), origin=card.origin)]
    if kind == "A" and fields:
        return [Element(name, (), model=fields[-1], controls=tuple(fields[:-1]), origin=card.origin)]
    if kind == "X":
        pins = max(plain - 1, 1)
    elif kind in "DMQ":
        last = [i for i in range(pins, plain) if fields[i].lower() in models]
        unread = [i for i in range(pins, plain) if scope.number(fields[i]) is None]
        pins = (last or unread or [max(pins, plain - 1)])[-1]
    modelled = kind in _MODELLED
    if plain < pins + controls + modelled:
        raise ValueError(f"{name} needs {pins} nodes" + (" and a model" if modelled else ""))
    nodes = tuple(node_name(_unwrapped(text)) for text in fields[:pins])
    element = Element(name, nodes, controls=tuple(fields[pins : pins + controls]), origin=card.origin)
    fields = [text for text in fields[pins + controls :] if text.lower() != "params:"]
    if kind in "BT":
        rest = card.text.split(maxsplit=pins + 1)[-1]
        return [replace(element, extra=scope.verbatim(rest))]
    if kind in "VI":
        return _with_parasitics(_source(element, WORD.findall(" ".join(fields)), scope))
    if modelled:
        element = replace(element, model=fields.pop(0))
    return _with_parasitics(_part(element, fields, scope, models))


def _unwrapped(node: str) -> str:
    """Drop the brackets of `E1 out 0 (a,b) 2`, but not those of KiCad's `Net-(R1-Pad1)`."""
    return node.strip("()") if node.startswith("(") or "(" not in node else node


def _part(element: Element, words: list[str], scope: Scope, models: Container[str]) -> Element:
    kind, value, model = element.kind, None, element.model
    if kind in "RCL":
        model = next((word for word in words[:2] if word.lower() in models and not word[0].isdigit()), None)
        text = re.sub(rf"(?i)^{kind}=", "", " ".join(word for word in words if word != model))
        text = re.sub(r"(?i)\btc=(\S+) ([^\s=]+)(?!\S)", r"tc=\1 tc2=\2", text)
        words = _FIELD.findall(re.sub(r"(?i)\btc=", "tc1=", text))
    if words and (value := scope.number(words[0])) is not None:
        words = words[1:]
        if words and words[0][0].isdigit():
            raise ValueError(f"{element.name} has two values; write a decimal point, not a comma or a gap")
        if kind in "RCL" and words and re.fullmatch(r"(?i)(meg|[kmunpf])?(ohms?|[fh])?", words[0]):
            raise ValueError(f"{element.name}: write the unit {words[0]!r} against its number, with no gap")
    elif kind in "RCLEFGHK" and model is None and scope.parent is None:
        if not words:
            raise ValueError(f"{element.name} needs {len(element.nodes)} nodes and a value")
        if not EXPRESSION.search(words[0]):
            raise ValueError(f"{element.name}: {words[0]!r} is not a number, parameter or model")
    if kind in "RCL" and scope.parent is None:
        for word in words:
            if "=" not in word and not EXPRESSION.search(word):
                raise ValueError(f"{element.name}: {word!r} is not a model or setting; a comment follows ;")
    params, extra = scope.settings(words, _RATINGS if kind in "RCL" else ())
    return replace(element, value=value, model=model, params=params, extra=extra)


def _source(element: Element, words: list[str], scope: Scope) -> Element:
    groups: dict[str, list[str]] = {"dc": []}
    current, settings = groups["dc"], []
    for word in words:
        keyword, _, given = word.lower().partition("=")
        keyword = {"sine": "sin"}.get(keyword, keyword)
        if keyword in ("dc", "ac", *_WAVEFORMS):
            current = groups.setdefault(keyword, [])
            current.extend([given] if given else [])
        elif given:
            settings.append(word)
        else:
            current.append(word)
    params, extra = scope.settings(settings)
    numbers = {
        key: [value for word in group if (value := scope.number(word)) is not None]
        for key, group in groups.items()
    }
    if len(groups["dc"]) == len(numbers["dc"]) > 1:
        raise ValueError(f"{element.name} has two values; write a decimal point, not a comma or a gap")
    if any(len(numbers[key]) < len(groups[key]) for key in groups):
        if scope.parent is None:
            for word in groups["dc"][:1]:
                if not EXPRESSION.match(word) and not numbers["dc"] and word.lower()[:2] != "tr":
                    raise ValueError(f"{element.name}: {word!r} is not a number, parameter or waveform")
        text = " ".join(
            f"{key}({' '.join(group)})" if key in _WAVEFORMS else " ".join([key, *group])
            for key, group in groups.items()
            if group or key == "ac"
        )
        return replace(element, params=params, extra=scope.verbatim(f"{text} {extra}".strip()))
    if "ac" in numbers:
        params |= dict(zip(("ac", "acphase"), numbers["ac"] or [1.0], strict=False))
    value, waveform = numbers["dc"][0] if numbers["dc"] else 0.0, ""
    for shape in numbers.keys() & _WAVEFORMS:
        if len(numbers[shape]) < 2:
            raise ValueError(f"{element.name}: {shape} needs at least two numbers")
        waveform = f"{shape}({' '.join(map(write_number, numbers[shape]))})"
        if not numbers["dc"]:
            if shape in ("sffm", "am") or (shape == "pwl" and numbers[shape][0] < 0):
                return replace(element, params=params, extra=f"{waveform} {extra}".strip())
            value = _initial_value(shape, numbers[shape])
    if repeats := [f"{key}={write_number(params.pop(key))}" for key in ("r", "td") if key in params]:
        waveform = " ".join([waveform, *repeats])
    return replace(element, value=value, params=params, waveform=waveform, extra=extra)


def _initial_value(shape: str, numbers: list[float]) -> float:
    """A waveform's value at time 0, which ngspice takes for the DC value that was left out."""
    if shape == "sin" and len(numbers) > 5:
        return numbers[0] + numbers[1] * math.sin(math.radians(numbers[5]))
    return numbers[1 if shape == "pwl" else 0]


def _with_parasitics(element: Element) -> list[Element]:
    """Turn LTspice's `Rser`, `Lser`, `Rpar` and `Cpar` into parts, since ngspice lacks them."""
    if element.kind not in "CLV":
        return [element]
    params, parts = dict(element.params), []
    first, second = element.nodes
    for key in ("rser", "lser", "rpar", "cpar"):
        if value := params.pop(key, 0):
            nodes = element.nodes
            if key.endswith("ser"):
                inner = node_name(f"{element.name}_{key}")
                nodes, first = (first, inner), inner
            parts.append(Element(f"{key.title()}_{element.name}", nodes, value, origin=element.origin))
    return [replace(element, nodes=(first, second), params=params), *parts]
