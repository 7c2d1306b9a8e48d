"""The fixed circuit around the evolving one."""

from collections.abc import Iterable
from typing import Self

from .names import node_name, unknown
from .netlist import Netlist
from .reading import parse


class Testbench:
    """Sources, loads and models, with the nodes (`ports`) that the evolved circuit may connect to.

    `text` is SPICE without a title line.
    """

    __test__ = False  # Not a test class, whatever pytest makes of the name.

    def __init__(self, text: str, ports: Iterable[str], dialect: str | None = None) -> None:
        self._attach(parse(text, titled=False, dialect=dialect), ports)

    @classmethod
    def from_netlist(cls, netlist: Netlist, ports: Iterable[str]) -> Self:
        bench = cls.__new__(cls)
        bench._attach(netlist, ports)
        return bench

    def _attach(self, netlist: Netlist, ports: Iterable[str]) -> None:
        if isinstance(ports, str):
            raise ValueError(f"ports must be a list of node names, not the string {ports!r}")
        self.netlist = netlist
        self.ports = tuple(map(node_name, ports))
        for port in self.ports:
            if port not in netlist.nodes:
                raise ValueError(unknown("port", port, netlist.nodes) + " (a port is a node of the bench)")
            if self.ports.count(port) > 1:
                raise ValueError(f"the port {port!r} is listed twice")
        if not self.ports:
            raise ValueError("a bench needs at least one port")

    def __repr__(self) -> str:
        return f"Testbench({chr(10).join(self.netlist.cards())!r}, ports={list(self.ports)})"
