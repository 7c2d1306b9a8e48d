"""What each word of an `.options` card is for."""

import re

from .cards import Card
from .words import WORD

OF_THE_CIRCUIT = ("gmin", "tnom", "rshunt")
"""They change an answer, and go into `Flat.options`."""
OF_SIZES = ("scale", "wnflag", "defl", "defw", "defad", "defas")
"""They change an answer, and are applied to the instances."""
_NGSPICE_ONLY = re.compile(r"cshunt|rseries|gshunt|badmos3|trytocompact|defm|oldlimit|ramptime|diode_\w+")
_NUMERICS = re.compile(
    r"(rel|vn|abs|chg|tr|piv)tol|pivrel|itl\d|method|maxord|noopac|(gmin|src)steps|noopiter|xmu|minbreak"
    r"|(abs|rel)dv|nodedamping|epsmin|conv(abs)?step|convlimit|max(op|evt)\w+|noopalter|bypass|copynodesets"
    r"|gminfactor|autopartial|indverbosity"
)
_DISPLAY = re.compile(
    r"(no)?(acct|list|mod|page|node|opts|init|post|probe|echo|warn|brief|ingold|numdgt|measdgt|width|limpts)"
    r"|savecurrents\w*|plotwinsize|filetype|parser|keepopinfo|interp|seed(info)?|maxwarns|klu|sparse|autostop"
)


def sort_options(card: Card) -> tuple[Card | None, dict[str, str], str]:
    """A card of the options that change an answer; those that steer the solver; and `temp`, if given."""
    kept, numerics, temp = [], {}, ""
    for word in WORD.findall(re.sub(r"\s*=\s*", "=", card.rest)):
        name, _, value = word.lower().partition("=")
        if name in OF_THE_CIRCUIT or name in OF_SIZES or name == "temp":
            if not value:
                raise ValueError(f"the option {name} needs a value")
            temp = value if name == "temp" else temp
            kept += [] if name == "temp" else [word]
        elif _NGSPICE_ONLY.fullmatch(name):
            kept.append(word)
        elif _NUMERICS.fullmatch(name):
            numerics[name] = value
        elif not _DISPLAY.fullmatch(name):
            card.warn(f"the option {name!r} is not known, and is passed over")
    return Card(f".options {' '.join(kept)}", card.origin) if kept else None, numerics, temp
