"""From a deck's blocks to a flat circuit."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from .block import Block, Definition, Guard, Template
from .cards import MAX_DEPTH, Card
from .dialects import ambiguous, formula, names_in
from .expression import Call, Expression, Name, Number, Probe, walk
from .flat import NOTHING, Flat, Instance, Waveform
from .laws import law_of
from .lines import Line
from .model_choice import fitting_bins, model_of
from .names import GROUND, node_name, part_name, unknown
from .options import OF_SIZES, OF_THE_CIRCUIT
from .parts import Model
from .plain import plain_instance
from .scope import Lacking, Scope
from .translation import Translation
from .words import FIELD

MAX_INSTANCES = 100_000
MULTIPLIED = "BCDFGIJLMQRXZ"
"""The kinds of element that take a multiplier."""
GLOBAL_PREFIX = node_name("$g_")
"""LTspice and PSpice make nodes global by this start of their names."""

_LENGTHS = dict.fromkeys(("w", "l", "pd", "ps", "sa", "sb", "sd", "sc"), 1) | {"ad": 2, "as": 2}
_INITIAL = {"Q": ("icvbe", "icvce"), "M": ("icvds", "icvgs", "icvbs"), "J": ("icvds", "icvgs")}
_VOLTAGE_SETTING = re.compile(r"\bv\s*\(((?:[^()]|\([^()]*\))*)\)\s*=?\s*", re.IGNORECASE)


class Place(NamedTuple):
    """One use of a block."""

    scope: Scope
    prefix: str = ""
    pins: Mapping[str, str] = {}
    m: float | None = None
    """The product of the multipliers around it, if any is given."""


class Settings(NamedTuple):
    """What the deck's top level says for all of it."""

    options: Mapping[str, float] = NOTHING
    global_nodes: frozenset[str] = frozenset()
    lacking: tuple[str, ...] = ()

    @classmethod
    def of(cls, scope: Scope) -> "Settings":
        options, lacking = {}, []
        global_nodes: set[str] = set()
        for card, guard in scope.block.directives:
            with card.blamed():
                if card.keyword == ".global" and scope.holds(guard):
                    global_nodes.update(map(node_name, FIELD.findall(card.rest)))
                for word in FIELD.findall(card.rest) if card.keyword == ".options" else ():
                    name, _, text = word.lower().partition("=")
                    if name in OF_THE_CIRCUIT or name in OF_SIZES:
                        options[name] = constant(scope, text, card)
                    else:
                        lacking.append(f"the option {name}")
        return cls(options, frozenset(global_nodes), tuple(lacking))


def constant(scope: Scope, text: str, card: Card) -> float:
    """The value of text that must be a number whoever simulates."""
    with card.blamed():
        try:
            return scope.number(scope.translation.expression(text), card)
        except Lacking as lack:
            raise ValueError(f"{lack} must be a number here") from None


def voltage_settings(card: Card) -> list[tuple[str, str]]:
    """The nodes and values of an `.ic` or `.nodeset` card."""
    before, *pieces = _VOLTAGE_SETTING.split(card.rest)
    pairs = [(node.strip(), text.strip(" \t,")) for node, text in zip(pieces[::2], pieces[1::2], strict=True)]
    if before.strip() or not all(text and "," not in node and "=" not in text for node, text in pairs):
        raise card.error(f"ngspice's {card.keyword} takes only settings such as v(out)=1")
    return [(node_name(node), text) for node, text in pairs]


class Elaboration:
    """Collects the instances that some cards stand for."""

    def __init__(self, translate: Callable[[Block], Translation], settings: Settings) -> None:
        self.translate, self.settings = translate, settings
        self.instances: list[Instance] = []
        self.lacking = dict.fromkeys(settings.lacking)
        self.voltages: dict[str, dict[str, float]] = {".ic": {}, ".nodeset": {}}
        self.set_nodes: dict[str, Card] = {}
        self.bins: set[Card] = set()
        """The cards of binned models that a transistor's size lies in, or on the edge of."""
        self._sizes: dict[Block, tuple[int, int]] = {}
        self._calls: dict[str, str] = {}

    def flat(self) -> Flat:
        options = {key: value for key, value in self.settings.options.items() if key in OF_THE_CIRCUIT}
        ic, nodeset = self.voltages.values()
        return Flat(tuple(self.instances), ic, nodeset, options, tuple(self.lacking))

    def block(self, place: Place) -> None:
        scope = place.scope
        self.parts(scope.block.parts, place)
        for card, guard in scope.block.directives:
            if card.keyword not in self.voltages:
                self.lacking |= {f"{card.keyword} within a subcircuit": None} if scope.caller else {}
            elif scope.holds(guard):
                for node, text in voltage_settings(card):
                    self.set_nodes[node := self._node(node, place)] = card
                    self.voltages[card.keyword][node] = constant(scope, text, card)

    def parts(self, parts: Iterable[tuple[Card, Guard]], place: Place) -> None:
        scope, add = place.scope, self.instances.append
        short = place.m is None and scope.translation.dialect != "hspice"
        for card, guard in parts:
            if guard and not scope.holds(guard):
                continue
            if short and (instance := plain_instance(card, scope)):
                add(self._placed(instance, place) if place.prefix else instance)
                continue
            for line in scope.translation.part(card):
                with card.blamed():
                    try:
                        self._line(line, card, place)
                    except Lacking as lack:
                        self.lacking[f"{lack} in {place.prefix}{line.name}"] = None
                        if line.kind != "X":
                            bare = Instance(line.name.lower(), line.kind, line.nodes, origin=card.origin)
                            add(self._placed(bare, place))

    def _node(self, node: str, place: Place) -> str:
        if node == GROUND or node in self.settings.global_nodes or node.startswith(GLOBAL_PREFIX):
            return node
        return place.pins.get(node) or place.prefix + node

    def _placed(self, instance: Instance, place: Place) -> Instance:
        if not place.prefix:
            return instance
        return instance._replace(
            name=place.prefix + instance.name,
            nodes=tuple([self._node(node, place) for node in instance.nodes]),
            controls=tuple([place.prefix + name for name in instance.controls]),
            law=instance.law and self._placed_law(instance.law, place),
        )

    def _placed_law(self, tree: Expression, place: Place) -> Expression:
        match tree:
            case Call(function, arguments):
                return Call(function, tuple([self._placed_law(argument, place) for argument in arguments]))
            case Probe("v", names):
                return Probe("v", tuple(self._node(name, place) for name in names))
            case Probe(_, names):
                return Probe("i", (place.prefix + part_name(names[0]),))
        return tree

    def _line(self, line: Line, card: Card, place: Place) -> None:
        kind, scope = line.kind, place.scope
        if kind == "X":
            self._call(line, card, place)
            return
        if place.m not in (None, 1) and (kind not in f"{MULTIPLIED}EKV" or kind == "F"):
            raise ValueError(f"ngspice cannot multiply {line.name}; copy the subcircuit in place of its m")
        if kind in "AOPTUYZ":
            raise Lacking(f"the {'XSPICE' if kind == 'A' else kind} element")
        params = {key: scope.number(text, card) for key, text in line.settings.items() if key != "ic"}
        initial = FIELD.findall(line.settings.get("ic", ""))
        params |= zip(
            _INITIAL.get(kind, ["ic"]), (scope.number(text, card) for text in initial), strict=False
        )
        params |= dict.fromkeys(line.flags, 1.0)
        controls = tuple(name.lower() for name in line.controls)
        instance = Instance(line.name.lower(), kind, line.nodes, params, None, controls, origin=card.origin)
        behavioural = kind == "B" or line.form in ("law", "table")
        value = scope.settled(line.value, card, behavioural) if line.value else None
        if behavioural or line.form == "poly" or (kind in "REFGH" and not isinstance(value, Number | None)):
            instance = self._behavioural(instance, line, card, place)
        else:
            if value is not None:
                if kind in "VI" and not isinstance(value, Number):
                    raise ValueError(f"only a B source can follow {line.value}, not {line.name}")
                params["value"] = (scope.number(line.value, card) or 1e-3 * (kind == "R")) + 0.0
            if kind in MULTIPLIED and (m := self._multiplier(line, params.get("m"), place)) is not None:
                params["m"] = m
            self._size(kind, params)
            if line.model:
                instance = instance._replace(model=self._model(line, params, scope))
            if line.form:
                instance = instance._replace(waveform=_waveform(line, params, card, scope))
        self.instances.append(self._placed(instance, place))

    def _multiplier(self, line: Line, own: float | None, place: Place) -> float | None:
        if own is not None and own <= 0:
            raise ValueError(f"the multiplier m of {line.name} must be above 0")
        if own is None or place.m is None:
            return own or place.m
        if place.scope.translation.dialect in (None, "ngspice"):
            if names_in(line.settings.get("m", "1")) == {"m"} and own == place.m:
                return own
            if own != 1:
                raise ambiguous(
                    f"HSPICE multiplies the m of {line.name} by its subcircuit's, but ngspice drops it"
                )
        return own * place.m

    def _size(self, kind: str, params: dict[str, float]) -> None:
        options = self.settings.options
        if kind in "MRC" and (scale := options.get("scale", 1)) != 1:
            params |= {key: params[key] * scale**power for key, power in _LENGTHS.items() if key in params}
        for key in ("l", "w", "ad", "as") if kind == "M" else ():
            if f"def{key}" in options:
                params.setdefault(key, options[f"def{key}"])

    def _behavioural(self, instance: Instance, line: Line, card: Card, place: Place) -> Instance:
        kind, scope, params = line.kind, place.scope, dict(instance.params)
        gives = line.form if kind == "B" else "v" if kind in "EH" else "i"
        law = law_of(line, card, scope)
        if Name("hertz") in walk(law):
            raise Lacking("a value that follows the frequency")
        if place.m not in (None, 1) and any(isinstance(n, Probe) and n.kind == "i" for n in walk(law)):
            raise ValueError(f"ngspice cannot multiply {line.name}; copy the subcircuit in place of its m")
        tc1, tc2 = params.pop("tc1", 0), params.pop("tc2", 0)
        if tc1 or tc2:
            drift = formula("1+a*(temper-27)+b*(temper-27)*(temper-27)", Number(tc1), Number(tc2))
            law = Call("/" if kind == "R" else "*", (law, drift))
        if gives == "i" and (m := self._multiplier(line, params.pop("m", None), place)) is not None:
            params["m"] = m
        if others := [key for key, value in params.items() if key != "m" and (key != "noisy" or value)]:
            raise Lacking(f"the setting {others[0]}")
        params.pop("noisy", None)
        return Instance(
            instance.name, "B", line.nodes[:2], params, law=law, law_gives=gives, origin=card.origin
        )

    def _model(self, line: Line, params: dict[str, float], scope: Scope) -> Model:
        name = line.model.lower()
        home = scope.around(scope.block.model_home(name) or scope.block)
        if name not in home.block.models and name in home.block.bins:
            names = fitting_bins(line, params, home, self.settings.options)
            self.bins.update(home.block.models[each][0][0] for each in names)
            name = names[0]
        model = model_of(name, home)
        if (
            model.kind == "d"
            and model.params.get("level") == 3
            and self.settings.options.get("scale", 1) != 1
        ):
            raise Lacking("the scaling of a level-3 diode")  # It differs between ngspice's versions.
        if model.extra and not re.fullmatch(r"version=\S+", model.extra):
            raise Lacking(f"the model {model.name} ({model.kind} {model.extra:.40})")
        params |= {key: model.params[key] for key in ("temp", "dtemp") if key in model.params.keys() - params}
        return model

    def _call(self, line: Line, card: Card, place: Place) -> None:
        scope = place.scope
        template = _template(line, scope.block)
        block, name = template.block, place.prefix + line.name.lower()
        if len(line.nodes) != len(template.pins):
            raise ValueError(
                f"{line.name} has {len(line.nodes)} nodes, {line.model} {len(template.pins)} pins"
            )
        if name in self._calls:
            raise ValueError(f"{line.name} is already defined at {self._calls[name]}")
        self._calls[name] = card.origin
        if not place.prefix and len(self.instances) + self._extent(block, ())[0] > MAX_INSTANCES:
            raise ValueError(
                f"with {line.name}, the circuit has more than the limit of {MAX_INSTANCES:,} parts"
            )
        given = {key: Definition(text, card) for key, text in line.settings.items()}
        inner = Scope(self.translate(block), scope, given)
        m = place.m
        if "m" not in block.params:
            m = self._multiplier(line, scope.number(given["m"].text, card) if "m" in given else None, place)
            inner.values |= {} if m is None else {"m": Number(m)}
        elif m is not None:
            own = scope.number(given["m"].text, card) if "m" in given else None
            inner.values["m"] = Number(self._multiplier(line, own, place) or 1)
            m = None
        for key in given.keys() - block.params.keys() - {"m"}:
            self._undeclared(key, line, card, inner)
        for key in scope.translation.captured(line, block.params):
            if scope.translation.calls_by_value:
                inner.values[key] = scope.fold(given[key].text)
            elif all(map(scope.defines, names_in(given[key].text) & block.params.keys())):
                _warn_of_capture(key, line, card, inner, scope)
        nodes = [self._node(node, place) for node in line.nodes]
        for pin, node in zip(template.pins, nodes, strict=True):
            if pin == GROUND != node:
                card.warn(
                    f"the pin gnd or 0 of {line.model} is ground itself, so {node!r} is not joined to it"
                )
        pins = dict(zip(template.pins[::-1], nodes[::-1], strict=True))
        self.block(Place(inner, f"{name}.", pins, m))

    def _undeclared(self, key: str, line: Line, card: Card, inner: Scope) -> None:
        """ngspice drops a setting that the subcircuit does not declare, where LTspice defines it."""
        block, caller = inner.block, inner.caller
        if not mentions(block, key):
            close = unknown(f"parameter of {line.model}", key, block.params.keys() - line.settings.keys())
            if "did you mean" in close:
                raise ValueError(close)
            card.warn(f"{line.model} has no parameter {key}, so it is passed over")
        elif caller and caller.defines(key) and not inner.translation.calls_by_value:
            raise ambiguous(
                f"{line.model} does not declare {key}, so plain ngspice would drop this value of it"
            )

    def _extent(self, block: Block, chain: tuple[Block, ...]) -> tuple[int, int]:
        """The most parts in a block, and how deep it goes, found without expanding it."""
        if block not in self._sizes:
            count, depth = len(block.parts) + 1, 1
            for card, guard in block.parts:
                if card.text[0] not in "xX":
                    continue
                with card.blamed():
                    line = self.translate(block).part(card)[0]
                    if guard and not block.subcircuit(line.model.lower()):
                        continue
                    inner = _template(line, block).block
                    if inner is block or inner in chain:
                        raise ValueError(f"the subcircuit {line.model} contains itself")
                    parts, below = self._extent(inner, (*chain, block)) if len(chain) < MAX_DEPTH else (0, 1)
                    count, depth = count + parts, max(depth, below + 1)
                    if len(chain) + depth > MAX_DEPTH:
                        raise ValueError(f"subcircuits are nested over {MAX_DEPTH} deep")
            self._sizes[block] = count, depth
        return self._sizes[block]


def _waveform(line: Line, params: dict[str, float], card: Card, scope: Scope) -> Waveform:
    if line.form not in ("sin", "pulse", "pwl", "exp"):
        raise Lacking(f"the waveform {line.form}")
    numbers = tuple(scope.number(text, card) for text in line.numbers)
    return Waveform(line.form, numbers, params.pop("r", None), params.pop("td", 0.0))


def _template(line: Line, block: Block) -> Template:
    if template := block.subcircuit(line.model.lower()):
        return template
    raise ValueError(
        unknown("subcircuit", line.model, (t.name for b in block.lineage for t in b.subcircuits.values()))
    )


def mentions(block: Block, name: str) -> bool:
    """Whether a subcircuit's own cards might read a parameter."""
    word = re.compile(rf"(?<![\w.]){re.escape(name)}(?![\w.])(?!\s*=[^=])", re.IGNORECASE)
    texts = [card.text.split(maxsplit=3)[-1] for card, _ in block.parts]
    texts += [card.rest for cards in block.models.values() for card, _ in cards]
    texts += [card.rest for _, guard in block.parts for card, _ in guard]
    return any(
        map(word.search, [*texts, *(d.text for d in (*block.params.values(), *block.functions.values()))])
    )


def _warn_of_capture(key: str, line: Line, card: Card, inner: Scope, caller: Scope) -> None:
    try:
        differs = inner.lookup(key) != caller.fold(line.settings[key])
    except Lacking:
        return
    if differs:
        card.warn(
            f"as in ngspice, {key}={line.settings[key]} reads the parameters of {line.model} itself; other "
            "simulators read the caller's, and so does this one if `dialect` names one of them"
        )
