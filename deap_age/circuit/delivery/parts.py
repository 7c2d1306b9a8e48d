"""Whether a design's parts are ones that its problem allows."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..design.snapping import grids
from ..devices.kit import Design, Kit, in_range
from ..goals.datasheet import Datasheet


def frozen(kit: Kit) -> set[str]:
    """The names, in lower case, of a fixed topology's parts that have no size to choose."""
    if (fixed := kit.topology) is None:
        return set()
    named = zip(kit.part_names(fixed), fixed.kinds.tolist(), strict=True)
    return {name.lower() for name, kind in named if not kit.components[kind].sizes}


def excess(sheet: Datasheet, design: Design) -> Iterator[str]:
    """Each limit on the number of parts that a design breaks."""
    kit, counts = sheet.kit, Counter(design.kinds.tolist())
    if len(design.kinds) > sheet.rules.max_parts:
        yield f"it has {len(design.kinds)} parts, and max_parts is {sheet.rules.max_parts}"
    if kit.topology is not None:  # The user chose its parts.
        return
    if (devices := sum(counts[kind] for kind in range(kit.devices))) > kit.max_devices:
        yield f"it has {devices} devices, and max_devices is {kit.max_devices}"
    for kind, count in counts.items():
        component = kit.components[kind]
        if component.limit is not None and count > component.limit:
            yield f"it has {count} of {component.name}, whose limit is {component.limit}"


def misfits(sheet: Datasheet, design: Design) -> Iterator[str]:
    """Each part that is none of the devices, or has a size outside its range or its series."""
    kit, allowed = sheet.kit, grids(sheet.kit, sheet.rules.series)
    for name, kind, values in zip(kit.part_names(design), design.kinds.tolist(), design.values, strict=True):
        component = kit.components[kind]
        if name.lower() in frozen(kit):
            continue
        if kind == kit.leak:
            yield f"{name} stands in for the DC path that its node lacks"
        elif kind > kit.leak:
            yield f"{name} is none of the problem's devices"
        elif not in_range(component, values):
            yield f"{name} is outside its range"
        elif component.passive and not np.isclose(allowed.get((kind, 0), values), values[0], 1e-6, 0).any():
            yield f"{name} is not of the series {sheet.rules.series.get(component.passive)}"


def rounded(sheet: Datasheet, design: Design, digits: int) -> Design:
    """The design with so many digits in each size, unless that takes the size out of its range or series."""
    kit, values = sheet.kit, design.values.copy()
    listed, names = grids(kit, sheet.rules.series), kit.part_names(design)
    for part, kind in enumerate(design.kinds.tolist()):
        for at, size in enumerate(kit.components[kind].sizes):
            value = float(f"{values[part, at]:.{digits}g}")
            inside = math.isclose(size.nearest(values[part, at]), values[part, at], rel_tol=1e-6)
            if (kind, at) not in listed and names[part].lower() not in frozen(kit):
                values[part, at] = size.nearest(value) if inside else value
    return design._replace(values=values)
