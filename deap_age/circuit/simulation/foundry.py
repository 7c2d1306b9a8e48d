"""The tables of MOSFETs: filled by ngspice on all cores, and kept in memory and on disk by their content."""

import ast
import functools
import hashlib
import inspect
import math
import os
import zlib
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from deap_common.files import write_atomic

from ..devices.table_packing import pack
from ..devices.tables import TABLE_TYPE, Table, charge_error
from ..devices.terms import Unsupported
from ..netlist.flat import Instance
from ..netlist.parts import one_line, written_settings
from .characterisation import characterise
from .ngspice.process import Keeper
from .tracer import Tracer

DISK_BYTES = 2**30
MEMORY_BYTES = 2**28

_RANGES = (1.25, 2, 4, 6, 12, 24, 48, 96)
_CHARGE_TOLERANCE = 0.1
_POLARITIES = {"nmos": 1.0, "pmos": -1.0}
_HIDDEN_STATES = {
    "self-heating": ("shmod", "coselfheat"),
    "a channel that is not quasi-static": ("nqsmod", "trnqsmod", "acnqsmod", "conqs"),
}
_SOI_LEVELS = (10, 55, 56, 57, 58, 60, 61, 70)


class _Recipe(NamedTuple):
    """All that a table depends on."""

    card: str
    settings: str
    polarity: float
    temp: float
    volts: float


_remembered: OrderedDict[_Recipe, Table] = OrderedDict()
_unsupported: dict[_Recipe, str] = {}
"""Why tables could not be filled, so that a search does not try again for each candidate."""


def tables_for(
    requests: Sequence[tuple[Instance, float]], volts: float, *, charges: bool = True
) -> list[Table]:
    """A read-only table for each MOSFET and temperature in °C, for pins that differ by up to `volts`.

    A table is that of one device, whatever its `m` and nodes. `charges=False` says that only currents will be
    used, and so admits devices whose capacitances no charge can give, such as Meyer's in levels 2 and 3.

    Raises `NgspiceMissing` if a table has to be filled without ngspice, `Unsupported` if none can stand for a
    device, and ValueError if ngspice refuses one.
    """
    rounded = next((limit for limit in _RANGES if volts <= limit), None)
    if rounded is None:
        raise Unsupported(f"a MOSFET's table covers up to {_RANGES[-1]} V, and this circuit has {volts:g} V")
    recipes = [_recipe(instance, temp, rounded) for instance, temp in requests]
    found: dict[_Recipe, Table] = {}
    missing: dict[_Recipe, str] = {}
    for recipe, (instance, _) in dict(zip(recipes, requests, strict=True)).items():
        if recipe in _unsupported:
            raise Unsupported(_unsupported[recipe])
        table = _remembered.get(recipe)
        if table is None and (table := _read(_path(recipe))) is None:
            missing[recipe] = _title(instance)
        else:
            found[recipe] = table
    if missing:
        found |= _filled(missing)
    _remember(found)
    tables = [found[recipe] for recipe in recipes]
    for table, (instance, _) in zip(tables, requests, strict=True):
        if charges and not charge_error(table) < _CHARGE_TOLERANCE:
            raise Unsupported(f"the capacitances of {_title(instance)} are not the slopes of any charges")
    return tables


def cache_folder() -> Path:
    return Path(os.environ.get("DEAP_AGE_CACHE") or user_cache_path("deap-age", appauthor=False)) / "tables"


def _title(instance: Instance) -> str:
    model = f" (model {instance.model.name})" if instance.model else ""
    return instance.name + model + (f" at {instance.origin}" if instance.origin else "")


def _recipe(instance: Instance, temp: float, volts: float) -> _Recipe:
    model = instance.model
    if model is None or model.kind not in _POLARITIES or len(instance.nodes) != 4:
        raise Unsupported(f"{_title(instance)} cannot be tabulated, since it is not a MOSFET with four pins")
    if model.params.get("level") in _SOI_LEVELS:
        raise Unsupported(f"{_title(instance)} cannot be tabulated, since it has a floating body")
    for state, switches in _HIDDEN_STATES.items():
        if any(instance.params.get(switch, model.params.get(switch)) for switch in switches):
            raise Unsupported(f"{_title(instance)} cannot be tabulated, since it has {state}")
    if not -273.15 < temp < math.inf:
        raise ValueError(f"{temp:g} °C is not a temperature")
    params = {name: value for name, value in sorted(instance.params.items()) if name != "m"}
    card = ".model device " + model.to_spice().split(" ", 2)[2]
    return _Recipe(card, one_line(*written_settings(params)), _POLARITIES[model.kind], float(temp), volts)


def _remember(tables: dict[_Recipe, Table]) -> None:
    count = len(_remembered)
    for recipe, table in tables.items():
        _remembered[recipe] = table
        _remembered.move_to_end(recipe)
    if len(_remembered) > count:
        excess = sum(table.nbytes for table in _remembered.values()) - MEMORY_BYTES
        while excess > 0:
            excess -= _remembered.popitem(last=False)[1].nbytes


def _filled(titles: dict[_Recipe, str]) -> dict[_Recipe, Table]:
    """Fill tables in threads, each of which mostly waits for an ngspice of its own."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    idle: SimpleQueue[Keeper] = SimpleQueue()

    def fill(recipe: _Recipe) -> Table:
        path = _path(recipe)
        with _claimed(path):
            if (table := _read(path)) is not None:  # Another process filled it meanwhile.
                return table
            keeper = idle.get()
            try:
                tracer = Tracer(
                    keeper.ask, titles[recipe], recipe.card, recipe.settings, recipe.polarity, recipe.temp
                )
                table = pack(characterise(tracer, recipe.volts))
            except Unsupported as reason:
                if len(_unsupported) < 1000:
                    _unsupported[recipe] = str(reason)
                raise
            finally:
                idle.put(keeper)
            table.flags.writeable = False
            with suppress(OSError):
                write_atomic(path, table.tobytes() + _checksum(table.data))
            return table

    with ExitStack() as stack:
        stack.callback(_trim)
        stack.enter_context(threadpool_limits(1))
        for keeper in (Keeper() for _ in range(cores)):
            stack.callback(keeper.dismiss)
            idle.put(keeper)
        pool = ThreadPoolExecutor(cores)
        stack.callback(pool.shutdown, cancel_futures=True)
        tasks = {pool.submit(fill, recipe): recipe for recipe in titles}
        bar = tqdm(as_completed(tasks), "Tabulating transistors", len(tasks), unit="table", disable=None)
        return {tasks[task]: task.result() for task in stack.enter_context(bar)}


@functools.cache
def _method() -> bytes:
    """The code that makes a table, so that a change to it renames every table. Comments do not count."""
    makers = charge_error, pack, Tracer, characterise
    modules = [ast.parse(Path(inspect.getfile(part)).read_bytes()) for part in makers]
    statements = [node for module in modules for node in module.body if not isinstance(node, ast.ImportFrom)]
    return hashlib.sha256("".join(map(ast.dump, statements)).encode()).digest()


def _path(recipe: _Recipe) -> Path:
    return cache_folder() / f"{hashlib.sha256(_method() + repr(recipe).encode()).hexdigest()[:32]}.table"


def _checksum(content: memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")


def _read(path: Path) -> Table | None:
    """A stored table, unless it is absent or damaged. `look_up` trusts the offsets in it."""
    try:
        content = memoryview(path.read_bytes())
    except OSError:
        return None
    if len(content) <= 4 or content[-4:] != _checksum(content[:-4]):
        return None
    with suppress(OSError):
        os.utime(path)
    return np.frombuffer(content[:-4], TABLE_TYPE)


@contextmanager
def _claimed(path: Path) -> Iterator[None]:
    """Keep other processes from filling the same table. Without a lock, work is only repeated."""
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            # Lock files are never deleted, so tables share a limited number.
            stack.enter_context(FileLock(path.with_name(f"{path.name[:2]}.lock"), timeout=600))
        yield


def _trim() -> None:
    """Delete the tables that were used longest ago, and any drafts among them, until the rest fit."""
    files = []
    with suppress(OSError):
        for path in cache_folder().glob("*.table*"):
            with suppress(OSError):
                files.append((path.stat().st_mtime, path.stat().st_size, path))
    kept = 0
    for _, size, path in sorted(files, reverse=True):
        kept += size
        if kept > DISK_BYTES:
            with suppress(OSError):
                path.unlink()
