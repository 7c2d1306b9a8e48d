"""Reading a SPICE deck. A deck is data: nothing in it is ever run as a command."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .builtin import BUILT_IN
from .cards import Card, CardReader, read_deck, split_lines
from .elements import read_element
from .netlist import Element, Model, Netlist, Subcircuit, model_names, node_name, unknown
from .pspice import translated
from .scope import WORD, Scope, assignments, tight

# Analyses and requests for output: they leave the circuit as it is.
_PASSED_OVER = re.compile(
    r"\.(op|dc|ac|tran|noise|tf|pz|sens|disto|sp|net|four|step|meas|measure|save|probe|print|plot|width"
    r"|backanno|wave|title|csparam|watch)"
)
_DISPLAY_OPTIONS = re.compile(
    r"(no)?(acct|list|mod|page|node|opts|init|post|probe|savecurrents|plotwinsize|numdgt|measdgt|filetype)"
)
_NUMERICS = re.compile(r"(reltol|vntol|abstol|chgtol|trtol|pivtol|pivrel|itl\d|method|maxord)=.+|noopac")
# What vendors and LTspice note on a model card, and no simulator reads.
_ANNOTATIONS = ("mfg", "type", "vceo", "icrating", "iave", "vpk", "ipk", "diss", "vds", "qg")
_TOLERANCE = re.compile(r"\s(dev|lot)(/\w+)*[\s=]+[\d.]+%?", re.IGNORECASE)
_RUNS_PROGRAMS = ("d_process", "d_cosim")
_MODEL_KINDS = {"res": "r", "cap": "c", "ind": "l", "lpnp": "pnp"}
_FITTING_MODELS = {"D": ("d",), "Q": ("npn", "pnp"), "M": ("nmos", "pmos", "vdmos"), "J": ("njf", "pjf")}


def parse(text: str, path: str | os.PathLike[str] | None = None, *, titled: bool = True) -> Netlist:
    """Read a deck, title line first. `path` names it in messages and anchors its `.include` cards."""
    return _parse(text, Path(path) if path else None, titled, CardReader())


def read_netlist(path: Path, within: Netlist | None = None) -> tuple[Netlist, list[Path]]:
    """The deck in a file, and all the files that it was read from.

    It may use the models and subcircuits of the netlist that it is to stand `within`.
    """
    reader = CardReader()
    return _parse(read_deck(path), path, True, reader, within), [path, *dict.fromkeys(reader.files)]


def _parse(
    text: str, path: Path | None, titled: bool, reader: CardReader, within: Netlist | None = None
) -> Netlist:
    title = split_lines(text)[0].strip() if titled else ""
    skip = int(titled and not title.startswith("."))
    cards = reader.read(text, path, skip)
    within = within or Netlist()
    try:
        netlist = _block(cards, Scope(), {*BUILT_IN, *(model.name.lower() for model in within.models)})
    except ValueError as error:
        if not title and cards[0].text[0] != "." and str(error).startswith(f"{cards[0].origin}:"):
            raise ValueError(f"{error} (if this line is a title, start it with *)") from None
        raise
    shared = within.extended((), netlist.models, netlist.subcircuits)
    netlist = replace(netlist, models=shared.models, subcircuits=shared.subcircuits)
    defined = {model.name.lower() for model in netlist.models}
    netlist = netlist.extended((), [model for name, model in BUILT_IN.items() if name not in defined])
    check_references(netlist, reader.absent)
    if skip and title[:1].isalpha():
        _check_title(Card(title, f"{path}, line 1" if path else "line 1"), netlist)
    used = netlist.references() | defined
    if not skip:
        title = " ".join(title.split()[1:]) if title.lower().startswith(".title") else ""
    netlist = replace(netlist, title=title, models=tuple(m for m in netlist.models if m.name.lower() in used))
    return translated(netlist, "\n".join(card.text for card in cards))


@contextmanager
def _located(card: Card) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise card.error(str(error)) from None


def _nest(cards: list[Card]) -> tuple[list[Card], list[list[Card]]]:
    """Separate a block's own cards from its subcircuits, each of which starts with its head."""
    own: list[Card] = []
    blocks: list[list[Card]] = []
    depth = 0
    for card in cards:
        if card.keyword == ".subckt" and not depth:
            blocks.append([])
        depth += {".subckt": 1, ".ends": -1}.get(card.keyword, 0)
        if not 0 <= depth <= 50:
            raise card.error(".ends has no .subckt" if depth < 0 else "subcircuits are nested over 50 deep")
        if depth:
            blocks[-1].append(card)
        elif card.keyword != ".ends":
            own.append(card)
    if depth:
        raise blocks[-1][0].error(".subckt has no .ends")
    return own, blocks


def _block(cards: list[Card], scope: Scope, outer_models: set[str]) -> Netlist:
    own, blocks = _nest(cards)
    known = set(outer_models)
    for card in own:
        with _located(card):
            if card.keyword in (".param", ".params"):
                scope.expressions |= assignments(card.text[len(card.keyword) :])
            elif card.keyword == ".model":
                known.update(*map(model_names, card.text.split()[1:2]))
    elements: list[Element] = []
    models: dict[str, Model] = {}
    definitions: dict[str, str] = {}
    directives: list[str] = []
    numerics: dict[str, str] = {}
    temps = Netlist().temps
    for card in own:
        keyword = card.keyword
        rest = card.text[len(keyword) :].strip()
        with _located(card):
            if not keyword.startswith("."):
                elements += read_element(card, scope, known)
            elif keyword == ".model":
                model = _model(rest, card.origin, scope, models)
                models.setdefault(model.name.lower(), model)  # As in ngspice, the first one counts.
            elif keyword in (".param", ".params"):
                for name, expression in assignments(rest).items():
                    definitions[name] = f".param {name}={scope.written(expression)}"
            elif keyword == ".func":
                definitions[rest] = card.text
            elif keyword == ".temp":
                temps = _temperatures(WORD.findall(rest.lstrip("=")), scope)
            elif keyword in (".options", ".option", ".opt"):
                options = {word.partition("=")[0].lower(): word for word in WORD.findall(tight(rest))}
                if "temp" in options:
                    temps = _temperatures([options.pop("temp")[5:]], scope)
                for key in [key for key, word in options.items() if _NUMERICS.fullmatch(word.lower())]:
                    numerics[key] = scope.verbatim(options.pop(key)[len(key) + 1 :])
                kept = [word for key, word in options.items() if not _DISPLAY_OPTIONS.fullmatch(key)]
                directives += [scope.verbatim(f".options {' '.join(kept)}")] if kept else []
            elif keyword in (".ic", ".nodeset", ".global"):
                directives.append(scope.verbatim(card.text))
            elif not _PASSED_OVER.fullmatch(keyword):
                raise ValueError(f"{keyword} is not supported")
    subcircuits = {sub.name.lower(): sub for sub in (_subcircuit(b, scope, known) for b in reversed(blocks))}
    return Netlist(
        "",
        tuple(elements),
        tuple(models.values()),
        tuple(subcircuits.values())[::-1],
        tuple(directives),
        tuple(definitions.values()),
        temps,
        numerics,
    )


def _temperatures(words: list[str], scope: Scope) -> tuple[float, ...]:
    temps = tuple(value for word in words if (value := scope.number(word)) is not None)
    if not temps or len(temps) < len(words):
        raise ValueError("a temperature must be a number")
    return temps


def _model(text: str, origin: str, scope: Scope, earlier: dict[str, Model]) -> Model:
    words = WORD.findall(tight(_TOLERANCE.sub("", re.sub(r"(?i)\bako:\s*", "ako:", text))))
    if len(words) < 2:
        raise ValueError(".model needs a name and a type")
    name, kind, *settings = words
    base = Model(name, _MODEL_KINDS.get(kind.lower(), kind.lower()))
    if base.kind.startswith("ako:"):
        if base.kind[4:] not in earlier:
            raise ValueError(unknown("model", kind[4:], (model.name for model in earlier.values())))
        base = earlier[base.kind[4:]]
        settings = [word for word in settings if word.lower() != base.kind]
    if base.kind in _RUNS_PROGRAMS:
        raise ValueError(f"a {base.kind} model would run a program, and is refused")
    params, extra = scope.settings(settings, _ANNOTATIONS)
    return Model(name, base.kind, {**base.params, **params}, f"{base.extra} {extra}".strip(), origin)


def _subcircuit(cards: list[Card], outer: Scope, models: set[str]) -> Subcircuit:
    head, *body = cards
    names, *defaults = re.split(r"(?i)\sparams:|\s(?=\w+=)", tight(head.text), maxsplit=1)
    words = WORD.findall(names)
    with _located(head):
        if len(words) < 2:
            raise ValueError(".subckt needs a name")
        written = assignments("".join(defaults))
        scope = Scope(outer, written)
        params = {name: scope.written(expression) for name, expression in written.items()}
    pins = tuple(map(node_name, words[2:]))
    try:
        return Subcircuit(words[1], pins, _block(body, scope, models), params, head.origin)
    except ValueError as error:
        return Subcircuit(words[1], pins, Netlist(), params, head.origin, str(error))


def check_references(
    netlist: Netlist, absent: Sequence[str] = (), outer: Sequence[Netlist] = (), chain: Sequence[str] = ()
) -> None:
    """Check that what the elements name exists and fits, in the subcircuits that are used too."""
    levels = [netlist, *outer]
    models = {name: m for level in levels[::-1] for m in level.models for name in model_names(m.name)}
    blocks = {sub.name.lower(): sub for level in levels[::-1] for sub in level.subcircuits}
    names = {part.name.lower(): part for part in reversed(netlist.elements)}
    entered = set()
    for part in netlist.elements:
        model = (part.model or "").lower()
        with _located(Card(part.name, part.origin)):
            if (first := names[part.name.lower()]) is not part:
                raise ValueError(f"{part.name} is already defined at {first.origin}")
            for control in part.controls if part.kind != "A" else ():
                if control.lower() not in names:
                    raise ValueError(unknown("element", control, (other.name for other in names.values())))
            if part.kind == "X":
                if model not in blocks:
                    raise ValueError(
                        unknown("subcircuit", str(part.model), (b.name for b in blocks.values()))
                    )
                if len(part.nodes) != len(pins := blocks[model].pins):
                    raise ValueError(
                        f"{part.name} has {len(part.nodes)} nodes, {part.model} {len(pins)} pins"
                    )
                if model in chain:
                    raise ValueError(f"the subcircuit {part.model} contains itself")
            elif model and model not in models:
                hint = f" (copy its card from {absent[0]}, which was not found)" if absent else ""
                raise ValueError(unknown("model", str(part.model), (m.name for m in models.values())) + hint)
            elif part.kind in _FITTING_MODELS and models[model].kind not in _FITTING_MODELS[part.kind]:
                raise ValueError(f"{part.name} cannot use {part.model}, a {models[model].kind} model")
        if part.kind == "X" and model not in entered:
            entered.add(model)
            if blocks[model].fault:
                raise ValueError(blocks[model].fault)
            check_references(blocks[model].body, absent, levels, (*chain, model))


def _check_title(title: Card, netlist: Netlist) -> None:
    """SPICE would drop a part on the first line without a word."""
    models = {each.name.lower() for each in netlist.models} | {
        sub.name.lower() for sub in netlist.subcircuits
    }
    try:
        part = read_element(title, Scope(), models)[0]
    except ValueError:
        return
    whole = not part.opaque and (part.model.lower() in models if part.model else part.value is not None)
    wired = set(part.nodes) & set(netlist.nodes[1:])
    if whole and wired and len(title.text.split()) > 3 and not netlist.element(part.name):
        raise title.error(f"the first line is the title, so {part.name} would be lost; put a title above it")
