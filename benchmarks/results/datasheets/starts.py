"""The shipped datasheet problems with a fixed topology: a textbook circuit whose every value is 30% off."""

import json
import random
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import deap_lab.problems
from deap_age import circuit

HERE = Path(__file__).parent
SHIPPED = Path(deap_lab.problems.__file__).parent / "data"
MATCHED = tomllib.loads((HERE / "textbook" / "matched.toml").read_text())
FOUNDRY = ("ota", "opamp")


def write_problem(name: str, seed: int, folder: Path, library: Path | None) -> Path:
    """Write the problem, its benches and its start into a folder. The seed picks the errors' signs."""
    shutil.copytree(SHIPPED, folder, dirs_exist_ok=True)
    if library:
        bench = folder / "follower.cir"
        bench.write_text(bench.read_text().replace("sky130.lib.spice", str(library.resolve())))
    path, groups = folder / f"{name}.toml", MATCHED[name]["matched"]
    head = f'start = "start.cir"\ntopology = "fixed"\nmatched = {json.dumps(groups)}\n'
    path.write_text(head + path.read_text())
    shutil.copy(HERE / "textbook" / f"{name}.cir", folder / "start.cir")
    spec = circuit.Specification.load(path)
    kit, generator = spec.dset.kit, random.Random(seed)
    factors: dict[int, float] = {}
    parts = []
    for part, kind, families in zip(
        kit.elements(kit.topology), kit.topology.kinds, kit.topology.families, strict=True
    ):
        for size, family in zip(kit.components[kind].sizes, families, strict=False):
            factor = factors.setdefault(family, generator.choice((0.7, 1.3)))
            if size.name == "value":
                part = replace(part, value=size.nearest(part.value * factor))
            else:
                part = replace(
                    part, params={**part.params, size.name: size.nearest(part.params[size.name] * factor)}
                )
        parts.append(part.to_spice())
    (folder / "start.cir").write_text("\n".join([f"The textbook {name}, 30% off", *parts, ".end", ""]))
    return path
