"""The built-in problems. Each module has `build(options)`, and is imported only when it is needed."""

from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from deap_lab.problem import Options, Problem
from deap_lab.script import is_script


class Entry(NamedTuple):
    module: str
    encodings: tuple[str, ...]
    """The default comes first."""
    summary: str
    needs_data: bool = False


PROBLEMS = {
    "reference": Entry(
        "circuit", ("age",), "2 V within 3% over supply, load and temperature, from real parts"
    ),
    "preamp": Entry("circuit", ("age",), "a preamplifier: 20 dB, 47 kΩ, 0.1% THD and 2 µV of noise"),
    "filter": Entry("circuit", ("age",), "an active low-pass filter of fourth order that passes 2 V"),
    "oscillator": Entry("circuit", ("age",), "1 kHz within 5%, into any load"),
    "nand": Entry("circuit", ("age",), "a CMOS NAND gate with delays of 1 ns"),
    "bandpass": Entry("circuit", ("age",), "an LC band-pass at 100 MHz, 45 dB down at ±10%"),
    "ota": Entry("circuit", ("age",), "a sky130 OTA: 40 dB and 100 MHz at 27 corners (needs --data)", True),
    "opamp": Entry(
        "circuit", ("age",), "a sky130 op-amp for 100 pF, on the least power (needs --data)", True
    ),
    "voltage-reference": Entry("circuit", ("age",), "hold 2 V from a 4 to 6 V supply, at 0 to 100 °C"),
    "temperature-sensor": Entry("circuit", ("age",), "give 0.1 V for each °C, from 0 to 100 °C"),
    "gaussian": Entry("circuit", ("age",), "a MOSFET circuit whose current is a Gaussian of its input"),
    "xor": Entry("control", ("cge", "age"), "XOR, to a summed squared error of 0.1"),
    "xor-exact": Entry("control", ("cge", "age"), "XOR, with every output within 0.001"),
    "parity": Entry("control", ("cge", "age"), "the parity of several bits"),
    "double-pole": Entry("control", ("cge", "age"), "balance two poles on a cart"),
    "double-pole-no-velocity": Entry("control", ("cge", "age"), "the same, seeing positions only"),
    "gym": Entry("gym", ("cge", "age"), "control a Gymnasium environment (--set env=NAME --set steps=N)"),
    "robot-arm": Entry("arm", ("cge",), "predict the motion of a two-link arm"),
    "image": Entry("image", ("cge",), "grow a binary picture (yours, with --data)"),
    "gene-network": Entry("gene", ("age",), "infer gene regulation from time series (yours, with --data)"),
}


def build(options: Options) -> Problem:
    """The built-in problem, or the circuit problem file or Python file, that `options` names."""
    if options.problem in PROBLEMS:
        module = PROBLEMS[options.problem].module
    elif Path(options.problem).is_file():
        module = "own" if is_script(options.problem) else "circuit"
    else:
        hint = "".join(f"did you mean {name}? " for name in get_close_matches(options.problem, PROBLEMS, n=1))
        raise ValueError(
            f"{options.problem!r} is neither a built-in problem nor a file ({hint}`deap-lab list` names them)"
        )
    return import_module(f"{__name__}.{module}").build(options)
