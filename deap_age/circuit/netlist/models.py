"""The syntax of a `.model` card, and the names of its parameters."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from .numbers import read_number
from .parts import Model
from .words import ENCLOSED, WORD, split_settings

FITTING = {
    "D": ("d",),
    "Q": ("npn", "pnp"),
    "M": ("nmos", "pmos", "vdmos", "nsoi", "psoi"),
    "J": ("njf", "pjf"),
    "S": ("sw", "vswitch"),
    "W": ("csw", "iswitch"),
    "R": ("r", "res"),
    "C": ("c", "cap"),
    "L": ("l", "ind"),
}
"""The types of model that each kind of element takes."""

_NUMERIC = {"lpnp", *(kind for kinds in FITTING.values() for kind in kinds)}
_HEAD = re.compile(r"\S+\s+([^\s(]+)\s+(?:ako:\s*([^\s(]+)\s*)?([a-z]\w*+(?!\s*=))?(.*)", re.IGNORECASE)
_TOLERANCE = re.compile(r"\s(dev|lot)(/\w+)*[\s=]+[\d.]+%?", re.IGNORECASE)
# What vendors and LTspice note on a card, and no simulator reads.
_REMARKS = {"mfg", "type", "vceo", "icrating", "iave", "vpk", "ipk", "diss", "vds", "qg", "noiseless"}
_RUNS_PROGRAMS = ("d_process", "d_cosim")
_FAMILIES = {"pnp": "npn", "pmos": "nmos", "pjf": "njf"}
_SPELLINGS = {
    "d": "is=js cjo=cj0=cj vj=pb m=mj cjp=cjsw ikf=ik cta=ctc tpb=tvj ibv=ib trs=trs1 "
    "tnom=tref n rs tt bv eg xti",
    "npn": "vaf=va ikf=ik var=vb ise=c2 isc=c4 vje=pe mje=me vjc=pc mjc=mc cjs=csub=ccs vjs=ps mjs=ms "
    "trb1=trb trc1=trc tre1=tre nkf=nk tnom=tref is bf br nf nr ne nc ikr rb re rc cje cjc tf tr",
    "nmos": "vto=vt0 uo=u0 kp gamma phi lambda tox rd rs level",
    "njf": "vto=vt0 beta lambda rd rs cgs cgd",
    "r": "tc1=tc1r tc2=tc2r narrow=dw short=dlr",
}
_MAIN_NAMES = {
    family: {name: names.split("=")[0] for names in spellings.split() for name in names.split("=")}
    for family, spellings in _SPELLINGS.items()
}


class ModelLine(NamedTuple):
    """A `.model` card, with its values still as text."""

    name: str
    kind: str
    settings: Mapping[str, str]
    rest: str = ""
    """Flags such as `pchan`, or all the settings of a type whose values need not be numbers."""
    base: str = ""
    """The model that PSpice's `AKO:` starts from."""
    sound: bool = True
    """Whether ngspice reads the card as it is written."""
    strays: tuple[str, ...] = ()
    """Numbers that belong to no setting."""

    def expressions(self) -> Iterator[str]:
        yield from (text for name, text in self.settings.items() if name != "version")
        yield from (text for text in ENCLOSED.findall(self.rest) if text[0] != '"')

    def written(self) -> str:
        words = [self.rest, *(f"{key}={text}" for key, text in self.settings.items())]
        return f".model {self.name} {self.kind} ({' '.join(words).strip()})"


def _balanced(text: str) -> str:
    """Text without the brackets that belong to the card."""
    for _ in range(text.count(")") - text.count("(")):
        text = " ".join(text.rsplit(")", 1))
    return text.strip(" \t,").removesuffix("(").strip()


@lru_cache(maxsize=2048)
def read_model(text: str) -> ModelLine:
    if not (head := _HEAD.fullmatch(text)) or not (head[2] or head[3]):
        raise ValueError(".model needs a name and a type")
    name, base, kind, written = head[1], head[2] or "", (head[3] or "").lower(), head[4]
    if kind in _RUNS_PROGRAMS:
        raise ValueError(f"a {kind} model would run a program, and is refused")
    if kind not in _NUMERIC and not base:
        return ModelLine(name, kind, {}, _balanced(written.strip().removeprefix("(")))
    plain = _TOLERANCE.sub("", written)
    before, listed = split_settings(plain, bracketed=True)
    loose, settings = WORD.findall(before), {}
    for key, value in listed:
        value = _balanced(value)
        if key not in _REMARKS and read_number(value) is None and not ENCLOSED.fullmatch(value):
            words = WORD.findall(value)
            if not words:
                raise ValueError(f"the parameter {key} of {name} is given no value")
            if (
                all(word.isalnum() or read_number(word) is not None for word in words[1:])
                and "(" not in value
            ):
                value, loose = words[0], loose + words[1:]
        settings[key] = value
    flags, strays = [], []
    while loose:  # SPICE lets a gap stand for `=`.
        word = loose.pop(0).lower()
        if not word[0].isalpha():
            if re.search(rf"\d,{re.escape(word)}", plain, re.IGNORECASE):
                raise ValueError(f"write a decimal point, not a comma, before {word!r} in the model {name}")
            strays.append(word)
        elif loose and read_number(loose[0]) is not None:
            settings[word] = loose.pop(0)
        else:
            flags.append(word)
    remarks = _REMARKS & {*settings, *flags}
    kept = {key: value for key, value in settings.items() if key not in remarks}
    sound = plain == written and not (remarks or base or strays) and plain.count("(") == plain.count(")")
    rest = " ".join(flag for flag in flags if flag not in remarks)
    return ModelLine(name, kind, kept, rest, base, sound, tuple(strays))


@lru_cache(maxsize=1024)
def shared_model(name: str, kind: str, settings: tuple[tuple[str, float], ...], rest: str) -> Model:
    """The one object for these values, under the main name of each parameter."""
    compact = kind != "d" and dict(settings).get("level", 1) > 3
    names = {} if compact else _MAIN_NAMES.get(_FAMILIES.get(kind, kind), {})
    return Model(name, kind, {names.get(key, key): value for key, value in settings}, rest)


def misspelt(model: Model, name: str) -> str | None:
    """The main parameter, missing from a card, that a name which ngspice ignores was probably meant for."""
    if model.params.get("level", 1) > 3:
        return None
    names = _MAIN_NAMES.get(_FAMILIES.get(model.kind, model.kind), {})
    missing = [each for each, main in names.items() if main not in model.params]
    return next(iter(get_close_matches(name, missing, n=1, cutoff=0.8)), None)
