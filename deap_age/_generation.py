"""New genes and initial genomes."""

import random
from collections.abc import Mapping, Sequence

from ._devices import Device, DeviceSet
from ._genome import Genome


def random_gene(
    dset: DeviceSet, kind: Device, length: int = 20, pool: Sequence[str] = (), sampled: float = 0.0
) -> str:
    """The text of a gene. Each sequence comes from `pool` with probability `sampled`, or else is random."""

    def sequence() -> str:
        return random.choice(pool) if pool and random.random() < sampled else dset.random_sequence(length)

    return dset.gene_text(kind, [sequence() for _ in kind.terminals], [sequence() for _ in kind.parameters])


def genRandom(
    dset: DeviceSet,
    devices: int | None = None,
    *,
    port_copies: int | Mapping[str, int] | None = None,
    length: int = 20,
    spacer: int = 20,
) -> Genome:
    """The paper's initial genome: one chromosome of random genes, in random order.

    It holds `devices` devices of random kinds (by default `dset.initial_devices`) and two copies of each
    port. `port_copies`, or else the set's attribute of that name, gives another number: for all ports, or
    for some by name. Sequences have `length` letters; `spacer` letters lie between genes and at both ends.
    """
    count = dset.initial_devices if devices is None else devices
    copies = getattr(dset, "port_copies", 2) if port_copies is None else port_copies
    if not isinstance(copies, Mapping):
        copies = {port.name: copies for port in dset.ports}
    if unknown := copies.keys() - {port.name for port in dset.ports}:
        raise ValueError(f"port_copies names {min(unknown)!r}, which is not a port")
    if min(count, length, spacer, *copies.values()) < 0:
        raise ValueError("devices, port_copies, length and spacer cannot be negative")
    kinds = [port for port in dset.ports for _ in range(copies.get(port.name, 2))]
    if dset.devices:
        kinds += random.choices(dset.devices, k=count)
    random.shuffle(kinds)
    pieces = [dset.random_sequence(spacer)]
    for kind in kinds:
        pieces += random_gene(dset, kind, length), dset.random_sequence(spacer)
    chromosome = "".join(pieces)
    if len(chromosome) > dset.max_length:
        raise ValueError(
            f"the initial genome has {len(chromosome)} letters, but max_length is {dset.max_length}"
        )
    return Genome([chromosome])
