"""A network of either encoding, in forms that run without this library."""

from .graphs import to_networkx
from .onnx_model import to_onnx
from .source import to_numpy

__all__ = ["to_networkx", "to_numpy", "to_onnx"]
