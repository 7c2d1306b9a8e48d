"""What a network is made of: the counterpart of DEAP's primitive set."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from deap_cge._genes import ACTIVATIONS, AGGREGATIONS, INPUT, known
from deap_cge._structure import Structure


@dataclass(frozen=True, init=False)
class NodeSet:
    """The inputs and outputs of a problem, and the parts that operators may add.

    Args:
        inputs, outputs: Names, or how many there are.
        activation: The transfer function of each vertex that names none.
        output_activation: That of new output vertices, if another; "linear" suits regression.
        bias: Whether operators make bias genes.
        recurrent: Whether operators make recurrent jumpers, which give a network memory.
        scale_outputs: Whether the weights of new output vertices evolve. Otherwise they stay 1, so
            that outputs keep to their transfer function's range.
        activations, aggregations: If given, the choices that mutation has for hidden vertices.
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    activation: str
    output_activation: str | None
    bias: bool
    recurrent: bool
    scale_outputs: bool
    activations: tuple[str, ...]
    aggregations: tuple[str, ...]

    def __init__(
        self,
        inputs: int | Iterable[str],
        outputs: int | Iterable[str],
        activation: str = "tanh",
        *,
        output_activation: str | None = None,
        bias: bool = True,
        recurrent: bool = False,
        scale_outputs: bool = False,
        activations: Iterable[str] = (),
        aggregations: Iterable[str] = (),
    ) -> None:
        vars(self).update(
            inputs=_names(inputs, "inputs", "x"),
            outputs=_names(outputs, "outputs", "y"),
            activation=known(activation, ACTIVATIONS, "activation"),
            output_activation=output_activation and known(output_activation, ACTIVATIONS, "activation"),
            bias=bool(bias),
            recurrent=bool(recurrent),
            scale_outputs=bool(scale_outputs),
            activations=tuple(known(name, ACTIVATIONS, "activation") for name in _listed(activations)),
            aggregations=tuple(known(name, AGGREGATIONS, "aggregation") for name in _listed(aggregations)),
        )
        if not self.outputs:
            raise ValueError("a network needs at least one output")
        if not self.inputs and not self.bias:
            raise ValueError("a network needs an input or a bias")

    def check(self, structure: Structure) -> None:
        """Raise ValueError unless a genome has these outputs, and no other inputs."""
        if len(structure.roots) != len(self.outputs):
            raise ValueError(
                f"the genome has {len(structure.roots)} outputs, but the node set {len(self.outputs)}"
            )
        if strangers := {locus[1] for locus in structure.loci if locus[0] == INPUT}.difference(self.inputs):
            raise ValueError(f"the genome reads inputs that the node set lacks: {sorted(strangers)}")


def _listed(names: Iterable[str]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise ValueError(f"give a list of names, such as [{names!r}], not one string")
    return tuple(names)


def _names(given: int | Iterable[str], what: str, prefix: str) -> tuple[str, ...]:
    if not isinstance(given, Iterable):
        if not hasattr(given, "__index__") or given < 0:
            raise ValueError(f"{what} must be a list of names or a count, not {given!r}")
        return tuple(f"{prefix}{index}" for index in range(given))
    names = _listed(given)
    for name, count in Counter(names).items():
        if not isinstance(name, str):
            raise ValueError(f"the names of {what} must be strings, not {name!r}")
        if count > 1:
            raise ValueError(f"{name!r} is among the {what} {count} times")
    return tuple(map(str, names))
