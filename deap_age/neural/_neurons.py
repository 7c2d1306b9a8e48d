"""Kinds of neuron, and the device set of a neural network (section III-D)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._devices import MAX_LENGTH, Device, DeviceSet
from .._maps import LogMap, Parameter

ACTIVATIONS = ("sigmoid", "tanh", "linear", "relu", "abs")

PAPER_WEIGHTS = LogMap(1, 37, 0.001, 1000)
"""Six weights a decade. Even random sequences are linked, by a weight near 0.04."""

FINE_WEIGHTS = LogMap(30, 150, 0.001, 100)
"""24 weights a decade, and no link between random sequences, so that `encode` can write any network."""

_LETTERS_A_PORT = 1000


def _activation_code(name: str) -> int:
    if name not in ACTIVATIONS:
        raise ValueError(f"the activation must be one of {', '.join(ACTIVATIONS)}, not {name!r}")
    return ACTIVATIONS.index(name)


@dataclass(frozen=True)
class Neuron:
    """A kind of neuron. `inputs` and `outputs` hold a sign, 1 or -1, for each such terminal.

    A link's weight has the product of its two terminals' signs. "sigmoid" is the paper's
    1 / (1 + exp(-5 s)). Given the range of its evolved `time_constant`, the neuron is a continuous-time
    one: its potential s follows τ s′ = Σ w x − s.
    """

    name: str
    token: str
    inputs: tuple[int, ...] = (1,)
    outputs: tuple[int, ...] = (1,)
    activation: str = "sigmoid"
    time_constant: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for signs in self.inputs, self.outputs:
            if not isinstance(signs, Sequence) or not signs or not set(signs) <= {1, -1}:
                raise ValueError(
                    f"neuron {self.name}: inputs and outputs are lists of signs, such as (1, -1)"
                )
        _activation_code(self.activation)
        object.__setattr__(self, "inputs", tuple(self.inputs))
        object.__setattr__(self, "outputs", tuple(self.outputs))
        if self.time_constant is not None:
            if not isinstance(self.time_constant, Sequence) or len(self.time_constant) != 2:
                raise ValueError(f"neuron {self.name}: time_constant is a range, such as (0.1, 10)")
            object.__setattr__(self, "time_constant", tuple(self.time_constant))

    @property
    def device(self) -> Device:
        """The device that encodes it, with the input terminals first."""
        terminals = tuple(
            f"{side}{number if len(signs) > 1 else ''}{'+' if sign > 0 else '-'}"
            for side, signs in (("in", self.inputs), ("out", self.outputs))
            for number, sign in enumerate(signs, 1)
        )
        parameters = (Parameter("tau", *self.time_constant),) if self.time_constant else ()
        return Device(self.name, self.token, terminals, parameters)


EXCITATORY = Neuron("excitatory", "EXCN")
INHIBITORY = Neuron("inhibitory", "INHN", outputs=(-1,))
BIPOLAR = Neuron("bipolar", "BIPN", outputs=(1, -1), activation="tanh")


class Wiring(NamedTuple):
    """A `NeuronSet` as kernels take it. Signals are numbered: inputs, bias, hidden neurons, outputs."""

    signal: NDArray[np.int32]  # [port]: its signal, counted as if no neuron were hidden
    activation: NDArray[np.int32]  # [kind of neuron]
    listens: NDArray[np.int32]  # [kind, terminal]: an input terminal's sign, or 0
    speaks: NDArray[np.int32]  # [kind, terminal]: an output terminal's sign, or 0
    weights: NDArray[np.float64]  # [score]
    ports: int
    inputs: int
    outputs: int
    output_activation: int
    recurrent: bool
    time_step: float


class NeuronSet(DeviceSet):
    """The device set of a neural network. The defaults are the paper's.

    Input `a` has the ports `+a` and `-a`, which carry its value and the negative of it. Output `y` is a
    neuron with `output_activation`, fed through the port `y`.

    - `weights`: the map from alignment scores to weights.
    - `bias`: whether there are the ports `bias` and `inverted bias`, which carry 1 and -1.
    - `feedback`: whether the ports `+y` and `-y` carry output `y` back into the network. A sigmoid's is
      centred, as 2 y − 1.
    - `recurrent`: whether to keep the links from a neuron to itself and to earlier ones.
    - `time_step`: the time that one step takes, in the unit of the time constants.

    Further keywords go to `DeviceSet`.
    """

    def __init__(
        self,
        inputs: Iterable[str],
        outputs: Iterable[str],
        neurons: Iterable[Neuron] = (EXCITATORY, INHIBITORY),
        *,
        weights: LogMap = PAPER_WEIGHTS,
        bias: bool = True,
        feedback: bool = False,
        recurrent: bool = True,
        output_activation: str = "sigmoid",
        time_step: float = 1.0,
        **settings: Any,
    ) -> None:
        if isinstance(inputs, str) or isinstance(outputs, str):
            raise TypeError("inputs and outputs are lists of names, not single strings")
        self.inputs, self.outputs, self.neurons = tuple(inputs), tuple(outputs), tuple(neurons)
        if not self.outputs:
            raise ValueError("a network needs an output")
        if not time_step > 0:
            raise ValueError(f"time_step must be above 0, not {time_step}")
        if not np.isfinite(weights.table).all():
            raise ValueError("every weight of the map must be finite")
        self.weights, self.time_step, self.output_activation = weights, time_step, output_activation
        self.bias, self.feedback, self.recurrent = bias, feedback, recurrent
        # For `genRandom`. A second copy would double an output's random weights, and start it saturated.
        self.port_copies = dict.fromkeys(self.outputs, 1)

        first_output = len(self.inputs) + 1
        twins = [(f"+{name}", f"-{name}", signal) for signal, name in enumerate(self.inputs)]
        twins += [("bias", "inverted bias", len(self.inputs))] * bias
        twins += [
            (f"+{y}", f"-{y}", signal) for signal, y in enumerate(self.outputs, first_output)
        ] * feedback
        ports = [
            (name, signal, sign) for *pair, signal in twins for name, sign in zip(pair, (1, -1), strict=True)
        ]
        ports += [(name, signal, 0) for signal, name in enumerate(self.outputs, first_output)]
        settings.setdefault("initial_devices", 1)
        settings.setdefault("max_length", max(MAX_LENGTH, _LETTERS_A_PORT * len(ports)))
        devices = [neuron.device for neuron in self.neurons]
        super().__init__(devices, [name for name, _, _ in ports], **settings)

        shape = len(self.kinds), max(len(kind.terminals) for kind in self.kinds)
        listens, speaks = np.zeros((2, *shape), np.int32)
        for kind, (_, _, sign) in enumerate(ports):
            listens[kind, 0], speaks[kind, 0] = not sign, sign
        for kind, neuron in enumerate(self.neurons, len(ports)):
            split = len(neuron.inputs)
            listens[kind, :split] = neuron.inputs
            speaks[kind, split : split + len(neuron.outputs)] = neuron.outputs
        self.wiring = Wiring(
            np.array([signal for _, signal, _ in ports], np.int32),
            np.array([_activation_code(neuron.activation) for neuron in self.neurons], np.int32),
            listens,
            speaks,
            weights.table,
            len(ports),
            len(self.inputs),
            len(self.outputs),
            _activation_code(output_activation),
            bool(recurrent),
            float(time_step),
        )

    @classmethod
    def tunable(
        cls, inputs: Iterable[str], outputs: Iterable[str], recurrent: bool = False, **settings: Any
    ) -> Self:
        """The set that suits `eaLamarck`: bipolar neurons, none at first, and `FINE_WEIGHTS`.

        If `recurrent`, it has feedback from the outputs too. Other keywords override these choices.
        """
        choices: dict[str, Any] = {"neurons": [BIPOLAR], "weights": FINE_WEIGHTS, "initial_devices": 0}
        choices.update(feedback=recurrent, recurrent=recurrent)
        return cls(inputs, outputs, **(choices | settings))
