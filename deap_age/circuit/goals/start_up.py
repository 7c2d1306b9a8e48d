"""The check `start-up`: the sources rise together from zero, and the circuit must settle where it was judged.

It is made at each operating point, and at the first point of each sweep, from which the others follow.
"""

import functools
from collections.abc import Iterator

import numpy as np

from ..devices import sources
from ..devices.catalogue import CAPACITIVE, expand
from ..devices.terms import LAW, VALUES, Builder, Unsupported
from ..netlist.expression import Probe
from ..netlist.flat import Flat, Instance, Waveform
from ..netlist.names import GROUND
from ..simulation import embedded
from ..simulation.analysis import Analysis
from ..simulation.embedded import Effort
from ..simulation.equations import Equations
from ..simulation.result import Result
from ..simulation.system import Floats
from .goal import probed
from .inspection import Finding, Inspection

_RISE, _SETTLED = 1.0, 100.0
"""Seconds in which the sources rise, and after which the circuit must have started."""
_COURSE = Analysis.tran([_RISE, _SETTLED], max_step=_SETTLED / 10)
_PATIENT_COURSE = Analysis.tran([_RISE, _SETTLED], max_step=_SETTLED / 1000)
_EFFORTS = Effort(tolerance=3e-3, steps=1500), Effort(tolerance=3e-2, steps=15_000), Effort(steps=100_000)
"""Each is tried where those before did not reach the end. A node that only leakage holds, as between two
MOSFETs that are off, jitters and takes many steps."""
_VOLTS, _AMPERES, _SHARE = 0.005, 1e-8, 0.05
"""How far a voltage may settle from where it was judged; and a current, with a share of its size."""
_HUGE = 1.0
"""Farads or henries. A bench has such parts to open a loop for signals, and they would never settle."""


def _probes(inspection: Inspection) -> list[Probe]:
    """The ports, and the currents that goals read, since the bench may hold every port's voltage."""
    return [*(Probe("v", (port,)) for port in inspection.sheet.kit.ports), *inspection.bench.currents]


def _compare(probes: list[Probe], settled: Floats, judged: Floats, variant: int) -> Iterator[Finding]:
    for probe, reached, wanted in zip(probes, settled.tolist(), judged.tolist(), strict=True):
        unit, slack = ("V", _VOLTS) if probe.kind == "v" else ("A", _AMPERES + _SHARE * abs(wanted))
        if not abs(reached - wanted) <= slack:
            end = f"{probe.kind}({probe.names[0]}) settles at {reached:.3g} {unit}, not {wanted:.3g} {unit}"
            end = end if np.isfinite(reached) else "it does not settle"
            yield Finding("start-up", f"when the sources rise from zero, {end}", variant)
            return


@functools.cache
def _ramp() -> Builder:
    """The one term of a source that rises to 1."""
    source = Instance("i", "I", (GROUND, GROUND), {"value": 0.0}, waveform=Waveform("pwl", (0, 0, _RISE, 1)))
    return expand(Flat((source,)), {GROUND: 0})


def _ramped(inspection: Inspection) -> Equations:
    """The equations with each of the bench's own sources silent, and a ramp in its place."""
    equations, analysis = inspection.mounted.equations, inspection.analysis
    values, temps, wiring = equations.values.copy(), equations.temps, equations.wiring
    if analysis.source == "temp":
        if equations.names.tabulated:
            raise Unsupported("the start of a sweep of the temperature with tabulated MOSFETs")
        temps = np.full(len(temps), analysis.values[0])
    elif analysis.source:
        values[:, equations.names.swept(analysis.source)] = analysis.values[0]

    bench = wiring[: inspection.mounted.starts[0, 0]]
    ends = bench[:, VALUES].cumsum(dtype=np.int64)
    stores = ends[bench[:, LAW] == CAPACITIVE] - 1
    values[:, stores] *= np.abs(values[:, stores]) < _HUGE

    every = equations.names.sources()
    values[:, [at + sources.P.shape for at in every.values()]] = sources.CONSTANT
    starts = np.array([at for name, at in every.items() if "." not in name], np.int64)
    ramps = np.tile(_ramp().values, (len(values), len(starts), 1))
    ramps[:, :, sources.P.scale] = values[:, starts + sources.P.scale] * values[:, starts + sources.P.dc]
    values[:, starts + sources.P.scale] = 0
    terms = bench[ends.searchsorted(starts, side="right")]
    terms[:, VALUES] = ramps.shape[2]
    wiring, values = np.vstack([wiring, terms]), np.hstack([values, ramps.reshape(len(values), -1)])
    return Equations.planned(equations.size, wiring, values, temps, equations.names, equations.tables)


def embedded_findings(inspection: Inspection) -> Iterator[Finding]:
    sweep, probes = inspection.sweep, _probes(inspection)
    if sweep.equations.linear:
        return
    ramped, pairs = _ramped(inspection), sweep.equations.names.probes(probes)
    settled = np.full((len(ramped.temps), len(probes)), np.nan)
    pending = np.flatnonzero(sweep.converged)
    for effort in _EFFORTS:
        if len(pending):
            course = embedded.integrate(ramped.chosen(pending), _COURSE, pairs, effort)
            settled[pending[course.converged]] = course.data[course.converged, :, -1]
            pending = pending[~course.converged]
    judged = sweep.states[:, 0, pairs[:, 0]]
    for variant in np.flatnonzero(sweep.converged).tolist():
        yield from _compare(probes, settled[variant], judged[variant], variant)


def netlist_findings(inspection: Inspection) -> Iterator[Finding]:
    parts, probes = inspection.sheet.kit.elements(inspection.design), _probes(inspection)

    def read(result: Result, point: int) -> Floats:
        return np.array([probed(result, probe).ravel()[point] for probe in probes])

    for variant in range(len(inspection.corners)):
        if (judged := inspection.run(variant, inspection.analysis, parts)).converged:
            driven = inspection.driven(variant, _RISE, _HUGE)
            course = inspection.run(variant, _COURSE, parts, driven)
            if not course.converged:
                course = inspection.run(variant, _PATIENT_COURSE, parts, driven)
            yield from _compare(probes, read(course, -1), read(judged, 0), variant)
