"""The syntax of an element's card, in any dialect, and how ngspice spells it."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from .block import unwrapped
from .names import node_name, part_name
from .numbers import read_number
from .words import ENCLOSED, FIELD, WORD, split_settings

SHAPES = ("sin", "pulse", "pwl", "exp", "sffm", "am", "trnoise", "trrandom")

_PINS = {
    letter: count
    for count, letters in {0: "AKX", 2: "BCDFHILRVW", 3: "JMQUZ", 4: "EGOPSTY"}.items()
    for letter in letters
}
_MAIN = {"R": ("r", "resistance"), "C": ("c", "cap", "capacitance"), "L": ("l", "inductance")}
_MAIN |= dict.fromkeys("DJQZ", ("area",))
# What LTspice notes on a part for the bill of materials, or for its own time steps.
_REMARKS = {"v", "irms", "ipk", "tol", "pwr", "mfg", "pn", "type", "tripdv", "tripdt"}
_FLAG = re.compile(r"\s(off|on|noiseless|thermal|tnodeout)(?=\s+\w+\s*=|\s*$)", re.IGNORECASE)
_FORM = re.compile(
    r"\s*(?:(poly)\s*\(\s*(\d+)\s*\)|(value|vol|cur)\s*(?:=|(?=[{('\"]))|(table)\s*=?\s*(?=[{']|[vi]\s*\())",
    re.IGNORECASE,
)
_IN_FREQUENCY = re.compile(r"\s(laplace|freq|chebyshev)\s*[={'(]", re.IGNORECASE)
_HSPICE_FORM = re.compile(r"^\s*(pwl)\s*\(|\s(max|min|abs|scale)\s*=", re.IGNORECASE)
_XSPICE_PORT = re.compile(r"%\w+|((?:[^\s,()\[\]~%]|(?<=-)\([^\s()]*\))+)")


class Line(NamedTuple):
    """An element's card, with its values still as text."""

    name: str
    nodes: tuple[str, ...]
    value: str = ""
    model: str = ""
    settings: Mapping[str, str] = {}
    controls: tuple[str, ...] = ()
    """The elements that it reads. Those of an E or G `poly` are pairs of nodes."""
    form: str = ""
    """`law` or `table`, of the expression in `value`; `poly`; a source's shape; or B's `v` or `i`."""
    numbers: tuple[str, ...] = ()
    """A waveform's numbers, a polynomial's coefficients or a table's points."""
    flags: tuple[str, ...] = ()
    sound: bool = True
    """Whether ngspice reads the card as it is written."""

    @property
    def kind(self) -> str:
        return self.name[0].upper()

    def expressions(self) -> Iterator[str]:
        if self.value:
            yield self.value
        yield from self.numbers
        for name, text in self.settings.items():
            yield from FIELD.findall(text) if name == "ic" else [text]

    def written(self) -> str:
        kind, settings, numbers = self.kind, dict(self.settings), " ".join(self.numbers)
        words = [*self.controls, self.value, self.model]
        if kind in "VI":
            signal = [settings.pop(key) for key in ("ac", "acphase") if key in settings]
            words = [self.value and f"dc {self.value}", "ac" * bool(signal), *signal]
            words.append(self.form and f"{self.form}({numbers})")
        elif kind == "B":
            words = [f"{self.form}={self.value}"]
        elif self.form == "law":
            words = [f"value={self.value}"]
        elif self.form == "table":
            pairs = zip(self.numbers[::2], self.numbers[1::2], strict=True)
            words = ["table", self.value, "=", *(f"({x},{y})" for x, y in pairs)]
        elif self.form == "poly":
            words = [f"poly({len(self.controls) // (2 if kind in 'EG' else 1)})", *self.controls, numbers]
        elif kind in "RCL" and self.value[:1] in ("{", "'"):  # ngspice finds no model after an expression.
            words = [self.model, self.value]
        elif kind in "DJQZ":
            words = [self.model, self.value and f"area={self.value}"]
        words = [*self.flags, *words] if kind == "A" else [*self.nodes, *words, *self.flags]
        return " ".join(
            filter(None, [self.name, *words, *(f"{key}={text}" for key, text in settings.items())])
        )


def read_line(text: str, is_model: Callable[[str], object]) -> Line:
    """Split an element's card. `is_model` takes a lower-case name."""
    name, *rest = text.split(maxsplit=1)
    kind, text = name[0].upper(), "".join(rest)
    if kind not in _PINS:
        raise ValueError(f"{name!r} is not a SPICE element; a comment starts with *")
    if kind in "BEG" and (found := _IN_FREQUENCY.search(text)):
        raise ValueError(f"{name}: ngspice has no {found[1].title()} source; build it from R, C and L parts")
    if kind == "U" and re.match(r"\w+\s*(\(|\$G_)", text):
        raise ValueError(f"{name} is one of PSpice's digital devices, which are not supported")
    if kind == "A":
        line = _xspice(name, text)
    elif kind in "VI":
        line = _source(*_pins(name, text, 2))
    elif kind in "EFGH":
        line = _controlled(*_pins(name, text, 2))
    else:
        line = _part(name, kind, text, is_model)
    safe = line._replace(
        name=part_name(name),
        nodes=tuple(node_name(unwrapped(node)) for node in line.nodes if node.strip("()")),
        controls=tuple(map(node_name if kind in "EG" else part_name, line.controls)),
    )
    before, after = ([each.name, *each.nodes, *each.controls] for each in (line, safe))
    same = [{"gnd": "0"}.get(word.lower(), word.lower()) for word in before] == [w.lower() for w in after]
    return safe if same else safe._replace(sound=False)


def _pins(name: str, text: str, count: int) -> tuple[Line, str]:
    """A line with its first nodes, and the text after them."""
    fields = FIELD.finditer(text)
    found = [field for _, field in zip(range(count), fields, strict=False) if "=" not in field[0]]
    if len(found) < count:
        raise ValueError(f"{name} needs {_PINS[name[0].upper()]} nodes")
    return Line(name, tuple(field[0] for field in found)), text[found[-1].end() :]


def _xspice(name: str, text: str) -> Line:
    before, settings = split_settings(text)
    if settings or len(words := before.rsplit(maxsplit=1)) < 2:
        function = next((word for word in before.split()[8:9]), "")
        raise ValueError(
            f"{name}: ngspice has no LTspice function {function}"
            if function
            else f"{name} needs ports and a model"
        )
    nodes = [port for port in _XSPICE_PORT.findall(words[0]) if port and port.lower() != "null"]
    ports = _XSPICE_PORT.sub(lambda port: node_name(port[1]) if port[1] else port[0], words[0])
    return Line(name, tuple(nodes), model=words[1], flags=(ports,))


def _source(line: Line, text: str) -> Line:
    groups: dict[str, list[str]] = {"dc": []}
    current, settings, sound = groups["dc"], {}, True
    for word in WORD.findall(re.sub(r"\s*=\s*", "=", text)):
        key, _, given = (word, "", "") if ENCLOSED.match(word) else word.partition("=")
        key = key.lower()
        if key in ("dc", "ac", "sine", "distof1", "distof2", *SHAPES):
            sound = sound and key != "sine" and not given and not groups.get(key)
            current = groups["sin" if key == "sine" else key] = groups["dc"] if key == "dc" else []
            current += [given] if given else []
        elif given or (key == "r" and "pwl" in groups):
            settings[key], sound = given or "0", sound and bool(given)
        else:
            current.append(word)
    if len(groups["dc"]) > 1:
        raise ValueError(_two_values(line.name, groups["dc"]))
    if len(groups.get("ac", ())) > 2:
        raise ValueError(f"{line.name}: AC takes a size and a phase, not {' '.join(groups['ac'])}")
    if "ac" in groups:
        settings |= zip(("ac", "acphase"), groups["ac"] or ["1"], strict=False)
    shapes = [shape for shape in SHAPES if shape in groups]
    if len(shapes) > 1:
        raise ValueError(f"{line.name} has two waveforms, {shapes[0]} and {shapes[1]}")
    if "file" in settings:
        raise ValueError(f"{line.name}: ngspice reads no waveform from a file; list its points in pwl()")
    shape = "".join(shapes)
    if shape and (len(groups[shape]) < 2 or (shape == "pwl" and len(groups[shape]) % 2)):
        raise ValueError(
            f"{line.name}: {shape} needs {'pairs of' if shape == 'pwl' else 'at least two'} numbers"
        )
    sound = sound and (bool(groups["dc"]) or not re.search(r"(?i)\bdc\b", text))
    numbers = tuple(groups.get(shape, ()))
    return line._replace(
        value="".join(groups["dc"]), settings=settings, form=shape, numbers=numbers, sound=sound
    )


def _two_values(name: str, words: list[str]) -> str:
    if read_number(words[1]) is not None:
        return f"{name} has two values; write a decimal point, not a comma or a gap"
    if re.fullmatch(r"(?i)(meg|[kmunpf])?(ohms?|[fhva])?", words[1]):
        return f"{name}: write the unit {words[1]!r} against its number, with no gap"
    return f"{name}: {words[1]!r} is not a model or setting; a comment follows ;"


def _controlled(line: Line, text: str) -> Line:
    name, by_voltage = line.name, line.kind in "EG"
    text = re.sub(r"(?i)^\s*(vcvs|vccs|ccvs|cccs)\s", " ", text)
    form = _FORM.match(text)
    if not form and (found := _HSPICE_FORM.search(text)):
        raise ValueError(f"{name}: ngspice's source has no {found[1] or found[2]}; write it as a B source")
    if form and form[3]:
        before, listed = split_settings(text[form.end() :])
        sound = "=" in form[0]
        return line._replace(form="law", value=before.strip(), settings=dict(listed), sound=sound)
    if form and form[4]:
        text = text[form.end() :]
        if not (given := ENCLOSED.match(text) or re.match(r"[^)]*\)", text)):
            raise ValueError(f"{name}: write a table as TABLE {{input}} = (x1, y1) (x2, y2)")
        before, listed = split_settings(text[given.end() :].lstrip(" \t="))
        points = tuple(WORD.findall(before))
        if len(points) < 4 or len(points) % 2:
            raise ValueError(f"{name}: a table needs two or more pairs of numbers")
        sound = bool(re.match(r"\s*=\s*\(\s*[^(\s]", text[given.end() :])) and "=" not in form[0]
        return line._replace(form="table", value=given[0], numbers=points, settings=dict(listed), sound=sound)
    before, listed = split_settings(
        re.sub(r"(?i)\s(table|tbl)\s*\(", r" table=(", text[form.end() if form else 0 :])
    )
    settings, count = dict(listed), (int(form[2]) if form else 1) * (2 if by_voltage else 1)
    fields = [field for field in FIELD.findall(before.replace(")(", ") (")) if field.strip("()")]
    controls, numbers = tuple(map(unwrapped, fields[:count])), tuple(WORD.findall(" ".join(fields[count:])))
    if not form and len(controls) == count and (pairs := settings.pop("table", settings.pop("tbl", ""))):
        law = f"table({'v' if by_voltage else 'i'}({','.join(controls)}),{','.join(WORD.findall(pairs))})"
        return line._replace(form="law", value=law, settings=settings, sound=False)
    if not numbers or not count:
        raise ValueError(f"{name} needs {'4 nodes' if by_voltage else '2 nodes, a source'} and a value")
    if form or len(numbers) > 1:
        return line._replace(
            form="poly", controls=controls, numbers=numbers, settings=settings, sound=bool(form)
        )
    wiring = {"nodes": line.nodes + controls} if by_voltage else {"controls": controls}
    return line._replace(value=numbers[0], settings=settings, **wiring)  # type: ignore[arg-type]


def _part(name: str, kind: str, text: str, is_model: Callable[[str], object]) -> Line:
    flags = () if kind in "BKTX" else tuple(flag.lower() for flag in _FLAG.findall(text))
    plain = _FLAG.sub("", text) if flags else text
    before, listed = split_settings(re.sub(r"(?i)\bparams?\s*:", " ", plain) if kind == "X" else plain)
    fields, settings, pins = FIELD.findall(before), dict(listed), _PINS[kind]
    if empty := next((key for key, value in listed if not value), None):
        raise ValueError(f"{name}: {empty} is given no value")
    sound = len(settings) == len(listed) and not (kind == "X" and "," in ENCLOSED.sub("", text))
    if kind in "XP":
        pins = max(len(fields) - 1, 0)
    elif kind in "DMQ":
        models = [at for at in range(pins, len(fields)) if is_model(fields[at].lower())]
        unread = [at for at in range(pins, len(fields)) if read_number(fields[at]) is None]
        pins = (models or unread or [max(pins, len(fields) - 1)])[-1]
    needed = {"K": 3, "W": 2}.get(kind, kind not in "BCLRT")
    if len(fields) < pins + needed:
        wanted = {"K": "two inductors and a coupling", "X": "nodes and a subcircuit"}.get(kind)
        raise ValueError(f"{name} needs {wanted or f'{pins} nodes' + ' and a model' * needed}")
    nodes, words = fields[:pins], fields[pins:]
    if kind == "Q" and pins > 3 and nodes[3][0] == "[":  # PSpice's way to tell a substrate from a model
        nodes[3], sound = nodes[3].strip("[]"), False
    if kind in "RCLB" and (remarks := settings.keys() & _REMARKS - ({"v"} if kind == "B" else set())):
        settings, sound = {key: value for key, value in settings.items() if key not in remarks}, False
    if "noiseless" in flags:
        flags, sound = tuple(flag for flag in flags if flag != "noiseless"), False
        settings |= {"noisy": "0"} if kind == "R" else {}
    controls, model, form = [], "", ""
    if kind in "KW":
        count = 1 if kind == "W" else len(words) - 1
        controls, words = words[:count], words[count:]
    if kind in "RCL":
        model = next((word for word in words[:2] if is_model(word.lower()) and not word[0].isdigit()), "")
        sound = sound and not (model and words[0] != model and read_number(words[0]) is None)
        words = [word for word in words if word != model]
        if "tc" in settings:
            settings |= zip(("tc1", "tc2"), WORD.findall(settings.pop("tc")), strict=False)
            sound = False
    elif kind == "B":
        if len(forms := [key for key in "vir" if key in settings]) != 1:
            raise ValueError(f"{name} needs either V=expression or I=expression")
        form = forms[0]
        words.append(settings.pop(form))
    elif kind not in "KT":
        model = words.pop(0)
        sound = sound and not words
        if kind == "M" and len(words) == 2:  # SPICE 2's length and width
            settings, words = {"l": words[0], "w": words[1], **settings}, []
    words += [settings.pop(key) for key in _MAIN.get(kind, ()) if key in settings]
    if len(words) > (kind in "BCDJKLQRZ"):
        raise ValueError(_two_values(name, words if len(words) > 1 else [model, *words]))
    if kind in "RCL" and not (words or model or settings.keys() & {"q", "flux"}):
        raise ValueError(f"{name} needs 2 nodes and a value")
    return Line(name, tuple(nodes), "".join(words), model, settings, tuple(controls), form, (), flags, sound)
