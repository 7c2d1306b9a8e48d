"""What ngspice says about a deck, put to the user with the place that it concerns."""

import re

from ...netlist.cards import Card
from ...netlist.flat import Flat, Instance
from ...netlist.models import misspelt
from .process import INSTALL
from .vectors import ngspice_name

_UNRECOGNISED = re.compile(r"(?:unrecognized|unknown) parameter \((.*?)\)")


def refusal(message: str, flat: Flat) -> ValueError:
    # Newer versions quote no card, but only the name that they do not know.
    quoted = re.findall(r"'(\w+)'", message)
    lacked = [phrase for phrase in flat.lacking if any(f" {name}(" in phrase for name in quoted)]
    words = {*message.lower().split(), *(ngspice_name(phrase.split()[-1].lower()) for phrase in lacked)}
    part = next((part for part in flat.instances if {ngspice_name(part.name), f"b{part.name}"} & words), None)
    if re.search(r"(?i)unknown (model|device) type|unable to find definition of model", message):
        message += f" (POLY, TABLE and XSPICE parts need ngspice's code models too: {INSTALL})"
    return Card("", part.origin if part else "").error(f"ngspice cannot read the circuit: {message}")


def heed(remarks: list[str], flat: Flat) -> None:
    """Warn of all that ngspice passed over, and refuse a model that lost a main parameter to a slip."""
    for remark in dict.fromkeys(remarks):
        if not (match := _UNRECOGNISED.search(remark)):
            if "ignored" in remark:
                Card("", "").warn(f"ngspice says: {remark}")
        elif not match[1].strip("+-.0123456789e"):
            continue  # It takes the value of an unknown parameter for one more.
        elif (part := _owner(match[1], flat)) and part.model:
            card, what = Card("", part.origin), f"the model {part.model.name} has no parameter {match[1]!r}"
            if meant := misspelt(part.model, match[1]):
                raise card.error(f"{what}; did you mean {meant!r}?")
            card.warn(f"in ngspice {what}, so it is passed over")
        else:
            Card("", "").warn(f"ngspice says: {remark}")


def _owner(name: str, flat: Flat) -> Instance | None:
    return next((part for part in flat.instances if part.model and name in part.model.params), None)
