"""The fastest way to use ngspice from Python: its library through ctypes, at its default tolerances."""

import ctypes
import ctypes.util

import numpy as np


class _Vector(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int),
        ("flags", ctypes.c_short),
        ("real", ctypes.POINTER(ctypes.c_double)),
        ("complex", ctypes.POINTER(ctypes.c_double)),
        ("length", ctypes.c_int),
    )


class Library:
    def __init__(self) -> None:
        self.api = ctypes.CDLL(ctypes.util.find_library("ngspice"))
        self.api.ngGet_Vec_Info.restype = ctypes.POINTER(_Vector)
        self._on_exit = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 0)
        self.api.ngSpice_Init(None, None, self._on_exit, None, None, None, None)

    def load(self, deck: list[bytes]) -> None:
        self.api.ngSpice_Circ((ctypes.c_char_p * (len(deck) + 1))(*deck, None))
        self.do("optran 1 1 1 0 0 0")

    def do(self, *commands: str) -> None:
        for command in commands:
            self.api.ngSpice_Command(command.encode())

    def vector(self, name: str) -> np.ndarray:
        found = self.api.ngGet_Vec_Info(name.encode())
        if not (found and (length := found[0].length)):
            return np.empty(0)
        if found[0].real:
            return np.ctypeslib.as_array(found[0].real, (length,)).copy()
        return np.ctypeslib.as_array(found[0].complex, (2 * length,)).copy().view(complex)

    def run(self, deck: list[bytes], command: str, vector: str) -> np.ndarray:
        """Load a deck, run one command, and return one vector."""
        self.load(deck)
        self.do(command)
        values = self.vector(vector)
        self.do("remcirc", "destroy all")
        return values
